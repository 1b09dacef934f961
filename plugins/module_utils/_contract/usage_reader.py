# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What usage_info asks of a scheduler beyond its reader. The defaults make do with the reader alone."""

import itertools
from typing import Collection, Dict, Iterator, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    capacity as capacity_model,
    errors,
    records,
    run_columns,
)


class UsageReader:
    def __init__(self, reader: readers.Reader, keys: Collection[str]) -> None:
        """`keys` are those of `group_by` that the sums need. A reader may leave the others empty."""
        self.reader = reader
        self.keys = keys

    def require_controller(self) -> None:
        error = self.reader.probe().error
        if error:
            raise error

    def finished(self, window: records.Window) -> Iterator[run_columns.Runs]:
        """At least the runs that ended in the window. With `window.clip`, also those that began in it or before."""
        return run_columns.in_columns(self.reader.finished_usage(window))

    def running(self) -> Dict[str, records.Run]:
        """By id, the runs that accounting does not hold yet, as if they ended now."""
        try:
            self.require_controller()
            runs = [run for run in self.reader.running_usage() if run.started_at]
            identity = self.reader.notes.optional("the scheduler's settings", self.reader.identity)
        except errors.SchedulerError as error:
            self.reader.notes.warn(f"Jobs that are still running are left out, so usage may be too low: {error}")
            return {}
        if identity and identity.partial_view:
            self.reader.notes.warn("Other users' running jobs are hidden, so usage is too low. Use `become: true`.")
        return {run.job_id: run._replace(ended_at=max(self.reader.source.now, run.started_at or 0)) for run in runs}

    def overlapping(self, window: records.Window, edges: Sequence[int]) -> Iterator[run_columns.Runs]:
        """At least the runs that reach into the window, running or not. They will be cut at these edges."""
        running = self.running()
        return with_running(self.finished(window), running)

    def slots_of(self, node: records.Node) -> Optional[int]:
        return node.cpus.total

    def capacity(self, window: records.Window) -> capacity_model.Capacity:
        self.require_controller()
        slots = list(map(self.slots_of, self.reader.nodes(records.Query())))
        if not any(slots):
            raise errors.SchedulerError("absent", "No node tells how many slots it has.")
        note = f"Capacity rests on today's nodes, which have {sum(filter(None, slots))} slots. Down time is not known."
        if None in slots:
            note += f" It leaves out {slots.count(None)} node(s) whose size is not known."
        configured = capacity_model.Span(start_at=window.start_at, end_at=window.end_at, slots=sum(filter(None, slots)))
        return capacity_model.Capacity(configured=[configured], down=None, basis="current_nodes", note=note)


def with_running(finished: Iterator[run_columns.Runs], running: Dict[str, records.Run]) -> Iterator[run_columns.Runs]:
    """A job may end between the listing and the reading of the records. It then counts by its record alone."""
    left = dict(running)
    for runs in finished:
        for job_id, ended_at in itertools.compress(
            zip(runs.job_id, runs.ended_at), map(left.__contains__, runs.job_id)
        ):
            if ended_at > (running[job_id].started_at or 0):
                del left[job_id]
        yield runs
    yield from run_columns.in_columns(left.values())
