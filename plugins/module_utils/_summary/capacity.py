# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the cluster could have delivered in a window, and how much of that its jobs held."""

import bisect
from typing import List, Mapping, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    capacity as capacity_model,
    periods as periods_model,
    records,
)


def _slot_seconds(spans: Sequence[capacity_model.Span], edges: Sequence[int]) -> List[int]:
    """The slot seconds that the spans have in each period."""
    sums = [0] * (len(edges) - 1)
    for start_at, end_at, slots in spans:
        first, last = max(bisect.bisect_right(edges, start_at) - 1, 0), bisect.bisect_left(edges, end_at)
        for period in range(first, min(last, len(sums))):
            sums[period] += slots * max(0, min(end_at, edges[period + 1]) - max(start_at, edges[period]))
    return sums


def _figures(
    capacity: Optional[capacity_model.Capacity], edges: Sequence[int], used: Sequence[Optional[float]]
) -> List[records.Data]:
    unknown = [None] * len(used)
    configured = _slot_seconds(capacity.configured, edges) if capacity else unknown
    down = _slot_seconds(capacity.down, edges) if capacity and capacity.down is not None else unknown
    return [
        {
            "slot_seconds": whole,
            "down_slot_seconds": lost,
            "utilization": round(held / whole, 6) if whole and held is not None else None,
        }
        for whole, lost, held in zip(configured, down, used)
    ]


def capacity_record(
    capacity: Optional[capacity_model.Capacity],
    timeline: periods_model.Timeline,
    now: int,
    used: Optional[float],
    used_by_period: Optional[Mapping[Optional[str], Optional[float]]],
    notes: Sequence[str],
) -> records.Data:
    """`used` are the slot seconds that jobs held within the window, and None where the runs were not clipped to it."""
    edges = [min(at, now) for at in timeline.edges]
    (whole,) = _figures(capacity, (edges[0], edges[-1]), [used])
    names = timeline.names.get("day") or timeline.names.get("month") or ()
    held = [None if used_by_period is None else used_by_period.get(name, 0) for name in names]
    periods = [
        {"name": name, "start_at": start_at, "end_at": end_at, **figures}
        for name, start_at, end_at, figures in zip(names, edges, edges[1:], _figures(capacity, edges, held))
        if start_at < end_at
    ]
    sentences = [capacity and capacity.note, *notes]
    if timeline.edges[-1] > now + 1:
        sentences.append("The window has not ended, so only its time until now counts.")
    return {
        **whole,
        "basis": capacity.basis if capacity else None,
        "note": " ".join(filter(None, sentences)) or None,
        "periods": periods,
    }
