# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The nodes on which a job could start now, for the option `fits`."""

from typing import Callable, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import fit


class Wanted(NamedTuple):
    """A job on one node."""

    cpus: int = 1
    gpus: int = 0
    gpu_type: Optional[str] = None
    memory_bytes: int = 0
    time_s: int = 0


def _free(total: Optional[int], used: Optional[int]) -> Optional[int]:
    return None if total is None or (total and used is None) else total - (used or 0)


def _has_room(node: records.Node, wanted: Wanted) -> Optional[bool]:
    """None where a figure that is needed is not known."""
    gpus = node.gpu_types.get(wanted.gpu_type, records.Use(0, 0)) if wanted.gpu_type else node.gpus
    memory = node.free_memory_bytes
    pairs = (
        (wanted.cpus, fit.free_cpus(node)),
        (wanted.gpus, _free(*gpus)),
        (wanted.memory_bytes, _free(node.memory_bytes, node.used_memory_bytes) if memory is None else memory),
    )
    answers = {None if free is None else free >= asked for asked, free in pairs if asked}
    return False if False in answers else None if None in answers else True


def nodes_with_room(
    nodes: Sequence[records.Node],
    queues: Sequence[records.Queue],
    reservations: Sequence[records.Reservation],
    wanted: Wanted,
    now: int,
    warn: Callable[[str], None],
) -> List[records.Node]:
    """`queues` are those that the job may use."""
    usable = {
        queue.name
        for queue in queues
        if queue.kind == "execution" and False not in (queue.accepting, queue.scheduling)
        if wanted.time_s <= (queue.max_time_s or wanted.time_s)
    }
    lasting = [each for each in reservations if (each.ends_at or now + 1) > now]
    in_the_way = [each for each in lasting if (each.starts_at or 0) <= now + wanted.time_s]
    reserved = {name for each in in_the_way for name in each.nodes or ()}
    answers = [
        (node, _has_room(node, wanted))
        for node in nodes
        if node.state in ("idle", "mixed") and node.name not in reserved and not usable.isdisjoint(node.queues)
        if not node.conditions & {"booting", "reboot_pending", "reserved"}
    ]
    found = [node for node, answer in answers if answer]
    untold = hostlists.fold(node.name for node, answer in answers if answer is None)
    if untold:
        warn(f"{untold[:200]} may have room too, but the scheduler does not tell the free memory or GPUs there.")
    for each in (each for each in in_the_way if each.nodes is None):
        warn(f"Reservation {each.name} may be in the way, but its nodes are not known.")
    names = {node.name for node in found}
    for each in [each for each in lasting if not wanted.time_s and names.intersection(each.nodes or ())][:1]:
        start = wording.moment(each.starts_at or 0)
        warn(f"A job must end before reservation {each.name} begins at {start}. Give `time`.")
    return found
