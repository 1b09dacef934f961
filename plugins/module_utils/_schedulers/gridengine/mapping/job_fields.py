# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Completes a job with every field of its rows, of `qstat -j` and of its accounting records."""

from typing import Any, Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import (
    accounting,
    job_details,
    qstat,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import endings

_VALUES: Dict[str, Tuple[str, Callable[[Optional[str]], Any]]] = {
    "full_name": ("full_job_name", qstat.plain),
    "project": ("JB_project", qstat.plain),
    "department": ("JB_department", qstat.plain),
    "posix_priority": ("JB_priority", values.integer),
    "normalized_posix_priority": ("JB_nppri", values.number),
    "normalized_urgency": ("JB_nurg", values.number),
    "normalized_tickets": ("JAT_ntix", values.number),
    "resource_contribution": ("JB_rrcontr", values.number),
    "wait_contribution": ("JB_wtcontr", values.number),
    "deadline_contribution": ("JB_dlcontr", values.number),
    "deadline_at": ("JB_deadline", qstat.moment),
    "tickets": ("tickets", values.number),
    "job_override_tickets": ("JB_override_tickets", values.number),
    "override_tickets": ("otickets", values.number),
    "functional_tickets": ("ftickets", values.number),
    "share_tree_tickets": ("stickets", values.number),
    "share": ("JAT_share", values.number),
    "binding": ("binding", lambda text: None if text == "NONE" else text),
}
_LISTS = {
    "hard_queues": "hard_req_queue",
    "soft_queues": "soft_req_queue",
    "master_queues": "master_hard_req_queue",
    "requested_predecessors": "predecessor_jobs_req",
    "predecessors": "predecessor_jobs",
    "requested_array_predecessors": "ad_predecessor_jobs_req",
    "array_predecessors": "ad_predecessor_jobs",
}
_REQUESTS = {"default_requests": "def_hard_request", "hard_requests": "hard_request", "soft_requests": "soft_request"}
_FROM_DETAILS = ("group", "job_share", "checkpoint_environment", "reservation", "begin_at")


class JobDetails(NamedTuple):
    """What explanations and usage need beyond a job's record."""

    project: Optional[str]
    environment: Optional[str]  # the parallel environment that it asks for
    hard_queues: Sequence[Optional[str]]
    requests: Mapping[str, str]
    messages: Sequence[str]  # the scheduler's
    reservation: Optional[str]
    begin_at: Optional[int]
    master_queue: Optional[str]
    granted_slots: Mapping[str, int]  # by queue instance


def _listed(fields: records.Data) -> records.Data:
    native = {key: read(fields.get(tag)) for key, (tag, read) in _VALUES.items()}
    parts = [native[f"{part}_contribution"] for part in ("resource", "wait", "deadline")]
    native["urgency"] = None if None in parts else sum(parts)
    requests: records.Data = {
        key: [qstat.plain(text) for _named, text in fields.get(tag, ())] for key, tag in _LISTS.items()
    }
    for key, tag in _REQUESTS.items():
        requests[key] = {named.get("name", ""): qstat.plain(text) for named, text in fields.get(tag, ())}
    requests["hard_request_contributions"] = {
        named.get("name", ""): values.number(named.get("resource_contribution"))
        for named, _text in fields.get("hard_request", ())
    }
    for key, read in (("requested_pe", qstat.plain), ("granted_pe", values.integer)):
        requests[key] = next(
            ({"name": named.get("name"), "slots": read(text)} for named, text in fields.get(key, ())), None
        )
    # Only a listing made with -r has the full name, and only there does no request mean none.
    return {**native, **(requests if native["full_name"] else dict.fromkeys(requests))}


def _listed_usage(rows: Sequence[qstat.Row]) -> Dict[str, float]:
    """The master's row has the whole job's usage, and the others repeat parts of it."""
    measured = [(name, values.number(row.fields.get(f"{name}_usage"))) for name in ("cpu", "mem", "io") for row in rows]
    return dict(sorted((name, value) for name, value in measured if value is not None))


def _ended_sub_task(record: accounting.Record) -> records.Data:
    return {
        "id": record.sub_task,
        "state": "completed",
        "queue": f"{record.queue}@{record.host}",
        "usage": None,
        "raw_usage": record.usage,
        "exit_status": record.exit_status,
    }


def _ended(job: records.Job, accounted: Sequence[accounting.Record]) -> records.Job:
    """qstat keeps nothing of how a job ended. A range of tasks has no one outcome."""
    runs = [  # numbers are used again, and a run that was lost has no end
        record
        for record in accounted
        if not record.sub_task and (record.ended_at or record.submitted_at or -1) >= (job.submitted_at or 0)
    ]
    if job.state != "completed" or job.task_count != 1 or not runs:
        return job
    last = runs[-1]
    return job._replace(
        account=last.account,
        nodes=[last.host],
        started_at=last.started_at,
        ended_at=last.ended_at,
        outcome=last.outcome,
        exit_status=last.exit_status,
        usage=last.usage,
        details=endings.Runs(last, runs[:-1]),
    )


def task_of(job: records.Job, details: Optional[job_details.Details]) -> Optional[job_details.Task]:
    return details.tasks.get(job.array.tasks if job.array else "1") if details else None


def completed(
    job: records.Job,
    rows: Sequence[qstat.Row],
    details: Optional[job_details.Details],
    accounted: Sequence[accounting.Record],
) -> records.Job:
    native = _listed(rows[0].fields)
    task = task_of(job, details)
    master = rows[0].fields.get("master_queue")
    granted: Dict[str, int] = {}
    for row in rows:
        if row.instance:
            granted[row.instance] = granted.get(row.instance, 0) + (row.slots or 0)
            master = row.instance if row.fields.get("master") == "MASTER" else master
    if len(granted) == 1:
        master = next(iter(granted))
    errors: List[str] = []
    if details and "E" in job.native_state:
        errors = task.errors if task else [error for each in details.tasks.values() for error in each.errors]
    sub_tasks = None
    if details:
        ended = [record for record in accounted if record.sub_task and (record.ended_at or 0) >= (job.started_at or 0)]
        sub_tasks = [*(task.sub_tasks if task else ()), *map(_ended_sub_task, ended)]
    native.update(
        details.native if details else dict.fromkeys(_FROM_DETAILS),
        queue=master,
        master_queue=master,
        role="MASTER" if master else None,
        granted_slots=granted,
        error_reason=errors[-1] if errors else None,
        scheduler_messages=list(details.messages) if details else None,
        sub_tasks=sub_tasks,
    )
    native.update(job.native)
    requests = {**(native["default_requests"] or {}), **(native["hard_requests"] or {})}
    scoped = {
        named.get("name", ""): text for tag in qstat.HARD_REQUESTS[2:] for named, text in rows[0].fields.get(tag, ())
    }
    gpus = next(
        (
            qstat.size({**requests, **scoped}[name])
            for name in qstat.GPU_RESOURCES
            if name in requests or name in scoped
        ),
        0,
    )
    usage = (task and task.usage) or _listed_usage(rows)
    job = job._replace(
        account=details.account if details else None,
        reason=native["error_reason"] or job.reason,
        priority=values.number(rows[0].fields.get("JAT_prio")),
        # A consumable may count per slot, per host or per job, and the listing does not say which.
        gpus=gpus if native["full_name"] and (not gpus or job.slots == 1) else None,
        array=job.array and job.array._replace(max_running=details.max_running if details else None),
        submitted_at=job.submitted_at or (details.submitted_at if details else None),
        time_limit_s=values.whole_seconds(requests.get("h_rt")),
        usage=usage if usage and job.nodes and job.task_count else None,
        native=native,
        details=JobDetails(
            project=native["project"],
            environment=native["requested_pe"] and native["requested_pe"]["name"],
            hard_queues=native["hard_queues"] or (),
            requests=requests,
            messages=details.messages if details else (),
            reservation=native["reservation"],
            begin_at=native["begin_at"],
            master_queue=master,
            granted_slots=granted,
        ),
    )
    return _ended(job, accounted)
