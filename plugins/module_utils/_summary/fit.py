# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a queued job would fit on what is free now."""

import collections
from typing import Dict, FrozenSet, Iterable, NamedTuple, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records


class _Room(NamedTuple):
    """What a node has left. Nodes that are alike in this are tried once."""

    size: int
    cpus: int
    memory_bytes: Optional[int]
    gpus: Tuple[Tuple[Optional[str], int], ...]  # by type, and under None all
    features: FrozenSet[str]
    is_idle: bool


def free_cpus(node: records.Node) -> int:
    if node.free_cpus is not None:
        return node.free_cpus
    return max(0, (node.cpus.total or 0) - (node.cpus.used or 0))


def suits(node: records.Node, demand: records.Demand) -> bool:
    """Whether the node has the features and the kind of GPU that the job asks for, be it busy or not."""
    gpus = node.gpu_types.get(demand.gpu_type) if demand.gpu_type and node.gpu_types else node.gpus
    has_gpus = gpus is not None and gpus.total != 0
    return (has_gpus or not demand.gpus) and not any(map(set(node.features).isdisjoint, demand.features))


def _room(node: records.Node) -> _Room:
    uses: Dict[Optional[str], records.Use] = {None: node.gpus}
    uses.update(node.gpu_types.items())
    return _Room(
        size=max(node.cpus.total or 0, free_cpus(node)),
        cpus=free_cpus(node),
        memory_bytes=node.free_memory_bytes,
        gpus=tuple((kind, (use.total or 0) - use.used) for kind, use in uses.items() if use.used is not None),
        features=frozenset(node.features),
        is_idle=node.state == "idle",
    )


def _share(room: _Room, demand: records.Demand) -> float:
    """The part of the job that such a node could take."""
    if demand.exclusive and not room.is_idle:
        return 0
    shares = [room.cpus / max(demand.cpus, 1)]
    if demand.memory_bytes and room.memory_bytes is not None:
        shares.append(room.memory_bytes / demand.memory_bytes)
    if demand.gpus:
        shares.append(dict(room.gpus).get(demand.gpu_type, 0) / demand.gpus)
    return min(shares)


class FreeNodes:
    def __init__(self, nodes: Iterable[records.Node]) -> None:
        free = [node for node in nodes if node.state in ("idle", "mixed") and free_cpus(node)]
        self._rooms = {node.name: _room(node) for node in free}
        self._examples = {self._rooms[node.name]: node for node in free}
        self._alike = collections.Counter(self._rooms.values())

    def fit(self, demand: records.Demand) -> bool:
        nodes = max(demand.nodes, len(demand.hosts), 1)
        largest = max((room.size for room in self._alike), default=0)
        if largest:  # a job that is larger than any node is spread over as many as it takes
            nodes = max(nodes, -(-demand.cpus // largest))

        def has_room(room: Optional[_Room]) -> bool:
            return room is not None and suits(self._examples[room], demand) and _share(room, demand) * nodes >= 1 - 1e-9

        with_room = sum(count for room, count in self._alike.items() if has_room(room))
        enough = with_room - sum(has_room(self._rooms.get(name)) for name in set(demand.excluded)) >= nodes
        return enough and all(has_room(self._rooms.get(host)) for host in demand.hosts)
