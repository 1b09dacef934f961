# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finished jobs from each schedd's history, which forgets its oldest jobs without a word."""

from typing import Collection, Iterable, Iterator, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import accounting
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import (
    clients,
    reader as htcondor_reader,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.formats import ads
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.mapping import jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_RECENT_JOBS = "2000"


class HtcondorAccounting(accounting.Accounting):
    is_in_files = True
    tells_own_reach = True
    reader: htcondor_reader.HtcondorReader

    def _history(self, schedd: str, *filters: str) -> Iterator[ads.Ad]:
        argv = ("condor_history", "-name", schedd, *filters)
        call = clients.listing(replies.narrowed("history.json", [schedd]), argv, jobs.FOR_DETAIL)
        # A recording keeps the whole history under one name, so that it can answer for any window.
        whole = clients.listing(call.name, argv[:3], jobs.FOR_DETAIL).argv
        return self.reader.client.ads(call._replace(widest=whole))

    def _jobs(self, found: Iterable[ads.Ad], schedd: str) -> Iterator[records.Job]:
        return (jobs.job_of(ad, schedd, self.reader.source.now, is_history=True) for ad in found)

    def _warn_if_forgotten(self, schedd: str, start_at: int, oldest_at: int) -> None:
        """It does so unless the history still has a job from before the window."""
        filters = ("-match", "1", "-constraint", f"EnteredCurrentStatus < {start_at}")
        if oldest_at >= start_at and not any(
            job.ended_at and job.ended_at < start_at for job in self._jobs(self._history(schedd, *filters), schedd)
        ):
            self.reader.notes.warn(
                f"The history of {schedd} begins only at {wording.moment(oldest_at)}, so earlier jobs may be missing. "
                "MAX_HISTORY_LOG and HISTORY_HELPER_MAX_HISTORY set how far back it reaches."
            )

    def _ended(self, window: records.Window, query: records.Query) -> Iterator[records.Job]:
        """A job that stayed in the queue is filed late, so the scan can't stop at the first old one."""
        if window.paths:
            raise errors.InputError("HTCondor's history is read through its schedds. Remove `accounting_paths`.")
        for schedd in (each.name for each in self.reader.answering(query._replace(ids=()))):
            if window.recent:
                yield from self._jobs(
                    self._history(
                        schedd,
                        "-match",
                        _RECENT_JOBS,
                        "-since",
                        f"EnteredCurrentStatus < {window.start_at}",
                    ),
                    schedd,
                )
                continue
            oldest_at = 0
            filters = ("-constraint", f"EnteredCurrentStatus >= {window.start_at}")
            for job in self._jobs(self._history(schedd, *filters), schedd):
                oldest_at = min(filter(None, (oldest_at, job.ended_at)), default=0)
                yield job
            if oldest_at:
                self._warn_if_forgotten(schedd, window.start_at, oldest_at)

    def running_runs(self) -> Iterator[records.Run]:
        listed = self.reader.jobs(records.Query(detail=True))
        return (jobs.run_of(job, self.reader.source.now) for job in listed if job.state in ("running", "suspended"))

    def finished_runs(self, window: records.Window) -> Iterator[records.Run]:
        return (jobs.run_of(job, self.reader.source.now) for job in self._ended(window, records.Query()))

    def ended_jobs(self, window: records.Window, query: records.Query) -> Iterator[records.Job]:
        return (jobs.with_detail(job, self.reader.source.now) for job in self._ended(window, query))

    def numbered_jobs(self, numbers: Collection[str], paths: Sequence[str]) -> Iterator[records.Job]:
        self.reader.notes.hides_finished_jobs = bool(self.reader.pool.silence())
        for schedd in self.reader.answering():
            found = self._history(schedd.name, *htcondor_reader.constraint_for(numbers))
            own = (ad for ad in found if str(ad.whole("clusterid")) in numbers)
            yield from (jobs.with_detail(job, self.reader.source.now) for job in self._jobs(own, schedd.name))

    def last_runs(self, numbers: Collection[str]) -> Iterable[records.Run]:
        return [jobs.run_of(job, self.reader.source.now) for job in self.numbered_jobs(numbers, ())]

    def lost_runs(self, window: records.Window) -> Iterator[records.Run]:
        raise errors.Unsupported("tell which jobs a node has lost, because its history keeps only a job's last run")
