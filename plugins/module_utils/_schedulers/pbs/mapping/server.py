# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The server, its queues, schedulers and reservations."""

import re
from typing import Any, Dict, List, Mapping, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import host_names, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import resources

DEFAULT_PARTITION = "pbs-default"
RESERVATION_QUEUE = re.compile(r"[RSM][0-9]+$")

_TEXT = ("pbs_version", "comment", "default_queue", "route_destinations", "partition")
_STATISTICS = ("server_state", "total_jobs", "state_count", "license_count", "net_counter", "next_job_number")
_BRIEF = ("queue_type", "Priority", "total_jobs", "max_running", "route_destinations")


def is_set(fields: stanzas.Fields, name: str) -> bool:
    """A boolean that was never set is not printed."""
    return fields.get(name, "").lower() == "true"


def state_count(text: Optional[str]) -> Dict[str, int]:
    """Servers that have lost count print negative numbers."""
    return {name: int(count) for name, count in re.findall(r"(\w{1,30}): ?(-?[0-9]{1,18})", text or "")}


def setting(name: str, value: str) -> Any:
    if name in ("state_count", "license_count"):
        return state_count(value)
    if value.startswith("["):
        return re.findall(r"\[[^\[\]]*\]", value) or value
    return value if name in _TEXT else values.typed(value)


def group(fields: stanzas.Fields, name: str) -> records.Data:
    return {key[len(name) + 1 :]: values.typed(value) for key, value in fields.items() if key.startswith(f"{name}.")}


def statistics(server: stanzas.Fields) -> records.Data:
    figures = {name: setting(name, server[name]) if name in server else None for name in _STATISTICS}
    return {
        **figures,
        "scheduling": is_set(server, "scheduling"),
        "resources_assigned": group(server, "resources_assigned"),
    }


def settings(server: stanzas.Fields) -> records.Data:
    passing = (*_STATISTICS, "resources_assigned.")
    return {name: setting(name, value) for name, value in server.items() if not name.startswith(passing)}


def is_privileged(server: stanzas.Fields, server_host: str, user: str, names: Sequence[str]) -> bool:
    """root is nobody special on other hosts than the server's."""
    local = host_names.is_among(server_host, names)
    hosts = [*names, *["localhost"] * local]
    for entry in f"{server.get('managers')},{server.get('operators')}".split(","):
        who, _at, where = entry.strip().partition("@")
        if who.lower() == user.lower() and any(host_names.fits(host, where) for host in hosts):
            return True
    return local and user == "root"


def is_own_suffix(suffix: str, name: str, server: stanzas.Fields) -> bool:
    """Whether this server gives out job ids that end so. Torque can append an alias, or put it in the name's place."""
    names = [name.partition(":")[0], server.get("server_host", ""), server.get("server_name", "")]
    alias = server.get("job_suffix_alias")
    own = suffix[: -len(alias) - 1] if alias and suffix.endswith(f".{alias}") else suffix
    return suffix == alias or host_names.is_among(own, names)


def partition_of(fields: stanzas.Fields) -> str:
    return fields.get("partition", DEFAULT_PARTITION)


def queue_kind(name: str, fields: stanzas.Fields) -> str:
    if fields.get("queue_type", "").lower().startswith("r"):
        return "routing"
    reserved = RESERVATION_QUEUE.match(name) and "acl_users" in fields and "Begun" in fields.get("state_count", "")
    return "reservation" if reserved else "execution"


def queue(name: str, fields: stanzas.Fields, server: Optional[stanzas.Fields], detail: bool) -> records.Queue:
    return records.Queue(
        name,
        queue_kind(name, fields),
        accepting=is_set(fields, "enabled"),
        scheduling=is_set(fields, "started"),
        default=None if server is None else server.get("default_queue") == name,
        native={key: setting(key, value) for key, value in fields.items() if detail or key in _BRIEF},
        max_time_s=values.whole_seconds(fields.get("resources_max.walltime")),
        settings={key: value for key, value in settings(fields).items() if key not in ("mtime", "hasnodes")},
    )


def closed_destinations(fields: stanzas.Fields, queues: Mapping[str, stanzas.Fields]) -> List[str]:
    """The destinations of a routing queue, if none of them takes jobs. One on another server may."""
    names = [name.strip() for name in fields.get("route_destinations", "").split(",") if name.strip()]
    return [] if any("@" in name or is_set(queues.get(name, {}), "enabled") for name in names) else names


def refusal(fields: stanzas.Fields, queues: Mapping[str, stanzas.Fields]) -> Optional[str]:
    """Why a job that is submitted to this queue can't run, whatever it asks for."""
    closed = closed_destinations(fields, queues)
    if closed:
        return f"it routes only to {', '.join(closed)}, which takes no job"
    has_router = any("route_destinations" in each for each in queues.values())
    return "from_route_only refuses all users" if is_set(fields, "from_route_only") and not has_router else None


def scheduler(name: str, fields: stanzas.Fields) -> records.Data:
    keys = ("state", "scheduling", "sched_host", "partition", "scheduler_iteration", "sched_cycle_length")
    return {"name": name, **{key: setting(key, fields[key]) if key in fields else None for key in keys}}


def reservation(resv_id: str, fields: stanzas.Fields) -> records.Reservation:
    name = fields.get("Reserve_Name", "NULL")
    nodes = [node for node, _cpus in resources.placement({"exec_vnode": fields.get("resv_nodes", "")})]
    starts_at, ends_at = values.epoch(fields.get("reserve_start")), values.epoch(fields.get("reserve_end"))
    return records.Reservation(
        name=resv_id if name == "NULL" else name,
        nodes=nodes or None,
        starts_at=starts_at,
        ends_at=ends_at,
        maintenance=resv_id.startswith("M"),
        key=resv_id,
        users=[user.partition("@")[0] for user in fields.get("Authorized_Users", "").split(",") if user],
    )
