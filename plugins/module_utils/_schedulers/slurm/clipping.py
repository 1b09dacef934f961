# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs that reach into a window, as `sacct --truncate` counts them."""

import bisect
import collections
from typing import Dict, Iterable, Iterator, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import reader as slurm_reader, runaways
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import runs as run_mapping

_ALLOCATED = ("wallclock", "slot_seconds", "gpu_seconds", "billing")


def _as_if_ended(run: records.Run, now: int) -> records.Run:
    """Accounting has the CPU time and the memory of only those steps that have ended, so these are not known yet."""
    raw, scaled = ({name: side[name] for name in _ALLOCATED if name in side} for side in (run.raw, run.scaled))
    counted_until = (run.started_at or now) + int(raw["wallclock"])
    return run._replace(ended_at=max(counted_until, now) if run.paused else counted_until, raw=raw, scaled=scaled)


def _part(run: records.Run, truncated: records.Run) -> records.Run:
    """What it held is as accounting tells it for the period. What it used is shared by the time that it could run."""
    share = truncated.raw["wallclock"] / run.raw["wallclock"] if run.raw["wallclock"] else 0

    def side(whole: Mapping[str, float], held: Mapping[str, float]) -> Dict[str, float]:
        return {
            name: held[name] if name in _ALLOCATED else value * share if name == "cpu" else value
            for name, value in whole.items()
        }

    def shared(pair: Optional[Tuple[float, float]]) -> Optional[Tuple[float, float]]:
        return pair and (pair[0] * share, pair[1] * share)

    return run._replace(
        started_at=truncated.started_at,
        ended_at=truncated.ended_at,
        eligible_at=run.eligible_at if truncated.started_at == run.started_at else None,
        outcome=run.outcome if truncated.ended_at == run.ended_at else None,
        raw=side(run.raw, truncated.raw),
        scaled=side(run.scaled, truncated.scaled),
        cpu_use=shared(run.cpu_use),
        memory_use=shared(run.memory_use),
    )


def _periods(run: records.Run, edges: Sequence[int]) -> range:
    first, last = bisect.bisect_right(edges, run.started_at or 0) - 1, bisect.bisect_left(edges, run.ended_at or 0)
    return range(max(first, 0), min(last, len(edges) - 1))


def _truncated(
    database: interface.Database, ids: Sequence[str], start_at: int, end_at: int
) -> Dict[Tuple[str, Optional[int]], records.Run]:
    """By id and start. Of a run that ended as the period began and its successor, the successor is kept."""
    window = records.Window(start_at, end_at - 1)
    found = [row for portion in interface.in_portions(ids) for row in database.truncated_runs(portion, window)]
    found.sort(key=lambda row: row.ended_at or 0)
    return {(row.accounted_id, row.started_at): run_mapping.run_of(row) for row in found}


def _in_parts(database: interface.Database, runs: Sequence[records.Run], edges: Sequence[int]) -> List[records.Run]:
    """Only `sacct --truncate` knows when a job was suspended. It is asked once for each period."""
    within: Dict[int, List[records.Run]] = collections.defaultdict(list)
    for run in runs:
        for period in _periods(run, edges):
            within[period].append(run)
    parts = []
    for period, own in sorted(within.items()):
        truncated = _truncated(database, sorted({run.job_id for run in own}), edges[period], edges[period + 1])
        for run in own:
            found = truncated.get((run.job_id, max(run.started_at or 0, edges[period])))
            if not found:
                raise errors.SchedulerError("parse", f"`sacct --truncate` does not list job {run.job_id}.")
            parts.append(_part(run, found))
    return parts


def overlapping_runs(
    reader: slurm_reader.SlurmReader, accounted: Iterable[records.Run], window: records.Window, edges: Sequence[int]
) -> Iterator[records.Run]:
    open_runs: List[records.Run] = []
    paused: Dict[str, List[records.Run]] = {}
    for told in accounted:
        is_open = not told.ended_at
        if is_open and not (told.started_at and told.nodes and told.started_at < window.end_at):
            continue  # it waits, or it began too late
        run = _as_if_ended(told, reader.source.now) if is_open else told
        open_runs += [run] if is_open else []
        periods = _periods(run, edges) if run.paused else range(0)
        is_inside = len(periods) == 1 and edges[0] <= (run.started_at or 0) and (run.ended_at or 0) <= edges[-1]
        if periods and (is_open or not is_inside):
            paused.setdefault(run.job_id, []).append(run)
        elif run.job_id in paused:
            paused[run.job_id].append(run._replace(paused=False))  # a job's runs keep their order
        else:
            yield run
    held = [run for runs in paused.values() for run in runs]
    suspended = [run for run in held if run.paused]
    try:
        yield from _in_parts(reader.backend.database, suspended, edges)
    except errors.SchedulerError as error:
        jobs = wording.plural(len(suspended), "suspended job")
        reader.notes.warn(f"The usage of {jobs} is spread evenly from start to end: {error}")
        yield from suspended
    yield from (run for run in held if not run.paused)
    if open_runs:
        runaways.warn_of_runaways(reader, open_runs, window)
