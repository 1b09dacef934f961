# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Queue records as users get them, completed from their nodes and jobs."""

import collections
from typing import Dict, Iterable, List, Optional, Sequence, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    AVAILABLE_STATES,
    NEEDS_A_PERSON_STATES,
    NODE_STATES,
    Data,
    Instance,
    Job,
    Node,
    Queue,
    Slots,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    QueueFacts,
    SlotFacts,
    StateCounts,
    UseFacts,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.fit import free_cpus
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.jobs import JobTally
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import by_name, summed


def slots_of(nodes: Sequence[Node]) -> Slots:
    """All of a node's slots go into one of three buckets."""
    total = used = reserved = available = temporary = manual = 0
    for node in nodes:
        slots, taken = node.cpus.total or 0, node.cpus.used or 0
        total += slots
        used += taken
        if node.state in AVAILABLE_STATES:
            # An exclusive job or a high load can close a node that has slots left, and some are never given to jobs.
            free = 0 if node.state == "allocated" else free_cpus(node)
            available += free
            temporary += max(0, slots - taken - free)
        elif node.state in NEEDS_A_PERSON_STATES:
            manual += slots
        else:
            temporary += slots
            reserved += slots if node.state == "reserved" else 0
    return Slots(
        total=total,
        used=used,
        reserved=reserved,
        available=available,
        temp_disabled=temporary,
        manual_intervention=manual,
    )


def _load_per_cpu(nodes: Sequence[Node]) -> Optional[float]:
    reporting = [(node.load, node.cpus.total) for node in nodes if node.load is not None and node.cpus.total]
    if not reporting:
        return None
    return round(sum(load for load, _cpus in reporting) / sum(cpus for _load, cpus in reporting), 3)


def members_by_queue(nodes: Iterable[Node]) -> Dict[str, List[Node]]:
    members: Dict[str, List[Node]] = collections.defaultdict(list)
    for node in nodes:
        for name in node.queues:
            members[name].append(node)
    return members


def _derived_slots(queue: Queue, members: Sequence[Node]) -> Slots:
    """Sleeping nodes may be known only by name. Their slots are then what the queue's own total leaves."""
    slots = slots_of(members)
    if not any(node.cpus.total is None and node.state == "powered_down" for node in members):
        return slots
    asleep = max(0, (queue.slots.total or 0) - (slots.total or 0))
    return slots._replace(total=(slots.total or 0) + asleep, temp_disabled=(slots.temp_disabled or 0) + asleep)


def _blocked_by(queue: Queue, members: Optional[Sequence[Node]]) -> Optional[str]:
    if queue.kind != "execution":
        return None
    if queue.node_count == 0 or (members == [] and not queue.node_count and not queue.slots.total):
        return "no_nodes"
    if members is None or queue.slots.available is not None:
        return None  # a scheduler that counts the slots itself also says what blocks them
    # A node without CPUs only stands for a machine whose parts have them.
    states = {node.state for node in members if node.cpus.total != 0 or node.state == "powered_down"}
    if not members:
        return "future_nodes"
    if "unknown" in states and states <= NEEDS_A_PERSON_STATES:
        return "unknown_nodes"
    return "reservation" if states - NEEDS_A_PERSON_STATES == {"reserved"} else None


def _by_state(nodes: Sequence[Node]) -> StateCounts:
    counts = collections.Counter(node.state for node in nodes)
    return {state: counts[state] for state in NODE_STATES}


def queue_record(queue: Queue, members: Optional[Sequence[Node]], jobs: Optional[JobTally]) -> QueueFacts:
    """`members` and `jobs` are None where they were not listed."""
    members = None if queue.has_unseen_nodes else members
    slots, load, node_count = queue.slots, queue.load, queue.node_count
    if members is not None:
        node_count = len(members) if node_count is None else node_count
        if slots.available is None:
            slots, load = _derived_slots(queue, members), _load_per_cpu(members)
    own = jobs.of_queue(queue.name) if jobs else None
    return QueueFacts(
        kind=queue.kind,
        accepting=queue.accepting,
        scheduling=queue.scheduling,
        default=queue.default,
        blocked_by=queue.blocked_by or _blocked_by(queue, members),
        node_count=node_count,
        nodes_by_state=None if members is None else _by_state(members),
        load=load,
        slots=cast(SlotFacts, dict(slots._asdict())),
        native=dict(queue.native),
        gpus=UseFacts(total=None, used=None) if members is None else summed([node.gpus for node in members]),
        jobs=own.counts if own else None,
        pending_reasons=own.pending_reasons if own else None,
        pending_reasons_count=own.pending_reasons_count if own else None,
        oldest_queued_s=own.oldest_queued_s if own else None,
        oldest_eligible_s=own.oldest_eligible_s if own else None,
        oldest_runnable_s=own.oldest_runnable_s if own else None,
        oldest_fitting_s=jobs.oldest_fitting_s(queue.name, members) if jobs and members else None,
    )


def node_instances(nodes: Sequence[Node], jobs: Optional[Sequence[Job]]) -> List[Instance]:
    """For schedulers whose instance is simply a node that names the queue."""
    on: Dict[str, List[Job]] = {}
    for job in jobs or ():
        for name in job.nodes:
            on.setdefault(name, []).append(job)
    return [
        Instance(
            queue=queue,
            node=node.name,
            state=node.state,
            native_state=node.native_state,
            slots=slots_of([node]),
            load=node.load,
            jobs=None if jobs is None else [job.id for job in on.get(node.name, ()) if queue in job.queues],
        )
        for node in by_name(nodes)
        for queue in node.queues
    ]


def instance_record(instance: Instance) -> Data:
    return dict(
        instance._asdict(),
        name=f"{instance.queue}@{instance.node}",
        slots=dict(instance.slots._asdict()),
        jobs=None if instance.jobs is None else list(instance.jobs),
        native=dict(instance.native),
    )
