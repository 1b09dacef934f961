---
major_changes:
  - >-
    hpc_diag - the default verdict finds a queue that starts no job while others run, a setting or a limit that refuses
    every ordinary job on an idle cluster, and a node that fails the jobs of many users.
minor_changes:
  - >-
    A snapshot has ``blocking_limits``, ``jobs.stalls``, ``jobs.quick_failures`` and ``nodes.machine_count``, and each
    queue has ``refusal``.
  - hpc_diag - the check ``slurm_hidden_nodes`` finds a job that waits for hidden cloud nodes on Slurm 22.05 and older.
  - facts role - if the play's first host can't be reached and ``hpc_query_host`` is not set, other hosts are asked.
  - health_check role - ``health_check_hosts`` can be set for one group, and reports show the reservations.
  - changes filter - ``unknown`` names what could not be compared.
breaking_changes:
  - >-
    health_check role - reports, and the Prometheus label ``cluster``, are named after the scheduler's cluster and no
    longer after the query host. To keep the old name, set ``health_check_cluster_name`` to the query host. Otherwise
    correct ``health_check_baseline`` and delete the old files, above all the ``.prom`` file.
  - health_check role - check mode writes no reports. Leave out ``--check`` where you want them.
  - >-
    health_check role and usage_report playbook - new files follow the umask instead of having the mode 0644. If another
    user reads them, run with the umask 022 or set the mode once, because a replaced file keeps its mode.
  - >-
    usage_report playbook - the CSV is clipped to the window like the page. Set ``usage_report_clip=false`` to count whole
    jobs.
  - >-
    job_info, node_info and queue_info - a filter that is an empty list is an error, and no longer selects everything.
    Leave the option out, or skip the task.
  - scheduler_wait - a job id that neither the scheduler nor its accounting knows fails the task. Correct ``job_ids``.
  - >-
    With ``backend=rest``, the checks of jobs are ``unknown`` above ``rest_max_jobs``. Raise that limit, or skip these
    checks in the policy. Before Slurm 26.05 a closed partition is ``unknown`` until you waive it.
  - With ``backend=rest``, no proxy is used for an ``http://`` address. Use ``https://`` to go through one.
  - >-
    cluster inventory - a failure ends the run unless another source works, and so does an expression that fails for every
    host. Add a static source if the play must go on.
security_fixes:
  - Recordings no longer hold the mail addresses and file paths of jobs, and the recipe packs them for their owner alone.
bugfixes:
  - hpc_diag - one drained node of a small cluster is a warning, and a machine with several vnodes counts once.
  - hpc_diag - the host checks know the clock limit of ``auth/slurm``, and the memory rules of sites that save power.
  - health_check role - a set of reports is replaced whole, never by another cluster's, and says ``unknown`` after a failure.
  - job_info - ``never_starts`` is no longer true for a job that can still start, and it is true for a held job.
  - job_info - ``why`` heeds excluded nodes, shards, several QOS, PBS reservations, routing queues and a dead PBS scheduler.
  - usage_info - it counts jobs whose numbers were used twice and PBS jobs that were lost with their node, and warns of purged records.
  - With ``backend=rest``, an expired or missing token is an ``auth`` error on every version.
