# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which nodes Slurm's power saving may switch off although they are drained."""

import math
import re
from typing import Iterable, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, hostlists, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, rows


def _items(setting: object) -> Sequence[str]:
    return hostlists.split(str(setting or ""))


def _exempt_names(setting: object) -> Set[str]:
    """An item like `n[1-9]:4` keeps any four of its nodes awake, so it promises nothing for one of them."""
    try:
        return {name for item in _items(setting) if ":" not in item for name in hostlists.expand(item)}
    except errors.InputError:
        return set()


def _is_finite(suspend_time: object) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,9}", str(suspend_time)))


def sleepers(config: records.Data, partitions: Iterable[rows.PartitionRow], nodes: Iterable[records.Node]) -> Set[str]:
    if not config.get("SuspendProgram") or "DRAIN" in _items(str(config.get("SuspendExcStates")).upper()):
        return set()
    exempt_nodes, exempt_partitions = (
        _exempt_names(config.get("SuspendExcNodes")),
        _items(config.get("SuspendExcParts")),
    )
    times = {each.name: fields.text(each.settings.get("SuspendTime")) for each in partitions}

    def may_sleep(node: records.Node) -> bool:
        if exempt_nodes & {node.name, "ALL"} or set(exempt_partitions).intersection(node.queues):
            return False
        # Since 26.05 a node tells its own time. Before, the longest of its partitions counts, or else the cluster's.
        if node.sleeps_after_s is not None:
            return math.isfinite(node.sleeps_after_s)
        of_partitions = [times[name] for name in node.queues if times.get(name) not in (None, "GLOBAL")]
        return all(map(_is_finite, of_partitions or [config.get("SuspendTime")]))

    return {node.name for node in nodes if may_sleep(node)}
