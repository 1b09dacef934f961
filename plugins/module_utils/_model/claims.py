# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The claim that a role writes into the reason of its drains: whose it is, which run holds it, and where it failed.

rolling maintenance [kernel-6.12 run 5f1c-1k3x-9c3d]    a run is at work on the node
FAILED (tasks): rolling maintenance [work kernel-6.12]  the work failed, and no run holds the node
health_check: host_disk                                 the gate drained it for this check
"""

import re
from typing import Iterable, NamedTuple, Optional

GATE = "health_check"
MAINTENANCE = "rolling_maintenance"
DEFAULT_REASON = "rolling maintenance"

_FAILED = re.compile(r"FAILED \(([a-z]+)\): (.*)")
_TAGGED = re.compile(r"(.*?) ?\[(?:work ([\w.+-]+)|([\w.+-]+) run ([0-9a-z]+-[0-9a-z]+-[0-9a-z]+))\]")
_OF_THE_GATE = re.compile(rf"{GATE}: (host_\w+)")
_HOLD = re.compile(r"hpc_hold_([\w.+-]+?)_run_([0-9a-z]+-[0-9a-z]+-[0-9a-z]+)(?:_.*)?")


def is_hold(reservation_name: str) -> bool:
    return bool(_HOLD.fullmatch(reservation_name))


class Claim(NamedTuple):
    owner: str  # the role
    reason: str  # the words for people
    work: Optional[str] = None  # names the maintenance. Release 1.1 wrote none
    run: Optional[str] = None
    failed_step: Optional[str] = None  # a step of the maintenance, or a check of the gate

    def _head(self) -> str:
        return f"FAILED ({self.failed_step}): {self.reason}" if self.failed_step else self.reason

    def untagged(self) -> str:
        """The reason as a playbook would give it to node_state."""
        return self._head() if self.owner == MAINTENANCE else self.reason

    def text(self, longest: Optional[int] = None) -> str:
        """Where the scheduler keeps only `longest` characters, the words for people give way to the tag."""
        tag = f" [{self.work} run {self.run}]" if self.run else f" [work {self.work}]"
        if longest is None:
            return self._head() + tag
        return self._head().encode("ascii", "backslashreplace").decode()[: longest - len(tag)].rstrip() + tag

    def hold_name(self) -> str:
        """The name of the hold that keeps users' jobs off a node while its test job runs."""
        return f"hpc_hold_{self.work}_run_{self.run}"


def gate_reason(check: str) -> str:
    return f"{GATE}: {check}"


def _read(text: str, own_reason: str) -> Optional[Claim]:
    gate, failed = _OF_THE_GATE.fullmatch(text), _FAILED.fullmatch(text)
    if gate:
        return Claim(GATE, text, failed_step=gate.group(1))
    step, rest = failed.groups() if failed else (None, text)
    tagged = _TAGGED.fullmatch(rest)
    if tagged:
        return Claim(MAINTENANCE, tagged.group(1), tagged.group(2) or tagged.group(3), tagged.group(4), step)
    return Claim(MAINTENANCE, rest, failed_step=step) if rest == own_reason else None


def read_claim(reasons: Iterable[str], own_reason: str = DEFAULT_REASON) -> Optional[Claim]:
    """From a node's `drain_reasons`. A drain of release 1.1 has no tag, and is known only by `own_reason`."""
    return next(filter(None, (_read(text, own_reason) for text in reasons)), None)


def read_hold(name: Optional[str]) -> Optional[Claim]:
    """The claim in the name of a hold. None for any other name."""
    match = _HOLD.fullmatch(name or "")
    return Claim(MAINTENANCE, "", match.group(1), match.group(2)) if match else None
