# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Counts, names and durations as messages put them."""

import re
import time
from typing import Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records

_NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def one_line(value: object) -> str:
    """The text on one line, without characters that would steer a terminal or break XML."""
    return _NOT_TEXT.sub("\ufffd", " ".join(str(value).split()))


def queue_state(accepting: Optional[bool], scheduling: Optional[bool]) -> str:
    if False in (accepting, scheduling):
        return "closed"
    return "open" if accepting and scheduling else "unknown"


def listed(names: Sequence[str], total: Optional[int] = None, most: int = 5) -> str:
    """Names for a message, cut short."""
    more = (len(names) if total is None else total) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 and names else "")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def named_groups(groups: Sequence[records.NodeGroup], unlisted: int = 0, with_times: bool = False) -> str:
    """Groups of nodes for a message, like `n[3-4] (power)`."""
    names = []
    for group in groups:
        hostlist = group.hostlist if len(group.hostlist) <= 60 else group.hostlist[:60] + "..."
        why = " ".join((group.reason or group.state or "").split())
        name = f"{hostlist} ({why[:80]}{'...' if len(why) > 80 else ''})" if why else hostlist
        names.append(f"{name} since {moment(group.since_at)}" if with_times and group.since_at else name)
    return listed(names, len(names) + unlisted)


def duration(seconds: float) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.3g} s"


def size(count: float) -> str:
    """A number of bytes."""
    power, unit = next((pair for pair in ((40, "TiB"), (30, "GiB")) if count >= 2 ** pair[0]), (20, "MiB"))
    return f"{count / 2**power:.{0 if unit == 'MiB' else 1}f} {unit}"


def moment(at: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at))


def some_of(names: Sequence[str]) -> str:
    """For a list that may have been cut, so that the number of the rest is not known."""
    return ", ".join(names[:5]) + (" and others" if len(names) > 5 else "")
