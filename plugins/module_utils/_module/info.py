"""The options and the results of node_info, queue_info and job_info."""

from typing import Callable

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import (
    list_jobs,
    list_nodes,
    list_queues,
    require_controller,
    require_own_cluster,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import SourceOptions, open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, unknown_name
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import (
    Params,
    Spec,
    given_job_ids,
    row_limit,
    stripped_items,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.job_listing import JOB_FIELDS, UNFINISHED_STATES


def native_spec(subject: str) -> Spec:
    """The filters that single schedulers add for nodes, queues or jobs."""
    return {name: spec for each in SCHEDULERS.values() for name, spec in each.options.get(subject, {}).items()}


def _query(params: Params, subject: str) -> Query:
    neutral = {name: stripped_items(params, name) for name in ("names", "states", "queues", "nodes", "users")}
    return Query(detail=True, native={name: params[name] for name in native_spec(subject) if params[name]}, **neutral)


def _listing(source: SourceOptions, subject: str, query: Query, make: Callable[[Reader], Data]) -> Data:
    with open_session(source) as session:
        for name in query.native:
            if name not in session.scheduler.options.get(subject, {}):
                owners = " and ".join(
                    each.name for each in SCHEDULERS.values() if name in each.options.get(subject, {})
                )
                raise InputError(f"`{name}` works on {owners}, not on {session.scheduler.name}. Remove it.")
        require_controller(session.reader)
        return {**make(session.reader), "warnings": session.reader.notes.warnings}


def node_info(source: SourceOptions, params: Params) -> Data:
    query = _query(params, "nodes")
    return _listing(source, "nodes", query, lambda reader: {"nodes": list_nodes(reader, query)})


def queue_info(source: SourceOptions, params: Params) -> Data:
    query, instances = _query(params, "queues"), bool(params["instances"])
    return _listing(source, "queues", query, lambda reader: {"queues": list_queues(reader, query, instances)})


def job_info(source: SourceOptions, params: Params) -> Data:
    query, limit, fields = (
        _query(params, "jobs"),
        row_limit(params, "limit"),
        stripped_items(params, "fields") or JOB_FIELDS,
    )
    for field in fields:
        if field not in JOB_FIELDS:
            raise unknown_name("job field", field, JOB_FIELDS)
    if not query.states and not query.native.get("native_states"):
        query = query._replace(states=UNFINISHED_STATES)
    ids = given_job_ids(params, "ids")

    def listing(reader: Reader) -> Data:
        require_own_cluster(reader, ids)
        return list_jobs(reader, query._replace(ids=[each.text for each in ids]), limit, fields)

    return _listing(source, "jobs", query, listing)
