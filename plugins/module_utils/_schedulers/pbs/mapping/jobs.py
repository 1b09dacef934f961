# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a job's attributes mean."""

import functools
import re
from typing import Callable, Dict, Iterable, Iterator, Optional, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import (
    listing as listing_format,
    stanzas,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import (
    demand as demand_mapping,
    job_codes,
    outcomes,
    reasons,
    resources,
    server as server_mapping,
)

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

_moment = functools.lru_cache(maxsize=1024)(values.epoch)


def _native(fields: stanzas.Fields) -> records.Data:
    native: records.Data = {name: fields.get(name) for name in _NATIVE_TEXT}
    native.update((name, values.typed(fields[name]) if name in fields else None) for name in _NATIVE_TYPED)
    native.update(
        Execution_Time=values.epoch(fields.get("Execution_Time")), Resource_List={}, resources_used={}, estimated={}
    )
    for name, value in fields.items():
        if "." in name and not name.startswith("req_information."):
            group, _dot, resource = name.partition(".")
            native[group][resource] = values.epoch(value) if name == "estimated.start_time" else values.typed(value)
    return native


def owner(fields: stanzas.Fields) -> Optional[str]:
    return fields.get("Job_Owner", "").rsplit("@", 1)[0] or fields.get("euser") or None


def _ended_at(fields: stanzas.Fields) -> Optional[int]:
    return _moment(fields.get("comp_time") or fields.get("obittime") or fields.get("history_timestamp"))


def _detailed(codes: job_codes.JobCodes, job: records.Job, fields: stanzas.Fields) -> records.Job:
    comment = fields.get("comment", "")
    after = [part for part in fields.get("depend", "").split(",") if part.startswith("after")]
    # A queued subjob shows its parent's start and exit status, and a requeued job those of its last run.
    ran = job.state not in records.PENDING_STATES and (job.state != "completed" or outcomes.tells_its_run(fields))
    ended = ran and job.state == "completed"
    return job._replace(
        aliases=[job.id.partition(".")[0]],
        name=fields.get("Job_Name"),
        account=fields.get("Account_Name"),
        reason=comment if job.state == "queued" and reasons.is_verdict(comment) else job.waits_for,
        priority=values.integer(fields.get("Priority")),
        slots=resources.slots(fields),
        gpus=resources.gpus(fields),
        dependencies=re.findall(r"(?<!\\):([0-9][^:@,\\]*)", ",".join(after)),
        submitted_at=_moment(fields.get("ctime")),
        started_at=_moment(fields.get("stime") or fields.get("start_time")) if ran else None,
        ended_at=_ended_at(fields) if ended else None,
        time_limit_s=values.whole_seconds(fields.get("Resource_List.walltime")),
        outcome=outcomes.listed_outcome(codes, fields) if job.state == "completed" else None,
        exit_status=outcomes.exit_status(fields) if ended else None,
        usage=(resources.usage(fields, None)[1] or None) if ran else None,
        native=_native(fields),
        details=fields,
    )


def _pending(
    codes: job_codes.JobCodes,
    job_id: str,
    state: str,
    fields: stanzas.Fields,
    array: Optional[records.Array],
    parent: stanzas.Fields,
) -> records.Job:
    get = fields.get
    holds = get("Hold_Types", "n")
    if array and state == "queued":  # OpenPBS holds or delays only the parent
        held = holds != "n" or parent.get("job_state") == "H"
        state = "held" if held else "waiting" if parent.get("job_state") == "W" else state
    wait = reasons.wait_of(state, holds, "after" in get("depend", ""), get("comment", ""), get("substate", ""))
    since_at = demand = None
    if state == "queued":
        since_at = _moment(get("etime") or get("qtime"))
        if ("start_count" in fields or "run_count" in fields) and outcomes.bounces(codes, fields):
            wait = wait._replace(problem=wait.problem or "launch_failed", may_fit=False)
        if array and array.max_running and not wait.problem:
            running = server_mapping.state_count(parent.get("array_state_count")).get("Running", 0)
            wait = reasons.ARRAY_LIMIT if running >= array.max_running else wait
        if wait.may_fit and listing_format.REQUEST in fields and parent.get("job_state") != "B":
            demand = demand_mapping.demand_of(fields[listing_format.REQUEST])
    return records.Job(
        id=job_id,
        state=state,
        native_state=fields["job_state"],
        queues=(fields["queue"],) if "queue" in fields else (),
        waits_for=wait.reason,
        limited=wait.limited,
        problem=wait.problem,
        since_at=since_at,
        array=array,
        demand=demand,
        at_limit="count" if wait.limited and "limit" in wait.reason.lower() else None,
        user=owner(fields),
    )


def _job(
    codes: job_codes.JobCodes,
    job_id: str,
    state: str,
    fields: stanzas.Fields,
    array: Optional[records.Array],
    parent: stanzas.Fields,
) -> records.Job:
    if state in records.PENDING_STATES:
        return _pending(codes, job_id, state, fields, array, parent)
    since_at, started_at = None, _moment(fields.get("stime") or fields.get("start_time"))
    if state == "running" and fields.get("substate") == outcomes.SENT and not started_at:
        state = "transit"
    outcome = outcomes.listed_outcome(codes, fields) if state == "completed" else None
    if state == "transit":
        since_at = _moment(fields.get("mtime"))
    elif state == "exiting":
        since_at = _moment(fields.get("obittime") or fields.get("mtime"))
    elif state == "completed" and outcomes.has_run(codes, fields):
        since_at = _ended_at(fields)
    elif state == "crossrun" and outcomes.has_ended_elsewhere(fields):
        state = "completed"
    return records.Job(
        id=job_id,
        state=state,
        native_state=fields["job_state"],
        queues=(fields["queue"],) if "queue" in fields else (),
        nodes=resources.hosts_and_vnodes(fields.get("exec_vnode", ""), fields.get("exec_host", "")),
        since_at=since_at,
        array=array,
        user=owner(fields),
        started_at=started_at,
        outcome=outcome,
    )


def _unlisted_tasks(codes: job_codes.JobCodes, job_id: str, fields: stanzas.Fields) -> Iterator[records.Job]:
    """What a parent tells of its tasks, in a listing that was made without -t."""
    tasks, _percent, most = (fields.get("array_indices_submitted") or fields.get("job_array_request", "0")).partition(
        "%"
    )
    array = records.Array(job_id, tasks, values.integer(most or fields.get("max_run_subjobs")))
    state = codes.states.get(fields["job_state"], "unknown")
    counts = server_mapping.state_count(fields.get("array_state_count"))
    # Torque's row shows R while any one task runs.
    rows = [("unknown" if state in records.ON_NODE_STATES else state, task_ranges.count(tasks))]
    if any(counts.values()):
        states = {"Queued": "queued", "Running": "running", "Exiting": "exiting", "Expired": "completed"}
        rows = [(states.get(name, "unknown"), count) for name, count in counts.items() if count]
    for state, count in rows:
        left = fields.get("array_indices_remaining", "-") if state == "queued" else "-"
        row = _job(codes, job_id, state, fields, array if left == "-" else array._replace(tasks=left), fields)
        yield row._replace(task_count=count)


def read_jobs(
    codes: job_codes.JobCodes, listing: Iterable[Tuple[str, stanzas.Fields]], detail: bool, warn: Callable[[str], None]
) -> Iterator[records.Job]:
    childless: Dict[str, stanzas.Fields] = {}
    listed: Set[str] = set()
    parent: stanzas.Fields = {}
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
            array = records.Array(
                array_id, index, values.integer(parent["max_run_subjobs"]) if "max_run_subjobs" in parent else None
            )
        job = _job(codes, job_id, codes.states.get(fields["job_state"], "unknown"), fields, array, parent)
        yield _detailed(codes, job, fields) if detail else job
    for job_id, fields in childless.items():
        for job in _unlisted_tasks(codes, job_id, fields) if job_id not in listed else ():
            if job.state == "unknown":
                warn("The listing does not show the states of a started array's tasks. Save it with -t.")
            yield _detailed(codes, job, fields) if detail else job
