"""Reads `qhost -xml`, which is all that a submit host is told about the execution hosts."""

from typing import Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats.qstat import blocks
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import Reply


def load_values(reply: Reply) -> Dict[str, Dict[str, str]]:
    return {
        host.get("name", ""): {value.get("name", ""): value.text or "" for value in host if value.text != "-"}
        for host, _parent in blocks(reply, ("qhost",), ("host",))
        if host.get("name") != "global"
    }
