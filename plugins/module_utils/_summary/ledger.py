"""Sums runs into groups. A record leaves twelve bytes behind, so that a million fit in little memory."""

import array
import collections
from typing import Counter, Dict, FrozenSet, Iterable, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.hostlists import natural_key
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import USAGE_NAMES, Data, Run, Window
from ansible_collections.hpc.scheduler.plugins.module_utils._model.scaling import HostFactors, scale_usage
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import UsageTotals

GROUPINGS = ("user", "account", "project", "queue", "node", "job")
MAX_GROUPS = 100000

_Values = Mapping[str, float]
_FAILED = 1 << 2 * len(USAGE_NAMES)
_JOBS_AT_ONCE = 150000


class _Account:
    """A job's runs may lie far apart, so each run's job is noted, with a bit for each value that it lacked."""

    __slots__ = ("jobs", "marks", "raw", "scaled")

    def __init__(self) -> None:
        self.raw: Dict[str, float] = {}
        self.scaled: Dict[str, float] = {}
        self.jobs = array.array("q")
        self.marks = array.array("I")

    def add(self, job: int, mark: int, raw: _Values, scaled: _Values) -> None:
        self.jobs.append(job)
        self.marks.append(mark)
        for sums, values in ((self.raw, raw), (self.scaled, scaled)):
            for name, value in values.items():
                if name not in sums:
                    sums[name] = value
                elif name != "maxvmem":
                    sums[name] += value
                elif value > sums[name]:
                    sums[name] = value

    def _jobs_by_mark(self) -> Counter[int]:
        parts = len(self.jobs) // _JOBS_AT_ONCE + 1
        bins = [(array.array("q"), array.array("I")) for _part in range(parts)]
        for job, mark in zip(self.jobs, self.marks):
            jobs, marks = bins[job % parts]
            jobs.append(job)
            marks.append(mark)
        counts: Counter[int] = collections.Counter()
        for jobs, marks in bins:
            merged: Dict[int, int] = {}
            for job, mark in zip(jobs, marks):
                merged[job] = merged.get(job, 0) & ~_FAILED | mark  # the last run decides the outcome
            counts.update(merged.values())
        return counts

    def record(self) -> UsageTotals:
        counts = self._jobs_by_mark()

        def having(bit: int) -> int:
            return sum(count for mark, count in counts.items() if mark & bit)

        def sums(side: _Values) -> Dict[str, Optional[float]]:
            nothing = None if counts else 0
            return {name: round(side[name], 6) if name in side else nothing for name in USAGE_NAMES}

        def lacking(shift: int) -> Dict[str, int]:
            return {name: having(1 << shift + bit) for bit, name in enumerate(USAGE_NAMES)}

        return UsageTotals(
            jobs=sum(counts.values()),
            failed_jobs=having(_FAILED),
            missing={"raw": lacking(0), "scaled": lacking(len(USAGE_NAMES))},
            raw=sums(self.raw),
            scaled=sums(self.scaled),
        )


def _part(values: _Values, share: float) -> _Values:
    """A peak is not divided."""
    if share == 1:
        return values
    return {name: value if name == "maxvmem" else value * share for name, value in values.items()}


def _shares(run: Run) -> Sequence[Tuple[Optional[str], float]]:
    slots = sum(count for _node, count in run.nodes)
    return [(node, count / slots if slots else 1 / len(run.nodes)) for node, count in run.nodes] or [(None, 1)]


class Ledger:
    def __init__(self, group_by: Sequence[str], factors: Optional[HostFactors] = None) -> None:
        self._group_by = list(dict.fromkeys(group_by))
        self._columns = [Run._fields.index({"job": "job_id", "node": "nodes"}.get(by, by)) for by in self._group_by]
        self._node_column = self._group_by.index("node") if "node" in self._group_by else None
        self._factors = factors
        self._total = _Account()
        self._groups: Dict[Tuple[Optional[str], ...], _Account] = {}
        self._lacking: Dict[FrozenSet[str], int] = {}
        self.runs = 0

    def _lacks(self, values: _Values) -> int:
        names = frozenset(values)
        if names not in self._lacking:
            self._lacking[names] = sum(1 << bit for bit, name in enumerate(USAGE_NAMES) if name not in names)
        return self._lacking[names]

    def _rescaled(self, run: Run, factors: _Values) -> _Values:
        for name in factors:
            if name in run.scaled and name not in run.raw:
                raise InputError(
                    f"`scaling` needs raw values, and the scheduler tells {name} of job {run.job_id} only with its "
                    f"own factors applied. Remove the factor for {name}, or scale a value whose `raw` is not null."
                )
        return scale_usage(run.raw, factors)

    def _group(self, key: Tuple[Optional[str], ...]) -> _Account:
        if key not in self._groups:
            if len(self._groups) >= MAX_GROUPS:
                raise InputError(f"More than {MAX_GROUPS:,} groups. Shorten the window, or group by less.")
            self._groups[key] = _Account()
        return self._groups[key]

    def add(self, run: Run) -> None:
        self.runs += 1
        job = hash((run.job_id, run.submitted_at))
        key: List[Optional[str]] = [run[column] for column in self._columns]  # type: ignore[misc]
        by_node = self._factors is not None or self._node_column is not None
        for node, share in _shares(run) if by_node else ((None, 1),):
            scaled = run.scaled if self._factors is None else self._rescaled(run, self._factors.of(node))
            mark = self._lacks(run.raw) | self._lacks(scaled) << len(USAGE_NAMES) | (_FAILED if run.failed else 0)
            raw, scaled = _part(run.raw, share), _part(scaled, share)
            self._total.add(job, mark, raw, scaled)
            if self._node_column is not None:
                key[self._node_column] = node
            if key:
                self._group(tuple(key)).add(job, mark, raw, scaled)

    def add_finished(self, runs: Iterable[Run], window: Window) -> Optional[int]:
        """Add those that ended in the window. Returns the earliest end of all."""
        first_at = None
        for run in runs:
            ended_at = run.ended_at
            if ended_at:
                if first_at is None or ended_at < first_at:
                    first_at = ended_at
                if window.start_at <= ended_at < window.end_at:
                    self.add(run)
        return first_at

    def total(self) -> UsageTotals:
        return self._total.record()

    def groups(self) -> List[Data]:
        keys = sorted(self._groups, key=lambda key: [natural_key(part or "") for part in key])
        return [{**dict(zip(self._group_by, key)), **self._groups[key].record()} for key in keys]
