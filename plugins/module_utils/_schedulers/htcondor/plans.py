# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The commands that drain and resume HTCondor's nodes. condor_drain and condor_off would evict the running jobs."""

from typing import List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import plans
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.formats import marks


def _changed(name: str, *change: str) -> List[plans.Step]:
    return [
        plans.Step(("condor_config_val", "-name", name, "-startd", *change)),
        plans.Step(("condor_reconfig", "-name", name, "-daemon", "startd")),
    ]


class HtcondorPlanner(plans.Planner):
    def drain(self, machines: Sequence[plans.Machine], reason: Optional[str], force: bool) -> plans.Plan:
        mark = marks.assignment(reason or "failing")
        return plans.Plan([step for each in machines for step in _changed(each.name, "-set", mark)])

    def resume(self, machines: Sequence[plans.Machine], force: bool) -> plans.Plan:
        steps: List[plans.Step] = []
        for each in machines:
            is_marked = bool(each.conditions & {"marked", "stale_mark"})
            steps += _changed(each.name, "-unset", marks.ATTRIBUTE) if is_marked else []
            steps += [plans.Step(("condor_drain", "-cancel", each.name))] * (force or not is_marked)
        return plans.Plan(steps)

    def can_resume(self, machine: plans.Machine) -> bool:
        return bool(machine.conditions & {"drained", "stale_mark"})
