"""The options and the result of hpc_facts."""

import time
from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.gathering import Request, Subset
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import (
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
    row_limit,
    string_list_option,
)

SNAPSHOT_SPEC: Spec = {
    "gather_subset": string_list_option(),
    "max_items": {"type": "int", "default": 20},
    "node_name": {"type": "str"},
}


def snapshot_request(params: Params, subset: Optional[Subset]) -> Request:
    return Request(
        subset=subset,
        max_items=row_limit(params, "max_items"),
        node_name=params["node_name"],
        other_hosts=params.get("hosts") or (),
    )


def gather_facts(source: SourceOptions, params: Params) -> Data:
    request = snapshot_request(params, read_subset(params["gather_subset"]) if params["gather_subset"] else None)
    try:
        with open_session(source) as session:
            facts, host_nodes, warnings = take_snapshot(session, request)
    except NoScheduler as absent:
        facts, host_nodes, warnings = blank_snapshot(int(time.time())), dict.fromkeys(request.other_hosts), []
        facts["errors"]["scheduler"] = ErrorFacts(kind="absent", message=str(absent))
    result = {"ansible_facts": {"hpc": facts}, "warnings": warnings}
    return {**result, "host_nodes": host_nodes} if request.other_hosts else result
