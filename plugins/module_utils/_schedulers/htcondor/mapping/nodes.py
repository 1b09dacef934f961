# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Slots as nodes. A dynamic slot is cut out of a partitionable one, so only the others add to a machine's totals."""

import collections
import re
from typing import AbstractSet, Dict, Iterable, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import conditions, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.formats import ads, marks

ATTRIBUTES = (
    *(
        "Name",
        "Machine",
        "SlotType",
        "State",
        "Activity",
        "BackfillSlot",
        "TotalLoadAvg",
        "CondorVersion",
        "Arch",
        "OpSys",
    ),
    *("TotalSlotCpus", "Cpus", "TotalSlotMemory", "Memory", "TotalSlotGPUs", "GPUs", "GPUs_DeviceName", "Start"),
    *("LastHeardFrom", "DaemonStartTime", "Absent", "Offline", "Draining", "DrainReason", marks.ATTRIBUTE),
)
PARTITIONABLE = "partitionable"  # the feature of a machine on which a job can get more than one slot's share
_IN_USE = ("Claimed", "Preempting")


def version_of(ad: ads.Ad) -> Optional[str]:
    match = re.search(r"[0-9]+\.[0-9]+\.[0-9]+", ad.text("condorversion") or "")
    return match.group() if match else None


def by_machine(slots: Iterable[ads.Ad]) -> Dict[str, List[ads.Ad]]:
    """A backfill slot overlaps the others."""
    machines: Dict[str, Dict[Optional[str], ads.Ad]] = collections.defaultdict(dict)
    for slot in slots:
        name = slot.text("machine")
        if name and slot.get("backfillslot") is not True:
            machines[name].setdefault(slot.text("name"), slot)
    return {name: list(own.values()) for name, own in machines.items()}


def _use(whole: Sequence[ads.Ad], busy: Sequence[ads.Ad], resource: str) -> records.Use:
    """A partitionable slot tells what it has left at once, and its dynamic slots may report later."""
    total = sum(slot.whole(f"totalslot{resource}") or slot.whole(resource) or 0 for slot in whole)
    cut = [slot for slot in whole if slot.text("slottype") == "Partitionable"]
    gone = sum((slot.whole(f"totalslot{resource}") or 0) - (slot.whole(resource) or 0) for slot in cut)
    static = sum(slot.whole(resource) or 0 for slot in busy if slot.text("slottype") != "Dynamic")
    dynamic = sum(slot.whole(resource) or 0 for slot in busy if slot.text("slottype") == "Dynamic")
    return records.Use(total, min(total, static + max(gone, dynamic)))


def node_of(
    name: str, slots: Sequence[ads.Ad], closed: AbstractSet[str], queues: Sequence[str], stale_at: int
) -> records.Node:
    """`closed` has the slots whose START is false for every job. An ad from before `stale_at` is of a dead node."""
    whole = [slot for slot in slots if slot.text("slottype") != "Dynamic"] or slots
    busy = [slot for slot in slots if slot.text("state") in _IN_USE or slot.text("activity") in ("Busy", "Suspended")]
    free = [slot for slot in whole if slot not in busy and slot.whole("cpus") and slot.whole("memory")]
    first, heard_at = whole[0], max(slot.moment("lastheardfrom") or 0 for slot in slots)
    cpus, memory, gpus = (_use(whole, busy, resource) for resource in ("cpus", "memory", "gpus"))
    mark, drain = first.text(marks.ATTRIBUTE.lower()), first.text("drainreason")
    is_closed = all(slot.text("name") in closed for slot in whole)
    is_draining = any(slot.get("draining") is True for slot in whole)
    # Defragmentation and a desktop's owner take a machine away for a while, and need no admin.
    is_passing = not mark and (
        "defrag" in (drain or "").lower() if is_draining else all(slot.text("state") == "Owner" for slot in whole)
    )
    is_asleep = first.get("offline") is True
    holds = conditions.named(
        not_responding=first.get("absent") is True or (0 < heard_at < stale_at and not is_asleep),
        asleep=is_asleep,
        drained=(is_closed or is_draining) and not is_passing,
        reserved=is_passing,
        marked=mark and is_closed,
        stale_mark=mark and not is_closed,
    )
    reasons = [marks.read_reason(mark)] if mark else [drain or "condor_drain"] if is_draining else ["START is false"]
    reasons = reasons if "drained" in holds else []
    silence = f"no report to the collector since {wording.moment(heard_at)}" if "not_responding" in holds else None
    occupancy = "idle" if not cpus.used else "mixed" if free and not is_passing else "allocated"
    state, kinds = (
        conditions.state_of(holds, occupancy, bool(cpus.used)),
        {slot.text("gpus_devicename") for slot in whole},
    )
    kind = kinds.pop() if len(kinds) == 1 else None
    return records.Node(
        name=name,
        state=state,
        native_state=",".join(sorted({f"{slot.text('state')}/{slot.text('activity')}" for slot in slots})),
        conditions=holds,
        out_by=conditions.out_by(state, "drained" in holds),
        drain_reasons=reasons,
        admin_disabled="drained" in holds,
        queues=queues,
        cpus=cpus,
        free_cpus=sum(slot.whole("cpus") or 0 for slot in free),
        gpus=gpus,
        gpu_types={kind: gpus} if kind else {},
        memory_bytes=(memory.total or 0) << 20,
        used_memory_bytes=(memory.used or 0) << 20,
        free_memory_bytes=max((slot.whole("memory") or 0 for slot in free), default=0) << 20,
        load=None if silence else first.number("totalloadavg"),
        features=[PARTITIONABLE] * any(slot.text("slottype") == "Partitionable" for slot in whole),
        reason=reasons[0] if reasons else silence,
        reason_at=heard_at if silence and not reasons else None,
        daemon_started_at=first.moment("daemonstarttime"),
        version=version_of(first),
        native={
            "slots": len(slots),
            "arch": first.text("arch"),
            "opsys": first.text("opsys"),
            "last_heard_at": heard_at or None,
        },
    )
