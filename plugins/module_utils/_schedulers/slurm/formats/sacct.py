# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs of jobs from `sacct`."""

import collections
import contextlib
import functools
import re
import time
from typing import Callable, Dict, Iterable, Iterator, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, rows
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

# Steps are listed because a job's TotalCPU is 0 without them, and only they have MaxVMSize.
_FOR_USAGE = (
    *("JobID", "User", "Account", "WCKey", "Partition", "State", "Start", "End"),
    *("ElapsedRaw", "TotalCPU", "MaxVMSize", "AllocTRES", "NodeList"),
)
USAGE = (*_FOR_USAGE, "QOS", "Eligible", "Suspended", "TRESUsageInTot", "TRESUsageInAve")  # old recordings lack these
ENDINGS = (
    *("JobID", "JobIDRaw", "User", "State", "ExitCode", "Submit", "Start", "End", "ElapsedRaw", "TotalCPU"),
    *("AllocTRES", "NodeList", "TRESUsageInTot"),
)
LOST = ("JobID", "State", "Start", "End", "NodeList")
DETAIL = (
    *("JobID", "JobIDRaw", "JobName", "User", "Account", "QOS", "WCKey", "Reservation", "Comment", "Partition"),
    *("State", "ExitCode", "Priority", "Submit", "Start", "End", "ElapsedRaw", "TimelimitRaw"),
    *("ReqTRES", "AllocTRES", "NodeList"),
)
_ENDS = ("JobID", "JobIDRaw", "State", "ExitCode", "Start", "End")
ENDS = (
    *("sacct", "--allusers", "--local", "--allocations", "--duplicates", "--noheader", "--parsable2"),
    "--format=" + ",".join(_ENDS),
)
_STEP_MEMORY = re.compile(r"(?:^|,)mem=([^,]*)")

_GPU_PERCENT = re.compile(r"gres/gpuutil=([0-9]{1,9})")
_allocation = functools.lru_cache(maxsize=4096)(rows.allocation_of)  # few allocations differ


def bounds(window: records.Window) -> List[int]:
    """Slurm takes time 0 for none, and keeps times in 32 bits."""
    return [min(max(at, 86400), 2**31 - 1) for at in (window.start_at, window.end_at + 1)]


def with_failed_node(columns: Sequence[str], version: str) -> Sequence[str]:
    return (*columns, "FailedNode") if version >= "23.02" else columns


def command(columns: Sequence[str], mark: str, *filters: str) -> List[str]:
    always = ("sacct", "--allusers", "--local", "--duplicates", "--parsable", "--noconvert")
    return [*always, f"--delimiter={mark}", "--format=" + ",".join(columns), *filters]


def moment(at: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at))


def times(window: records.Window) -> List[str]:
    start, end = map(moment, bounds(window))
    return [f"--starttime={start}", f"--endtime={end}"]


def _options(argv: Sequence[str]) -> Dict[str, str]:
    return dict(word.partition("=")[::2] for word in argv)


def _columns_of(reply: replies.Reply, needed: Sequence[str] = ()) -> List[str]:
    """Those of the command that made the reply, which a recording keeps."""
    made = _options(reply.argv)
    columns = made.get("--format", "").split(",")
    if not made.get("--delimiter") or not set(needed).issubset(columns):
        raise errors.SchedulerError("absent", f"{reply.name} was not saved by `record`, so its columns are not known.")
    return columns


def require_window(reply: replies.Reply, window: records.Window) -> None:
    _columns_of(reply)
    made, wanted = _options(reply.argv), _options(times(window))
    start, end = made.get("--starttime", "~"), made.get("--endtime", "")
    if start > wanted["--starttime"] or end < wanted["--endtime"]:
        raise errors.SchedulerError(
            "absent", f"The recording covers only {start} to {end} UTC. Ask for a window within it."
        )


def _cells(reply: replies.Reply, skip: Callable[[str], None]) -> Iterator[Tuple[int, List[str]]]:
    """Each with the number of its line, and with an empty column at its end."""
    width, mark = len(_columns_of(reply)) + 1, _options(reply.argv)["--delimiter"]
    header = False
    held = ""
    for number, line in enumerate(reply.lines(), 1):
        row = (held + line).split(mark)
        if len(row) < width:  # a banner, or a user's text with a newline
            held = f"{held}{line}\n" if len(row) > 1 and len(held) < replies.MAX_RECORD_BYTES else ""
            continue
        held = ""
        if not header:
            header = True
        elif len(row) > width:
            skip(f"line {number} of {reply.label}")
        else:
            yield number, row
    if held:
        raise reply.cut_off()
    if not header:
        raise errors.ParseError(f"{reply.label} printed no records, not even a header: {errors.excerpt(reply.stderr)}.")


def _run(cells: Mapping[str, str]) -> rows.JobRow:
    """It takes the columns that there are. It raises ParseError for a run that can't be read."""
    get = collections.defaultdict(str, cells).__getitem__
    number, _underscore, tasks = get("JobID").partition("_")
    het_id, _plus, offset = number.partition("+")
    elapsed_s, cpu_s = values.integer(cells.get("ElapsedRaw", "0")), values.seconds(cells.get("TotalCPU", "0"))
    if elapsed_s is None or cpu_s is None or not cells.get("JobIDRaw", "0").isdecimal():
        raise errors.ParseError("A number is malformed.")
    if tasks:
        task_ranges.parse(tasks.strip("[]").partition("%")[0])
    tres, minutes = get("AllocTRES") or get("ReqTRES"), values.integer(get("TimelimitRaw"))
    return rows.JobRow(
        number=number if tasks else get("JobIDRaw") or het_id,
        tasks=tasks or None,
        state=get("State").partition(" ")[0],
        priority=values.integer(get("Priority")),
        partitions=get("Partition"),
        nodes=fields.hosts(get("NodeList")),
        eligible_at=values.epoch(get("Eligible")),
        ended_at=values.epoch(get("End")),
        user=get("User") or None,
        own_id=get("JobIDRaw"),
        het_id=het_id if offset else None,
        het_offset=values.integer(offset),
        name=get("JobName"),
        account=get("Account") or None,
        qos=get("QOS") or None,
        wckey=get("WCKey").lstrip("*") or None,
        reservation=get("Reservation") or None,
        comment=get("Comment") or None,
        tres=tres or None,
        slots=_allocation(tres).cpus,
        allocation=_allocation(tres),
        submitted_at=values.epoch(get("Submit")),
        started_at=values.epoch(get("Start")),
        time_limit_s=None if minutes is None else 60 * minutes,
        elapsed_s=elapsed_s,
        exit_status=fields.exit_status(cells["ExitCode"]) if "ExitCode" in cells else None,
        cpu_s=cpu_s if "TotalCPU" in cells else None,
        suspended_s=values.seconds(get("Suspended")),
        signal=values.integer(get("ExitCode").partition(":")[2]) or None,
        cancelled_by=get("State").partition(" by ")[2] or None,
        failed_node=get("FailedNode") or None,
        may_lack_128=True,
    )


def _peak(sizes: Iterable[str]) -> Optional[float]:
    return max((size for size in map(fields.size_bytes, sizes) if size is not None), default=None)


def _with_steps(reply: replies.Reply, skip: Callable[[str], None]) -> Iterator[Tuple[int, List[str], List[List[str]]]]:
    """Each run with the number of its line, and with the steps that follow it."""
    run: Optional[Tuple[int, List[str], List[List[str]]]] = None
    for number, cells in _cells(reply, skip):
        if "." not in cells[0]:
            yield from [run] if run else ()
            run = (number, cells, [])
        elif run:
            run[2].append(cells)
    yield from [run] if run else ()


def _busy_gpu_s(steps: Sequence[Mapping[str, str]]) -> Optional[float]:
    """A step's figure is in percent of one GPU. The sum over its tasks is never below their mean."""
    found = [
        max(map(int, percents)) / 100 * (values.integer(step["ElapsedRaw"]) or 0)
        for step in steps
        for percents in [_GPU_PERCENT.findall(f"{step.get('TRESUsageInTot')} {step.get('TRESUsageInAve')}")]
        if percents
    ]
    return sum(found) if found else None


def read_runs(
    reply: replies.Reply, skip: Callable[[str], None], needed: Sequence[str] = _FOR_USAGE
) -> Iterator[rows.JobRow]:
    """A job's resident memory is that of its largest step, summed over the step's tasks, as `seff` takes it."""
    columns = _columns_of(reply, needed)
    for number, cells, step_cells in _with_steps(reply, skip):
        try:
            run = _run(dict(zip(columns, cells)))
        except errors.ParseError:
            skip(f"line {number} of {reply.label}")
            continue
        if step_cells:
            steps = [dict(zip(columns, each)) for each in step_cells]
            sizes = (size for step in steps for size in _STEP_MEMORY.findall(step.get("TRESUsageInTot", "")))
            run = run._replace(
                peak_virtual_bytes=_peak(step.get("MaxVMSize", "") for step in steps),
                peak_resident_bytes=_peak(sizes),
                busy_gpu_s=_busy_gpu_s(steps) if run.allocation.gpus else None,
                has_step_out_of_memory=any(step["State"] == "OUT_OF_MEMORY" for step in steps),
            )
        yield run


def read_ends(reply: replies.Reply) -> Iterator[rows.JobRow]:
    for cells in (line.split("|") for line in reply.lines()):
        with contextlib.suppress(errors.ParseError):
            yield from [_run(dict(zip(_ENDS, cells)))] if len(cells) == len(_ENDS) else ()
