---
removed_features:
  - >-
    The module ``cluster_groups`` and the filter ``drain_plan`` are gone. Only the roles used them. If a playbook of yours
    called one, import the role ``facts`` or ``health_check`` instead.
minor_changes:
  - usage_info - ``period`` takes a day in every spelling that ``start_time`` takes, such as ``Nov 5, 2026``.
  - job_info - with ``backend=pyslurm``, a job's ``native`` has the same keys as with the commands.
