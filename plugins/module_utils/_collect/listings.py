# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the `_info` modules return. Unlike a snapshot, they fail when their subject can't be read."""

from typing import Dict, Iterable, Iterator, List, Mapping, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import job_counts
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    given_ids,
    host_names,
    hostlists,
    patterns,
    records,
    snapshot,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import (
    nodes as node_summary,
    queues as queue_summary,
    room,
)

_MOST_REASONS = 20


def sees_all_jobs(reader: readers.Reader) -> bool:
    identity = reader.notes.optional("the scheduler's settings", reader.identity)
    return not (identity and identity.partial_view)


def jobs_on_nodes(reader: readers.Reader) -> Mapping[str, int]:
    return job_counts.tally_jobs(reader, reader.jobs(records.Query(states=sorted(records.ON_NODE_STATES)))).on_node


def require_queues(reader: readers.Reader, names: Sequence[str], seen: Set[str]) -> None:
    if any(not patterns.is_glob(pattern) and pattern not in seen for pattern in names):
        queues = reader.notes.optional("the queues", lambda: reader.queues(records.Query()))
        if queues is not None:
            patterns.require_queues(names, seen.union(queue.name for queue in queues))


def ordinary_refusals(
    reader: readers.Reader, queues: Sequence[records.Queue], members: Mapping[str, Sequence[records.Node]]
) -> Mapping[str, str]:
    """Only the default queue must take ordinary jobs. Without one, any queue that takes them is enough."""
    refusals = reader.notes.optional("who may use the queues", lambda: reader.refusals(members)) or {}
    defaults = {queue.name for queue in queues if queue.default}
    if defaults:
        return {name: why for name, why in refusals.items() if name in defaults}
    return refusals if all(queue.name in refusals for queue in queues if queue.kind == "execution") else {}


def chosen_nodes(reader: readers.Reader, query: records.Query, fits: Optional[room.Wanted]) -> List[records.Node]:
    """Those that pass every filter but `states`, which may need the jobs."""
    host_names.host_patterns(query.names)  # a wrong hostlist fails before anything is listed
    nodes = reader.nodes(query)
    named = host_names.host_matcher(query.names, (node.name for node in nodes))
    in_queue = patterns.matcher(query.queues)
    require_queues(reader, query.queues, {name for node in nodes for name in node.queues})
    if query.names and not query.native:
        index = node_summary.node_index(nodes)
        unmatched = [item for item in query.names if not index.closest(item)]
        absent = [
            name
            for name in host_names.host_patterns(unmatched)
            if not patterns.is_glob(name) and not index.find([name])
        ]
        if absent:
            reader.notes.warn(f"The scheduler has no node {hostlists.fold(absent)[:200]}.")
    nodes = [node for node in nodes if named(node.name) and (not query.queues or any(map(in_queue, node.queues)))]
    if fits:
        queues = [queue for queue in reader.queues(records.Query()) if in_queue(queue.name)]
        nodes = room.nodes_with_room(nodes, queues, reader.reservations(), fits, reader.source.now, reader.notes.warn)
    return nodes


def list_nodes(
    reader: readers.Reader, query: records.Query, fits: Optional[room.Wanted] = None
) -> List[snapshot.NodeFacts]:
    nodes = chosen_nodes(reader, query, fits)
    if nodes and sees_all_jobs(reader):
        nodes = node_summary.with_job_counts(nodes, reader.notes.optional("job counts", lambda: jobs_on_nodes(reader)))
    return [
        node_summary.node_record(node)
        for node in node_summary.by_name(nodes)
        if not query.states or node.state in query.states
    ]


def list_queues(reader: readers.Reader, query: records.Query, with_instances: bool) -> List[records.Data]:
    """Filters choose queues and instances. A queue's figures always cover all of it."""
    named = patterns.matcher(query.names)
    queues = reader.queues(query)
    require_queues(reader, query.names, {queue.name for queue in queues})
    active: List[records.Job] = []

    def keeping_active() -> Iterator[records.Job]:
        for job in reader.jobs(records.Query()):
            if with_instances and job.state in records.ON_NODE_STATES:
                active.append(job)
            yield job

    nodes = reader.notes.optional("the nodes", lambda: reader.nodes(records.Query()))
    jobs = reader.notes.optional("the jobs", lambda: job_counts.tally_jobs(reader, keeping_active()))
    if jobs and not sees_all_jobs(reader):
        reader.notes.warn(reader.why_partial)
    if nodes is not None:
        nodes = node_summary.with_job_counts(nodes, jobs.on_node if jobs else None)
    members = queue_summary.members_by_queue(nodes or ())
    refusals = {} if query.native else ordinary_refusals(reader, queues, members)
    chosen: Dict[str, List[records.Instance]] = {}
    if with_instances or query.nodes or query.states:
        instances = reader.instances(query)
        if instances is None:  # nodes that could not be read are asked for again, for their error
            instances = queue_summary.node_instances(
                reader.nodes(records.Query()) if nodes is None else nodes, active if jobs else None
            )
        on_node = host_names.host_matcher(query.nodes, (instance.node for instance in instances))
        for instance in instances:
            if on_node(instance.node) and (not query.states or instance.state in query.states):
                chosen.setdefault(instance.queue, []).append(instance)
    rows = []
    for queue in sorted(queues, key=lambda queue: hostlists.natural_key(queue.name)):
        if named(queue.name) and (queue.name in chosen or not (query.nodes or query.states)):
            knows_members = nodes is not None and not queue.has_unseen_nodes
            record: records.Data = dict(
                queue_summary.queue_record(
                    queue, None if nodes is None else members[queue.name], jobs, refusals.get(queue.name)
                )
            )
            record["pending_reasons"] = record["pending_reasons"] and record["pending_reasons"][:_MOST_REASONS]
            record["name"] = queue.name
            del record["settings"]
            record["hostlist"] = hostlists.fold(node.name for node in members[queue.name]) if knows_members else None
            if with_instances:
                record["instances"] = [
                    queue_summary.instance_record(instance) for instance in chosen.get(queue.name, ())
                ]
            rows.append(record)
    return rows


def require_own_cluster(reader: readers.Reader, ids: Iterable[given_ids.Given]) -> None:
    """The same number may belong to a quite different job here."""
    for each in (each for each in ids if each.cluster):
        own = reader.identity().cluster
        if own and own.lower() != str(each.cluster).lower():
            raise errors.InputError(
                f"Job {each.text} was submitted to the cluster {each.cluster}, and this is {own}. "
                "Ask a host of that cluster."
            )
