# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Why a job waits: what a scheduler finds in its way, and the rest of the cluster in which to look that up."""

import bisect
import collections
import itertools
from typing import Callable, Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import host_names, job_ids, records, rules

CAUSES = (
    *("limit", "license", "reservation", "nodes", "resources", "priority"),
    *("dependency", "hold", "begin_time", "queue", "unknown"),
)
MOST_BLOCKING_JOBS = 20


_Whole = Tuple[Optional[str], str]  # a job's server and number, which an array shares with its tasks


class Obstacle(NamedTuple):
    cause: str  # one of CAUSES
    words: Optional[str] = None  # a whole sentence, where the scheduler's package knows best what to say
    limit: Optional[rules.Limit] = None
    requested: Optional[float] = None
    jobs: Optional[Sequence[str]] = None  # those in its way. None has them, and any nodes, looked up by the cause
    demand: Optional[records.Demand] = None
    nodes: Optional[Sequence[str]] = None  # those that it could use. None stands for all of its queues'
    reservation: Optional[str] = None
    start_at: Optional[int] = None
    never: bool = False  # waiting will not help. Only a scheduler's own code can know that
    may_be_reserved: bool = False  # the scheduler gives this cause also where a reservation is in the way
    unseen: Optional[str] = None  # a whole sentence on the evidence that is missing


def exceeds(requested: Optional[float], limit: rules.Limit) -> bool:
    return (requested or 0) > limit.maximum


def first_ids(jobs: Iterable[records.Job]) -> List[str]:
    ids: Dict[str, None] = {}
    for job in jobs:
        ids[job.id] = None
        if len(ids) == MOST_BLOCKING_JOBS:
            break
    return list(ids)


def _place(job: records.Job) -> int:
    """Of jobs with the same priority, the one with the lower number goes first."""
    number = job_ids.key_of(job.id).number
    return int(number) if number.isdecimal() else 0


class OtherJobs:
    """What explanations need of all the jobs of a listing. Only those on nodes are kept whole."""

    def __init__(self, needs_all_dependencies: Callable[[records.Job], bool]) -> None:
        self.on_nodes: List[records.Job] = []
        self._needs_all = needs_all_dependencies
        self._states: Dict[_Whole, Dict[str, str]] = collections.defaultdict(dict)
        self._dependants: Dict[_Whole, List[_Whole]] = collections.defaultdict(list)
        self._never: Set[_Whole] = set()
        self._servers: List[Optional[str]] = []
        self._lines: Dict[str, List[Tuple[float, int, str, int]]] = collections.defaultdict(list)
        self._counts: Dict[str, List[int]] = {}

    def _whole(self, job_id: str, is_listed: bool = False) -> _Whole:
        """A dependency may leave its server out, or spell it in another way. It then means the first."""
        key = job_ids.key_of(job_id)
        server = key.server and host_names.short_name(key.server)
        if is_listed and server not in self._servers:
            self._servers.append(server)
        return server if server in self._servers else next(iter(self._servers), None), key.number

    def noting(self, jobs: Iterable[records.Job]) -> Iterator[records.Job]:
        for job in jobs:
            whole = self._whole(job.id, is_listed=True)
            self._states[whole][job.id] = job.outcome or job.state
            if job.state in records.ON_NODE_STATES:
                self.on_nodes.append(job._replace(usage=None))
            elif job.problem == "never_runnable":
                self._never.add(whole)
            elif job.state == "queued" and not job.limited and job.priority is not None:
                for queue in job.queues:
                    self._lines[queue].append((-job.priority, _place(job), job.id, job.task_count))
            elif job.dependencies and self._needs_all(job):
                for needed in job.dependencies:
                    self._dependants[self._whole(needed)].append(whole)
            yield job

    def state_of(self, job_id: str) -> Optional[str]:
        """Of an array, that of the tasks that have not ended. A finished job has its outcome."""
        rows = self._states.get(self._whole(job_id), {})
        if job_id in rows:
            return rows[job_id]
        states = set(rows.values())
        return " or ".join(sorted(states.intersection(records.JOB_STATES) or states)) or None

    def tasks_on_nodes(self, job_id: str) -> List[str]:
        return [
            task for task, state in self._states.get(self._whole(job_id), {}).items() if state in records.ON_NODE_STATES
        ]

    def never_runs(self, job_id: str) -> bool:
        """Also where it needs, through any chain of dependencies, a job that never runs."""
        if self._dependants:
            pending = list(self._never)
            while pending:
                found = self._dependants.pop(pending.pop(), [])
                self._never.update(found)
                pending += found
            self._dependants.clear()
        return self._whole(job_id) in self._never

    def ahead_of(self, job: records.Job, queue: str) -> Tuple[int, List[str]]:
        """The number of jobs that could start and rank higher, and the first of them."""
        line = self._lines[queue]
        if queue not in self._counts:
            line.sort()
            self._counts[queue] = [0, *itertools.accumulate(count for *_place, count in line)]
        place = bisect.bisect_left(line, (-(job.priority or 0), _place(job)))
        return self._counts[queue][place], [entry[2] for entry in line[: min(place, MOST_BLOCKING_JOBS)]]


class Surroundings(NamedTuple):
    """Each listing is read at its first use and only once. It raises SchedulerError where it can't be."""

    now: int
    others: OtherJobs
    nodes: Callable[[], List[records.Node]]
    reservations: Callable[[], List[records.Reservation]]
    sees_all_jobs: bool
