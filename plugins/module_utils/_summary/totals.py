# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The sums of one group of runs. A run leaves twelve bytes behind, so that a million fit in little memory."""

import array
import collections
import itertools
import math
import operator
from typing import Any, Counter, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, run_columns, snapshot

PEAK = "maxvmem"  # the one value that is neither summed nor divided

_LACKS = {key: 1 << bit for bit, key in enumerate(itertools.product(("raw", "scaled"), records.USAGE_NAMES))}
_FAILED = 1 << len(_LACKS)
_JOBS_IN_ONE_BIN = 30000
_BINS = 61

_Key = Tuple[str, str]  # such as raw and cpu


class Entries(NamedTuple):
    """What totals need of runs. Many values share a column, and many are 0 throughout, so each is summed just once."""

    jobs: Sequence[int]  # a hash for each run's job
    marks: Sequence[int]  # a bit for each value that the run lacks, and one for its failure
    wait_s: run_columns.Column
    columns: Sequence[run_columns.Column]
    keys: Sequence[Sequence[_Key]]  # the values that each column holds
    zeros: Mapping[_Key, float]

    def in_order(self, rows: Sequence[int]) -> "Entries":
        jobs, marks, wait_s, *columns = run_columns.picked([self.jobs, self.marks, self.wait_s, *self.columns], rows)
        return self._replace(jobs=jobs, marks=marks, wait_s=wait_s, columns=columns)


def entries_of(runs: run_columns.Runs) -> Entries:
    shared: Dict[Tuple[int, bool], Tuple[run_columns.Column, List[_Key]]] = {}
    all_lack = _FAILED - 1
    for side, columns in (("raw", runs.raw), ("scaled", runs.scaled), ("use", runs.use)):
        for name, column in columns.items():
            shared.setdefault((id(column), name == PEAK), (column, []))[1].append((side, name))
            all_lack &= ~_LACKS.get((side, name), 0)
    marks = list(map((all_lack, all_lack | _FAILED).__getitem__, runs.failed))
    summed, summed_keys, zeros = [], [], {}
    for column, keys in shared.values():
        amount = sum(column)
        if amount == 0:
            zeros.update(dict.fromkeys(keys, amount))
            continue
        if math.isnan(amount):
            lacks = (0, sum(_LACKS.get(key, 0) for key in keys))
            marks = list(map(operator.or_, marks, map(lacks.__getitem__, map(math.isnan, column))))
        summed.append(column)
        summed_keys.append(keys)
    jobs = list(map(hash, zip(runs.job_id, runs.submitted_at)))
    return Entries(jobs=jobs, marks=marks, wait_s=runs.wait_s, columns=summed, keys=summed_keys, zeros=zeros)


def _known(column: run_columns.Column) -> run_columns.Column:
    return list(itertools.filterfalse(math.isnan, column))


class _Jobs:
    """A job's runs may lie far apart, so each run's job is noted with its mark.

    A dictionary of a million jobs would be too large, so many jobs are spread over bins, which are counted in turn.
    """

    __slots__ = ("_bins", "_counts")

    def __init__(self) -> None:
        self._counts: Optional[Counter[int]] = None
        self._bins = [(array.array("q"), array.array("I"))]

    def add(self, jobs: Sequence[int], marks: Sequence[int]) -> None:
        self._counts = None
        if len(self._bins) == 1:
            own_jobs, own_marks = self._bins[0]
            own_jobs.fromlist(list(jobs))
            own_marks.fromlist(list(marks))
            if len(own_jobs) <= _JOBS_IN_ONE_BIN:
                return
            jobs, marks = own_jobs, own_marks
            self._bins = [(array.array("q"), array.array("I")) for _bin in range(_BINS)]
        bins = self._bins
        for job, mark in zip(jobs, marks):
            own_jobs, own_marks = bins[job % _BINS]
            own_jobs.append(job)
            own_marks.append(mark)

    def add_later(self, other: "_Jobs") -> None:
        for jobs, marks in other._bins:
            self.add(jobs, marks)

    def by_mark(self) -> Counter[int]:
        if self._counts is not None:
            return self._counts
        counts = self._counts = collections.Counter()
        for jobs, marks in self._bins:
            if len(set(jobs)) == len(jobs):
                counts.update(marks)
                continue
            last = dict(zip(jobs, marks))  # the last run decides the outcome
            if len({mark | _FAILED for mark in set(marks)}) > 1:
                for job, mark in zip(jobs, marks):
                    last[job] |= mark & ~_FAILED
            counts.update(last.values())
        return counts


class Totals:
    __slots__ = ("_is_empty", "_jobs", "_longest_wait_s", "_parts", "_sums", "_wait_s", "_waits")

    def __init__(self, parts: Optional[Mapping[Any, "Totals"]] = None) -> None:
        """`parts` get the same runs, with each job in just one of them. Its jobs are then not noted a second time."""
        self._parts = parts
        self._sums: Dict[_Key, float] = {}
        self._jobs = _Jobs()
        self._is_empty = True
        self._waits = 0
        self._wait_s: float = 0
        self._longest_wait_s: float = 0

    def add(self, entries: Entries, rows: slice = slice(None)) -> None:
        if self._parts is None:
            self._jobs.add(entries.jobs[rows], entries.marks[rows])
        self._is_empty = False
        sums = self._sums
        if not entries.zeros.keys() <= sums.keys():
            self._sums = sums = {**entries.zeros, **sums}
        for keys, column in zip(entries.keys, entries.columns):
            own = column[rows]
            amount = sum(own)
            if math.isnan(amount):
                own = _known(own)
                if not own:
                    continue
                amount = sum(own)
            if keys[0][1] == PEAK:
                peak = max(own)
                for key in keys:
                    sums[key] = max(peak, sums.get(key, 0))
            else:
                for key in keys:
                    sums[key] = sums.get(key, 0) + amount
        self._add_waits(entries.wait_s[rows])

    def _add_waits(self, column: run_columns.Column) -> None:
        waits = _known(column) if math.isnan(sum(column)) else column
        self._waits += len(waits)
        self._wait_s += sum(waits)
        self._longest_wait_s = max(self._longest_wait_s, *waits, 0)

    def add_earlier(self, other: "Totals") -> None:
        """`other` has the runs before these, and is of no use afterwards."""
        other._jobs.add_later(self._jobs)
        self._jobs = other._jobs
        self._is_empty = self._is_empty and other._is_empty
        for key, amount in other._sums.items():
            own = self._sums.get(key, 0)
            self._sums[key] = max(own, amount) if key[1] == PEAK else own + amount
        self._waits += other._waits
        self._wait_s += other._wait_s
        self._longest_wait_s = max(self._longest_wait_s, other._longest_wait_s)

    def sum_of(self, side: str, name: str) -> Optional[float]:
        if (side, name) in self._sums:
            return round(self._sums[side, name], 6)
        return 0 if self._is_empty else None

    def record(self) -> snapshot.UsageTotals:
        counts = [each for part in (self._parts or {(): self}).values() for each in part._jobs.by_mark().items()]

        def having(bit: int) -> int:
            return sum(count for mark, count in counts if mark & bit)

        return snapshot.UsageTotals(
            jobs=sum(count for _mark, count in counts),
            failed_jobs=having(_FAILED),
            missing={
                side: {name: having(_LACKS[side, name]) for name in records.USAGE_NAMES} for side in ("raw", "scaled")
            },
            raw={name: self.sum_of("raw", name) for name in records.USAGE_NAMES},
            scaled={name: self.sum_of("scaled", name) for name in records.USAGE_NAMES},
        )

    def _efficiency(self, resource: str) -> Optional[float]:
        held = self._sums.get(("use", f"{resource}_held"))
        return round(self._sums["use", f"{resource}_used"] / held, 4) if held else None

    def ratings(self) -> records.Data:
        return {
            "mean_wait_s": round(self._wait_s / self._waits) if self._waits else None,
            "max_wait_s": round(self._longest_wait_s) if self._waits else None,
            "cpu_efficiency": self._efficiency("cpu"),
            "memory_efficiency": self._efficiency("memory"),
            "gpu_efficiency": self._efficiency("gpu"),
        }
