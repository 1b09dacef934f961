"""Everything that summaries need from a job listing, in one pass and in memory that does not grow with it."""

import collections
from typing import Any, Counter, Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model.caps import capped
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    JOB_PROBLEMS,
    ON_NODE_STATES,
    PENDING_STATES,
    Data,
    Job,
    JobLimit,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.states import add_jobs, no_jobs

STUCK_AFTER_S = 300


class _Kind(NamedTuple):
    """Jobs that are alike for every summary."""

    state: str
    queues: Sequence[str]
    waits_for: Optional[str]
    limited: bool
    jobs: int
    example: str
    since_at: Optional[int]


class JobTally:
    def __init__(self, jobs: Iterable[Job], now: int, max_items: int) -> None:
        self._now = now
        self._max_items = max_items
        self._problems: Dict[str, Data] = {name: {"count": 0, "ids": []} for name in JOB_PROBLEMS}
        self._active_arrays: Dict[str, int] = collections.defaultdict(int)
        self.on_node: Counter[str] = collections.Counter()
        self.unknown_states: Set[str] = set()
        kinds: Dict[Tuple[Any, ...], List[Any]] = {}
        for job in jobs:
            job_id, state, native_state, queues, nodes, count, waits_for, limited, problem, since_at, array = job[:11]
            key = state, tuple(queues), waits_for, limited
            kind = kinds.get(key)
            if kind is None:
                kind = kinds[key] = [0, job_id, since_at]
            elif since_at and (not kind[2] or since_at < kind[2]):
                kind[2] = since_at
            kind[0] += count
            if state in ON_NODE_STATES:
                for node in nodes:
                    self.on_node[node] += 1
                if state == "exiting" and since_at and now - since_at >= STUCK_AFTER_S:
                    problem = "stuck_exiting"
            elif state == "unknown":
                self.unknown_states.add(native_state)
            if problem:
                self._note(problem, job_id, count)
            if array and state != "completed":
                self._active_arrays[array[0]] += count
        self._kinds = [_Kind._make((*key, *figures)) for key, figures in kinds.items()]
        self._by_queue: Dict[str, List[_Kind]] = collections.defaultdict(list)
        for alike in self._kinds:
            for queue in set(alike.queues):
                self._by_queue[queue].append(alike)

    def _note(self, problem: str, job_id: str, count: int) -> None:
        entry = self._problems[problem]
        entry["count"] += count
        if not self._max_items or len(entry["ids"]) < self._max_items:
            entry["ids"].append(job_id)

    def _oldest_s(self, kinds: Iterable[_Kind], state: str) -> Optional[int]:
        times = [kind.since_at for kind in kinds if kind.state == state and kind.since_at]
        return max(0, self._now - min(times)) if times else None

    def _digest(self, kinds: Sequence[_Kind]) -> Tuple[Data, Data]:
        counts = no_jobs()
        reasons: Dict[str, Data] = {}
        for kind in kinds:
            add_jobs(counts, kind.state, kind.jobs)
            if kind.state in PENDING_STATES and kind.waits_for:
                row = {"reason": kind.waits_for, "count": 0, "example": kind.example}
                reasons.setdefault(kind.waits_for, row)["count"] += kind.jobs
        ranked = sorted(reasons.values(), key=lambda row: (-row["count"], row["reason"]))
        return counts, {
            "pending_reasons": capped(ranked, self._max_items),
            "pending_reasons_count": len(ranked),
            "oldest_queued_s": self._oldest_s(kinds, "queued"),
        }

    def of_queue(self, name: str) -> Data:
        kinds = self._by_queue.get(name, [])
        counts, waits = self._digest(kinds)
        runnable = (kind for kind in kinds if not kind.limited)
        return {"jobs": counts, **waits, "oldest_runnable_s": self._oldest_s(runnable, "queued")}

    def section(self, limit: Optional[JobLimit]) -> Data:
        counts, waits = self._digest(self._kinds)
        return {
            "counts": counts,
            **waits,
            "oldest_exiting_s": self._oldest_s(self._kinds, "exiting"),
            "problems": self._problems,
            "limit": limit and {"setting": limit.setting, "max": limit.maximum, "used": self._used(limit, counts)},
        }

    def _used(self, limit: JobLimit, counts: Data) -> int:
        used: int = counts["total"] - (0 if limit.counts_finished else counts["completed"])
        if not limit.counts_tasks:
            used -= sum(self._active_arrays.values()) - len(self._active_arrays)
        return used
