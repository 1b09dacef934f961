# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Why a job waits, from its holds and from the scheduler's comment."""

import functools
import re
from typing import Match, NamedTuple, Optional

_HOLDS = {"u": "User hold", "o": "Operator hold", "s": "System hold", "l": "Array slot limit", "p": "Bad password"}
_STAGE_IN_FAILED = "37"
# Torque's pbs_sched puts a dash before the server's refusal.
_VERDICT = re.compile(r"(Not Running|Can Never Run)(?:: | - )")
# That is how Torque's server refuses a start on a full cluster.
_FULL = "PBS Error: Resource temporarily unavailable"
_NAMES_AND_FIGURES = re.compile(
    r"(?P<kept>(?:\b[Rr]esource:?|\b[Qq]ueue|[AE]OE) [^\s(]*[^\s(.])|(?<=PBS Error).*|\s*\(.*|"
    r"(?<=for user) .*|(?<=for group) .*|(?<=for project) .*|"
    r"\b(?P<owner>[Uu]ser|[Gg]roup|[Pp]roject) (?:(?!has ).*?'s(?= limit)|\S+(?= has ))| \S*[0-9]\S*|\.$"
)
_LIMITED = re.compile(r"(?i)limit|reservation|top job|not started|dedicated|prime|licen[cs]e|(queue|server) resource")
_NO_ROOM = re.compile(
    r"(?i)insufficient|enough|no available|too few|\bv?nodes?\b|placement|provision|token|shares|threshold|starving"
)


class Wait(NamedTuple):
    reason: str
    limited: bool = True
    problem: Optional[str] = None
    may_fit: bool = False  # the comment leaves open whether there is room for the job


ARRAY_LIMIT = Wait(reason=_HOLDS["l"])


def is_verdict(comment: str) -> bool:
    """Anything else is a person's text, or of an earlier run."""
    return bool(_VERDICT.match(comment))


def _kept(match: Match[str]) -> str:
    return match.group("kept") or match.group("owner") or ""


def _held(holds: str, depends: bool, comment: str) -> Wait:
    if "too many failed attempts" in comment:
        return Wait(reason="Too many failed attempts", problem="too_many_attempts")
    if depends and holds in ("s", "n"):
        return Wait(reason="Dependency")
    failed = "p" in holds or ("s" in holds and re.search(r"(?i)\b(fail|error)", comment))
    reason = next((_HOLDS[hold] for hold in holds if hold in _HOLDS), "Held")
    return Wait(reason=reason, problem="in_error" if failed else None)


def _queued(comment: str) -> Wait:
    verdict = _VERDICT.match(comment)
    if not verdict:
        # OpenPBS never updates the comment of an array that has begun, whatever holds back the rest of it.
        return Wait(reason="None", limited=False, may_fit=not comment.startswith("Job Array Began"))
    why = comment[verdict.end() :]
    if why.startswith(_FULL):
        return Wait(reason=_FULL, limited=False)
    reason = _NAMES_AND_FIGURES.sub(_kept, why[:300]).strip()[:120] or "None"
    if verdict.group(1) == "Can Never Run":
        return Wait(reason=f"Can Never Run: {reason}", problem="never_runnable")
    if why.startswith("PBS Error"):
        return Wait(reason=reason, limited=bool(_LIMITED.search(why)), problem="launch_failed")
    limited = bool(_LIMITED.search(why))
    return Wait(reason=reason, limited=limited, may_fit=not (limited or _NO_ROOM.search(why)))


@functools.lru_cache(maxsize=1024)
def wait_of(state: str, holds: str, depends: bool, comment: str, substate: str) -> Wait:
    if state == "held":
        return _held(holds, depends, comment)
    if state == "queued":
        return _queued(comment)
    if substate == _STAGE_IN_FAILED:
        return Wait(reason="Stage-in failed", problem="in_error")
    return Wait(reason="Execution time")
