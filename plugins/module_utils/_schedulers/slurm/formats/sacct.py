# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finished runs from `sacct`."""

import functools
import re
import time
from typing import Callable, Dict, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

# Steps are listed because a job's TotalCPU is 0 without them, and only they have MaxVMSize.
_COLUMNS = (
    *("JobID", "User", "Account", "WCKey", "Partition", "State", "Start", "End"),
    *("ElapsedRaw", "TotalCPU", "MaxVMSize", "AllocTRES", "NodeList"),
)
_LATER_COLUMNS = ("QOS", "Eligible", "Suspended", "TRESUsageInTot")  # recordings of release 1.0 lack them
_STEP_MEMORY = re.compile(r"(?:^|,)mem=([^,]*)")


def bounds(window: records.Window) -> List[int]:
    """Slurm takes time 0 for none, and keeps times in 32 bits."""
    return [min(max(at, 86400), 2**31 - 1) for at in (window.start_at, window.end_at + 1)]


def command(columns: Sequence[str], mark: str, *filters: str) -> List[str]:
    always = ("sacct", "--allusers", "--local", "--duplicates", "--parsable", "--noconvert")
    return [*always, f"--delimiter={mark}", "--format=" + ",".join(columns), *filters]


def arguments_for(mark: str, *filters: str) -> List[str]:
    return command((*_COLUMNS, *_LATER_COLUMNS), mark, *filters)


def moment(at: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at))


def times(window: records.Window) -> List[str]:
    start, end = map(moment, bounds(window))
    return [f"--starttime={start}", f"--endtime={end}"]


def _options(argv: Sequence[str]) -> Dict[str, str]:
    return dict(word.partition("=")[::2] for word in argv)


def columns_of(reply: replies.Reply, needed: Sequence[str] = ()) -> List[str]:
    """Those of the command that made the reply, which a recording keeps."""
    made = _options(reply.argv)
    columns = made.get("--format", "").split(",")
    if not made.get("--delimiter") or not set(needed).issubset(columns):
        raise errors.SchedulerError("absent", f"{reply.name} was not saved by `record`, so its columns are not known.")
    return columns


def require_window(reply: replies.Reply, window: records.Window) -> None:
    columns_of(reply)
    made, wanted = _options(reply.argv), _options(times(window))
    start, end = made.get("--starttime", "~"), made.get("--endtime", "")
    if start > wanted["--starttime"] or end < wanted["--endtime"]:
        raise errors.SchedulerError(
            "absent", f"The recording covers only {start} to {end} UTC. Ask for a window within it."
        )


def rows(reply: replies.Reply, skip: Callable[[str], None]) -> Iterator[Tuple[int, List[str]]]:
    """Each with the number of its line, and with an empty column at its end."""
    width, mark = len(columns_of(reply)) + 1, _options(reply.argv)["--delimiter"]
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


@functools.lru_cache(maxsize=4096)
def _allocated(text: str) -> Tuple[Sequence[Tuple[str, float]], Optional[float]]:
    """What the allocation holds in each second, and its memory. Few allocations differ."""
    resources = fields.tres(text)
    return list(jobs.allocation_usage(1, resources).items()), fields.size_bytes(resources.get("mem"))


def _run(row: List[str], peak: Optional[float], resident: Optional[float]) -> Optional[records.Run]:
    job_id, user, account, wckey, partition, state, start, end, elapsed, cpu, _size, allocated, nodes, *later = row
    qos, eligible, suspended = later[:3] if len(later) > len(_LATER_COLUMNS) else ("", "", "")
    elapsed_s, cpu_s = values.integer(elapsed), values.seconds(cpu)
    if elapsed_s is None or cpu_s is None:
        return None
    rates, memory = _allocated(allocated)
    usage = {name: rate * elapsed_s for name, rate in rates}
    usage["cpu"] = cpu_s
    if peak is not None:
        usage["maxvmem"] = peak
    return jobs.allocated_run(
        job_id=job_id,
        user=user or None,
        account=account or None,
        wckey=wckey.lstrip("*") or None,
        partition=partition or None,
        state=state.partition(" ")[0],
        started_at=values.epoch(start),
        ended_at=values.epoch(end),
        nodes=fields.hosts(nodes),
        usage=usage,
        qos=qos or None,
        eligible_at=values.epoch(eligible),
        memory_bytes=(resident, memory),
        suspended_s=0 if suspended == "00:00:00" else values.seconds(suspended),
    )


def _larger(peak: Optional[float], size: str) -> Optional[float]:
    value = fields.size_bytes(size)
    return peak if value is None else max(value, peak or 0)


def read_runs(reply: replies.Reply, skip: Callable[[str], None]) -> Iterator[records.Run]:
    """A job's resident memory is that of its largest step, summed over the step's tasks, as `seff` takes it."""
    tells_memory = columns_of(reply, _COLUMNS)[-1] == _LATER_COLUMNS[-1]
    job: List[str] = []
    job_line = 0
    peak: Optional[float] = None
    resident: Optional[float] = None

    def finished() -> Iterator[records.Run]:
        run = _run(job, peak, resident) if job else None
        if run:
            yield run
        elif job:
            skip(f"line {job_line} of {reply.label}")

    for number, row in rows(reply, skip):
        if "." in row[0]:
            memory = _STEP_MEMORY.search(row[-2]) if tells_memory and row[-2] else None
            peak = _larger(peak, row[10]) if row[10] else peak
            resident = _larger(resident, memory.group(1)) if memory else resident
        else:
            yield from finished()
            job, job_line, peak, resident = row, number, None, None
    yield from finished()
