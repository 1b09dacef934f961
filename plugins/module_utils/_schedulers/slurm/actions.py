# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Test jobs, drains and resumes on Slurm."""

import math
import re
from typing import Dict, Mapping, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import commands as commands_contract, operator
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import faults
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_FIELDS = ("JobID", "State", "Partition", "NodeList", "exit_code", "SubmitTime", "StartTime", "Reason")
# A busy node that is asked for by name can give the last of these.
_FOR_ROOM = re.compile(r"Resources|Priority|Nodes required for job are|ReqNodeNotAvail, May be reserved")

# What slurmctld appends to the reason that a node already has.
_APPENDED = re.compile(r"(.*) : (?:reboot (?:issued|complete|timed out)|Not responding|ResumeTimeout reached)", re.S)
_REBOOTING = frozenset(("REBOOT_REQUESTED", "REBOOT_ISSUED"))
_UPDATE_FAULTS = (
    commands_contract.Fault(
        r"Invalid user [Ii][Dd]|Access/permission denied",
        "permission",
        "Only root, SlurmUser and users with AdminLevel=Administrator may drain and resume. Use `become: true`.",
    ),
    commands_contract.Fault(
        r"Invalid node state",
        "config",
        "Slurm resumes no node in the state INVALID_REG. Make its hardware and slurm.conf agree, and restart slurmd.",
    ),
    *faults.FAULTS,
)


def _status(text: str) -> int:
    """24.11 prints `CODE:SIGNAL`, and 22.05 the status as wait(2) gives it."""
    code, colon, signal = text.partition(":")
    if colon:
        return jobs.exit_status(values.integer(code) or 0, values.integer(signal) or 0)
    status = values.integer(text) or 0
    return jobs.exit_status(status >> 8 & 255, status & 127)


def _sighting(row: Mapping[str, str]) -> operator.Sighting:
    state, reason = row["State"], "" if row["Reason"] == "None" else row["Reason"]
    node = row["NodeList"] if re.match(r"\w", row["NodeList"]) else None
    seen = operator.Sighting(phase="running", queue=row["Partition"], node=node, reason=reason or None)
    meant = jobs.meaning(state, row["Reason"], no_priority=False)
    if meant.problem == "launch_failed":
        return seen._replace(phase="failed", listed=True)
    if meant.state in records.PENDING_STATES:
        return seen._replace(phase="waiting", for_room=bool(_FOR_ROOM.match(reason)) if reason else None)
    submitted_at, started_at = values.epoch(row["SubmitTime"]), values.epoch(row["StartTime"])
    if node and submitted_at and started_at:
        seen = seen._replace(wait_s=max(0, started_at - submitted_at))
    if meant.state != "completed":
        return seen._replace(reason=f"{state} ({reason})" if reason else state)
    if state == "COMPLETED":
        return seen._replace(phase="success", reason=None, exit_status=0)
    return seen._replace(
        phase="failed",
        reason=f"{state} ({reason})" if reason else state,
        exit_status=_status(row["exit_code"]) if reason == "NonZeroExitCode" else None,
    )


class SlurmOperator(operator.Operator):
    def __init__(self, source: sources.Source, order: operator.Order) -> None:
        super().__init__(source, order)
        self._commands = commands_contract.Commands(source, faults.FAULTS)

    def submit(self, target: operator.Target) -> str:
        chosen = {"partition": target.queue, "nodelist": target.node, "account": self.order.account}
        call = self.call(
            "sbatch",
            "--parsable",
            f"--job-name={self.order.name}",
            "--no-requeue",
            "--nodes=1",
            "--output=/dev/null",
            "--chdir=/",
            f"--time={operator.TIME_LIMIT_S // 60}",
            # Slurm removes a waiting job once its time limit no longer fits before the deadline.
            f"--deadline=now+{math.ceil(self.order.lifetime_s) + operator.TIME_LIMIT_S}",
            *(f"--{option}={value}" for option, value in chosen.items() if value),
            f"--wrap=exec {self.shell_line()}",
        )
        submission = operator.Submission(self._commands, call, r"[0-9]+(?:;\S+)?")
        submission.ending()
        return submission.job_id.partition(";")[0]

    def look(self, ids: Sequence[str]) -> Dict[str, operator.Sighting]:
        """By name, because squeue fails for an id that the controller has forgotten."""
        columns = ",".join(f"{field}:0|" for field in _FIELDS)
        filters = ("--all", "--me", "--states=all", f"--name={self.order.name}")
        reply = self._commands.ask(self.call("squeue", "--noheader", *filters, f"--Format={columns}"))
        found = {}
        for line in reply.lines():
            cells = [value.strip() for value in line.rpartition("|")[0].split("|", len(_FIELDS) - 1)]
            if len(cells) == len(_FIELDS):
                found[cells[0]] = _sighting(dict(zip(_FIELDS, cells)))
        return {job_id: found.get(job_id, operator.Sighting("gone")) for job_id in ids}

    def cancel(self, ids: Sequence[str], unconfirmed: bool) -> None:
        """A site's job_submit plugin may have changed the name, so the ids are given too."""
        if ids:
            self._commands.ask(self.call("scancel", *ids)).text()
        if unconfirmed:
            self._commands.ask(self.call("scancel", f"--name={self.order.name}")).text()


class SlurmDrainer(operator.Drainer):
    def _owner(self, shown: Optional[str]) -> Optional[str]:
        appended = _APPENDED.fullmatch(shown or "")
        return self.owner(shown) or (self._owner(appended.group(1)) if appended else None)

    def standing(self, name: str, nodes: Sequence[records.Node]) -> operator.Standing:
        """A node that has only missed a ping, as each does just after a resume, has no reason that could be lost."""
        node = nodes[0]
        words = {*node.flags, *re.findall(r"\w+", node.native_state or "")}
        is_rebooting = bool(words & _REBOOTING)
        is_resumable = "DRAIN" in words or (bool(words & {"DOWN", "FAIL"}) and not is_rebooting)
        return operator.Standing(
            name=name,
            state=node.state,
            reason=node.reason,
            is_out=is_resumable or is_rebooting or bool(words & {"INVALID_REG", "FUTURE"}),
            is_drained="DRAIN" in words,
            is_resumable=is_resumable,
            own_reason=self._owner(node.reason) if is_resumable else None,
            nodes=nodes,
        )

    def _update(self, names: Sequence[str], *settings: str) -> None:
        commands = commands_contract.Commands(self.source, _UPDATE_FAULTS)
        for portion in operator.in_portions(names):
            commands.ask(
                replies.Call("scontrol", ("scontrol", "update", f"nodename={','.join(portion)}", *settings))
            ).text()

    def drain(self, machines: Sequence[operator.Standing]) -> None:
        """scontrol takes one quote off each end of a reason, so it gets a pair to take."""
        self._update([each.name for each in machines], "state=drain", f'reason="{self.reasons[0]}"')

    def resume(self, machines: Sequence[operator.Standing], force: bool) -> None:
        """`resume` revives a node that went down while it was drained, but would also cancel a reboot."""
        rebooting = {each.name for each in machines if _REBOOTING.intersection(each.nodes[0].flags)}
        self._update([each.name for each in machines if each.name not in rebooting], "state=resume")
        self._update(sorted(rebooting), "state=undrain")
