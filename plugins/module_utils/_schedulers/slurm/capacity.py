# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The cluster's CPUs and GPUs and their down time, from the events that accounting keeps."""

import itertools
import operator
import time
from typing import Iterable, Iterator, List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import capacity, errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import events


def _configured(sizes: Sequence[events.Event], window: records.Window) -> List[capacity.Span]:
    """Each size holds until the next, and the first also for the time before it."""
    starts = [min(window.start_at, sizes[0].start_at), *(size.start_at for size in sizes[1:])]
    ends = [*starts[1:], window.end_at]
    return [capacity.Span(start, end, size.cpus, size.gpus) for start, end, size in zip(starts, ends, sizes)]


def _down(outages: Iterable[events.Event], window: records.Window) -> Iterator[capacity.Span]:
    """A node may have several events at once."""
    by_time = sorted(outages, key=operator.attrgetter("node", "start_at"))
    for _node, own in itertools.groupby(by_time, key=operator.attrgetter("node")):
        counted_until = 0
        for event in own:
            end_at = event.end_at or window.end_at
            if end_at > counted_until:
                yield capacity.Span(max(event.start_at, counted_until), end_at, event.cpus, event.gpus)
                counted_until = end_at


def recorded_capacity(found: Sequence[events.Event], window: records.Window) -> capacity.Capacity:
    # An event of the cluster that has a state tells only that slurmdbd had lost the controller.
    sizes = sorted((each for each in found if not each.node and not each.state), key=operator.attrgetter("start_at"))
    down = list(_down((each for each in found if each.node and each.is_outage), window))
    if not sizes:
        raise errors.SchedulerError("absent", "Accounting has no record of the cluster's size.")
    first, note = sizes[0], None
    if first.start_at > window.start_at:
        since = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(first.start_at))
        note = (
            f"Accounting knows the cluster's size only since {since}. "
            f"For the time before, capacity rests on the {first.cpus} CPUs that it had then."
        )
    is_recorded = down or first.start_at < window.end_at
    return capacity.Capacity(
        configured=_configured(sizes, window), down=down if is_recorded else None, basis="history", note=note
    )
