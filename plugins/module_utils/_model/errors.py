# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The one family of exceptions that becomes a message instead of a traceback."""

import difflib
from typing import Any, Iterable, Optional, Sequence


class HpcError(Exception):
    """Carries a message that names the cause and the fix."""


class InputError(HpcError):
    """An option, a policy or a recording's folder is wrong. It always fails the task."""


class SchedulerError(HpcError):
    """Something could not be read. A snapshot loses only the sections that needed it.

    `kind` is timeout, unreachable, auth, permission, config, parse or absent.
    """

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class ParseError(SchedulerError):
    def __init__(self, message: str) -> None:
        super().__init__("parse", message)


class CommandFailed(SchedulerError):
    """`complaint` holds the command's own words. `explained` tells whether a known fault matched them."""

    def __init__(self, kind: str, message: str, complaint: str, explained: bool) -> None:
        super().__init__(kind, message)
        self.complaint = complaint
        self.explained = explained


class Unsupported(SchedulerError):
    """The scheduler has no such thing. A snapshot leaves the section out, and other modules fail."""

    def __init__(self, what: str) -> None:
        super().__init__("absent", f"This scheduler can't {what}.")


class NotRecorded(SchedulerError):
    """A recording lacks the answer. A live scheduler never raises this."""

    def __init__(self, message: str) -> None:
        super().__init__("absent", message)


class TooManyJobs(Unsupported):
    """Listing them would cost the server too much. `counted` has each as a job with only its id and state, if told."""

    def __init__(self, message: str, counted: Optional[Sequence[Any]]) -> None:
        super().__init__("list so many jobs")
        self.args = (message,)
        self.counted = counted


class NoAccounting(SchedulerError):
    """The site keeps no record of finished jobs. That is its choice, and no fault."""

    def __init__(self, message: str) -> None:
        super().__init__("config", message)


def excerpt(text: str, length: int = 80) -> str:
    """Quote foreign text in a message: short, on one line, without control characters."""
    text = text.strip()
    return repr(text[:length]) + ("..." if len(text) > length else "")


def nearest_name(name: object, known: Iterable[str]) -> Optional[str]:
    lowered = {choice.lower(): choice for choice in sorted(known)}
    return next((lowered[each] for each in difflib.get_close_matches(str(name).lower(), lowered, n=1)), None)


def unknown_name(what: str, name: object, known: Iterable[str]) -> InputError:
    choices = sorted(known)
    nearest = nearest_name(name, choices)
    listed = f"Known: {', '.join(choices[:40]) or 'none'}{', ...' if len(choices) > 40 else ''}."
    return InputError(f"Unknown {what} {excerpt(str(name))}. {f'Did you mean {nearest!r}?' if nearest else listed}")
