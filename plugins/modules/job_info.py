#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: job_info
short_description: List an HPC cluster's jobs, and say why they wait or how they ended
version_added: 1.0.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Returns a record for each job that matches all filters. It fails if the jobs can't be read.
  - A filter that is an empty list is an error, so that it never selects everything by accident.
  - A range of pending array tasks is one row. No job's environment or script is ever returned.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.gridengine
  - hpc.scheduler.gridengine.jobs
  - hpc.scheduler.attributes
  - hpc.scheduler.brief
options:
  ids:
    description:
      - List only these jobs. Give ids in any form that M(hpc.scheduler.scheduler_wait) takes, or globs.
      - An array's id selects all of its tasks. Text that is not a job id is an error.
    type: list
    elements: str
  names:
    description: List only the jobs that have these names. Globs are allowed.
    type: list
    elements: str
  states:
    description: List only the jobs in these states. The default is every state but V(completed) and V(crossrun).
    type: list
    elements: str
    choices: [queued, held, waiting, transit, running, suspended, exiting, completed, crossrun, unknown]
  queues:
    description: List only the jobs in these queues, given as names or globs. An unknown name is an error.
    type: list
    elements: str
  nodes:
    description: List only the jobs on these nodes, given as names, globs or hostlists.
    type: list
    elements: str
  users:
    description: List only the jobs of these users, given as names or globs.
    type: list
    elements: str
  accounts:
    description: List only the jobs of these accounts, given as names or globs.
    type: list
    elements: str
    version_added: 1.1.0
  qos:
    description: List only the jobs that have these qualities of service, given as names or globs. It needs Slurm.
    type: list
    elements: str
    version_added: 1.1.0
  outcomes:
    description: With O(source=accounting), list only the jobs that ended in one of these ways.
    type: list
    elements: str
    choices: [success, failed, cancelled, timeout]
    version_added: 1.2.0
  why:
    description:
      - Explain each job that waits or has ended, under RV(jobs[].why).
      - With O(ids) and without O(states), a job that has ended is looked up in accounting.
      - It costs a few more calls, however many jobs there are.
    type: bool
    default: false
    version_added: 1.1.0
  source:
    description:
      - Where to look for jobs. The scheduler's V(controller) forgets a job soon after it has ended.
      - V(accounting) lists finished jobs. With O(ids) alone it finds them however old they are. Otherwise it lists
        the jobs that ended between O(start_time) and O(end_time).
    type: str
    default: controller
    choices: [controller, accounting]
    version_added: 1.1.0
  start_time:
    description:
      - With O(source=accounting), list the jobs that ended at this time or later. The default is a day before
        O(end_time).
      - Give epoch seconds, an age such as V(7d), or ISO 8601, which is read as UTC unless it has an offset.
    type: str
    version_added: 1.1.0
  end_time:
    description: With O(source=accounting), list the jobs that ended before this time. The default is now.
    type: str
    version_added: 1.1.0
  accounting_paths:
    description:
      - With O(source=accounting), further accounting files of Grid Engine, Torque or OpenPBS, such as rotated logs.
      - Globs and gzipped files are allowed.
    type: list
    elements: path
    version_added: 1.1.0
  limit:
    description: The most rows to return. V(0) means all. RV(counts) covers every matching job either way.
    type: int
    default: 1000
  fields:
    description: The keys to return for each job. The default is all of them. Naming V(why) turns O(why) on.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: List the held jobs
  hpc.scheduler.job_info:
    states: [held]
    fields: [id, user, reason]
  register: held

- name: Say why the jobs of one user have not started
  hpc.scheduler.job_info:
    users: [alice]
    states: [queued, held, waiting]
    why: true

- name: Say what became of one job
  hpc.scheduler.job_info:
    ids: ["4711"]
    why: true
    brief: true

- name: Find the jobs that ended in the last two hours
  hpc.scheduler.job_info:
    source: accounting
    start_time: 2h
    fields: [id, user, outcome, exit_status]

- name: Count the jobs that occupy nodes, without listing them all
  hpc.scheduler.job_info:
    states: [transit, running, suspended, exiting]
    limit: 1
  register: active

- name: Show that count
  ansible.builtin.debug:
    var: active.counts.total
"""

RETURN = r"""
counts:
  description: The number of matching jobs in each state, and their C(total).
  returned: success
  type: dict
  sample:
    queued: 1
    held: 0
    waiting: 0
    transit: 0
    running: 0
    suspended: 0
    exiting: 0
    completed: 0
    crossrun: 0
    unknown: 0
    total: 1
truncated:
  description: Whether O(limit) left out some of the matching jobs.
  returned: success
  type: bool
  sample: false
partial_view:
  description: Whether the scheduler hides other users' jobs from this user.
  returned: success
  type: bool
  sample: false
jobs:
  description: The jobs, sorted by id. What is not known is null.
  returned: success
  type: list
  elements: dict
  contains:
    id:
      description: The job's id, as the scheduler's commands take it.
      type: str
      sample: '12'
    name:
      description: The job's name.
      type: str
      sample: user_cpus
    user:
      description: The user who owns the job.
      type: str
      sample: alice
    account:
      description: The account that the job is charged to.
      type: str
      sample: physics
    qos:
      description: The job's quality of service. Only Slurm has one.
      type: str
      version_added: 1.1.0
      sample: few
    queues:
      description: The queues in which the job runs or waits.
      type: list
      elements: str
      sample: [batch]
    state:
      description: The job's state, which is one of the choices of O(states).
      type: str
      sample: queued
    native_state:
      description: The job's state as the scheduler spells it.
      type: str
      sample: PENDING
    reason:
      description: The scheduler's own words for why the job waits, or for how it ended.
      type: str
      sample: QOSMaxCpuPerUserLimit
    problem:
      description:
        - What is wrong with the job. It is null for a job that has no problem.
        - It is V(never_runnable), V(in_error), V(stuck_exiting), V(launch_failed) or V(too_many_attempts).
      type: str
      sample: never_runnable
    priority:
      description: The job's priority, on the scheduler's own scale.
      type: float
      sample: 1000
    slots:
      description: The number of CPUs or slots that the job has or asks for.
      type: int
      sample: 2
    gpus:
      description: The number of GPUs that the job has or asks for.
      type: int
      sample: 1
    nodes:
      description: The nodes on which the job runs.
      type: list
      elements: str
      sample: [n1]
    array:
      description: For tasks of an array, the array's id, the numbers of the tasks, and how many may run at once.
      type: dict
      sample: {job_id: '10', tasks: '1', max_running: null, task_count: 1}
    task_count:
      description: The number of jobs that this row stands for. It is above 1 for a range of waiting array tasks.
      type: int
      sample: 1
    dependencies:
      description: The ids of the jobs that this job waits for.
      type: list
      elements: str
      sample: ['2']
    submitted_at:
      description: When the job was submitted, in epoch seconds.
      type: int
      sample: 1798319159
    started_at:
      description: When the job started, in epoch seconds.
      type: int
      sample: 1798319159
    ended_at:
      description: When the job ended, in epoch seconds.
      type: int
      sample: 1798319159
    time_limit_s:
      description: How long the job may run, in seconds.
      type: int
      sample: 1800
    outcome:
      description: How the job ended. It is V(success), V(failed), V(cancelled) or V(timeout).
      type: str
      sample: failed
    exit_status:
      description: The exit status of the job's script.
      type: int
      sample: 3
    usage:
      description:
        - What the job has used as the scheduler reports it, under the names that M(hpc.scheduler.usage_info)
          documents.
      type: dict
      sample: {wallclock: 3, slot_seconds: 6, gpu_seconds: 0, billing: 6.0}
    native:
      description: The job's details that only this scheduler has.
      type: dict
      sample: {job_id: '12', qos: few, tres: 'cpu=2,mem=200M,node=1,billing=2'}
    why:
      description: Why the job has not started, or how it ended. It is null for a job that runs.
      returned: when O(why=true)
      type: dict
      version_added: 1.1.0
      contains:
        cause:
          description:
            - For a job that waits it is V(limit), V(license), V(reservation), V(nodes), V(resources), V(priority),
              V(dependency), V(hold), V(begin_time), V(queue) or V(unknown).
            - For a job that has ended it is V(exit_status), V(signal), V(out_of_memory), V(time_limit), V(cancelled),
              V(preempted), V(node_failure), V(launch_failure) or V(unknown).
          type: str
          sample: limit
        summary:
          description:
            - The answer in plain words. Where evidence is missing, it gives the scheduler's own reason and says what
              could not be seen.
          type: str
          sample: QOS few allows alice 3 CPUs (MaxTRESPerUser). 2 are in use, and this job asks for 2.
        limit:
          description: The limit or licence that holds the job back. It is null for other causes.
          type: dict
          contains:
            scope:
              description:
                - What the limit is set on.
                - It is V(cluster), V(queue), V(account), V(user), V(qos), V(quota), V(array), V(node) or V(license).
              type: str
              sample: qos
            name:
              description: The name of the queue, account, QOS or other owner of the limit.
              type: str
              sample: few
            setting:
              description: The scheduler's name for the limit.
              type: str
              sample: MaxTRESPerUser
            resource:
              description: What the limit counts, such as V(jobs) or V(cpu).
              type: str
              sample: cpu
            unit:
              description: The unit of C(max), C(used) and C(requested), in words.
              type: str
              sample: CPUs
            max:
              description: The most that the limit allows.
              type: float
              sample: 3
            used:
              description: How much of the limit other jobs use.
              type: float
              sample: 2
            requested:
              description: How much this job asks for.
              type: float
              sample: 2
        hostlist:
          description: The nodes that the job waits for, or that failed under it.
          type: str
          sample: n5
        reservation:
          description: The name of the reservation that the job waits for, or that is in its way.
          type: str
          sample: upgrade
        blocking_jobs:
          description:
            - The ids of the first jobs that hold what this job needs, are ahead of it, or must end before it.
          type: list
          elements: str
          sample: ['2']
        expected_start_at:
          description: When the scheduler expects the job to start, in epoch seconds.
          type: int
          sample: 1798329961
        never_starts:
          description: Whether the job can't start until somebody changes the job or the cluster's settings.
          type: bool
          sample: false
        signal:
          description: The name of the signal that ended the job.
          type: str
          version_added: 1.2.0
          sample: SIGSEGV
        cancelled_by:
          description: The user who cancelled the job.
          type: str
          version_added: 1.2.0
          sample: root
        peak_memory_bytes:
          description: The most memory that the finished job was seen to use.
          type: int
          version_added: 1.2.0
          sample: 7196672
        requested_memory_bytes:
          description: The memory that the finished job had asked for.
          type: int
          version_added: 1.2.0
          sample: 52428800
        cpu_efficiency:
          description: The share of its CPUs' time in which the finished job computed.
          type: float
          version_added: 1.2.0
          sample: 0.1667
        memory_efficiency:
          description: Its peak memory as a share of what it had asked for.
          type: float
          version_added: 1.2.0
          sample: 0.3449
        earlier_runs:
          description: The runs before a requeue, each with C(started_at), C(ended_at), C(hostlist) and C(cause).
          type: list
          elements: dict
          version_added: 1.2.0
          sample: [{hostlist: n3, cause: node_failure}]
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.jobs import JOB_SPEC, job_info
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit


def main() -> None:
    run_and_exit(build_module(JOB_SPEC), job_info)


if __name__ == "__main__":
    main()
