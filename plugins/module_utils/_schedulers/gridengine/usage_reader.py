# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Usage from the accounting files, and the cell's slots."""

import itertools
import re
from typing import Any, Collection, Dict, Iterable, Iterator, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import usage_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, run_columns
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import reader as gridengine_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import accounting_columns
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import (
    accounted_runs,
    sub_tasks,
)


def _in_large_batches(pieces: Iterable[accounting_columns.Records]) -> Iterator[accounting_columns.Records]:
    columns: List[List[Any]] = [[] for _field in accounting_columns.Records._fields]
    for piece in pieces:
        for column, more in zip(columns, piece):
            column.extend(more)
        if len(columns[0]) >= run_columns.RUNS_AT_ONCE:
            yield accounting_columns.Records._make(columns)
            columns = [[] for _field in accounting_columns.Records._fields]
    if columns[0]:
        yield accounting_columns.Records._make(columns)


def _of_this_run(run: records.Run) -> records.Run:
    """A value without a raw one may include an earlier run, which has its own record. `vmem` is no amount used."""
    names = [name for name in run.raw if name != "vmem"]
    return run._replace(raw={name: run.raw[name] for name in names}, scaled={name: run.scaled[name] for name in names})


class GridEngineUsage(usage_reader.UsageReader):
    reader: gridengine_reader.GridEngineReader

    def _scaling(self) -> accounted_runs.HostScaling:
        try:
            hosts = self.reader.scaling_hosts()
        except errors.SchedulerError as error:
            self.reader.notes.warn(f"Scaled values are null, because the hosts' usage_scaling can't be read: {error}")
            return accounted_runs.HostScaling(None, scales_wallclock=False)
        # Son of Grid Engine and its ancestors have no usage value of that name. Univa's 8.2 and all later ones do.
        has_factor = any(host and "wallclock" in (host.usage_scaling or ()) for host in hosts.values())
        is_old = not has_factor or re.match(r"[56]\.|8\.[01]\.|20[0-9]{2}\.11", self.reader.version() or "8.1.")
        return accounted_runs.HostScaling(hosts, scales_wallclock=not is_old)

    def finished(self, window: records.Window, running: Collection[str] = ()) -> Iterator[run_columns.Runs]:
        scaling = self._scaling()
        self.reader.require_accounting()
        replies = self.reader.accounting_files.files(window.paths, recent=False)
        names = {*self.keys, "node"} if scaling.differs_by_host else self.keys
        pieces = itertools.chain.from_iterable(
            accounting_columns.read_columns(reply, window, names, self.reader.notes) for reply in replies
        )
        return (
            accounted_runs.runs_of(batch, scaling, "node" in self.keys)
            for batch in sub_tasks.with_masters(_in_large_batches(pieces), window.end_at, running)
        )

    def running(self) -> Dict[str, records.Run]:
        return {job_id: _of_this_run(run) for job_id, run in super().running().items()}

    def overlapping(self, window: records.Window, edges: Sequence[int]) -> Iterator[run_columns.Runs]:
        running = self.running()
        return usage_reader.with_running(self.finished(window, running), running)

    def slots_of(self, node: records.Node) -> Optional[int]:
        """Jobs get slots, of which a host may have more or fewer than CPUs."""
        return int(node.native["slots"])
