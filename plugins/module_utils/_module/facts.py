# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of hpc_facts."""

import time
from typing import List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.gathering import Request, Subset
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import (
    NoScheduler,
    SourceOptions,
    open_session,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.snapshot import take_snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.subset import read_subset
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import ErrorFacts, blank_snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import (
    Params,
    Spec,
    mount_points,
    row_limit,
    string_list_option,
    stripped_items,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.caps import capped_snapshot

SNAPSHOT_SPEC: Spec = {
    "gather_subset": string_list_option(),
    "max_items": {"type": "int", "default": 20},
    "node_name": {"type": "str"},
}


def asked_sections(params: Params) -> List[str]:
    return [word.lower() for word in stripped_items(params, "gather_subset")]


def snapshot_request(params: Params, subset: Optional[Subset]) -> Request:
    return Request(
        subset=subset,
        node_name=params["node_name"],
        other_hosts=params.get("hosts") or (),
        mounts=mount_points(stripped_items(params, "mounts"), "`mounts`"),
    )


def gather_facts(source: SourceOptions, params: Params) -> Data:
    asked, max_items = asked_sections(params), row_limit(params, "max_items")
    request = snapshot_request(params, read_subset(asked) if asked else None)
    try:
        with open_session(source) as session:
            facts, host_nodes, warnings = take_snapshot(session, request)
    except NoScheduler as absent:
        facts, host_nodes, warnings = blank_snapshot(int(time.time())), dict.fromkeys(request.other_hosts), []
        facts["errors"]["scheduler"] = ErrorFacts(kind="absent", message=str(absent))
    result = {"ansible_facts": {"hpc": capped_snapshot(facts, max_items)}, "warnings": warnings}
    return {**result, "host_nodes": host_nodes} if request.other_hosts else result
