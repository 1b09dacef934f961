#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: canary_job
short_description: Prove that an HPC cluster runs jobs, with a tiny test job
version_added: 1.1.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Submits a test job as the user who runs the task, and follows it to its end. It asks for one CPU for a minute.
  - The task fails if a job is refused, does not start or finish in time, or fails. It says which step failed, and why.
  - It never preempts a job. Where a test job could, it is submitted only once there is room for it.
  - It cancels its jobs before it ends, even if it is killed, and writes no file. It never reports a change.
  - A mistyped queue or node is an error before anything is submitted.
extends_documentation_fragment:
  - hpc.scheduler.source.acting
  - hpc.scheduler.attributes
options:
  queues:
    description:
      - Run one job in each of these queues or partitions. By default, one job runs in the default queue.
      - Grid Engine has no default queue, so there the job goes to a queue instance that has room.
    type: list
    elements: str
  nodes:
    description:
      - Run one job on each of these nodes, side by side. Give names, hostlists or globs.
      - A glob stands for the nodes that are in service and have the GPUs. A warning names those that are out.
      - At most 50 jobs are in the queue at a time, and one task runs at most 20,000.
      - With O(queues), a node gets one job in each of those queues that it belongs to.
    type: list
    elements: str
  account:
    description: The account to charge.
    type: str
  reservation:
    description:
      - Run the jobs within this reservation or M(hpc.scheduler.maintenance_window), which the task's user may use.
      - On Grid Engine and OpenPBS a window has a queue of its own, which then takes the place of O(queues).
    type: str
    version_added: 1.2.0
  gpus:
    description: The GPUs that each job asks for. Without O(queues) and O(nodes), the job goes to a queue that has them.
    type: int
    default: 0
    version_added: 1.2.0
  qos:
    description: The quality of service to ask for. Only Slurm has one.
    type: str
    version_added: 1.2.0
  command:
    description:
      - What the job runs on its node, with C(/bin/sh). Its output is discarded, and it must exit with 0.
      - On Grid Engine the exit codes 99 and 100 become 1, because they would requeue the job.
    type: str
    default: "true"
  wait_timeout:
    description: How many seconds each 50 jobs have to start and finish, counted from the last one's submission.
    type: float
    default: 120
  scheduler:
    description:
      - The scheduler to use. Use V(openpbs) for PBS Professional too.
      - V(auto) looks for its commands in O(bin_path), in E(PATH) and in the usual installation folders.
    type: str
    default: auto
    choices: [auto, slurm, gridengine, torque, openpbs, htcondor]
  bin_path:
    description: Folders that are searched first for the scheduler's commands.
    type: list
    elements: path
  timeout:
    description:
      - How many seconds it may take to check the queues and nodes. Each later command gets the same time.
      - On OpenPBS without job history, C(qsub) stays until its job has ended, and gets O(wait_timeout) on top.
    type: float
    default: 60
attributes:
  check_mode:
    details: It checks the queues and nodes, and submits nothing.
  idempotent:
    support: partial
    details: Each run submits new jobs. It leaves nothing of them but their records in the scheduler's history.
requirements:
  - Python 3.6 or later
  - The scheduler's commands, on a host that may submit jobs
notes:
  - Like any job, a test job that meets a failing prolog can take its node or queue instance out of service.
    RV(jobs[].advice) then has the command that clears it.
  - Torque and OpenPBS refuse jobs from root. Use C(become_user).
  - The variables E(SLURM_CONF), E(SGE_ROOT), E(SGE_CELL) and E(PBS_CONF_FILE) select the cluster.
    Variables that start with C(SBATCH_) are ignored.
seealso:
  - module: hpc.scheduler.hpc_diag
  - module: hpc.scheduler.scheduler_wait
"""

EXAMPLES = r"""
- name: Prove that the cluster runs a job
  hpc.scheduler.canary_job:

- name: Prove four nodes after maintenance, as a plain user
  hpc.scheduler.canary_job:
    nodes: n[1-4]
    command: test -d /home/alice
    wait_timeout: 300
  become: true
  become_user: alice

- name: Test two queues, and accept that they may be full
  hpc.scheduler.canary_job:
    queues: [batch, debug]
  register: canary
  failed_when: >-
    canary.jobs is undefined
    or canary.jobs | rejectattr('outcome', 'eq', 'success') | rejectattr('behind_others') | list | length > 0
"""

RETURN = r"""
msg:
  description: How the test jobs ended, and after a failure what to do.
  returned: always
  type: str
  sample: 1 test job succeeded on n1.
kind:
  description: Why the scheduler could not be asked, such as V(unreachable), V(timeout) or V(auth).
  returned: when the scheduler could not be asked before the first submission
  type: str
  sample: unreachable
outcomes:
  description: A row for each set of like results, with C(outcome), C(count), C(hostlist), C(message) and C(advice).
  returned: always
  type: list
  elements: dict
  version_added: 1.2.0
  sample: [{outcome: success, count: 2, hostlist: "n[1-2]", message: null, advice: null}]
jobs:
  description: One entry for each test job. The list is empty in check mode.
  returned: also on failure, unless the task failed before the first submission or was stopped by a signal
  type: list
  elements: dict
  sample:
    - {id: "1", queue: batch, node: n1, outcome: success, wait_s: 0, reason: null, message: null, advice: null,
       behind_others: false}
  contains:
    id:
      description: The job's id. It is null if no job was submitted, or if the submission gave none.
      type: str
      sample: "2"
    queue: {description: "The job's queue, or null if that is not known.", type: str, sample: batch}
    node:
      description: The node that ran the job or was asked for. It is null if no node was chosen.
      type: str
      sample: n2
    outcome:
      description:
        - How the job ended. V(unknown) means that the scheduler stopped answering, or kept no exit status.
      type: str
      choices: [success, refused, not_started, not_finished, failed, unknown]
      sample: not_started
    wait_s:
      description:
        - Seconds that the job waited to start. It is null for a job without an id.
        - Where the scheduler does not tell, this is the time until a poll saw that the job had started.
      type: int
      sample: 3
    reason:
      description: Why the job was refused, waited or failed, in the scheduler's words. It is null if it gave none.
      type: str
      sample: ReqNodeNotAvail, May be reserved for other job
    message:
      description: Which step of the test job failed, and why. It is null on success.
      type: str
      sample: "Test job 2 in batch on n2 did not start within 3 s: ReqNodeNotAvail, May be reserved for other job."
    advice:
      description:
        - What to do about a job that did not succeed. It is null on success.
        - If the job took a node or a queue instance out of service, this has the command that brings it back.
      type: str
      sample: n2 is drained (test). Fix the cause, then resume it with `scontrol update nodename=n2 state=resume`.
    behind_others:
      description: Whether the job only waited behind other jobs, on nodes that are in service and busy.
      type: bool
      sample: false
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.canary import JOB_SPEC, canary_job, read_canary
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_acting_module, run_and_exit


def main() -> None:
    module = build_acting_module({**JOB_SPEC, "reservation": {"type": "str"}})
    run_and_exit(module, lambda source, params: canary_job(source, read_canary(params), module.check_mode))


if __name__ == "__main__":
    main()
