# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Moments as users write them: epoch seconds, ISO 8601, another spelling of a date, or an age."""

import calendar
import datetime
import re
from typing import Any, Callable, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AGE = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)\s*([smhdw])$")
_EPOCH = re.compile(r"(0|[0-9]{9,11})(?:\.[0-9]+)?$")  # 20261201 is a mistyped date, not a day in 1970
_ISO = re.compile(
    r"([0-9]{4})-([0-9]{2})-([0-9]{2})(?:[Tt ]([0-9]{2}):([0-9]{2})(?::([0-9]{2})(?:[.,][0-9]+)?)?"
    r"\s*(?:([Zz])|([+-])([01][0-9]):?([0-5][0-9])?)?)?$"
)
_DATE = re.compile(r"(\w{1,9})[-/., ]+(\w{1,9})[-/., ]+([0-9]{1,4})((?:[Tt ].*)?)$", re.ASCII)
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

FromClock = Callable[[int], int]  # from a time without an offset, taken as if in UTC, to the moment that it means


def month_named(word: str) -> Optional[int]:
    """The number of an English month, of whose name three letters are enough."""
    numbers = (number for number, name in enumerate(_MONTH_NAMES, 1) if name.startswith(word.lower()))
    return next(numbers, None) if len(word) >= 3 else None


def _in_iso_order(text: str, what: str) -> str:
    """Respell a date such as 2030/1/31, 31.01.2030 or Jan 31, 2030. Anything else stays as it is."""
    date = _DATE.match(text)
    if not date:
        return text
    first, second, third, clock = date.groups()
    if len(first) == 4 and first.isdecimal():
        year, month, day = first, second, third
    elif first.isdecimal() and (month_named(second) or int(first) > 12):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
        if len(year) == 4 and month.isdecimal() and day.isdecimal() and int(month) != int(day) <= 12:
            raise errors.InputError(
                f"{what} is {errors.excerpt(text)}, in which the day or the month may come first. "
                f"Write it as {year}-{day:0>2}-{month:0>2} or {year}-{month:0>2}-{day:0>2}."
            )
    return f"{year}-{month_named(month) or month:0>2}-{day:0>2}{clock}"


def read_date(
    value: Any,
    what: str,
    forms: str = "a fixed time: epoch seconds, or a date such as 2027-01-31",
    local: FromClock = int,
) -> int:
    text = str(value).strip()
    epoch, iso = _EPOCH.match(text), _ISO.match(_in_iso_order(text, what))
    if epoch:
        return int(epoch.group(1))
    if iso:
        year, month, day, hour, minute, second = (int(field or 0) for field in iso.groups()[:6])
        zulu, sign, hours, minutes = iso.groups()[6:]
        offset = (int(hours or 0) * 3600 + int(minutes or 0) * 60) * (-1 if sign == "-" else 1)
        try:
            clock = calendar.timegm(datetime.datetime(year, month, day, hour, minute, second).timetuple())
        except ValueError as error:
            raise errors.InputError(f"{what} is {errors.excerpt(text)}, which is not a date: {error}.") from error
        return clock - offset if zulu or sign else local(clock)
    raise errors.InputError(f"{what} is {errors.excerpt(text)}. Give {forms}.")


def read_moment(value: Any, what: str, now: int, local: FromClock = int) -> int:
    text = str(value).strip()
    age = _AGE.match(text)
    if text.lower() == "now":
        return now
    if age:
        return now - int(float(age.group(1)) * _UNITS[age.group(2)])
    return read_date(text, what, "epoch seconds, ISO 8601 such as 2026-11-01T08:00Z, or an age such as 7d", local)


def read_window(
    start: Optional[str], end: Optional[str], paths: Sequence[str], now: int, local: FromClock = int
) -> records.Window:
    """Without an end it includes the present second. Without a start it is the day before its end."""
    end_at = now + 1 if end in (None, "") else read_moment(end, "`end_time`", now, local)
    start_at = end_at - 86400 if start in (None, "") else read_moment(start, "`start_time`", now, local)
    if start_at >= end_at:
        raise errors.InputError(
            f"The window is empty or reversed: `start_time` ({start}) is not before `end_time` ({end or 'now'}). "
            "Swap or correct them."
        )
    return records.Window(start_at=max(start_at, 0), end_at=end_at, paths=paths)
