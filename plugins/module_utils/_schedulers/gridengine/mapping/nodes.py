# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Hosts as nodes: their queue instances' states, with what `qconf -se` tells."""

from typing import Dict, Iterable, List, Mapping, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import conditions, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import marks, qconf, qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import queues


def _gpus(host: Optional[qconf.ExecHost], instances: Sequence[qstat.QueueInstance]) -> records.Use:
    """Grid Engine knows GPUs only as a consumable, whose name the site chooses. qstat shows what is left of it."""
    if host is None:
        return records.Use(None, None)
    for name in qstat.GPU_RESOURCES:
        total = qstat.size(host.capacities.get(name))
        if total:
            left = [each.resources.get(name, (None, "")) for each in instances]
            free = next((qstat.size(value.partition("(")[0]) for dominance, value in left if dominance == "hc"), None)
            if not any(each.used for each in instances):
                free = total
            return records.Use(total, None if free is None else total - free)
    return records.Use(0, 0)


def _reason(instances: Sequence[qstat.QueueInstance], drain: Optional[str]) -> Optional[str]:
    if not instances:
        return "execd does not respond"
    faults = sorted(filter(None, map(queues.fault_of, instances)), key=lambda fault: "uEco".index(fault[0]))
    if faults:
        return f"{drain} : {faults[0][1]}" if drain else faults[0][1]
    explanation = next((message for each in instances for message in each.messages), None)  # Univa's `qmod -msg`
    return drain or explanation or (None if all("d" in each.letters for each in instances) else "queues suspended")


def _free_slots(instances: Sequence[qstat.QueueInstance], limit: Optional[int]) -> int:
    """Jobs get slots, of which a host may have more or fewer than CPUs."""
    free = sum(max(0, each.total - each.used) for each in instances if not each.letters)
    return free if limit is None else max(0, min(free, limit - sum(each.used for each in instances)))


def _node(
    name: str,
    instances: Sequence[qstat.QueueInstance],
    host: Optional[qconf.ExecHost],
    reported: Optional[Mapping[str, str]],
) -> records.Node:
    shown = {key: value for each in instances[:1] for key, (_dominance, value) in each.resources.items()}
    sensors = host.load_values if host else reported or shown
    limit = qstat.size(host.capacities.get("slots")) if host else None
    load = next((each.load for each in instances if each.load is not None), None)
    if load is None and not any("u" in each.letters for each in instances):
        load = values.number(sensors.get("load_avg"))
    capacities = host.capacities if host else {}
    closed = [each.queue for each in instances if "d" in each.letters]
    opened = [each.queue for each in instances if not {"d", "o"}.intersection(each.letters)]
    mark, hold = marks.read_mark(capacities.get(marks.COMPLEX)), capacities.get(marks.HOLD_COMPLEX)
    drain = mark if mark and mark.is_in_force(closed, opened) else None
    found = conditions.named(marked=drain, stale_mark=mark and not drain, reserved=hold)
    if instances:
        found, occupancy = found | queues.conditions_of(instances), queues.occupancy_of(instances, limit)
    elif host is None and reported is None:
        occupancy = "unknown"
    else:
        found, occupancy = found | conditions.named(not_responding="mem_used" not in sensors), "idle"
    state = conditions.state_of(found, occupancy, any(each.used for each in instances))
    letters = "".join(sorted({letter for each in instances for letter in each.letters}))
    current = [each for each in instances if "o" not in each.letters]
    slots = sum(each.total for each in current)
    usable_slots = slots if limit is None else min(slots, limit)
    return records.Node(
        name=name,
        state=state,
        native_state=letters,
        flags=[queues.STATE_NAMES.get(letter, letter) for letter in letters],
        conditions=found,
        out_by=conditions.out_by(state, bool(found & {"drained", "suspended"})),
        drain_reasons=[mark.reason] if mark else (),
        hold=hold,
        open_queues=opened,
        closed_queues=closed,
        drained_queues=[queue for queue in closed if queue in mark.queues]
        if mark and drain
        else closed * ("drained" in found),
        admin_disabled=bool(current) and all("d" in each.letters for each in current),
        job_count=None,
        queues=[each.queue for each in instances],
        cpus=records.Use(qstat.size(sensors.get("num_proc")) or None, sum(each.used for each in instances)),
        gpus=_gpus(host, instances),
        memory_bytes=qstat.size(sensors.get("mem_total")),
        used_memory_bytes=qstat.size(sensors.get("mem_used")),
        load=load,
        slots=usable_slots,
        hides_its_mark=host is None,
        free_cpus=_free_slots(instances, limit),
        reason=_reason(instances, drain.reason if drain else None)
        if state in records.NEEDS_A_PERSON_STATES and state != "unknown"
        else None,
        native={
            "arch": sensors.get("arch") or next((each.arch for each in instances), None),
            "slots": usable_slots,
            "sockets": qstat.size(sensors.get("m_socket")) or None,
            "cores": qstat.size(sensors.get("m_core")) or None,
            "threads": qstat.size(sensors.get("m_thread")) or None,
            **{f"{key}_bytes": qstat.size(sensors.get(key)) for key in ("mem_used", "swap_total", "swap_used")},
            "instance_states": {each.queue: each.letters for each in instances},
            "complex_values": dict(host.capacities) if host else None,
            "usage_scaling": dict(host.usage_scaling or {}) if host else None,
        },
    )


def read_nodes(
    instances: Iterable[qstat.QueueInstance],
    hosts: Mapping[str, Optional[qconf.ExecHost]],
    reported: Mapping[str, Mapping[str, str]],
) -> List[records.Node]:
    """`reported` holds load values from qhost, for where qconf does not answer."""
    on: Dict[str, List[qstat.QueueInstance]] = {name: [] for name in (*hosts, *reported)}
    for instance in instances:
        on.setdefault(instance.host, []).append(instance)
    return [_node(name, found, hosts.get(name), reported.get(name)) for name, found in on.items()]
