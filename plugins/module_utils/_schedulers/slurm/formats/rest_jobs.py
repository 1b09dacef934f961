# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Jobs from slurmrestd's objects: the controller's, the bare states that `jobs/state` gives, and accounting's."""

import collections
import re
from typing import Callable, Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, hostlists, records, task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    fields,
    rest_replies as rest,
    rows,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs

# The commands show the first of these flags in place of the state.
_STATE_FLAGS = (
    *("COMPLETING", "STAGE_OUT", "CONFIGURING", "EXPEDITING", "RESIZING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD"),
    *("SPECIAL_EXIT", "STOPPED", "REVOKED", "RESV_DEL_HOLD", "SIGNALING"),
)
# The values of `shared`, then those of `exclusive`, which takes its place in v0.0.45.
_EXCLUSIVE = ("none", "user", "mcs", "topo", "NODE", "USER", "MCS", "TOPO")
_STATE_ID = re.compile(r"([0-9]{1,12})(?:_\[?([0-9][0-9,:-]*)\]?|_\*|\+[0-9]+)?$")


class State(NamedTuple):
    """A row of `jobs/state`. For an array's task, `number` is the array's in v0.0.40, and later its own record's."""

    number: str
    tasks: Optional[str]
    native_state: str


def _native_state(told: Sequence[str]) -> str:
    return next((flag for flag in _STATE_FLAGS if flag in told), None) or told[0]


def state(row: records.Data) -> State:
    number, tasks = rest.needed(_STATE_ID.match(str(row["job_id"])), "job id").groups()
    return State(number, tasks, _native_state(rest.strings(row, "state")))


def _task_numbers(states: Sequence[State]) -> Set[int]:
    return {task for row in states if row.tasks for each in task_ranges.parse(row.tasks) for task in each}


def bare_rows(states: Sequence[State], names_arrays: bool) -> Iterator[rows.JobRow]:
    """Without `names_arrays` a lone task goes by its own job id, since its array's is not told."""
    alike: Dict[Tuple[str, str], List[State]] = collections.defaultdict(list)
    for row in states:
        alike[row.number, row.native_state].append(row)
    for (number, native_state), own in alike.items():
        tasks = _task_numbers(own)
        is_array = len(tasks) > 1 or (tasks and names_arrays)
        yield rows.JobRow(number, hostlists.fold_numbers(map(str, tasks)) if is_array else None, native_state)


def record_count(states: Sequence[State], names_arrays: bool) -> int:
    """What a listing would cost. An array's waiting tasks are mostly one record, which v0.0.40 does not show."""
    return len(states) if names_arrays else len({row.number for row in states})


def _exit_status(row: records.Data) -> int:
    code, signal = (rest.number(row, f"exit_code.{key}") or 0 for key in ("return_code", "signal.id"))
    return fields.shell_status(code, signal)


def _used_s(row: records.Data, base_state: str, now: int) -> int:
    """The job's run time, as squeue works it out."""
    started_at, before_s = rest.moment(row, "start_time"), rest.number(row, "pre_sus_time") or 0
    if not started_at or base_state == "PENDING":
        return 0
    if base_state == "SUSPENDED":
        return before_s
    ended_at = now if base_state == "RUNNING" else rest.moment(row, "end_time") or now
    resumed_at = rest.moment(row, "suspend_time")
    return max(0, ended_at - resumed_at + before_s if resumed_at else ended_at - started_at)


def _request(row: records.Data, tres: str) -> rows.Request:
    nodes, sockets, tasks = (rest.number(row, key) or 1 for key in ("node_count", "sockets_per_node", "tasks"))
    times = {"job": 1, "node": nodes, "socket": nodes * sockets, "task": tasks}
    gres = [(rest.text(row, f"tres_per_{each}"), count) for each, count in times.items()]
    is_exclusive = (rest.text(row, "exclusive") or "".join(rest.strings(row, "shared"))) in _EXCLUSIVE
    request = rows.request_of(tres, gres, is_exclusive, rest.text(row, "features"), rest.text(row, "required_nodes"))
    has_more = (
        rest.text(row, "resv_name") or rest.number(row, "minimum_tmp_disk_per_node") or rest.at(row, "contiguous")
    )
    return request._replace(
        excluded_nodes=fields.text(rest.text(row, "excluded_nodes")), has_more=request.has_more or bool(has_more)
    )


def _held_gpus(row: records.Data) -> Optional[int]:
    """`gres_detail` has an item for each node of a job that runs, such as `gpu:a100:2(IDX:0-1)`."""
    details = rest.strings(row, "gres_detail")
    counts = re.findall(r"(?:^|,)gpu(?::[^:,(]+)??[:(](?:CNT:)?([0-9]{1,6})[(),]", ",".join(details) + ",")
    return sum(map(int, counts)) if counts else None


def listed_job(row: records.Data, now: int) -> rows.JobRow:
    told, job_id = rest.strings(row, "job_state"), rest.needed(rest.number(row, "job_id"), "job id")
    task, het_id, minutes = (rest.number(row, key) for key in ("array_task_id", "het_job_id", "time_limit"))
    tasks = rest.text(row, "array_task_string") or (None if task is None else str(task))
    throttle, tres = (
        rest.number(row, "array_max_tasks"),
        rest.text(row, "tres_alloc_str") or rest.text(row, "tres_req_str"),
    )
    request = _request(row, tres)
    return rows.JobRow(
        number=str(rest.number(row, "array_job_id") or job_id),
        tasks=f"{tasks}%{throttle}" if throttle and tasks and tasks.endswith("...") else tasks,
        state=_native_state(told),
        reason=rest.text(row, "state_description") or rest.text(row, "state_reason"),
        priority=rest.number(row, "priority"),
        partitions=rest.text(row, "partition"),
        nodes=fields.hosts(rest.text(row, "nodes")),
        eligible_at=rest.moment(row, "eligible_time"),
        ended_at=rest.moment(row, "end_time"),
        user=rest.text(row, "user_name") or str(rest.number(row, "user_id")),
        request=request,
        restarts=rest.number(row, "restart_cnt") or 0,
        own_id=str(job_id),
        het_id=str(het_id) if het_id else None,
        het_offset=rest.number(row, "het_job_offset"),
        name=rest.text(row, "name"),
        account=fields.text(rest.text(row, "account")),
        qos=fields.text(rest.text(row, "qos")),
        wckey=fields.text(rest.text(row, "wckey").lstrip("*")),
        reservation=fields.text(rest.text(row, "resv_name")),
        comment=rest.text(row, "comment") or None,
        dependency=fields.text(rest.text(row, "dependency")),
        licenses=fields.text(rest.text(row, "licenses")),
        tres=fields.text(tres),
        slots=rest.number(row, "cpus"),
        allocation=rows.allocation_of(tres)._replace(gpus=_held_gpus(row) or request.gpus),
        submitted_at=rest.moment(row, "submit_time"),
        started_at=rest.moment(row, "start_time"),
        time_limit_s=None if minutes is None else 60 * minutes,
        elapsed_s=_used_s(row, told[0], now),
        exit_status=_exit_status(row),
    )


def _with_whole_range(
    job: rows.JobRow, listed: Sequence[rows.JobRow], states: Sequence[State], warn: Callable[[str], None]
) -> rows.JobRow:
    shown, is_cut, throttle = (job.tasks or "").partition("...")
    if not is_cut:
        return job
    apart = {other.tasks for other in listed if other.number == job.number}
    tasks = set(map(str, _task_numbers([row for row in states if row.number in (job.own_id, job.number)]))) - apart
    problem = f"slurmrestd cuts off the list of the tasks of job {job.number}"
    fix = "Start slurmrestd with SLURM_BITSTR_LEN=0."
    if not tasks and job.state not in jobs.OUTCOMES:
        raise errors.ParseError(f"{problem}. {fix}")
    if not tasks:
        warn(f"{problem}, so too few count as completed. {fix}")
    return job._replace(tasks=(hostlists.fold_numbers(tasks) if tasks else shown.rpartition(",")[0]) + throttle)


def in_order(listed: Sequence[rows.JobRow], states: Sequence[State], warn: Callable[[str], None]) -> List[rows.JobRow]:
    """slurmrestd cuts a range of tasks off after 64 characters. `states` has all of them, as long as they wait."""
    whole = (_with_whole_range(job, listed, states, warn) for job in listed)
    return sorted(whole, key=lambda job: (int(job.number), hostlists.natural_key(job.tasks or "none")))


def _tres(row: records.Data, path: str) -> str:
    resources = sorted(rest.resources(row, path).items())
    return ",".join(f"{name}={count}{'M' * (name == 'mem')}" for name, count in resources)


def _accounted_tasks(row: records.Data) -> Optional[str]:
    array_id, task, mask = (rest.at(row, f"array.{key}") for key in ("job_id", "task_id", "task"))
    if array_id and mask:
        throttle = rest.number(row, "array.limits.max.running.tasks")
        return f"[{fields.masked_tasks(mask)}{f'%{throttle}' if throttle else ''}]"
    return str(task) if array_id and task is not None else None


def _peak(steps: Sequence[records.Data], path: str, name: str) -> Optional[float]:
    sizes = (rest.resources(step, path).get(name) for step in steps)
    return max((float(size) for size in sizes if size), default=None)


def _busy_gpu_s(steps: Sequence[records.Data]) -> Optional[float]:
    """A step's figure is in percent of one GPU."""
    found = [
        max(percents) / 100 * (rest.number(step, "time.elapsed") or 0)
        for step in steps
        for told in [[rest.resources(step, f"tres.requested.{kind}") for kind in ("total", "average")]]
        for percents in [[int(each["gres/gpuutil"]) for each in told if "gres/gpuutil" in each]]
        if percents
    ]
    return sum(found) if found else None


def accounted_run(row: records.Data) -> rows.JobRow:
    """A job's own CPU time is 0 here: only its steps have that, and their peaks of memory."""
    own_id, tasks = str(rest.needed(rest.number(row, "job_id"), "job id")), _accounted_tasks(row)
    native_state, steps = _native_state(rest.strings(row, "state.current")), rest.rows(row, "steps")
    het_id, minutes = rest.number(row, "het.job_id"), rest.number(row, "time.limit")
    tres = _tres(row, "tres.allocated") or _tres(row, "tres.requested")
    seconds, microseconds = (
        sum(rest.number(step, f"time.total.{unit}") or 0 for step in steps) for unit in ("seconds", "microseconds")
    )
    return rows.JobRow(
        number=str(rest.at(row, "array.job_id")) if tasks else own_id,
        tasks=tasks,
        state=native_state,
        priority=rest.number(row, "priority"),
        partitions=rest.text(row, "partition"),
        nodes=fields.hosts(rest.text(row, "nodes")),
        eligible_at=rest.moment(row, "time.eligible"),
        # Unless the request has filters, a job that has not ended shows the present there.
        ended_at=None if native_state in ("PENDING", "RUNNING", "SUSPENDED") else rest.moment(row, "time.end"),
        user=rest.text(row, "user") or None,
        own_id=own_id,
        het_id=str(het_id) if het_id else None,
        het_offset=rest.number(row, "het.job_offset"),
        name=rest.text(row, "name"),
        account=rest.text(row, "account") or None,
        qos=rest.text(row, "qos") or None,
        wckey=rest.text(row, "wckey.wckey").lstrip("*") or None,
        reservation=rest.text(row, "reservation.name") or None,
        comment=rest.text(row, "comment.job") or None,
        tres=tres or None,
        slots=rows.allocation_of(tres).cpus,
        allocation=rows.allocation_of(tres),
        submitted_at=rest.moment(row, "time.submission"),
        started_at=rest.moment(row, "time.start"),
        time_limit_s=None if minutes is None else 60 * minutes,
        elapsed_s=rest.needed(rest.number(row, "time.elapsed"), "elapsed time"),
        exit_status=_exit_status(row),
        cpu_s=seconds + microseconds // 1000 / 1000,
        peak_virtual_bytes=_peak(steps, "tres.requested.max", "vmem"),
        peak_resident_bytes=_peak(steps, "tres.requested.total", "mem"),
        suspended_s=rest.number(row, "time.suspended"),
        busy_gpu_s=_busy_gpu_s(steps),
        signal=rest.number(row, "exit_code.signal.id") or None,
        cancelled_by=rest.text(row, "kill_request_user") or None,
        failed_node=rest.text(row, "failed_node") or None,
        has_step_out_of_memory=any("OUT_OF_MEMORY" in rest.strings(step, "state") for step in steps),
    )
