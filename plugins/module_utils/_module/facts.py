# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of hpc_facts."""

import time
from typing import List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    connections,
    gathering,
    sessions,
    snapshot as collect_snapshot,
    subset as collect_subset,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, snapshot as snapshot_model
from ansible_collections.hpc.scheduler.plugins.module_utils._module import options
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import caps

SNAPSHOT_SPEC: options.Spec = {
    "gather_subset": options.string_list_option(),
    "max_items": {"type": "int", "default": 20},
    "node_name": {"type": "str"},
}


def asked_sections(params: options.Params) -> List[str]:
    return [word.lower() for word in options.stripped_items(params, "gather_subset")]


def snapshot_request(params: options.Params, subset: Optional[gathering.Subset]) -> gathering.Request:
    return gathering.Request(
        subset=subset,
        node_name=params["node_name"],
        other_hosts=params.get("hosts") or (),
        mounts=options.mount_points(options.stripped_items(params, "mounts"), "`mounts`"),
    )


def gather_facts(source: connections.SourceOptions, params: options.Params) -> records.Data:
    asked, max_items = asked_sections(params), options.row_limit(params, "max_items")
    request = snapshot_request(params, collect_subset.read_subset(asked) if asked else None)
    try:
        with sessions.open_session(source) as session:
            facts, host_nodes, warnings = collect_snapshot.take_snapshot(session, request)
    except connections.NoScheduler as absent:
        facts, host_nodes, warnings = (
            snapshot_model.blank_snapshot(int(time.time())),
            dict.fromkeys(request.other_hosts),
            [],
        )
        facts["errors"]["scheduler"] = snapshot_model.ErrorFacts(kind="absent", message=str(absent))
    result = {"ansible_facts": {"hpc": caps.capped_snapshot(facts, max_items)}, "warnings": warnings}
    return {**result, "host_nodes": host_nodes} if request.other_hosts else result
