# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A job that OpenPBS deletes because its node is down gets no E record. One is made from its S and its D record."""

import collections
import re
from typing import Match, Optional, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values

_LOST = re.compile(r"Job deleted, execution node \S+ down")
_START = re.compile(r" start=([0-9]{1,11})\b")
_NODE_FAILED = -20
_JOBS_KEPT = 50000


def clock(line: str) -> int:
    """A record's local time, as if in UTC."""
    return values.epoch(f"{line[6:10]}-{line[:2]}-{line[3:5]}T{line[11:19]}") or 0


class LostJobs:
    def __init__(self) -> None:
        self._starts: "collections.OrderedDict[str, Match[str]]" = collections.OrderedDict()
        self._ended: Set[str] = set()

    def _end_record(self, start: Match[str], deletion: Match[str]) -> Optional[Match[str]]:
        message = start.string[start.end() :].rstrip()
        started_at = _START.findall(message.rpartition(" jobname=")[2])
        if not started_at:
            return deletion
        ended_at = int(started_at[0]) + max(0, clock(deletion.string) - clock(start.string))
        head = deletion.string[: deletion.end()].replace(";D;", ";E;", 1)
        return deletion.re.match(f"{head}{message} end={ended_at} Exit_status={_NODE_FAILED}")

    def completed(self, record: Match[str]) -> Optional[Match[str]]:
        """The record itself, the E record that a deletion stands for, or None for a second end of such a job."""
        kind, job_id = record.groups()
        if kind == "S":
            self._starts[job_id] = record
            self._ended.discard(job_id)
            if len(self._starts) > _JOBS_KEPT:
                self._starts.popitem(last=False)
        elif kind in "ER":
            self._starts.pop(job_id, None)
            return None if job_id in self._ended else record
        elif kind == "D" and job_id in self._starts and _LOST.match(record.string, record.end()):
            self._ended.add(job_id)
            return self._end_record(self._starts.pop(job_id), record)
        return record
