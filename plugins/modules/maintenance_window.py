#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: maintenance_window
short_description: Keep a window of time on an HPC cluster free for maintenance
version_added: 1.2.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - No user's job starts within the window, nor does one start before it if its time limit reaches into the window.
  - It ends no job. Those that run already and may reach into the window are in RV(overlapping_jobs).
  - A second run changes the window in place. The module never changes or removes a reservation that it has not made.
  - M(hpc.scheduler.canary_job) runs test jobs within the window, with the window's name as its C(reservation).
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.attributes
options:
  name:
    description: The window's name, of up to 40 letters, digits, dots, dashes and underscores.
    type: str
    required: true
  state:
    description: Whether there is to be such a window. One that still has jobs of its own is not removed or shortened.
    type: str
    default: present
    choices: [present, absent]
  start_time:
    description:
      - When the window begins. Give V(now), epoch seconds, or a time such as V(2027-03-01 08:00), which is read in
        O(timezone) unless it has an offset.
      - A time that has passed is an error, unless the window exists with that start. With V(now), a window that has
        begun keeps its start.
    type: str
  timezone:
    description: The time zone of O(start_time), such as V(Europe/Berlin) or V(local). The default is UTC.
    type: str
  duration:
    description: How long the window lasts, with a unit, such as V(90m), V(4h) or V(2d). The limit is 60 days.
    type: str
  nodes:
    description: The nodes to keep free, given as names, hostlists or globs. The default is all.
    type: list
    elements: str
  users:
    description: The users who may submit jobs into the window. The default is the user who runs the task.
    type: list
    elements: str
attributes:
  diff_mode:
    support: full
requirements:
  - Python 3.6 or later
  - The scheduler's commands
  - On Slurm, root or an administrator. On Grid Engine, a manager on an admin host. On PBS, a manager or an operator.
notes:
  - On Slurm the window is a reservation with the flags C(MAINT), C(IGNORE_JOBS), C(OVERLAP) and
    C(NO_HOLD_JOBS_AFTER_END). The module takes a reservation for its own only if it has all four.
  - On OpenPBS it is the maintenance reservation C(hpc_window_NAME). Root can make one only if it is in C(acl_roots).
  - On Grid Engine it is the calendar C(hpc_window_NAME), with a host group, an access list and a queue for test jobs of
    that name. The complex C(hpc_window) stays in the cell. A queue that has a calendar already is an error, and so is a
    qmaster in another time zone than the task's host.
  - Grid Engine holds back the jobs that would run into the window only if C(max_reservation) is above 0. Otherwise the
    module warns.
  - Torque has no reservations, so the module refuses there.
  - O(replay) works only in check mode. Every O(backend) other than V(cli) can only read, and is refused.
"""

EXAMPLES = r"""
- name: Announce a downtime
  hpc.scheduler.maintenance_window:
    name: spring
    start_time: "2027-03-01 08:00"
    timezone: Europe/Berlin
    duration: 8h

- name: Give the cluster back
  hpc.scheduler.maintenance_window:
    name: spring
    state: absent
"""

RETURN = r"""
msg:
  description: What was done, in words.
  returned: success
  type: str
  sample: "Removed the window spring."
start_at:
  description: When the window begins, in epoch seconds. It is null with O(state=absent).
  returned: success
  type: int
  sample: 1803884400
end_at:
  description: When the window ends, in epoch seconds. It is null with O(state=absent).
  returned: success
  type: int
  sample: 1803913200
hostlist:
  description: The window's nodes. It is null with O(state=absent).
  returned: success
  type: str
  sample: g[1-2],n[1-6]
active:
  description: Whether the window has begun and has not ended.
  returned: success
  type: bool
  sample: false
overlapping_jobs:
  description: The ids of the jobs on those nodes whose time limit reaches into the window, or that have none.
  returned: success
  type: list
  elements: str
  sample: ['2']
commands:
  description: The commands that were run, or that would be in check mode.
  returned: success
  type: list
  elements: str
  sample: [scontrol delete reservationname=spring]
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.downtime import WINDOW_SPEC, maintenance_window
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_changing_module, run_and_exit


def main() -> None:
    module = build_changing_module(WINDOW_SPEC)
    run_and_exit(module, lambda source, params: maintenance_window(source, params, module.check_mode))


if __name__ == "__main__":
    main()
