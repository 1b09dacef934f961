# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs divided by time or by node, and scaled by the user's factors."""

import bisect
import functools
import itertools
import math
import operator
from typing import Callable, Dict, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, run_columns, scaling
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import totals


def _divided(runs: run_columns.Runs, divide: Callable[[run_columns.Column], run_columns.Column]) -> run_columns.Runs:
    made: Dict[int, run_columns.Column] = {}

    def side(columns: Mapping[str, run_columns.Column]) -> Dict[str, run_columns.Column]:
        for name, column in columns.items():
            if name != totals.PEAK and id(column) not in made:
                made[id(column)] = divide(column)
        return {name: column if name == totals.PEAK else made[id(column)] for name, column in columns.items()}

    return runs._replace(raw=side(runs.raw), scaled=side(runs.scaled), use=side(runs.use))


def ended_between(runs: run_columns.Runs, edges: Sequence[int]) -> Tuple[run_columns.Runs, Sequence[int]]:
    """The runs that ended from the first edge up to the last, and for each the number of its period."""
    start, end = edges[0], edges[-1]
    if min(runs.ended_at) < max(start, 1) or max(runs.ended_at) >= end:
        runs = run_columns.taken(runs, [row for row, at in enumerate(runs.ended_at) if at and start <= at < end])
    if len(edges) == 2:
        return runs, [0] * len(runs.ended_at)
    return runs, list(map(bisect.bisect_right, itertools.repeat(edges[1:]), runs.ended_at))


def _share(value: float, part: int, whole: int) -> float:
    """Whole numbers stay whole where they can, so that the parts of slot seconds add up exactly."""
    return value * part // whole if isinstance(value, int) and not value * part % whole else value * part / whole


def cut_at(runs: run_columns.Runs, edges: Sequence[int]) -> Tuple[run_columns.Runs, Sequence[int]]:
    """A part for each period that a run reaches into, and the number of that period.

    Values are spread evenly over the run's time. Its wait belongs to its first part, and its failure to its last.
    """
    start, end = edges[0], edges[-1]
    if (
        len(edges) == 2
        and min(runs.started_at) >= max(start, 1)
        and start <= min(runs.ended_at) <= max(runs.ended_at) < end
    ):
        return runs, [0] * len(runs.ended_at)
    rows: List[int] = []
    periods: List[int] = []
    cuts: List[Tuple[int, int, int, int, int]] = []  # the part's row, its start and end, and those of its run
    for row, (began, ended) in enumerate(zip(runs.started_at, runs.ended_at)):
        since = began if 0 < began < ended else ended  # a run that took no time is at its end
        period = bisect.bisect_right(edges, since) - 1
        if since >= end or not ended:
            continue
        if period >= 0 and ended <= edges[period + 1]:
            rows.append(row)
            periods.append(period)
            continue
        for each in range(max(period, 0), min(bisect.bisect_left(edges, ended), len(edges) - 1)):
            cuts.append((len(rows), max(since, edges[each]), min(ended, edges[each + 1]), since, ended))
            rows.append(row)
            periods.append(each)
    parts = run_columns.taken(runs, rows)
    if not cuts:
        return parts, periods

    def divide(column: run_columns.Column) -> run_columns.Column:
        values = list(column)
        for row, first, last, since, ended in cuts:
            values[row] = _share(values[row], last - first, ended - since)
        return values

    starts, ends, waits, failed = list(parts.started_at), list(parts.ended_at), list(parts.wait_s), list(parts.failed)
    for row, first, last, since, ended in cuts:
        starts[row], ends[row] = first, last
        waits[row] = waits[row] if first == since else run_columns.UNKNOWN
        failed[row] = failed[row] and last == ended
    return _divided(parts, divide)._replace(started_at=starts, ended_at=ends, wait_s=waits, failed=failed), periods


def _shares(nodes: run_columns.Placement) -> Sequence[Tuple[Optional[str], float]]:
    slots = sum(count for _node, count in nodes)
    return [(node, count / slots if slots else 1 / len(nodes)) for node, count in nodes] or [(None, 1)]


def by_node(runs: run_columns.Runs) -> Tuple[run_columns.Runs, Sequence[int]]:
    """A part for each node of a run, by its slots there, and the row that the part came from."""
    if max(map(len, runs.nodes)) <= 1:
        return runs, range(len(runs.nodes))
    rows, nodes, shares = zip(
        *(
            (row, () if node is None else ((node, 1),), share)
            for row, placement in enumerate(runs.nodes)
            for node, share in _shares(placement)
        )
    )

    def divide(column: run_columns.Column) -> run_columns.Column:
        return [value if share == 1 else value * share for value, share in zip(column, shares)]

    return _divided(run_columns.taken(runs, rows), divide)._replace(nodes=nodes), rows


class Rescaling:
    """The user's factors in place of the scheduler's."""

    def __init__(self, factors: scaling.HostFactors) -> None:
        self._factors = factors
        self._of = functools.lru_cache(maxsize=4096)(self._mean_factors)

    def _mean_factors(self, nodes: run_columns.Placement) -> Mapping[str, float]:
        shares = [(self._factors.of(node), share) for node, share in _shares(nodes)]
        means = {}
        for name in {name for own, _share in shares for name in own}:
            distinct = {own.get(name, 1) for own, _share in shares}
            is_plain = name == totals.PEAK or len(distinct) == 1
            means[name] = max(distinct) if is_plain else sum(own.get(name, 1) * share for own, share in shares)
        return means

    def applied(self, runs: run_columns.Runs) -> run_columns.Runs:
        factors = list(map(self._of, runs.nodes))
        scaled = dict(runs.raw)
        for name in sorted(set(itertools.chain.from_iterable(factors))):
            raw = runs.raw.get(name) or [run_columns.UNKNOWN] * len(factors)
            if math.isnan(sum(raw)):
                for job_id, own, value, told in zip(runs.job_id, factors, raw, runs.scaled.get(name, ())):
                    if name in own and math.isnan(value) and not math.isnan(told):
                        raise errors.InputError(
                            f"`scaling` needs raw values, and the scheduler tells {name} of job {job_id} only with "
                            f"its own factors applied. Remove the factor for {name}, or scale a value whose `raw` is "
                            "not null."
                        )
            scaled[name] = list(map(operator.mul, raw, [own.get(name, 1) for own in factors]))
        return runs._replace(scaled=scaled)
