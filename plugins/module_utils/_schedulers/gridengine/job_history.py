# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finished jobs from the accounting files."""

import collections
import re
from typing import Callable, Collection, Iterable, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import job_history
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import reader as gridengine_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import accounting

_TIME_LIMIT = re.compile(r"(?:-l |,)h_rt=([0-9:]+)")
_JSON_NUMBER = re.compile(r'"job_number" *: *([0-9]+)')
_JOBS_KEPT = 20000

_WithSubTasks = Tuple[accounting.Record, Sequence[accounting.Record]]


def _job(record: accounting.Record, sub_tasks: Sequence[accounting.Record]) -> records.Job:
    number, _dot, task = record.job_id.partition(".")
    gpus, limit = accounting.gpus(record.category), _TIME_LIMIT.search(record.category)
    instance = f"{record.queue}@{record.host}"
    return records.Job(
        id=record.job_id,
        state="completed",
        native_state="z",
        queues=list(dict.fromkeys(each.queue for each in (record, *sub_tasks))),
        nodes=list(dict.fromkeys(each.host for each in (record, *sub_tasks))),
        array=records.Array(number, task) if task else None,
        user=record.user,
        name=record.name,
        account=record.account,
        slots=record.slots,
        gpus=gpus if record.slots == 1 or not gpus else None,  # the request may count for each slot, host or job
        submitted_at=record.submitted_at,
        started_at=record.started_at,
        ended_at=record.ended_at,
        time_limit_s=values.whole_seconds(limit.group(1)) if limit else None,
        outcome=record.outcome,
        exit_status=record.exit_status,
        usage=record.usage,
        native={
            "project": record.project,
            "queue": instance,
            "master_queue": instance,
            "failed": record.failed,
            "category": record.category,
        },
    )


def _with_sub_tasks(accounted: Iterable[accounting.Record]) -> Iterator[_WithSubTasks]:
    """Each run with one sub-task for each further queue instance, where those ended first."""
    waiting: "collections.OrderedDict[str, List[accounting.Record]]" = collections.OrderedDict()
    for record in accounted:
        if not record.sub_task:
            own = waiting.pop(record.job_id, ())
            yield record, [each for each in own if (each.ended_at or 0) >= (record.started_at or 0)]
            continue
        others = [each for each in waiting.get(record.job_id, ()) if each.host != record.host]
        waiting[record.job_id] = [*others, record]
        if len(waiting) > _JOBS_KEPT:
            waiting.popitem(last=False)


def _last_runs(accounted: Iterable[accounting.Record], end_at: Optional[int] = None) -> Iterator[records.Job]:
    """A job that failed may be run again, so it is held back. One that was rescheduled has not finished."""
    failed: "collections.OrderedDict[Tuple[str, Optional[int]], _WithSubTasks]" = collections.OrderedDict()
    for record, sub_tasks in _with_sub_tasks(accounted):
        job = (record.job_id, record.submitted_at)
        failed.pop(job, None)
        if not (record.ended_at and record.outcome) or (end_at and record.ended_at >= end_at):
            continue
        if not record.failed:
            yield _job(record, sub_tasks)
            continue
        failed[job] = (record, sub_tasks)
        if len(failed) > _JOBS_KEPT:
            yield _job(*failed.popitem(last=False)[1])
    yield from (_job(*each) for each in failed.values())


def _number_in(line: str) -> str:
    if line[0] == "{":
        return "".join(_JSON_NUMBER.findall(line)[:1])
    return "".join(line.split(":", 6)[5:6])


def _ended_before(line: str, at: int) -> bool:
    """Only where that is plain to see."""
    end = "".join(line.split(":", 11)[10:11])
    return line[0] != "{" and len(end) in (10, 13) and end.isdecimal() and int(end[:10]) < at


class GridEngineHistory(job_history.JobHistory):
    def __init__(self, reader: gridengine_reader.GridEngineReader) -> None:
        self._reader = reader

    def _records(self, paths: Sequence[str], is_wanted: Callable[[str], bool]) -> Iterator[accounting.Record]:
        for reply in self._reader.accounting_files.files(paths, recent=False):
            yield from accounting.read_records(reply, self._reader.notes.skip_malformed, is_wanted)

    def numbered(self, numbers: Collection[str], paths: Sequence[str]) -> Iterator[records.Job]:
        return _last_runs(self._records(paths, lambda line: _number_in(line) in numbers))

    def ended_within(self, window: records.Window, query: records.Query) -> Iterator[records.Job]:
        accounted = self._records(window.paths, lambda line: not _ended_before(line, window.start_at))
        return _last_runs(accounted, window.end_at)
