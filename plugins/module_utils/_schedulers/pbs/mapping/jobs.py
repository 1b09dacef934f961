"""What a job's attributes mean."""

import functools
import re
from typing import Callable, Dict, Iterable, Iterator, Mapping, NamedTuple, Optional, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    ON_NODE_STATES,
    PENDING_STATES,
    Array,
    Data,
    Job,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.stanzas import Fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import resources
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.server import state_count
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import (
    epoch,
    integer,
    seconds,
    typed,
    whole_seconds,
)


class JobCodes(NamedTuple):
    states: Mapping[str, str]
    timeouts: Tuple[int, ...]  # the exit statuses for too much wall or CPU time


_LETTERS = {
    "Q": "queued",
    "H": "held",
    "W": "waiting",
    "T": "transit",
    "R": "running",
    "S": "suspended",
    "E": "exiting",
}
TORQUE_CODES = JobCodes({**_LETTERS, "C": "completed", "X": "crossrun"}, (-11, -12))
OPENPBS_CODES = JobCodes(
    {**_LETTERS, "U": "suspended", "F": "completed", "X": "completed", "M": "crossrun"}, (-28, -29)
)

_HOLDS = {"u": "User hold", "o": "Operator hold", "s": "System hold", "l": "Array slot limit", "p": "Bad password"}
_VERDICTS = ("Not Running", "Can Never Run")
_NAMES_AND_FIGURES = re.compile(
    r"(?<=PBS Error).*|\s*\(.*|(?<!-)\b([Uu]ser|[Gg]roup|[Pp]roject|[Nn]ode) (?!has |is |limit|job |group)\S+|"
    r" \S*[0-9]\S*|\.$"
)
_LIMITED = re.compile(r"(?i)limit|reservation|top job|not started|dedicated|prime|licen[cs]e|(queue|server) resource")
_STAGE_IN_FAILED, _TERMINATED, _FINISHED, _FAILED = "37", "91", "92", "93"
_NATIVE_TEXT = (
    "Hold_Types",
    "comment",
    "depend",
    "exec_host",
    "exec_vnode",
    "exec_gpus",
    "project",
    "egroup",
    "server",
)
_NATIVE_TYPED = ("substate", "run_count", "start_count", "eligible_time", "total_runtime", "Rerunable", "interactive")

_moment = functools.lru_cache(maxsize=1024)(epoch)


@functools.lru_cache(maxsize=1024)
def _wait(state: str, holds: str, depends: bool, comment: str, substate: str) -> Tuple[str, bool, Optional[str]]:
    """The reason, whether a limit is behind it, and the problem."""
    if state == "waiting":
        return ("Stage-in failed", True, "in_error") if substate == _STAGE_IN_FAILED else ("Execution time", True, None)
    if state == "held":
        if "too many failed attempts" in comment:
            return "Too many failed attempts", True, "too_many_attempts"
        if depends and holds in ("s", "n"):
            return "Dependency", True, None
        failed = "p" in holds or ("s" in holds and re.search(r"(?i)\b(fail|error)", comment))
        return next((_HOLDS[hold] for hold in holds if hold in _HOLDS), "Held"), True, "in_error" if failed else None
    verdict, _colon, why = comment.partition(": ")
    if verdict not in _VERDICTS:  # anything else is a person's text, or of an earlier run
        return "None", False, None
    reason = _NAMES_AND_FIGURES.sub(lambda match: match.group(1) or "", why[:300]).strip()[:120] or "None"
    if verdict == "Can Never Run":
        return f"{verdict}: {reason}", True, "never_runnable"
    return reason, bool(_LIMITED.search(why)), "launch_failed" if why.startswith("PBS Error") else None


def exit_status(fields: Fields) -> Optional[int]:
    return integer(fields.get("Exit_status") or fields.get("exit_status"))


def outcome(codes: JobCodes, fields: Fields, deleted: bool = False) -> str:
    status, substate = exit_status(fields), fields.get("substate")
    if status == 0 and substate != _TERMINATED:
        return "success"
    # 256 plus SIGKILL or SIGTERM: the batch system's own doing, which older releases also report at the time limit.
    killed = deleted or status in (265, 271)
    limit = seconds(fields.get("Resource_List.walltime")) if killed else None
    if status in codes.timeouts or (limit and (seconds(fields.get("resources_used.walltime")) or 0) > limit):
        return "timeout"
    if killed or substate == _TERMINATED:
        return "cancelled"
    return {_FINISHED: "success", _FAILED: "failed"}.get(substate or "", "cancelled") if status is None else "failed"


def _native(fields: Fields) -> Data:
    native: Data = {name: fields.get(name) for name in _NATIVE_TEXT}
    native.update((name, typed(fields[name]) if name in fields else None) for name in _NATIVE_TYPED)
    native.update(Execution_Time=epoch(fields.get("Execution_Time")), Resource_List={}, resources_used={}, estimated={})
    for name, value in fields.items():
        if "." in name:
            group, _dot, resource = name.partition(".")
            native[group][resource] = epoch(value) if name == "estimated.start_time" else typed(value)
    return native


def _detailed(codes: JobCodes, job: Job, fields: Fields) -> Job:
    comment = fields.get("comment", "")
    after = [part for part in fields.get("depend", "").split(",") if part.startswith("after")]
    # A queued subjob shows its parent's start and exit status, and a requeued job those of its last run.
    ran, ended = job.state not in PENDING_STATES, job.state == "completed"
    ends = (fields.get(name) for name in ("comp_time", "obittime", "history_timestamp"))
    return job._replace(
        aliases=[job.id.partition(".")[0]],
        name=fields.get("Job_Name"),
        user=fields.get("Job_Owner", "").rsplit("@", 1)[0] or fields.get("euser"),
        account=fields.get("Account_Name"),
        reason=comment if job.state == "queued" and comment.startswith(_VERDICTS) else job.waits_for,
        priority=integer(fields.get("Priority")),
        slots=resources.slots(fields),
        gpus=resources.gpus(fields),
        dependencies=re.findall(r"(?<!\\):([0-9][^:@,\\]*)", ",".join(after)),
        submitted_at=_moment(fields.get("ctime")),
        started_at=_moment(fields.get("stime") or fields.get("start_time")) if ran else None,
        ended_at=_moment(next(filter(None, ends), None)) if ended else None,
        time_limit_s=whole_seconds(fields.get("Resource_List.walltime")),
        outcome=outcome(codes, fields) if ended else None,
        exit_status=exit_status(fields) if ended else None,
        usage=(resources.usage(fields, None)[1] or None) if ran else None,
        native=_native(fields),
    )


def _job(job_id: str, state: str, fields: Fields, array: Optional[Array], parent: Fields) -> Job:
    get = fields.get
    queues = (fields["queue"],) if "queue" in fields else ()
    if state in PENDING_STATES:
        holds = get("Hold_Types", "n")
        if array and state == "queued":  # OpenPBS holds or delays only the parent
            held = holds != "n" or parent.get("job_state") == "H"
            state = "held" if held else "waiting" if parent.get("job_state") == "W" else state
        why, limited, problem = _wait(
            state, holds, "after" in get("depend", ""), get("comment", ""), get("substate", "")
        )
        if array and array.max_running and state == "queued" and not problem:
            running = state_count(parent.get("array_state_count")).get("Running", 0)
            why, limited = (_HOLDS["l"], True) if running >= array.max_running else (why, limited)
        since_at = _moment(get("etime") or get("qtime")) if state == "queued" else None
        return Job(
            id=job_id,
            state=state,
            native_state=fields["job_state"],
            queues=queues,
            nodes=(),
            task_count=1,
            waits_for=why,
            limited=limited,
            problem=problem,
            since_at=since_at,
            array=array,
        )
    nodes = [name for name, _count in resources.placement(fields)]
    if "[" in get("exec_vnode", ""):  # a host is not empty while its vnodes work
        nodes = list(dict.fromkeys([*map(resources.host_of, nodes), *nodes]))
    since_at = _moment(get("obittime") or get("mtime")) if state == "exiting" else None
    return Job(
        id=job_id,
        state=state,
        native_state=fields["job_state"],
        queues=queues,
        nodes=nodes,
        task_count=1,
        waits_for=None,
        limited=False,
        problem=None,
        since_at=since_at,
        array=array,
    )


def _unlisted_tasks(codes: JobCodes, job_id: str, fields: Fields) -> Iterator[Job]:
    """What a parent tells of its tasks, in a listing that was made without -t."""
    tasks, _percent, most = (fields.get("array_indices_submitted") or fields.get("job_array_request", "0")).partition(
        "%"
    )
    array = Array(job_id, tasks, integer(most or fields.get("max_run_subjobs")))
    state = codes.states.get(fields["job_state"], "unknown")
    counts = state_count(fields.get("array_state_count"))
    # Torque's row shows R while any one task runs.
    rows = [("unknown" if state in ON_NODE_STATES else state, task_ranges.count(tasks))]
    if any(counts.values()):
        states = {"Queued": "queued", "Running": "running", "Exiting": "exiting", "Expired": "completed"}
        rows = [(states.get(name, "unknown"), count) for name, count in counts.items() if count]
    for state, count in rows:
        left = fields.get("array_indices_remaining", "-") if state == "queued" else "-"
        row = _job(job_id, state, fields, array if left == "-" else array._replace(tasks=left), fields)
        yield row._replace(task_count=count)


def read_jobs(
    codes: JobCodes, listing: Iterable[Tuple[str, Fields]], detail: bool, warn: Callable[[str], None]
) -> Iterator[Job]:
    childless: Dict[str, Fields] = {}
    listed: Set[str] = set()
    parent: Fields = {}
    array_id = ""
    for job_id, fields in listing:
        array = None
        if "[" in job_id:
            number, _bracket, rest = job_id.partition("[")
            index, _bracket, server = rest.partition("]")
            if not index:
                childless[job_id] = fields
                continue
            if array_id != f"{number}[]{server}":
                array_id = f"{number}[]{server}"
                parent = childless.pop(array_id, {})
                listed.add(array_id)
            array = Array(array_id, index, integer(parent["max_run_subjobs"]) if "max_run_subjobs" in parent else None)
        job = _job(job_id, codes.states.get(fields["job_state"], "unknown"), fields, array, parent)
        yield _detailed(codes, job, fields) if detail else job
    for job_id, fields in childless.items():
        for job in _unlisted_tasks(codes, job_id, fields) if job_id not in listed else ():
            if job.state == "unknown":
                warn("The listing does not show the states of a started array's tasks. Save it with -t.")
            yield _detailed(codes, job, fields) if detail else job
