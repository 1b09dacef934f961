# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads accounting files: colon-separated with 43 or more fields, or JSON lines."""

import itertools
import json
import re
from typing import Any, Callable, Dict, Iterable, Iterator, List, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

CATEGORY = 39
_SUB_TASK = re.compile(r"NONE$|[0-9]+\.[^\s=]+$")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]*)?(?:e[+-]?[0-9]+)?$")
_GPUS = re.compile(rf"(?:-l |,)(?:{'|'.join(qstat.GPU_RESOURCES)})=([0-9]{{1,6}})")
_COMMAND_LINE = re.compile(r'("submit_cmd\w*" *: *)"(?:[^"\\]|\\.)*(?:"|$)')
_JSON_NUMBER = re.compile(r'"job_number" *: *([0-9]+)')
_REQUEUED = (24, 25)
OVER_LIMIT = 37
_MEASURES = ("cpu", "mem", "io", "iow", "maxvmem")


class Record(NamedTuple):
    job_id: str
    sub_task: Optional[str]
    user: str
    account: str
    project: Optional[str]
    queue: str
    host: str
    slots: int
    name: str
    category: str  # what it asked for, as qsub's options
    started_at: Optional[int]
    ended_at: Optional[int]  # None where the job never started
    failed: int  # why Grid Engine could not run it to its end
    exit_status: int
    outcome: Optional[str]
    usage: Dict[str, float]
    submitted_at: Optional[int]
    deleted_by: Optional[str] = None  # only Univa's formats tell it


def epoch_seconds(value: Any) -> Optional[int]:
    """Univa counts milliseconds, and JSON lines microseconds."""
    at = int(value)
    if not 0 <= at < 10**17:
        raise ValueError
    return (at if at < 10**11 else at // 1000 if at < 10**14 else at // 1000000) or None


def outcome_of(failed: int, exit_status: int, deleted_by: Optional[str]) -> Optional[str]:
    """Without `deleted_by`, which older formats lack, qdel leaves the same record as any other SIGKILL."""
    if not failed and not exit_status:
        return "success"
    if failed in _REQUEUED:
        return None
    if failed == OVER_LIMIT:
        return "timeout"
    by_user = deleted_by and deleted_by != "NONE" and not deleted_by.startswith(("execd@", "qmaster@", "oom-killer@"))
    return "cancelled" if by_user else "failed"


def gpus(category: str) -> int:
    match = _GPUS.search(category) if "=" in category else None
    return int(match.group(1)) if match else 0


def after_category(fields: List[str]) -> int:
    """The category holds unescaped colons, and vendors add fields at the end, so what follows is known by its form."""
    count = len(fields)
    if count == 45 or (count == 43 and _SUB_TASK.match(fields[41])):
        return CATEGORY + 1
    for at in (count - 5, *range(CATEGORY + 1, count - 5)):
        if at > CATEGORY and _SUB_TASK.match(fields[at + 1]) and all(_NUMBER.match(fields[at + n]) for n in (0, 2, 3)):
            return at
    raise ValueError


def _from_fields(line: str) -> Record:
    fields = line.split(":")
    at = after_category(fields)
    job, task, exit_status = int(fields[5]), int(fields[35]), int(fields[12])
    return Record(
        job_id=f"{job}.{task}" if task else str(job),
        sub_task=None if fields[at + 1] == "NONE" else fields[at + 1],
        user=fields[3],
        account=fields[6],
        project=None if fields[31] == "NONE" else fields[31],
        queue=fields[0],
        host=fields[1],
        slots=int(fields[34]),
        name=fields[4],
        category=":".join(fields[CATEGORY:at]),
        started_at=epoch_seconds(fields[9]),
        ended_at=epoch_seconds(fields[10]),
        failed=int(fields[11]),
        exit_status=exit_status,
        outcome=outcome_of(int(fields[11]), exit_status, fields[at + 6] if len(fields) > at + 6 else None),
        usage={
            "cpu": float(fields[36]),
            "mem": float(fields[37]),
            "io": float(fields[38]),
            "iow": float(fields[at]),
            "maxvmem": float(fields[at + 2]),
            "wallclock": float(fields[13]),
        },
        submitted_at=epoch_seconds(fields[8]),
        deleted_by=fields[at + 6] if len(fields) > at + 6 else None,
    )


def _from_json(line: str) -> Record:
    data = json.loads(line)
    groups = data["usage"]
    # 9.0.0 calls the inner group `usage` too.
    values = {**groups, **groups.get("rusage", {}), **groups.get("usage", {}), **groups.get("eusage", {})}
    usage = {name: float(values[name]) for name in _MEASURES if name in values}
    usage["wallclock"] = float(values["ru_wallclock"])
    job, task, exit_status = int(data["job_number"]), int(data.get("task_number", 0)), int(data["exit_status"])
    sub_task, project = (str(data.get(key) or "NONE") for key in ("pe_taskid", "project"))
    sub_task = str(data.get("pe_task_id") or sub_task)
    return Record(
        job_id=f"{job}.{task}" if task else str(job),
        sub_task=None if sub_task == "NONE" else sub_task,
        user=str(data["owner"]),
        account=str(data.get("account", "")),
        project=None if project == "NONE" else project,
        queue=str(data.get("qname", "")),
        host=str(data.get("hostname", "")),
        slots=int(data["slots"]),
        name=str(data.get("job_name", "")),
        category=str(data.get("category") or ""),
        started_at=epoch_seconds(data["start_time"]),
        ended_at=epoch_seconds(data["end_time"]),
        failed=int(data["failed"]),
        exit_status=exit_status,
        outcome=outcome_of(int(data["failed"]), exit_status, data.get("deleted_by")),
        usage=usage,
        submitted_at=epoch_seconds(data.get("submission_time", 0)),
        deleted_by=str(data["deleted_by"]) if data.get("deleted_by") else None,
    )


def _without_command_line(line: str) -> str:
    if line[:1] == "{":
        return _COMMAND_LINE.sub(r'\1""', line)
    fields = line.split(":")
    try:
        kept = after_category(fields) + 7
    except ValueError:
        kept = 45
    return ":".join(fields[:kept] + ["NONE"] * len(fields[kept:]))


def without_command_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Univa and Open Cluster Scheduler record qsub's arguments, with whatever -v passed."""

    def edit(lines: bytes) -> bytes:
        return "\n".join(map(_without_command_line, lines.decode("latin-1").split("\n"))).encode("latin-1")

    return replies.in_whole_records(chunks, b"\n", edit)


def number_in(line: str) -> str:
    """The job's number, without reading the whole record."""
    if line[0] == "{":
        return "".join(_JSON_NUMBER.findall(line)[:1])
    return "".join(line.split(":", 6)[5:6])


def ended_for_good_before(line: str, at: int) -> bool:
    """Whether the line shows at a glance that its job ended before that time, and was not run again."""
    end, failed = (*line.split(":", 12)[10:12], "", "")[:2]
    return line[0] != "{" and failed == "0" and len(end) in (10, 13) and end.isdecimal() and int(end[:10]) < at


def ran_through(line: str) -> bool:
    """Whether the line shows at a glance that Grid Engine ran its job to the end."""
    return line[0] != "{" and line.split(":", 12)[11:12] == ["0"]


def is_record(line: str) -> bool:
    return line[:1] != "#" and bool(line.strip())


def record_of(line: str) -> Optional[Record]:
    """The line as a record, or None if it is malformed."""
    try:
        record = _from_json(line) if line[0] == "{" else _from_fields(line.rstrip("\r"))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
    values = record.usage.values()
    return record if min(values) >= 0 and sum(values) < 1e100 and 0 <= record.slots < 10**9 else None


def records_in(
    lines: Iterable[str], first: int, label: str, skip: Callable[[str], None], is_wanted: Callable[[str], bool] = bool
) -> Iterator[Record]:
    """`first` is the number of the first line."""
    for number, line in enumerate(lines, first):
        if is_record(line) and is_wanted(line):
            record = record_of(line)
            if record:
                yield record
            else:
                skip(f"{label} line {number}")


def read_records(
    reply: replies.Reply, skip: Callable[[str], None], is_wanted: Callable[[str], bool] = bool
) -> Iterator[Record]:
    """The qmaster may be writing the last line, so one without its end is only a malformed record."""
    return records_in(itertools.chain.from_iterable(reply.split("\n")), 1, reply.label, skip, is_wanted)
