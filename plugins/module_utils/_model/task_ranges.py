# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Array task ranges such as `1,7-99:3`. They are counted, never expanded."""

import re
from typing import List

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors

_MOST_TRIED = 100000
_RANGE = re.compile(r"([0-9]{1,12})(?:-([0-9]{1,12})(?::([1-9][0-9]{0,11}))?)?$")


def parse(tasks: str) -> List[range]:
    ranges = []
    for part in tasks.split(","):
        match = _RANGE.match(part)
        if not match:
            raise errors.ParseError(f"The array task range {errors.excerpt(tasks)} is malformed or cut off.")
        first, last, step = match.groups()
        ranges.append(range(int(first), int(last or first) + 1, int(step or 1)))
    return ranges


def count(tasks: str) -> int:
    return sum(map(len, parse(tasks)))


def _meet(one: range, other: range) -> bool:
    """The numbers that two ranges share repeat, so only one period of the coarser is tried."""
    coarse, fine = (one, other) if one.step >= other.step else (other, one)
    skipped = max(0, -((coarse.start - fine.start) // coarse.step))
    return any(task in fine for task in coarse[skipped : skipped + min(fine.step, _MOST_TRIED)])


def overlap(tasks: str, others: str) -> bool:
    theirs = parse(others)
    return any(_meet(one, other) for one in parse(tasks) for other in theirs)
