---
major_changes:
  - >-
    rolling_maintenance role - it keeps a sliding window of nodes out of service instead of fixed batches. Empty nodes go
    first, and a busy node no longer holds up the others. ``rolling_maintenance_name`` remembers the nodes that are done,
    and ``rolling_maintenance_needed`` skips hosts.
minor_changes:
  - Nodes have ``conditions``, ``out_by`` and ``claim``, and a snapshot has ``nodes.by_condition``.
  - node_state - it returns the scheduler's commands in ``commands``, also in check mode.
  - canary_job - the option ``reservation`` runs the jobs in a Slurm reservation.
  - hpc_diag - the check ``gridengine_stale_marks`` finds the mark of a drain that was lifted by hand.
  - rolling_maintenance role - on Slurm and Grid Engine, the test job runs before any user's job can reach the node.
breaking_changes:
  - >-
    rolling_maintenance role - its reasons end in a tag, as in ``FAILED (tasks): rolling maintenance [work kernel-6.12]``.
    Where you compare the whole reason, compare its start or the node's ``claim``. The role still takes up the nodes that
    release 1.1 left drained.
  - >-
    rolling_maintenance role - only the same maintenance takes up a node that failed. If you correct the tasks between two
    runs, give both a ``rolling_maintenance_name``, or set ``rolling_maintenance_take_over``.
  - >-
    rolling_maintenance role - it refuses nodes that Slurm's power saving may switch off, and hosts of Grid Engine queues
    with ``initial_state enabled``. The message names the setting to change.
  - >-
    rolling_maintenance role - a host fails unless its name or an address is that of its node. Correct ``ansible_host`` or
    ``hpc_node_name``. Every host is reached before the first drain, and one that can't be reached fails then.
  - >-
    health_check role - ``health_check_drain`` no longer resumes a node whose check is skipped, waived or missing from the
    policy. Resume such a node with ``node_state``.
  - >-
    node_state - the task fails for a node that still takes jobs after the drain, and refuses to drain a Slurm node that
    is booting for a job. Set ``force`` to drain them all the same.
removed_features:
  - The filters ``host_faults``, ``maintenance_plan`` and ``maintenance_report`` are gone. Only the role ``rolling_maintenance`` used them.
bugfixes:
  - >-
    rolling_maintenance role - no job runs beside the tasks because of a second run, a scheduled reboot, a resume by hand
    or a second node on the same machine. A reservation no longer fails a healthy node.
  - node_state - a sleeping Slurm node, or one with a pending reboot, is drained and resumed without damage.
  - node_state - a drain stays its owner's when Torque appends a health script's error, and an old reason owns no node.
  - >-
    canary_job - the job preempts no other, fits beside other jobs, stays on its own cluster of a federation, is followed
    when a submit filter renames it, and is cancelled when the task is killed.
  - canary_job - on OpenPBS it names a hung mom and a failed start, and no longer needs scp from the node to the submit host.
  - hpc_diag - advice gives one command for each cause. It cancels no reboot and no job, and lifts no other drain.
  - hpc_diag - a Slurm node that powers down as asked is no fault, and an old comment does not waive a dead PBS node.
  - health_check role - with ``replay`` it submits no test job and changes no node.
  - The exact name of an OpenPBS vnode, such as ``n3[1]``, is no longer read as a hostlist.
