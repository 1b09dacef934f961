# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Jobs from `squeue -O`. Its JSON form takes a hundred times as long.

Users' text can hold any fixed delimiter, so each call makes up its own.
"""

import collections
import functools
import itertools
import operator
import os
import re
from typing import Any, Callable, Dict, Iterable, Iterator, List, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    hostlists,
    job_ids,
    records,
    task_ranges,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, rows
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
# Recordings of earlier releases lack some of these, and are read without them.
_REQUEST = (
    *("tres-alloc", "tres-per-node", "tres-per-job", "tres-per-task", "tres-per-socket"),
    *("NumNodes", "NumTasks", "Sockets", "OverSubscribe", "Feature", "ReqNodes"),
    *("ExcNodes", "Reservation", "MinTmpDisk", "Contiguous", "Exclusive"),
)
_IDENTITY = ("JobID", "HetJobID", "HetJobOffset", "Name", "Account", "Dependency")
_SUMMARY_FIELDS = rows.JobRow._fields.index("qos")
_SINCE = {"ExcNodes": "24.11", "Exclusive": "26.05"}  # an older squeue may refuse these
_MERGED_REASONS = re.compile(r",[A-Z][A-Za-z]+$")

_moment = functools.lru_cache(maxsize=4096)(values.epoch)  # jobs come in bursts
_text = functools.lru_cache(maxsize=4096)(fields.text)
_integer = functools.lru_cache(maxsize=4096)(values.integer)


def delimiter() -> str:
    return f"<{os.urandom(5).hex()}>"


def format_argument(detail: bool, mark: str, version: str) -> str:
    """A suffix without a width turns padding and cutting off."""
    columns = dict.fromkeys(
        (*((*DETAIL, "Licenses") if detail else SUMMARY), "UserName", "StartTime", "RestartCnt", "QOS", *_REQUEST)
    )
    for column in (column for column, since in _SINCE.items() if version < since):
        del columns[column]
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


def _cells(reply: replies.Reply, mark: str, width: int) -> Iterator[List[str]]:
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


@functools.lru_cache(maxsize=4096)
def _request(columns: Tuple[str, ...], cells: Tuple[str, ...], has_exclusive: bool) -> rows.Request:
    row = collections.defaultdict(str, zip(columns, cells))
    nodes, sockets, tasks = (
        values.integer(row[column].partition("-")[0]) or 1 for column in ("NumNodes", "Sockets", "NumTasks")
    )
    times = {"job": 1, "node": nodes, "socket": nodes * sockets, "task": tasks}
    gres = [(row[f"tres-per-{each}"], count) for each, count in times.items()]
    is_exclusive = row["Exclusive"] not in ("", "NO") if has_exclusive else row["OverSubscribe"] in fields.EXCLUSIVE
    request = rows.request_of(row["tres-alloc"], gres, is_exclusive, row["Feature"], row["ReqNodes"])
    has_more = fields.text(row["Reservation"]) or any(
        row[name] not in ("", "0") for name in ("MinTmpDisk", "Contiguous")
    )
    return request._replace(excluded_nodes=fields.text(row["ExcNodes"]), has_more=request.has_more or bool(has_more))


def _held_gpus(job: rows.JobRow, row: Dict[str, str]) -> Optional[int]:
    """Unless accounting tracks GPUs, only the request tells them, and a job may get fewer sockets than it allows."""
    is_guess = job.nodes and "gres/gpu" not in row["tres-alloc"] and "gpu" in row.get("tres-per-socket", "")
    return None if is_guess or not job.request else job.request.gpus


def _with_rest(columns: Sequence[str], cells: Sequence[str], job: rows.JobRow) -> rows.JobRow:
    row = dict(zip(columns, cells))
    return job._replace(
        with_rest=None,
        wckey=fields.text(row["WCKey"].lstrip("*")),
        reservation=fields.text(row["Reservation"]),
        comment=None if row["Comment"] == "(null)" else row["Comment"],
        licenses=fields.text(row.get("Licenses")),
        tres=fields.text(row["tres-alloc"]),
        slots=values.integer(row["NumCPUs"]),
        allocation=rows.allocation_of(row["tres-alloc"])._replace(gpus=_held_gpus(job, row)),
        submitted_at=values.epoch(row["SubmitTime"]),
        time_limit_s=values.whole_seconds(row["TimeLimit"]),
        elapsed_s=values.whole_seconds(row["TimeUsed"]) or 0,
        exit_status=fields.exit_status(row["exit_code"]),
    )


def _identified(job: rows.JobRow, cells: Sequence[str], with_rest: Callable[[Any], Any]) -> rows.JobRow:
    """Most rows of a listing are only filtered and counted, so the rest is read when it is needed."""
    own_id, het_id, het_offset, name, account, dependency = cells
    return rows.JobRow(  # type: ignore[misc]
        *job[:_SUMMARY_FIELDS],  # type: ignore[arg-type]
        qos=_text(job.qos),
        own_id=own_id,
        het_id=het_id if _integer(het_id) else None,
        het_offset=_integer(het_offset),
        name=name,
        account=_text(account),
        dependency=_text(dependency),
        with_rest=with_rest,
    )


def has_exclusive_column(version: str) -> bool:
    return version >= _SINCE["Exclusive"]


def has_excluded_column(version: str) -> bool:
    return version >= _SINCE["ExcNodes"]


def read_jobs(reply: replies.Reply, detail: bool, has_exclusive: bool = False) -> Iterator[rows.JobRow]:
    """The columns are those of the command that made the reply, which a recording keeps.

    `has_exclusive` is true from Slurm 26.05 on, where OverSubscribe no longer tells whether a job is exclusive.
    """
    layout = next((word[9:-1] for word in reply.argv if word.startswith("--Format=")), "")
    columns = [column.partition(":")[0] for column in layout.split(",")]
    mark = layout.rpartition(":")[2]
    if not mark or not set(DETAIL if detail else SUMMARY).issubset(columns):
        raise errors.SchedulerError("absent", f"{reply.name} was not saved by `record`, so its columns are not known.")
    summary_columns = operator.itemgetter(*map(columns.index, SUMMARY))
    identity = operator.itemgetter(*map(columns.index, _IDENTITY)) if detail else None
    asked = tuple(column for column in _REQUEST if column in columns)
    request = operator.itemgetter(*map(columns.index, asked)) if len(asked) > 1 else None
    owner, start, restarts, qos = (
        columns.index(name) if name in columns else None for name in ("UserName", "StartTime", "RestartCnt", "QOS")
    )
    for cells in _cells(reply, mark, len(columns)):
        number, tasks, state, reason, priority, partitions, hostlist, eligible, end = summary_columns(cells)
        job = rows.JobRow(
            number=number,
            tasks=None if tasks == "N/A" else tasks,
            state=state,
            reason=reason,
            priority=_integer(priority),
            partitions=partitions,
            nodes=fields.hosts(hostlist) if hostlist else (),
            eligible_at=_moment(eligible),
            ended_at=_moment(end),
            user=None if owner is None else cells[owner],
            request=_request(asked, request(cells), has_exclusive) if request and (detail or not hostlist) else None,
            started_at=None if start is None else _moment(cells[start]),
            restarts=0 if restarts is None else _integer(cells[restarts]) or 0,
            qos=None if qos is None else cells[qos],
        )
        if job.request and not detail and reason == "Resources" and "ExcNodes" not in columns:  # it may exclude nodes
            job = job._replace(request=job.request._replace(has_more=True))
        yield _identified(job, identity(cells), functools.partial(_with_rest, columns, cells)) if identity else job


def is_merged(job: rows.JobRow) -> bool:
    """squeue folds an array's pending tasks into one row even where their reasons differ."""
    return bool("," in job.reason and _MERGED_REASONS.search(job.reason)) and len(_tasks_of(job)) > 1


def _tasks_of(job: rows.JobRow) -> Set[int]:
    return set(itertools.chain(*task_ranges.parse(job.tasks.partition("%")[0]))) if job.tasks else set()


def unmerged(merged: Sequence[rows.JobRow], tasks: Iterable[rows.JobRow]) -> Iterator[rows.JobRow]:
    """A row for each reason, from the listing of single tasks.

    That listing drops the last task of a range with a step, so the merged row decides which tasks there are.
    """
    arrays = {job.number: job for job in merged}
    left = {number: _tasks_of(job) for number, job in arrays.items()}
    groups: Dict[Tuple[object, ...], Tuple[rows.JobRow, List[int]]] = {}

    def add(job: rows.JobRow, members: Iterable[int]) -> None:
        meant = jobs.meaning(job.state, job.reason, job.priority == 0, "," in job.partitions)
        groups.setdefault((job.number, meant.state, meant.waits_for, meant.problem), (job, []))[1].extend(members)

    for job in tasks:
        task = values.integer(job.tasks)
        if task is not None and task in left.get(job.number, ()):
            left[job.number].remove(task)
            add(job, [task])
    for number, members in left.items():
        if members:
            add(arrays[number], members)
    for job, own in groups.values():
        throttle = values.integer(str(arrays[job.number].tasks).partition("%")[2])
        yield job._replace(tasks=hostlists.fold_numbers(map(str, own)), most_running=throttle)
