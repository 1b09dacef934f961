# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Two small tables from accounting: how jobs' runs ended, and which nodes are out of service."""

import re
from typing import Iterator, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

ENDS = ("sacct", "--allusers", "--local", "--allocations", "--duplicates", "--noheader", "--parsable2")
ENDS_FORMAT = "--format=JobID,JobIDRaw,State,ExitCode,Start,End"
EVENTS = ("sacctmgr", "--noheader", "--parsable2", "list", "event", "event=node")
EVENTS_FORMAT = "format=nodename,state,start,end,user,reason"


class RunEnd(NamedTuple):
    job_id: str
    raw_id: str  # an array's task has a number of its own too
    state: str
    exit_status: Optional[int]
    ended_at: Optional[int]


class Outage(NamedTuple):
    node: str
    native_state: str
    since_at: Optional[int]
    user: Optional[str]
    reason: str


def read_ends(reply: replies.Reply) -> Iterator[RunEnd]:
    for row in (line.split("|") for line in reply.lines()):
        if len(row) == len(ENDS_FORMAT.split(",")):
            job_id, raw_id, state, exit_code, start, end = row
            code, _colon, signal = exit_code.partition(":")
            status = (
                jobs.exit_status(values.integer(code) or 0, values.integer(signal) or 0)
                if values.epoch(start)
                else None
            )
            yield RunEnd(job_id, raw_id, state=state.partition(" ")[0], exit_status=status, ended_at=values.epoch(end))


def read_outages(reply: replies.Reply) -> Iterator[Outage]:
    """Those that have not ended. A reason may hold `|` and newlines, so its further lines are passed over."""
    for line in reply.lines():
        match = re.match(r"([\w.-]+)\|([A-Z_+]+[~*#%!$@^-]?)\|([0-9]+)\|Unknown\|([^|(]*)[^|]*\|(.*)", line)
        if match:
            node, state, start, user, reason = match.groups()
            yield Outage(node, native_state=state, since_at=values.epoch(start), user=user or None, reason=reason)
