---
major_changes:
  - >-
    The new modules ``maintenance_window`` and ``queue_state`` keep a window free and close queues, and
    ``examples/downtime.yml`` takes a cluster through a planned downtime with them.
  - The new playbook ``return_to_service`` checks, resumes and proves repaired nodes.
minor_changes:
  - canary_job - it takes ``gpus``, ``qos`` and globs, works through up to 20,000 nodes, and folds like results in ``outcomes``.
  - canary_job - ``reservation`` also works on Grid Engine and OpenPBS.
