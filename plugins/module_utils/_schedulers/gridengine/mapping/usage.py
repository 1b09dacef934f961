# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The runs of running jobs, whose values arrive scaled."""

from typing import Dict, Mapping, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qconf

Hosts = Mapping[str, Optional[qconf.ExecHost]]


def _unscaled(job: records.Job, hosts: Hosts) -> Dict[str, float]:
    """Division undoes the scaling only where all hosts have one factor and no earlier run's usage was added."""
    known = [hosts.get(node) for node in job.nodes]
    scalings = [host.usage_scaling or {} for host in known if host]
    if len(scalings) < len(known) or ("R" in job.native_state and any(scalings)):
        return {}
    raw = {}
    for name, value in (job.usage or {}).items():
        factors = {scaling.get(name, 1) for scaling in scalings}
        if len(factors) == 1 and 0 not in factors:
            raw[name] = value / factors.pop()
    return raw


def running_run(job: records.Job, hosts: Hosts, now: int) -> records.Run:
    times: Dict[str, float] = {}
    if job.started_at:
        times["wallclock"] = max(0, now - job.started_at)
        times["slot_seconds"] = times["wallclock"] * (job.slots or 0)
        if job.gpus is not None:
            times["gpu_seconds"] = times["wallclock"] * job.gpus
    slots: Dict[str, float] = {}
    for instance, count in job.details.granted_slots.items():
        host = instance.partition("@")[2]
        slots[host] = slots.get(host, 0) + count
    queue = (job.details.master_queue or next(iter(job.queues), "")).partition("@")[0] or None
    raw, scaled = {**_unscaled(job, hosts), **times}, {**(job.usage or {}), **times}
    return records.Run(
        job_id=job.id,
        user=job.user,
        account=job.account,
        project=job.details.project,
        queue=queue,
        nodes=list(slots.items()),
        started_at=job.started_at,
        raw=raw,
        scaled=scaled,
        submitted_at=job.submitted_at,
        eligible_at=job.submitted_at,
        cpu_use=(raw["cpu"], raw["slot_seconds"]) if "cpu" in raw and raw.get("slot_seconds") else None,
    )
