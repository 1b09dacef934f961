# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Usage within a window as `sacct --truncate` counts it, and the cluster's capacity."""

import bisect
import collections
from typing import Dict, Iterator, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import commands as commands_contract, usage_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    capacity as capacity_model,
    errors,
    records,
    run_columns,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import (
    capacity as slurm_capacity,
    finished_runs,
    reader as slurm_reader,
    runaways,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import cli, faults
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import sacct, squeue
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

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
        failed=run.failed and truncated.ended_at == run.ended_at,
        raw=side(run.raw, truncated.raw),
        scaled=side(run.scaled, truncated.scaled),
        cpu_use=shared(run.cpu_use),
        memory_use=shared(run.memory_use),
    )


def _periods(run: records.Run, edges: Sequence[int]) -> range:
    first, last = bisect.bisect_right(edges, run.started_at or 0) - 1, bisect.bisect_left(edges, run.ended_at or 0)
    return range(max(first, 0), min(last, len(edges) - 1))


class SlurmUsage(usage_reader.UsageReader):
    reader: slurm_reader.SlurmReader

    def _commands(self, what: str) -> commands_contract.Commands:
        if not isinstance(self.reader.backend, cli.CliBackend):
            raise errors.Unsupported(f"{what} with this backend. Set `backend: cli`")
        return commands_contract.Commands(self.reader.source, faults.FAULTS)

    def _truncated(
        self, ids: Sequence[str], start_at: int, end_at: int
    ) -> Dict[Tuple[str, Optional[int]], records.Run]:
        """By id and start. Of a run that ended as the period began and its successor, the successor is kept."""
        commands = self._commands("tell when a job was suspended")
        found: List[records.Run] = []
        for first in range(0, len(ids), finished_runs.IDS_AT_ONCE):
            jobs = "--jobs=" + ",".join(ids[first : first + finished_runs.IDS_AT_ONCE])
            filters = ("--allocations", "--truncate", *sacct.times(records.Window(start_at, end_at - 1)), jobs)
            call = replies.Call(
                replies.narrowed("truncated.txt", filters),
                sacct.arguments_for(squeue.delimiter(), *filters),
                has_user_filters=True,
            )
            found += sacct.read_runs(commands.ask(call), lambda _place: None)  # they were counted the first time
        return {(run.job_id, run.started_at): run for run in sorted(found, key=lambda run: run.ended_at or 0)}

    def _in_parts(self, runs: Sequence[records.Run], edges: Sequence[int]) -> List[records.Run]:
        """Only `sacct --truncate` knows when a job was suspended. It is asked once for each period."""
        within: Dict[int, List[records.Run]] = collections.defaultdict(list)
        for run in runs:
            for period in _periods(run, edges):
                within[period].append(run)
        parts = []
        for period, own in sorted(within.items()):
            truncated = self._truncated(sorted({run.job_id for run in own}), edges[period], edges[period + 1])
            for run in own:
                found = truncated.get((run.job_id, max(run.started_at or 0, edges[period])))
                if not found:
                    raise errors.SchedulerError("parse", f"`sacct --truncate` does not list job {run.job_id}.")
                parts.append(_part(run, found))
        return parts

    def _paused(self, runs: Sequence[records.Run], edges: Sequence[int]) -> Sequence[records.Run]:
        try:
            return self._in_parts(runs, edges)
        except errors.SchedulerError as error:
            self.reader.notes.warn(
                f"The usage of {wording.plural(len(runs), 'suspended job')} is spread evenly from start to end: {error}"
            )
            return runs

    def _warn_of_runaways(self, open_runs: Sequence[records.Run], window: records.Window) -> None:
        try:
            self.require_controller()
            found = runaways.runaways(self.reader, open_runs)
        except errors.SchedulerError as error:
            self.reader.notes.warn(
                f"Could not check whether the jobs that accounting shows as running still run: {error}"
            )
            return
        if found:
            seconds = sum(
                run.raw["slot_seconds"]
                / (run.raw["wallclock"] or 1)
                * max(0, min(run.ended_at or 0, window.end_at) - max(run.started_at or 0, window.start_at))
                for run in found
            )
            ids = list(dict.fromkeys(run.job_id for run in found))
            self.reader.notes.warn(
                f"Usage is too high by up to {seconds / 3600:,.1f} slot hours because of "
                f"{wording.plural(len(ids), 'runaway job')}: {wording.listed(ids)}. Accounting shows such a job as "
                "running, but the scheduler's controller does not run it. "
                "Run `sacctmgr show runawayjobs` to correct the records."
            )

    def _overlapping(self, window: records.Window, edges: Sequence[int]) -> Iterator[records.Run]:
        open_runs: List[records.Run] = []
        paused: Dict[str, List[records.Run]] = {}
        for told in self.reader.finished_usage(window):
            is_open = not told.ended_at
            if is_open and not (told.started_at and told.nodes and told.started_at < window.end_at):
                continue  # it waits, or it began too late
            run = _as_if_ended(told, self.reader.source.now) if is_open else told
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
        yield from self._paused([run for run in held if run.paused], edges)
        yield from (run for run in held if not run.paused)
        if open_runs:
            self._warn_of_runaways(open_runs, window)

    def overlapping(self, window: records.Window, edges: Sequence[int]) -> Iterator[run_columns.Runs]:
        if not self.reader.backend.lists_overlapping_runs():
            raise errors.InputError(
                "`clip` needs the jobs that ran past the window's end, which this backend does not read. "
                "Set `backend: cli`, or set `clip: false` to count each job where it ended."
            )
        return run_columns.in_columns(self._overlapping(window, edges))

    def capacity(self, window: records.Window) -> capacity_model.Capacity:
        try:
            return slurm_capacity.recorded_capacity(self._commands("read the cluster's history"), window)
        except errors.SchedulerError as error:
            today = super().capacity(window)
            return today._replace(note=f"{today.note} {error}")
