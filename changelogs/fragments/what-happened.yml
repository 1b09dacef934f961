---
major_changes:
  - job_info - ``why`` explains how a job ended, and with ``ids`` finds a job whether it waits, runs or has ended.
  - node_info - ``history`` tells of outages and lost jobs, and ``fits`` finds the nodes where a job could start.
minor_changes:
  - The four listing modules take ``brief``. ``node_info`` and ``queue_info`` take ``fields``, and ``job_info`` ``outcomes``.
  - usage_info - it returns the capacity, utilisation and efficiency of GPUs, and takes ``users``, ``accounts`` and ``queues``.
  - changes filter and health_check role - changed settings, queues, limits and reservations are told with both values.
  - The Prometheus report names each node that is out and has each queue's GPUs. ``examples/alerts.yml`` has alert rules.
  - The verdict and the page say since when a node is out, and a queue's bar shows its GPUs where they are fuller.
breaking_changes:
  - >-
    usage_report playbook - the files are named after the cluster and the period, so that a new report replaces no older
    one. To keep the old names, set ``usage_report_name`` to ``usage-`` and the query host.
  - >-
    usage_csv filter - the hours, waits and efficiencies now stand before the other values. Every column keeps its name,
    so choose columns by their names and not by their positions.
  - >-
    health_check role - the failure's message names the checks and no longer repeats the finding, and hosts that all fail
    alike share one line. Within a block that has ``rescue``, both stay as they were. Read the findings from ``health_check_result``.
bugfixes:
  - job_info - on Grid Engine and PBS, a job that a memory limit ended has the outcome ``failed`` and no longer ``timeout``.
  - job_info - on Grid Engine and PBS, a job whose number was used before is no longer taken for the older job.
  - job_info - GPUs that Slurm does not show are null instead of 0, and ``why`` knows the nodes that a job has excluded.
