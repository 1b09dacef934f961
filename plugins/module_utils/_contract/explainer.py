# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a scheduler tells of why a job waits, or how it ended."""

from typing import Callable, Dict, Hashable, List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings, job_ids, records, rules, waiting


class Explainer:
    """It knows what a job's record tells on any scheduler. A scheduler overrides `queued`, and what else it knows.

    It names only what the scheduler's own words or figures prove, and makes no call for a single job.
    """

    def __init__(self, reader: readers.Reader) -> None:
        self.reader = reader
        self.others = waiting.OtherJobs(self.needs_all_dependencies)
        self._holders: Dict[Hashable, List[str]] = {}

    def needs_all_dependencies(self, job: records.Job) -> bool:
        """Whether the job needs all of its dependencies, and not just one of them."""
        return True

    def prepare(self, pending: List[records.Job]) -> None:
        """It is called once, with all the jobs that will be explained."""

    def obstacle(self, job: records.Job) -> waiting.Obstacle:
        if job.state == "held":
            held = self.held(job)
            return held._replace(never=True) if held.cause == "hold" else held
        return self.deferred(job) if job.state == "waiting" else self.queued(job)

    def held(self, job: records.Job) -> waiting.Obstacle:
        if job.dependencies and job.waits_for == "Dependency":
            return waiting.Obstacle("dependency")
        return waiting.Obstacle("hold")

    def deferred(self, job: records.Job) -> waiting.Obstacle:
        return waiting.Obstacle("begin_time")

    def queued(self, job: records.Job) -> waiting.Obstacle:
        return waiting.Obstacle("unknown")

    def endings(self, finished: Sequence[records.Job]) -> List[endings.Ending]:
        """One for each job. The jobs come from accounting, or from the controller while it still lists them."""
        return [endings.Ending() for _job in finished]

    def holders(self, key: Hashable, counts: Callable[[records.Job], object]) -> List[str]:
        """The first jobs on nodes that count against something. Many waiting jobs share one `key`."""
        if key not in self._holders:
            self._holders[key] = waiting.first_ids(filter(counts, self.others.on_nodes))
        return self._holders[key]

    def array_limit(self, job: records.Job, setting: str, maximum: float) -> waiting.Obstacle:
        tasks = self.others.tasks_on_nodes(job.id)
        limit = rules.Limit(
            scope="array",
            name=job_ids.key_of(job.id).number,
            setting=setting,
            resource="jobs",
            unit="running tasks",
            maximum=maximum,
            used=len(tasks),
        )
        return waiting.Obstacle("limit", limit=limit, requested=1, jobs=tasks[: waiting.MOST_BLOCKING_JOBS])
