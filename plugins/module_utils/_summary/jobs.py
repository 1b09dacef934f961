"""Everything that summaries need from a job listing, in one pass and in memory that does not grow with it."""

import collections
from typing import Counter, Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model.caps import capped
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    JOB_PROBLEMS,
    ON_NODE_STATES,
    PENDING_STATES,
    Job,
    JobCensus,
    JobLimit,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    JobLimitFacts,
    JobsSection,
    PendingReason,
    ProblemJobs,
    StateCounts,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.states import add_jobs, no_jobs

STUCK_AFTER_S = 300


class _Kind:
    """Jobs that are alike for every summary. The first of them stands for all."""

    __slots__ = ("first", "jobs", "since_at")

    def __init__(self, first: Job) -> None:
        self.first = first
        self.jobs = 0
        self.since_at = first.since_at


class Digest(NamedTuple):
    counts: StateCounts
    pending_reasons: List[PendingReason]
    pending_reasons_count: int
    oldest_queued_s: Optional[int]
    oldest_runnable_s: Optional[int]


class JobTally:
    def __init__(self, jobs: Iterable[Job], now: int, max_items: int) -> None:
        self._now = now
        self._max_items = max_items
        self._problems = {name: ProblemJobs(count=0, ids=[]) for name in JOB_PROBLEMS}
        self._active_arrays: Dict[str, int] = collections.defaultdict(int)
        self.on_node: Counter[str] = collections.Counter()
        self.unknown_states: Set[str] = set()
        kinds: Dict[Tuple[object, ...], _Kind] = {}
        for job in jobs:
            state, since_at, problem = job.state, job.since_at, job.problem
            key = state, tuple(job.queues), job.waits_for, job.limited
            kind = kinds.get(key)
            if kind is None:
                kind = kinds[key] = _Kind(job)
            elif since_at and (not kind.since_at or since_at < kind.since_at):
                kind.since_at = since_at
            kind.jobs += job.task_count
            if state in ON_NODE_STATES:
                for node in job.nodes:
                    self.on_node[node] += 1
                if state == "exiting" and since_at and now - since_at >= STUCK_AFTER_S:
                    problem = "stuck_exiting"
            elif state == "unknown":
                self.unknown_states.add(job.native_state)
            if problem:
                self._note(problem, job)
            if job.array and state != "completed":
                self._active_arrays[job.array.job_id] += job.task_count
        self._kinds = list(kinds.values())
        self._by_queue: Dict[str, List[_Kind]] = collections.defaultdict(list)
        for alike in self._kinds:
            for queue in set(alike.first.queues):
                self._by_queue[queue].append(alike)

    def _note(self, problem: str, job: Job) -> None:
        entry = self._problems[problem]
        entry["count"] += job.task_count
        if not self._max_items or len(entry["ids"]) < self._max_items:
            entry["ids"].append(job.id)

    def _oldest_s(self, kinds: Iterable[_Kind], state: str) -> Optional[int]:
        times = [kind.since_at for kind in kinds if kind.first.state == state and kind.since_at]
        return max(0, self._now - min(times)) if times else None

    def _digest(self, kinds: Sequence[_Kind]) -> Digest:
        counts = no_jobs()
        reasons: Dict[str, PendingReason] = {}
        for kind in kinds:
            job = kind.first
            add_jobs(counts, job.state, kind.jobs)
            if job.state in PENDING_STATES and job.waits_for:
                row = PendingReason(reason=job.waits_for, count=0, example=job.id)
                reasons.setdefault(job.waits_for, row)["count"] += kind.jobs
        ranked = sorted(reasons.values(), key=lambda row: (-row["count"], row["reason"]))
        return Digest(
            counts=counts,
            pending_reasons=capped(ranked, self._max_items),
            pending_reasons_count=len(ranked),
            oldest_queued_s=self._oldest_s(kinds, "queued"),
            oldest_runnable_s=self._oldest_s((kind for kind in kinds if not kind.first.limited), "queued"),
        )

    def of_queue(self, name: str) -> Digest:
        return self._digest(self._by_queue.get(name, []))

    def census(self) -> JobCensus:
        unfinished = sum(kind.jobs for kind in self._kinds if kind.first.state != "completed")
        return JobCensus(
            listed=sum(kind.jobs for kind in self._kinds),
            unfinished=unfinished,
            unfinished_submissions=unfinished - sum(self._active_arrays.values()) + len(self._active_arrays),
        )

    def section(self, limit: Optional[JobLimit]) -> JobsSection:
        whole = self._digest(self._kinds)
        return JobsSection(
            counts=whole.counts,
            pending_reasons=whole.pending_reasons,
            pending_reasons_count=whole.pending_reasons_count,
            oldest_queued_s=whole.oldest_queued_s,
            oldest_exiting_s=self._oldest_s(self._kinds, "exiting"),
            problems=self._problems,
            limit=JobLimitFacts(setting=limit.setting, max=limit.maximum, used=limit.used) if limit else None,
        )
