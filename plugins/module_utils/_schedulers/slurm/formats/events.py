# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The cluster's size and its nodes' outages over time, from `sacctmgr list event`."""

import re
from typing import Iterator, List, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_ROW = re.compile(r"([^|\s]*)\|([0-9][^|]*)\|([^|]*)\|([0-9]{1,10})\|([^|]*)")

# From slurm.h.
_BASE, _DOWN, _FUTURE = 0xF, 1, 6
_DRAIN, _POWERED_DOWN, _FAIL, _POWERING_DOWN = 1 << 9, 1 << 12, 1 << 13, 1 << 18
HISTORY_FORMAT = "format=nodename,start,end,stateraw,user,reason"
_HISTORY_ROW = re.compile(r"([^|\s]+)\|([0-9]{1,11})\|(\w+)\|([0-9]{1,10})\|([^|(]*)[^|]*\|(.*)")
OUTAGES_FORMAT = "format=nodename,state,start,end,user,reason"


class Outage(NamedTuple):
    node: str
    native_state: str
    since_at: Optional[int]
    user: Optional[str]
    reason: str


class Event(NamedTuple):
    node: str  # empty for the cluster
    start_at: int
    end_at: Optional[int]
    state: int
    cpus: int
    gpus: int = 0

    @property
    def is_outage(self) -> bool:
        """A node that saves power is woken for a job, and a future one was never in service."""
        if self.state & _BASE == _FUTURE:
            return False
        is_faulty = self.state & _BASE == _DOWN or self.state & (_DRAIN | _FAIL)
        return bool(is_faulty or not self.state & (_POWERED_DOWN | _POWERING_DOWN))


def arguments(*filters: str) -> List[str]:
    return [
        "sacctmgr",
        "--noheader",
        "--parsable2",
        "list",
        "event",
        *filters,
        "format=nodename,start,end,stateraw,tres",
    ]


def read_events(reply: replies.Reply) -> Iterator[Event]:
    for row in filter(None, map(_ROW.fullmatch, reply.lines())):
        node, start, end, state, resources = row.groups()
        start_at, cpus = values.epoch(start), _count(fields.tres(resources).get("cpu"))
        if start_at and cpus:
            yield Event(
                node, start_at, values.epoch(end), int(state), cpus, _count(fields.tres(resources).get("gres/gpu"))
            )


def read_history(reply: replies.Reply) -> Iterator[endings.Outage]:
    """A reason may hold `|` and newlines, so its further lines are passed over."""
    for row in filter(None, map(_HISTORY_ROW.fullmatch, reply.lines())):
        node, start, end, state, user, reason = row.groups()
        event = Event(node, int(start), values.epoch(end), int(state), cpus=0)
        if event.is_outage:
            word = "down" if event.state & _BASE == _DOWN or event.state & _FAIL else "drained"
            yield endings.Outage(node, event.start_at, event.end_at, word, reason or None, user or None)


def _count(text: Optional[str]) -> int:
    """A release may shorten an exact multiple of 1024, as in `2K`."""
    return values.integer(text) or int(fields.size_bytes(text) or 0)


def read_outages(reply: replies.Reply) -> Iterator[Outage]:
    """The outages that have not ended. A reason may hold `|` and newlines, so its further lines are passed over."""
    for line in reply.lines():
        match = re.match(r"([\w.-]+)\|([A-Z_+]+[~*#%!$@^-]?)\|([0-9]+)\|Unknown\|([^|(]*)[^|]*\|(.*)", line)
        if match:
            node, state, start, user, reason = match.groups()
            yield Outage(node, native_state=state, since_at=values.epoch(start), user=user or None, reason=reason)
