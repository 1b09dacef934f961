#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: usage_info
short_description: Sum what an HPC cluster's jobs have used, raw and scaled
version_added: 1.0.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Sums the usage of running or finished jobs, in groups. Nothing is scaled twice.
  - C(cpu), C(iow), C(wallclock), C(slot_seconds) and C(gpu_seconds) are seconds, C(mem) is GB seconds, C(io) is GB,
    C(vmem) and C(maxvmem) are bytes, and C(billing) is billing units times seconds.
  - A run counts wholly where it ended. The runs of a requeued job add up, and count as one job.
  - It fails if accounting can't be read. A malformed record is skipped, with a warning.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
options:
  timeout:
    default: 600
  source:
    description: Whether to read the running jobs or the accounting records.
    type: str
    default: finished
    choices: [running, finished]
  group_by:
    description: What to group by. V(node) splits a job by its slots on each node. At most 100,000 groups are returned.
    type: list
    elements: str
    choices: [user, account, project, queue, node, job]
    default: [user]
  start_time:
    description:
      - The window's start, which is included. Epoch seconds, ISO 8601 (UTC unless it has an offset) or an age such as
        V(7d).
      - The default is a day before its end.
    type: str
  end_time:
    description: The window's end, which is not included. The default is now.
    type: str
  scaling:
    description:
      - Your own factors, which replace the scheduler's. Each key is a hostlist, and maps usage names to factors.
      - It fails if hostlists overlap, or if a factor names a value that the scheduler tells only scaled.
    type: dict
  accounting_paths:
    description: Further accounting files or globs, such as rotated logs. They may be gzipped.
    type: list
    elements: path
"""

EXAMPLES = r"""
- name: Sum last week's usage by user and queue
  hpc.scheduler.usage_info:
    start_time: 7d
    group_by: [user, queue]
  register: week

- name: Weigh the time on the newer nodes double
  hpc.scheduler.usage_info:
    start_time: 30d
    scaling:
      n[1-2]:
        slot_seconds: 2
"""

RETURN = r"""
scheduler: {description: The scheduler that was asked., returned: success, type: str}
source: {description: O(source)., returned: success, type: str}
start_at: {description: The window's start., returned: success, type: int}
end_at: {description: The window's end., returned: success, type: int}
covered_from_at: {description: Where the records that were read begin., returned: success, type: int}
scaled_by: {description: "Whose factors were applied, V(scheduler) or V(user).", returned: success, type: str}
malformed: {description: The number of records that were skipped., returned: success, type: int}
groups:
  description: Each with the keys of O(group_by) and those of RV(total).
  returned: success
  type: list
  elements: dict
total:
  description: The sum of all jobs.
  returned: success
  type: dict
  contains:
    jobs: {description: Their number., type: int}
    failed_jobs: {description: The number whose last run failed or timed out., type: int}
    raw: {description: "The sums without factors, null where no job tells. C(maxvmem) is the maximum.", type: dict}
    scaled: {description: The sums with factors., type: dict}
    missing: {description: "Under C(raw) and C(scaled), the number of jobs left out of each sum.", type: dict}
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import Spec, string_list_option
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit
from ansible_collections.hpc.scheduler.plugins.module_utils._module.usage import usage_info
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.ledger import GROUPINGS


def main() -> None:
    spec: Spec = {
        "source": {"type": "str", "default": "finished", "choices": ["running", "finished"]},
        "group_by": string_list_option(choices=list(GROUPINGS), default=["user"]),
        "breakdowns": string_list_option(choices=list(GROUPINGS)),
        "sort_by": {"type": "str"},
        "limit": {"type": "int", "default": 0},
        "period": {"type": "str"},
        "timezone": {"type": "str"},
        "clip": {"type": "bool", "default": False},
        "start_time": {"type": "str"},
        "end_time": {"type": "str"},
        "scaling": {"type": "dict"},
        "accounting_paths": {"type": "list", "elements": "path"},
    }
    run_and_exit(build_module(spec, timeout=600), usage_info)


if __name__ == "__main__":
    main()
