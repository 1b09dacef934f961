# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Time zones, and a window cut into days or months."""

import calendar
import datetime
import time
from typing import Callable, Collection, Dict, List, Mapping, NamedTuple, Sequence, Tuple

CALENDAR_UNITS = ("month", "day")

_DAY_S = 86400


class Zone(NamedTuple):
    name: str
    offset_at: Callable[[int], int]  # the seconds by which its clocks are ahead of UTC at that moment

    def day_at(self, at: int) -> datetime.date:
        return datetime.date(1970, 1, 1) + datetime.timedelta(days=(at + self.offset_at(at)) // _DAY_S)

    def text_of(self, at: int) -> str:
        """The moment in ISO 8601, with this zone's offset."""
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


def months(year: int, first: int, count: int) -> Tuple[datetime.date, datetime.date]:
    """The first day of so many months, and the day after their last. `first` may lie outside 1 to 12."""
    start, end = (datetime.date(year + (month - 1) // 12, (month - 1) % 12 + 1, 1) for month in (first, first + count))
    return start, end


def timeline(start_at: int, end_at: int, zone: Zone, units: Collection[str], now: int) -> Timeline:
    """By the finest of the units. No record lies far in the future, so the last period takes in all of that."""
    if not units:
        return Timeline((start_at, end_at))
    edges, days = [start_at], [zone.day_at(min(start_at, now + 366 * _DAY_S))]
    day = days[0]
    while edges[-1] <= now + 366 * _DAY_S:
        day = day + datetime.timedelta(days=1) if "day" in units else months(day.year, day.month, 1)[1]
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
