# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a scheduler tells of its jobs' runs: what they used, and how they ended."""

import itertools
from typing import Callable, Collection, Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    capacity as capacity_model,
    endings,
    errors,
    records,
    run_columns,
)


class Halves(NamedTuple):
    """Runs that can be summed side by side. Reading `first` must need nothing but files."""

    first: Callable[[asking.Notes], Iterator[run_columns.Runs]]
    second: Iterator[run_columns.Runs]


class Accounting:
    """A scheduler overrides what it has. Finished runs need no controller, since accounting can outlive it."""

    is_in_files = False  # their end is then cheap to read, but older ones may have been moved away
    tells_own_reach = False  # it warns by itself where its records begin after a window's start

    def __init__(self, reader: readers.Reader) -> None:
        self.reader = reader

    def running_runs(self) -> Iterator[records.Run]:
        raise errors.Unsupported("tell what running jobs have used")

    def finished_runs(self, window: records.Window) -> Iterator[records.Run]:
        """At least the runs that ended in the window. With `window.clip`, also those that began in it or before."""
        raise errors.Unsupported("tell what finished jobs have used")

    def last_runs(self, numbers: Collection[str]) -> Iterable[records.Run]:
        """How the jobs with these numbers have just ended. What they used may be left out."""
        return ()

    def numbered_jobs(self, numbers: Collection[str], paths: Sequence[str]) -> Iterator[records.Job]:
        """The finished jobs and array tasks with these numbers, also earlier jobs that had the same number.

        Where accounting knows of a job that has not finished, that comes too.
        """
        raise errors.Unsupported("list finished jobs from accounting")

    def ended_jobs(self, window: records.Window, query: records.Query) -> Iterator[records.Job]:
        """At least the jobs that the query selects and whose last run ended in the window."""
        raise errors.Unsupported("list finished jobs from accounting")

    def outages(self, window: records.Window) -> List[endings.Outage]:
        """At least those that reach into the window. One outage may come in several parts."""
        raise errors.Unsupported("tell when nodes were out of service, because it keeps no such record")

    def lost_runs(self, window: records.Window) -> Iterator[records.Run]:
        """At least the runs that a node's failure ended in the window, each with the nodes that may be to blame."""
        return (run for run in self.finished_runs(window) if run.cause == "node_failure")

    def columns(self, window: records.Window, keys: Collection[str]) -> Iterator[run_columns.Runs]:
        """The finished runs, for sums. `keys` are those of `group_by`, and the other such fields may be left empty."""
        return run_columns.in_columns(self.finished_runs(window))

    def halves(self, window: records.Window, keys: Collection[str]) -> Optional[Halves]:
        """What `columns` gives, or with `window.clip` `overlapping_columns`. None where dividing it gains nothing."""
        return None

    def unaccounted_runs(self) -> Dict[str, records.Run]:
        """By id, the runs that accounting does not hold yet, as if they ended now."""
        try:
            self.reader.require_controller()
            runs = [run for run in self.running_runs() if run.started_at]
            identity = self.reader.notes.optional("the scheduler's settings", self.reader.identity)
        except errors.SchedulerError as error:
            self.reader.notes.warn(f"Jobs that are still running are left out, so usage may be too low: {error}")
            return {}
        if identity and identity.partial_view:
            self.reader.notes.warn("Other users' running jobs are hidden, so usage is too low. Use `become: true`.")
        return {run.job_id: run._replace(ended_at=max(self.reader.source.now, run.started_at or 0)) for run in runs}

    def overlapping_columns(
        self, window: records.Window, edges: Sequence[int], keys: Collection[str]
    ) -> Iterator[run_columns.Runs]:
        """At least the runs that reach into the window, running or not. They will be cut at these edges."""
        running = self.unaccounted_runs()
        return with_running(self.columns(window, keys), running)

    def capacity(self, window: records.Window) -> capacity_model.Capacity:
        return self.current_capacity(window)

    def current_capacity(
        self, window: records.Window, in_queue: Optional[Callable[[str], bool]] = None
    ) -> capacity_model.Capacity:
        """That of today's nodes, or of those in some queues."""
        self.reader.require_controller()
        nodes = [node for node in self.reader.nodes(records.Query()) if not in_queue or any(map(in_queue, node.queues))]
        slots = [node.cpus.total if node.slots is None else node.slots for node in nodes]
        gpus = [node.gpus.total for node in nodes if node.gpus.total is not None]
        if not any(slots):
            raise errors.SchedulerError("absent", "No node tells how many slots it has.")
        note = f"Capacity rests on today's nodes, which have {sum(filter(None, slots))} slots. Down time is not known."
        if None in slots:
            note += f" It leaves out {slots.count(None)} node(s) whose size is not known."
        configured = capacity_model.Span(window.start_at, window.end_at, sum(filter(None, slots)), sum(gpus))
        return capacity_model.Capacity(
            configured=[configured], down=None, basis="current_nodes", note=note, knows_gpus=bool(gpus)
        )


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
