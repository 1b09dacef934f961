# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's settings, statistics, partitions, reservations and nodes, from slurmrestd's objects."""

import math
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    fields,
    rest_replies as rest,
    rows,
    sdiag,
)

_NODE_BASES = ("UNKNOWN", "DOWN", "IDLE", "ALLOCATED", "ERROR", "MIXED", "FUTURE", "INVALID")
# In scontrol's order. The API also has some that are only requests, which scontrol does not show.
_NODE_FLAGS = (
    *("BLOCKED", "CLOUD", "COMPLETING", "DRAIN", "DYNAMIC_FUTURE", "DYNAMIC_NORM", "EXTERNAL", "INVALID_REG", "FAIL"),
    *("MAINTENANCE", "POWER_DOWN", "POWER_UP", "PERFCTRS", "POWERED_DOWN", "REBOOT_REQUESTED", "REBOOT_ISSUED"),
    *("RESERVED", "RESUME", "NOT_RESPONDING", "PLANNED", "POWERING_UP", "POWERING_DOWN"),
)
_NODE_NUMBERS = {
    "CPUEfctv": "effective_cpus",
    "Sockets": "sockets",
    "CoresPerSocket": "cores",
    "ThreadsPerCore": "threads",
    "AllocMem": "alloc_memory",
    "FreeMem": "free_mem",
    "TmpDisk": "temporary_disk",
    "Weight": "weight",
}
_NODE_TEXTS = {
    "NodeAddr": "address",
    "NodeHostName": "hostname",
    "Arch": "architecture",
    "ActiveFeatures": "active_features",
    "Gres": "gres",
    "GresUsed": "gres_used",
    "CfgTRES": "tres",
    "AllocTRES": "tres_used",
    "Comment": "comment",
}
_PARTITION_TEXTS = {
    "Nodes": "nodes.configured",
    "QoS": "qos.assigned",
    "TRES": "tres.configured",
}
_PARTITION_OPTIONAL = {
    "DenyAccounts": "accounts.deny",
    "DenyQos": "qos.deny",
    "Alternate": "alternate",
    "TRESBillingWeights": "tres.billing_weights",
}
_PARTITION_ALLOWED = {
    "AllowGroups": "groups.allowed",
    "AllowAccounts": "accounts.allowed",
    "AllowQos": "qos.allowed",
    "AllocNodes": "nodes.allowed_allocation",
}
_PARTITION_NUMBERS = {
    "MinNodes": "minimums.nodes",
    "MaxNodes": "maximums.nodes",
    "MaxCPUsPerNode": "maximums.cpus_per_node",
    "GraceTime": "grace_time",
    "PriorityJobFactor": "priority.job_factor",
    "PriorityTier": "priority.tier",
}
_PARTITION_FLAGS = {"Default": "DEFAULT", "Hidden": "HIDDEN", "RootOnly": "ROOT_ONLY", "ReqResv": "REQ_RESV"}
_NO_LOAD = 0xFFFFFFFE


def controller(row: records.Data) -> records.Controller:
    """v0.0.42 brought `responding`, and v0.0.45 dropped `pinged`."""
    up = row["responding"] is True if "responding" in row else row["pinged"] == "UP"
    return records.Controller(rest.needed(rest.text(row, "hostname"), "hostname"), up)


def _setting(value: Any) -> Any:
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return None if value == "" else value


def config(found: records.Data) -> records.Data:
    """Under scontrol's names, which the API shares, and with lists joined as scontrol does."""
    told = found["slurm_conf"] if isinstance(found["slurm_conf"], dict) else {}
    meta = found["slurm_conf_meta"] if isinstance(found.get("slurm_conf_meta"), dict) else {}
    settings = {
        key: _setting(value)
        for key, value in {**told, **meta}.items()
        if key != "controllers" and isinstance(value, (str, int, list, type(None)))
    }
    for index, row in enumerate(rest.rows(told, "controllers")):
        machine, address = rest.text(row, "machine"), rest.text(row, "address")
        settings[f"SlurmctldHost[{index}]"] = machine if address in ("", machine) else f"{machine}({address})"
    for key in ("SlurmUser", "SlurmdUser"):
        settings[key] = f"{settings.get(key)}({settings.pop(key + 'Id', None)})"
    for key in ("BOOT_TIME", "MaxJobCount", "MaxDBDMsgs", "MessageTimeout"):
        settings[key] = rest.number(settings, key)
    settings.update({key: "none" for key in ("PrivateData", "AccountingStorageEnforce") if not settings.get(key, 1)})
    return settings


def statistics(found: records.Data) -> records.Data:
    """One reading for `sdiag.merged`."""
    reading = sdiag.from_document(found, found["label"])
    if "bf_table_size_sum" not in found["statistics"]:  # then that key holds the mean length of the queue
        reading["bf_table_size_mean"] = None
    return reading


def partition(row: records.Data) -> rows.PartitionRow:
    minutes = rest.number(row, "maximums.time")
    record = {
        "PartitionName": rest.needed(rest.text(row, "name"), "name"),
        "State": rest.strings(row, "partition.state")[0],
        "TotalCPUs": str(rest.needed(rest.number(row, "cpus.total"), "CPU count")),
        "TotalNodes": str(rest.needed(rest.number(row, "nodes.total"), "node count")),
        "MaxTime": "UNLIMITED" if minutes is None else fields.time_limit(minutes),
        **{key: rest.text(row, path) for key, path in _PARTITION_TEXTS.items()},
        **{key: rest.text(row, path) for key, path in _PARTITION_OPTIONAL.items() if rest.text(row, path)},
        **{key: rest.text(row, path) or "ALL" for key, path in _PARTITION_ALLOWED.items()},
    }
    for kind in ("Accounts", "Qos"):
        if f"Deny{kind}" in record and record[f"Allow{kind}"] == "ALL":
            del record[f"Allow{kind}"]
    for key, path in _PARTITION_NUMBERS.items():
        value = rest.number(row, path)
        record[key] = "UNLIMITED" if value is None else str(value)
    for key, path in (("DefMemPerCPU", "memory_per_cpu"), ("DefMemPerNode", "memory_per_node")):
        megabytes = rest.number(row, f"defaults.partition_{path}")
        record.update({key: str(megabytes)} if megabytes else {})
    if "flags" not in row:  # before v0.0.45
        return rows.partition_of(record)._replace(is_default=None)
    record.update(
        {key: "YES" if flag in rest.strings(row, "flags") else "NO" for key, flag in _PARTITION_FLAGS.items()}
    )
    return rows.partition_of(record)


def reservation(row: records.Data) -> records.Reservation:
    return records.Reservation(
        name=rest.needed(rest.text(row, "name"), "name"),
        nodes=fields.hosts(rest.text(row, "node_list")),
        starts_at=rest.moment(row, "start_time"),
        ends_at=rest.moment(row, "end_time"),
        maintenance="MAINT" in rest.strings(row, "flags"),
    )


def node(row: records.Data) -> rows.NodeRow:
    native: records.Data = {key: rest.number(row, name) for key, name in _NODE_NUMBERS.items()}
    native.update({key: fields.text(",".join(rest.strings(row, name))) for key, name in _NODE_TEXTS.items()})
    told = rest.needed(rest.strings(row, "state"), "state")
    base = next((word for word in told if word in _NODE_BASES), "UNKNOWN")
    load = rest.number(row, "cpu_load")
    return rows.NodeRow(
        name=rest.needed(rest.text(row, "name"), "name"),
        state="+".join([base, *(flag for flag in _NODE_FLAGS if flag in told)]),
        cpus=rest.needed(rest.number(row, "cpus"), "cpus"),
        used_cpus=rest.needed(rest.number(row, "alloc_cpus"), "alloc_cpus"),
        effective_cpus=native["CPUEfctv"],
        memory_mb=rest.number(row, "real_memory"),
        used_memory_mb=native["AllocMem"],
        set_aside_memory_mb=rest.number(row, "specialized_memory"),
        gres=(native["Gres"] or "", native["GresUsed"] or "", native["CfgTRES"] or "", native["AllocTRES"] or ""),
        partitions=tuple(rest.strings(row, "partitions")),
        load=None if load is None or load >= _NO_LOAD else load / 100,
        features=tuple(rest.strings(row, "features")),
        reason=rest.text(row, "reason") or None,
        reason_by=rest.text(row, "reason_set_by_user") or None,
        reason_at=rest.moment(row, "reason_changed_at"),
        boot_at=rest.moment(row, "boot_time"),
        daemon_started_at=rest.moment(row, "slurmd_start_time"),
        version=rest.text(row, "version") or None,
        native=native,
        resume_at=rest.moment(row, "resume_after"),
        next_state=",".join(rest.strings(row, "next_state_after_reboot")),
        sleeps_after_s=(rest.number(row, "suspend_time") or math.inf) if "suspend_time" in row else None,
    )
