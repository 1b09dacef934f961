# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The runs of Slurm's jobs: from the controller while they run, and then from slurmdbd."""

import functools
import itertools
import math
import re
from typing import Collection, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import accounting, asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    capacity as capacity_model,
    endings,
    errors,
    records,
    run_columns,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import (
    capacity,
    clipping,
    reader as slurm_reader,
    requeues,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import rows
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs, runs

_HIDDEN = "PrivateData hides other users' finished jobs. Use `become: true`."

_PURGE = re.compile(r"(?m)^Purge(Job|Step|Event)After += ([0-9]{1,9}) ?(hour|day|month)?")
_UNIT_S = {"hour": 3600, "day": 86400, "month": 28 * 86400}
_PURGED = {"Job": "Jobs that ended", "Step": "The CPU time of jobs that ended", "Event": "The down time of nodes"}


def _refuse_files(paths: Sequence[str]) -> None:
    if paths:
        raise errors.InputError("Slurm's accounting is a database, not files. Remove `accounting_paths`.")


class SlurmAccounting(accounting.Accounting):
    reader: slurm_reader.SlurmReader

    @property
    def _database(self) -> interface.Database:
        return self.reader.backend.database

    def running_runs(self) -> Iterator[records.Run]:
        listed = self.reader.jobs(records.Query(detail=True, states=("running", "suspended")))
        for job in self.reader.detailed(list(listed)):
            if job.state in ("running", "suspended") and job.usage:
                row = job.details._replace(ended_at=None, eligible_at=job.submitted_at, exit_status=None)
                yield runs.run_of(row)._replace(job_id=job.id)

    def _by_start(self, ids: Sequence[str], batch: int) -> Dict[Tuple[str, Optional[int]], rows.JobRow]:
        return {(row.accounted_id, row.started_at): row for row in self._database.runs_with_all_steps(ids, batch)}

    def _with_all_steps(self, window: records.Window) -> Iterator[rows.JobRow]:
        """Accounting drops the steps that lie outside a window, with their CPU time. Those jobs are read again."""
        held: Dict[str, List[rows.JobRow]] = {}
        cut_at = self._database.cut_at(window) or 0
        for row in self._database.runs(window):
            if window.allocated_only:
                yield row._replace(cpu_s=None, peak_virtual_bytes=None, peak_resident_bytes=None, busy_gpu_s=None)
                continue
            was_cut = row.started_at and row.ended_at and row.started_at < cut_at <= row.ended_at
            began_earlier = row.started_at and row.ended_at and row.started_at < window.start_at and not window.recent
            ended_later = window.clip and row.started_at and (row.ended_at or 0) > window.end_at
            if began_earlier or ended_later or was_cut or row.accounted_id in held:  # a job's runs keep their order
                held.setdefault(row.accounted_id, []).append(row)
            else:
                yield row
        for batch, ids in enumerate(interface.in_portions(list(held))):
            ask = functools.partial(self._by_start, ids, batch)
            whole = self.reader.notes.optional("the CPU time that jobs used outside the window", ask) or {}
            for row in itertools.chain.from_iterable(map(held.__getitem__, ids)):
                yield whole.get((row.accounted_id, row.started_at), row)

    @asking.asked_once
    def _has_ever_tracked_gpus(self) -> Optional[bool]:
        return self._database.has_ever_tracked_gpus()

    @asking.asked_once
    def _tracks_gpus(self) -> bool:
        """The database keeps whatever was once tracked, so the controller has the last word if it answers."""
        if self._has_ever_tracked_gpus() is False:
            return False
        try:
            return "gres/gpu" in str(self.reader.config().get("AccountingStorageTRES")).split(",")
        except errors.SchedulerError:
            return bool(self._has_ever_tracked_gpus())

    @asking.asked_once
    def _purges(self) -> Dict[str, Tuple[int, str]]:
        """For jobs, steps and events: since when slurmdbd is sure to keep them, and the setting that says so."""
        settings = self.reader.notes.optional("how long accounting keeps records", self._database.settings) or ""
        return {
            kind: (
                self.reader.source.now - int(number) * _UNIT_S[unit or "month"],
                f"Purge{kind}After={number} {unit or 'month'}s",
            )
            for kind, number, unit in _PURGE.findall(settings)
        }

    def finished_runs(self, window: records.Window) -> Iterator[records.Run]:
        _refuse_files(window.paths)
        notes = self.reader.notes
        try:
            for row, first_at in requeues.with_first_times(self._with_all_steps(window)):
                has_lost_steps = (
                    not window.recent and (row.ended_at or math.inf) < self._purges().get("Step", (0, ""))[0]
                )
                run = runs.run_of(row._replace(cpu_s=None) if has_lost_steps and not row.cpu_s else row)
                if self._tracks_gpus():
                    yield run._replace(submitted_at=first_at)
                else:
                    raw, scaled = runs.without_gpus(run.raw), runs.without_gpus(run.scaled)
                    yield run._replace(submitted_at=first_at, raw=raw, scaled=scaled)
        except errors.CommandFailed as error:
            settings = notes.optional("the settings", self.reader.config) if error.kind == "config" else None
            if settings and "slurmdbd" not in str(settings.get("AccountingStorageType")):
                raise errors.NoAccounting(str(error)) from error
            raise
        self._warn_of_purges(window, () if window.recent else _PURGED)
        self._warn_if_hidden()

    def _warn_of_purges(self, window: records.Window, kinds: Iterable[str]) -> None:
        for kind in kinds:
            since_at, setting = self._purges().get(kind, (0, ""))
            if window.start_at < since_at:
                when = wording.moment(since_at)
                self.reader.notes.warn(f"{_PURGED[kind]} before {when} may be missing, because of {setting}.")

    def _warn_if_hidden(self) -> None:
        is_private = self.reader.source.user() != "root" and self._database.hides_jobs()
        if is_private and not self.reader.notes.optional("this user's rights", self.reader.is_privileged):
            self.reader.notes.warn(_HIDDEN)

    def last_runs(self, numbers: Collection[str]) -> Iterable[records.Run]:
        return {row.accounted_id: runs.run_of(row) for row in self._database.ends(numbers)}.values()

    def _finished_jobs(self, found: Iterable[rows.JobRow]) -> Iterator[records.Job]:
        """The controller may be dead, so the database alone says whether it knows of GPUs."""
        for job in (jobs.job_of(row, detail=True) for row in found):
            is_told = self._has_ever_tracked_gpus() or job.gpus
            yield job if is_told else job._replace(gpus=None, usage=job.usage and runs.without_gpus(job.usage))
        user = self.reader.source.user()
        if user != "root" and self._database.hides_jobs() and not (user and self._database.is_operator(user)):
            self.reader.notes.hides_finished_jobs = True
            self.reader.notes.warn(_HIDDEN)

    def numbered_jobs(self, numbers: Collection[str], paths: Sequence[str]) -> Iterator[records.Job]:
        _refuse_files(paths)
        return self._finished_jobs(requeues.last_runs(self._database, numbers))

    def ended_jobs(self, window: records.Window, query: records.Query) -> Iterator[records.Job]:
        _refuse_files(window.paths)
        return self._finished_jobs(requeues.finishing(self._database, self._database.ended_runs(window, query)))

    def outages(self, window: records.Window) -> List[endings.Outage]:
        _refuse_files(window.paths)
        found = self._database.node_history(window)
        self._warn_of_purges(window, ["Event"])
        return found

    def lost_runs(self, window: records.Window) -> Iterator[records.Run]:
        for row in self._database.lost_runs(window):
            if runs.CAUSES.get(row.state) == "node_failure":
                yield runs.run_of(row._replace(nodes=[row.failed_node] if row.failed_node else row.nodes))
        self._warn_of_purges(window, ["Job"])
        self._warn_if_hidden()

    def overlapping_columns(
        self, window: records.Window, edges: Sequence[int], keys: Collection[str]
    ) -> Iterator[run_columns.Runs]:
        if not self._database.lists_overlapping_runs:
            raise errors.InputError(
                "`clip` needs the jobs that ran past the window's end, which this backend does not read. "
                "Set `backend: cli`, or set `clip: false` to count each job where it ended."
            )
        return run_columns.in_columns(clipping.overlapping_runs(self.reader, self.finished_runs(window), window, edges))

    def capacity(self, window: records.Window) -> capacity_model.Capacity:
        try:
            found = capacity.recorded_capacity(self._database.size_and_node_events(window), window)
            found = found._replace(knows_gpus=self._tracks_gpus())
            return found._replace(down=None) if window.start_at < self._purges().get("Event", (0, ""))[0] else found
        except errors.SchedulerError as error:
            today = super().capacity(window)
            return today._replace(note=f"{today.note} {error}")
