# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the results of node_info and queue_info, and what job_info shares with them."""

from typing import Callable

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import connections, listings, sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._module import options
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry


def native_spec(subject: str) -> options.Spec:
    """The filters that single schedulers add for nodes, queues or jobs."""
    return {name: spec for each in registry.SCHEDULERS.values() for name, spec in each.options.get(subject, {}).items()}


def read_query(params: options.Params, subject: str) -> records.Query:
    neutral = {name: options.filter_items(params, name) for name in ("names", "states", "queues", "nodes", "users")}
    return records.Query(
        detail=True, native={name: params[name] for name in native_spec(subject) if params[name]}, **neutral
    )


def listing(
    source: connections.SourceOptions,
    subject: str,
    query: records.Query,
    make: Callable[[sessions.Session], records.Data],
) -> records.Data:
    with sessions.open_session(source) as session:
        for name in query.native:
            if name not in session.scheduler.options.get(subject, {}):
                owners = " and ".join(
                    each.name for each in registry.SCHEDULERS.values() if name in each.options.get(subject, {})
                )
                raise errors.InputError(f"`{name}` works on {owners}, not on {session.scheduler.name}. Remove it.")
        session.reader.require_controller()
        return {**make(session), "warnings": session.reader.notes.warnings}


def node_info(source: connections.SourceOptions, params: options.Params) -> records.Data:
    query = read_query(params, "nodes")
    return listing(source, "nodes", query, lambda session: {"nodes": listings.list_nodes(session.reader, query)})


def queue_info(source: connections.SourceOptions, params: options.Params) -> records.Data:
    query, instances = read_query(params, "queues"), bool(params["instances"])
    return listing(
        source, "queues", query, lambda session: {"queues": listings.list_queues(session.reader, query, instances)}
    )
