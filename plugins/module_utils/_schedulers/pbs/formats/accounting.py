"""The server's daily accounting logs."""

import itertools
import os
import re
import time
from typing import Callable, Dict, Iterator, Optional, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import ParseError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Run, Window
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.stanzas import Fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import resources
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.jobs import JobCodes, outcome
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import epoch, integer
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import Reply

_RECORD = re.compile(r"[0-9/]{10} [0-9:.]{8,15};(\w);([^;]*);")
_FIELD = re.compile(
    r" (queue|start|end|exec_host|exec_vnode|exec_gpus|Exit_status|resources_used\.(?:cput|walltime|vmem)|"
    r"Resource_List\.(?:walltime|ncpus|procs|nodes|n?gpus))=(\S*)"
)
_DAILY = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})(?:\.\w+)?$")
_DAY_S = 86400
_DELETIONS_KEPT = 50000
_NOTHING: Dict[str, float] = dict.fromkeys(("cpu", "maxvmem", "wallclock", "slot_seconds", "gpu_seconds"), 0)


def day_of(path: str) -> Optional[int]:
    """The start, as if in UTC, of the day that a log is named for."""
    match = _DAILY.match(os.path.basename(path))
    return epoch("{}-{}-{}T00:00:00".format(*match.groups())) if match else None


def log_name(now: int) -> str:
    return time.strftime("%Y%m%d", time.gmtime(now))


def may_hold(path: str, window: Window) -> bool:
    """Days are the server's local ones, and a job's record may be written a while after its end."""
    day = day_of(path)
    return day is None or window.start_at - 2 * _DAY_S < day < window.end_at + _DAY_S


def _taken(text: str, key: str) -> Tuple[str, Optional[str]]:
    """Cut the last value off. Accounts and projects hold spaces: bare on Torque, in unescaped quotes on OpenPBS."""
    before, found, value = text.partition(key) if key == " account=" else text.rpartition(key)
    if not found:
        return text, None
    return before, value[1:-1] if len(value) > 1 and value[0] + value[-1] in ('""', "''") else value


def run_of(
    job_id: str,
    fields: Fields,
    *,
    user: Optional[str],
    account: Optional[str],
    project: Optional[str],
    started_at: Optional[int],
    ended_at: Optional[int],
    elapsed_s: Optional[int],
) -> Run:
    nodes = [(resources.host_of(name), count) for name, count in resources.placement(fields)]
    raw, scaled = resources.usage(fields, elapsed_s)
    if not (started_at or nodes or scaled):  # deleted before it began
        raw = scaled = _NOTHING
    if "[" in fields.get("exec_vnode", ""):
        nodes = [(host, sum(count for name, count in nodes if name == host)) for host in dict(nodes)]
    return Run(
        job_id=job_id,
        user=user,
        account=account,
        project=project,
        queue=fields.get("queue"),
        nodes=nodes,
        started_at=started_at,
        ended_at=ended_at,
        failed=False,
        raw=raw,
        scaled=scaled,
    )


def _run(codes: JobCodes, kind: str, job_id: str, message: str, deleted: bool) -> Optional[Run]:
    # Users' own text comes first, so nothing in it is taken for a later field.
    head, found, rest = f" {message}".rpartition(" jobname=")
    fields = dict(_FIELD.findall(rest))
    if not found:
        head = _FIELD.split(rest, 1)[0]
    head, project = _taken(head, " project=")
    head, account = _taken(_taken(head, " accounting_id=")[0], " account=")
    user = re.search(r" user=(\S+)", head)
    started_at, ended_at = integer(fields.get("start")) or None, integer(fields.get("end"))
    if not ended_at or not user:
        return None
    run = run_of(
        job_id,
        fields,
        user=user.group(1),
        account=account,
        project=project,
        started_at=started_at,
        ended_at=ended_at,
        elapsed_s=ended_at - started_at if started_at else None,
    )
    failed = kind == "E" and fields.get("Exit_status") != "0" and outcome(codes, fields, deleted) != "cancelled"
    return run._replace(failed=True) if failed else run


def read_runs(codes: JobCodes, replies: Iterator[Reply], skip: Callable[[str], None]) -> Iterator[Run]:
    """E ends a job, and on OpenPBS R ends a run that is requeued. Only an earlier D tells that an end was a qdel."""
    deleted: Set[str] = set()
    older: Set[str] = set()
    for reply in replies:
        kind = first = ""
        for number, line in enumerate(itertools.chain.from_iterable(reply.split("\n")), 1):
            record = _RECORD.match(line)
            if not record:
                if line.strip() and kind != "a":  # OpenPBS logs an altered value with its newlines
                    first = first or line
                    skip(f"{reply.label} line {number}")
                continue
            kind, job_id = record.groups()
            if kind == "D":
                if len(deleted) >= _DELETIONS_KEPT:
                    older, deleted = deleted, set()
                deleted.add(job_id)
            elif (kind == "E" or (kind == "R" and " start=" in line)) and "[]" not in job_id:
                whole = re.sub(r"\[[0-9]+\]", "[]", job_id) if "[" in job_id else job_id
                asked = job_id in deleted or job_id in older or whole in deleted
                run = _run(codes, kind, job_id, line[record.end() :].rstrip(), asked)
                if run:
                    yield run
                else:
                    skip(f"{reply.label} line {number}")
        if first and not kind:
            raise ParseError(f"{reply.label} is not a PBS accounting log. It begins {excerpt(first)}.")
