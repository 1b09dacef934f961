"""Finished runs from `sacct`."""

import time
from typing import Callable, Dict, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import ParseError, SchedulerError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Run, Window
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import epoch, integer, seconds
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import MAX_RECORD_BYTES, Reply

# Steps are listed because a job's TotalCPU is 0 without them, and only they have MaxVMSize.
_COLUMNS = (
    *("JobID", "User", "Account", "WCKey", "Partition", "State", "Start", "End"),
    *("ElapsedRaw", "TotalCPU", "MaxVMSize", "AllocTRES", "NodeList"),
)


def bounds(window: Window) -> List[int]:
    """Slurm takes time 0 for none, and keeps times in 32 bits."""
    return [min(max(at, 86400), 2**31 - 1) for at in (window.start_at, window.end_at + 1)]


def command(columns: Sequence[str], mark: str, *filters: str) -> List[str]:
    always = ("sacct", "--allusers", "--local", "--duplicates", "--parsable", "--noconvert")
    return [*always, f"--delimiter={mark}", "--format=" + ",".join(columns), *filters]


def arguments_for(mark: str, *filters: str) -> List[str]:
    return command(_COLUMNS, mark, *filters)


def moment(at: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at))


def times(window: Window) -> List[str]:
    start, end = map(moment, bounds(window))
    return [f"--starttime={start}", f"--endtime={end}"]


def _options(argv: Sequence[str]) -> Dict[str, str]:
    return dict(word.partition("=")[::2] for word in argv)


def columns_of(reply: Reply, needed: Sequence[str] = ()) -> List[str]:
    """Those of the command that made the reply, which a recording keeps."""
    made = _options(reply.argv)
    columns = made.get("--format", "").split(",")
    if not made.get("--delimiter") or not set(needed).issubset(columns):
        raise SchedulerError("absent", f"{reply.name} was not saved by `record`, so its columns are not known.")
    return columns


def require_window(reply: Reply, window: Window) -> None:
    columns_of(reply)
    made, wanted = _options(reply.argv), _options(times(window))
    start, end = made.get("--starttime", "~"), made.get("--endtime", "")
    if start > wanted["--starttime"] or end < wanted["--endtime"]:
        raise SchedulerError("absent", f"The recording covers only {start} to {end} UTC. Ask for a window within it.")


def rows(reply: Reply, skip: Callable[[str], None]) -> Iterator[Tuple[int, List[str]]]:
    """Each with the number of its line, and with an empty column at its end."""
    width, mark = len(columns_of(reply)) + 1, _options(reply.argv)["--delimiter"]
    header = False
    held = ""
    for number, line in enumerate(reply.lines(), 1):
        row = (held + line).split(mark)
        if len(row) < width:  # a banner, or a user's text with a newline
            held = f"{held}{line}\n" if len(row) > 1 and len(held) < MAX_RECORD_BYTES else ""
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
        raise ParseError(f"{reply.label} printed no records, not even a header: {excerpt(reply.stderr)}.")


def _run(row: List[str], peak: Optional[float]) -> Optional[Run]:
    job_id, user, account, wckey, partition, state, start, end, elapsed, cpu, _size, allocated, nodes = row
    elapsed_s, cpu_s = integer(elapsed), seconds(cpu)
    if elapsed_s is None or cpu_s is None:
        return None
    usage = jobs.allocation_usage(elapsed_s, fields.tres(allocated))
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
        started_at=epoch(start),
        ended_at=epoch(end),
        nodes=fields.hosts(nodes),
        usage=usage,
    )


def read_runs(reply: Reply, skip: Callable[[str], None]) -> Iterator[Run]:
    columns_of(reply, _COLUMNS)
    job: List[str] = []
    job_line = 0
    peak: Optional[float] = None

    def finished() -> Iterator[Run]:
        run = _run(job, peak) if job else None
        if run:
            yield run
        elif job:
            skip(f"line {job_line} of {reply.label}")

    for number, row in rows(reply, skip):
        if "." in row[0]:
            size = fields.size_bytes(row[10])
            peak = peak if size is None else max(size, peak or 0)
        else:
            yield from finished()
            job, job_line, peak = row[:-1], number, None
    yield from finished()
