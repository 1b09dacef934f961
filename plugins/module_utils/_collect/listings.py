"""What the `_info` modules return. Unlike a snapshot, they fail when their subject can't be read."""

import heapq
from typing import Any, Dict, Iterator, List, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.snapshot import (
    PARTIAL_VIEW,
    tally_jobs,
    unknown_states_warning,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Adapter
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, unknown_name
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import NodeIndex
from ansible_collections.hpc.scheduler.plugins.module_utils._model.patterns import (
    is_glob,
    job_matcher,
    matcher,
    node_matcher,
    node_names,
    require_queues,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    JOB_STATES,
    ON_NODE_STATES,
    Data,
    Instance,
    Job,
    Node,
    Query,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.jobs import JobTally
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import node_record, with_job_counts
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.queues import (
    members_by_queue,
    queue_record,
    slots_of,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.states import add_jobs, no_jobs

JOB_FIELDS = tuple(field for field in Job._fields if field not in ("waits_for", "limited", "since_at", "aliases"))
UNFINISHED_STATES = tuple(state for state in JOB_STATES if state not in ("completed", "crossrun"))


def require_controller(adapter: Adapter) -> None:
    error = adapter.probe().error
    if error:
        raise error


def sees_all_jobs(adapter: Adapter) -> bool:
    identity = adapter.optional("the scheduler's settings", adapter.identity)
    return not (identity and identity.partial_view)


def _require_queues(adapter: Adapter, patterns: Sequence[str], seen: Set[str]) -> None:
    if any(not is_glob(pattern) and pattern not in seen for pattern in patterns):
        queues = adapter.optional("the queues", lambda: adapter.queues(Query()))
        if queues is not None:
            require_queues(patterns, seen.union(queue.name for queue in queues))


def _by_name(nodes: Sequence[Node]) -> List[Node]:
    return sorted(nodes, key=lambda node: hostlists.natural_key(node.name))


def list_nodes(adapter: Adapter, query: Query) -> List[Data]:
    named, in_queue = node_matcher(query.names), matcher(query.queues)
    nodes = adapter.nodes(query)
    _require_queues(adapter, query.queues, {name for node in nodes for name in node.queues})
    if query.names and not query.native:
        index = NodeIndex(nodes)
        absent = [name for name in node_names(query.names) if not is_glob(name) and not index.find([name])]
        if absent and not any("[" in node.name for node in nodes):
            adapter.warnings.append(f"The scheduler has no node {hostlists.fold(absent)[:200]}.")
    nodes = [node for node in nodes if named(node.name) and (not query.queues or any(map(in_queue, node.queues)))]
    if nodes and sees_all_jobs(adapter):
        active = Query(states=sorted(ON_NODE_STATES))
        jobs = adapter.optional("job counts", lambda: JobTally(adapter.jobs(active), adapter.source.now, 1))
        nodes = with_job_counts(nodes, jobs.on_node if jobs else None)
    return [node_record(node) for node in _by_name(nodes) if not query.states or node.state in query.states]


def _instances(
    adapter: Adapter, query: Query, nodes: Optional[List[Node]], jobs: Optional[List[Job]]
) -> List[Instance]:
    own = adapter.instances(query)
    if own is not None:
        return own
    if nodes is None:
        nodes = adapter.nodes(Query())  # for its error
    on: Dict[str, List[Job]] = {}
    for job in jobs or ():
        for name in job.nodes:
            on.setdefault(name, []).append(job)
    return [
        Instance(
            queue,
            node.name,
            node.state,
            node.native_state,
            slots_of([node]),
            node.load,
            None if jobs is None else [job.id for job in on.get(node.name, ()) if queue in job.queues],
        )
        for node in _by_name(nodes)
        for queue in node.queues
    ]


def _instance_record(instance: Instance) -> Data:
    return dict(
        instance._asdict(),
        name=f"{instance.queue}@{instance.node}",
        slots=dict(instance.slots._asdict()),
        jobs=None if instance.jobs is None else list(instance.jobs),
        native=dict(instance.native),
    )


def list_queues(adapter: Adapter, query: Query, with_instances: bool, max_items: int = 20) -> List[Data]:
    """Filters choose queues and instances. A queue's figures always cover all of it."""
    named, on_node = matcher(query.names), node_matcher(query.nodes)
    queues = adapter.queues(query)
    _require_queues(adapter, query.names, {queue.name for queue in queues})
    active: List[Job] = []

    def keeping_active() -> Iterator[Job]:
        for job in adapter.jobs(Query()):
            if with_instances and job.state in ON_NODE_STATES:
                active.append(job)
            yield job

    nodes = adapter.optional("the nodes", lambda: adapter.nodes(Query()))
    jobs = adapter.optional("the jobs", lambda: tally_jobs(adapter, keeping_active(), max_items))
    if jobs and not sees_all_jobs(adapter):
        adapter.warnings.append(PARTIAL_VIEW)
    if nodes is not None:
        nodes = with_job_counts(nodes, jobs.on_node if jobs else None)
    members = members_by_queue(nodes or ())
    chosen: Dict[str, List[Instance]] = {}
    if with_instances or query.nodes or query.states:
        for instance in _instances(adapter, query, nodes, active if jobs else None):
            if on_node(instance.node) and (not query.states or instance.state in query.states):
                chosen.setdefault(instance.queue, []).append(instance)
    records = []
    for queue in sorted(queues, key=lambda queue: hostlists.natural_key(queue.name)):
        if named(queue.name) and (queue.name in chosen or not (query.nodes or query.states)):
            record = queue_record(queue, None if nodes is None else members[queue.name], jobs)
            record["name"] = queue.name
            record["hostlist"] = None if nodes is None else hostlists.fold(node.name for node in members[queue.name])
            if with_instances:
                record["instances"] = [_instance_record(instance) for instance in chosen.get(queue.name, ())]
            records.append(record)
    return records


def matching_jobs(adapter: Adapter, query: Query) -> Iterator[Job]:
    has_id, named, owned = job_matcher(query.ids), matcher(query.names), matcher(query.users)
    in_queue, on_node = matcher(query.queues), node_matcher(query.nodes)
    seen: Set[str] = set()
    for job in adapter.jobs(query):
        seen.update(job.queues)
        if (
            (not query.states or job.state in query.states)
            and has_id(job)
            and named(job.name or "")
            and owned(job.user or "")
            and (not query.queues or any(map(in_queue, job.queues)))
            and (not query.nodes or any(map(on_node, job.nodes)))
        ):
            yield job
    _require_queues(adapter, query.queues, seen)


def job_record(job: Job, fields: Sequence[str] = JOB_FIELDS) -> Data:
    record = dict(
        job._asdict(),
        queues=list(job.queues),
        nodes=list(job.nodes),
        dependencies=list(job.dependencies),
        array=job.array and {**job.array._asdict(), "task_count": job.task_count},
        usage=None if job.usage is None else dict(job.usage),
        native=dict(job.native),
    )
    return {field: record[field] for field in fields}


def list_jobs(adapter: Adapter, query: Query, limit: int, fields: Sequence[str]) -> Data:
    if limit < 0:
        raise InputError(f"`limit` is {limit}. Give a number of rows, or 0 for all.")
    for field in fields:
        if field not in JOB_FIELDS:
            raise unknown_name("job field", field, JOB_FIELDS)
    if not query.states and not query.native.get("native_states"):
        query = query._replace(states=UNFINISHED_STATES)
    counts = no_jobs()
    unknown: Set[str] = set()

    def counted() -> Iterator[Job]:
        for job in matching_jobs(adapter, query):
            add_jobs(counts, job.state, job.task_count)
            if job.state == "unknown":
                unknown.add(job.native_state)
            yield job

    def order(job: Job) -> Any:
        return hostlists.natural_key(job.id)

    rows = heapq.nsmallest(limit + 1, counted(), key=order) if limit else sorted(counted(), key=order)
    if unknown:
        adapter.warnings.append(unknown_states_warning(unknown))
    partial_view = not sees_all_jobs(adapter)
    if partial_view:
        adapter.warnings.append(PARTIAL_VIEW)
    return {
        "jobs": [job_record(job, fields or JOB_FIELDS) for job in adapter.detailed(rows[: limit or None])],
        "counts": counts,
        "truncated": 0 < limit < len(rows),
        "partial_view": partial_view,
    }
