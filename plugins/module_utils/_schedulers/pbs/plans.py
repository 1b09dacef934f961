# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The commands that drain and resume the nodes of Torque and OpenPBS. A resume clears the reason too."""

from typing import Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import plans

_LONGEST_COMMENT = 79


class _PbsPlanner(plans.Planner):
    reason_switch: str
    resume_switch: str

    def drain(self, machines: Sequence[plans.Machine], reason: Optional[str], force: bool) -> plans.Plan:
        argv = ("pbsnodes", "-o", self.reason_switch, self.kept_forms(reason or "failing")[0])
        return plans.Plan(plans.steps_for(argv, [each.name for each in machines]))

    def resume(self, machines: Sequence[plans.Machine], force: bool) -> plans.Plan:
        """pbsnodes takes only whole hosts."""
        argv = ("pbsnodes", self.resume_switch, self.reason_switch, "")
        steps = list(plans.steps_for(argv, [each.name for each in machines if not each.is_part]))
        parts = ",".join(each.name for each in machines if each.is_part)
        if parts:
            commands = (f"set node {parts} state -= offline", f"unset node {parts} comment")
            steps += [plans.Step(("qmgr", "-c", command)) for command in commands]
        return plans.Plan(steps)


class TorquePlanner(_PbsPlanner):
    reason_switch = "-N"
    resume_switch = "-c"  # -r would mark the node down until its next report

    def kept_forms(self, reason: str) -> Sequence[str]:
        """`-N n` clears the note."""
        return ('"n"' if reason == "n" else reason,)


class OpenPbsPlanner(_PbsPlanner):
    reason_switch = "-C"
    resume_switch = "-r"
    longest_reason = _LONGEST_COMMENT

    def kept_forms(self, reason: str) -> Sequence[str]:
        """pbsnodes cuts a comment short, which qmgr does not. It prints what is not ASCII beyond recognition."""
        escaped = reason.encode("ascii", "backslashreplace").decode()
        return escaped[:_LONGEST_COMMENT].rstrip(), reason
