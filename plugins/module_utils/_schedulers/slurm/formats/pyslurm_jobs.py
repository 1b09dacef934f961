# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Jobs and finished runs from pyslurm's attributes. Only 25.11 has a job's TRES; what 24.11 can't tell is left out."""

from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, rows

_BOTH = ("id", "array_id", "array_task_id", "array_tasks_waiting", "state", "partition", "end_time")
_OWNED = ("user", "account", "wckey", "heterogeneous_id", "heterogeneous_offset", "start_time", "cpus")

SUMMARY = (
    *(*_BOTH, "array_tasks_parallel", "state_reason", "priority", "allocated_nodes", "eligible_time", "user", "cpus"),
    *("num_nodes", "memory", "gres_per_node", "requested_tres.gres", "resource_sharing", "constraints"),
    *("required_nodes", "excluded_nodes", "reservation", "temporary_disk_per_node", "requires_contiguous_nodes"),
    *("start_time", "requeue_count", "qos"),
)
DETAIL = (
    *dict.fromkeys((*SUMMARY, *_OWNED)),
    *("name", "comment", "submit_time", "time_limit", "run_time"),
    *("dependencies", "exit_code", "exit_code_signal", "billable_tres", "layout"),
    "allocated_tres.gres",
)
END = (*_BOTH, "heterogeneous_id", "heterogeneous_offset", "start_time", "exit_code", "exit_code_signal")
RUN = (
    *(*_BOTH, *_OWNED, "nodelist", "elapsed_time", "stats.total_cpu_time", "step_peaks", "requeue_count"),
    *("allocated_tres.gres", "allocated_tres.billing", "qos", "eligible_time", "suspended_time"),
)


def _gpus(gres: Optional[records.Data]) -> Optional[int]:
    if gres is None:
        return None
    return fields.tres_gpus({f"gres/{name}": str(count) for name, count in gres.items()})[0]


def _job_gpus(row: records.Data) -> Optional[int]:
    if "layout" in row:
        held = [(name, entry) for node in row["layout"] for name, entry in node.items() if name.split(":")[0] == "gpu"]
        return sum(entry["count"] if isinstance(entry, dict) else entry for _name, entry in held)
    return _gpus(row.get("allocated_tres.gres", row.get("requested_tres.gres")))


def _exit_status(row: records.Data) -> Optional[int]:
    """pyslurm takes 128 off a code of 128 or more, so a failed job's 9 may have been 137."""
    if row.get("exit_code") or (row["state"] == "FAILED" and not row.get("exit_code_signal")):
        return None
    return fields.shell_status(0, row.get("exit_code_signal", 0))


def _request(row: records.Data) -> rows.Request:
    nodes = row.get("num_nodes", 1)
    asked = {
        name.replace("gres:", "gres/", 1): str(int(count) * nodes)
        for name, count in row.get("gres_per_node", {}).items()
    }
    gpus, types = fields.tres_gpus(
        asked or {f"gres/{name}": str(count) for name, count in row.get("requested_tres.gres", {}).items()}
    )
    return rows.Request(
        cpus=row.get("cpus", 1),
        nodes=nodes,
        memory_bytes=int(row.get("memory", 0)) << 20,
        gpus=gpus,
        gpu_type=next(iter(types)) if len(types) == 1 else None,
        is_exclusive=row.get("resource_sharing") in fields.EXCLUSIVE,
        constraint=",".join(row.get("constraints", ())),
        required_nodes=row.get("required_nodes"),
        excluded_nodes=row.get("excluded_nodes"),
        has_more=any(not name.startswith("gres/gpu") for name in asked)
        or any(row.get(name) for name in ("reservation", "temporary_disk_per_node", "requires_contiguous_nodes")),
    )


def _dependency(told: records.Data) -> Optional[str]:
    """The dependencies in Slurm's notation, but without the state of each."""
    after = [f"{kind}:{job_id}" for kind, ids in told.items() if isinstance(ids, list) for job_id in ids]
    sign = "?" if told.get("satisfy") == "any" else ","
    return sign.join(after + ["singleton"] * bool(told.get("singleton"))) or None


def _shared_row(row: records.Data, waiting_tasks: Optional[str]) -> rows.JobRow:
    """The attributes that the controller's jobs and accounting's have in common."""
    get = row.get
    return rows.JobRow(
        number=str(get("array_id", row["id"])),
        tasks=waiting_tasks or str(get("array_task_id", 0)) if "array_id" in row else None,  # task 0 reads as None
        state=row["state"],
        partitions=get("partition", ""),
        nodes=fields.hosts(get("allocated_nodes") or get("nodelist")),
        eligible_at=get("eligible_time"),
        ended_at=get("end_time"),
        user=get("user"),
        own_id=str(row["id"]),
        het_id=str(row["heterogeneous_id"]) if get("heterogeneous_id") else None,
        het_offset=get("heterogeneous_offset", 0),
        account=get("account"),
        qos=get("qos"),
        wckey=get("wckey", "").lstrip("*") or None,
        slots=get("cpus"),
        started_at=get("start_time"),
        exit_status=_exit_status(row),
    )


def listed_job(row: records.Data) -> rows.JobRow:
    get = row.get
    throttle = f"%{row['array_tasks_parallel']}" if "array_tasks_parallel" in row else ""
    billing = float(int(row["billable_tres"])) if get("billable_tres") else None  # it is 0 where it is not set
    return _shared_row(row, get("array_tasks_waiting") and f"{row['array_tasks_waiting']}{throttle}")._replace(
        reason=get("state_reason", "None"),
        priority=get("priority"),
        restarts=get("requeue_count", 0),
        request=_request(row),
        name=get("name"),
        reservation=get("reservation"),
        comment=get("comment"),
        dependency=_dependency(get("dependencies", {})),
        allocation=rows.Allocation(get("cpus"), _job_gpus(row), billing),
        submitted_at=get("submit_time"),
        time_limit_s=row["time_limit"] * 60 if "time_limit" in row else None,
        elapsed_s=get("run_time", 0),
        exit_details={"exit_code_mod_128": get("exit_code")},
    )


def accounted_run(row: records.Data) -> rows.JobRow:
    get = row.get
    gpus, mask = _gpus(get("allocated_tres.gres")), get("array_tasks_waiting")
    billing = get("allocated_tres.billing", None if gpus is None else 0)
    return _shared_row(row, mask and f"[{fields.masked_tasks(mask)}]")._replace(
        allocation=rows.Allocation(get("cpus"), gpus, billing and float(billing)),
        elapsed_s=get("elapsed_time", 0),
        cpu_s=get("stats.total_cpu_time"),
        peak_virtual_bytes=max(get("step_peaks", ()), default=0) or None,  # 0 also stands for not measured
        suspended_s=get("suspended_time"),
    )
