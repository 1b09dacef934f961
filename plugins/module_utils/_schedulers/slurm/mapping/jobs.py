# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What Slurm's job states and reasons mean, whichever backend told them."""

import functools
import re
from typing import Dict, NamedTuple, Optional, Sequence, Tuple, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields

OUTCOMES = {
    "COMPLETED": "success",
    "CANCELLED": "cancelled",
    "PREEMPTED": "cancelled",
    "TIMEOUT": "timeout",
    "DEADLINE": "timeout",
    **dict.fromkeys(("FAILED", "NODE_FAIL", "BOOT_FAIL", "OUT_OF_MEMORY", "LAUNCH_FAILED", "RECONFIG_FAIL"), "failed"),
}
EXCLUSIVE = ("NO", "USER", "MCS", "TOPO")  # the values of OverSubscribe
_STATES = {
    **dict.fromkeys(("PENDING", "REQUEUED", "REQUEUE_FED", "EXPEDITING"), "queued"),
    **dict.fromkeys(("REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"), "held"),
    **dict.fromkeys(("CONFIGURING", "POWER_UP_NODE"), "transit"),
    **dict.fromkeys(("RUNNING", "RESIZING", "SIGNALING"), "running"),
    **dict.fromkeys(("SUSPENDED", "STOPPED"), "suspended"),
    **dict.fromkeys(("COMPLETING", "STAGE_OUT"), "exiting"),
    **dict.fromkeys(OUTCOMES, "completed"),
    "REVOKED": "crossrun",
}
_HELD = re.compile(r"Dependency|JobHeld|JobHold|.*\bheld\b")
_FOR_CAPACITY = re.compile(r"(Resources|Priority|None|SchedDefer)$|Nodes required for job are")
_PROBLEMS = (
    (re.compile(r"JobLaunchFailure|.*(launch|user env retrieval).* fail(ed|ure)"), "launch_failed"),
    (re.compile(r"JobHoldMaxRequeue|SystemFailure|BurstBufferOperation"), "in_error"),
    (re.compile(r"DependencyNeverSatisfied|Invalid(Account|QOS)|Reservation(Deleted|Invalid)"), "never_runnable"),
)
# These cap the request itself, in the one partition that Slurm tried last. Limits on a user's total clear with time.
_NEVER_IN_THIS_PARTITION = re.compile(
    r"BadConstraints|Partition(TimeLimit|NodeLimit|Config)|(Account|QOS)NotAllowed|Job's (account|QOS) not permitted|"
    r"uid [0-9]+ not in group|(Assoc|QOS)Max\w+Per(Job|Node)|QOSMin|MaxMemPerLimit"
)
_RESERVATION_GONE = re.compile(r"(?s)Reservation .* (?:(was deleted)|is invalid)$")
_FEATURES = re.compile(r"[\w.=:+-]+(?:[|&,][\w.=:+-]+)*$")

_Time = TypeVar("_Time")


class Meaning(NamedTuple):
    state: str
    waits_for: Optional[str] = None
    limited: bool = False
    problem: Optional[str] = None
    deferred: bool = False


@functools.lru_cache(maxsize=4096)
def meaning(native_state: str, reason: str, no_priority: bool, several_partitions: bool = False) -> Meaning:
    """A priority of 0 is Slurm's hold, whatever reason it shows."""
    state = _STATES.get(native_state, "unknown")
    reason = re.split(r",(?=[A-Z])", reason)[0]  # in a row of merged tasks, the array's own
    if state not in ("queued", "held"):
        return Meaning(state)
    gone = _RESERVATION_GONE.match(reason)
    if gone or native_state == "RESV_DEL_HOLD":
        reason = "ReservationInvalid" if gone and not gone.group(1) else "ReservationDeleted"
    if no_priority or _HELD.match(reason):
        state = "held"
    elif reason == "BeginTime" and state == "queued":
        state = "waiting"
    # Node lists, partitions and times follow a comma, a colon or a bracket.
    waits_for = re.split(r"[,:(\n]", reason.replace("DOWN, DRAINED", "DOWN or DRAINED"))[0].strip()[:120] or "None"
    problem = next((name for pattern, name in _PROBLEMS if pattern.match(reason)), None)
    if not several_partitions and _NEVER_IN_THIS_PARTITION.match(reason):
        problem = "never_runnable"
    limited = not _FOR_CAPACITY.match(reason)
    return Meaning(state=state, waits_for=waits_for, limited=limited, problem=problem, deferred=reason == "Reservation")


def since_at(state: str, eligible_at: _Time, ended_at: _Time, has_nodes: bool) -> Optional[_Time]:
    if state == "queued":
        return eligible_at
    return ended_at if state == "exiting" or (state == "completed" and has_nodes) else None


def features(constraint: Optional[str]) -> Optional[Tuple[Tuple[str, ...], ...]]:
    """None for a constraint with brackets or counts, or with both `|` and `&`."""
    if not constraint:
        return ()
    if not _FEATURES.match(constraint) or ("|" in constraint and re.search("[&,]", constraint)):
        return None
    return tuple(tuple(either.split("|")) for either in re.split("[&,]", constraint))


def array_of(job_id: str, tasks: str) -> Tuple[str, int, records.Array]:
    """The id as squeue shows it, the number of tasks, and the array. `tasks` is like `3` or `3-100:2%4`."""
    if tasks.isdecimal():
        return f"{job_id}_{tasks}", 1, records.Array(job_id, tasks)
    ranges, _percent, throttle = tasks.partition("%")
    return (
        f"{job_id}_[{tasks}]",
        task_ranges.count(ranges),
        records.Array(job_id, ranges, max_running=values.integer(throttle)),
    )


def allocation_usage(elapsed_s: float, allocated: Dict[str, str]) -> Dict[str, float]:
    """Slurm bills one for each CPU unless the partition has weights."""
    cpus = values.integer(allocated.get("cpu")) or 0
    billing = values.number(allocated.get("billing"))
    return {
        "wallclock": elapsed_s,
        "slot_seconds": cpus * elapsed_s,
        "gpu_seconds": fields.tres_gpus(allocated)[0] * elapsed_s,
        "billing": (0 if billing is None else billing) * elapsed_s,
    }


def unweighted(usage: Dict[str, float]) -> Dict[str, float]:
    return {**usage, "billing": usage["slot_seconds"]}


def dependencies(text: str) -> Tuple[str, ...]:
    """The ids in `afterok:3(unfulfilled),afterany:7_*(failed)`."""
    return tuple(dict.fromkeys(re.findall(r":([0-9]+(?:_[0-9]+)?)", text)))


def exit_status(code: int, signal: int) -> int:
    """As a shell reports it."""
    return 128 + signal if signal and not code else code


def allocated_run(
    *,
    job_id: str,
    user: Optional[str],
    account: Optional[str],
    wckey: Optional[str],
    partition: Optional[str],
    state: str,
    started_at: Optional[int],
    ended_at: Optional[int],
    nodes: Sequence[str],
    usage: Dict[str, float],
    qos: Optional[str] = None,
    eligible_at: Optional[int] = None,
    memory_bytes: Tuple[Optional[float], Optional[float]] = (None, None),
    suspended_s: Optional[float] = None,
) -> records.Run:
    """Slurm keeps no CPUs by node, so a job's nodes share evenly. `memory_bytes` is its peak and its allocation.

    Accounting learns what a step used when it ends. No CPU time at all means that nothing was measured.
    """
    elapsed_s, (peak, allocated) = usage.get("wallclock", 0), memory_bytes
    cpu_s, slot_s = usage.get("cpu"), usage.get("slot_seconds")
    return records.Run(
        job_id=job_id,
        user=user,
        account=account,
        project=wckey,
        queue=partition,
        nodes=[(name, 1) for name in nodes],
        started_at=started_at,
        ended_at=ended_at,
        failed=OUTCOMES.get(state) in ("failed", "timeout"),
        raw=unweighted(usage),
        scaled=usage,
        qos=qos,
        eligible_at=eligible_at if nodes else None,
        cpu_use=(cpu_s, slot_s) if ended_at and cpu_s and slot_s else None,
        memory_use=(peak * elapsed_s, allocated * elapsed_s) if ended_at and peak and allocated else None,
        paused=bool(
            suspended_s or state == "SUSPENDED" or (started_at and ended_at and ended_at - started_at > elapsed_s)
        ),
    )


def without_gpus(run: records.Run) -> records.Run:
    """Where accounting does not track GPUs, a record without any says nothing."""
    if run.raw.get("gpu_seconds"):
        return run
    raw, scaled = (
        {name: value for name, value in side.items() if name != "gpu_seconds"} for side in (run.raw, run.scaled)
    )
    return run._replace(raw=raw, scaled=scaled)
