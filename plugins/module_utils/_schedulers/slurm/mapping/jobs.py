# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What Slurm's job states and reasons mean, whichever backend told them."""

import functools
import re
from typing import Any, Collection, Dict, NamedTuple, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, rows

OUTCOMES = {
    "COMPLETED": "success",
    "CANCELLED": "cancelled",
    "PREEMPTED": "cancelled",
    "TIMEOUT": "timeout",
    "DEADLINE": "timeout",
    **dict.fromkeys(("FAILED", "NODE_FAIL", "BOOT_FAIL", "OUT_OF_MEMORY", "LAUNCH_FAILED", "RECONFIG_FAIL"), "failed"),
}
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
    (
        re.compile(
            r"JobHoldMaxRequeue|SystemFailure|BurstBufferOperation|burst_buffer/|.*[Bb]urst buffer (pre_run|record)"
        ),
        "in_error",
    ),
    (re.compile(r"DependencyNeverSatisfied|Invalid(Account|QOS)|Reservation(Deleted|Invalid)"), "never_runnable"),
)
# These cap the request itself, in the one partition that Slurm tried last. Limits on a user's total clear with time.
_NEVER_IN_THIS_PARTITION = re.compile(
    r"BadConstraints|Partition(TimeLimit|NodeLimit|Config)|(Account|QOS)NotAllowed|Job's (account|QOS) not permitted|"
    r"uid [0-9]+ not in group|(Assoc|QOS)Max\w+Per(Job|Node)|QOSMin|MaxMemPerLimit"
)
_BUDGET = re.compile(r"(Assoc|QOS)Grp(Wall|\w+?(?<!Run)Minutes)")
_COUNT = re.compile(r"Assoc|QOS|Max\w+Per(Account|User)|Licenses|JobArrayTaskLimit")
_REQUEUE_PAUSE_S = 120  # the default life of a job's credential, for which Slurm lets a requeued job wait
_RESERVATION_GONE = re.compile(r"(?s)Reservation .* (?:(was deleted)|is invalid)$")
_JOB_NEEDED = re.compile(r":([0-9]+(?:_[0-9]+)?)")
_FEATURES = re.compile(r"[\w.=:+-]+(?:[|&,][\w.=:+-]+)*$")


class Meaning(NamedTuple):
    state: str
    waits_for: Optional[str] = None
    limited: bool = False
    problem: Optional[str] = None
    deferred: bool = False
    at_limit: Optional[str] = None


@functools.lru_cache(maxsize=4096)
def meaning(native_state: str, reason: str, no_priority: bool, has_choices: bool = False) -> Meaning:
    """A priority of 0 is Slurm's hold, whatever reason it shows.

    `has_choices` is true for a job with several partitions or QOS, since its reason holds for only one of them.
    """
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
    if not has_choices and _NEVER_IN_THIS_PARTITION.match(reason):
        problem = "never_runnable"
    limited = not _FOR_CAPACITY.match(reason)
    at_limit = "budget" if _BUDGET.match(reason) else "count" if _COUNT.match(reason) else None
    return Meaning(state, waits_for, limited, problem, deferred=reason == "Reservation", at_limit=at_limit)


def _features(constraint: Optional[str]) -> Optional[Tuple[Tuple[str, ...], ...]]:
    """None for a constraint with brackets or counts, or with both `|` and `&`."""
    if not constraint:
        return ()
    if not _FEATURES.match(constraint) or ("|" in constraint and re.search("[&,]", constraint)):
        return None
    return tuple(tuple(either.split("|")) for either in re.split("[&,]", constraint))


def array_of(job_id: str, tasks: str) -> Tuple[str, int, records.Array]:
    """The id as squeue shows it, the number of tasks, and the array. `tasks` is like `3` or `3-100:2%4`."""
    tasks = tasks.strip("[]")
    if tasks.isdecimal():
        return f"{job_id}_{tasks}", 1, records.Array(job_id, tasks)
    ranges, _percent, throttle = tasks.partition("%")
    return (
        f"{job_id}_[{tasks}]",
        task_ranges.count(ranges),
        records.Array(job_id, ranges, max_running=values.integer(throttle)),
    )


@functools.lru_cache(maxsize=4096)
def _demand(request: rows.Request) -> Optional[records.Demand]:
    features = _features(request.constraint)
    if features is None or request.has_more:
        return None
    return records.Demand(
        cpus=request.cpus,
        nodes=request.nodes,
        memory_bytes=request.memory_bytes,
        gpus=request.gpus,
        gpu_type=request.gpu_type,
        exclusive=request.is_exclusive,
        features=features,
        hosts=fields.hosts(request.required_nodes),
        excluded=fields.hosts(request.excluded_nodes),
    )


def held_usage(row: rows.JobRow) -> Dict[str, float]:
    """What the job's allocation adds up to. Slurm bills one for each CPU unless the partition has weights."""
    held = row.allocation
    rates = {"wallclock": 1, "slot_seconds": held.cpus or 0, "gpu_seconds": held.gpus, "billing": held.billing}
    return {name: (rate or 0) * row.elapsed_s for name, rate in rates.items() if rate is not None or not row.elapsed_s}


def _identity(row: rows.JobRow) -> Dict[str, Any]:
    return {
        "aliases": (row.own_id, row.het_id, f"{row.het_id}+{row.het_offset}") if row.het_id else (row.own_id,),
        "name": row.name,
        "account": row.account,
        "qos": row.qos,
        "priority": row.priority,
        # It is like `afterok:3(unfulfilled),afterany:7_*(failed)`.
        "dependencies": tuple(dict.fromkeys(_JOB_NEEDED.findall(row.dependency))) if row.dependency else (),
        "details": row,
    }


def with_all_fields(job: records.Job) -> records.Job:
    """The job with the fields that `job_of` may have left out."""
    row: rows.JobRow = job.details
    return _detailed(job, row.with_rest(row)) if row and row.with_rest else job


def _detailed(job: records.Job, row: rows.JobRow) -> records.Job:
    is_pending = job.state in records.PENDING_STATES
    has_started = not is_pending and bool(job.nodes or job.state == "exiting")
    has_exited = has_started and job.state == "completed"
    return job._replace(
        reason=fields.text(row.reason),
        slots=row.slots,
        gpus=row.allocation.gpus,
        submitted_at=row.submitted_at,
        ended_at=row.ended_at if job.state == "completed" else None,
        time_limit_s=row.time_limit_s,
        exit_status=row.exit_status if has_exited else None,
        usage=held_usage(row) if has_started else None,
        native={
            "job_id": row.own_id,
            "het_job_id": row.het_id,
            "het_job_offset": row.het_offset if row.het_id else None,
            "qos": row.qos,
            "wckey": row.wckey,
            "reservation": row.reservation,
            "comment": row.comment,
            "dependency": row.dependency,
            "tres": row.tres,
            "licenses": row.licenses,
            "required_nodes": row.request and row.request.required_nodes,
            "expected_start_at": row.started_at if is_pending else None,
            **{key: value if has_exited else None for key, value in row.exit_details.items()},
        },
        details=row,
    )


def job_of(row: rows.JobRow, detail: bool, lean_states: Collection[str] = ()) -> records.Job:
    number, tasks, native_state, reason, priority, partitions, nodes, eligible_at, ended_at, user, request = row[:11]
    has_choices = "," in partitions or "," in (row.qos or "")
    state, waits_for, limited, problem, deferred, at_limit = meaning(native_state, reason, priority == 0, has_choices)
    job_id, count, array = array_of(number, tasks) if tasks else (number, 1, None)
    has_left_nodes = state == "exiting" or (state == "completed" and nodes)
    since_at = eligible_at if state == "queued" else ended_at if has_left_nodes else None
    # A start time that its owner has set can't be told from the pause after a requeue, except by the count of those.
    was_requeued = state == "waiting" and bool(row.restarts and eligible_at)
    if was_requeued:
        since_at = (eligible_at or 0) - _REQUEUE_PAUSE_S * row.restarts
    elif state == "transit":
        since_at = row.started_at
    job = records.Job(
        id=job_id,
        state=state,
        native_state=native_state,
        queues=fields.names(partitions),
        nodes=nodes,
        task_count=count,
        waits_for=waits_for,
        limited=limited,
        problem=problem,
        since_at=since_at,
        array=array._replace(max_running=row.most_running) if array and row.most_running else array,
        deferred=deferred,
        demand=_demand(request) if request and (state == "queued" or was_requeued) else None,
        user=user,
        at_limit=at_limit,
        was_requeued=was_requeued,
        started_at=row.started_at if state not in records.PENDING_STATES and (nodes or state == "exiting") else None,
        outcome=OUTCOMES.get(native_state),
        **(_identity(row) if detail else {}),
    )
    if not detail or (row.with_rest and state in lean_states):
        return job
    return _detailed(job, row.with_rest(row) if row.with_rest else row)


def possible_states(native_state: str) -> Collection[str]:
    """Only its reason tells a job that is queued from one that is held or deferred."""
    state = meaning(native_state, "None", False).state
    return records.PENDING_STATES if state in records.PENDING_STATES else (state,)


def counted_job(row: rows.JobRow) -> records.Job:
    """The job of a row that has only an id and a state."""
    job = job_of(row, detail=False)
    return job._replace(state="unknown") if job.state in records.PENDING_STATES else job
