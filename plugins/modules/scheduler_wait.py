#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: scheduler_wait
short_description: Wait for an HPC cluster's nodes, jobs or health to reach a state
version_added: 1.0.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Asks the scheduler again and again until all conditions hold. One task can wait for many nodes and jobs.
  - A poll that fails is tried again and never ends the wait, so the scheduler's controller may restart meanwhile.
  - The task fails at once if a name matches no node, if a condition can't be known here, or if the scheduler's
    configuration can't be read.
  - In check mode it polls once and does not fail. O(timeout) limits each poll, and O(record) saves the last one.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.policy
  - hpc.scheduler.attributes
options:
  nodes:
    description: The nodes to wait for, as names, globs or hostlists.
    type: list
    elements: str
  node_states:
    description: Wait until each of O(nodes) is in one of these states.
    type: list
    elements: str
    choices: [idle, mixed, allocated, draining, drained, down, reserved, powered_down, unknown]
  empty:
    description: Wait until no job is starting, running, suspended or exiting on O(nodes).
    type: bool
    default: false
  booted_after:
    description:
      - Wait until each of O(nodes) has booted after this moment, which is given in epoch seconds or ISO 8601.
      - Only Slurm tells when a node booted.
    type: str
  job_ids:
    description:
      - The jobs to wait for, such as V(17), V(17_3), V(17_[1-9]), V(17.1-9) or V(17[3].server). An array's id means all
        of its tasks.
      - You can also pass what C(sbatch) or C(qsub) printed, with or without C(--parsable) or C(-terse). Any other
        text is an error.
      - A job that the scheduler no longer lists counts as completed. The task fails instead if accounting does not know
        the job either, or if the job may be hidden from this user or be on another cluster.
      - Where accounting can't be read, a job that the wait never saw gives a warning.
    type: list
    elements: str
  job_states:
    description: Wait until each of O(job_ids) is in one of these states. The default is V(completed).
    type: list
    elements: str
    choices: [queued, held, waiting, transit, running, suspended, exiting, completed, crossrun, unknown]
  health:
    description: Wait until the verdict of M(hpc.scheduler.hpc_diag) is this or better. O(policy) adjusts its checks.
    type: str
    choices: [ok, warning]
  wait_timeout:
    description: The seconds after which the task fails, even if a poll is still hanging. With V(0) it polls once.
    type: float
    default: 3600
  sleep:
    description: How many seconds to sleep between two polls.
    type: float
    default: 10
"""

EXAMPLES = r"""
- name: Wait up to a day for a node to empty
  hpc.scheduler.scheduler_wait:
    nodes: [n4]
    empty: true
    wait_timeout: 86400
    sleep: 60

- name: Wait until two nodes are in service
  hpc.scheduler.scheduler_wait:
    nodes: ["n[1-2]"]
    node_states: [idle, mixed, allocated]
"""

RETURN = r"""
satisfied:
  description: Whether every condition was met.
  returned: unless the task failed at once
  type: bool
  sample: false
waiting_for:
  description: The conditions that were not yet met at the last poll.
  returned: unless the task failed at once
  type: list
  elements: str
  sample: ['n[1-2]: has jobs']
jobs:
  description: One row for each of O(job_ids). A job that failed also ends the wait, so look at its outcome here.
  returned: unless the task failed at once
  type: list
  elements: dict
  version_added: 1.1.0
  contains:
    id:
      description: The id of the job that was waited for.
      type: str
      sample: '9'
    state:
      description: The job's state at the last poll. For an array, it is the state of its least advanced task.
      type: str
      sample: completed
    outcome:
      description:
        - How the job ended. It is V(success), V(failed), V(cancelled) or V(timeout). For an array, its worst task
          counts.
        - It is null while the job has not ended, and where the scheduler does not tell.
      type: str
      sample: failed
    exit_status:
      description: The exit status that goes with the outcome.
      type: int
      sample: 3
polls:
  description: How many times the scheduler was asked.
  returned: unless the task failed at once
  type: int
  sample: 1
elapsed_s:
  description: How long the task waited, in seconds.
  returned: unless the task failed at once
  type: int
  sample: 0
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import JOB_STATES, NODE_STATES
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import Spec, string_list_option
from ansible_collections.hpc.scheduler.plugins.module_utils._module.policy import POLICY_OPTION
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit
from ansible_collections.hpc.scheduler.plugins.module_utils._module.wait import wait


def main() -> None:
    spec: Spec = {
        "nodes": string_list_option(),
        "node_states": string_list_option(choices=list(NODE_STATES)),
        "empty": {"type": "bool", "default": False},
        "booted_after": {"type": "str"},
        "job_ids": string_list_option(),
        "job_states": string_list_option(choices=list(JOB_STATES)),
        "health": {"type": "str", "choices": ["ok", "warning"]},
        "policy": POLICY_OPTION,
        "wait_timeout": {"type": "float", "default": 3600},
        "sleep": {"type": "float", "default": 10},
    }
    required_by = {"job_states": "job_ids", "policy": "health"}
    module = build_module(spec, required_one_of=[("nodes", "job_ids", "health")], required_by=required_by)
    run_and_exit(module, lambda source, params: wait(source, params, module.check_mode))


if __name__ == "__main__":
    main()
