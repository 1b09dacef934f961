# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Changes as data. A module runs a plan, check mode shows it, and a finding's advice prints it."""

import abc
import shlex
from typing import AbstractSet, Iterator, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import secrets

_MOST_CHARACTERS = 100000  # Linux takes 128 KiB in one argument


class Machine(NamedTuple):
    """What a plan needs to know of one machine."""

    name: str
    conditions: AbstractSet[str] = frozenset()
    has_jobs: bool = False
    is_part: bool = False  # the name is that of only a part of a machine
    # These three are for a scheduler that drains a machine queue by queue.
    open_queues: Sequence[str] = ()
    closed_queues: Sequence[str] = ()
    drained_queues: Sequence[str] = ()  # those of `closed_queues` that a resume without force opens


class Step(NamedTuple):
    argv: Sequence[str]
    file: Optional[str] = None  # the text of a file, whose name ends the command

    def line(self) -> str:
        """The command as a person would type it."""
        return secrets.masked_text(" ".join(map(_quoted, self.argv))) + (" FILE" if self.file else "")


class Objection(NamedTuple):
    nodes: Sequence[str]
    why: str  # whole sentences, with what would help


class Plan(NamedTuple):
    steps: Sequence[Step] = ()
    refusals: Sequence[Objection] = ()  # no step touches these nodes
    warnings: Sequence[Objection] = ()


class Planner(abc.ABC):
    """Pure functions from what is wanted and what is there to a plan."""

    longest_reason: Optional[int] = None  # the characters that the scheduler keeps

    @abc.abstractmethod
    def drain(self, machines: Sequence[Machine], reason: Optional[str], force: bool) -> Plan:
        """Without `force`, no step ends a job. Without a reason, it is the drain that an admin would make by hand."""

    @abc.abstractmethod
    def resume(self, machines: Sequence[Machine], force: bool) -> Plan:
        """Without `force`, what others have closed on these machines stays closed."""

    def can_resume(self, machine: Machine) -> bool:
        """Whether a resume has something to lift."""
        return "drained" in machine.conditions

    def repair(self, machines: Sequence[Machine]) -> Plan:
        """For advice: what returns nodes to service once the cause of their conditions is fixed."""
        return self.resume([each for each in machines if self.can_resume(each)], force=False)

    def kept_forms(self, reason: str) -> Sequence[str]:
        """How the scheduler may keep this reason. A drain sends the first."""
        return (reason,)


def _quoted(word: str) -> str:
    key, equals, value = word.partition("=")
    return f"{key}={shlex.quote(value)}" if equals and key.isalpha() else shlex.quote(word)


def in_portions(names: Sequence[str]) -> Iterator[Sequence[str]]:
    """As many names at a time as fit on a command line."""
    size = max(1, _MOST_CHARACTERS // (max(map(len, names), default=0) + 1))
    return (names[start : start + size] for start in range(0, len(names), size))


def steps_for(argv: Sequence[str], names: Sequence[str]) -> Sequence[Step]:
    """The command with the names after it. Without names there is no step."""
    return [Step((*argv, *portion)) for portion in in_portions(names)]


def objections(machines: Sequence[Machine], why: str) -> Sequence[Objection]:
    return [Objection([each.name for each in machines], why)] if machines else []
