# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the results of node_info and queue_info, and what job_info shares with them."""

from typing import Callable

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import (
    list_nodes,
    list_queues,
    require_controller,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import (
    Session,
    SourceOptions,
    open_session,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import (
    Params,
    Spec,
    stripped_items,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS


def native_spec(subject: str) -> Spec:
    """The filters that single schedulers add for nodes, queues or jobs."""
    return {name: spec for each in SCHEDULERS.values() for name, spec in each.options.get(subject, {}).items()}


def read_query(params: Params, subject: str) -> Query:
    neutral = {name: stripped_items(params, name) for name in ("names", "states", "queues", "nodes", "users")}
    return Query(detail=True, native={name: params[name] for name in native_spec(subject) if params[name]}, **neutral)


def listing(source: SourceOptions, subject: str, query: Query, make: Callable[[Session], Data]) -> Data:
    with open_session(source) as session:
        for name in query.native:
            if name not in session.scheduler.options.get(subject, {}):
                owners = " and ".join(
                    each.name for each in SCHEDULERS.values() if name in each.options.get(subject, {})
                )
                raise InputError(f"`{name}` works on {owners}, not on {session.scheduler.name}. Remove it.")
        require_controller(session.reader)
        return {**make(session), "warnings": session.reader.notes.warnings}


def node_info(source: SourceOptions, params: Params) -> Data:
    query = read_query(params, "nodes")
    return listing(source, "nodes", query, lambda session: {"nodes": list_nodes(session.reader, query)})


def queue_info(source: SourceOptions, params: Params) -> Data:
    query, instances = read_query(params, "queues"), bool(params["instances"])
    return listing(source, "queues", query, lambda session: {"queues": list_queues(session.reader, query, instances)})
