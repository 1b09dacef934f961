# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The runs of running jobs, whose values arrive scaled, and of those that have just ended."""

import collections
from typing import Dict, Iterable, Iterator, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import accounting, qconf

_MASTERS_KEPT = 10000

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
    for instance, count in job.native["granted_slots"].items():
        host = instance.partition("@")[2]
        slots[host] = slots.get(host, 0) + count
    queue = (job.native["master_queue"] or next(iter(job.queues), "")).partition("@")[0] or None
    raw, scaled = {**_unscaled(job, hosts), **times}, {**(job.usage or {}), **times}
    return records.Run(
        job_id=job.id,
        user=job.user,
        account=job.account,
        project=job.native["project"],
        queue=queue,
        nodes=list(slots.items()),
        started_at=job.started_at,
        ended_at=None,
        failed=False,
        raw=raw,
        scaled=scaled,
        submitted_at=job.submitted_at,
        eligible_at=job.submitted_at,
        cpu_use=(raw["cpu"], raw["slot_seconds"]) if "cpu" in raw and raw.get("slot_seconds") else None,
    )


def _without_master(sub_tasks: Sequence[accounting.Record]) -> Iterator[Tuple[accounting.Record, accounting.Record]]:
    return ((sub_task, sub_tasks[0]._replace(outcome=None)) for sub_task in sub_tasks)


def _with_masters(accounted: Iterable[accounting.Record]) -> Iterator[Tuple[accounting.Record, accounting.Record]]:
    """Each record with that of its job. A sub-task has a submission time of its own, and mostly ends first."""
    waiting: "collections.OrderedDict[str, List[accounting.Record]]" = collections.OrderedDict()
    masters: "collections.OrderedDict[str, accounting.Record]" = collections.OrderedDict()
    for record in accounted:
        if not record.sub_task:
            if record.slots > 1 or record.job_id in waiting:
                yield from ((sub_task, record) for sub_task in waiting.pop(record.job_id, ()))
                masters[record.job_id] = record
                if len(masters) > _MASTERS_KEPT:
                    masters.popitem(last=False)
            yield record, record
            continue
        master = masters.get(record.job_id)
        if master and (record.started_at or 0) <= (master.ended_at or 0):
            yield record, master
        else:
            waiting.setdefault(record.job_id, []).append(record)
            if len(waiting) > _MASTERS_KEPT:  # a file may lack the masters' records, and memory must not grow with it
                yield from _without_master(waiting.popitem(last=False)[1])
    for sub_tasks in waiting.values():  # their jobs still run
        yield from _without_master(sub_tasks)


def ended_runs(accounted: Iterable[accounting.Record]) -> Iterator[records.Run]:
    """Where and how they ended, without what they used."""
    for record, master in _with_masters(accounted):
        yield records.Run(
            job_id=record.job_id,
            user=record.user,
            account=record.account,
            project=record.project,
            queue=record.queue,
            nodes=((record.host, record.slots),),
            started_at=record.started_at,
            ended_at=record.ended_at,
            failed=master.outcome in ("failed", "timeout"),
            raw={},
            scaled={},
            submitted_at=master.submitted_at,
        )
