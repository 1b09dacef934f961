# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The one grammar for dates and periods, as users write them."""

import calendar
import contextlib
import datetime
import re
from typing import Any, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, periods, records

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_AGE = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)\s*([smhdw])$")
_EPOCH = re.compile(r"(0|[0-9]{9,11})(?:\.[0-9]+)?$")  # 20261201 is a mistyped date, not a day in 1970
_RELATIVE = re.compile(r"(last|previous|this|current)[\s_-]*(week|month|quarter|year)")
_WORD = re.compile(r"q[1-4]|[0-9]+|[a-z]+|[^\s_/.,-]")
_CLOCK = re.compile(
    r"[Tt ]([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,][0-9]+)?)?\s*(?:([Zz])|([+-])([01][0-9]):?([0-5][0-9])?)?$"
)
_PERIODS = (
    "Give a month such as 2026-11, a day such as 2026-11-05, a quarter such as 2026-Q4, a year such as 2026, "
    "today, yesterday, or last_ or this_ followed by week, month, quarter or year"
)
_ONE_DAY = datetime.timedelta(days=1)

_Days = Tuple[datetime.date, datetime.date]  # the first, and the one after the last


def _month_number(word: str) -> Optional[int]:
    """Three letters of an English month's name are enough."""
    if word.isdecimal():
        return int(word) if len(word) <= 2 else None
    return next((number for number, name in enumerate(_MONTH_NAMES, 1) if word[2:] and name.startswith(word)), None)


def _year_first(words: List[str], text: str, what: str) -> List[str]:
    """Orders the words of a date such as 31.01.2030, Jan 31, 2030 or Q4 2030 as year, month and day."""
    if len(words[0]) == 4 and words[0].isdecimal():
        return words
    *others, year = words
    if len(others) != 2:
        return [year, *others]
    first, second = others
    if first.isdecimal() and (second.isalpha() or int(first) > 12):
        return [year, second, first]
    if len(year) == 4 and first.isdecimal() and second.isdecimal() and int(first) != int(second) <= 12:
        raise errors.InputError(
            f"{what} is {errors.excerpt(text)}, in which the day or the month may come first. "
            f"Write it as {year}-{second:0>2}-{first:0>2} or {year}-{first:0>2}-{second:0>2}."
        )
    return [year, first, second]


def _fixed_days(date: str, text: str, what: str) -> Optional[_Days]:
    """The days of a year, a quarter, a month or a day. It raises ValueError for one that no calendar has."""
    words = _WORD.findall(date.lower())
    year, *rest = _year_first(words, text, what) if words else [""]
    if not re.fullmatch("[0-9]{4}", year) or len(rest) > 2:
        return None
    if not rest:
        return periods.months(int(year), 1, 12)
    if len(rest) == 1 and re.fullmatch("q[1-4]", rest[0]):
        return periods.months(int(year), 3 * int(rest[0][1]) - 2, 3)
    month, day = _month_number(rest[0]), "".join(rest[1:]) or "1"
    if month is None or not re.fullmatch("[0-9]{1,2}", day):
        return None
    first = datetime.date(int(year), month, int(day))
    return (first, first + _ONE_DAY) if rest[1:] else periods.months(first.year, month, 1)


def _relative_days(text: str, today: datetime.date) -> Optional[_Days]:
    if text in ("today", "yesterday"):
        return (today, today + _ONE_DAY) if text == "today" else (today - _ONE_DAY, today)
    match = _RELATIVE.fullmatch(text)
    if not match:
        return None
    back, unit = match.group(1) in ("last", "previous"), match.group(2)
    if unit == "week":
        monday = today - _ONE_DAY * (today.weekday() + 7 * back)
        return monday, monday + 7 * _ONE_DAY
    length = _MONTHS_IN[unit]
    return periods.months(today.year, today.month - (today.month - 1) % length - length * back, length)


def read_date(
    value: Any,
    what: str,
    forms: str = "a fixed time: epoch seconds, or a date such as 2027-01-31",
    zone: periods.Zone = periods.UTC,
) -> int:
    text = str(value).strip()
    epoch, clock = _EPOCH.match(text), _CLOCK.search(text)
    if epoch:
        return int(epoch.group(1))
    hour, minute, second, zulu, sign, hours, minutes = clock.groups() if clock else (None,) * 7
    try:
        days = _fixed_days(text[: clock.start()] if clock else text, text, what)
        time = datetime.time(int(hour or 0), int(minute or 0), int(second or 0))
    except (ValueError, OverflowError) as error:
        raise errors.InputError(f"{what} is {errors.excerpt(text)}, which is not a date: {error}.") from error
    if not days or days[1] - days[0] != _ONE_DAY:
        raise errors.InputError(f"{what} is {errors.excerpt(text)}. Give {forms}.")
    shown = calendar.timegm(datetime.datetime.combine(days[0], time).timetuple())
    offset = (int(hours or 0) * 3600 + int(minutes or 0) * 60) * (-1 if sign == "-" else 1)
    return shown - offset if zulu or sign else zone.moment_of(shown)


def read_moment(value: Any, what: str, now: int, zone: periods.Zone = periods.UTC) -> int:
    text = str(value).strip()
    age = _AGE.match(text)
    if text.lower() == "now":
        return now
    if age:
        return now - int(float(age.group(1)) * _UNITS[age.group(2)])
    if text.lower() in ("today", "yesterday"):
        return read_period(text, zone, now)[0]
    return read_date(text, what, "epoch seconds, ISO 8601 such as 2026-11-01T08:00Z, or an age such as 7d", zone)


def _read_start(text: str, now: int, zone: periods.Zone) -> int:
    """A month or a quarter also has a clear start. A bare number such as 2026 is more likely a mistake."""
    try:
        return read_moment(text, "`start_time`", now, zone)
    except errors.InputError:
        with contextlib.suppress(errors.InputError):
            if not text.strip().isdecimal():
                return read_period(text, zone, now)[0]
        raise


def read_window(
    start: Optional[str], end: Optional[str], paths: Sequence[str], now: int, zone: periods.Zone = periods.UTC
) -> records.Window:
    """Without an end it includes the present second. Without a start it is the day before its end."""
    end_at = now + 1 if end in (None, "") else read_moment(end, "`end_time`", now, zone)
    start_at = end_at - 86400 if start in (None, "") else _read_start(str(start), now, zone)
    if start_at >= end_at:
        raise errors.InputError(
            f"The window is empty or reversed: `start_time` ({start}) is not before `end_time` ({end or 'now'}). "
            "Swap or correct them."
        )
    return records.Window(start_at=max(start_at, 0), end_at=end_at, paths=paths)


def read_period(text: str, zone: periods.Zone, now: int) -> Tuple[int, int]:
    """The period's start and its end. Weeks begin on Monday."""
    if re.fullmatch(r"[0-9]{4}\.1", text.strip()):
        raise errors.InputError(
            f"`period` is {text}, which YAML also makes of {text}0. Write it as {text[:4]}-01 or {text[:4]}-10."
        )
    try:
        days = _relative_days(text.strip().lower(), zone.day_at(now)) or _fixed_days(text, text, "`period`")
    except (ValueError, OverflowError) as error:
        raise errors.InputError(
            f"`period` is {errors.excerpt(text)}, which is not a date: {error}. {_PERIODS}."
        ) from error
    if not days or days[0].year < 1970:
        raise errors.InputError(f"Unknown `period` {errors.excerpt(text)}. {_PERIODS}.")
    start_at, end_at = map(zone.start_of, days)
    if start_at > now:
        raise errors.InputError(
            f"`period` is {errors.excerpt(text)}, which has not begun in the time zone {zone.name}. Give an earlier "
            "one."
        )
    return max(start_at, 0), end_at
