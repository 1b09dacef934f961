# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The commands that drain and resume Slurm's nodes, and the states in which those would do harm."""

from typing import Dict, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists

_ENDS_JOBS = "A job is waiting for the node to boot, and Slurm ends such a job when its node is drained."
_INVALID = "Slurm resumes no node in the state INVALID_REG. Make its hardware and slurm.conf agree, and restart slurmd."


def hostlist(names: Sequence[str]) -> str:
    """Older releases take no text after the brackets."""
    folded = hostlists.fold(name for name in names if name[-1:].isdigit())
    return ",".join(filter(None, [folded, *(name for name in names if not name[-1:].isdigit())]))


def _updates(settings: Sequence[Tuple[plans.Machine, Tuple[str, ...]]]) -> List[plans.Step]:
    names: Dict[Tuple[str, ...], List[str]] = {}
    for machine, words in settings:
        names.setdefault(words, []).append(machine.name)
    return [
        plans.Step(("scontrol", "update", f"nodename={hostlist(portion)}", *words))
        for words, group in names.items()
        for portion in plans.in_portions(group)
    ]


def _drain_ends_jobs(machine: plans.Machine) -> bool:
    return machine.has_jobs and bool(machine.conditions & {"booting", "asleep"})


def _drain_settings(machine: plans.Machine, reason: Optional[str]) -> Tuple[str, ...]:
    """scontrol takes one quote off each end of a reason, so it gets a pair. A second drain would keep a timer."""
    has_timer = "resume_pending" in machine.conditions and "reboot_pending" not in machine.conditions
    given = f'reason="{reason}"' if reason else "reason=failing"
    return ("state=drain", given, *(["resumeafter=-1"] if has_timer else []))


def _resume_state(machine: plans.Machine) -> str:
    """`resume` would cancel a reboot. Both it and `undrain` mark a sleeping node as not responding, for good."""
    if "reboot_pending" in machine.conditions:
        return "state=undrain"
    return "state=idle" if "asleep" in machine.conditions and not machine.has_jobs else "state=resume"


class SlurmPlanner(plans.Planner):
    def drain(self, machines: Sequence[plans.Machine], reason: Optional[str], force: bool) -> plans.Plan:
        risky = [each for each in machines if _drain_ends_jobs(each)]
        due = [each for each in machines if force or not _drain_ends_jobs(each)]
        steps = _updates([(each, _drain_settings(each, reason)) for each in due])
        if force:
            return plans.Plan(steps, warnings=plans.objections(risky, _ENDS_JOBS))
        return plans.Plan(steps, refusals=plans.objections(risky, f"{_ENDS_JOBS} Try again when it has booted."))

    def resume(self, machines: Sequence[plans.Machine], force: bool) -> plans.Plan:
        return plans.Plan(
            _updates([(each, (_resume_state(each),)) for each in machines if "invalid" not in each.conditions]),
            refusals=plans.objections([each for each in machines if "invalid" in each.conditions], _INVALID),
        )

    def can_resume(self, machine: plans.Machine) -> bool:
        conditions = machine.conditions
        return "drained" in conditions or ("failed" in conditions and "reboot_pending" not in conditions)

    def repair(self, machines: Sequence[plans.Machine]) -> plans.Plan:
        """Only another power-down makes Slurm forget that a sleeping node did not respond."""
        mended = [each._replace(conditions=each.conditions - {"invalid"}) for each in machines]
        stuck = [each for each in machines if each.conditions >= {"asleep", "not_responding"}]
        return plans.Plan([*super().repair(mended).steps, *_updates([(each, ("state=power_down",)) for each in stuck])])
