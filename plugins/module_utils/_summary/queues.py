"""Queue records as users get them, completed from their nodes and jobs."""

import collections
from typing import Dict, Iterable, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    AVAILABLE_STATES,
    NEEDS_A_PERSON_STATES,
    Data,
    Node,
    Queue,
    Slots,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.jobs import JobTally
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import summed

_NO_JOB_LISTING = dict.fromkeys(
    ("jobs", "pending_reasons", "pending_reasons_count", "oldest_queued_s", "oldest_runnable_s")
)


def slots_of(nodes: Sequence[Node]) -> Slots:
    """Grid Engine's rule: all of a node's slots go into one of three buckets."""
    total = used = reserved = available = temporary = manual = 0
    for node in nodes:
        slots, taken = node.cpus[0] or 0, node.cpus[1] or 0
        total += slots
        used += taken
        if node.state == "allocated":  # an exclusive job or a high load can close a node that has slots left
            temporary += max(0, slots - taken)
        elif node.state in AVAILABLE_STATES:
            available += max(0, slots - taken)
        elif node.state in NEEDS_A_PERSON_STATES:
            manual += slots
        else:
            temporary += slots
            reserved += slots if node.state == "reserved" else 0
    return Slots(total, used, reserved, available, temporary, manual)


def _load_per_cpu(nodes: Sequence[Node]) -> Optional[float]:
    reporting = [(node.load, node.cpus[0]) for node in nodes if node.load is not None and node.cpus[0]]
    if not reporting:
        return None
    return round(sum(load for load, _cpus in reporting) / sum(cpus for _load, cpus in reporting), 3)


def members_by_queue(nodes: Iterable[Node]) -> Dict[str, List[Node]]:
    members: Dict[str, List[Node]] = collections.defaultdict(list)
    for node in nodes:
        for name in node.queues:
            members[name].append(node)
    return members


def queue_record(queue: Queue, members: Optional[Sequence[Node]], jobs: Optional[JobTally]) -> Data:
    """`members` and `jobs` are None where they were not listed."""
    record = dict(queue._asdict(), gpus={"total": None, "used": None}, native=dict(queue.native))
    del record["name"]
    slots = queue.slots
    if members is not None:
        record["gpus"] = summed([node.gpus for node in members])
        if queue.node_count is None:
            record["node_count"] = len(members)
        if slots.available is None:
            slots = slots_of(members)
            record["load"] = _load_per_cpu(members)
    record["slots"] = dict(slots._asdict())
    record.update(jobs.of_queue(queue.name) if jobs else _NO_JOB_LISTING)
    return record
