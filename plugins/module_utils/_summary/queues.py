# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Queue records as users get them, completed from their nodes and jobs."""

import collections
from typing import Dict, Iterable, List, Optional, Sequence, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import (
    fit,
    jobs as job_summary,
    nodes as node_summary,
)


def slots_of(nodes: Sequence[records.Node]) -> records.Slots:
    """All of a node's slots go into one of three buckets."""
    total = used = reserved = available = temporary = manual = 0
    for node in nodes:
        slots, taken = node.cpus.total or 0, node.cpus.used or 0
        total += slots
        used += taken
        if node.state in records.AVAILABLE_STATES:
            # An exclusive job or a high load can close a node that has slots left, and some are never given to jobs.
            free = 0 if node.state == "allocated" else fit.free_cpus(node)
            available += free
            temporary += max(0, slots - taken - free)
        elif node.state in records.NEEDS_A_PERSON_STATES:
            manual += slots
        else:
            temporary += slots
            reserved += slots if node.state == "reserved" else 0
    return records.Slots(
        total=total,
        used=used,
        reserved=reserved,
        available=available,
        temp_disabled=temporary,
        manual_intervention=manual,
    )


def _load_per_cpu(nodes: Sequence[records.Node]) -> Optional[float]:
    reporting = [(node.load, node.cpus.total) for node in nodes if node.load is not None and node.cpus.total]
    if not reporting:
        return None
    return round(sum(load for load, _cpus in reporting) / sum(cpus for _load, cpus in reporting), 3)


def members_by_queue(nodes: Iterable[records.Node]) -> Dict[str, List[records.Node]]:
    members: Dict[str, List[records.Node]] = collections.defaultdict(list)
    for node in nodes:
        for name in node.queues:
            members[name].append(node)
    return members


def _derived_slots(queue: records.Queue, members: Sequence[records.Node]) -> records.Slots:
    """Sleeping nodes may be known only by name. Their slots are then what the queue's own total leaves."""
    slots = slots_of(members)
    if not any(node.cpus.total is None and node.state == "powered_down" for node in members):
        return slots
    asleep = max(0, (queue.slots.total or 0) - (slots.total or 0))
    return slots._replace(total=(slots.total or 0) + asleep, temp_disabled=(slots.temp_disabled or 0) + asleep)


def is_reserved(members: Sequence[records.Node]) -> bool:
    """Whether reservations hold every node in service. An old job may still run on such a node."""
    serving = [
        node
        for node in members
        if node.state not in records.NEEDS_A_PERSON_STATES and (node.cpus.total != 0 or node.state == "powered_down")
    ]
    return bool(serving) and all("reserved" in node.conditions and not node.hold for node in serving)


def _blocked_by(queue: records.Queue, members: Optional[Sequence[records.Node]]) -> Optional[str]:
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
    if "unknown" in states and states <= records.NEEDS_A_PERSON_STATES:
        return "unknown_nodes"
    return "reservation" if is_reserved(members) else None


def _by_state(nodes: Sequence[records.Node]) -> snapshot.StateCounts:
    counts = collections.Counter(node.state for node in nodes)
    return {state: counts[state] for state in records.NODE_STATES}


def queue_record(
    queue: records.Queue,
    members: Optional[Sequence[records.Node]],
    jobs: Optional[job_summary.JobTally],
    refusal: Optional[str],
) -> snapshot.QueueFacts:
    """`members` and `jobs` are None where they were not listed."""
    members, jobs = None if queue.has_unseen_nodes else members, None if queue.has_unseen_jobs else jobs
    slots, load, node_count = queue.slots, queue.load, queue.node_count
    if members is not None:
        node_count = len(members) if node_count is None else node_count
        if slots.available is None:
            slots, load = _derived_slots(queue, members), _load_per_cpu(members)
    own = jobs.of_queue(queue.name) if jobs else None
    return snapshot.QueueFacts(
        kind=queue.kind,
        accepting=queue.accepting,
        scheduling=queue.scheduling,
        default=queue.default,
        blocked_by=queue.blocked_by or _blocked_by(queue, members),
        refusal=refusal,
        settings=None,
        node_count=node_count,
        nodes_by_state=None if members is None else _by_state(members),
        load=load,
        slots=cast(snapshot.SlotFacts, dict(slots._asdict())),
        native=dict(queue.native),
        gpus=snapshot.UseFacts(total=None, used=None)
        if members is None
        else node_summary.summed([node.gpus for node in members]),
        jobs=own.counts if own else None,
        pending_reasons=own.pending_reasons if own else None,
        pending_reasons_count=own.pending_reasons_count if own else None,
        oldest_queued_s=own.oldest_queued_s if own else None,
        oldest_eligible_s=own.oldest_eligible_s if own else None,
        oldest_runnable_s=own.oldest_runnable_s if own else None,
        oldest_fitting_s=jobs.oldest_fitting_s(queue.name, members) if jobs and members else None,
    )


def node_instances(nodes: Sequence[records.Node], jobs: Optional[Sequence[records.Job]]) -> List[records.Instance]:
    """For schedulers whose instance is simply a node that names the queue."""
    on: Dict[str, List[records.Job]] = {}
    for job in jobs or ():
        for name in job.nodes:
            on.setdefault(name, []).append(job)
    return [
        records.Instance(
            queue=queue,
            node=node.name,
            state=node.state,
            native_state=node.native_state,
            slots=slots_of([node]),
            load=node.load,
            jobs=None if jobs is None else [job.id for job in on.get(node.name, ()) if queue in job.queues],
        )
        for node in node_summary.by_name(nodes)
        for queue in node.queues
    ]


def instance_record(instance: records.Instance) -> records.Data:
    return dict(
        instance._asdict(),
        name=f"{instance.queue}@{instance.node}",
        slots=dict(instance.slots._asdict()),
        jobs=None if instance.jobs is None else list(instance.jobs),
        native=dict(instance.native),
    )
