# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Everything that summaries need from a job listing, in one pass. It keeps only the few jobs that stand out."""

import collections
import heapq
from typing import Counter, Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import fit, states as state_summary

STUCK_AFTER_S = 300
_MOST_DEMANDS_TRIED = 200


class Kind:
    """Jobs that are alike for every summary. The first of them stands for all."""

    __slots__ = ("first", "jobs", "last_move_at", "since_at", "users")

    def __init__(self, first: records.Job) -> None:
        self.first = first
        self.jobs = 0
        self.since_at = first.since_at
        self.last_move_at = 0  # when one of them last started or ended
        self.users: Set[Optional[str]] = set()

    @property
    def is_eligible(self) -> bool:
        """A job that can never run has a check of its own, and says nothing of the cluster."""
        return self.first.state == "queued" and not self.first.deferred and self.first.problem != "never_runnable"


class JobFigures(NamedTuple):
    counts: snapshot.StateCounts
    pending_reasons: List[snapshot.PendingReason]
    pending_reasons_count: int
    oldest_queued_s: Optional[int]
    oldest_eligible_s: Optional[int]
    oldest_runnable_s: Optional[int]


def _as_run(job: records.Job) -> records.Run:
    nodes = [(name, 1) for name in job.nodes]
    return records.Run(
        job.id, user=job.user, nodes=nodes, started_at=job.started_at, ended_at=job.since_at, outcome=job.outcome
    )


class JobTally:
    def __init__(self, jobs: Iterable[records.Job], now: int) -> None:
        self._now = now
        self._problems = {
            name: snapshot.ProblemJobs(count=0, ids=[], user=None, reason=None) for name in records.JOB_PROBLEMS
        }
        self._active_arrays: Dict[str, int] = collections.defaultdict(int)
        self.on_node: Counter[str] = collections.Counter()
        self.unknown_states: Set[str] = set()
        self.in_transit: List[records.Job] = []
        self.ended: List[records.Run] = []
        self.last_end_at = 0
        self._exiting_untimed = False
        kinds: Dict[Tuple[object, ...], Kind] = {}
        for job in jobs:
            state, since_at, problem = job.state, job.since_at, job.problem
            key = (
                state,
                tuple(job.queues),
                job.waits_for,
                job.limited,
                job.deferred,
                problem,
                job.demand,
                job.was_requeued,
            )
            kind = kinds.get(key)
            if kind is None:
                kind = kinds[key] = Kind(job)
            elif since_at and (not kind.since_at or since_at < kind.since_at):
                kind.since_at = since_at
            kind.jobs += job.task_count
            if state == "queued" or job.was_requeued:
                kind.users.add(job.user)
            elif state == "completed":
                self.last_end_at = max(self.last_end_at, since_at or 0)
                kind.last_move_at = max(kind.last_move_at, since_at or 0)
                if since_at and job.outcome:
                    self.ended.append(_as_run(job))
            elif state in records.ON_NODE_STATES or state == "unknown":  # what is not understood may well be running
                self.on_node.update(job.nodes)
                if state == "transit":
                    self.in_transit.append(job)
                else:
                    kind.last_move_at = max(kind.last_move_at, job.started_at or 0, since_at or 0)
                if state == "unknown":
                    self.unknown_states.add(job.native_state)
                elif state == "exiting" and since_at:
                    self.last_end_at = max(self.last_end_at, since_at)
                    problem = "stuck_exiting" if now - since_at >= STUCK_AFTER_S else problem
                elif state == "exiting":
                    self._exiting_untimed = True
            if problem:
                self._note(problem, job)
            if job.array and state != "completed":
                self._active_arrays[job.array.job_id] += job.task_count
        self.kinds = list(kinds.values())
        self._by_queue: Dict[str, List[Kind]] = collections.defaultdict(list)
        for alike in self.kinds:
            for queue in set(alike.first.queues):
                self._by_queue[queue].append(alike)

    def _note(self, problem: str, job: records.Job) -> None:
        entry = self._problems[problem]
        if not entry["ids"]:
            entry["user"], entry["reason"] = job.user, (job.reason or job.waits_for or "")[:200] or None
        entry["count"] += job.task_count
        entry["ids"].append(job.id)

    def _oldest_s(self, kinds: Iterable[Kind], state: str) -> Optional[int]:
        times = [kind.since_at for kind in kinds if kind.first.state == state and kind.since_at]
        return max(0, self._now - min(times)) if times else None

    def _figures(self, kinds: Sequence[Kind]) -> JobFigures:
        counts = state_summary.no_jobs()
        reasons: Dict[str, snapshot.PendingReason] = {}
        for kind in kinds:
            job = kind.first
            state_summary.add_jobs(counts, job.state, kind.jobs)
            if job.state in records.PENDING_STATES and job.waits_for:
                row = snapshot.PendingReason(reason=job.waits_for, count=0, example=job.id)
                reasons.setdefault(job.waits_for, row)["count"] += kind.jobs
        ranked = sorted(reasons.values(), key=lambda row: (-row["count"], row["reason"]))
        return JobFigures(
            counts=counts,
            pending_reasons=ranked,
            pending_reasons_count=len(ranked),
            oldest_queued_s=self._oldest_s(kinds, "queued"),
            oldest_eligible_s=self._oldest_s((kind for kind in kinds if kind.is_eligible), "queued"),
            oldest_runnable_s=self._oldest_s((kind for kind in kinds if not kind.first.limited), "queued"),
        )

    def of_queue(self, name: str) -> JobFigures:
        return self._figures(self._by_queue.get(name, []))

    def oldest_fitting_s(self, queue: str, members: Sequence[records.Node]) -> Optional[int]:
        """Among the queue's jobs that no limit holds back and that would fit on its free nodes."""
        waiting = [
            (kind.since_at, kind.first.demand)
            for kind in self._by_queue.get(queue, ())
            if kind.is_eligible and not kind.first.limited and kind.since_at and kind.first.demand
        ]
        free = fit.FreeNodes(members if waiting else ())
        oldest = heapq.nsmallest(_MOST_DEMANDS_TRIED, waiting, key=lambda each: each[0])
        return next((max(0, self._now - since_at) for since_at, demand in oldest if free.fit(demand)), None)

    def _eligible(self) -> snapshot.EligibleJobs:
        kinds = [kind for kind in self.kinds if kind.is_eligible]
        own = self._figures(kinds)
        users = {user for kind in kinds for user in kind.users}
        commonest = own.pending_reasons[0] if own.pending_reasons else None
        return snapshot.EligibleJobs(
            count=own.counts["total"],
            users=None if users == {None} else len(users - {None}),
            oldest_s=own.oldest_queued_s,
            reason=commonest["reason"] if commonest else None,
            example=commonest["example"] if commonest else next((kind.first.id for kind in kinds), None),
        )

    def seems_stalled(self) -> bool:
        states = {kind.first.state for kind in self.kinds}
        return states.isdisjoint(("running", "transit")) and any(kind.is_eligible for kind in self.kinds)

    def census(self) -> records.JobCensus:
        unfinished = sum(kind.jobs for kind in self.kinds if kind.first.state != "completed")
        return records.JobCensus(
            listed=sum(kind.jobs for kind in self.kinds),
            unfinished=unfinished,
            unfinished_submissions=unfinished - sum(self._active_arrays.values()) + len(self._active_arrays),
        )

    def section(self, limit: Optional[records.JobLimit]) -> snapshot.JobsSection:
        whole = self._figures(self.kinds)
        return snapshot.JobsSection(
            counts=whole.counts,
            pending_reasons=whole.pending_reasons,
            pending_reasons_count=whole.pending_reasons_count,
            oldest_queued_s=whole.oldest_queued_s,
            oldest_exiting_s=self._oldest_s(self.kinds, "exiting"),
            exiting_untimed=self._exiting_untimed,
            eligible=self._eligible(),
            since_last_end_s=max(0, self._now - self.last_end_at) if self.last_end_at else None,
            stalls=None,
            stalls_count=None,
            quick_failures=None,
            quick_failures_count=None,
            problems=self._problems,
            limit=snapshot.JobLimitFacts(setting=limit.setting, max=limit.maximum, used=limit.used) if limit else None,
            only_counted=False,
        )

    def counts_section(self, limit: Optional[records.JobLimit]) -> snapshot.JobsSection:
        """Of jobs that have only a state, which is `unknown` for all that have not started."""
        section = self.section(limit)
        waiting = sum(kind.jobs for kind in self.kinds if kind.first.waits_for)
        counts: records.Data = {**section["counts"], "unknown": section["counts"]["unknown"] - waiting}
        counts.update(dict.fromkeys(records.PENDING_STATES, None if waiting else 0))
        told: records.Data = {
            "counts": counts,
            "eligible": {**dict.fromkeys(section["eligible"]), "count": None if waiting else 0},
            "problems": {
                name: {"count": None, "ids": [], "user": None, "reason": None} for name in records.JOB_PROBLEMS
            },
            "limit": section["limit"],
            "only_counted": True,
        }
        return cast(snapshot.JobsSection, {**dict.fromkeys(section), **told})
