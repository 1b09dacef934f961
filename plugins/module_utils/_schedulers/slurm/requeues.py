# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of the runs in accounting have finished their jobs. The others were followed by another run."""

from typing import Collection, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import rows
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs

# A run keeps these states whether or not its job was requeued.
_MAY_GO_ON = ("NODE_FAIL", "PREEMPTED", "BOOT_FAIL")
_GOES_ON = ("REQUEUED", "RESIZING")
_REQUEUED_WITHIN_S = 3600  # the next run is submitted once the nodes have cleaned up
_HIGHEST_NUMBER = 2**32 - 3


def _continues(run: rows.JobRow, earlier: rows.JobRow) -> bool:
    if earlier.state in _GOES_ON:
        return True
    is_soon = (run.submitted_at or 0) - (earlier.ended_at or 0) <= _REQUEUED_WITHIN_S
    return earlier.state in _MAY_GO_ON and run.user == earlier.user and is_soon


def _last_runs(runs: Iterable[rows.JobRow]) -> Iterator[rows.JobRow]:
    latest: Dict[str, rows.JobRow] = {}
    for run in sorted(runs, key=lambda run: (run.submitted_at or 0, run.ended_at or float("inf"))):
        earlier = latest.get(run.accounted_id)
        if earlier and not _continues(run, earlier):
            yield earlier
        latest[run.accounted_id] = run
    yield from latest.values()


def runs_before(last: rows.JobRow, runs: Iterable[rows.JobRow]) -> List[rows.JobRow]:
    """Those of the runs with one id that belong to the same job as the last, the earliest first."""
    chain = [last]
    for run in sorted(runs, key=lambda run: (run.submitted_at or 0, run.ended_at or 0), reverse=True):
        if run is not last and (run.submitted_at or 0) <= (chain[-1].submitted_at or 0):
            if not _continues(chain[-1], run):
                break
            chain.append(run)
    return chain[:0:-1]


def with_first_times(runs: Iterable[rows.JobRow]) -> Iterator[Tuple[rows.JobRow, Optional[int]]]:
    """Each run with the first time that its job shows, which tells it from another job that had the same number."""
    going_on: Dict[str, Tuple[rows.JobRow, Optional[int]]] = {}
    for run in runs:
        earlier, first_at = going_on.pop(run.accounted_id, (None, None))
        if not (earlier and _continues(run, earlier)):
            first_at = run.eligible_at or run.started_at or run.ended_at
        if run.state in _GOES_ON or run.state in _MAY_GO_ON:
            going_on[run.accounted_id] = run, first_at
        yield run, first_at


def last_runs(database: interface.Database, numbers: Collection[str]) -> Iterator[rows.JobRow]:
    """The last run of each job with one of these numbers, finished or not."""
    for portion in interface.in_portions(sorted(number for number in numbers if 0 < int(number) <= _HIGHEST_NUMBER)):
        yield from _last_runs(database.numbered_runs(portion))


def _not_requeued(database: interface.Database, runs: Sequence[rows.JobRow]) -> Iterator[rows.JobRow]:
    ends = {(run.accounted_id, run.ended_at, run.state) for run in runs}
    last = last_runs(database, {run.own_id for run in runs})
    return (run for run in last if (run.accounted_id, run.ended_at, run.state) in ends)


def finishing(database: interface.Database, runs: Iterable[rows.JobRow]) -> Iterator[rows.JobRow]:
    """Those of the runs that finished their jobs. Accounting is asked again where the state leaves a doubt."""
    doubtful: List[rows.JobRow] = []
    for run in runs:
        if run.state in _MAY_GO_ON:
            doubtful.append(run)
        elif run.state in jobs.OUTCOMES:
            yield run
        if len(doubtful) == interface.IDS_AT_ONCE:
            yield from _not_requeued(database, doubtful)
            doubtful = []
    yield from _not_requeued(database, doubtful)
