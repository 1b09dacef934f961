# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What changes a cluster: an operator submits, follows and cancels test jobs, and a drainer drains and resumes."""

import abc
import re
import shlex
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import commands as commands_contract
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, secrets
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

TIME_LIMIT_S = 60
_MOST_CHARACTERS = 100000  # Linux takes 128 KiB in one argument


class Order(NamedTuple):
    """What all test jobs of one task share."""

    name: str  # no other task's jobs have it
    command: str
    account: Optional[str]
    call_s: float  # the limit for each command
    lifetime_s: float  # after this, nobody waits for the jobs any more


class Target(NamedTuple):
    """Where a test job is to run. None leaves the choice to the scheduler."""

    queue: Optional[str] = None
    node: Optional[str] = None
    is_part: bool = False  # the node is only a part of a machine


class Sighting(NamedTuple):
    """What the scheduler says of a test job."""

    phase: str  # waiting, running, success, failed, or gone if it left no outcome
    queue: Optional[str] = None
    node: Optional[str] = None
    reason: Optional[str] = None  # the scheduler's own words
    wait_s: Optional[int] = None
    exit_status: Optional[int] = None  # only that of the command
    for_room: Optional[bool] = None  # whether it waits for free resources. None if the scheduler has not said
    listed: bool = False  # it has failed, but stays in the queue until it is cancelled
    advice: Optional[str] = None  # where the operator itself saw what the job took out of service


class Operator(abc.ABC):
    """It lives for one task. Every method may raise SchedulerError."""

    def __init__(self, source: sources.Source, order: Order) -> None:
        self.source = source
        self.order = order

    def call(self, *argv: str) -> replies.Call:
        return replies.Call(argv[0], argv, limit_s=self.order.call_s)

    def shell_line(self) -> str:
        """The command as one quoted word, so that nothing in it is taken for a directive."""
        return f"/bin/sh -c {shlex.quote(self.order.command)}"

    def placed(self, targets: Sequence[Target]) -> List[Target]:
        """The targets as they will be submitted. This changes nothing."""
        return list(targets)

    @abc.abstractmethod
    def submit(self, target: Target) -> str:
        """The new job's id. A refusal is CommandFailed."""

    @abc.abstractmethod
    def look(self, ids: Sequence[str]) -> Dict[str, Sighting]:
        """A sighting for each of these jobs."""

    def explained(self, job_id: str, last: Sighting) -> Sighting:
        """For a job that still waits at the end, with a reason that is too costly to get in every poll."""
        return last

    @abc.abstractmethod
    def cancel(self, ids: Sequence[str], unconfirmed: bool) -> None:
        """`unconfirmed` means that a submission was cut short, so that a job may be known only by its name."""


class Standing(NamedTuple):
    """Whether a machine is in service, and on whose account it is not."""

    name: str
    state: str
    reason: Optional[str]
    is_out: bool  # a drain would overwrite what a person or the scheduler has decided
    is_drained: bool  # a drain has nothing left to close
    is_resumable: bool  # a resume has something to lift
    own_reason: Optional[str]  # which of the task's reasons holds it
    nodes: Sequence[records.Node]  # its records: one, or one for each of its parts


class Drainer(abc.ABC):
    """Its commands may do a part of their work, or refuse without failing. Only a new reading tells what they did."""

    def __init__(self, source: sources.Source, reasons: Sequence[str]) -> None:
        """`reasons` are those that the task owns. A drain gives the first."""
        self.source = source
        self.reasons = reasons

    def forms(self, reason: str) -> Sequence[str]:
        """How the scheduler may keep this reason."""
        return (reason,)

    def owner(self, shown: Optional[str]) -> Optional[str]:
        """The first of the task's reasons that the scheduler would show like this."""
        kept = " ".join((shown or "").split())
        return next((each for each in self.reasons if kept in map(secrets.masked_text, self.forms(each))), None)

    @abc.abstractmethod
    def standing(self, name: str, nodes: Sequence[records.Node]) -> Standing:
        """From the records of one machine. This asks nothing."""

    @abc.abstractmethod
    def drain(self, machines: Sequence[Standing]) -> None:
        """Running jobs go on."""

    @abc.abstractmethod
    def resume(self, machines: Sequence[Standing], force: bool) -> None:
        """Without `force`, what others have closed on these machines stays closed."""


def in_portions(names: Sequence[str]) -> Iterator[Sequence[str]]:
    """As many names at a time as fit on a command line."""
    size = max(1, _MOST_CHARACTERS // (max(map(len, names), default=0) + 1))
    return (names[start : start + size] for start in range(0, len(names), size))


class Submission:
    """A submitting command. It prints the job's id first, and may then stay until the job has ended."""

    def __init__(self, commands: commands_contract.Commands, call: replies.Call, id_pattern: str) -> None:
        self._reply = commands.source.run(call)
        self._output = ""
        for chunk in self._reply.chunks:
            self._output += chunk.decode("utf-8", "replace")
            match = re.search(rf"(?m)^({id_pattern})\n", self._output)
            if match:
                self.job_id = match.group(1)
                return
        raise refusal(commands, self._reply, self._output)

    def ending(self) -> Tuple[int, str]:
        """Wait for the command. Returns its exit code, and what it said beside the id."""
        self._output += self._reply.text()
        said = [line for line in f"{self._output}\n{self._reply.stderr}".splitlines() if line != self.job_id]
        return self._reply.exit_code, joined_lines("\n".join(said))


def joined_lines(text: str) -> str:
    """A command's distinct lines as one clause of a message."""
    lines = (" ".join(line.split()).rstrip(".") for line in text.splitlines())
    return "; ".join(dict.fromkeys(filter(None, lines)))[:500]


def refusal(commands: commands_contract.Commands, reply: replies.Reply, output: str) -> errors.SchedulerError:
    """For a submitting command that has ended without naming a job."""
    if not reply.exit_code:
        return errors.ParseError(f"{reply.label} named no job. It printed {errors.excerpt(output)}.")
    reply.stderr = reply.stderr.strip() or output
    error = commands.failure(reply)
    # A site's filter explains itself in the lines before the one that a fault matches.
    return errors.CommandFailed(error.kind, str(error), joined_lines(reply.stderr), error.explained)
