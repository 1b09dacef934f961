# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the `_info` modules return. Unlike a snapshot, they fail when their subject can't be read."""

from typing import Collection, Dict, Iterable, Iterator, List, Mapping, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, job_ids, patterns
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import host_matcher, host_patterns
from ansible_collections.hpc.scheduler.plugins.module_utils._model.patterns import is_glob, matcher
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    ON_NODE_STATES,
    Data,
    Instance,
    Job,
    Query,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import NodeFacts
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.jobs import JobTally
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import (
    by_name,
    node_index,
    node_record,
    with_job_counts,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.queues import (
    instance_record,
    members_by_queue,
    node_instances,
    queue_record,
)

PARTIAL_VIEW = (
    "The scheduler hides other users' jobs from this user. "
    "Use `become: true` to see them all or, with `backend: rest`, the token of an operator."
)

_MOST_REASONS = 20


def require_controller(reader: Reader) -> None:
    error = reader.probe().error
    if error:
        raise error


def sees_all_jobs(reader: Reader) -> bool:
    identity = reader.notes.optional("the scheduler's settings", reader.identity)
    return not (identity and identity.partial_view)


def warn_of_unknown_states(reader: Reader, states: Collection[str]) -> None:
    if states:
        reader.notes.warn(f"Jobs in the state {', '.join(map(excerpt, sorted(states)[:5]))} are counted as unknown.")


def tally_jobs(reader: Reader, jobs: Iterable[Job]) -> JobTally:
    tally = JobTally(jobs, reader.source.now)
    warn_of_unknown_states(reader, tally.unknown_states)
    return tally


def jobs_on_nodes(reader: Reader) -> Mapping[str, int]:
    return tally_jobs(reader, reader.jobs(Query(states=sorted(ON_NODE_STATES)))).on_node


def require_queues(reader: Reader, names: Sequence[str], seen: Set[str]) -> None:
    if any(not is_glob(pattern) and pattern not in seen for pattern in names):
        queues = reader.notes.optional("the queues", lambda: reader.queues(Query()))
        if queues is not None:
            patterns.require_queues(names, seen.union(queue.name for queue in queues))


def list_nodes(reader: Reader, query: Query) -> List[NodeFacts]:
    named, in_queue = host_matcher(query.names), matcher(query.queues)
    nodes = reader.nodes(query)
    require_queues(reader, query.queues, {name for node in nodes for name in node.queues})
    if query.names and not query.native:
        index = node_index(nodes)
        unmatched = [item for item in query.names if not index.closest(item)]
        absent = [name for name in host_patterns(unmatched) if not is_glob(name) and not index.find([name])]
        if absent:
            reader.notes.warn(f"The scheduler has no node {hostlists.fold(absent)[:200]}.")
    nodes = [node for node in nodes if named(node.name) and (not query.queues or any(map(in_queue, node.queues)))]
    if nodes and sees_all_jobs(reader):
        nodes = with_job_counts(nodes, reader.notes.optional("job counts", lambda: jobs_on_nodes(reader)))
    return [node_record(node) for node in by_name(nodes) if not query.states or node.state in query.states]


def list_queues(reader: Reader, query: Query, with_instances: bool) -> List[Data]:
    """Filters choose queues and instances. A queue's figures always cover all of it."""
    named, on_node = matcher(query.names), host_matcher(query.nodes)
    queues = reader.queues(query)
    require_queues(reader, query.names, {queue.name for queue in queues})
    active: List[Job] = []

    def keeping_active() -> Iterator[Job]:
        for job in reader.jobs(Query()):
            if with_instances and job.state in ON_NODE_STATES:
                active.append(job)
            yield job

    nodes = reader.notes.optional("the nodes", lambda: reader.nodes(Query()))
    jobs = reader.notes.optional("the jobs", lambda: tally_jobs(reader, keeping_active()))
    if jobs and not sees_all_jobs(reader):
        reader.notes.warn(PARTIAL_VIEW)
    if nodes is not None:
        nodes = with_job_counts(nodes, jobs.on_node if jobs else None)
    members = members_by_queue(nodes or ())
    chosen: Dict[str, List[Instance]] = {}
    if with_instances or query.nodes or query.states:
        instances = reader.instances(query)
        if instances is None:  # nodes that could not be read are asked for again, for their error
            instances = node_instances(reader.nodes(Query()) if nodes is None else nodes, active if jobs else None)
        for instance in instances:
            if on_node(instance.node) and (not query.states or instance.state in query.states):
                chosen.setdefault(instance.queue, []).append(instance)
    records = []
    for queue in sorted(queues, key=lambda queue: hostlists.natural_key(queue.name)):
        if named(queue.name) and (queue.name in chosen or not (query.nodes or query.states)):
            knows_members = nodes is not None and not queue.has_unseen_nodes
            record: Data = dict(queue_record(queue, None if nodes is None else members[queue.name], jobs))
            record["pending_reasons"] = record["pending_reasons"] and record["pending_reasons"][:_MOST_REASONS]
            record["name"] = queue.name
            record["hostlist"] = hostlists.fold(node.name for node in members[queue.name]) if knows_members else None
            if with_instances:
                record["instances"] = [instance_record(instance) for instance in chosen.get(queue.name, ())]
            records.append(record)
    return records


def require_own_cluster(reader: Reader, ids: Iterable[job_ids.Given]) -> None:
    """The same number may belong to a quite different job here."""
    for each in (each for each in ids if each.cluster):
        own = reader.identity().cluster
        if own and own.lower() != str(each.cluster).lower():
            raise InputError(
                f"Job {each.text} was submitted to the cluster {each.cluster}, and this is {own}. "
                "Ask a host of that cluster."
            )
