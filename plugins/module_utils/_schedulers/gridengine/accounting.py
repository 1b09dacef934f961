# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The runs of Grid Engine's jobs: from qstat while they run, and then from the accounting files."""

import contextlib
import functools
import re
from typing import Collection, Dict, Iterable, Iterator, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import accounting as contract, asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    host_names,
    job_ids,
    records,
    run_columns,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    reader as gridengine_reader,
    run_log,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import (
    accounting,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import (
    accounted_runs,
    endings,
    finished,
    usage,
)

_LIVE_FILES = ("/accounting", "/accounting.jsonl")


def _of_this_run(run: records.Run) -> records.Run:
    """A value without a raw one may include an earlier run, which has its own record. `vmem` is no amount used."""
    names = [name for name in run.raw if name != "vmem"]
    return run._replace(raw={name: run.raw[name] for name in names}, scaled={name: run.scaled[name] for name in names})


class GridEngineAccounting(contract.Accounting):
    reader: gridengine_reader.GridEngineReader
    is_in_files = True

    def running_runs(self) -> Iterator[records.Run]:
        reader, states = self.reader, ("running", "suspended")
        running = [job for job in reader.jobs(records.Query(detail=True, states=states)) if job.state in states]
        hosts = reader.notes.optional("the hosts' usage_scaling", reader.qmaster.all_hosts) or {}
        for job in reader.detailed(running):
            yield usage.running_run(job, hosts, reader.source.now)

    def unaccounted_runs(self) -> Dict[str, records.Run]:
        return {job_id: _of_this_run(run) for job_id, run in super().unaccounted_runs().items()}

    def _require_accounting(self) -> records.Data:
        """Returns the settings, or nothing where they can't be read. A stopped qmaster must not use up the time."""
        settings: records.Data = {}
        with contextlib.suppress(errors.SchedulerError):
            self.reader.qmaster.event_clients()
            settings = self.reader.notes.optional("the configuration", self.reader.config) or {}
        if re.search(r"(?i)\baccounting=(false|0)", str(settings.get("reporting_params"))):
            raise errors.NoAccounting("Accounting is off. Set accounting=true in reporting_params (`qconf -mconf`).")
        return settings

    def finished_runs(self, window: records.Window) -> Iterator[records.Run]:
        """Sums use `columns`, so this is asked only for the runs that have just ended."""
        settings = self._require_accounting()
        accounted = self.reader.accounting_files.records(recent=True)
        try:
            yield from finished.runs_in(each for each in accounted if window.start_at <= (each.ended_at or 0))
        except errors.SchedulerError as error:
            # On the qmaster's host no file means that no job has ended since it was installed or rotated.
            is_master = host_names.is_among(self.reader.client.cell().qmaster or "", self.reader.source.host_names())
            if not (settings and is_master and error.kind == "absent"):
                raise

    def last_runs(self, numbers: Collection[str]) -> Iterable[records.Run]:
        masters = (record for record in self.reader.accounting_files.records(recent=True) if not record.sub_task)
        own = (record for record in masters if job_ids.key_of(record.job_id).number in numbers)
        return {record.job_id: finished.run_of(record, record) for record in own}.values()

    def numbered_jobs(self, numbers: Collection[str], paths: Sequence[str]) -> Iterator[records.Job]:
        files = self.reader.accounting_files
        return finished.jobs_in(files.records(paths, is_wanted=lambda line: accounting.number_in(line) in numbers))

    def ended_jobs(self, window: records.Window, query: records.Query) -> Iterator[records.Job]:
        files = self.reader.accounting_files
        accounted = files.records(
            window.paths, is_wanted=lambda line: not accounting.ended_for_good_before(line, window.start_at)
        )
        return finished.jobs_in(accounted, window.end_at)

    def lost_runs(self, window: records.Window) -> Iterator[records.Run]:
        """A run that was lost may have no end. The qmaster notes its start, or else its submission."""
        self._require_accounting()
        accounted = self.reader.accounting_files.records(
            window.paths, is_wanted=lambda line: not accounting.ran_through(line)
        )
        for record in (each for each in accounted if not each.sub_task and endings.cause_of(each) == "node_failure"):
            yield finished.run_of(record, record)._replace(
                ended_at=record.ended_at or record.started_at or record.submitted_at
            )

    def _scaling(self) -> accounted_runs.HostScaling:
        try:
            self.reader.qmaster.event_clients()  # a stopped qmaster must not use up the time for reading the file
            hosts = self.reader.qmaster.all_hosts()
        except errors.SchedulerError as error:
            self.reader.notes.warn(f"Scaled values are null, because the hosts' usage_scaling can't be read: {error}")
            return accounted_runs.HostScaling(None, scales_wallclock=False)
        # Son of Grid Engine and its ancestors have no usage value of that name. Univa's 8.2 and all later ones do.
        has_factor = any(host and "wallclock" in (host.usage_scaling or ()) for host in hosts.values())
        is_old = not has_factor or re.match(r"[56]\.|8\.[01]\.|20[0-9]{2}\.11", self.reader.qmaster.version() or "8.1.")
        return accounted_runs.HostScaling(hosts, scales_wallclock=not is_old)

    def _log(self, window: records.Window, keys: Collection[str], running: Collection[str] = ()) -> run_log.RunLog:
        scaling = self._scaling()
        self._require_accounting()
        return run_log.RunLog(self.reader.accounting_files, window, keys, scaling, running)

    def columns(self, window: records.Window, keys: Collection[str]) -> Iterator[run_columns.Runs]:
        return self._log(window, keys).whole(self.reader.notes)

    def overlapping_columns(
        self, window: records.Window, edges: Sequence[int], keys: Collection[str]
    ) -> Iterator[run_columns.Runs]:
        running = self.unaccounted_runs()
        return contract.with_running(self._log(window, keys, running).whole(self.reader.notes), running)

    def halves(self, window: records.Window, keys: Collection[str]) -> Optional[contract.Halves]:
        """A job that has ended since the listing is at the end of the live file, so that must be in the second half."""
        sizes = asking.unless_absent(lambda: self.reader.accounting_files.sizes(window.paths)) or []
        cut = sum(size for _path, size in sizes) // 2
        if cut < run_log.SMALLEST_HALF or (window.clip and not sizes[-1][0].endswith(_LIVE_FILES)):
            return None
        running = self.unaccounted_runs() if window.clip else {}
        log = self._log(window, keys, running)
        second = contract.with_running(log.after(cut, self.reader.notes), running)
        return contract.Halves(functools.partial(log.before, cut), second)
