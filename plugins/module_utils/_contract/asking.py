# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a reader asks only once, and what it does when an answer is missing."""

import functools
from typing import Callable, List, Optional, TypeVar, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors

_Value = TypeVar("_Value")
_Part = TypeVar("_Part")


def asked_once(method: Callable[[_Part], _Value]) -> Callable[[_Part], _Value]:
    """Ask the scheduler one time, however many sections need the answer. A failure is remembered too."""

    @functools.wraps(method)
    def remembered(part: _Part) -> _Value:
        answers = vars(part).setdefault("_answers", {})
        if method not in answers:
            try:
                answers[method] = method(part)
            except errors.SchedulerError as error:
                answers[method] = error
        if isinstance(answers[method], errors.SchedulerError):
            raise answers[method]
        return cast(_Value, answers[method])

    return remembered


def unless_absent(read: Callable[[], _Value]) -> Optional[_Value]:
    """None where the source has no such answer: a folder lacks the file, or a host the command."""
    try:
        return read()
    except errors.SchedulerError as error:
        if error.kind != "absent":
            raise
        return None


def or_next_best(best: Callable[[], _Value], next_best: Callable[[], _Value]) -> _Value:
    """The best answer, or the next best where that is absent. If both are, the first error is raised."""
    try:
        return best()
    except errors.SchedulerError as error:
        answer = unless_absent(next_best) if error.kind == "absent" else None
        if answer is None:
            raise
        return answer


class Notes:
    """What a reader and its parts have to say beside their records."""

    def __init__(self) -> None:
        self.warnings: List[str] = []
        self.malformed = 0
        self.first_malformed: Optional[str] = None
        self.covered_from_at: Optional[int] = None  # set where accounting begins before the records delivered
        self.hides_finished_jobs = False

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def optional(self, what: str, read: Callable[[], _Value]) -> Optional[_Value]:
        """For what only adds to an answer: a failure is a warning, and what is absent not even that."""
        try:
            return unless_absent(read)
        except errors.SchedulerError as error:
            self.warn(f"Could not read {what}: {error}")
            return None

    def warn_of_malformed(self) -> None:
        if self.malformed:
            self.warn(
                f"Skipped {self.malformed} malformed accounting record(s). The first is at {self.first_malformed}."
            )

    def add_earlier(self, other: "Notes") -> None:
        """Take over what was noted of the records before these."""
        self.malformed += other.malformed
        self.first_malformed = other.first_malformed or self.first_malformed
        self.covered_from_at = min(filter(None, (self.covered_from_at, other.covered_from_at)), default=None)

    def skip_malformed(self, place: str) -> None:
        """Count an accounting record that can't be read. `place` is like `FILE line 7`."""
        self.malformed += 1
        self.first_malformed = self.first_malformed or place
