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
  - A run counts wholly where it ended, unless O(clip=true). The runs of a requeued job add up, and count as one job.
  - For a window it also returns the cluster's capacity, and with O(clip=true) its utilization.
  - It fails if accounting can't be read. A malformed record is skipped, with a warning.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.attributes
  - hpc.scheduler.brief
options:
  timeout:
    default: 600
  source:
    description: Whether to read the running jobs or the accounting records.
    type: str
    default: finished
    choices: [running, finished]
  group_by:
    description:
      - What to group by. V(node) splits a job by its slots on each node. More than 100,000 groups are an error.
      - V(qos), V(month) and V(day) were added in version 1.1.0. Only Slurm has a QOS, so it is null elsewhere.
      - Days and months are those of O(timezone). With O(clip=true) a job is split between them, and otherwise it counts
        where it ended.
    type: list
    elements: str
    choices: [user, account, project, queue, node, job, qos, month, day]
    default: [user]
  breakdowns:
    description:
      - Further groupings by one key each, which are summed in the same pass and returned in RV(breakdowns).
      - O(sort_by) and O(limit) do not apply to them.
    type: list
    elements: str
    choices: [user, account, project, queue, node, job, qos, month, day]
    version_added: 1.1.0
  users:
    description: Count only the jobs of these users, given as names or globs.
    type: list
    elements: str
    version_added: 1.2.0
  accounts:
    description: Count only the jobs of these accounts, given as names or globs.
    type: list
    elements: str
    version_added: 1.2.0
  queues:
    description:
      - Count only the jobs in these queues, given as names or globs.
      - RV(capacity) is then that of the nodes which these queues have today.
    type: list
    elements: str
    version_added: 1.2.0
  sort_by:
    description:
      - The figure by which RV(groups) is sorted, with the largest first and null last.
      - Give a usage value such as V(slot_seconds) or V(cpu), or one of V(jobs), V(failed_jobs), V(mean_wait_s),
        V(max_wait_s), V(cpu_efficiency), V(memory_efficiency) and V(gpu_efficiency).
      - A usage value is the scaled one, or the raw one where that is null. Write V(raw.cpu) or V(scaled.cpu) to choose.
      - By default groups are in the order of their names, or with O(limit) sorted by V(slot_seconds).
    type: str
    version_added: 1.1.0
  limit:
    description: The largest number of groups to return, or V(0) for all. It never changes RV(total).
    type: int
    default: 0
    version_added: 1.1.0
  period:
    description:
      - A calendar period in O(timezone) as the window. It can't be combined with O(start_time) or O(end_time).
      - Give a month such as V(2026-11), a day such as V(2026-11-05), a quarter such as V(2026-Q4) or a year.
      - V(today), V(yesterday), V(last_week), V(last_month), V(last_quarter) and V(last_year) count from now, and so do
        V(this_week), V(this_month), V(this_quarter) and V(this_year). Weeks begin on Monday.
    type: str
    version_added: 1.1.0
  timezone:
    description:
      - The time zone of O(period), of days and months, and of times that are given without an offset.
      - The default is UTC.
      - Give a name such as V(Europe/Berlin), an offset in quotes such as V(+10:00), or V(local) for the managed node's
        own zone. A name needs the package tzdata on the managed node.
    type: str
    version_added: 1.1.0
  clip:
    description:
      - Count only the part of each job that lies inside the window, and include jobs that still run. Adjacent windows
        then add up to the whole.
      - CPU time and other amounts that a job used are spread evenly over its run time. The peak C(maxvmem) is
        not divided.
      - On Slurm, C(slot_seconds) equal those of C(sacct --truncate), and a warning names any runaway jobs.
    type: bool
    default: false
    version_added: 1.1.0
  allocated_only:
    description:
      - On Slurm, ask only for the time that finished jobs held, and not for their steps. That is several times faster.
      - CPU time, peak memory and the efficiencies are then null. Other schedulers have those at no extra cost.
    type: bool
    default: false
    version_added: 1.2.0
  start_time:
    description:
      - The start of the window, which is included. The default is a day before O(end_time).
      - Give epoch seconds, an age such as V(7d), or ISO 8601, which is read in O(timezone) unless it has an offset.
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
    description: Further accounting files to read, such as rotated logs. Globs and gzipped files are allowed.
    type: list
    elements: path
"""

EXAMPLES = r"""
- name: Sum last week's usage by user and queue
  hpc.scheduler.usage_info:
    start_time: 7d
    group_by: [user, queue]
  register: week

- name: Find last month's ten largest accounts and the cluster's utilization
  hpc.scheduler.usage_info:
    period: last_month
    timezone: local
    clip: true
    group_by: [account]
    sort_by: slot_seconds
    limit: 10
  register: month

- name: Sum this year's usage for each month and QOS
  hpc.scheduler.usage_info:
    period: this_year
    clip: true
    group_by: [month, qos]

- name: Weigh the time on the newer nodes double
  hpc.scheduler.usage_info:
    start_time: 30d
    scaling:
      n[1-2]:
        slot_seconds: 2
"""

RETURN = r"""
scheduler:
  description: The scheduler that was asked, which is V(slurm), V(gridengine), V(torque), V(openpbs) or V(htcondor).
  returned: success
  type: str
  sample: "slurm"
cluster:
  description: The cluster's name, or null if it has none or its controller did not answer.
  returned: success
  type: str
  version_added: 1.2.0
  sample: "lab"
filters:
  description: The options O(users), O(accounts) and O(queues), as far as they were given.
  returned: success
  type: dict
  version_added: 1.2.0
  sample: {}
source:
  description: Whether V(running) or V(finished) jobs were read.
  returned: success
  type: str
  sample: "finished"
start_at:
  description: The start of the window in epoch seconds, which is included. It is null with O(source=running).
  returned: success
  type: int
  sample: 1793487600
end_at:
  description: The end of the window in epoch seconds, which is not included. It is null with O(source=running).
  returned: success
  type: int
  sample: 1796079600
start_time:
  description: >-
    The start of the window in ISO 8601, as the clocks of O(timezone) show it. It is null with O(source=running).
  returned: success
  type: str
  version_added: 1.1.0
  sample: "2026-11-01T00:00:00+01:00"
end_time:
  description: >-
    The end of the window in ISO 8601, as the clocks of O(timezone) show it. It is null with O(source=running).
  returned: success
  type: str
  version_added: 1.1.0
  sample: "2026-12-01T00:00:00+01:00"
period:
  description: The period as it was given in O(period), or null if none was given.
  returned: success
  type: str
  version_added: 1.1.0
  sample: "last_month"
timezone:
  description: The time zone of the window and of its days and months. It is null with O(source=running).
  returned: success
  type: str
  version_added: 1.1.0
  sample: "Europe/Berlin"
clip:
  description: Whether only the time inside the window was counted.
  returned: success
  type: bool
  version_added: 1.1.0
  sample: true
covered_from_at:
  description: >-
    The earliest time that the records which were read reach back to, in epoch seconds, or null without records. If it
    is much later than the start of the window, rotated logs may be missing from O(accounting_paths).
  returned: success
  type: int
  sample: 1793574000
scaled_by:
  description: Whose factors the scaled values have. It is V(user) with O(scaling), and otherwise V(scheduler).
  returned: success
  type: str
  sample: "scheduler"
malformed:
  description: The number of accounting records that could not be read and were skipped.
  returned: success
  type: int
  sample: 0
caveats:
  description: The task's warnings as sentences, such as one about runaway jobs, so that a report can show them.
  returned: success
  type: list
  elements: str
  version_added: 1.1.0
  sample:
    ['pyslurm gives only the last run of a requeued job, so usage may be too low: pyslurm 24.11.0 can''t
        tell which were requeued. `backend: cli` counts every run.']
groups:
  description: >-
    The sums of each group. A group has a key for each item of O(group_by), which is null where its jobs have no such
    value, and all keys of RV(total).
  returned: success
  type: list
  elements: dict
  sample:
    - user: alice
      jobs: 3
      failed_jobs: 0
      missing:
        raw: {cpu: 0, mem: 3, io: 3, iow: 3, vmem: 3, maxvmem: 3, wallclock: 0, slot_seconds: 0, gpu_seconds: 0,
          billing: 0}
        scaled: {cpu: 0, mem: 3, io: 3, iow: 3, vmem: 3, maxvmem: 3, wallclock: 0, slot_seconds: 0, gpu_seconds: 0,
          billing: 0}
      raw: {cpu: 13608000.0, mem: null, io: null, iow: null, vmem: null, maxvmem: null, wallclock: 2268000,
        slot_seconds: 18144000, gpu_seconds: 0, billing: 18144000}
      scaled: {cpu: 13608000.0, mem: null, io: null, iow: null, vmem: null, maxvmem: null, wallclock: 2268000,
        slot_seconds: 18144000, gpu_seconds: 0, billing: 18144000.0}
      mean_wait_s: 21600
      max_wait_s: 21600
      cpu_efficiency: 0.75
      memory_efficiency: 0.5
groups_count:
  description: The number of groups before O(limit) was applied.
  returned: success
  type: int
  version_added: 1.1.0
  sample: 2
breakdowns:
  description: >-
    For each item of O(breakdowns), a list of all its groups in the order of their names. They have the same form as
    RV(groups).
  returned: success
  type: dict
  version_added: 1.1.0
  sample:
    queue:
    - queue: gpu
      jobs: 2
      failed_jobs: 0
      missing:
        raw: {cpu: 0, mem: 2, io: 2, iow: 2, vmem: 2, maxvmem: 2, wallclock: 0, slot_seconds: 0, gpu_seconds: 0,
          billing: 0}
        scaled: {cpu: 0, mem: 2, io: 2, iow: 2, vmem: 2, maxvmem: 2, wallclock: 0, slot_seconds: 0, gpu_seconds: 0,
          billing: 0}
      raw: {cpu: 518400, mem: null, io: null, iow: null, vmem: null, maxvmem: null, wallclock: 1296000,
        slot_seconds: 2592000, gpu_seconds: 1296000, billing: 2592000}
      scaled: {cpu: 518400, mem: null, io: null, iow: null, vmem: null, maxvmem: null, wallclock: 1296000,
        slot_seconds: 2592000, gpu_seconds: 1296000, billing: 16848000.0}
      mean_wait_s: 900
      max_wait_s: 1200
      cpu_efficiency: 0.25
      memory_efficiency: 0.25
total:
  description: The sums of all jobs. O(sort_by) and O(limit) do not change them.
  returned: success
  type: dict
  sample:
    jobs: 5
    failed_jobs: 0
    missing:
      raw: {cpu: 0, mem: 5, io: 5, iow: 5, vmem: 5, maxvmem: 5, wallclock: 0, slot_seconds: 0, gpu_seconds: 0,
        billing: 0}
      scaled: {cpu: 0, mem: 5, io: 5, iow: 5, vmem: 5, maxvmem: 5, wallclock: 0, slot_seconds: 0, gpu_seconds: 0,
        billing: 0}
    raw: {cpu: 14126400.0, mem: null, io: null, iow: null, vmem: null, maxvmem: null, wallclock: 3564000,
      slot_seconds: 20736000, gpu_seconds: 1296000, billing: 20736000}
    scaled: {cpu: 14126400.0, mem: null, io: null, iow: null, vmem: null, maxvmem: null, wallclock: 3564000,
      slot_seconds: 20736000, gpu_seconds: 1296000, billing: 34992000.0}
    mean_wait_s: 7800
    max_wait_s: 21600
    cpu_efficiency: 0.6987
    memory_efficiency: 0.3667
  contains:
    jobs:
      description: The number of jobs. The runs of a requeued job count as one job.
      type: int
      sample: 5
    failed_jobs:
      description: The number of jobs whose last run failed or timed out.
      type: int
      sample: 0
    raw:
      description: >-
        The sums without any factors. C(cpu), C(iow), C(wallclock), C(slot_seconds) and C(gpu_seconds) are seconds,
        C(mem) is GB seconds, C(io) is GB, C(vmem) is bytes, and C(billing) is billing units times seconds. C(maxvmem)
        is the largest job's peak in bytes. A sum is null if none of its jobs reported that value.
      type: dict
      sample:
        {cpu: 14126400.0, mem: null, io: null, iow: null, vmem: null, maxvmem: null, wallclock: 3564000,
          slot_seconds: 20736000, gpu_seconds: 1296000, billing: 20736000}
    scaled:
      description: The same sums as RV(total.raw), with the factors of the scheduler or of O(scaling) applied once.
      type: dict
      sample:
        {cpu: 14126400.0, mem: null, io: null, iow: null, vmem: null, maxvmem: null, wallclock: 3564000,
          slot_seconds: 20736000, gpu_seconds: 1296000, billing: 34992000.0}
    missing:
      description: >-
        For each raw and each scaled sum, the number of jobs that did not report the value and are left out of it.
      type: dict
      sample:
        raw: {cpu: 0, mem: 5, io: 5, iow: 5, vmem: 5, maxvmem: 5, wallclock: 0, slot_seconds: 0, gpu_seconds: 0,
          billing: 0}
        scaled: {cpu: 0, mem: 5, io: 5, iow: 5, vmem: 5, maxvmem: 5, wallclock: 0, slot_seconds: 0, gpu_seconds: 0,
          billing: 0}
    mean_wait_s:
      description: >-
        The mean time in seconds that a run waited from when it could have started until it started. Grid Engine counts
        from the submission. It is null if no record tells a wait.
      type: int
      version_added: 1.1.0
      sample: 7800
    max_wait_s:
      description: The longest time in seconds that a run waited to start. It is null if no record tells a wait.
      type: int
      version_added: 1.1.0
      sample: 21600
    cpu_efficiency:
      description: >-
        The CPU time that jobs used as a share of the slot time that they held, where V(1) is all. It is null if no job
        tells both.
      type: float
      version_added: 1.1.0
      sample: 0.6987
    memory_efficiency:
      description: >-
        The jobs' peak memory as a share of the memory that they asked for, weighted by their run time. It is null if no
        job tells both.
      type: float
      version_added: 1.1.0
      sample: 0.3667
    gpu_efficiency:
      description: >-
        How busy the GPUs were that finished jobs held, where V(1) is always. It is null unless Slurm's accounting
        tracks C(gres/gpuutil). Jobs without that figure are left out.
      type: float
      version_added: 1.2.0
      sample: null
capacity:
  description: What the cluster could have delivered in the window, up to now. It is null with O(source=running).
  returned: success
  type: dict
  version_added: 1.1.0
  sample:
    slot_seconds: 165888000
    down_slot_seconds: 2073600
    utilization: 0.125
    basis: history
    note: null
    periods:
    - {name: '2026-11-04', start_at: 1793746800, end_at: 1793833200, slot_seconds: 5529600, down_slot_seconds: 691200,
      utilization: 0.125}
  contains:
    slot_seconds:
      description: >-
        All configured slots times the length of the window, including slots that were down. It is null if the slots are
        not known.
      type: int
      version_added: 1.1.0
      sample: 165888000
    down_slot_seconds:
      description: >-
        The slot seconds that nodes spent down or drained in the window. It is null unless Slurm's accounting tells
        them.
      type: int
      version_added: 1.1.0
      sample: 2073600
    utilization:
      description: >-
        The raw slot seconds that jobs held in the window, as a share of the configured ones, where V(1) is all. It is
        null without O(clip=true).
      type: float
      version_added: 1.1.0
      sample: 0.125
    gpu_seconds:
      description: All configured GPUs times the length of the window. It is null if the GPUs are not known.
      type: int
      version_added: 1.2.0
      sample: 18000
    down_gpu_seconds:
      description: The GPU seconds on nodes that were down or drained. It is null unless Slurm's accounting tells them.
      type: int
      version_added: 1.2.0
      sample: 0
    idle_gpu_seconds:
      description: >-
        The GPU seconds that were neither held by a job nor known to be down. It is null without O(clip=true), and with
        O(users), O(accounts) or O(queues).
      type: int
      version_added: 1.2.0
      sample: 17997
    gpu_utilization:
      description: The share of the configured GPU seconds that jobs held. It is null without O(clip=true) or GPUs.
      type: float
      version_added: 1.2.0
      sample: 0.000167
    basis:
      description: >-
        Where the number of slots comes from. It is V(history) for Slurm's record of the cluster's size,
        V(current_nodes) for today's nodes, and null if neither could be read.
      type: str
      version_added: 1.1.0
      sample: "history"
    note:
      description: >-
        Sentences on what limits these figures, such as that they rest on today's nodes. It is null if nothing does.
      type: str
      version_added: 1.1.0
      sample: "Capacity rests on today's nodes, which have 92 slots. Down time is not known."
    periods:
      description: >-
        The capacity of each day if O(group_by) or O(breakdowns) has V(day), or else of each month if one has V(month).
        Otherwise it is empty. Each also has the four figures of GPUs.
      type: list
      elements: dict
      version_added: 1.1.0
      sample:
        - {name: '2026-11-04', start_at: 1793746800, end_at: 1793833200, slot_seconds: 5529600,
          down_slot_seconds: 691200, utilization: 0.125}
      contains:
        name:
          description: The day or the month, in O(timezone).
          type: str
          version_added: 1.1.0
          sample: "2026-11-04"
        start_at:
          description: The start of the day or month within the window, in epoch seconds.
          type: int
          version_added: 1.1.0
          sample: 1793746800
        end_at:
          description: The end of the day or month within the window, in epoch seconds.
          type: int
          version_added: 1.1.0
          sample: 1793833200
        slot_seconds:
          description: >-
            All configured slots times the length of the day or month, including slots that were down. It is null if the
            slots are not known.
          type: int
          version_added: 1.1.0
          sample: 5529600
        down_slot_seconds:
          description: >-
            The slot seconds that nodes spent down or drained in the day or month. It is null unless Slurm's accounting
            tells them.
          type: int
          version_added: 1.1.0
          sample: 691200
        utilization:
          description: >-
            The raw slot seconds that jobs held in the day or month, as a share of the configured ones, where V(1) is
            all. It is null without O(clip=true).
          type: float
          version_added: 1.1.0
          sample: 0.125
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
        **{name: string_list_option() for name in ("users", "accounts", "queues")},
        "brief": {"type": "bool", "default": False},
        "sort_by": {"type": "str"},
        "limit": {"type": "int", "default": 0},
        "period": {"type": "str"},
        "timezone": {"type": "str"},
        "clip": {"type": "bool", "default": False},
        "allocated_only": {"type": "bool", "default": False},
        "start_time": {"type": "str"},
        "end_time": {"type": "str"},
        "scaling": {"type": "dict"},
        "accounting_paths": {"type": "list", "elements": "path"},
    }
    run_and_exit(build_module(spec, timeout=600), usage_info)


if __name__ == "__main__":
    main()
