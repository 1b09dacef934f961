# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of queue_info, and what node_info and job_info share with it."""

from typing import Callable, List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import connections, listings, sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._module import options
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import tables

SHORTENING_SPEC: options.Spec = {"fields": options.string_list_option(), "brief": {"type": "bool", "default": False}}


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


def chosen_fields(params: options.Params, what: str, known: Sequence[str]) -> List[str]:
    """Those of the option `fields`. None are chosen with `brief`, whose table has its own columns."""
    fields = options.stripped_items(params, "fields")
    for field in fields:
        if field not in known:
            raise errors.unknown_name(f"{what} field", field, known)
    return [] if params["brief"] else fields


def with_fields(rows: Sequence[records.Data], fields: Sequence[str]) -> List[records.Data]:
    return [{field: row[field] for field in fields} for row in rows] if fields else list(rows)


def queue_info(source: connections.SourceOptions, params: options.Params) -> records.Data:
    query = read_query(params, "queues")
    keys = [key for key in snapshot.QueueFacts.__annotations__ if key != "settings"]
    fields = chosen_fields(params, "queue", (*keys, "name", "hostlist", "instances"))

    def make(session: sessions.Session) -> records.Data:
        rows = listings.list_queues(session.reader, query, bool(params["instances"]) or "instances" in fields)
        return tables.of_queues(rows) if params["brief"] else {"queues": with_fields(rows, fields)}

    return listing(source, "queues", query, make)
