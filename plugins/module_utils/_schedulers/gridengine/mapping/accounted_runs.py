# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Raw and scaled usage from accounting. Its values are raw, unless a host has factors for them."""

import functools
import itertools
import math
import operator
import re
from typing import Dict, Iterable, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import run_columns
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import (
    accounting,
    accounting_columns,
    qstat,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import usage

# The qmaster scales a value by the factor of exactly its name, and accounting is written from values with these.
_ACCOUNTED_AS = {**{name: f"acct_{name}" for name in accounting_columns.USAGE}, "wallclock": "ru_wallclock"}
_VIRTUAL_MEMORY = [re.compile(rf"(?:-l |,){name}=([^,\s]+)") for name in ("h_vmem", "s_vmem", "virtual_free")]


def _product(first: run_columns.Column, second: Iterable[float]) -> List[float]:
    return list(map(operator.mul, first, second))


class HostScaling:
    """Today's factors: Grid Engine keeps no others. `hosts` is None where they can't be read."""

    def __init__(self, hosts: Optional[usage.Hosts], scales_wallclock: bool) -> None:
        self._are_known = hosts is not None
        # by value and host
        self._applied: Dict[str, Dict[str, float]] = {name: {} for name in accounting_columns.USAGE}
        self._to_apply: Dict[str, Dict[str, float]] = {name: {} for name in accounting_columns.USAGE}
        for host, settings in (hosts or {}).items():
            factors = (settings.usage_scaling if settings else None) or {}
            for name in accounting_columns.USAGE:
                if settings is None and name != "wallclock":
                    self._to_apply[name][host] = run_columns.UNKNOWN
                elif _ACCOUNTED_AS[name] in factors:
                    self._applied[name][host] = factors[_ACCOUNTED_AS[name]] or run_columns.UNKNOWN
                elif name in factors and (scales_wallclock or name != "wallclock"):
                    self._to_apply[name][host] = factors[name]
        self.differs_by_host = any(self._applied.values()) or any(self._to_apply.values())

    def sides(
        self, hosts: Sequence[str], accounted: Mapping[str, run_columns.Column]
    ) -> Tuple[Dict[str, run_columns.Column], Dict[str, run_columns.Column]]:
        """The raw and the scaled columns of these accounted values."""
        raw, scaled, present = dict(accounted), dict(accounted), set(hosts if self.differs_by_host else ())
        for name, column in accounted.items():
            applied, to_apply = self._applied[name], self._to_apply[name]
            if not present.isdisjoint(applied):
                raw[name] = list(map(operator.truediv, column, map(applied.get, hosts, itertools.repeat(1))))
            if not present.isdisjoint(to_apply):
                scaled[name] = _product(column, map(to_apply.get, hosts, itertools.repeat(1)))
        return raw, scaled if self._are_known else {"wallclock": scaled["wallclock"]}


@functools.lru_cache(maxsize=8192)
def _memory_bytes(category: str) -> int:
    """The virtual memory that was asked for each slot, or 0."""
    found = (pattern.search(category) for pattern in _VIRTUAL_MEMORY)
    return next(filter(None, (qstat.size(match.group(1)) for match in found if match)), 0)


def _gpu_seconds(
    records: accounting_columns.Records, categories: Iterable[str], wallclock: run_columns.Column
) -> run_columns.Column:
    """A request may count for each slot, host or job, so it tells the GPUs of only a job with one slot."""
    asked = {category: accounting.gpus(category) for category in categories}
    if not any(asked.values()) and not math.isnan(sum(wallclock)):
        return [0.0] * len(wallclock)
    counts = zip(map(asked.__getitem__, records.category), records.slots)
    return _product(wallclock, (gpus if slots == 1 or not gpus else run_columns.UNKNOWN for gpus, slots in counts))


def _use(used: run_columns.Column, held: run_columns.Column) -> Tuple[run_columns.Column, run_columns.Column]:
    if not math.isnan(sum(used) + sum(held)):
        return used, held
    is_told = [not math.isnan(first + second) for first, second in zip(used, held)]
    used, held = ([value if told else 0 for value, told in zip(side, is_told)] for side in (used, held))
    return used, held


def _memory_use(
    asked: run_columns.Column, peaks: run_columns.Column, own_s: run_columns.Column, slot_seconds: run_columns.Column
) -> Tuple[run_columns.Column, run_columns.Column]:
    """A job that ends before it is measured has a peak of 0."""
    used, held = _product(peaks, own_s), _product(asked, slot_seconds)
    return _use(
        used if all(asked) else _product(used, map(bool, asked)),
        held if all(peaks) else _product(held, map(bool, peaks)),
    )


def _waits(records: accounting_columns.Records) -> run_columns.Column:
    waits: List[float] = list(map(operator.sub, records.started_at, records.submitted_at))
    if min(waits) >= 0 and all(records.submitted_at) and not any(records.is_sub_task):
        return waits
    return [
        (wait_s if wait_s > 0 else 0) if started_at and submitted_at and not is_sub_task else run_columns.UNKNOWN
        for wait_s, started_at, submitted_at, is_sub_task in zip(
            waits, records.started_at, records.submitted_at, records.is_sub_task
        )
    ]


def runs_of(records: accounting_columns.Records, scaling: HostScaling, with_nodes: bool) -> run_columns.Runs:
    raw, scaled = scaling.sides(records.host, {name: getattr(records, name) for name in accounting_columns.USAGE})
    own_s = raw["wallclock"]
    wait_s = _waits(records)
    if any(records.is_sub_task):  # their time and their slots are those of the master's record
        is_master = [not each for each in records.is_sub_task]
        is_shared = scaled["wallclock"] is own_s
        raw["wallclock"] = _product(own_s, is_master)
        scaled["wallclock"] = raw["wallclock"] if is_shared else _product(scaled["wallclock"], is_master)
    categories = set(records.category)
    raw["slot_seconds"] = scaled["slot_seconds"] = _product(raw["wallclock"], records.slots)
    raw["gpu_seconds"] = scaled["gpu_seconds"] = _gpu_seconds(records, categories, raw["wallclock"])
    use: Dict[str, run_columns.Column] = {}
    use["cpu_used"], use["cpu_held"] = _use(raw["cpu"], raw["slot_seconds"])
    memory = {category: _memory_bytes(category) for category in categories}
    if any(memory.values()):
        asked = list(map(memory.__getitem__, records.category))
        use["memory_used"], use["memory_held"] = _memory_use(asked, raw["maxvmem"], own_s, raw["slot_seconds"])
    return run_columns.Runs(
        job_id=records.job_id,
        submitted_at=records.submitted_at,
        user=records.user,
        account=records.account,
        project=records.project,
        queue=records.queue,
        qos=[None] * len(wait_s),
        nodes=list(zip(zip(records.host, records.slots))) if with_nodes else [()] * len(wait_s),
        started_at=records.started_at,
        ended_at=records.ended_at,
        failed=records.failed,
        wait_s=wait_s,
        raw=raw,
        scaled=scaled,
        use=use,
    )
