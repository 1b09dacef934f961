# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What runs test jobs: an operator submits, follows and cancels them."""

import abc
import re
import shlex
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import commands as commands_contract
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

TIME_LIMIT_S = 60


class Order(NamedTuple):
    """What all test jobs of one task share."""

    name: str  # no other task's jobs have it
    command: str
    account: Optional[str]
    call_s: float  # the limit for each command
    lifetime_s: float  # after this, nobody waits for the jobs any more
    reservation: Optional[str] = None  # as the scheduler calls it
    gpus: int = 0
    qos: Optional[str] = None
    hold: Optional[str] = None  # the name of the hold on their node, which lets only them in


class Target(NamedTuple):
    """Where a test job is to run. None leaves the choice to the scheduler."""

    queue: Optional[str] = None
    node: Optional[str] = None
    is_part: bool = False  # the node is only a part of a machine


class TestJobStatus(NamedTuple):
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

    cancel_command: str  # it takes the jobs' ids
    takes_qos = False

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

    def certain_refusal(self) -> Optional[str]:
        """A sentence, where the scheduler takes no job of this user."""
        return None

    def would_displace(self, target: Target) -> bool:
        """Whether a job that is submitted now could end or suspend a running one."""
        return False

    def cancel_if_killed(self, job: str) -> None:
        """Has the job cancelled if this process is killed before it can do that itself."""
        self.source.run_if_killed(self.cancel_command, job)

    @abc.abstractmethod
    def submit(self, target: Target) -> str:
        """The new job's id. A refusal is CommandFailed."""

    @abc.abstractmethod
    def statuses(self, ids: Sequence[str]) -> Dict[str, TestJobStatus]:
        """The status of each of these jobs."""

    def explained(self, job_id: str, last: TestJobStatus) -> TestJobStatus:
        """For a job that still waits at the end, with a reason that is too costly to get in every poll."""
        return last

    @abc.abstractmethod
    def cancel(self, ids: Sequence[str], unconfirmed: bool) -> None:
        """`unconfirmed` means that a submission was cut short, so that a job may be known only by its name."""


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
    """The error for a submitting command that has ended without naming a job."""
    if not reply.exit_code:
        return errors.ParseError(f"{reply.label} named no job. It printed {errors.excerpt(output)}.")
    reply.stderr = reply.stderr.strip() or output
    error = commands.failure(reply)
    # A site's filter explains itself in the lines before the one that a fault matches.
    return errors.CommandFailed(error.kind, str(error), joined_lines(reply.stderr), error.explained)
