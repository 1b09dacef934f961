# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of node_info."""

from typing import List, Optional, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    connections,
    listings,
    node_history,
    sessions,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import amounts, errors, records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._module import info, options
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import room, tables

_OF_HISTORY = ("start_time", "end_time", "period", "timezone")
NODE_SPEC: options.Spec = {
    "names": options.string_list_option(aliases=["nodes"]),
    "states": options.string_list_option(choices=list(records.NODE_STATES)),
    "queues": options.string_list_option(),
    "fits": {
        "type": "dict",
        "options": {
            "cpus": {"type": "int", "default": 1},
            "gpus": {"type": "int", "default": 0},
            **{name: {"type": "str"} for name in ("gpu_type", "memory", "time")},
        },
    },
    "history": {"type": "bool", "default": False},
    **{name: {"type": "str"} for name in _OF_HISTORY},
    "accounting_paths": {"type": "list", "elements": "path"},
    **info.SHORTENING_SPEC,
    **info.native_spec("nodes"),
}


def _wanted(given: Optional[options.Params]) -> Optional[room.Wanted]:
    if given is None:
        return None
    if given["cpus"] < 1 or given["gpus"] < 0:
        raise errors.InputError("`fits` needs at least one CPU, and 0 or more GPUs. Correct it.")
    return room.Wanted(
        cpus=given["cpus"],
        gpus=given["gpus"] or int(bool(given["gpu_type"])),
        gpu_type=given["gpu_type"] or None,
        memory_bytes=amounts.read_size(given["memory"], "`memory` in `fits`") if given["memory"] else 0,
        time_s=amounts.read_length(given["time"], "`time` in `fits`") if given["time"] else 0,
    )


def _history(params: options.Params, is_wanted: bool) -> Optional[node_history.HistoryRequest]:
    for name in filter(params.get, () if is_wanted else (*_OF_HISTORY, "accounting_paths")):
        raise errors.InputError(f"`{name}` applies to the nodes' history. Remove it, or set `history: true`.")
    options.require_one_window(params)
    times = [params[name] for name in _OF_HISTORY]
    request = node_history.HistoryRequest._make([*times, options.stripped_items(params, "accounting_paths")])
    return request if is_wanted else None


def node_info(source: connections.SourceOptions, params: options.Params) -> records.Data:
    query, wanted = info.read_query(params, "nodes"), _wanted(params["fits"])
    fields = info.chosen_fields(params, "node", (*snapshot.NodeFacts.__annotations__, "history"))
    history = _history(params, params["history"] or "history" in fields)

    def make(session: sessions.Session) -> records.Data:
        rows: List[records.Data]
        if history and params["brief"] and not query.states:  # that table needs only the names
            rows = [{"name": node.name} for node in listings.chosen_nodes(session.reader, query, wanted)]
        else:
            rows = cast(List[records.Data], listings.list_nodes(session.reader, query, wanted))
        window = node_history.add_history(session, history, rows) if history else None
        if params["brief"]:
            return tables.of_history(rows) if window else tables.of_nodes(rows)
        if not window:
            return {"nodes": info.with_fields(rows, fields)}
        chosen = info.with_fields(rows, fields and [*fields, "history"])
        return {"nodes": chosen, "start_at": window.start_at, "end_at": window.end_at}

    return info.listing(source, "nodes", query, make)
