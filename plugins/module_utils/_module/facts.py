"""The work of hpc_facts."""

import time
from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import NoScheduler, open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.snapshot import Request, blank_facts, take_snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.subset import Subset, read_subset
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import words

SNAPSHOT_OPTIONS = {
    "gather_subset": words(),
    "max_items": {"type": "int", "default": 20},
    "node_name": {"type": "str"},
}


def request_of(options: Data, subset: Optional[Subset]) -> Request:
    if options["max_items"] < 0:
        raise InputError(f"`max_items` is {options['max_items']}. Give a number of rows, or 0 for all.")
    return Request(subset, options["max_items"], options["node_name"], options.get("hosts") or ())


def gather_facts(options: Data) -> Data:
    request = request_of(options, read_subset(options["gather_subset"]) if options["gather_subset"] else None)
    try:
        with open_session(options) as session:
            facts, host_nodes, warnings = take_snapshot(session, request)
    except NoScheduler as absent:
        facts, host_nodes, warnings = blank_facts(int(time.time())), dict.fromkeys(request.other_hosts), []
        facts["errors"]["scheduler"] = {"kind": "absent", "message": str(absent)}
    result = {"ansible_facts": {"hpc": facts}, "warnings": warnings}
    return {**result, "host_nodes": host_nodes} if request.other_hosts else result
