# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The commands that drain and resume Grid Engine's hosts, queue instance by queue instance.

The mark is written first and removed last, so that a task that is cut short leaves no drain without an owner.
"""

from typing import Dict, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import plans
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import marks

SET_VALUE = ("qconf", "-mattr", "exechost", "complex_values")
REMOVE_VALUE = ("qconf", "-dattr", "exechost", "complex_values")


def _whole_hosts(machines: Sequence[plans.Machine], condition: str) -> List[str]:
    return [f"*@{each.name}" for each in machines if condition in each.conditions]


class GridEnginePlanner(plans.Planner):
    def drain(self, machines: Sequence[plans.Machine], reason: Optional[str], force: bool) -> plans.Plan:
        if reason is None:
            return plans.Plan(plans.steps_for(("qmod", "-d"), [f"*@{each.name}" for each in machines]))
        hosts_by_mark: Dict[str, List[str]] = {}
        for each in machines:
            kept = each.drained_queues if "marked" in each.conditions else ()
            hosts_by_mark.setdefault(marks.Mark(reason, [*kept, *each.open_queues]).text(), []).append(each.name)
        steps = [
            step
            for text, hosts in hosts_by_mark.items()
            for step in plans.steps_for((*SET_VALUE, f"{marks.COMPLEX}={text}"), hosts)
        ]
        instances = [f"{queue}@{each.name}" for each in machines for queue in each.open_queues]
        return plans.Plan([*steps, *plans.steps_for(("qmod", "-d"), instances)])

    def resume(self, machines: Sequence[plans.Machine], force: bool) -> plans.Plan:
        instances = [
            f"{queue}@{each.name}"
            for each in machines
            for queue in (each.closed_queues if force else each.drained_queues)
        ]
        marked = [each.name for each in machines if each.conditions & {"marked", "stale_mark"}]
        return plans.Plan(
            [*plans.steps_for(("qmod", "-e"), instances), *plans.steps_for((*REMOVE_VALUE, marks.COMPLEX), marked)]
        )

    def can_resume(self, machine: plans.Machine) -> bool:
        return bool(machine.closed_queues or machine.conditions & {"marked", "stale_mark"})

    def repair(self, machines: Sequence[plans.Machine]) -> plans.Plan:
        return plans.Plan(
            [
                *plans.steps_for(("qmod", "-cq"), _whole_hosts(machines, "failed")),
                *plans.steps_for(("qmod", "-usq"), _whole_hosts(machines, "suspended")),
                *self.resume(machines, force=False).steps,
            ]
        )
