# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Calendar periods as users name them, and their edges in a time zone."""

import calendar
import datetime
import re
import time
from typing import Callable, Collection, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, moments

CALENDAR_UNITS = ("month", "day")

_DAY_S = 86400
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_RELATIVE = re.compile(r"(last|previous|this|current)-?(week|month|quarter|year)")
_NUMBERED = re.compile(r"([0-9]{4})(?:-([0-9]{1,2})(?:-([0-9]{1,2}))?)?")
_NAMED = re.compile(r"(?:([0-9]{4})-?)?(q[1-4]|[a-z]{3,9})(?:-?([0-9]{4}))?")
_FORMS = (
    "Give a month such as 2026-11, a day such as 2026-11-05, a quarter such as 2026-Q4, a year such as 2026, "
    "today, yesterday, or last_ or this_ followed by week, month, quarter or year"
)

_Days = Tuple[datetime.date, datetime.date]  # the first, and the one after the last


class Zone(NamedTuple):
    name: str
    offset_at: Callable[[int], int]  # the seconds by which its clocks are ahead of UTC at that moment

    def day_at(self, at: int) -> datetime.date:
        return datetime.date(1970, 1, 1) + datetime.timedelta(days=(at + self.offset_at(at)) // _DAY_S)

    def text_of(self, at: int) -> str:
        """In ISO 8601, with the offset."""
        offset = self.offset_at(at)
        hours, minutes = divmod(abs(offset) // 60, 60)
        clock = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at + offset))
        return f"{clock}{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"

    def moment_of(self, clock: int) -> int:
        """When its clocks first show this time, given as if in UTC. A skipped time is read with the earlier offset."""
        before, after = (clock - self.offset_at(clock + shift) for shift in (-_DAY_S, _DAY_S))
        return min((at for at in (before, after) if at + self.offset_at(at) == clock), default=before)

    def start_of(self, day: datetime.date) -> int:
        return self.moment_of(calendar.timegm(day.timetuple()))


UTC = Zone("UTC", lambda _at: 0)


class Timeline(NamedTuple):
    """A window, cut into periods."""

    edges: Sequence[int]  # its start, the start of each further period, and its end
    names: Mapping[str, Sequence[str]] = {}  # by unit, the day or the month that each period lies in


def _month(year: int, month: int) -> datetime.date:
    """The month may lie outside 1 to 12."""
    return datetime.date(year + (month - 1) // 12, (month - 1) % 12 + 1, 1)


def _relative(which: str, unit: str, today: datetime.date) -> _Days:
    back = which in ("last", "previous")
    if unit == "week":
        monday = today - datetime.timedelta(days=today.weekday() + 7 * back)
        return monday, monday + datetime.timedelta(days=7)
    length = _MONTHS_IN[unit]
    first = today.month - (today.month - 1) % length - length * back
    return _month(today.year, first), _month(today.year, first + length)


def _named(year: int, word: str) -> Optional[_Days]:
    if word[1].isdecimal():
        return _month(year, 3 * int(word[1]) - 2), _month(year, 3 * int(word[1]) + 1)
    month = moments.month_named(word)
    return (_month(year, month), _month(year, month + 1)) if month else None


def _days(text: str, today: datetime.date) -> Optional[_Days]:
    one_day = datetime.timedelta(days=1)
    relative, numbered, named = (form.fullmatch(text) for form in (_RELATIVE, _NUMBERED, _NAMED))
    if text in ("today", "yesterday"):
        return (today, today + one_day) if text == "today" else (today - one_day, today)
    if relative:
        return _relative(relative.group(1), relative.group(2), today)
    if numbered:
        year, month, day = numbered.groups()
        first = datetime.date(int(year), int(month or 1), int(day or 1))
        return first, first + one_day if day else _month(first.year, first.month + (1 if month else 12))
    if named and bool(named.group(1)) != bool(named.group(3)):
        return _named(int(named.group(1) or named.group(3)), named.group(2))
    return None


def read_period(text: str, zone: Zone, now: int) -> Tuple[int, int]:
    """Its start and its end. Weeks begin on Monday."""
    try:
        days = _days(re.sub(r"[\s_/.,-]+", "-", text.strip().lower()), zone.day_at(now))
    except (ValueError, OverflowError) as error:
        raise errors.InputError(
            f"`period` is {errors.excerpt(text)}, which is not a date: {error}. {_FORMS}."
        ) from error
    if not days or days[0].year < 1970:
        raise errors.InputError(f"Unknown `period` {errors.excerpt(text)}. {_FORMS}.")
    start_at, end_at = map(zone.start_of, days)
    if start_at > now:
        raise errors.InputError(
            f"`period` is {errors.excerpt(text)}, which has not begun in the time zone {zone.name}. Give an earlier "
            "one."
        )
    return max(start_at, 0), end_at


def timeline(start_at: int, end_at: int, zone: Zone, units: Collection[str], now: int) -> Timeline:
    """By the finest of the units. No record lies far in the future, so the last period takes in all of that."""
    if not units:
        return Timeline((start_at, end_at))
    edges, days = [start_at], [zone.day_at(min(start_at, now + 366 * _DAY_S))]
    day = days[0]
    while edges[-1] <= now + 366 * _DAY_S:
        day = day + datetime.timedelta(days=1) if "day" in units else _month(day.year, day.month + 1)
        at = zone.start_of(day)
        if at >= end_at:
            break
        if at <= edges[-1]:  # the zone skipped a whole day
            days[-1] = day
            continue
        edges.append(at)
        days.append(day)
    names: Dict[str, List[str]] = {"day": [str(day) for day in days], "month": [str(day)[:7] for day in days]}
    return Timeline([*edges, end_at], {unit: names[unit] for unit in units})
