# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A job's ad as a job and as a run. Its id ends in its schedd's name, because the numbers repeat between schedds."""

import functools
import re
from typing import Dict, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.formats import ads
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.mapping import nodes

FOR_SUMMARY = (
    *("ClusterId", "ProcId", "JobStatus", "JobUniverse", "Owner", "EnteredCurrentStatus", "JobCurrentStartDate"),
    *("RemoteHost", "HoldReasonCode", "DeferralTime", "TransferringInput", "TotalSubmitProcs", "Requirements"),
    *("RequestCpus", "RequestMemory", "RequestGPUs", "ConcurrencyLimits", "ExitCode", "ExitBySignal"),
)
FOR_DETAIL = (
    *FOR_SUMMARY,
    *("JobBatchName", "Cmd", "AcctGroup", "QDate", "JobPrio", "HoldReason", "LastRejMatchReason", "DAGManJobId"),
    *("AllowedExecuteDuration", "AllowedJobDuration", "CpusProvisioned", "GPUsProvisioned", "MemoryProvisioned"),
    *("JobStartDate", "CompletionDate", "ExitSignal", "RemoveReason", "LastRemoteHost", "LastHoldReasonCode"),
    *(
        "RemoteWallClockTime",
        "CumulativeSlotTime",
        "RemoteUserCpu",
        "RemoteSysCpu",
        "ResidentSetSize",
        "NumShadowStarts",
    ),
    *("CumulativeRemoteUserCpu", "CumulativeRemoteSysCpu", "LastHoldReason"),
)
FOR_FACTORIES = ("ClusterId", "Owner", "QDate", "TotalSubmitProcs", "JobMaterializeNextProcId", "JobMaterializePaused")
NOT_MATERIALIZED = "NotMaterialized"
_STATES = {1: "queued", 2: "running", 3: "exiting", 4: "completed", 5: "held", 6: "exiting", 7: "suspended"}
_NAMES = {1: "Idle", 2: "Running", 3: "Removed", 4: "Completed", 5: "Held", 6: "TransferringOutput", 7: "Suspended"}
_BY_A_PERSON = {1: "HeldByUser", 3: "HeldByItsOwnPolicy", 15: "SubmittedOnHold"}
_SPOOLING = 16
_HOLD_CAUSES = {
    **dict.fromkeys(range(6, 15), "launch_failure"),
    34: "out_of_memory",
    46: "time_limit",
    47: "time_limit",
}
_WITHOUT_A_SLOT = (7, 9, 12)  # the scheduler, grid and local universes
# What condor_submit adds to each job's requirements by itself.
_USUAL = re.compile(
    r'TARGET\.(?:(?:Arch|OpSys) == "\w+"|(\w+) >= Request\1|HasFileTransfer|FileSystemDomain == MY\.FileSystemDomain)'
    r"|true|&&|\|\||[() ]",
    re.IGNORECASE,
)
_MACHINE = re.compile(r'(?:TARGET\.)?\bMachine == "([\w.-]+)"', re.IGNORECASE)


@functools.lru_cache(maxsize=1024)
def _demand(requirements: str, cpus: int, memory_mb: int, gpus: int) -> Optional[records.Demand]:
    """None unless all of the requirements are understood."""
    hosts = tuple(_MACHINE.findall(requirements))
    if len(hosts) > 1 or _USUAL.sub("", _MACHINE.sub("", requirements)):
        return None
    features = ((nodes.PARTITIONABLE,),) if cpus > 1 else ()
    return records.Demand(cpus=cpus, memory_bytes=memory_mb << 20, gpus=gpus, features=features, hosts=hosts)


def has_slot(ad: ads.Ad) -> bool:
    return ad.get("jobuniverse") not in _WITHOUT_A_SLOT


def _host(ad: ads.Ad, name: str) -> Tuple[str, ...]:
    host = (ad.text(name) or "").rpartition("@")[2]
    return (host,) if has_slot(ad) and re.fullmatch(r"\w[\w.-]*", host) else ()


def hold_cause(ad: ads.Ad) -> Optional[str]:
    """Of a job that was removed after a hold."""
    was_held = ad.get("jobstatus") == 3 and not ad.moment("completiondate")
    return _HOLD_CAUSES.get(ad.whole("holdreasoncode") or ad.whole("lastholdreasoncode") or 0) if was_held else None


def _ending(ad: ads.Ad) -> Tuple[Optional[str], Optional[int]]:
    """ExitSignal can be left from an eviction, and a job that has finished may be removed afterwards."""
    if ad.get("jobstatus") == 3 and not (ad.moment("completiondate") and "exitbysignal" in ad):
        cause = hold_cause(ad)
        return "timeout" if cause == "time_limit" else "failed" if cause else "cancelled", None
    if ad.get("exitbysignal") is True:
        return "failed", ad.whole("exitsignal") and 128 + (ad.whole("exitsignal") or 0)
    status = ad.whole("exitcode")
    return None if status is None else "failed" if status else "success", status


def _pending(ad: ads.Ad, job: records.Job, now: int) -> records.Job:
    if job.state == "held":
        code = ad.whole("holdreasoncode") or 1
        if code == _SPOOLING:
            return job._replace(state="transit")
        is_a_fault = code not in _BY_A_PERSON
        return job._replace(
            waits_for=_BY_A_PERSON.get(code, "HeldBySystem"), problem="launch_failed" if is_a_fault else None
        )
    if (ad.moment("deferraltime") or 0) > now:
        return job._replace(state="waiting", waits_for="DeferralTime")
    if "concurrencylimits" in ad or not has_slot(ad):
        reason = "ConcurrencyLimit" if has_slot(ad) else "ScheddLimit"
        return job._replace(waits_for=reason, limited=True, at_limit="count")
    sizes = (ad.whole("requestcpus") or 1, ad.whole("requestmemory") or 0, ad.whole("requestgpus") or 0)
    return job._replace(waits_for="NoMatch", demand=_demand(ad.expression("requirements"), *sizes))


def job_of(ad: ads.Ad, schedd: str, now: int, is_history: bool = False) -> records.Job:
    status, cluster, task = ad.whole("jobstatus") or 0, ad.whole("clusterid") or 0, ad.whole("procid") or 0
    state = "completed" if is_history else _STATES.get(status, "unknown")
    job = records.Job(
        id=f"{cluster}.{task}.{schedd}",
        state=state,
        native_state=_NAMES.get(status, str(status)),
        queues=(schedd,),
        since_at=ad.moment("enteredcurrentstatus"),
        array=records.Array(f"{cluster}.{schedd}", str(task)) if (ad.whole("totalsubmitprocs") or 1) > 1 else None,
        user=ad.text("owner"),
        details=ad,
    )
    if state in ("queued", "held"):
        return _pending(ad, job, now)
    job = job._replace(started_at=ad.moment("jobcurrentstartdate"), nodes=_host(ad, "remotehost"))
    if state == "completed":
        outcome, exit_status = _ending(ad)
        ended_at = ad.moment("completiondate") or job.since_at
        return job._replace(
            outcome=outcome, exit_status=exit_status, ended_at=ended_at, nodes=job.nodes or _host(ad, "lastremotehost")
        )
    if state == "running" and (ad.moment("deferraltime") or 0) > now:
        return job._replace(state="waiting", waits_for="DeferralTime")
    return job._replace(state="transit") if state == "running" and ad.get("transferringinput") is True else job


def unmaterialized(ad: ads.Ad, schedd: str) -> Optional[records.Job]:
    """The tasks that a factory has yet to make, as one row."""
    cluster, first, total = (
        ad.whole(name) or 0 for name in ("clusterid", "jobmaterializenextprocid", "totalsubmitprocs")
    )
    tasks, is_paused = (
        f"{first}-{total - 1}" if total - 1 > first else str(first),
        bool(ad.whole("jobmaterializepaused")),
    )
    job = records.Job(
        id=f"{cluster}.{tasks}.{schedd}",
        state="held" if is_paused else "waiting",
        native_state=NOT_MATERIALIZED,
        queues=(schedd,),
        task_count=total - first,
        waits_for=NOT_MATERIALIZED,
        array=records.Array(f"{cluster}.{schedd}", tasks),
        user=ad.text("owner"),
        details=ad,
    )
    return job if total > first else None


def _sizes(ad: ads.Ad) -> Tuple[int, int]:
    """The CPUs and the GPUs."""
    cpus = (ad.whole("cpusprovisioned") or ad.whole("requestcpus") or 1) * has_slot(ad)
    return cpus, ad.whole("gpusprovisioned") or ad.whole("requestgpus") or 0


def memory_of(ad: ads.Ad) -> Tuple[int, int]:
    """The bytes that it has used at most, and those that it was given. Each is 0 where it is not told."""
    return (ad.whole("residentsetsize") or 0) << 10, (
        ad.whole("requestmemory") or ad.whole("memoryprovisioned") or 0
    ) << 20


def usage_of(job: records.Job, now: int) -> Dict[str, float]:
    """Of all its runs. The ad lacks the current one. Its owner can preset the time, so it is cut to the job's age."""
    ad: ads.Ad = job.details
    current_s = max(0, now - (job.started_at or now)) if job.state in ("running", "suspended", "transit") else 0
    age_s = max(0, (job.ended_at or now) - (ad.moment("qdate") or 0))
    wall_s, (cpus, gpus) = min((ad.number("remotewallclocktime") or 0) + current_s, age_s), _sizes(ad)
    cpu_s = max(
        sum(ad.number(f"{each}remote{kind}cpu") or 0 for kind in ("user", "sys")) for each in ("", "cumulative")
    )
    return {
        "wallclock": wall_s,
        "slot_seconds": wall_s * cpus,
        "gpu_seconds": wall_s * gpus,
        "cpu": cpu_s if wall_s else 0,
    }


def with_detail(job: records.Job, now: int) -> records.Job:
    ad: ads.Ad = job.details
    cpus, gpus = _sizes(ad)
    priority, reason = ad.get("jobprio"), {"held": "holdreason", "queued": "lastrejmatchreason"}.get(job.state)
    return job._replace(
        name=ad.text("jobbatchname") or (ad.text("cmd") or "").rpartition("/")[2] or None,
        account=ad.text("acctgroup"),
        reason=(reason and (ad.text(reason) or "").strip()) or job.waits_for,
        priority=priority if isinstance(priority, int) and not isinstance(priority, bool) else None,
        slots=cpus,
        gpus=gpus,
        submitted_at=ad.moment("qdate"),
        time_limit_s=ad.whole("allowedexecuteduration") or ad.whole("allowedjobduration"),
        usage=usage_of(job, now) if job.started_at else None,
        native={
            "universe": ad.whole("jobuniverse"),
            "hold_reason_code": ad.whole("holdreasoncode"),
            "concurrency_limits": ad.text("concurrencylimits"),
            "dag": ad.whole("dagmanjobid"),
            "starts": ad.whole("numshadowstarts"),
        },
    )


def run_of(job: records.Job, now: int) -> records.Run:
    """HTCondor keeps only the sum of a job's runs. Its scaled slot time is weighted by each slot's SlotWeight."""
    ad: ads.Ad = job.details
    raw, (peak, memory), weighted_s = usage_of(job, now), memory_of(ad), ad.number("cumulativeslottime")
    is_weighted = job.ended_at and weighted_s and raw["wallclock"] == ad.number("remotewallclocktime")
    return records.Run(
        job_id=job.id,
        user=job.user,
        account=ad.text("acctgroup"),
        queue=job.queues[0],
        nodes=[(name, _sizes(ad)[0]) for name in job.nodes],
        submitted_at=ad.moment("qdate"),
        eligible_at=ad.moment("qdate"),
        started_at=job.started_at and (ad.moment("jobstartdate") or job.started_at),
        ended_at=job.ended_at,
        outcome=job.outcome,
        cause=hold_cause(ad),
        exit_status=job.exit_status,
        raw=raw,
        scaled={**raw, "slot_seconds": weighted_s or 0} if is_weighted else raw,
        cpu_use=(raw["cpu"], raw["slot_seconds"]) if raw["cpu"] and raw["slot_seconds"] else None,
        memory_use=(peak * raw["wallclock"], memory * raw["wallclock"]) if peak and memory else None,
        paused=(ad.whole("numshadowstarts") or 0) > 1,
    )
