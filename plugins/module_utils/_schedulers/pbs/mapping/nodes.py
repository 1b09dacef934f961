# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Torque's nodes and OpenPBS's vnodes, and which queues they serve."""

import re
from typing import AbstractSet, Any, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import conditions, host_names, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import resources, server

VARIOUS = "<various>"  # what `pbsnodes -a` prints where a host's vnodes differ

_OCCUPANCIES = (  # the first that shares a flag with the node
    ("allocated", {"job-exclusive", "job-busy", "job-sharing", "busy", "provisioning", "wait-provisioning"}),
    ("idle", {"free", "time-shared", "resv-exclusive", "reserve"}),
    ("mixed", {VARIOUS}),
)
_SCRIPT_ERROR = re.compile(r"(?:^| - )(ERROR.*)", re.S)  # what Torque adds to a note for a health script
_STATUS = re.compile(r"(?:^|,)\s*(physmem|availmem|totmem|loadave|ncpus|version|rectime|opsys|message)=([^,]*)")
_TORQUE_NATIVE = ("ntype", "power_state", "total_sockets", "total_cores", "total_threads", "mics")
_OPENPBS_NATIVE = ("Mom", "ntype", "pcpus", "sharing", "queue", "partition", "resv", "Priority")


def words_of(text: Optional[str]) -> List[str]:
    return [word.strip() for word in (text or "").split(",") if word.strip()]


def _conditions(flags: AbstractSet[str], asleep: bool) -> conditions.Conditions:
    asleep = asleep or "sleep" in flags
    return conditions.named(
        not_responding=flags & {"down", "stale", "unresolvable"} and not asleep,
        unregistered=flags & {"state-unknown", "unknown", "initializing", "mom-list-not-sent"} and not asleep,
        drained=flags & {"offline", "offline_by_mom"},
        suspended="maintenance" in flags,
        reserved=flags & {"resv-exclusive", "reserve"},
        booting=flags & {"provisioning", "wait-provisioning"},
        asleep=asleep,
    )


def _drain_reasons(note: Optional[str]) -> List[str]:
    """Torque appends each error of a health script to the note, and leaves it there."""
    text = " ".join((note or "").split())
    starts = [match.start() for match in re.finditer(" - ERROR", text)]
    return [text, *(text[:start] for start in reversed(starts))] if text else []


def _node(
    name: str,
    fields: stanzas.Fields,
    jobs: int,
    cpus: records.Use,
    asleep: bool = False,
    *,
    reason: Optional[str],
    **more: Any,
) -> records.Node:
    flags = words_of(fields.get("state"))
    lowered = {flag.lower() for flag in flags}
    found = _conditions(lowered, asleep)
    occupancy = next((state for state, marks in _OCCUPANCIES if marks & lowered), "unknown")
    if (jobs or cpus.used) and occupancy in ("idle", "mixed"):
        occupancy = "allocated" if cpus.total and (cpus.used or 0) >= cpus.total else "mixed"
    state = conditions.state_of(found, occupancy, bool(jobs))
    is_held = bool(found & {"drained", "suspended"})
    if state in ("down", "unknown") and not is_held and reason:
        # A note outlives the drain that it was written for, so only the server's own words explain a dead node.
        error = _SCRIPT_ERROR.search(reason)
        reason = error.group(1) if error else reason
        found |= conditions.named(old_reason=not (error or reason.startswith("node down")))
    by_admin = is_held and "offline_by_mom" not in lowered and not (reason or "").startswith("offlined by hook")
    return records.Node(
        name=name,
        state=state,
        native_state=fields.get("state"),
        flags=flags,
        conditions=found,
        out_by=conditions.out_by(state, by_admin),
        drain_reasons=_drain_reasons(reason) if "offline" in lowered else (),
        admin_disabled=by_admin,
        reason=reason,
        job_count=jobs,
        cpus=cpus,
        **more,
    )


def _torque_gpus(fields: stanzas.Fields, busy: bool) -> records.Use:
    """Only a mom that was built with NVML tells which are taken."""
    total = values.integer(fields.get("gpus", "0"))
    states = re.findall(r"gpu_state=(\w+)", fields.get("gpu_status", ""))
    if states:
        return records.Use(total, states.count("Exclusive") + states.count("Shared"))
    return records.Use(total, None if total and busy else 0)


def torque_node(name: str, fields: stanzas.Fields) -> records.Node:
    status = {key: value.strip() for key, value in _STATUS.findall(fields.get("status", ""))}
    # In `0-3/10.s,4,6-7/16.s` a comma parts both slots and jobs.
    held = re.findall(r"(?:^|,)\s*([0-9][0-9, -]{0,4000})/([^,\s]+)", fields.get("jobs", ""))
    message = re.search(r"(?:^|,)message=(ERROR.*?)(?:,\w+=|$)", fields.get("status", ""))
    return _node(
        name,
        fields,
        len({job for _slots, job in held}),
        records.Use(values.integer(fields.get("np")), sum(resources.slot_count(slots) for slots, _job in held)),
        fields.get("power_state", "Running") in ("Standby", "Suspend", "Sleep", "Hibernate", "Shutdown"),
        gpus=_torque_gpus(fields, bool(held)),
        memory_bytes=resources.size_bytes(status.get("physmem")),
        used_memory_bytes=None if held else 0,
        free_memory_bytes=None if held else resources.size_bytes(status.get("physmem")),
        load=values.number(status.get("loadave")),
        features=words_of(fields.get("properties")),
        reason=fields.get("note") or (message.group(1) if message else None),
        version=status.get("version"),
        native={
            **{key: values.typed(fields[key]) for key in _TORQUE_NATIVE if key in fields},
            "status": {key: values.typed(value) for key, value in status.items() if key not in ("version", "message")},
        },
    )


def host_of(name: str, fields: stanzas.Fields) -> str:
    """The machine of a vnode. Mom is a full name, or several."""
    told = [word for key in ("resources_available.host", "Mom") for word in words_of(fields.get(key))]
    return next((word for word in told if word != VARIOUS), name.partition("[")[0])


def may_have_siblings(fields: stanzas.Fields) -> bool:
    """Whether its host may have further vnodes. They then have most of its CPUs, or all."""
    own, physical = values.integer(fields.get("resources_available.ncpus")), values.integer(fields.get("pcpus"))
    return fields.get("in_multivnode_host", "0") != "0" or not own or own < (physical or 0)


def with_one_name_per_host(nodes: Sequence[records.Node]) -> List[records.Node]:
    """A host is called as its own vnode is, whether Mom spells that name in full or not."""
    names = host_names.HostIndex((node.name, node.name) for node in nodes)
    return [node._replace(host=names.find([node.host]) or node.host) if node.host else node for node in nodes]


def _free_memory(fields: stanzas.Fields) -> Optional[int]:
    total, used = (
        resources.size_bytes(fields.get("resources_available.mem")),
        resources.size_bytes(fields.get("resources_assigned.mem")),
    )
    return None if total is None else max(0, total - (used or 0))


def _without_reservations(node: records.Node, fields: stanzas.Fields) -> records.Node:
    """A running reservation counts in resources_assigned, but `jobs` has one item for each CPU of a real job."""
    total, assigned = node.cpus.total or 0, node.cpus.used or 0
    used = min(assigned, len(words_of(fields.get("jobs"))))
    exclusive = "resv-exclusive" in node.flags
    if used == assigned and not exclusive:
        return node
    free = 0 if exclusive else max(0, total - assigned)
    state = node.state
    if (
        state in records.AVAILABLE_STATES
        and "booting" not in node.conditions
        and not (node.job_count and "job-exclusive" in node.flags)
    ):
        busy = "allocated" if used >= total else "mixed"
        state = busy if node.job_count else "idle" if free else "reserved"
    # Nothing tells whose its assigned GPUs are.
    gpus = (None if node.job_count else 0) if node.gpus.used else node.gpus.used
    return node._replace(
        state=state,
        conditions=node.conditions | conditions.named(reserved=state == "reserved"),
        cpus=records.Use(node.cpus.total, used),
        gpus=records.Use(node.gpus.total, gpus),
        free_cpus=free,
    )


def openpbs_node(name: str, fields: stanzas.Fields) -> records.Node:
    def use(resource: str, absent: Optional[str]) -> records.Use:
        # `@vnode` is a share in another vnode's resource, which is counted there.
        total, used = (fields.get(f"resources_{side}.{resource}") for side in ("available", "assigned"))
        return (
            records.Use(0, 0)
            if (total or "").startswith("@")
            else records.Use(values.integer(total or absent), values.integer(used or "0"))
        )

    available = server.group(fields, "resources_available")
    version, comment, host = fields.get("pbs_version", ""), fields.get("comment"), host_of(name, fields)
    node = _node(
        name,
        fields,
        len({job.partition("/")[0] for job in words_of(fields.get("jobs")) + words_of(fields.get("maintenance_jobs"))}),
        use("ncpus", None),
        gpus=use("ngpus", "0"),
        memory_bytes=resources.size_bytes(fields.get("resources_available.mem")),
        used_memory_bytes=resources.size_bytes(fields.get("resources_assigned.mem")),
        free_memory_bytes=_free_memory(fields),
        addresses=[word for word in words_of(fields.get("Mom")) if word != VARIOUS],
        host=None if host_names.same_host(host, name) else host,
        features=[word for word in words_of(fields.get("resources_available.features")) if word != VARIOUS]
        + [key for key in available if available[key] is True],
        reason=None if comment == VARIOUS else comment or None,
        version=version if re.search(r"[0-9]", version) else None,
        native={
            **{key: values.typed(fields[key]) for key in _OPENPBS_NATIVE if key in fields},
            "resources_available": available,
            "resources_assigned": server.group(fields, "resources_assigned"),
        },
    )
    if "resv" in fields or "resv-exclusive" in node.flags:
        node = _without_reservations(node, fields)
    changed_at = (
        values.epoch(fields.get("last_state_change_time")) if node.state in records.NEEDS_A_PERSON_STATES else None
    )
    return node._replace(reason_at=changed_at) if changed_at else node
