# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the cluster could have delivered in a window, and how much of that its jobs held."""

import bisect
from typing import List, Mapping, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    capacity as capacity_model,
    periods as periods_model,
    records,
)


class Held(NamedTuple):
    """What jobs held. It is None where that is not known."""

    slot_seconds: Optional[float] = None
    gpu_seconds: Optional[float] = None


def _seconds(
    spans: Optional[Sequence[capacity_model.Span]], what: str, edges: Sequence[int]
) -> Sequence[Optional[int]]:
    """The slot seconds or GPU seconds that the spans have in each period."""
    sums = [0] * (len(edges) - 1)
    for span in spans or ():
        first, last = max(bisect.bisect_right(edges, span.start_at) - 1, 0), bisect.bisect_left(edges, span.end_at)
        for period in range(first, min(last, len(sums))):
            seconds = min(span.end_at, edges[period + 1]) - max(span.start_at, edges[period])
            sums[period] += getattr(span, what) * max(0, seconds)
    return [None] * len(sums) if spans is None else sums


def _share(held: Optional[float], whole: Optional[int]) -> Optional[float]:
    return round(held / whole, 6) if whole and held is not None else None


def _figures(
    capacity: Optional[capacity_model.Capacity], edges: Sequence[int], used: Sequence[Held], is_whole_use: bool
) -> List[records.Data]:
    spans = (capacity.configured, capacity.down) if capacity else (None, None)
    slots = [_seconds(each, "slots", edges) for each in spans]
    gpus = [_seconds(each if capacity and capacity.knows_gpus else None, "gpus", edges) for each in spans]
    return [
        {
            "slot_seconds": slot_s,
            "down_slot_seconds": down_s,
            "utilization": _share(held.slot_seconds, slot_s),
            "gpu_seconds": gpu_s,
            "down_gpu_seconds": gpu_down_s,
            "idle_gpu_seconds": max(0, round(gpu_s - (gpu_down_s or 0) - held.gpu_seconds))
            if is_whole_use and gpu_s is not None and held.gpu_seconds is not None
            else None,
            "gpu_utilization": _share(held.gpu_seconds, gpu_s),
        }
        for held, slot_s, down_s, gpu_s, gpu_down_s in zip(used, slots[0], slots[1], gpus[0], gpus[1])
    ]


def capacity_record(
    capacity: Optional[capacity_model.Capacity],
    timeline: periods_model.Timeline,
    now: int,
    used: Held,
    used_by_period: Mapping[Optional[str], Held],
    notes: Sequence[str],
    is_whole_use: bool = True,
) -> records.Data:
    """`used` is what jobs held within the window. What is idle is known only if no job was left out of it."""
    edges = [min(at, now) for at in timeline.edges]
    (whole,) = _figures(capacity, (edges[0], edges[-1]), [used], is_whole_use)
    names = timeline.names.get("day") or timeline.names.get("month") or ()
    nothing = Held._make(None if seconds is None else 0 for seconds in used)
    held = [used_by_period.get(name, nothing) for name in names]
    periods = [
        {"name": name, "start_at": start_at, "end_at": end_at, **figures}
        for name, start_at, end_at, figures in zip(
            names, edges, edges[1:], _figures(capacity, edges, held, is_whole_use)
        )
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
