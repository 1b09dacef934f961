# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finished jobs and their runs, from single records of accounting."""

import collections
from typing import Dict, Iterable, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import accounting
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import endings

_JOBS_KEPT = 20000
_RUNS_KEPT = 100

_WithSubTasks = Tuple[accounting.Record, Sequence[accounting.Record]]


def _job(runs: endings.Runs, sub_tasks: Sequence[accounting.Record]) -> records.Job:
    record = runs.last
    number, _dot, task = record.job_id.partition(".")
    gpus = accounting.gpus(record.category)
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
        time_limit_s=endings.time_limit_s(record),
        outcome="failed"
        if record.outcome == "timeout" and endings.cause_of(record) == "out_of_memory"
        else record.outcome,
        exit_status=record.exit_status,
        usage=record.usage,
        details=runs,
        native={
            "project": record.project,
            "queue": instance,
            "master_queue": instance,
            "failed": record.failed,
            "category": record.category,
        },
    )


def _without_master(sub_tasks: Sequence[accounting.Record]) -> Iterator[Tuple[accounting.Record, accounting.Record]]:
    return ((sub_task, sub_tasks[0]._replace(outcome=None)) for sub_task in sub_tasks)


def _with_masters(accounted: Iterable[accounting.Record]) -> Iterator[Tuple[accounting.Record, accounting.Record]]:
    """Each record with that of its job. A sub-task has a submission time of its own, and mostly ends first."""
    waiting: "collections.OrderedDict[str, List[accounting.Record]]" = collections.OrderedDict()
    masters: "collections.OrderedDict[str, accounting.Record]" = collections.OrderedDict()
    for record in accounted:
        if not record.sub_task:
            if record.slots > 1 or record.job_id in waiting:
                yield from ((sub_task, record) for sub_task in waiting.pop(record.job_id, ()))
                masters[record.job_id] = record
                if len(masters) > _JOBS_KEPT:
                    masters.popitem(last=False)
            yield record, record
            continue
        master = masters.get(record.job_id)
        if master and (record.started_at or 0) <= (master.ended_at or 0):
            yield record, master
        else:
            waiting.setdefault(record.job_id, []).append(record)
            if len(waiting) > _JOBS_KEPT:  # a file may lack the masters' records, and memory must not grow with it
                yield from _without_master(waiting.popitem(last=False)[1])
    for sub_tasks in waiting.values():  # their jobs still run
        yield from _without_master(sub_tasks)


def run_of(record: accounting.Record, master: accounting.Record) -> records.Run:
    """A run with where and how it ended, but without what it used."""
    return records.Run(
        job_id=record.job_id,
        user=record.user,
        nodes=((record.host, record.slots),),
        submitted_at=master.submitted_at,
        started_at=record.started_at,
        ended_at=record.ended_at,
        outcome=master.outcome,
        cause="launch_failure"
        if master.failed and master.outcome and not master.started_at
        else endings.cause_of(master),
        exit_status=master.exit_status,
    )


def runs_in(accounted: Iterable[accounting.Record]) -> Iterator[records.Run]:
    return (run_of(record, master) for record, master in _with_masters(accounted))


def _with_sub_tasks(accounted: Iterable[accounting.Record]) -> Iterator[_WithSubTasks]:
    """Each master's record, with one sub-task for each host on which they ended before it."""
    by_host: Dict[str, accounting.Record] = {}
    previous = None
    for record, master in _with_masters(accounted):
        by_host, previous = by_host if master is previous else {}, master
        if record is master:
            yield record, list(by_host.values())
        elif (record.ended_at or 0) >= (master.started_at or 0):
            by_host[record.host] = record


def jobs_in(accounted: Iterable[accounting.Record], end_at: Optional[int] = None) -> Iterator[records.Job]:
    """A job that failed may be run again, so it is held back. One that was rescheduled has not finished.

    A job that was lost or never started has no end, so it lies in no window, and the qmaster may still have it.
    """
    held: "collections.OrderedDict[Tuple[str, Optional[int]], Tuple[endings.Runs, Sequence[accounting.Record]]]"
    held = collections.OrderedDict()

    def finished(runs: endings.Runs, sub_tasks: Sequence[accounting.Record]) -> List[records.Job]:
        ended_at = runs.last.ended_at
        counts = not (end_at and ended_at >= end_at) if ended_at else not end_at and endings.cause_of(runs.last)
        return [_job(runs, sub_tasks)] if counts and runs.last.outcome else []

    for record, sub_tasks in _with_sub_tasks(accounted):
        job = (record.job_id, record.submitted_at)
        before = held.pop(job, None) or held.pop((record.job_id, None), None)  # `qmod -rj` notes no submission
        runs = endings.Runs(record, [*before[0].earlier[-_RUNS_KEPT:], before[0].last] if before else ())
        if not record.failed:
            yield from finished(runs, sub_tasks)
            continue
        held[job] = (runs, sub_tasks)
        if len(held) > _JOBS_KEPT:
            yield from finished(*held.popitem(last=False)[1])
    for each in held.values():
        yield from finished(*each)
