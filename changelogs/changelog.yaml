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
          and picks up the nodes that the example left drained. Its variables ``maintenance_tasks``
          and ``maintenance_reason`` get ``rolling_`` before them. ``maintenance_batch``
          is ``rolling_maintenance_batch_size``, by default 1, and ``maintenance_poll_s``
          is ``rolling_maintenance_sleep``. End the tasks with ``scontrol reboot``
          or set ``rolling_maintenance_reboot``.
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
  1.2.0:
    changes:
      breaking_changes:
        - A fault of the hardware is now a finding. It can fail the gate, make ``health_check_drain``
          drain the node, or fail the check of ``rolling_maintenance``. To keep the
          old verdict, put ``host_gpu``, ``host_fabric``, ``host_kernel``, ``host_processes``
          and ``host_outlier`` under ``skip`` in the policy, and waive the new findings
          of ``host_disk`` and ``host_mounts``.
        - With ``backend=rest``, no proxy is used for an ``http://`` address. Use
          ``https://`` to go through one.
        - With ``backend=rest``, the checks of jobs are ``unknown`` above ``rest_max_jobs``.
          Raise that limit, or skip these checks in the policy. Before Slurm 26.05
          a closed partition is ``unknown`` until you waive it.
        - cluster inventory - a failure ends the run unless another source works,
          and so does an expression that fails for every host. Add a static source
          if the play must go on.
        - health_check role - ``health_check_drain`` drains no node for a fault that
          most of the checked nodes share. Use ``node_state`` if you want them drained.
        - health_check role - ``health_check_drain`` no longer resumes a node whose
          check is skipped, waived or missing from the policy. Resume such a node
          with ``node_state``.
        - health_check role - check mode writes no reports. Leave out ``--check``
          where you want them.
        - health_check role - reports, and the Prometheus label ``cluster``, are named
          after the scheduler's cluster and no longer after the query host. To keep
          the old name, set ``health_check_cluster_name`` to the query host. Otherwise
          correct ``health_check_baseline`` and delete the old files, above all the
          ``.prom`` file.
        - health_check role - the failure's message names the checks and no longer
          repeats the finding, and hosts that all fail alike share one line. Within
          a block that has ``rescue``, both stay as they were. Read the findings from
          ``health_check_result``.
        - health_check role and usage_report playbook - new files follow the umask
          instead of having the mode 0644. If another user reads them, run with the
          umask 022 or set the mode once, because a replaced file keeps its mode.
        - job_info, node_info and queue_info - a filter that is an empty list is an
          error, and no longer selects everything. Leave the option out, or skip the
          task.
        - node_state - the task fails for a node that still takes jobs after the drain,
          and refuses to drain a Slurm node that is booting for a job. Set ``force``
          to drain them all the same.
        - rolling_maintenance role - a host fails unless its name or an address is
          that of its node. Correct ``ansible_host`` or ``hpc_node_name``. Every host
          is reached before the first drain, and one that can't be reached fails then.
        - rolling_maintenance role - it refuses nodes that Slurm's power saving may
          switch off, and hosts of Grid Engine queues with ``initial_state enabled``.
          The message names the setting to change.
        - 'rolling_maintenance role - its reasons end in a tag, as in ``FAILED (tasks):
          rolling maintenance [work kernel-6.12]``. Where you compare the whole reason,
          compare its start or the node''s ``claim``. The role still takes up the
          nodes that release 1.1 left drained.'
        - rolling_maintenance role - only the same maintenance takes up a node that
          failed. If you correct the tasks between two runs, give both a ``rolling_maintenance_name``,
          or set ``rolling_maintenance_take_over``.
        - scheduler_wait - a job id that neither the scheduler nor its accounting
          knows fails the task. Correct ``job_ids``.
        - usage_csv filter - the hours, waits and efficiencies now stand before the
          other values. Every column keeps its name, so choose columns by their names
          and not by their positions.
        - usage_report playbook - the CSV is clipped to the window like the page.
          Set ``usage_report_clip=false`` to count whole jobs.
        - usage_report playbook - the files are named after the cluster and the period,
          so that a new report replaces no older one. To keep the old names, set ``usage_report_name``
          to ``usage-`` and the query host.
      bugfixes:
        - A command in ``bin_path`` is used even if the scheduler's other commands
          are elsewhere.
        - The exact name of an OpenPBS vnode, such as ``n3[1]``, is no longer read
          as a hostlist.
        - With ``backend=rest``, an expired or missing token is an ``auth`` error
          on every version.
        - With ``record``, output that has no end no longer fills the disk.
        - canary_job - on OpenPBS it names a hung mom and a failed start, and no longer
          needs scp from the node to the submit host.
        - canary_job - the job preempts no other, fits beside other jobs, stays on
          its own cluster of a federation, is followed when a submit filter renames
          it, and is cancelled when the task is killed.
        - health_check role - a set of reports is replaced whole, never by another
          cluster's, and says ``unknown`` after a failure.
        - health_check role - with ``replay`` it submits no test job and changes no
          node.
        - hpc_diag - a Slurm node that powers down as asked is no fault, and an old
          comment does not waive a dead PBS node.
        - hpc_diag - advice gives one command for each cause. It cancels no reboot
          and no job, and lifts no other drain.
        - hpc_diag - one drained node of a small cluster is a warning, and a machine
          with several vnodes counts once.
        - hpc_diag - the host checks know the clock limit of ``auth/slurm``, and the
          memory rules of sites that save power.
        - job_info - GPUs that Slurm does not show are null instead of 0, and ``why``
          knows the nodes that a job has excluded.
        - job_info - ``never_starts`` is no longer true for a job that can still start,
          and it is true for a held job.
        - job_info - ``why`` heeds excluded nodes, shards, several QOS, PBS reservations,
          routing queues and a dead PBS scheduler.
        - job_info - on Grid Engine and PBS, a job that a memory limit ended has the
          outcome ``failed`` and no longer ``timeout``.
        - job_info - on Grid Engine and PBS, a job whose number was used before is
          no longer taken for the older job.
        - node_state - a drain stays its owner's when Torque appends a health script's
          error, and an old reason owns no node.
        - node_state - a sleeping Slurm node, or one with a pending reboot, is drained
          and resumed without damage.
        - rolling_maintenance role - no job runs beside the tasks because of a second
          run, a scheduled reboot, a resume by hand or a second node on the same machine.
          A reservation no longer fails a healthy node.
        - usage_info - it counts jobs whose numbers were used twice and PBS jobs that
          were lost with their node, and warns of purged records.
      major_changes:
        - HTCondor is the fifth scheduler. The modules, the roles and the inventory
          work on it.
        - The new module ``host_info`` and the section ``host`` look at GPUs, InfiniBand
          and RoCE ports, the kernel's log, shared mounts, free space and processes,
          with no configuration.
        - The new modules ``maintenance_window`` and ``queue_state`` keep a window
          free and close queues, and ``examples/downtime.yml`` takes a cluster through
          a planned downtime with them.
        - The new playbook ``return_to_service`` checks, resumes and proves repaired
          nodes.
        - hpc_diag - the default verdict finds a queue that starts no job while others
          run, a setting or a limit that refuses every ordinary job on an idle cluster,
          and a node that fails the jobs of many users.
        - job_info - ``why`` explains how a job ended, and with ``ids`` finds a job
          whether it waits, runs or has ended.
        - node_info - ``history`` tells of outages and lost jobs, and ``fits`` finds
          the nodes where a job could start.
        - rolling_maintenance role - it keeps a sliding window of nodes out of service
          instead of fixed batches. Empty nodes go first, and a busy node no longer
          holds up the others. ``rolling_maintenance_name`` remembers the nodes that
          are done, and ``rolling_maintenance_needed`` skips hosts.
      minor_changes:
        - A snapshot has ``blocking_limits``, ``jobs.stalls``, ``jobs.quick_failures``
          and ``nodes.machine_count``, and each queue has ``refusal``.
        - Nodes have ``conditions``, ``out_by`` and ``claim``, and a snapshot has
          ``nodes.by_condition``.
        - The Prometheus report names each node that is out and has each queue's GPUs.
          ``examples/alerts.yml`` has alert rules.
        - The folder ``examples`` has playbooks for a nightly check, CI, Prometheus,
          a GPU fleet and patching.
        - The four listing modules take ``brief``. ``node_info`` and ``queue_info``
          take ``fields``, and ``job_info`` ``outcomes``.
        - The policy takes ``host_commands``, and a finding has a ``remedy``.
        - The verdict and the page say since when a node is out, and a queue's bar
          shows its GPUs where they are fuller.
        - canary_job - ``reservation`` also works on Grid Engine and OpenPBS.
        - canary_job - it takes ``gpus``, ``qos`` and globs, works through up to 20,000
          nodes, and folds like results in ``outcomes``.
        - canary_job - the option ``reservation`` runs the jobs in a Slurm reservation.
        - changes filter - ``unknown`` names what could not be compared.
        - changes filter and health_check role - changed settings, queues, limits
          and reservations are told with both values.
        - cluster inventory - expressions and the cache are faster.
        - facts role - if the play's first host can't be reached and ``hpc_query_host``
          is not set, other hosts are asked.
        - health_check role - ``health_check_hosts`` can be set for one group, and
          reports show the reservations.
        - health_check role - ``host_outlier`` finds the node that differs from its
          like, and the HTML report shows the groups.
        - hpc_diag - a task that fails because the host has no scheduler returns ``scheduler_found``
          as false.
        - hpc_diag - the check ``gridengine_stale_marks`` finds the mark of a drain
          that was lifted by hand.
        - hpc_diag - the check ``slurm_hidden_nodes`` finds a job that waits for hidden
          cloud nodes on Slurm 22.05 and older.
        - job_info - on Slurm, a small ``limit`` or one id with ``why`` is faster
          among many jobs.
        - job_info - with ``backend=pyslurm``, a job's ``native`` has the same keys
          as with the commands.
        - node_state - it returns the scheduler's commands in ``commands``, also in
          check mode.
        - rolling_maintenance role - on Slurm and Grid Engine, the test job runs before
          any user's job can reach the node.
        - scheduler_wait - a wait for empty nodes lists no jobs while a node's own
          record shows that it is busy.
        - usage_info - ``allocated_only`` skips Slurm's steps, and a long window is
          asked for in two halves at once.
        - usage_info - ``period`` takes a day in every spelling that ``start_time``
          takes, such as ``Nov 5, 2026``.
        - usage_info - it returns the capacity, utilisation and efficiency of GPUs,
          and takes ``users``, ``accounts`` and ``queues``.
        - usage_info - on Grid Engine, two processes read a large file, and pass faster
          over the records outside the window.
      release_summary: This release sees the hardware, tells why a job died, takes
        a cluster through a downtime, and adds HTCondor. It also corrects verdicts
        and defaults that were wrong or unsafe, so read the breaking changes for their
        upgrade steps. Recordings, cached facts and JSON reports of earlier releases
        still open.
      removed_features:
        - The filters ``host_faults``, ``maintenance_plan`` and ``maintenance_report``
          are gone. Only the role ``rolling_maintenance`` used them.
        - The module ``cluster_groups`` and the filter ``drain_plan`` are gone. Only
          the roles used them. If a playbook of yours called one, import the role
          ``facts`` or ``health_check`` instead.
      security_fixes:
        - Recordings no longer hold the mail addresses and file paths of jobs, and
          the recipe packs them for their owner alone.
    fragments:
      - downtime.yml
      - hardware.yml
      - htcondor.yml
      - no-false-ok.yml
      - private-plumbing.yml
      - release.yml
      - safe-actions.yml
      - scheduler-found.yml
      - speed.yml
      - what-happened.yml
    modules:
      - description: Check a host's GPUs, fabric, mounts, kernel log and scheduler
          daemon
        name: host_info
        namespace: ''
      - description: Keep a window of time on an HPC cluster free for maintenance
        name: maintenance_window
        namespace: ''
      - description: Close and open an HPC cluster's queues
        name: queue_state
        namespace: ''
    release_date: '2027-01-03'
