# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What every backend tells of jobs, nodes and partitions, with types. `mapping` makes records of these rows."""

import re
from typing import Any, Callable, Dict, Mapping, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields

_GPUS = re.compile(r"gpu(?::([^:,=]*?))??(?:[:=]([0-9]{1,6}))?(?:,|$)")

_OTHER_RESOURCE = re.compile(r"(?:^|,)(?:gres[:/](?!gpu\b)|bb/|license/|(?:shard|mps)\b)")


class Request(NamedTuple):
    """What a job asks for, over all of its nodes."""

    cpus: int
    nodes: int
    memory_bytes: int
    gpus: int
    gpu_type: Optional[str]
    is_exclusive: bool
    constraint: Optional[str]
    required_nodes: Optional[str]
    excluded_nodes: Optional[str] = None
    has_more: bool = False  # it also asks for something that these fields don't hold


class Allocation(NamedTuple):
    """What a job holds. None means that the backend can't tell."""

    cpus: Optional[int] = None
    gpus: Optional[int] = 0
    billing: Optional[float] = 0
    memory_bytes: Optional[float] = None


class JobRow(NamedTuple):
    """A job of the controller, or one run of a job in accounting. A summary needs only the fields up to `qos`."""

    number: str  # for an array's task, that of the array
    tasks: Optional[str]  # such as 3, 3-100:2%4 or [3-9]
    state: str
    reason: str = "None"
    priority: Optional[int] = None
    partitions: str = ""
    nodes: Sequence[str] = ()
    eligible_at: Optional[int] = None
    ended_at: Optional[int] = None
    user: Optional[str] = None
    request: Optional[Request] = None
    started_at: Optional[int] = None  # of a waiting job, when it is expected to
    restarts: int = 0
    qos: Optional[str] = None
    most_running: Optional[int] = None  # of its array's tasks, where `tasks` does not tell
    own_id: str = ""  # an array's task has a number of its own too
    het_id: Optional[str] = None
    het_offset: Optional[int] = None
    name: Optional[str] = None
    account: Optional[str] = None
    dependency: Optional[str] = None
    with_rest: Optional[Callable[[Any], Any]] = None  # where it is set, it adds the fields below to a row
    wckey: Optional[str] = None
    reservation: Optional[str] = None
    comment: Optional[str] = None
    licenses: Optional[str] = None
    tres: Optional[str] = None  # of a waiting job, what it asks for
    slots: Optional[int] = None
    allocation: Allocation = Allocation()
    submitted_at: Optional[int] = None
    time_limit_s: Optional[int] = None
    elapsed_s: int = 0
    exit_status: Optional[int] = None
    exit_details: Mapping[str, Any] = {}  # further keys for `native`
    # Only accounting has these.
    cpu_s: Optional[float] = None
    peak_virtual_bytes: Optional[float] = None
    peak_resident_bytes: Optional[float] = None
    suspended_s: Optional[float] = None
    busy_gpu_s: Optional[float] = None
    signal: Optional[int] = None
    cancelled_by: Optional[str] = None  # a name or a uid
    failed_node: Optional[str] = None
    has_step_out_of_memory: bool = False
    may_lack_128: bool = False  # sacct takes 128 off an exit status of 128 or more

    @property
    def accounted_id(self) -> str:
        """The id as sacct spells it."""
        if self.tasks:
            return f"{self.number}_{self.tasks}"
        return f"{self.het_id}+{self.het_offset}" if self.het_id else self.number


class NodeRow(NamedTuple):
    name: str
    state: str  # as scontrol spells it
    cpus: Optional[int]
    used_cpus: Optional[int]
    effective_cpus: Optional[int]
    memory_mb: Optional[int]
    used_memory_mb: Optional[int]
    set_aside_memory_mb: Optional[int]
    gres: Optional[Tuple[str, Optional[str], str, str]]  # Gres, GresUsed, CfgTRES and AllocTRES
    partitions: Sequence[str]
    load: Optional[float]
    features: Sequence[str]
    reason: Optional[str]
    reason_by: Optional[str]
    reason_at: Optional[int]
    boot_at: Optional[int]
    daemon_started_at: Optional[int]
    version: Optional[str]
    native: Mapping[str, Any]
    resume_at: Optional[int] = None
    next_state: str = ""
    addresses: Sequence[str] = ()
    has_own_port: bool = False
    sleeps_after_s: Optional[float] = None


class PartitionRow(NamedTuple):
    name: str
    state: str
    is_default: Optional[bool]
    hostlist: Optional[str]
    node_count: Optional[int]
    cpus: Optional[int]
    qos: Optional[str]
    max_time_s: Optional[int]
    min_nodes: Optional[int]
    max_nodes: Optional[int]
    max_cpus_per_node: Optional[int]
    settings: Mapping[str, str]  # all of them, in scontrol's words


def partition_of(settings: Dict[str, str]) -> PartitionRow:
    """Users get a partition's settings in scontrol's words from every backend, so each makes those first."""
    get = settings.get
    return PartitionRow(
        name=settings["PartitionName"],
        state=settings["State"],
        is_default=get("Default") == "YES",
        hostlist=fields.text(get("Nodes")),
        node_count=values.integer(settings["TotalNodes"]),
        cpus=values.integer(settings["TotalCPUs"]),
        qos=fields.text(get("QoS")),
        max_time_s=values.whole_seconds(get("MaxTime")),
        min_nodes=values.integer(get("MinNodes")),
        max_nodes=values.integer(get("MaxNodes")),
        max_cpus_per_node=values.integer(get("MaxCPUsPerNode")),
        settings=settings,
    )


def allocation_of(tres: Optional[str]) -> Allocation:
    resources = fields.tres(tres)
    return Allocation(
        cpus=values.integer(resources.get("cpu")),
        gpus=fields.tres_gpus(resources)[0],
        billing=values.number(resources.get("billing")) or 0,
        memory_bytes=fields.size_bytes(resources.get("mem")),
    )


def request_of(
    tres: str, gres: Sequence[Tuple[str, int]], is_exclusive: bool, constraint: str, required_nodes: str
) -> Request:
    """TRES show only the GPUs that accounting tracks, so `gres` has each request for them, and how often it counts."""
    resources = fields.tres(tres)
    gpus, types = fields.tres_gpus(resources)
    gpu_type = next(iter(types)) if len(types) == 1 else None
    asked, times = next(((asked, times) for text, times in gres for asked in [_GPUS.findall(text)] if asked), ([], 0))
    if asked:
        gpus = gpus or times * sum(int(count or 1) for _kind, count in asked)
        gpu_type = (asked[0][0] or None) if len(asked) == 1 else None
    return Request(
        cpus=values.integer(resources.get("cpu")) or 1,
        nodes=values.integer(resources.get("node")) or 1,
        memory_bytes=int(fields.size_bytes(resources.get("mem")) or 0),
        gpus=gpus,
        gpu_type=gpu_type,
        is_exclusive=is_exclusive,
        constraint=fields.text(constraint),
        required_nodes=fields.text(required_nodes),
        has_more=len(asked) > 1
        or any(_OTHER_RESOURCE.search(text) for text in (tres, *(text for text, _times in gres))),
    )
