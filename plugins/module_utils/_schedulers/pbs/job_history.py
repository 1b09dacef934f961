# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finished jobs from the server's accounting logs."""

import itertools
import re
from typing import Collection, Iterator, List, Match, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import job_history
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import reader as pbs_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import accounted_jobs, accounting
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_NUMBER = re.compile(r"[0-9]*")
_END_OF_TIME = 10**11
_ARRAY_QUEUED_WITHIN_S = 600


def _is_submission(first: Match[str]) -> bool:
    """Of a job's first record in a day's log. Torque queues an array task by task, which may go on past midnight."""
    kind, job_id = first.groups()
    is_task = re.search(r"\[[0-9]", job_id)
    return kind == "Q" and not (is_task and accounting.clock(first.string) % 86400 < _ARRAY_QUEUED_WITHIN_S)


class PbsHistory(job_history.JobHistory):
    def __init__(self, reader: pbs_reader.PbsReader) -> None:
        self._reader = reader
        self._skip = reader.notes.skip_malformed

    def _records(self, reply: replies.Reply) -> Iterator[accounted_jobs.Placed]:
        return ((f"{reply.label} line {number}", record) for number, record in accounting.records_in(reply, self._skip))

    def numbered(self, numbers: Collection[str], paths: Sequence[str]) -> Iterator[records.Job]:
        """Logs are read from the newest back to the day on which the jobs were submitted."""
        unsubmitted = set(numbers)
        days: List[List[accounted_jobs.Placed]] = []
        for reply in self._reader.accounting_files.files(records.Window(0, _END_OF_TIME, paths), newest_first=True):
            day: List[accounted_jobs.Placed] = []
            start: List[accounted_jobs.Placed] = []  # the latest of any job, which shows the server's time zone
            seen: Set[str] = set()
            for place, record in self._records(reply):
                kind, job_id = record.groups()
                number = "".join(_NUMBER.findall(job_id)[:1])
                if number in numbers:
                    day += [*start, (place, record)]
                    start = []
                    if number not in seen and _is_submission(record):
                        unsubmitted.discard(number)
                    seen.add(number)
                elif kind == "S":
                    start = [(place, record)]
            days.append([*day, *start])
            if not unsubmitted:
                break
        return accounted_jobs.read_finished(
            self._reader.codes, itertools.chain.from_iterable(reversed(days)), self._skip
        )

    def ended_within(self, window: records.Window, query: records.Query) -> Iterator[records.Job]:
        logs = map(self._records, self._reader.accounting_files.files(window))
        return accounted_jobs.read_finished(self._reader.codes, itertools.chain.from_iterable(logs), self._skip)
