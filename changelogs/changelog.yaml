---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release, for Slurm, Grid Engine, Torque and OpenPBS.
    release_date: '2026-12-25'
  1.1.0:
    changes:
      bugfixes:
        - On Slurm, hidden cloud nodes are counted, and a user who is past a rate
          limit no longer makes the scheduler's controller look dead.
        - On Torque and OpenPBS, hosts with several vnodes, partitions, ``ppn`` and
          exit statuses are read as the server means them.
        - The check ``queues_unavailable`` also finds queues without nodes, and queues
          whose nodes are all reserved or off by calendar.
        - The check ``starvation`` counts only the jobs that would fit.
        - The option ``max_items`` no longer changes a verdict.
        - health_check role - a query host that is unreachable, mistyped or has no
          scheduler is reported as that, and not as a dead scheduler.
        - scheduler_wait - a wait no longer passes when the jobs or nodes are only
          hidden from it.
      minor_changes:
        - All modules that read, the roles and the inventory - ``backend=rest`` reads
          Slurm through slurmrestd, without SSH.
        - facts and health_check roles - they run far fewer tasks for each host.
        - health_check role - ``health_check_hosts`` looks at every host, ``health_check_canary``
          runs a test job, and ``health_check_drain`` drains sick nodes. All three
          are off by default.
        - health_check role - the Prometheus report has the scheduler's statistics,
          GPUs by type, nodes by queue and reservations. The HTML report works on
          a phone, in dark mode and in print.
        - health_check role - with ``health_check_baseline``, each report begins with
          what has changed. ``health_check_cluster_name`` and ``health_check_report_formats``
          name and choose the reports.
        - hpc_diag - ``health.notes`` tells of expired waivers and of thresholds that
          may be a mistake.
        - hpc_diag - the check ``jobs_stalled`` finds a cluster on which jobs wait
          and nothing runs, ``limit_zero`` finds a limit of 0, and ``torque_launch_failures``
          finds jobs that a node keeps refusing.
        - hpc_diag - the result ends with ``verdict``, which is the answer in plain
          lines, and ``brief`` returns little else. Advice names the command to type.
        - hpc_diag, hpc_facts - the section ``host`` and the ``host_*`` checks look
          at a host from the inside. The section adds two requests to ``min``, and
          ``!host`` turns it off.
        - hpc_diag, hpc_facts - the sections ``licenses``, ``limits`` and ``shares``
          list licences, limits and fair share.
        - job_info - ``why`` explains each job that waits, and ``source=accounting``
          lists finished jobs.
        - rolling_maintenance role - it replaces ``examples/rolling-maintenance.yml``,
          and picks up the nodes that the example left drained. ``docs/maintenance.md``
          has the new names of the variables.
        - scheduler_wait - it takes job ids as the submit commands print them, and
          returns the outcome of each job.
        - usage_info - ``period``, ``timezone`` and ``clip`` count only the time inside
          a calendar period. The result has capacity, utilisation, waits and efficiency.
          It can be grouped by QOS, month or day, sorted and limited.
        - usage_report playbook - it also writes an HTML page with charts, and the
          CSV has hours after its former columns.
      release_summary: '``ok`` now means that a job can run, and each finding says
        why and what to do. Playbooks, recordings and cached facts of 1.0.0 keep working.
        A cluster that was ``ok`` can now have findings, because the checks see more.
        To turn a check off, list it under ``skip`` in the policy.'
      security_fixes:
        - Passwords in URLs are masked in facts, messages and recordings.
    fragments:
      - release.yml
    modules:
      - description: Prove that an HPC cluster runs jobs, with a tiny test job
        name: canary_job
        namespace: ''
      - description: Group a play's hosts by HPC cluster, for this collection's roles
        name: cluster_groups
        namespace: ''
      - description: Drain and resume an HPC cluster's nodes, without undoing anyone
          else's drain
        name: node_state
        namespace: ''
    objects:
      role:
        - description: Drain, maintain, check and resume nodes, a batch at a time
          name: rolling_maintenance
          namespace: null
    plugins:
      filter:
        - description: Tell what has changed in an HPC cluster
          name: changes
          namespace: null
        - description: Decide which nodes the health gate drains and resumes
          name: drain_plan
          namespace: null
        - description: List what makes a host unfit for jobs
          name: host_faults
          namespace: null
        - description: Divide a play's hosts into batches for maintenance
          name: maintenance_plan
          namespace: null
        - description: Give the final account of a rolling maintenance
          name: maintenance_report
          namespace: null
        - description: Render an HPC cluster's usage as an HTML page with charts
          name: usage_html
          namespace: null
    release_date: '2026-12-29'
