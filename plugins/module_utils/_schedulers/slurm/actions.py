"""Test jobs on Slurm."""

import math
import re
from typing import Dict, Mapping, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.commands import Commands
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.operator import (
    TIME_LIMIT_S,
    Operator,
    Order,
    Sighting,
    Submission,
    Target,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import PENDING_STATES
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends.faults import FAULTS
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping.jobs import exit_status, meaning
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import epoch, integer
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source

_FIELDS = ("JobID", "State", "Partition", "NodeList", "exit_code", "SubmitTime", "StartTime", "Reason")
# A busy node that is asked for by name can give the last of these.
_FOR_ROOM = re.compile(r"Resources|Priority|Nodes required for job are|ReqNodeNotAvail, May be reserved")


def _status(text: str) -> int:
    """24.11 prints `CODE:SIGNAL`, and 22.05 the status as wait(2) gives it."""
    code, colon, signal = text.partition(":")
    if colon:
        return exit_status(integer(code) or 0, integer(signal) or 0)
    status = integer(text) or 0
    return exit_status(status >> 8 & 255, status & 127)


def _sighting(row: Mapping[str, str]) -> Sighting:
    state, reason = row["State"], "" if row["Reason"] == "None" else row["Reason"]
    node = row["NodeList"] if re.match(r"\w", row["NodeList"]) else None
    seen = Sighting(phase="running", queue=row["Partition"], node=node, reason=reason or None)
    meant = meaning(state, row["Reason"], no_priority=False)
    if meant.problem == "launch_failed":
        return seen._replace(phase="failed", listed=True)
    if meant.state in PENDING_STATES:
        return seen._replace(phase="waiting", for_room=bool(_FOR_ROOM.match(reason)) if reason else None)
    submitted_at, started_at = epoch(row["SubmitTime"]), epoch(row["StartTime"])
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


class SlurmOperator(Operator):
    def __init__(self, source: Source, order: Order) -> None:
        super().__init__(source, order)
        self._commands = Commands(source, FAULTS)

    def submit(self, target: Target) -> str:
        chosen = {"partition": target.queue, "nodelist": target.node, "account": self.order.account}
        call = self.call(
            "sbatch",
            "--parsable",
            f"--job-name={self.order.name}",
            "--no-requeue",
            "--nodes=1",
            "--output=/dev/null",
            "--chdir=/",
            f"--time={TIME_LIMIT_S // 60}",
            # Slurm removes a waiting job once its time limit no longer fits before the deadline.
            f"--deadline=now+{math.ceil(self.order.lifetime_s) + TIME_LIMIT_S}",
            *(f"--{option}={value}" for option, value in chosen.items() if value),
            f"--wrap=exec {self.shell_line()}",
        )
        submission = Submission(self._commands, call, r"[0-9]+(?:;\S+)?")
        submission.ending()
        return submission.job_id.partition(";")[0]

    def look(self, ids: Sequence[str]) -> Dict[str, Sighting]:
        """By name, because squeue fails for an id that the controller has forgotten."""
        columns = ",".join(f"{field}:0|" for field in _FIELDS)
        filters = ("--all", "--me", "--states=all", f"--name={self.order.name}")
        reply = self._commands.ask(self.call("squeue", "--noheader", *filters, f"--Format={columns}"))
        found = {}
        for line in reply.lines():
            values = [value.strip() for value in line.rpartition("|")[0].split("|", len(_FIELDS) - 1)]
            if len(values) == len(_FIELDS):
                found[values[0]] = _sighting(dict(zip(_FIELDS, values)))
        return {job_id: found.get(job_id, Sighting("gone")) for job_id in ids}

    def cancel(self, ids: Sequence[str], unconfirmed: bool) -> None:
        """A site's job_submit plugin may have changed the name, so the ids are given too."""
        if ids:
            self._commands.ask(self.call("scancel", *ids)).text()
        if unconfirmed:
            self._commands.ask(self.call("scancel", f"--name={self.order.name}")).text()
