# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Joins the records of a parallel job's sub-tasks to that of their master, so that they count as one job."""

import collections
import itertools
from typing import Any, Collection, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import run_columns
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import accounting_columns

_MOST_WAITING = 20000

_Master = Tuple[int, int, bool]  # its end, its submission and whether it failed
_Row = Tuple[Any, ...]
_STARTED, _SUBMITTED, _FAILED = map(accounting_columns.Records._fields.index, ("started_at", "submitted_at", "failed"))


def _masters(
    batches: Sequence[accounting_columns.Records], ids: Collection[str], end_at: int
) -> Dict[str, List[_Master]]:
    found: Dict[str, List[_Master]] = {}
    for records in batches:
        for row in itertools.compress(itertools.count(), map(ids.__contains__, records.job_id)):
            if not records.is_sub_task[row]:
                ended_at = records.ended_at[row]
                master = (ended_at, records.submitted_at[row], records.failed[row] and ended_at < end_at)
                found.setdefault(records.job_id[row], []).append(master)
    return found


def _master_of(started_at: int, masters: Sequence[_Master]) -> Optional[_Master]:
    """One that had ended before belongs to an earlier run, or to an earlier job of that number."""
    return next((master for master in masters if master[0] >= started_at), None)


def _joined(row: _Row, master: _Master) -> _Row:
    fields = list(row)
    _ended_at, fields[_SUBMITTED], fields[_FAILED] = master
    return tuple(fields)


def _as_records(rows: Iterable[_Row]) -> Iterator[accounting_columns.Records]:
    rest = iter(rows)
    for batch in iter(lambda: list(itertools.islice(rest, run_columns.RUNS_AT_ONCE)), []):
        yield accounting_columns.Records._make(zip(*batch))


class _Waiting:
    """The sub-tasks whose master has not come yet. A file may lack it, and memory must not grow with the file."""

    def __init__(self, running: Collection[str]) -> None:
        self.by_job: "collections.OrderedDict[str, List[_Row]]" = collections.OrderedDict()
        self._running = running

    def joined(self, masters: Dict[str, List[_Master]]) -> Iterator[_Row]:
        for job_id, own in masters.items():
            for row in self.by_job.pop(job_id, ()):
                yield _joined(row, _master_of(row[_STARTED], own) or own[-1])

    def given_up(self, keep: int) -> Iterator[_Row]:
        count = sum(map(len, self.by_job.values()))
        while count > keep:
            job_id, rows = self.by_job.popitem(last=False)
            count -= len(rows)
            if job_id not in self._running:
                yield from (_joined(row, (0, rows[0][_SUBMITTED], False)) for row in rows)


def with_masters(
    batches: Iterable[accounting_columns.Records],
    end_at: int,
    running: Collection[str] = (),
    earlier: Iterable[accounting_columns.Records] = (),
    later: Iterable[accounting_columns.Records] = (),
) -> Iterator[accounting_columns.Records]:
    """A sub-task has a submission time of its own, and mostly ends first. It gets its master's.

    It shares its master's failure, if that came before `end_at`. The sub-tasks of `running` jobs are left out,
    because those jobs' usage includes them. `earlier` and `later` are only searched for masters.
    """
    waiting = _Waiting(running)
    before = list(earlier)
    for records in batches:
        sub_tasks = list(itertools.compress(itertools.count(), records.is_sub_task)) if any(records.is_sub_task) else []
        if waiting.by_job:
            yield from _as_records(list(waiting.joined(_masters([records], waiting.by_job, end_at))))
        if sub_tasks:
            masters = _masters([*before, records], {records.job_id[row] for row in sub_tasks}, end_at)
            submitted_at, failed, held = list(records.submitted_at), list(records.failed), set()
            for row in sub_tasks:
                master = _master_of(records.started_at[row], masters.get(records.job_id[row], ()))
                if master:
                    _ended_at, submitted_at[row], failed[row] = master
                else:
                    waiting.by_job.setdefault(records.job_id[row], []).append(tuple(column[row] for column in records))
                    held.add(row)
            joined = records._replace(submitted_at=submitted_at, failed=failed)
            rows = [row for row in range(len(failed)) if row not in held]
            if rows:
                yield accounting_columns.Records._make(run_columns.picked(joined, rows)) if held else joined
            yield from _as_records(waiting.given_up(keep=_MOST_WAITING))
        else:
            yield records
        before = [records]
    for records in later if waiting.by_job else ():
        yield from _as_records(list(waiting.joined(_masters([records], waiting.by_job, end_at))))
        if not waiting.by_job:
            break
    yield from _as_records(waiting.given_up(keep=0))
