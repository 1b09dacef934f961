# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Sizes and lengths of time as users write them, such as `64G` and `1h30m`."""

import re
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors

_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?)\s*([kmgtp])(?:i?b)?")
_UNIT_S = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"([0-9]{1,9}(?:\.[0-9]+)?)\s*(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)\s*"
_CLOCK = re.compile(r"(?:([0-9]{1,4})-)?([0-9]{1,5}):([0-5][0-9]):([0-5][0-9])")


def read_size(value: Any, what: str) -> int:
    """In bytes. Each unit is 1024 times the one before it, as schedulers count."""
    match = _SIZE.fullmatch(str(value).strip().lower())
    if not match:
        raise errors.InputError(f"{what} is {errors.excerpt(str(value))}. Give a size with its unit, such as 64G.")
    return int(float(match.group(1)) * 1024 ** ("kmgtp".index(match.group(2)) + 1))


def read_length(value: Any, what: str) -> int:
    """In seconds. A bare number is refused, since schedulers differ in its unit and YAML makes one of 2:00:00."""
    text = str(value).strip().lower()
    clock = _CLOCK.fullmatch(text)
    if clock:
        return sum(int(count) * _UNIT_S[unit] for count, unit in zip(clock.groups("0"), "dhms"))
    if len(text) > 100 or not re.fullmatch(f"(?:{_PART})+", text):
        raise errors.InputError(
            f"{what} is {errors.excerpt(str(value))}. Give a length of time with its unit, such as 90m, 4h or 2d."
        )
    return int(sum(float(count) * _UNIT_S[unit[0]] for count, unit in re.findall(_PART, text)))
