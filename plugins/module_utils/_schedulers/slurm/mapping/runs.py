# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run of a job has used, and how it ended."""

from typing import Dict, Mapping

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import rows
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs

CAUSES = {
    "TIMEOUT": "time_limit",
    "DEADLINE": "time_limit",
    "OUT_OF_MEMORY": "out_of_memory",
    "PREEMPTED": "preempted",
    "NODE_FAIL": "node_failure",
    "BOOT_FAIL": "node_failure",
    "LAUNCH_FAILED": "launch_failure",
}


def run_of(row: rows.JobRow) -> records.Run:
    """Slurm keeps no CPUs by node, so a job's nodes share evenly.

    Accounting learns what a step used when it ends. No CPU time at all means that nothing was measured.
    """
    measured = {"cpu": row.cpu_s, "maxvmem": row.peak_virtual_bytes}
    usage = {**jobs.held_usage(row), **{name: value for name, value in measured.items() if value is not None}}
    slot_s, peak, memory = usage["slot_seconds"], row.peak_resident_bytes, row.allocation.memory_bytes
    gpu_s = usage.get("gpu_seconds")
    has_gap = row.started_at and row.ended_at and row.ended_at - row.started_at > row.elapsed_s
    return records.Run(
        job_id=row.accounted_id,
        aliases=(row.own_id,) if row.own_id not in ("", row.het_id or row.number) else (),
        user=row.user,
        account=row.account,
        project=row.wckey,
        queue=row.partitions or None,
        qos=row.qos,
        nodes=[(name, 1) for name in row.nodes],
        eligible_at=row.eligible_at if row.nodes else None,
        started_at=row.started_at,
        ended_at=row.ended_at,
        outcome=jobs.OUTCOMES.get(row.state),
        cause=CAUSES.get(row.state),
        exit_status=row.exit_status if row.started_at else None,
        raw={**usage, "billing": slot_s},
        scaled=usage,
        cpu_use=(row.cpu_s, slot_s) if row.ended_at and row.cpu_s and slot_s else None,
        memory_use=(peak * row.elapsed_s, memory * row.elapsed_s) if row.ended_at and peak and memory else None,
        gpu_use=(min(row.busy_gpu_s, gpu_s), gpu_s) if row.ended_at and gpu_s and row.busy_gpu_s is not None else None,
        paused=bool(row.suspended_s or row.state == "SUSPENDED" or has_gap),
    )


def without_gpus(usage: Mapping[str, float]) -> Dict[str, float]:
    """Where accounting does not track GPUs, a record without any says nothing."""
    return {name: value for name, value in usage.items() if name != "gpu_seconds" or value}
