#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: hpc_diag
short_description: Diagnose an HPC cluster and judge its health
version_added: 1.0.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Returns the scheduler's diagnostics, a summary of its queues, nodes and jobs, and a verdict on its health.
  - The result is kept short for a terminal. RV(config) and RV(node) appear only when O(gather_subset) names them or is
    V(all), and each table in RV(diag) has five rows unless O(max_items=0).
  - A value that is not known is null, never 0.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.source.snapshot
  - hpc.scheduler.policy
  - hpc.scheduler.attributes
options:
  fail_on:
    description: Fail the task when the status is this or worse. V(critical) also fails on V(unknown).
    type: str
    default: never
    choices: [never, warning, unknown, critical]
  brief:
    description: Return only RV(msg), RV(verdict) and the C(status) of RV(health), so that the result fits on a screen.
    type: bool
    default: false
    version_added: 1.1.0
seealso:
  - module: hpc.scheduler.hpc_facts
"""

EXAMPLES = r"""
- name: Diagnose the cluster
  hpc.scheduler.hpc_diag:
  register: cluster

- name: Also list the licences, the limits and fair share
  hpc.scheduler.hpc_diag:
    gather_subset: [licenses, limits, shares]

- name: Stop unless the scheduler answers and at least two nodes exist
  hpc.scheduler.hpc_diag:
    gather_subset: [nodes]
    fail_on: critical
    policy:
      expect:
        nodes: 2
      thresholds:
        nodes_unavailable:
          critical: 0.9
"""

RETURN = r"""
msg:
  description: The verdict in one line.
  returned: always
  type: str
  sample: >-
    WARNING: lab (slurm 24.11.5): 1 of 8 nodes is unavailable: n5 (bad dimm) since 2026-12-26 21:05 UTC; also
    queues_unavailable
scheduler_found:
  description: It is false when the task has failed because this host has the commands of no scheduler.
  returned: on that failure
  type: bool
  version_added: 1.1.0
  sample: false
verdict:
  description:
    - The verdict for people, as lines of text. It has the status, each finding with its advice, and the counts.
    - Ansible sorts the keys of a result, so this is the last thing on the screen.
  returned: success
  type: list
  elements: str
  version_added: 1.1.0
  sample:
    - 'WARNING   lab (slurm 24.11.5): 3 findings, 24 passed, 12 skipped'
    - 'WARNING   nodes_unavailable    1 of 8 nodes is unavailable: n5 (bad dimm) since 2026-12-26 21:05 UTC'
health:
  description: The verdict of the health checks, for playbooks to act on.
  returned: success
  type: dict
  contains:
    status:
      description:
        - The worst status of any check. From best to worst, it is V(ok), V(warning), V(unknown) or V(critical).
      type: str
      sample: warning
    passed:
      description: The ids of the checks that found nothing wrong.
      type: list
      elements: str
      sample: [controller, scheduling, limit_zero]
    skipped:
      description: The ids of the checks that do not apply to this cluster, or whose section was not asked for.
      type: list
      elements: str
      sample: [expectations, slurm_backup_controller]
    findings:
      description: What the checks found, the worst first.
      type: list
      elements: dict
      contains:
        check:
          description: The id of the check.
          type: str
          sample: nodes_unavailable
        status:
          description: How bad it is. It is V(warning), V(unknown) or V(critical).
          type: str
          sample: warning
        message:
          description: What is wrong, in plain words.
          type: str
          sample: '1 of 8 nodes is unavailable: n5 (bad dimm) since 2026-12-26 21:05 UTC'
        advice:
          description: What to do about it, with the command to type where there is one.
          type: str
          sample: Look at it with `scontrol show node n5`. Fix the cause, then resume it with `scontrol
            update nodename=n5 state=resume`. Add a waiver if it is out on purpose.
        remedy:
          description:
            - What cures a fault of a host, in one word for a play to act on. It is null for other findings.
            - It is V(reset), V(reboot), V(reseat), V(replace), V(remount), V(install), V(clean) or V(inspect).
          type: str
          version_added: 1.2.0
          sample: null
        value:
          description: The figure that the check measured.
          type: raw
          sample: 0.125
        threshold:
          description: The threshold that the figure reached.
          type: float
          sample: 1
        hostlist:
          description: The hosts on which a host check found this. It is null for other checks.
          type: str
          version_added: 1.1.0
          sample: head
    notes:
      description:
        - Remarks on parts of the policy that may not be as you meant them, such as a waiver that has expired.
      type: list
      elements: str
      version_added: 1.1.0
      sample:
        - The waiver for queues debug expired on 2026-01-31, so it no longer hides anything. Renew it or
          remove it.
    waived:
      description: The findings that a waiver held back. They do not count towards the status.
      type: list
      elements: dict
      contains:
        check:
          description: The id of the check.
          type: str
          sample: jobs_never_runnable
        status:
          description: How bad it is. It is V(warning), V(unknown) or V(critical).
          type: str
          sample: warning
        message:
          description: What is wrong, in plain words.
          type: str
          sample: '3 jobs can never run: 16, 25, 30 (the first: alice, QOSMaxWallDurationPerJobLimit)'
        advice:
          description: What to do about it, with the command to type where there is one.
          type: str
          sample: >-
            The option why of job_info tells the cause, or see the job with `scontrol show job 16`. Have their owners
            correct or cancel them.
        remedy:
          description: What would cure it, as for a finding.
          type: str
          version_added: 1.2.0
          sample: null
        value:
          description: The figure that the check measured.
          type: raw
          sample: 3
        threshold:
          description: The threshold that the figure reached.
          type: float
          sample: 1
        hostlist:
          description: The hosts on which a host check found this. It is null for other checks.
          type: str
          version_added: 1.1.0
          sample: null
        expires_at:
          description: When the waiver expires, in epoch seconds. It is null if the waiver never does.
          type: int
          sample: 1896048000
        comment:
          description: The waiver's comment.
          type: str
          sample: The owners have been told
schema:
  description: The version of the layout of these facts.
  returned: success
  type: int
  sample: 1
collected_at:
  description: When the snapshot was taken, in epoch seconds.
  returned: success
  type: int
  sample: 1798319162
gathered:
  description: The names of the sections that were asked for.
  returned: success
  type: list
  elements: str
  sample: [scheduler, diag, config, queues, nodes, jobs, reservations, node, host, usage, licenses, limits]
errors:
  description:
    - For each section that could not be read, the C(kind) of the error and a C(message).
    - The kinds are V(timeout), V(unreachable), V(auth), V(permission), V(config), V(parse) and V(absent).
  returned: success
  type: dict
  sample: {}
scheduler:
  description: Which scheduler this is, and whether it answers.
  returned: success
  type: dict
  contains:
    type:
      description: The kind of scheduler, named as in O(scheduler).
      type: str
      sample: slurm
    version:
      description: The version of the scheduler.
      type: str
      sample: 24.11.5
    cluster:
      description: The name of the Slurm cluster, the Grid Engine cell or the PBS server.
      type: str
      sample: lab
    backend:
      description: How the scheduler was asked, named as in O(backend).
      type: str
      sample: cli
    reachable:
      description: Whether the scheduler's controller answered.
      type: bool
      sample: true
    scheduling:
      description: Whether the scheduler is set to start jobs.
      type: bool
      sample: true
    controllers:
      description: The scheduler's controllers, each with its C(host) and whether it is C(up).
      type: list
      elements: dict
      sample: [{host: head, up: true}]
    partial_view:
      description: Whether the scheduler hides other users' jobs from this user.
      type: bool
      sample: false
diag:
  description:
    - The scheduler's own diagnostics, in its own names and units. Each scheduler returns only its own keys.
    - Slurm resets most of its counters at midnight UTC. Without the JSON output of C(sdiag), its sums are null.
  returned: success
  type: dict
  contains:
    schedds:
      description:
        - Each schedd, the worst first, with its C(name), C(started_at), C(duty_cycle), C(shadows_running),
          C(max_jobs_running) and C(recent_shadow_exceptions). C(error) says why it does not answer, or is null.
      returned: on HTCondor
      type: list
      elements: dict
      version_added: 1.2.0
      sample: [{error: null, max_jobs_running: 10000}]
    negotiators:
      description: Each negotiator, with its C(name), C(error), C(started_at), C(last_cycle_at) and C(last_cycle_s).
      returned: on HTCondor
      type: list
      elements: dict
      version_added: 1.2.0
      sample: [{name: head.pool.test, error: null}]
    schedds_count:
      description: The full number of schedds.
      returned: on HTCondor
      type: int
      version_added: 1.2.0
      sample: 2
    negotiators_count:
      description: The full number of negotiators.
      returned: on HTCondor
      type: int
      version_added: 1.2.0
      sample: 1
    collector_started_at:
      description: When the collector started, in epoch seconds.
      returned: on HTCondor
      type: int
      version_added: 1.2.0
      sample: 1798922055
    recent_updates:
      description: The updates that the collector has recently got.
      returned: on HTCondor
      type: int
      version_added: 1.2.0
      sample: 80
    recent_updates_lost:
      description: The updates that the collector has recently lost.
      returned: on HTCondor
      type: int
      version_added: 1.2.0
      sample: 0
    server_thread_count:
      description: The number of requests that slurmctld is serving at this moment.
      returned: on Slurm
      type: int
      sample: 1
    agent_queue_size:
      description: The number of messages that wait to be sent to nodes.
      returned: on Slurm
      type: int
      sample: 0
    agent_count:
      description: The number of agents that are sending messages to nodes.
      returned: on Slurm
      type: int
      sample: 0
    agent_thread_count:
      description: The number of threads that those agents use.
      returned: on Slurm
      type: int
      sample: 0
    dbd_agent_queue_size:
      description: The number of messages that wait to be sent to slurmdbd.
      returned: on Slurm
      type: int
      sample: 0
    dbd_reachable:
      description: Whether slurmdbd answered this host. It is null on a cluster without slurmdbd.
      returned: on Slurm
      type: bool
      sample: true
    dbd_error:
      description: Why slurmdbd gave no answer. It is null if it answered.
      returned: on Slurm
      type: str
      sample: null
    req_time:
      description: When these statistics were read, in epoch seconds.
      returned: on Slurm
      type: int
      sample: 1798319162
    req_time_start:
      description: When the counters were last reset, in epoch seconds.
      returned: on Slurm
      type: int
      sample: 1798319155
    parts_packed:
      description: Slurm's marker that its reply holds the full statistics.
      returned: on Slurm
      type: int
      sample: 1
    jobs_submitted:
      description: The number of jobs that were submitted since the last reset.
      returned: on Slurm
      type: int
      sample: 33
    jobs_started:
      description: The number of jobs that started since the last reset.
      returned: on Slurm
      type: int
      sample: 9
    jobs_completed:
      description: The number of jobs that completed since the last reset.
      returned: on Slurm
      type: int
      sample: 1
    jobs_canceled:
      description: The number of jobs that were cancelled since the last reset.
      returned: on Slurm
      type: int
      sample: 1
    jobs_failed:
      description: The number of jobs that failed through slurmd or another fault of Slurm since the last reset.
      returned: on Slurm
      type: int
      sample: 0
    jobs_pending:
      description: The number of pending jobs when slurmctld last counted them.
      returned: on Slurm
      type: int
      sample: 1
    jobs_running:
      description: The number of running jobs when slurmctld last counted them.
      returned: on Slurm
      type: int
      sample: 5
    job_states_ts:
      description: When slurmctld last counted the pending and running jobs, in epoch seconds.
      returned: on Slurm
      type: int
      sample: 1798319155
    schedule_cycle_last:
      description: How long the main scheduler's last cycle took, in microseconds.
      returned: on Slurm
      type: int
      sample: 257
    schedule_cycle_max:
      description: How long the main scheduler's longest cycle took, in microseconds.
      returned: on Slurm
      type: int
      sample: 12837
    schedule_cycle_mean:
      description: How long a cycle of the main scheduler took on average, in microseconds.
      returned: on Slurm
      type: int
      sample: 4442
    schedule_cycle_sum:
      description: How long all cycles of the main scheduler took together, in microseconds.
      returned: on Slurm
      type: int
      sample: 13327
    schedule_cycle_counter:
      description: The number of cycles that the main scheduler has run.
      returned: on Slurm
      type: int
      sample: 3
    schedule_cycle_per_minute:
      description: The number of cycles that the main scheduler runs in a minute.
      returned: on Slurm
      type: int
      sample: 28
    schedule_cycle_depth:
      description: The number of jobs that the main scheduler looked at in all its cycles.
      returned: on Slurm
      type: int
      sample: 32
    schedule_cycle_mean_depth:
      description: The number of jobs that the main scheduler looked at in an average cycle.
      returned: on Slurm
      type: int
      sample: 10
    schedule_queue_len:
      description: The length of the main scheduler's queue in its last cycle.
      returned: on Slurm
      type: int
      sample: 12
    schedule_exit:
      description: How many cycles of the main scheduler ended for each reason.
      returned: on Slurm
      type: dict
      sample:
        end_job_queue: 3
        default_queue_depth: 0
        max_job_start: 0
        licenses: 0
        max_rpc_cnt: 0
        max_sched_time: 0
    bf_active:
      description: Whether a backfill cycle is running at this moment.
      returned: on Slurm
      type: bool
      sample: false
    bf_backfilled_jobs:
      description: The number of jobs that backfill has started since slurmctld started.
      returned: on Slurm
      type: int
      sample: 8
    bf_last_backfilled_jobs:
      description: The number of jobs that backfill has started since the last reset.
      returned: on Slurm
      type: int
      sample: 8
    bf_backfilled_het_jobs:
      description: The number of parts of heterogeneous jobs that backfill has started.
      returned: on Slurm
      type: int
      sample: 0
    bf_when_last_cycle:
      description: When the last backfill cycle ran, in epoch seconds.
      returned: on Slurm
      type: int
      sample: 1798319161
    bf_cycle_counter:
      description: The number of backfill cycles that have run.
      returned: on Slurm
      type: int
      sample: 2
    bf_cycle_last:
      description: How long the last backfill cycle took, in microseconds.
      returned: on Slurm
      type: int
      sample: 503
    bf_cycle_max:
      description: How long the longest backfill cycle took, in microseconds.
      returned: on Slurm
      type: int
      sample: 503
    bf_cycle_mean:
      description: How long a backfill cycle took on average, in microseconds.
      returned: on Slurm
      type: int
      sample: 380
    bf_cycle_sum:
      description: How long all backfill cycles took together, in microseconds.
      returned: on Slurm
      type: int
      sample: 761
    bf_last_depth:
      description: The number of jobs that the last backfill cycle looked at.
      returned: on Slurm
      type: int
      sample: 9
    bf_depth_mean:
      description: The number of jobs that an average backfill cycle looked at.
      returned: on Slurm
      type: int
      sample: 5
    bf_depth_sum:
      description: The number of jobs that all backfill cycles looked at.
      returned: on Slurm
      type: int
      sample: 11
    bf_last_depth_try:
      description: The number of jobs that the last backfill cycle tried to place.
      returned: on Slurm
      type: int
      sample: 7
    bf_depth_mean_try:
      description: The number of jobs that an average backfill cycle tried to place.
      returned: on Slurm
      type: int
      sample: 4
    bf_depth_try_sum:
      description: The number of jobs that all backfill cycles tried to place.
      returned: on Slurm
      type: int
      sample: 9
    bf_queue_len:
      description: The length of the backfill queue in the last cycle.
      returned: on Slurm
      type: int
      sample: 12
    bf_queue_len_mean:
      description: The average length of the backfill queue.
      returned: on Slurm
      type: int
      sample: 8
    bf_queue_len_sum:
      description: The lengths of the backfill queue in all cycles, added up.
      returned: on Slurm
      type: int
      sample: 16
    bf_table_size:
      description: The number of time slots in backfill's plan in the last cycle.
      returned: on Slurm
      type: int
      sample: 6
    bf_table_size_mean:
      description: The average number of time slots in backfill's plan.
      returned: on Slurm
      type: int
      sample: 3
    bf_exit:
      description: How many backfill cycles ended for each reason.
      returned: on Slurm
      type: dict
      sample:
        end_job_queue: 2
        bf_max_job_start: 0
        bf_max_job_test: 0
        state_changed: 0
        bf_node_space_size: 0
        bf_max_time: 0
    gettimeofday_latency:
      description: How long 1000 readings of the clock took when slurmctld started, in microseconds.
      returned: on Slurm
      type: int
      sample: 26
    gettimeofday_latency_now:
      description:
        - How long 1000 readings of the clock take now, in microseconds.
        - It is measured only on the scheduler's controller, and only if the figure from its start is high.
      returned: on Slurm
      type: int
      sample: null
    controller_cpus:
      description: The number of CPUs of the scheduler's controller. It is known only when the task runs there.
      returned: on Slurm
      type: int
      version_added: 1.1.0
      sample: 2
    rpc_total_time:
      description: How long slurmctld has spent on all requests, in microseconds.
      returned: on Slurm
      type: int
      sample: 87294
    rpcs_by_type:
      description: The number of requests of each type, and their times in microseconds. The costliest come first.
      returned: on Slurm
      type: list
      elements: dict
      sample: [{message_type: REQUEST_SUBMIT_BATCH_JOB, count: 29, average_time: 1556, total_time: 45126}]
    rpcs_by_type_count:
      description: The full number of rows in C(rpcs_by_type).
      returned: on Slurm
      type: int
      sample: 18
    rpcs_by_user:
      description: The number of each user's requests, and their times in microseconds. The costliest come first.
      returned: on Slurm
      type: list
      elements: dict
      sample: [{user: root, count: 172, average_time: 242, total_time: 41709}]
    rpcs_by_user_count:
      description: The full number of rows in C(rpcs_by_user).
      returned: on Slurm
      type: int
      sample: 3
    pending_rpcs:
      description: The number of messages of each type that wait to be sent to nodes.
      returned: on Slurm
      type: list
      elements: dict
      sample: []
    pending_rpcs_count:
      description: The full number of rows in C(pending_rpcs).
      returned: on Slurm
      type: int
      sample: 0
    pending_rpc_hosts:
      description: The oldest messages that wait to be sent, each with the nodes that it is for.
      returned: on Slurm
      type: list
      elements: dict
      sample: []
    pending_rpc_hosts_count:
      description: The full number of rows in C(pending_rpc_hosts).
      returned: on Slurm
      type: int
      sample: 0
    start_time:
      description: When the qmaster started, in epoch seconds.
      returned: on Grid Engine
      type: int
      sample: 1798206163
    run_time:
      description: How long the qmaster has been running, in seconds.
      returned: on Grid Engine
      type: int
      sample: 1694
    status:
      description: The qmaster's status as C(qping) gives it. It is 0 when all is well, and rises with the trouble.
      returned: on Grid Engine
      type: int
      sample: 0
    info:
      description: The qmaster's own word for its status.
      returned: on Grid Engine
      type: str
      sample: OK
    messages_in_read_buffer:
      description: The number of requests that wait for the qmaster to read them.
      returned: on Grid Engine
      type: int
      sample: 0
    messages_in_write_buffer:
      description: The number of messages that wait for the qmaster to send them.
      returned: on Grid Engine
      type: int
      sample: 0
    connected_clients:
      description: The number of daemons and commands that are connected to the qmaster.
      returned: on Grid Engine
      type: int
      sample: 4
    threads:
      description: The qmaster's threads, each with its state and the seconds for which it has been silent.
      returned: on Grid Engine
      type: list
      elements: dict
      sample: [{name: timer000, state: R, silent_for: 0.3, monitor: null}]
    threads_count:
      description: The full number of rows in C(threads).
      returned: on Grid Engine
      type: int
      sample: 9
    qping_error:
      description: Why C(qping) gave no answer. It is null if it answered.
      returned: on Grid Engine
      type: str
      sample: null
    scheduler_thread:
      description: Whether the qmaster's scheduler thread is running.
      returned: on Grid Engine
      type: bool
      sample: true
    event_clients:
      description: The programs that follow the qmaster's events, such as the scheduler thread.
      returned: on Grid Engine
      type: list
      elements: dict
      sample: [{id: 1, name: scheduler, host: head}]
    event_clients_count:
      description: The full number of rows in C(event_clients).
      returned: on Grid Engine
      type: int
      sample: 1
    instance_count:
      description: The number of queue instances in the cell.
      returned: on Grid Engine
      type: int
      sample: 18
    broken_instances:
      description: The queue instances in the states E, u, c or o, grouped by queue and reason.
      returned: on Grid Engine
      type: list
      elements: dict
      sample:
        - queue: error.q
          hostlist: node1
          count: 1
          state: E
          reason: queue error.q marked QERROR as result of job 20's failure at host node1
    broken_instances_count:
      description: The full number of rows in C(broken_instances).
      returned: on Grid Engine
      type: int
      sample: 4
    alarms:
      description: The queue instances that have a load or suspend alarm, grouped by queue and reason.
      returned: on Grid Engine
      type: list
      elements: dict
      sample:
        - queue: suspend_alarm.q
          hostlist: node1
          count: 1
          state: A
          reason: suspend threshold mem_total=1000T
    alarms_count:
      description: The full number of rows in C(alarms).
      returned: on Grid Engine
      type: int
      sample: 2
    server_state:
      description: The state of the server.
      returned: on Torque and OpenPBS
      type: str
      sample: Active
    scheduling:
      description: Whether the server's setting C(scheduling) is on.
      returned: on Torque and OpenPBS
      type: bool
      sample: true
    total_jobs:
      description: The number of jobs, as the server counts them.
      returned: on Torque and OpenPBS
      type: int
      sample: 37
    state_count:
      description: The number of jobs in each state, as the server counts them.
      returned: on Torque and OpenPBS
      type: dict
      sample: {Transit: 1, Queued: 5, Held: 5, Waiting: 1, Running: 8, Exiting: 1, Begun: 1}
    resources_assigned:
      description: The resources that running jobs hold.
      returned: on Torque and OpenPBS
      type: dict
      sample: {mem: 84480mb, mpiprocs: 4, ncpus: 18, nodect: 10}
    net_counter:
      description: The server's three figures for its recent rate of connections.
      returned: on Torque
      type: str
      sample: 2 0 0
    next_job_number:
      description: The number that the next job will get.
      returned: on Torque
      type: int
      sample: 35
    license_count:
      description: The server's figures for its own licences.
      returned: on OpenPBS
      type: dict
      sample: {Avail_Global: 1000000, Avail_Local: 1000000, Used: 0, High_Use: 0}
    schedulers:
      description: The server's schedulers, each with its state, host and partition.
      returned: on OpenPBS
      type: list
      elements: dict
      sample:
        - name: default
          state: idle
          scheduling: true
          sched_host: head01.example.org
          partition: pbs-default
          scheduler_iteration: 3600
          sched_cycle_length: 00:20:00
    schedulers_count:
      description: The full number of rows in C(schedulers).
      returned: on OpenPBS
      type: int
      sample: 1
config:
  description: The scheduler's settings under its own names, as numbers, booleans and text.
  returned: when named in O(gather_subset)
  type: dict
  sample: {ClusterName: lab, MaxJobCount: 200000, SchedulerType: sched/backfill}
queues:
  description:
    - The queues by name. Each has the keys that M(hpc.scheduler.queue_info) documents, except C(name), C(hostlist)
      and C(instances).
    - Each also has C(settings), which is the queue's configuration as the scheduler spells it. That is null unless
      the section C(config) is returned too.
  returned: success
  type: dict
  sample:
    batch:
      kind: execution
      accepting: true
      scheduling: true
      default: true
      node_count: 4
      load: 0.398
      native:
        state: UP
        max_time_s: 172800
      oldest_queued_s: 3
nodes:
  description: A summary of the nodes. A node that is in several queues counts once.
  returned: success
  type: dict
  contains:
    total:
      description: The number of nodes.
      type: int
      sample: 8
    hostlist:
      description: The names of all nodes, as a hostlist.
      type: str
      sample: g[1-2],n[1-6]
    by_state:
      description: The number of nodes in each state.
      type: dict
      sample:
        idle: 2
        mixed: 4
        allocated: 1
        draining: 0
        drained: 1
        down: 0
        reserved: 0
        powered_down: 0
        unknown: 0
    by_condition:
      description: For each condition that any node is in, the C(hostlist) and the C(count) of those nodes.
      type: dict
      version_added: 1.2.0
      sample: {drained: {hostlist: n5, count: 1}}
    cpus:
      description: The C(total) number of CPUs, and how many are C(used).
      type: dict
      sample: {total: 64, used: 16}
    gpus:
      description: The C(total) number of GPUs and how many are C(used), with the same figures C(by_type).
      type: dict
      sample:
        total: 6
        used: 1
        by_type:
          a100:
            total: 2
            used: 1
          t4:
            total: 1
            used: 0
          a100_1g.5gb:
            total: 2
            used: 0
          a100_3g.20gb:
            total: 1
            used: 0
    unavailable:
      description: The nodes that need a person's attention, grouped by state and reason.
      type: list
      elements: dict
      contains:
        hostlist:
          description: The names of the nodes in this group.
          type: str
          sample: n5
        count:
          description: The number of nodes in this group.
          type: int
          sample: 1
        state:
          description: The state of these nodes.
          type: str
          sample: drained
        reason:
          description: Why these nodes are out of service.
          type: str
          sample: bad dimm
        conditions:
          description: What is true of these nodes, in the words of M(hpc.scheduler.node_info).
          type: list
          elements: str
          version_added: 1.2.0
          sample: [drained]
        out_by:
          description: Whether an V(admin) or the V(scheduler) took these nodes out of service.
          type: str
          version_added: 1.2.0
          sample: admin
        claim:
          description: The claim of the role that drained these nodes, as in M(hpc.scheduler.node_info).
          type: dict
          version_added: 1.2.0
          sample: null
        drained_queues:
          description: On Grid Engine, the queues that a resume would enable on these nodes.
          type: list
          elements: str
          version_added: 1.2.0
          sample: []
        reason_by:
          description: The user who set the reason.
          type: str
          sample: root
        reason_at:
          description: When the reason was set, in epoch seconds.
          type: int
          sample: 1798319157
        reason_times:
          description: Where the nodes went out at different times, the C(hostlist) for each time C(at).
          type: list
          elements: dict
          version_added: 1.2.0
          sample: []
        parts:
          description:
            - Where nodes are parts of a machine, as OpenPBS vnodes are, their hostlist under the name of that
              machine.
          type: dict
          version_added: 1.1.0
          sample: {}
    machine_count:
      description: The number of machines. It is below C(total) where one machine is split into several nodes.
      type: int
      version_added: 1.2.0
      sample: 8
    unavailable_count:
      description: The full number of groups of unavailable nodes.
      type: int
      sample: 1
    versions:
      description: The versions of the node daemons, each with the C(hostlist) and the C(count) of its nodes.
      type: list
      elements: dict
      sample: [{version: 24.11.5, hostlist: 'g[1-2],n[1-6]', count: 8}]
    versions_count:
      description: The number of different versions of the node daemons.
      type: int
      sample: 1
jobs:
  description: A summary of the jobs. Each task of an array counts as one job.
  returned: success
  type: dict
  contains:
    counts:
      description: The number of jobs in each state, and their C(total).
      type: dict
      sample:
        queued: 19
        held: 4
        waiting: 1
        transit: 0
        running: 8
        suspended: 0
        exiting: 0
        completed: 1
        crossrun: 0
        unknown: 0
        total: 33
    pending_reasons:
      description: Why jobs wait. Each C(reason) has the C(count) of its jobs and the id of an C(example).
      type: list
      elements: dict
      sample: [{reason: JobArrayTaskLimit, count: 4, example: '10_[2-5%1]'}]
    pending_reasons_count:
      description: The number of different reasons for which jobs wait.
      type: int
      sample: 20
    oldest_queued_s:
      description: The longest time that a queued job has waited since it became eligible, in seconds.
      type: int
      sample: 3
    oldest_exiting_s:
      description: The longest time that a job has been exiting, in seconds.
      type: int
      sample: 67
    exiting_untimed:
      description: Whether a job is exiting and the scheduler does not tell since when.
      type: bool
      version_added: 1.1.0
      sample: false
    eligible:
      description:
        - The queued jobs that could start now. Jobs that wait for their reservation or can never run are left out.
      type: dict
      version_added: 1.1.0
      contains:
        count:
          description: The number of eligible jobs.
          type: int
          sample: 16
        users:
          description: The number of users who have an eligible job.
          type: int
          sample: 2
        oldest_s:
          description: The longest time that an eligible job has waited, in seconds.
          type: int
          sample: 3
        reason:
          description: The most common reason for which eligible jobs wait.
          type: str
          sample: JobArrayTaskLimit
        example:
          description: The id of one job that waits for that reason.
          type: str
          sample: 10_[2-5%1]
    since_last_end_s:
      description: The seconds since a job last ended. It is null if the scheduler remembers no such job.
      type: int
      version_added: 1.1.0
      sample: 3
    stalls:
      description:
        - The queues in which jobs wait although neither busy nodes nor a limit that is in use explains it.
        - Each has its C(queue), the C(count) and the C(users) of these jobs, their most common C(reason), an
          C(example), and the C(seconds) since a job last started there.
        - C(stops_ordinary_jobs) says whether several users' plain jobs wait in the queue to which such jobs go.
      type: list
      elements: dict
      version_added: 1.2.0
      sample: []
    stalls_count:
      description: The full number of stalls.
      type: int
      version_added: 1.2.0
      sample: 1
    quick_failures:
      description:
        - Like C(quick_failures) in RV(usage), from the ended jobs that can be seen without asking a database.
        - It is null if nothing shows how jobs have ended.
      type: list
      elements: dict
      version_added: 1.2.0
      sample: []
    quick_failures_count:
      description: The full number of nodes with quick failures.
      type: int
      version_added: 1.2.0
      sample: 1
    problems:
      description:
        - The C(count) and the C(ids) of the jobs that have each problem, and the C(user) and the C(reason) of the
          first.
        - The problems are C(never_runnable), C(in_error), C(stuck_exiting), C(launch_failed) and
          C(too_many_attempts).
      type: dict
      sample:
        never_runnable:
          count: 3
          ids: ['16', '25', '30']
        in_error:
          count: 0
          ids: []
        stuck_exiting:
          count: 0
          ids: []
        launch_failed:
          count: 0
          ids: []
    limit:
      description:
        - The scheduler's limit on the number of all jobs, and how much of it is used. It is null if there is none.
      type: dict
      sample: {setting: MaxJobCount, max: 200000, used: 33}
    only_counted:
      description:
        - Whether there were more jobs than O(rest_max_jobs), so that they were counted and not listed.
        - Then the rest of this section is null, except C(limit) and the C(counts) of the states other than queued,
          held and waiting.
      type: bool
      version_added: 1.1.0
      sample: false
reservations:
  description: The current and future reservations.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The name of the reservation.
      type: str
      sample: course
    hostlist:
      description: The names of the reserved nodes.
      type: str
      sample: g2
    node_count:
      description: The number of reserved nodes.
      type: int
      sample: 1
    starts_at:
      description: When the reservation begins, in epoch seconds.
      type: int
      sample: 1798322757
    ends_at:
      description: When the reservation ends, in epoch seconds.
      type: int
      sample: 1798329957
    maintenance:
      description: Whether the reservation is for maintenance.
      type: bool
      sample: false
reservations_count:
  description: The full number of reservations.
  returned: success
  type: int
  sample: 2
licenses:
  description:
    - The licences that the scheduler counts, the fullest first.
    - On Grid Engine, Torque and OpenPBS these are the consumable resources of the whole cluster.
  returned: when asked for in O(gather_subset)
  type: list
  elements: dict
  version_added: 1.1.0
  contains:
    name:
      description: The name of the licence.
      type: str
      sample: solver
    total:
      description: How many of this licence there are.
      type: float
      sample: 3
    used:
      description: How many of this licence jobs hold.
      type: float
      sample: 2
    free:
      description: How many of this licence are free.
      type: float
      sample: 1
    reserved:
      description: How many of this licence reservations hold.
      type: float
      sample: 0
licenses_count:
  description: The full number of licences.
  returned: when asked for in O(gather_subset)
  type: int
  version_added: 1.1.0
  sample: 2
limits:
  description: The limits on jobs. Those that stop ordinary jobs come first, and then the fullest.
  returned: when asked for in O(gather_subset)
  type: list
  elements: dict
  version_added: 1.1.0
  contains:
    scope:
      description: What the limit is set on. It is V(cluster), V(queue), V(account), V(user), V(qos) or V(quota).
      type: str
      sample: account
    name:
      description: The name of the queue, account, user, QOS or quota that has the limit.
      type: str
      sample: science
    setting:
      description: The scheduler's name for the limit.
      type: str
      sample: GrpJobs
    resource:
      description: What the limit counts, such as V(jobs) or V(cpu).
      type: str
      sample: jobs
    unit:
      description: The unit of C(max) and C(used), in words.
      type: str
      sample: jobs
    max:
      description: The most that the limit allows.
      type: float
      sample: 1
    used:
      description: How much of the limit is in use.
      type: float
      sample: 1
    per:
      description:
        - Whether the limit holds in V(total), or for each V(user), V(account), V(group), V(project), V(job) or
          V(node).
      type: str
      sample: total
    holder:
      description: The user, account, group or project whose use this row counts.
      type: str
      sample: alice
    account:
      description: The account in which the limit holds, where a user has several.
      type: str
      sample: course
    stops_default_jobs:
      description:
        - Whether the limit is 0 and holds for a job that asks for nothing special. It is null if that can't be told.
      type: bool
      sample: false
    fix:
      description: The command that lifts the limit. It is null unless the limit stops ordinary jobs.
      type: str
      sample: null
blocking_limits:
  description:
    - The limits that keep an ordinary job from running, because they are 0 or used up for good.
    - Each has the keys of a row of RV(limits).
  returned: success
  type: list
  elements: dict
  version_added: 1.2.0
  sample: []
limits_count:
  description: The full number of limits.
  returned: when asked for in O(gather_subset)
  type: int
  version_added: 1.1.0
  sample: 10
shares:
  description: The fair-share tree. Those who have used the most of what is due to them come first.
  returned: when asked for in O(gather_subset)
  type: list
  elements: dict
  version_added: 1.1.0
  contains:
    account:
      description: The account or project that this row is for.
      type: str
      sample: root
    user:
      description: The user that this row is for. It is null in the row of a whole account.
      type: str
      sample: root
    queue:
      description: The queue that this row is for, where the scheduler shares by queue.
      type: str
      sample: null
    shares:
      description: The number of shares that the site has given.
      type: float
      sample: 1
    target_share:
      description: The part of the cluster that is due, from 0 to 1.
      type: float
      sample: 0.166667
    used_share:
      description: The part of the cluster's recent usage that was taken, from 0 to 1.
      type: float
      sample: 0.736842
    factor:
      description: The scheduler's fair-share factor. A higher one gives jobs a higher priority.
      type: float
      sample: 1.0
shares_count:
  description: The full number of rows in the fair-share tree.
  returned: when asked for in O(gather_subset)
  type: int
  version_added: 1.1.0
  sample: 21
node:
  description:
    - This host's own record, with the keys that M(hpc.scheduler.node_info) documents. It is null if the host is not a
      node.
  returned: when named in O(gather_subset)
  type: dict
  sample:
    name: n1
    host: n1
    state: mixed
    native_state: MIXED
    flags: []
    available: true
    admin_disabled: false
    job_count: 4
    cpus: {total: 8, used: 5}
    load: 3.18
host:
  description: What only this host can see. It is read even when the scheduler's controller is dead.
  returned: success
  type: dict
  version_added: 1.1.0
  contains:
    name:
      description: The short name of this host.
      type: str
      sample: n1
    roles:
      description: The parts that this host plays in the cluster. They are V(controller) and V(node).
      type: list
      elements: str
      sample: [node]
    daemons:
      description: The node daemons of this host. The C(state) of each is V(up), V(dead) or V(hung).
      type: list
      elements: dict
      sample: [{name: slurmd, node: n1, state: up, error: null}]
    auth:
      description: The C(service) that makes this host's credentials, and the C(error) if it fails.
      type: dict
      sample: {service: munged, error: null}
    clock:
      description:
        - How many seconds this host's clock is ahead of the scheduler's controller, and the limit at which
          credentials fail.
      type: dict
      sample: {offset_s: 0, limit_s: 300}
    hardware:
      description:
        - The CPUs and memory that this host really has, and the GPU devices that are missing.
        - C(overridden) is true where the site lets nodes claim more than they have.
      type: dict
      sample: {cpus: 2, memory_bytes: 25273536512, missing_gpus: null, overridden: true, least_memory_share: 1.0}
    config_matches:
      description: Whether this host's copy of the configuration equals that of the scheduler's controller.
      type: bool
      sample: true
    folders:
      description:
        - The scheduler's state, spool and log folders on this host, each with its C(state) and its free space.
      type: list
      elements: dict
      sample: [{purpose: spool, path: /var/spool/slurmd/n1, state: ok, free_bytes: 12467073024}]
    mounts:
      description: The mount points in the policy's C(expect.mounts), each with its C(state).
      type: list
      elements: dict
      sample: [{path: /proc, state: mounted, error: null}]
    faults:
      description:
        - What is wrong with the hardware. Each row has its C(check) and C(status), the C(part), its C(problem), the
          C(evidence), a C(remedy) and C(advice).
      type: list
      elements: dict
      version_added: 1.2.0
      sample: []
    gpu_driver_error:
      description: What nvidia-smi said if it found no driver or no GPU.
      type: str
      version_added: 1.2.0
      sample: null
    profile:
      description: The host's C(model), and the C(amounts) and C(versions) that the check C(host_outlier) compares.
      type: dict
      version_added: 1.2.0
      sample: {model: AMD EPYC}
    skipped:
      description: For each part of this section that was not read, the reason.
      type: dict
      sample: {mounts: No mount point is expected.}
usage:
  description:
    - What the running jobs have used so far. It is null unless O(gather_subset) asks for it.
    - It has the keys of C(total) in M(hpc.scheduler.usage_info), and C(scaled_by).
    - C(quick_failures) lists the nodes on which jobs of the last hour failed within a minute.
    - C(has_accounting) is false where the site keeps no record of finished jobs.
  returned: success
  type: dict
  sample: {jobs: 8, raw: {wallclock: 24}, scaled_by: scheduler}
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.diag import DIAG_SPEC, diagnose
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit


def main() -> None:
    run_and_exit(build_module(DIAG_SPEC), diagnose)


if __name__ == "__main__":
    main()
