# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Hosts as nodes: their queue instances' states, with what `qconf -se` tells."""

from typing import Dict, Iterable, List, Mapping, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import NEEDS_A_PERSON_STATES, Node, Use
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats.marks import (
    COMPLEX,
    read_mark,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats.qconf import ExecHost
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats.qstat import (
    GPU_RESOURCES,
    QueueInstance,
    size,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping.queues import (
    STATE_NAMES,
    fault_of,
    state_of,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import number


def _gpus(host: Optional[ExecHost], instances: Sequence[QueueInstance]) -> Use:
    """Grid Engine knows GPUs only as a consumable, whose name the site chooses. qstat shows what is left of it."""
    if host is None:
        return Use(None, None)
    for name in GPU_RESOURCES:
        total = size(host.capacities.get(name))
        if total:
            left = [each.resources.get(name, (None, "")) for each in instances]
            free = next((size(value.partition("(")[0]) for dominance, value in left if dominance == "hc"), None)
            if not any(each.used for each in instances):
                free = total
            return Use(total, None if free is None else total - free)
    return Use(0, 0)


def _drain_reason(instances: Sequence[QueueInstance], host: Optional[ExecHost]) -> Optional[str]:
    mark = read_mark(host.capacities.get(COMPLEX)) if host else None
    if mark is None:
        return None
    disabled = [each.queue for each in instances if "d" in each.letters]
    enabled = [each.queue for each in instances if not {"d", "o"}.intersection(each.letters)]
    return mark.reason if mark.is_in_force(disabled, enabled) else None


def _reason(instances: Sequence[QueueInstance], host: Optional[ExecHost]) -> Optional[str]:
    if not instances:
        return "execd does not respond"
    faults = sorted(filter(None, map(fault_of, instances)), key=lambda fault: "uEco".index(fault[0]))
    drain = _drain_reason(instances, host)
    if faults:
        return f"{drain} : {faults[0][1]}" if drain else faults[0][1]
    explanation = next((message for each in instances for message in each.messages), None)  # Univa's `qmod -msg`
    return drain or explanation or (None if all("d" in each.letters for each in instances) else "queues suspended")


def _free_slots(instances: Sequence[QueueInstance], limit: Optional[int]) -> int:
    """Jobs get slots, of which a host may have more or fewer than CPUs."""
    free = sum(max(0, each.total - each.used) for each in instances if not each.letters)
    return free if limit is None else max(0, min(free, limit - sum(each.used for each in instances)))


def _node(
    name: str, instances: Sequence[QueueInstance], host: Optional[ExecHost], reported: Optional[Mapping[str, str]]
) -> Node:
    shown = {key: value for each in instances[:1] for key, (_dominance, value) in each.resources.items()}
    values = host.load_values if host else reported or shown
    limit = size(host.capacities.get("slots")) if host else None
    load = next((each.load for each in instances if each.load is not None), None)
    if load is None and not any("u" in each.letters for each in instances):
        load = number(values.get("load_avg"))
    if instances:
        state = state_of(instances, limit)
    else:
        state = "unknown" if host is None and reported is None else "idle" if "mem_used" in values else "down"
    letters = "".join(sorted({letter for each in instances for letter in each.letters}))
    current = [each for each in instances if "o" not in each.letters]
    slots = sum(each.total for each in current)
    return Node(
        name=name,
        state=state,
        native_state=letters,
        flags=[STATE_NAMES.get(letter, letter) for letter in letters],
        admin_disabled=bool(current) and all("d" in each.letters for each in current),
        job_count=None,
        queues=[each.queue for each in instances],
        cpus=Use(size(values.get("num_proc")) or None, sum(each.used for each in instances)),
        gpus=_gpus(host, instances),
        memory_bytes=size(values.get("mem_total")),
        load=load,
        free_cpus=_free_slots(instances, limit),
        reason=_reason(instances, host) if state in NEEDS_A_PERSON_STATES and state != "unknown" else None,
        native={
            "arch": values.get("arch") or next((each.arch for each in instances), None),
            "slots": slots if limit is None else min(slots, limit),
            "sockets": size(values.get("m_socket")) or None,
            "cores": size(values.get("m_core")) or None,
            "threads": size(values.get("m_thread")) or None,
            **{f"{key}_bytes": size(values.get(key)) for key in ("mem_used", "swap_total", "swap_used")},
            "instance_states": {each.queue: each.letters for each in instances},
            "complex_values": dict(host.capacities) if host else None,
            "usage_scaling": dict(host.usage_scaling or {}) if host else None,
        },
    )


def read_nodes(
    instances: Iterable[QueueInstance],
    hosts: Mapping[str, Optional[ExecHost]],
    reported: Mapping[str, Mapping[str, str]],
) -> List[Node]:
    """`reported` holds load values from qhost, for where qconf does not answer."""
    on: Dict[str, List[QueueInstance]] = {name: [] for name in (*hosts, *reported)}
    for instance in instances:
        on.setdefault(instance.host, []).append(instance)
    return [_node(name, found, hosts.get(name), reported.get(name)) for name, found in on.items()]
