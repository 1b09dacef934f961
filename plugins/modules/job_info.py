#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: job_info
short_description: List an HPC cluster's jobs
version_added: 1.0.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Returns a record for each job that matches all filters. It fails if the jobs can't be read.
  - A filter that is an empty list is no filter.
  - A range of pending array tasks is one row. No job's environment or script is ever returned.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.gridengine
  - hpc.scheduler.gridengine.jobs
options:
  ids:
    description:
      - Job ids or globs, in any of the forms that M(hpc.scheduler.scheduler_wait) takes.
      - An array's id selects all of its tasks. Text that is no job id is an error.
    type: list
    elements: str
  names:
    description: Job names or globs.
    type: list
    elements: str
  states:
    description: Only jobs in these states. The default is all but V(completed) and V(crossrun).
    type: list
    elements: str
    choices: [queued, held, waiting, transit, running, suspended, exiting, completed, crossrun, unknown]
  queues:
    description: Only jobs in these queues. Names or globs; an unknown name is an error.
    type: list
    elements: str
  nodes:
    description: Only jobs on these nodes. Names, globs or hostlists.
    type: list
    elements: str
  users:
    description: Only these users' jobs. Names or globs.
    type: list
    elements: str
  limit:
    description: The most rows to return. V(0) means all. RV(counts) covers every match either way.
    type: int
    default: 1000
  fields:
    description: The keys to return of each job. The default is all.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: List the held jobs
  hpc.scheduler.job_info:
    states: [held]
    fields: [id, user, reason]
  register: held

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
counts: {description: "The number of matching jobs in each state, and their C(total).", returned: success, type: dict}
truncated: {description: Whether O(limit) left rows out., returned: success, type: bool}
partial_view:
  description: Whether the scheduler hides other users' jobs from this user.
  returned: success
  type: bool
jobs:
  description: The jobs, sorted by id. What is not known is null.
  returned: success
  type: list
  elements: dict
  contains:
    id: {description: Its id., type: str}
    name: {description: Its name., type: str}
    user: {description: Its owner., type: str}
    account: {description: Its account., type: str}
    queues: {description: The queues that it runs or waits in., type: list, elements: str}
    state: {description: One of O(states)., type: str}
    native_state: {description: The state as the scheduler spells it., type: str}
    reason: {description: Why it waits or how it ended., type: str}
    problem:
      description: One of never_runnable, in_error, stuck_exiting, launch_failed and too_many_attempts.
      type: str
    priority: {description: Its priority on the scheduler's own scale., type: float}
    slots: {description: The CPUs or slots that it has or asks for., type: int}
    gpus: {description: The GPUs that it has or asks for., type: int}
    nodes: {description: The nodes that it runs on., type: list, elements: str}
    array: {description: "Of an array's tasks, job_id, tasks, task_count and max_running.", type: dict}
    task_count: {description: The number of jobs that the row stands for., type: int}
    dependencies: {description: The ids of the jobs that it waits for., type: list, elements: str}
    submitted_at: {description: When it was submitted., type: int}
    started_at: {description: When it started., type: int}
    ended_at: {description: When it ended., type: int}
    time_limit_s: {description: Its limit of wall time., type: int}
    outcome: {description: "One of success, failed, cancelled and timeout.", type: str}
    exit_status: {description: Its exit status., type: int}
    usage:
      description: What it has used, as the scheduler reports it, in the names of M(hpc.scheduler.usage_info).
      type: dict
    native: {description: What only this scheduler has., type: dict}
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.jobs import JOB_SPEC, job_info
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit


def main() -> None:
    run_and_exit(build_module(JOB_SPEC), job_info)


if __name__ == "__main__":
    main()
