"""What Slurm's job states and reasons mean, whichever backend told them."""

import functools
import re
from typing import Dict, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Array, Run
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import integer, number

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
_FOR_CAPACITY = re.compile(r"(Resources|Priority|None|SchedDefer)$")
_PROBLEMS = (
    (re.compile(r"JobLaunchFailure|.*(launch|user env retrieval).* failed"), "launch_failed"),
    (re.compile(r"JobHoldMaxRequeue|SystemFailure|BurstBufferOperation"), "in_error"),
    (
        re.compile(
            r"DependencyNeverSatisfied|BadConstraints|Invalid(Account|QOS)|Partition(TimeLimit|NodeLimit|Config)|"
            r"(Account|QOS)NotAllowed|Job's (account|QOS) not permitted|(Assoc|QOS)Max\w+PerJob|QOSMin|"
            r"MaxMemPerLimit|Reservation(Deleted|Invalid)"
        ),
        "never_runnable",
    ),
)


class Meaning(NamedTuple):
    state: str
    waits_for: Optional[str] = None
    limited: bool = False
    problem: Optional[str] = None


@functools.lru_cache(maxsize=4096)
def meaning(native_state: str, reason: str, no_priority: bool) -> Meaning:
    """A priority of 0 is Slurm's hold, whatever reason it shows."""
    state = _STATES.get(native_state, "unknown")
    reason = re.split(r",(?=[A-Z])", reason)[0]  # in a row of merged tasks, the array's own
    if state not in ("queued", "held"):
        return Meaning(state)
    if no_priority or _HELD.match(reason):
        state = "held"
    elif reason == "BeginTime" and state == "queued":
        state = "waiting"
    # Node lists, partitions and times follow a comma, a colon or a bracket.
    waits_for = re.split(r"[,:(\n]", reason.replace("DOWN, DRAINED", "DOWN or DRAINED"))[0].strip()[:120] or "None"
    problem = next((name for pattern, name in _PROBLEMS if pattern.match(reason)), None)
    return Meaning(state=state, waits_for=waits_for, limited=not _FOR_CAPACITY.match(reason), problem=problem)


def array_of(job_id: str, tasks: str) -> Tuple[str, int, Array]:
    """The id as squeue shows it, the number of tasks, and the array. `tasks` is like `3` or `3-100:2%4`."""
    if tasks.isdecimal():
        return f"{job_id}_{tasks}", 1, Array(job_id, tasks)
    ranges, _percent, throttle = tasks.partition("%")
    return f"{job_id}_[{tasks}]", task_ranges.count(ranges), Array(job_id, ranges, max_running=integer(throttle))


def allocation_usage(elapsed_s: float, allocated: Dict[str, str]) -> Dict[str, float]:
    """Slurm bills one for each CPU unless the partition has weights."""
    cpus = integer(allocated.get("cpu")) or 0
    billing = number(allocated.get("billing"))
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
) -> Run:
    """Slurm keeps no CPUs by node, so a job's nodes share evenly."""
    return Run(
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
    )


def without_gpus(run: Run) -> Run:
    """Where accounting does not track GPUs, a record without any says nothing."""
    raw, scaled = (
        {name: value for name, value in side.items() if name != "gpu_seconds"} for side in (run.raw, run.scaled)
    )
    return run._replace(raw=raw, scaled=scaled)
