# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The runs of PBS jobs: from qstat while they run, and then from the server's accounting logs."""

import itertools
import re
from typing import Collection, Iterator, List, Match, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import accounting as contract
from ansible_collections.hpc.scheduler.plugins.module_utils._model import job_ids, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import (
    accounting_files,
    reader as pbs_reader,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import (
    accounted_jobs,
    accounting,
    lost_jobs,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import jobs as job_mapping
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_END_OF_TIME = 10**11
_ARRAY_QUEUED_WITHIN_S = 600


def _is_submission(first: Match[str]) -> bool:
    """Of a job's first record in a day's log. Torque queues an array task by task, which may go on past midnight."""
    kind, job_id = first.groups()
    is_task = re.search(r"\[[0-9]", job_id)
    return kind == "Q" and not (is_task and lost_jobs.clock(first.string) % 86400 < _ARRAY_QUEUED_WITHIN_S)


class PbsAccounting(contract.Accounting):
    is_in_files = True

    def __init__(self, reader: pbs_reader.PbsReader, files: accounting_files.AccountingFiles, tells_time: bool) -> None:
        """`tells_time` is false for files that were saved by hand, whose time and zone are too uncertain to bill by."""
        super().__init__(reader)
        self._dialect = reader.dialect
        self._files = files
        self._tells_time = tells_time
        self._skip = reader.notes.skip_malformed

    def running_runs(self) -> Iterator[records.Run]:
        active = ("running", "suspended")
        for job_id, fields in self._dialect.jobs(records.Query(detail=True, states=active)):
            if self._dialect.codes.states.get(fields["job_state"]) in active and "[]" not in job_id:
                started_at = values.epoch(fields.get("stime") or fields.get("start_time"))
                yield accounting.run_of(
                    job_id,
                    fields,
                    user=fields.get("euser") or job_mapping.owner(fields),
                    account=fields.get("Account_Name"),
                    project=fields.get("project"),
                    started_at=started_at,
                    ended_at=None,
                    elapsed_s=max(0, self.reader.source.now - started_at) if started_at and self._tells_time else None,
                )

    def finished_runs(self, window: records.Window) -> Iterator[records.Run]:
        return accounting.read_runs(self._dialect.codes, self._files.files(window), window, self._skip)

    def _records(self, reply: replies.Reply) -> Iterator[accounted_jobs.Placed]:
        return ((f"{reply.label} line {number}", record) for number, record in accounting.records_in(reply, self._skip))

    def numbered_jobs(self, numbers: Collection[str], paths: Sequence[str]) -> Iterator[records.Job]:
        """Logs are read from the newest back to the day on which the jobs were submitted."""
        unsubmitted = set(numbers)
        days: List[List[accounted_jobs.Placed]] = []
        for reply in self._files.files(records.Window(0, _END_OF_TIME, paths), newest_first=True):
            day: List[accounted_jobs.Placed] = []
            start: List[accounted_jobs.Placed] = []  # the latest of any job, which shows the server's time zone
            seen: Set[str] = set()
            for place, record in self._records(reply):
                kind, job_id = record.groups()
                number = job_ids.key_of(job_id).number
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
            self._dialect.codes, itertools.chain.from_iterable(reversed(days)), self._skip
        )

    def ended_jobs(self, window: records.Window, query: records.Query) -> Iterator[records.Job]:
        logs = map(self._records, self._files.files(window))
        return accounted_jobs.read_finished(self._dialect.codes, itertools.chain.from_iterable(logs), self._skip)
