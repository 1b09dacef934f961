"""The work of node_info, queue_info and job_info."""

from typing import Callable

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import (
    list_jobs,
    list_nodes,
    list_queues,
    require_controller,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Adapter
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import query_of


def _listing(options: Data, subject: str, make: Callable[[Adapter, Query], Data]) -> Data:
    with open_session(options) as session:
        query = query_of(session, subject, options)
        require_controller(session.adapter)
        return {**make(session.adapter, query), "warnings": session.adapter.warnings}


def node_info(options: Data) -> Data:
    return _listing(options, "nodes", lambda adapter, query: {"nodes": list_nodes(adapter, query)})


def queue_info(options: Data) -> Data:
    return _listing(
        options, "queues", lambda adapter, query: {"queues": list_queues(adapter, query, options["instances"])}
    )


def job_info(options: Data) -> Data:
    return _listing(
        options, "jobs", lambda adapter, query: list_jobs(adapter, query, options["limit"], options["fields"] or ())
    )
