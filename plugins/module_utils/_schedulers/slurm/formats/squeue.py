# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Jobs from `squeue -O`. Its JSON form takes a hundred times as long.

Users' text can hold any fixed delimiter, so each call makes up its own.
"""

import functools
import itertools
import operator
import os
import re
from typing import Dict, Iterable, Iterator, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    hostlists,
    job_ids,
    records,
    task_ranges,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

SUMMARY = (
    "ArrayJobID",
    "ArrayTaskID",
    "State",
    "Reason",
    "PriorityLong",
    "Partition",
    "NodeList",
    "EligibleTime",
    "EndTime",
)
DETAIL = (
    *SUMMARY,
    *("JobID", "HetJobID", "HetJobOffset", "Name", "UserName", "Account", "QOS", "WCKey", "Reservation", "Comment"),
    *("SubmitTime", "StartTime", "TimeLimit", "TimeUsed", "NumCPUs", "NumNodes", "tres-alloc", "tres-per-node"),
    *("Dependency", "exit_code"),
)
# Recordings of release 1.0 lack some of these, and are read without them.
_REQUEST = (
    *("tres-alloc", "tres-per-node", "tres-per-job", "tres-per-task", "tres-per-socket"),
    *("NumNodes", "NumTasks", "Sockets", "OverSubscribe", "Feature", "ReqNodes"),
)
_GPUS = re.compile(r"gpu(?::([^:,=]*?))??(?:[:=]([0-9]{1,6}))?(?:,|$)")
_MERGED_REASONS = re.compile(r",[A-Z][A-Za-z]+$")

_moment = functools.lru_cache(maxsize=4096)(values.epoch)  # jobs come in bursts


def delimiter() -> str:
    return f"<{os.urandom(5).hex()}>"


def format_argument(detail: bool, mark: str) -> str:
    """A suffix without a width turns padding and cutting off."""
    columns = dict.fromkeys((*((*DETAIL, "Licenses") if detail else SUMMARY), "UserName", *_REQUEST))
    return "--Format=" + ",".join(f"{column}:{mark}" for column in columns) + "$"


def narrowing(query: records.Query) -> List[str]:
    """One job or one user costs the controller far less than all. The other filters only shorten the output."""
    filters = []
    if not query.states or {"completed", "crossrun"} & set(query.states):
        filters.append("--states=all")
    numbers = job_ids.Selection(query.ids).numbers or ()
    if 0 < len(numbers) <= 1000 and all(re.fullmatch(r"[1-9][0-9]{0,7}", number) for number in numbers):
        filters.append("--jobs=" + ",".join(sorted(numbers)))
    elif len(query.users) == 1 and re.match(r"[A-Za-z_][\w.@-]*$", query.users[0]):
        filters.append(f"--user={query.users[0]}")
    return filters


def nothing_matches(reply: replies.Reply) -> bool:
    """squeue takes an unknown job or user for an error. Slurm begins other complaints with the same words."""
    return any(
        complaint in reply.stderr and word.startswith(option)
        for option, complaint in (("--jobs=", "Invalid job id"), ("--user=", "Invalid user: "))
        for word in reply.argv
    )


def _rows(reply: replies.Reply, mark: str, width: int) -> Iterator[List[str]]:
    """The header proves that squeue ran, and takes any banner with it."""
    held: List[str] = []
    header = False
    for batch in reply.split(f"{mark}$\n"):
        if held and not header:
            header, held = True, held[1:]
        for record in held:
            row = record.split(mark)
            if len(row) != width:
                raise errors.ParseError(f"{reply.label} printed a damaged row: {errors.excerpt(record)}.")
            yield row
        held = batch
    rest = held[0]
    if mark in rest or re.match(r"[0-9]+(<|\s*$)", rest):
        raise reply.cut_off()
    if not header:
        raise errors.ParseError(f"{reply.label} printed no job listing, but {errors.excerpt(rest or reply.stderr)}.")
    if "Invalid job format" in reply.stderr:
        raise errors.ParseError(
            f"This squeue lacks a field that is needed: {errors.excerpt(reply.stderr)}. Use Slurm 20.11 or later."
        )


def _exit_status(text: str) -> int:
    """`CODE:SIGNAL`, or on older versions the raw wait status."""
    code, colon, signal = text.partition(":")
    status = values.integer(code) or 0
    return (
        jobs.exit_status(status, values.integer(signal) or 0) if colon else jobs.exit_status(status >> 8, status & 127)
    )


def _gpus(row: Mapping[str, str]) -> Tuple[int, Optional[str]]:
    """Their number, and their type if they have one. TRES show only what AccountingStorageTRES tracks."""

    def times(column: str) -> int:
        return values.integer(row.get(column, "").partition("-")[0]) or 1

    tracked, tracked_types = fields.tres_gpus(fields.tres(row.get("tres-alloc")))
    for column, factor in (
        ("tres-per-job", 1),
        ("tres-per-node", times("NumNodes")),
        ("tres-per-socket", times("NumNodes") * times("Sockets")),
        ("tres-per-task", times("NumTasks")),
    ):
        asked = _GPUS.findall(row.get(column, ""))
        if asked:
            total = factor * sum(int(count or 1) for _kind, count in asked)
            return tracked or total, (asked[0][0] or None) if len(asked) == 1 else None
    return tracked, next(iter(tracked_types)) if len(tracked_types) == 1 else None


@functools.lru_cache(maxsize=4096)
def _demand(columns: Tuple[str, ...], cells: Tuple[str, ...]) -> Optional[records.Demand]:
    row = dict(zip(columns, cells))
    resources, features = fields.tres(row.get("tres-alloc")), jobs.features(fields.text(row.get("Feature")))
    gpus, gpu_type = _gpus(row)
    if features is None:
        return None
    return records.Demand(
        cpus=values.integer(resources.get("cpu")) or 1,
        nodes=values.integer(resources.get("node")) or 1,
        memory_bytes=int(fields.size_bytes(resources.get("mem")) or 0),
        gpus=gpus,
        gpu_type=gpu_type,
        exclusive=row.get("OverSubscribe") in jobs.EXCLUSIVE,
        features=features,
        hosts=fields.hosts(row.get("ReqNodes")),
    )


def _detailed(job: records.Job, row: Dict[str, str]) -> records.Job:
    resources = fields.tres(row["tres-alloc"])  # of a pending job, what it asks for
    started = job.state not in records.PENDING_STATES and bool(job.nodes or job.state == "exiting")
    finished = job.state == "completed"
    gpus = _gpus(row)[0]
    resources["gres/gpu"] = str(gpus)
    het_id = row["HetJobID"] if values.integer(row["HetJobID"]) else None
    return job._replace(
        aliases=(row["JobID"], het_id, f"{het_id}+{row['HetJobOffset']}") if het_id else (row["JobID"],),
        name=row["Name"],
        account=fields.text(row["Account"]),
        qos=fields.text(row["QOS"]),
        reason=fields.text(row["Reason"]),
        priority=values.integer(row["PriorityLong"]),
        slots=values.integer(row["NumCPUs"]),
        gpus=gpus,
        dependencies=jobs.dependencies(row["Dependency"]),
        submitted_at=values.epoch(row["SubmitTime"]),
        started_at=values.epoch(row["StartTime"]) if started else None,
        ended_at=values.epoch(row["EndTime"]) if finished else None,
        time_limit_s=values.whole_seconds(row["TimeLimit"]),
        outcome=jobs.OUTCOMES.get(job.native_state),
        exit_status=_exit_status(row["exit_code"]) if finished and started else None,
        usage=jobs.allocation_usage(values.whole_seconds(row["TimeUsed"]) or 0, resources) if started else None,
        native={
            "job_id": row["JobID"],
            "het_job_id": het_id,
            "het_job_offset": values.integer(row["HetJobOffset"]) if het_id else None,
            "qos": fields.text(row["QOS"]),
            "wckey": fields.text(row["WCKey"].lstrip("*")),
            "reservation": fields.text(row["Reservation"]),
            "comment": None if row["Comment"] == "(null)" else row["Comment"],
            "dependency": fields.text(row["Dependency"]),
            "tres": fields.text(row["tres-alloc"]),
            "licenses": fields.text(row.get("Licenses")),
            "required_nodes": fields.text(row.get("ReqNodes")),
            "expected_start_at": values.epoch(row["StartTime"]) if job.state in records.PENDING_STATES else None,
        },
    )


def read_jobs(reply: replies.Reply, detail: bool, merged: List[records.Job]) -> Iterator[records.Job]:
    """The columns are those of the command that made the reply, which a recording keeps.

    squeue folds an array's pending tasks into one row even where their reasons differ. Such rows go to `merged`.
    """
    layout = next((word[9:-1] for word in reply.argv if word.startswith("--Format=")), "")
    columns = [column.partition(":")[0] for column in layout.split(",")]
    mark = layout.rpartition(":")[2]
    if not mark or not set(DETAIL if detail else SUMMARY).issubset(columns):
        raise errors.SchedulerError("absent", f"{reply.name} was not saved by `record`, so its columns are not known.")
    yield from jobs_of(columns, _rows(reply, mark, len(columns)), detail, merged)


def jobs_of(
    columns: Sequence[str], rows: Iterable[Sequence[str]], detail: bool, merged: Optional[List[records.Job]]
) -> Iterator[records.Job]:
    """Without `merged`, each row gives one job."""
    summary_columns = operator.itemgetter(*map(columns.index, SUMMARY))
    asked = tuple(column for column in _REQUEST if column in columns)
    request = operator.itemgetter(*map(columns.index, asked)) if len(asked) > 1 else None
    owner = columns.index("UserName") if "UserName" in columns else None
    for row in rows:
        job_id, tasks, native_state, reason, priority, partitions, hostlist, eligible, end = summary_columns(row)
        state, waits_for, limited, problem, deferred = jobs.meaning(
            native_state, reason, priority == "0", "," in partitions
        )
        job_id, count, array = (job_id, 1, None) if tasks == "N/A" else jobs.array_of(job_id, tasks)
        job = records.Job(
            id=job_id,
            state=state,
            native_state=native_state,
            queues=fields.names(partitions),
            nodes=fields.hosts(hostlist) if hostlist else (),
            task_count=count,
            waits_for=waits_for,
            limited=limited,
            problem=problem,
            since_at=_moment(jobs.since_at(state, eligible, end, bool(hostlist))),
            deferred=deferred,
            user=None if owner is None else row[owner],
            demand=_demand(asked, request(row)) if state == "queued" and (detail or not limited) and request else None,
            array=array,
        )
        if detail:
            job = _detailed(job, dict(zip(columns, row)))
        if count > 1 and merged is not None and _MERGED_REASONS.search(reason):
            merged.append(job)
        else:
            yield job


def unmerged(merged: Sequence[records.Job], tasks: Iterable[records.Job]) -> Iterator[records.Job]:
    """A row for each reason, from the listing of single tasks.

    That listing drops the last task of a range with a step, so the merged row decides which tasks there are.
    """
    rows = {job.array.job_id: job for job in merged if job.array}
    left = {key: set(itertools.chain(*task_ranges.parse(job.array.tasks))) for key, job in rows.items() if job.array}
    groups: Dict[Tuple[str, str, Optional[str], Optional[str]], Tuple[records.Job, List[int]]] = {}

    def add(key: str, job: records.Job, numbers: Iterable[int]) -> None:
        groups.setdefault((key, job.state, job.waits_for, job.problem), (job, []))[1].extend(numbers)

    for task in tasks:
        number = values.integer(task.array.tasks) if task.array else None
        if task.array and number is not None and number in left.get(task.array.job_id, ()):
            left[task.array.job_id].remove(number)
            add(task.array.job_id, task, [number])
    for key, numbers in left.items():
        if numbers:
            add(key, rows[key], numbers)
    for (key, *_meaning), (job, members) in groups.items():
        job_id, count, array = jobs.array_of(key, hostlists.fold_numbers(map(str, members)))
        whole = rows[key].array
        yield job._replace(id=job_id, task_count=count, array=array._replace(max_running=whole and whole.max_running))
