# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Single runs of jobs from `sacct --allocations`, as the records that a listing gives."""

from typing import Callable, Iterator, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, sacct
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_COLUMNS = (
    *("JobID", "JobIDRaw", "JobName", "User", "Account", "QOS", "WCKey", "Reservation", "Comment", "Partition"),
    *("State", "ExitCode", "Priority", "Submit", "Start", "End", "ElapsedRaw", "TimelimitRaw"),
    *("ReqTRES", "AllocTRES", "NodeList"),
)


def arguments(mark: str, *filters: str) -> List[str]:
    return sacct.command(_COLUMNS, mark, "--allocations", *filters)


def job_of(row: records.Data) -> Optional[records.Job]:
    own_id, state, elapsed_s = row["JobIDRaw"], row["State"].partition(" ")[0], values.integer(row["ElapsedRaw"])
    if elapsed_s is None or not own_id.isdecimal():
        return None
    number, _underscore, tasks = row["JobID"].partition("_")
    job_id, count, array = jobs.array_of(number, tasks.strip("[]")) if tasks else (own_id, 1, None)
    het_id, _plus, offset = row["JobID"].partition("+")
    nodes = fields.hosts(row["NodeList"])
    # Depending on the release, a job that was cancelled while it waited has no start, or its end as its start.
    started_at = values.epoch(row["Start"]) if nodes else None
    held = row["AllocTRES"] or row["ReqTRES"]
    resources = fields.tres(held)
    code, _colon, signal = row["ExitCode"].partition(":")
    limit = values.integer(row["TimelimitRaw"])
    return records.Job(
        id=job_id,
        state="completed" if state in jobs.OUTCOMES else "unknown",
        native_state=state,
        queues=fields.names(row["Partition"]),
        nodes=nodes,
        task_count=count,
        array=array,
        user=row["User"] or None,
        aliases=(own_id, het_id, row["JobID"]) if offset else (own_id,),
        name=row["JobName"],
        account=row["Account"] or None,
        qos=row["QOS"] or None,
        priority=values.integer(row["Priority"]),
        slots=values.integer(resources.get("cpu")),
        gpus=fields.tres_gpus(resources)[0],
        submitted_at=values.epoch(row["Submit"]),
        started_at=started_at,
        ended_at=values.epoch(row["End"]),
        time_limit_s=None if limit is None else 60 * limit,
        outcome=jobs.OUTCOMES.get(state),
        exit_status=jobs.exit_status(values.integer(code) or 0, values.integer(signal) or 0) if started_at else None,
        usage=jobs.allocation_usage(elapsed_s, resources) if started_at else None,
        native={
            "job_id": own_id,
            "het_job_id": het_id if offset else None,
            "het_job_offset": values.integer(offset),
            "qos": row["QOS"] or None,
            "wckey": row["WCKey"].lstrip("*") or None,
            "reservation": row["Reservation"] or None,
            "comment": row["Comment"] or None,
            "dependency": None,
            "tres": held or None,
            "expected_start_at": None,
        },
    )


def read_runs(reply: replies.Reply, skip: Callable[[str], None]) -> Iterator[records.Job]:
    """A run that did not finish its job is in the state `unknown`."""
    columns = sacct.columns_of(reply, _COLUMNS)
    for number, row in sacct.rows(reply, skip):
        try:
            job = job_of(dict(zip(columns, row)))
        except errors.ParseError:
            job = None
        if job:
            yield job
        else:
            skip(f"line {number} of {reply.label}")
