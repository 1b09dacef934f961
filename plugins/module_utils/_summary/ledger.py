# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Sums runs into groups."""

import collections
import functools
import heapq
import itertools
from typing import Any, Callable, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    hostlists,
    periods as periods_model,
    records as records_model,
    run_columns,
    scaling,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import run_parts, totals as totals_summary

GROUPINGS = ("user", "account", "project", "queue", "node", "job", "qos", *periods_model.CALENDAR_UNITS)
RATINGS = ("mean_wait_s", "max_wait_s", "cpu_efficiency", "memory_efficiency", "gpu_efficiency")
MAX_GROUPS = 100000

_Key = Tuple[Optional[str], ...]


class Order(NamedTuple):
    """The figure to sort by. Without a side, a usage value is the scaled one, or the raw one where that is null."""

    name: str
    side: Optional[str] = None


def _record(totals: totals_summary.Totals) -> records_model.Data:
    return {**totals.record(), **totals.ratings()}


def _figure(totals: totals_summary.Totals, order: Order) -> Optional[float]:
    if order.name in RATINGS:
        return totals.ratings()[order.name]  # type: ignore[no-any-return]
    if order.name in ("jobs", "failed_jobs"):
        return _record(totals)[order.name]  # type: ignore[no-any-return]
    sums = (totals.sum_of(side, order.name) for side in ([order.side] if order.side else ["scaled", "raw"]))
    return next((value for value in sums if value is not None), None)


class Groups:
    """The totals for one way of grouping."""

    def __init__(self, by: Sequence[str]) -> None:
        self.by = list(dict.fromkeys(by))
        self.totals: Dict[_Key, totals_summary.Totals] = {}

    def totals_of(self, key: _Key) -> totals_summary.Totals:
        if key not in self.totals:
            if len(self.totals) >= MAX_GROUPS:
                raise errors.InputError(f"More than {MAX_GROUPS:,} groups. Shorten the window, or group by less.")
            self.totals[key] = totals_summary.Totals()
        return self.totals[key]

    def add(self, keys: Sequence[Sequence[Optional[str]]], entries: totals_summary.Entries) -> None:
        """`keys` has a column for each of `by`."""
        rows: Dict[Any, List[int]] = collections.defaultdict(list)
        for row, key in enumerate(keys[0] if len(keys) == 1 else zip(*keys)):
            rows[key].append(row)
        ordered = entries.in_order(list(itertools.chain.from_iterable(rows.values())))
        first = 0
        for name, own in rows.items():
            self.totals_of((name,) if len(keys) == 1 else name).add(ordered, slice(first, first + len(own)))
            first += len(own)

    def records(self, order: Optional[Order] = None, limit: int = 0) -> List[records_model.Data]:
        """By name, or with the largest figure first and those without it last."""
        keys = sorted(self.totals, key=lambda key: [hostlists.natural_key(part or "") for part in key])
        if order:
            figures = {key: _figure(self.totals[key], order) for key in keys}
            keys = heapq.nsmallest(
                limit or len(keys), keys, key=lambda key: (figures[key] is None, -(figures[key] or 0))
            )
        return [{**dict(zip(self.by, key)), **_record(self.totals[key])} for key in keys[: limit or None]]


def _in_small_batches(runs: run_columns.Runs, edges: Sequence[int]) -> Iterator[run_columns.Runs]:
    """A batch of runs that each last for months would be cut into far more parts than fit in memory."""
    shortest = min((last - first for first, last in zip(edges[1:], edges[2:-1])), default=edges[-1])
    first = parts = 0
    for row, (began, ended) in enumerate(zip(runs.started_at, runs.ended_at)):
        parts += (ended - (began or ended)) // shortest
        if parts > run_columns.RUNS_AT_ONCE:
            yield run_columns.taken(runs, range(first, row + 1))
            first, parts = row + 1, 0
    if first < len(runs.ended_at):
        yield run_columns.taken(runs, range(first, len(runs.ended_at))) if first else runs


class Sums(NamedTuple):
    """What a ledger has gathered, in a form that can go to another process."""

    groups: Mapping[Tuple[str, ...], Groups]
    whole: totals_summary.Totals
    runs: int
    first_end_at: Optional[int]


class Ledger:
    """The total, and any number of groupings, from one pass over the records."""

    def __init__(
        self,
        groupings: Iterable[Sequence[str]],
        factors: Optional[scaling.HostFactors] = None,
        timeline: Optional[periods_model.Timeline] = None,
        clip: bool = False,
        only: Optional[Mapping[str, Callable[[str], bool]]] = None,
    ) -> None:
        """Without a timeline every run counts, and counts wholly. `only` has a test for some of the runs' fields."""
        self._only = {key: functools.lru_cache(maxsize=None)(test) for key, test in (only or {}).items()}
        self._groups = {tuple(by): Groups(by) for by in groupings if by}
        self._rescaling = factors and run_parts.Rescaling(factors)
        self._timeline = timeline
        self._clip = clip
        by_user = self._groups.get(("user",))  # a job has one owner, while its runs may differ in all else
        self.whole = totals_summary.Totals(parts=by_user.totals if by_user else None)
        self.runs = 0
        self.first_end_at: Optional[int] = None  # of all that were handed in

    def _entries(self, runs: run_columns.Runs) -> totals_summary.Entries:
        return totals_summary.entries_of(self._rescaling.applied(runs) if self._rescaling else runs)

    def _keys(self, by: str, runs: run_columns.Runs, periods: Sequence[int]) -> Sequence[Any]:
        if by == "node":
            return [nodes[0][0] if nodes else None for nodes in runs.nodes]
        if by in periods_model.CALENDAR_UNITS:
            names = self._timeline.names[by] if self._timeline else ()
            return [names[period] for period in periods]
        return getattr(runs, "job_id" if by == "job" else by)  # type: ignore[no-any-return]

    def _add_to(
        self, groups: Groups, runs: run_columns.Runs, periods: Sequence[int], entries: Optional[totals_summary.Entries]
    ) -> None:
        if "node" in groups.by:
            runs, rows = run_parts.by_node(runs)
            periods, entries = [periods[row] for row in rows] if periods else (), None
        groups.add([self._keys(by, runs, periods) for by in groups.by], entries or self._entries(runs))

    def _by_period(
        self, runs: run_columns.Runs, edges: Sequence[int]
    ) -> Iterator[Tuple[run_columns.Runs, Sequence[int]]]:
        if not self._clip:
            return iter([run_parts.ended_between(runs, edges)])
        return (run_parts.cut_at(batch, edges) for batch in _in_small_batches(runs, edges))

    def add(self, runs: run_columns.Runs) -> None:
        edges = self._timeline.edges if self._timeline else ()
        self.first_end_at = min(filter(None, itertools.chain(runs.ended_at, [self.first_end_at])), default=None)
        for key, test in self._only.items():
            runs = run_columns.taken(runs, [row for row, name in enumerate(getattr(runs, key)) if name and test(name)])
        if edges and runs.job_id:
            runs, _periods = (run_parts.cut_at if self._clip else run_parts.ended_between)(runs, (edges[0], edges[-1]))
        if not runs.job_id:
            return
        self.runs += len(runs.job_id)
        entries = self._entries(runs)
        self.whole.add(entries)
        dated = [groups for groups in self._groups.values() if set(groups.by) & set(periods_model.CALENDAR_UNITS)]
        for groups in self._groups.values():
            if groups not in dated:
                self._add_to(groups, runs, (), entries)
        for parts, periods in self._by_period(runs, edges) if dated else ():
            for groups in dated:
                self._add_to(groups, parts, periods, entries if parts is runs else None)

    def sums(self) -> Sums:
        return Sums(self._groups, self.whole, self.runs, self.first_end_at)

    def add_earlier(self, other: Sums) -> None:
        """`other` is from a ledger like this one, which got the runs before these."""
        for by, groups in other.groups.items():
            for key, totals in groups.totals.items():
                self._groups[by].totals_of(key).add_earlier(totals)
        self.whole.add_earlier(other.whole)
        self.runs += other.runs
        self.first_end_at = min(filter(None, (self.first_end_at, other.first_end_at)), default=None)

    def total(self) -> records_model.Data:
        return _record(self.whole)

    def groups(self, by: Sequence[str]) -> Groups:
        return self._groups.get(tuple(by)) or Groups(by)
