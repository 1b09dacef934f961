# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Numbers and times out of a scheduler's text. What is not one becomes None."""

import calendar
import math
import re
from typing import Any, Optional

_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})$")
_DECIMAL = re.compile(r"-?[0-9]{1,18}\.[0-9]+$")
_ISO_TIME = re.compile(r"([0-9]{4})-([0-9]{2})-([0-9]{2})[T ]([0-9]{2}):([0-9]{2}):([0-9]{2})")
_CTIME = re.compile(r"\w{3} (\w{3}) +([0-9]{1,2}) ([0-9]{2}):([0-9]{2}):([0-9]{2}) ([0-9]{4})")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DURATION = re.compile(r"(?:([0-9]{1,9})-)?(?:(?:([0-9]{1,12}):)?([0-9]{1,12}):)?([0-9]{1,15}(?:\.[0-9]+)?)$")
_LARGEST = 2**64


def integer(text: Optional[str]) -> Optional[int]:
    try:
        value = int(text or "")
    except ValueError:
        return None
    return value if -_LARGEST < value < _LARGEST else None


def number(text: Optional[str]) -> Optional[float]:
    try:
        value = float(text or "")
    except ValueError:
        return None
    return value if math.isfinite(value) and abs(value) < 1e100 else None


def typed(text: str) -> Any:
    """A setting as a number or a boolean where it plainly is one; `007` stays text."""
    if _INTEGER.match(text):
        return int(text)
    if _DECIMAL.match(text):
        return float(text)
    return {"true": True, "yes": True, "false": False, "no": False}.get(text.lower(), text)


def seconds(text: Optional[str]) -> Optional[float]:
    """`[DAYS-][[HOURS:]MINUTES:]SECONDS`."""
    match = _DURATION.match(text or "")
    if not match:
        return None
    days, hours, minutes, rest = match.groups("0")
    return ((int(days) * 24 + int(hours)) * 60 + int(minutes)) * 60 + (float(rest) if "." in rest else int(rest))


def whole_seconds(text: Optional[str]) -> Optional[int]:
    value = seconds(text)
    return None if value is None else int(value)


def epoch(text: Optional[str]) -> Optional[int]:
    """Epoch seconds, ISO 8601 or ctime. Live commands run in UTC, and a hand-filled file is read as UTC too."""
    if not text:
        return None
    if text.isdecimal():
        return integer(text) or None
    iso = _ISO_TIME.match(text)
    ctime = None if iso else _CTIME.match(text)
    if iso:
        fields = [int(field) for field in iso.groups()]
    elif ctime and ctime.group(1) in _MONTHS:
        fields = [int(ctime.group(6)), _MONTHS.index(ctime.group(1)) + 1, *map(int, ctime.group(2, 3, 4, 5))]
    else:
        return None
    if fields[0] < 1970 or not 1 <= fields[1] <= 12:
        return None
    return calendar.timegm(tuple(fields)) or None
