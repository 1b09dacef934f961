# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a queued job asks for. In doubt the answer is more, or None, so that no job fits by mistake."""

import functools
import re
from typing import List, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import listing, stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import resources

_CHUNK_RESOURCES = frozenset(("ncpus", "mem", "ngpus", "mpiprocs", "ompthreads", "host", "vnode"))
_GPU_MODES = frozenset(("default", "shared", "exclusive", "exclusive_process", "exclusive_thread", "reseterr"))
# Moab and Maui choose nodes by these, and the server does not show how.
_FOR_OTHER_SCHEDULERS = ("feature", "gres", "software", "advres", "partition", "host", "hostlist", "file", "arch")


class _Chunks(NamedTuple):
    number: int
    cpus: int
    memory_bytes: int = 0
    gpus: int = 0
    host: Optional[str] = None


def _spread(chunks: Sequence[_Chunks]) -> records.Demand:
    """A demand is shared evenly between its nodes, so every chunk counts as the largest."""
    number = sum(each.number for each in chunks)
    return records.Demand(
        cpus=number * max(each.cpus for each in chunks),
        nodes=number,
        memory_bytes=number * max(each.memory_bytes for each in chunks),
        gpus=number * max(each.gpus for each in chunks),
        hosts=tuple(dict.fromkeys(each.host for each in chunks if each.host)),
    )


def _parts(spec: str) -> Tuple[List[str], stanzas.Fields]:
    """The bare words and the settings of `2:ppn=4:ib`."""
    parts = [part.partition("=") for part in spec.split(":")]
    return [name for name, equals, _value in parts if not equals], {name: value for name, eq, value in parts if eq}


def _of_select(select: str, place: str) -> Optional[records.Demand]:
    chunks = []
    for spec in select.split("+"):
        words, asked = _parts(spec)
        number, cpus = values.integer(words[0] if words else "1"), values.integer(asked.get("ncpus", "1"))
        memory, gpus = resources.size_bytes(asked.get("mem", "0")), values.integer(asked.get("ngpus", "0"))
        if not number or cpus is None or memory is None or gpus is None or not _CHUNK_RESOURCES.issuperset(asked):
            return None
        host = asked.get("vnode") or asked.get("host")
        chunks.append(_Chunks(number=number, cpus=cpus, memory_bytes=memory, gpus=gpus, host=host))
    if "group=" in place:
        return None
    demand = _spread(chunks)
    return demand._replace(nodes=1 if "pack" in place else demand.nodes, exclusive="excl" in place)


def _of_nodes(asked: stanzas.Fields) -> Optional[records.Demand]:
    if any(name in asked for name in _FOR_OTHER_SCHEDULERS):
        return None
    specs, _hash, mode = asked.get("nodes", "1").partition("#")
    chunks, features = [], set()
    for spec in specs.split("+"):
        words, each = _parts(spec)
        number = values.integer(words[0]) if words else 1
        cpus = values.integer(each.get("ppn") or asked.get("procs") or asked.get("ncpus", "1"))
        gpus = values.integer(each.get("gpus") or asked.get("gpus") or asked.get("ngpus", "0"))
        if not cpus or gpus is None or set(each) - {"ppn", "gpus"} or ("ppn" in each and "procs" in asked):
            return None
        # A name in place of the number is a node's or a property's. A property is no node, so that job never fits.
        chunks.append(_Chunks(number=number or 1, cpus=cpus, gpus=gpus, host=words[0] if number is None else None))
        features.update(set(words[1:]) - _GPU_MODES)
    demand = _spread(chunks)
    whole, each_cpu = (
        max(resources.size_bytes(asked.get(name)) or 0 for name in names)
        for names in (("mem", "vmem"), ("pmem", "pvmem"))
    )
    memory = max(whole, each_cpu * demand.cpus)
    # Torque does not tell how much memory a node's jobs have claimed, so only an idle node is sure to have it.
    alone = bool(memory or mode == "excl" or re.match(r"(?i)single|unique", asked.get("naccesspolicy", "")))
    return demand._replace(memory_bytes=memory, exclusive=alone, features=tuple((name,) for name in sorted(features)))


@functools.lru_cache(maxsize=1024)
def demand_of(request: str) -> Optional[records.Demand]:
    asked = listing.resource_list(request)
    return _of_select(asked["select"], asked.get("place", "")) if "select" in asked else _of_nodes(asked)
