# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The queues in which jobs wait although nothing explains it, each judged by when a job last started there."""

import collections
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import (
    fit,
    jobs as job_summary,
    queues as queue_summary,
)

_MOST_DEMANDS_TRIED = 200


class Cluster(NamedTuple):
    """A field is None where it was not read."""

    now: int
    queues: Optional[Sequence[records.Queue]]
    nodes: Optional[Sequence[records.Node]]
    has_blocking_limit: Optional[bool]


def _is_plain(demand: Optional[records.Demand]) -> bool:
    return demand is None or not (demand.gpus or demand.features or demand.hosts or demand.excluded)


class _Stalls:
    def __init__(self, tally: job_summary.JobTally, cluster: Cluster) -> None:
        self._tally = tally
        self._cluster = cluster
        self._members = queue_summary.members_by_queue(cluster.nodes or ())
        self._free: Dict[str, fit.FreeNodes] = {}
        self._last_move_at: Dict[str, int] = collections.defaultdict(int)
        self._active: Set[str] = set()  # the queues that have a job at work
        for kind in tally.kinds:
            for name in kind.first.queues:
                self._last_move_at[name] = max(self._last_move_at[name], kind.last_move_at)
                if kind.first.state in ("running", "suspended", "unknown"):
                    self._active.add(name)
        # Nodes also show the jobs that are hidden from this user.
        starting = {name for job in tally.in_transit for name in job.nodes}
        booting = {node.name for node in cluster.nodes or () if "booting" in node.conditions}
        self._busy = {node.name for node in cluster.nodes or () if node.cpus.used and node.name not in starting}
        self._busy |= booting | {name for name in starting if tally.on_node[name] > 1 and self._active}
        self._stuck = [job for job in tally.in_transit if job.since_at and booting.isdisjoint(job.nodes)]
        self._anything_runs = bool(self._active or self._busy)

    def _names(self, queue: str) -> Set[str]:
        return {node.name for node in self._members[queue]}

    def _has_busy_nodes(self, queue: str) -> bool:
        if not self._members[queue]:
            return self._anything_runs
        return queue in self._active or not self._busy.isdisjoint(self._names(queue))

    def _fits(self, kind: job_summary.Kind, queue: str) -> bool:
        if queue not in self._free:
            self._free[queue] = fit.FreeNodes(self._members[queue])
        return kind.first.demand is not None and self._free[queue].fit(kind.first.demand)

    def _crowded_queues(self, waiting: Mapping[str, Sequence[job_summary.Kind]]) -> Set[str]:
        """The queues that share nodes with a job that waits for busy ones. Free nodes may be kept for that job."""
        awaited: Set[str] = set()
        crowded = set()
        for name, kinds in waiting.items():
            for_room = [kind for kind in kinds if kind.is_eligible and not kind.first.limited]
            if self._has_busy_nodes(name) and (
                len(for_room) > _MOST_DEMANDS_TRIED or not all(self._fits(kind, name) for kind in for_room)
            ):
                crowded.add(name)
                awaited |= self._names(name)
        return crowded | {name for name in waiting if awaited and not awaited.isdisjoint(self._names(name))}

    def _is_reserved(self, queue: str) -> bool:
        return queue_summary.is_reserved(self._members[queue])

    def _is_explained(self, kind: job_summary.Kind, crowded: Set[str], reserved: Set[str]) -> bool:
        job, has_blocking_limit = kind.first, self._cluster.has_blocking_limit
        if job.was_requeued:  # a job that was preempted finds no room
            return self._anything_runs and not any(self._fits(kind, name) for name in job.queues)
        if job.queues and reserved.issuperset(job.queues):
            return False
        if job.at_limit and has_blocking_limit:
            return False
        if job.at_limit == "budget" and has_blocking_limit is False:
            return True
        return self._anything_runs if job.limited else not crowded.isdisjoint(job.queues)

    def _is_ordinary(self, job: records.Job) -> bool:
        """Whether what stops this job would stop any. A limit does so only if it holds for everybody."""
        return _is_plain(job.demand) and not (job.at_limit and self._cluster.has_blocking_limit is False)

    def _takes_ordinary_jobs(self, queue: str, seconds: int) -> bool:
        """Without a default queue, an ordinary job can go wherever jobs still start."""
        defaults = [each.name for each in self._cluster.queues or () if each.default and each.kind == "execution"]
        if defaults:
            return queue in defaults
        return self._cluster.now - max(self._last_move_at.values(), default=0) >= seconds

    def _quiet_s(self, queue: str) -> int:
        """A busy cluster is empty for a moment between two large jobs."""
        any_end_at = 0 if self._anything_runs and self._members[queue] else self._tally.last_end_at
        sharing = {name for node in self._members[queue] for name in node.queues}
        moved_at = max(any_end_at, *(self._last_move_at[name] for name in (queue, *sharing)))
        return max(0, self._cluster.now - moved_at)

    def _of_waiting(self, queue: str, kinds: Sequence[job_summary.Kind]) -> snapshot.Stall:
        commonest = max(kinds, key=lambda kind: kind.jobs).first
        waited_s = max(0, self._cluster.now - min(kind.since_at or self._cluster.now for kind in kinds))
        seconds = min(waited_s, self._quiet_s(queue))
        users = {user for kind in kinds for user in kind.users} - {None}
        ordinary = {user for kind in kinds if self._is_ordinary(kind.first) for user in kind.users} - {None}
        return snapshot.Stall(
            queue=queue or None,
            count=sum(kind.jobs for kind in kinds),
            users=len(users) or None,
            seconds=seconds,
            reason="a requeue after each start" if commonest.was_requeued else commonest.waits_for,
            example=commonest.id,
            # One user's jobs may wait for a reason of their own.
            stops_ordinary_jobs=len(ordinary) > 1 and self._takes_ordinary_jobs(queue, seconds),
        )

    def _of_stuck(self, queue: str, jobs: Sequence[records.Job]) -> snapshot.Stall:
        oldest = min(jobs, key=lambda job: job.since_at or 0)
        seconds, users = max(0, self._cluster.now - (oldest.since_at or 0)), {job.user for job in jobs} - {None}
        stops_all = len(users) > 1 and self._quiet_s(queue) >= seconds and self._takes_ordinary_jobs(queue, seconds)
        return snapshot.Stall(
            queue=queue or None,
            count=len(jobs),
            users=len(users) or None,
            seconds=seconds,
            reason=snapshot.IN_TRANSIT,
            example=oldest.id,
            stops_ordinary_jobs=stops_all,
        )

    def rows(self) -> Iterator[snapshot.Stall]:
        waiting: Dict[str, List[job_summary.Kind]] = collections.defaultdict(list)
        for kind in self._tally.kinds:
            for name in (kind.first.queues or ("",)) if kind.is_eligible or kind.first.was_requeued else ():
                waiting[name].append(kind)
        crowded, reserved = self._crowded_queues(waiting), set(filter(self._is_reserved, waiting))
        for name, kinds in waiting.items():
            unexplained = [kind for kind in kinds if not self._is_explained(kind, crowded, reserved)]
            if unexplained:
                yield self._of_waiting(name, unexplained)
        stuck: Dict[str, List[records.Job]] = collections.defaultdict(list)
        for job in self._stuck:
            stuck[next(iter(job.queues), "")].append(job)
        yield from (self._of_stuck(name, jobs) for name, jobs in stuck.items())


def stalls(tally: job_summary.JobTally, cluster: Cluster) -> List[snapshot.Stall]:
    """The longest comes first. Waiting behind busy nodes, or at a limit above 0, is no stall."""
    return sorted(_Stalls(tally, cluster).rows(), key=lambda row: (-row["seconds"], row["queue"] or ""))
