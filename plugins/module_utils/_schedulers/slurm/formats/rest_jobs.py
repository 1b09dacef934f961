# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Jobs from slurmrestd's objects: the controller's, the bare states that `jobs/state` gives, and accounting's."""

import collections
import re
from typing import Callable, Collection, Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, hostlists, records, task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    accounting_tables,
    fields,
    rest_replies as rest,
    squeue,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs

# The commands show the first of these flags in place of the state.
_STATE_FLAGS = (
    *("COMPLETING", "STAGE_OUT", "CONFIGURING", "EXPEDITING", "RESIZING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD"),
    *("SPECIAL_EXIT", "STOPPED", "REVOKED", "RESV_DEL_HOLD", "SIGNALING"),
)
_TEXT_COLUMNS = {
    "Partition": "partition",
    "NodeList": "nodes",
    "Name": "name",
    "Account": "account",
    "QOS": "qos",
    "WCKey": "wckey",
    "Reservation": "resv_name",
    "Dependency": "dependency",
    "Feature": "features",
    "ReqNodes": "required_nodes",
    "Licenses": "licenses",
    **{f"tres-per-{what}": f"tres_per_{what}" for what in ("node", "job", "task", "socket")},
}
_NUMBER_COLUMNS = {
    "PriorityLong": "priority",
    "HetJobID": "het_job_id",
    "HetJobOffset": "het_job_offset",
    "NumCPUs": "cpus",
    "NumNodes": "node_count",
    "NumTasks": "tasks",
    "Sockets": "sockets_per_node",
}
_TIME_COLUMNS = {
    "EligibleTime": "eligible_time",
    "SubmitTime": "submit_time",
    "StartTime": "start_time",
    "EndTime": "end_time",
}
# The values of `shared`, then those of `exclusive`, which takes its place in v0.0.45.
_SHARING = {
    "none": "NO",
    "user": "USER",
    "mcs": "MCS",
    "topo": "TOPO",
    "NODE": "NO",
    "USER": "USER",
    "MCS": "MCS",
    "TOPO": "TOPO",
}
_STATE_ID = re.compile(r"([0-9]{1,12})(?:_\[?([0-9][0-9,:-]*)\]?|_\*|\+[0-9]+)?$")


class State(NamedTuple):
    """A row of `jobs/state`. For an array's task, `number` is the array's in v0.0.40, and later its own record's."""

    number: str
    tasks: Optional[str]
    native_state: str

    @property
    def has_ended(self) -> bool:
        return self.native_state in jobs.OUTCOMES

    @property
    def possible_states(self) -> Collection[str]:
        """Only its reason tells a job that is queued from one that is held or deferred."""
        meant = jobs.meaning(self.native_state, "None", False).state
        return records.PENDING_STATES if meant in records.PENDING_STATES else (meant,)


def _native_state(told: Sequence[str]) -> str:
    return next((flag for flag in _STATE_FLAGS if flag in told), None) or told[0]


def state(row: records.Data) -> State:
    number, tasks = rest.needed(_STATE_ID.match(str(row["job_id"])), "job id").groups()
    return State(number, tasks, _native_state(rest.strings(row, "state")))


def _task_numbers(rows: Sequence[State]) -> Set[int]:
    return {task for row in rows if row.tasks for each in task_ranges.parse(row.tasks) for task in each}


def bare_jobs(states: Sequence[State], names_arrays: bool) -> List[records.Job]:
    """Without `names_arrays` a lone task goes by its own job id, since its array's is not told."""
    alike: Dict[Tuple[str, str], List[State]] = collections.defaultdict(list)
    for row in states:
        alike[row.number, row.native_state].append(row)
    found = []
    for (number, native_state), rows in alike.items():
        meant, *others = rows[0].possible_states
        job = records.Job(id=number, state="unknown" if others else meant, native_state=native_state)
        job = job._replace(waits_for="None" if others else None)
        tasks = _task_numbers(rows)
        if len(tasks) > 1 or (tasks and names_arrays):
            job_id, count, array = jobs.array_of(number, hostlists.fold_numbers(map(str, tasks)))
            job = job._replace(id=job_id, task_count=count, array=array)
        found.append(job._replace(outcome=jobs.OUTCOMES.get(native_state)))
    return found


def record_count(states: Sequence[State], names_arrays: bool) -> int:
    """What a listing would cost. An array's waiting tasks are mostly one record, which v0.0.40 does not show."""
    return len(states) if names_arrays else len({row.number for row in states})


def exit_code(row: records.Data) -> Tuple[int, int]:
    return rest.number(row, "exit_code.return_code") or 0, rest.number(row, "exit_code.signal.id") or 0


def _used_s(row: records.Data, base_state: str, now: int) -> int:
    """As squeue works it out."""
    started_at, before_s = rest.moment(row, "start_time"), rest.number(row, "pre_sus_time") or 0
    if not started_at or base_state == "PENDING":
        return 0
    if base_state == "SUSPENDED":
        return before_s
    ended_at = now if base_state == "RUNNING" else rest.moment(row, "end_time") or now
    resumed_at = rest.moment(row, "suspend_time")
    return max(0, ended_at - resumed_at + before_s if resumed_at else ended_at - started_at)


def columns(row: records.Data, now: int) -> Dict[str, str]:
    """The job in the words of squeue, so that one parser gives it its meaning."""
    told, job_id = rest.strings(row, "job_state"), rest.needed(rest.number(row, "job_id"), "job id")
    array_id, task = rest.number(row, "array_job_id"), rest.number(row, "array_task_id")
    tasks = rest.text(row, "array_task_string") or ("N/A" if task is None else str(task))
    throttle, minutes = rest.number(row, "array_max_tasks"), rest.number(row, "time_limit")
    return {
        **{column: rest.text(row, key) for column, key in _TEXT_COLUMNS.items()},
        **{column: str(rest.number(row, key)) for column, key in _NUMBER_COLUMNS.items()},
        **{column: str(rest.moment(row, key)) for column, key in _TIME_COLUMNS.items()},
        "JobID": str(job_id),
        "ArrayJobID": str(array_id or job_id),
        "ArrayTaskID": f"{tasks}%{throttle}" if throttle and tasks.endswith("...") else tasks,
        "State": _native_state(told),
        "Reason": rest.text(row, "state_description") or rest.text(row, "state_reason"),
        "UserName": rest.text(row, "user_name") or str(rest.number(row, "user_id")),
        "Comment": rest.text(row, "comment") or "(null)",
        "TimeLimit": "UNLIMITED" if minutes is None else str(60 * minutes),
        "TimeUsed": str(_used_s(row, told[0], now)),
        "tres-alloc": rest.text(row, "tres_alloc_str") or rest.text(row, "tres_req_str"),
        "OverSubscribe": _SHARING.get(rest.text(row, "exclusive") or "".join(rest.strings(row, "shared")), "OK"),
        "exit_code": "{}:{}".format(*exit_code(row)),
    }


def _whole_range(cut: Dict[str, str], listed: Sequence[Dict[str, str]], states: Sequence[State]) -> Optional[str]:
    own = (cut["JobID"], cut["ArrayJobID"])
    apart = {row["ArrayTaskID"] for row in listed if row["ArrayJobID"] == cut["ArrayJobID"]}
    tasks = set(map(str, _task_numbers([row for row in states if row.number in own]))) - apart
    return hostlists.fold_numbers(tasks) if tasks else None


def read_jobs(
    listed: List[Dict[str, str]], states: Sequence[State], detail: bool, warn: Callable[[str], None]
) -> Iterator[records.Job]:
    """slurmrestd cuts a range of tasks off after 64 characters. `states` has all of them, as long as they wait."""
    for row in listed:
        shown, is_cut, throttle = row["ArrayTaskID"].partition("...")
        if is_cut:
            tasks = _whole_range(row, listed, states)
            problem = f"slurmrestd cuts off the list of the tasks of job {row['ArrayJobID']}"
            fix = "Start slurmrestd with SLURM_BITSTR_LEN=0."
            if not tasks and row["State"] not in jobs.OUTCOMES:
                raise errors.ParseError(f"{problem}. {fix}")
            if not tasks:
                warn(f"{problem}, so too few count as completed. {fix}")
            row["ArrayTaskID"] = (tasks or shown.rpartition(",")[0]) + throttle
    listed.sort(key=lambda row: (int(row["ArrayJobID"]), hostlists.natural_key(row["ArrayTaskID"])))
    return squeue.jobs_of(list(listed[0]), (list(row.values()) for row in listed), detail, None) if listed else iter(())


def accounted_id(row: records.Data) -> str:
    """As sacct spells it. The tasks that have not started come as a mask."""
    array_id, task, mask = (rest.at(row, f"array.{key}") for key in ("job_id", "task_id", "task"))
    if array_id and mask:
        tasks = hostlists.fold_numbers(str(at) for at, bit in enumerate(reversed(f"{int(mask, 16):b}")) if bit == "1")
        throttle = rest.number(row, "array.limits.max.running.tasks")
        return f"{array_id}_[{tasks}{f'%{throttle}' if throttle else ''}]"
    if array_id and task is not None:
        return f"{array_id}_{task}"
    if rest.number(row, "het.job_id"):
        return f"{rest.number(row, 'het.job_id')}+{rest.number(row, 'het.job_offset')}"
    return str(rest.needed(rest.number(row, "job_id"), "job id"))


def accounted_state(row: records.Data) -> str:
    return _native_state(rest.strings(row, "state.current"))


def accounted_end(row: records.Data) -> Optional[int]:
    """Unless the request has filters, a job that has not ended shows the present there."""
    return None if accounted_state(row) in ("PENDING", "RUNNING", "SUSPENDED") else rest.moment(row, "time.end")


def run_key(row: records.Data) -> Tuple[int, ...]:
    """It tells a job's runs apart, and puts them in order. The job's own id comes first."""
    return tuple(rest.number(row, path) or 0 for path in ("job_id", "time.submission", "time.start"))


def _run(row: records.Data) -> records.Run:
    """A job's own CPU time is 0 here: only its steps have that, and their peaks of memory."""
    elapsed_s, steps = rest.needed(rest.number(row, "time.elapsed"), "elapsed time"), rest.rows(row, "steps")
    allocated = rest.resources(row, "tres.allocated")
    usage = jobs.allocation_usage(elapsed_s, allocated)
    seconds, microseconds = (
        sum(rest.number(step, f"time.total.{unit}") or 0 for step in steps) for unit in ("seconds", "microseconds")
    )
    usage["cpu"] = seconds + microseconds // 1000 / 1000
    peaks = [rest.resources(step, "tres.requested.max").get("vmem") for step in steps]
    if any(peaks):
        usage["maxvmem"] = max(float(peak) for peak in peaks if peak)
    resident = max((int(rest.resources(step, "tres.requested.total").get("mem", 0)) for step in steps), default=0)
    return jobs.allocated_run(
        job_id=accounted_id(row),
        user=rest.text(row, "user") or None,
        account=rest.text(row, "account") or None,
        wckey=rest.text(row, "wckey.wckey").lstrip("*") or None,
        partition=rest.text(row, "partition") or None,
        state=accounted_state(row),
        started_at=rest.moment(row, "time.start"),
        ended_at=accounted_end(row),
        nodes=fields.hosts(rest.text(row, "nodes")),
        usage=usage,
        qos=rest.text(row, "qos") or None,
        eligible_at=rest.moment(row, "time.eligible"),
        memory_bytes=(resident, int(allocated.get("mem", 0)) << 20),  # a step's use is in bytes
        suspended_s=rest.number(row, "time.suspended"),
    )


def runs(found: records.Data, end_at: int) -> Dict[Tuple[int, ...], records.Run]:
    """By `run_key`. As in sacct, a job that was cancelled counts only if it was eligible before the window's end."""
    told = rest.read_rows(found, "jobs", lambda row: (run_key(row), _run(row), rest.moment(row, "time.eligible")))
    return {key: run for key, run, eligible_at in told if eligible_at and eligible_at <= end_at}


def run_end(row: records.Data) -> accounting_tables.RunEnd:
    return accounting_tables.RunEnd(
        job_id=accounted_id(row),
        raw_id=str(row["job_id"]),
        state=accounted_state(row),
        exit_status=jobs.exit_status(*exit_code(row)) if rest.moment(row, "time.start") else None,
        ended_at=accounted_end(row),
    )
