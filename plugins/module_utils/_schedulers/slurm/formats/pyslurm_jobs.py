# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Jobs and finished runs from pyslurm's attributes. Only 25.11 has a job's TRES; what 24.11 can't tell is left out."""

from typing import Dict, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import accounting_tables, fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs

_BOTH = ("id", "array_id", "array_task_id", "array_tasks_waiting", "state", "partition", "end_time")
_OWNED = ("user", "account", "wckey", "heterogeneous_id", "heterogeneous_offset", "start_time", "cpus")

SUMMARY = (
    *(*_BOTH, "array_tasks_parallel", "state_reason", "priority", "allocated_nodes", "eligible_time", "user", "cpus"),
    *(
        "num_nodes",
        "memory",
        "gres_per_node",
        "requested_tres.gres",
        "resource_sharing",
        "constraints",
        "required_nodes",
    ),
)
DETAIL = (
    *dict.fromkeys((*SUMMARY, *_OWNED)),
    *("name", "qos", "reservation", "comment", "submit_time", "time_limit", "run_time"),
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


def _usage(elapsed_s: int, cpus: int, gpus: Optional[int], billing: Optional[float]) -> Dict[str, float]:
    usage = jobs.allocation_usage(elapsed_s, {"cpu": str(cpus), "gres/gpu": str(gpus), "billing": str(billing)})
    unknown = {"gpu_seconds": gpus is None, "billing": billing is None} if elapsed_s else {}
    return {name: value for name, value in usage.items() if not unknown.get(name)}


def _exit_status(row: records.Data) -> Optional[int]:
    """pyslurm takes 128 off a code of 128 or more, so a failed job's 9 may have been 137."""
    if row.get("exit_code") or (row["state"] == "FAILED" and not row.get("exit_code_signal")):
        return None
    return jobs.exit_status(0, row.get("exit_code_signal", 0))


def _detailed(job: records.Job, row: records.Data) -> records.Job:
    get = row.get
    started = job.state not in records.PENDING_STATES and bool(job.nodes or job.state == "exiting")
    finished = job.state == "completed"
    own_id, gpus = str(row["id"]), _job_gpus(row)
    het_id, offset = get("heterogeneous_id"), get("heterogeneous_offset", 0)
    after = [f":{item}" for items in get("dependencies", {}).values() if isinstance(items, list) for item in items]
    billing = int(row["billable_tres"]) if get("billable_tres") else None  # it is 0 where it is not set
    return job._replace(
        aliases=(own_id, str(het_id), f"{het_id}+{offset}") if het_id else (own_id,),
        name=get("name"),
        account=get("account"),
        qos=get("qos"),
        reason=fields.text(get("state_reason")),
        priority=get("priority"),
        slots=get("cpus"),
        gpus=gpus,
        dependencies=jobs.dependencies("".join(after)),
        submitted_at=get("submit_time"),
        started_at=get("start_time") if started else None,
        ended_at=get("end_time") if finished else None,
        time_limit_s=row["time_limit"] * 60 if "time_limit" in row else None,
        outcome=jobs.OUTCOMES.get(job.native_state),
        exit_status=_exit_status(row) if finished and started else None,
        usage=_usage(get("run_time", 0), row["cpus"], gpus, billing) if started else None,
        native={
            "job_id": own_id,
            "het_job_id": het_id and str(het_id),
            "het_job_offset": offset if het_id else None,
            "qos": get("qos"),
            "wckey": get("wckey", "").lstrip("*") or None,
            "reservation": get("reservation"),
            "comment": get("comment"),
            "expected_start_at": get("start_time") if job.state in records.PENDING_STATES else None,
            "exit_code_mod_128": get("exit_code") if finished and started else None,
        },
    )


def _demand(row: records.Data) -> Optional[records.Demand]:
    nodes, features = row.get("num_nodes", 1), jobs.features(",".join(row.get("constraints", ())))
    asked = {
        name.replace("gres:", "gres/", 1): str(int(count) * nodes)
        for name, count in row.get("gres_per_node", {}).items()
    }
    gpus, types = fields.tres_gpus(
        asked or {f"gres/{name}": str(count) for name, count in row.get("requested_tres.gres", {}).items()}
    )
    if features is None:
        return None
    return records.Demand(
        cpus=row.get("cpus", 1),
        nodes=nodes,
        memory_bytes=int(row.get("memory", 0)) << 20,
        gpus=gpus,
        gpu_type=next(iter(types)) if len(types) == 1 else None,
        exclusive=row.get("resource_sharing") in jobs.EXCLUSIVE,
        features=features,
        hosts=fields.hosts(row.get("required_nodes")),
    )


def job(row: records.Data, detail: bool) -> records.Job:
    get = row.get
    state, waits_for, limited, problem, deferred = jobs.meaning(
        row["state"], get("state_reason", "None"), get("priority") == 0, "," in get("partition", "")
    )
    job_id, count, array = str(row["id"]), 1, None
    if "array_id" in row:
        tasks = str(get("array_tasks_waiting") or get("array_task_id", 0))  # task 0 reads as None
        if "array_tasks_waiting" in row and "array_tasks_parallel" in row:
            tasks += f"%{row['array_tasks_parallel']}"
        job_id, count, array = jobs.array_of(str(row["array_id"]), tasks)
    summary = records.Job(
        id=job_id,
        state=state,
        native_state=row["state"],
        queues=fields.names(get("partition")),
        nodes=fields.hosts(get("allocated_nodes")),
        task_count=count,
        waits_for=waits_for,
        limited=limited,
        problem=problem,
        since_at=jobs.since_at(state, get("eligible_time"), get("end_time"), "allocated_nodes" in row),
        deferred=deferred,
        user=get("user"),
        demand=_demand(row) if state == "queued" and not limited else None,
        array=array,
    )
    return _detailed(summary, row) if detail else summary


def _accounted_id(row: records.Data) -> str:
    if "array_tasks_waiting" in row:  # the database keeps tasks that never started as a bit mask
        bits = bin(int(row["array_tasks_waiting"], 16))[:1:-1]
        return hostlists.fold(f"{row['array_id']}_{task}" for task, bit in enumerate(bits) if bit == "1")
    if "array_id" in row:
        return f"{row['array_id']}_{row.get('array_task_id', 0)}"
    if "heterogeneous_id" in row:
        return f"{row['heterogeneous_id']}+{row.get('heterogeneous_offset', 0)}"
    return str(row["id"])


def run(row: records.Data) -> records.Run:
    get = row.get
    gpus = _gpus(get("allocated_tres.gres"))
    usage = _usage(
        get("elapsed_time", 0), row["cpus"], gpus, get("allocated_tres.billing", None if gpus is None else 0)
    )
    usage["cpu"] = row["stats.total_cpu_time"]
    if any(get("step_peaks", ())):  # 0 also stands for not measured
        usage["maxvmem"] = max(row["step_peaks"])
    return jobs.allocated_run(
        job_id=_accounted_id(row),
        user=get("user"),
        account=get("account"),
        wckey=get("wckey", "").lstrip("*") or None,
        partition=get("partition"),
        state=row["state"],
        started_at=get("start_time"),
        ended_at=get("end_time"),
        nodes=fields.hosts(get("nodelist")),
        usage=usage,
        qos=get("qos"),
        eligible_at=get("eligible_time"),
        suspended_s=get("suspended_time"),
    )


def run_end(row: records.Data) -> accounting_tables.RunEnd:
    status = _exit_status(row) if row.get("start_time") else None
    return accounting_tables.RunEnd(
        _accounted_id(row), str(row["id"]), state=row["state"], exit_status=status, ended_at=row.get("end_time")
    )
