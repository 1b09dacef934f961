# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Many runs as columns. Python sums and compares a column several times faster than it walks through records."""

import itertools
import math
import operator
from typing import Any, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records

RUNS_AT_ONCE = 8192
_RECORDS_AT_ONCE = 2048  # a `Run` with its dictionaries is far larger than a row of columns
UNKNOWN = math.nan  # it stays unknown through any arithmetic, and spoils a sum, which is how it is noticed

Column = Sequence[float]
Placement = Tuple[Tuple[str, float], ...]


class Runs(NamedTuple):
    """The fields of `Run`, each with an item for every run. No column is changed in place, so they may be shared."""

    job_id: Sequence[str]
    submitted_at: Sequence[Optional[int]]
    user: Sequence[Optional[str]]
    account: Sequence[Optional[str]]
    project: Sequence[Optional[str]]
    queue: Sequence[Optional[str]]
    qos: Sequence[Optional[str]]
    nodes: Sequence[Placement]
    started_at: Sequence[int]  # 0 where it never started
    ended_at: Sequence[int]  # 0 where it has not ended
    failed: Sequence[bool]
    wait_s: Column
    raw: Mapping[str, Column]  # a value that no run tells may be left out
    scaled: Mapping[str, Column]
    use: Mapping[str, Column]  # cpu_used and cpu_held, also of memory and gpu. A run that can't tell has 0 in both


def picked(columns: Sequence[Sequence[Any]], rows: Sequence[int]) -> List[Sequence[Any]]:
    """These rows of each column. Columns that were shared stay so."""
    pick = operator.itemgetter(*rows) if len(rows) > 1 else lambda column: [column[row] for row in rows]
    distinct = {id(column): column for column in columns}
    made = {key: pick(column) for key, column in distinct.items()}
    return [made[id(column)] for column in columns]


def taken(runs: Runs, rows: Sequence[int]) -> Runs:
    """A row may be taken several times."""
    plain, sides = runs[:-3], (runs.raw, runs.scaled, runs.use)
    columns = iter(picked([*plain, *(column for side in sides for column in side.values())], rows))
    fields: List[Any] = [next(columns) for _field in plain]
    return Runs._make(fields + [{name: next(columns) for name in side} for side in sides])


def _by_name(rows: Sequence[Mapping[str, float]]) -> Dict[str, Column]:
    return {name: [row.get(name, UNKNOWN) for row in rows] for name in set(itertools.chain.from_iterable(rows))}


def _wait_s(run: records.Run) -> float:
    """Clocks differ, so a run may seem to start before it was eligible."""
    return max(0, run.started_at - run.eligible_at) if run.started_at and run.eligible_at else UNKNOWN


def _columns(runs: Sequence[records.Run]) -> Runs:
    own = dict(zip(records.Run._fields, zip(*runs)))
    use: Dict[str, Column] = {}
    for name in ("cpu", "memory", "gpu"):
        use[f"{name}_used"], use[f"{name}_held"] = zip(*(pair or (0, 0) for pair in own[f"{name}_use"]))
    return Runs(
        **{name: own[name] for name in ("job_id", "submitted_at", "user", "account", "project", "queue", "qos")},
        nodes=list(map(tuple, own["nodes"])),
        started_at=[at or 0 for at in own["started_at"]],
        ended_at=[at or 0 for at in own["ended_at"]],
        failed=[run.failed for run in runs],
        wait_s=list(map(_wait_s, runs)),
        raw=_by_name(own["raw"]),
        scaled=_by_name(own["scaled"]),
        use=use,
    )


def in_columns(runs: Iterable[records.Run]) -> Iterator[Runs]:
    """A run may name thousands of nodes, so those count towards the size of a batch."""
    batch: List[records.Run] = []
    nodes = 0
    for run in runs:
        batch.append(run)
        nodes += len(run.nodes) or 1
        if nodes >= _RECORDS_AT_ONCE:
            yield _columns(batch)
            batch, nodes = [], 0
    if batch:
        yield _columns(batch)
