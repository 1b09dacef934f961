# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The settings with which a partition refuses, or never starts, an ordinary job of an ordinary user."""

import re
from typing import Callable, Iterator, Mapping, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, rows


class Site(NamedTuple):
    """The functions ask the scheduler or the host, so they are called only where a setting gives cause."""

    config: Mapping[str, object]
    default_qos: Callable[[], Optional[str]]
    lacks_groups: Callable[[Sequence[str]], bool]  # whether none of these groups exists


def _default_memory(partition: rows.PartitionRow, site: Site, nodes: Sequence[records.Node]) -> Iterator[str]:
    """The partition's own default comes before the cluster's."""
    sizes = [node.memory_bytes for node in nodes]
    select = f"{site.config.get('SelectTypeParameters')} {partition.settings.get('SelectTypeParameters')}"
    defaults = (
        (key, values.integer(str(settings.get(key))))
        for settings in (partition.settings, site.config)
        for key in ("DefMemPerCPU", "DefMemPerNode")
    )
    key, megabytes = next((pair for pair in defaults if pair[1]), ("", 0))
    if megabytes and "MEMORY" in select.upper() and sizes and all(size and size < megabytes << 20 for size in sizes):
        yield f"{key}={megabytes} is more than any of its nodes has"


def _qos(settings: Mapping[str, str], site: Site) -> Iterator[str]:
    allowed, denied = fields.names(settings.get("AllowQos", "ALL")), fields.names(settings.get("DenyQos"))
    default = site.default_qos() if denied or allowed not in ((), ("ALL",)) else None
    if default in denied:
        yield f"DenyQos has the default QOS {default}"
    elif default and not denied and default not in allowed:
        yield f"AllowQos lacks the default QOS {default}"


def refusals(partition: rows.PartitionRow, site: Site, nodes: Sequence[records.Node]) -> Iterator[str]:
    settings = partition.settings
    if settings.get("RootOnly") == "YES":
        yield "RootOnly=YES refuses all users"
    if settings.get("ReqResv") == "YES":
        yield "ReqResv=YES refuses jobs without a reservation"
    if partition.node_count and (partition.min_nodes or 0) > partition.node_count:
        yield f"MinNodes={partition.min_nodes} is more than it has"
    default_s = values.whole_seconds(settings.get("DefaultTime"))
    if default_s and partition.max_time_s and default_s > partition.max_time_s:
        yield "its DefaultTime is above its MaxTime"
    yield from _default_memory(partition, site, nodes)
    groups = fields.names(settings.get("AllowGroups", "ALL"))
    if groups and groups != ("ALL",) and site.lacks_groups(groups):
        yield f"AllowGroups={','.join(groups)[:80]} names no group that exists"
    if re.search("associations|limits|qos|safe|all", str(site.config.get("AccountingStorageEnforce"))):
        yield from _qos(settings, site)
