"""Torque's nodes and OpenPBS's vnodes, and which queues they serve."""

import re
from typing import Any, List, Mapping, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import NEEDS_A_PERSON_STATES, Node, Use
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.stanzas import Fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.resources import (
    size_bytes,
    slot_count,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.server import group, queue_kind
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import epoch, integer, number, typed

_DISABLED = frozenset(("offline", "offline_by_mom", "maintenance"))
_STATES = (  # the first that shares a flag with the node
    ("powered_down", {"sleep"}),
    ("down", {"down", "stale", "unresolvable"}),
    ("unknown", {"state-unknown", "unknown", "initializing", "mom-list-not-sent"}),
    ("drained", _DISABLED),
    ("allocated", {"job-exclusive", "job-busy", "job-sharing", "busy", "provisioning", "wait-provisioning"}),
    ("reserved", {"resv-exclusive", "reserve"}),
    ("idle", {"free", "time-shared"}),
)
_STATUS = re.compile(r"(?:^|,)\s*(physmem|availmem|totmem|loadave|ncpus|version|rectime|opsys|message)=([^,]*)")
_TORQUE_NATIVE = ("ntype", "power_state", "total_sockets", "total_cores", "total_threads", "mics")
_OPENPBS_NATIVE = ("Mom", "ntype", "pcpus", "sharing", "queue", "partition", "resv", "Priority")


def _words(text: Optional[str]) -> List[str]:
    return [word.strip() for word in (text or "").split(",") if word.strip()]


def _node(name: str, fields: Fields, jobs: int, cpus: Use, asleep: bool = False, **more: Any) -> Node:
    flags = _words(fields.get("state"))
    lowered = {flag.lower() for flag in flags}
    state = "powered_down" if asleep else next((state for state, marks in _STATES if marks & lowered), "unknown")
    if jobs and state == "drained":
        state = "draining"
    elif (jobs or cpus.used) and state in ("idle", "reserved"):
        state = "allocated" if cpus.total and (cpus.used or 0) >= cpus.total else "mixed"
    return Node(
        name=name,
        state=state,
        native_state=fields.get("state"),
        flags=flags,
        admin_disabled=bool(lowered & _DISABLED),
        job_count=jobs,
        cpus=cpus,
        **more,
    )


def _torque_gpus(fields: Fields, busy: bool) -> Use:
    """Only a mom that was built with NVML tells which are taken."""
    total = integer(fields.get("gpus", "0"))
    states = re.findall(r"gpu_state=(\w+)", fields.get("gpu_status", ""))
    if states:
        return Use(total, states.count("Exclusive") + states.count("Shared"))
    return Use(total, None if total and busy else 0)


def torque_node(name: str, fields: Fields) -> Node:
    status = {key: value.strip() for key, value in _STATUS.findall(fields.get("status", ""))}
    # In `0-3/10.s,4,6-7/16.s` a comma parts both slots and jobs.
    held = re.findall(r"(?:^|,)\s*([0-9][0-9, -]{0,4000})/([^,\s]+)", fields.get("jobs", ""))
    message = re.search(r"(?:^|,)message=(ERROR.*?)(?:,\w+=|$)", fields.get("status", ""))
    return _node(
        name,
        fields,
        len({job for _slots, job in held}),
        Use(integer(fields.get("np")), sum(slot_count(slots) for slots, _job in held)),
        fields.get("power_state", "Running") in ("Standby", "Suspend", "Sleep", "Hibernate", "Shutdown"),
        gpus=_torque_gpus(fields, bool(held)),
        memory_bytes=size_bytes(status.get("physmem")),
        load=number(status.get("loadave")),
        features=_words(fields.get("properties")),
        reason=fields.get("note") or (message.group(1) if message else None),
        version=status.get("version"),
        native={
            **{key: typed(fields[key]) for key in _TORQUE_NATIVE if key in fields},
            "status": {key: typed(value) for key, value in status.items() if key not in ("version", "message")},
        },
    )


def openpbs_node(name: str, fields: Fields) -> Node:
    def use(resource: str, absent: Optional[str]) -> Use:
        # `@vnode` is a share in another vnode's resource, which is counted there.
        total, used = (fields.get(f"resources_{side}.{resource}") for side in ("available", "assigned"))
        return Use(0, 0) if (total or "").startswith("@") else Use(integer(total or absent), integer(used or "0"))

    available = group(fields, "resources_available")
    version = fields.get("pbs_version", "")
    node = _node(
        name,
        fields,
        len({job.partition("/")[0] for job in _words(fields.get("jobs")) + _words(fields.get("maintenance_jobs"))}),
        use("ncpus", None),
        gpus=use("ngpus", "0"),
        memory_bytes=size_bytes(fields.get("resources_available.mem")),
        features=_words(fields.get("resources_available.features"))
        + [key for key in available if available[key] is True],
        reason=fields.get("comment") or None,
        version=version if re.search(r"[0-9]", version) else None,
        native={
            **{key: typed(fields[key]) for key in _OPENPBS_NATIVE if key in fields},
            "resources_available": available,
            "resources_assigned": group(fields, "resources_assigned"),
        },
    )
    changed_at = epoch(fields.get("last_state_change_time")) if node.state in NEEDS_A_PERSON_STATES else None
    return node._replace(reason_at=changed_at) if changed_at else node


class Membership:
    """No node lists its queues. A queue takes every node, unless one of the usual means narrows it."""

    def __init__(self, queues: Mapping[str, Fields]) -> None:
        self._reservations = [name for name in queues if queue_kind(name, queues[name]) == "reservation"]
        self._open = []
        for name, fields in queues.items():
            if queue_kind(name, fields) == "execution" and fields.get("hasnodes") != "True":
                properties = fields.get("resources_default.neednodes", "").split(":")
                # Amounts, such as ncpus and mem, choose no nodes.
                wanted = [
                    (key.replace("default_chunk", "resources_available", 1), value)
                    for key, value in fields.items()
                    if key.startswith("default_chunk.") and value[:1].isalpha() and value != "False"
                ]
                wanted += [("properties", word) for word in properties if word[:1].isalpha() and "=" not in word]
                self._open.append((name, fields.get("partition", "pbs-default"), wanted))

    def of(self, name: str, node: Fields) -> Sequence[str]:
        serves = _words(node.get("queue")) or [
            queue
            for queue, partition, wanted in self._open
            if partition == node.get("partition", "pbs-default")
            and all(value == name or value in _words(node.get(key)) for key, value in wanted)
        ]
        reserved = [resv.partition(".")[0] for resv in _words(node.get("resv"))]
        return serves + [queue for queue in self._reservations if queue in reserved]
