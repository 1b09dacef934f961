# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The server's daily accounting logs."""

import itertools
import os
import re
import time
from typing import Callable, Dict, Iterator, Match, Optional, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import lost_jobs, stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import (
    job_codes,
    outcomes,
    phases as phase_mapping,
    resources,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_RECORD = re.compile(r"[0-9/]{10} [0-9:.]{8,15};(\w);([^;]*);")
_FIELD = re.compile(
    r" (queue|[ce]time|start|end|exec_host|exec_vnode|exec_gpus|Exit_status|resources_used\.(?:cput|walltime|v?mem)|"
    r"Resource_List\.(?:walltime|ncpus|procs|nodes|n?gpus|p?mem))=(\S*)"
)
_TASKS = re.compile(r" Resource_Request_2\.0=(\S*(?: +(?:-L|tasks=)\S*)*)")
_START = re.compile(r" start=([0-9]{1,11}) ")
_DAILY = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})(?:\.\w+)?$")
_DAY_S = 86400
_WESTMOST_ZONE_S = 12 * 3600
_DELETIONS_KEPT = 50000
_NOTHING: Dict[str, float] = dict.fromkeys(("cpu", "maxvmem", "wallclock", "slot_seconds", "gpu_seconds"), 0)


def day_of(path: str) -> Optional[int]:
    """The start, as if in UTC, of the day that a log is named for."""
    match = _DAILY.match(os.path.basename(path))
    return values.epoch("{}-{}-{}T00:00:00".format(*match.groups())) if match else None


def log_name(now: int) -> str:
    return time.strftime("%Y%m%d", time.gmtime(now))


def may_hold(path: str, window: records.Window) -> bool:
    """Days are the server's local ones, and a job's record may be written a while after its end.

    A run that reaches into the window may have ended on any later day.
    """
    day = day_of(path)
    return day is None or (window.start_at - 2 * _DAY_S < day and (window.clip or day < window.end_at + _DAY_S))


def may_reach(path: str, since_at: int) -> bool:
    """Whether the log's day ends after that moment in some time zone."""
    return (day_of(path) or 0) + _DAY_S + _WESTMOST_ZONE_S > since_at


def fields_in(text: str) -> stanzas.Fields:
    fields = dict(_FIELD.findall(text))
    tasks = _TASKS.search(text)
    if tasks:
        fields["Resource_Request_2.0"] = tasks.group(1)
    return fields


def _taken(text: str, key: str) -> Tuple[str, Optional[str]]:
    """Cut the last value off. Accounts and projects hold spaces: bare on Torque, in unescaped quotes on OpenPBS."""
    before, found, value = text.partition(key) if key == " account=" else text.rpartition(key)
    if not found:
        return text, None
    return before, value[1:-1] if len(value) > 1 and value[0] + value[-1] in ('""', "''") else value


def before_fields(text: str) -> str:
    return _FIELD.split(text, maxsplit=1)[0]


def owners(head: str) -> Tuple[Optional[str], Optional[str], Optional[str]]:
    """The user, the account and the project, from what precedes the job's name."""
    head, project = _taken(head, " project=")
    head, account = _taken(_taken(head, " accounting_id=")[0], " account=")
    user = re.search(r" user=(\S+)", head)
    return user.group(1) if user else None, account, project


def run_of(
    job_id: str,
    fields: stanzas.Fields,
    *,
    user: Optional[str],
    account: Optional[str],
    project: Optional[str],
    started_at: Optional[int],
    ended_at: Optional[int],
    elapsed_s: Optional[int],
) -> records.Run:
    nodes = resources.host_placement(fields)
    raw, scaled = resources.usage(fields, elapsed_s)
    if not (started_at or nodes or scaled):  # deleted before it began
        raw = scaled = _NOTHING
    return records.Run(
        job_id=job_id,
        user=user,
        account=account,
        project=project,
        queue=fields.get("queue"),
        nodes=nodes,
        started_at=started_at,
        ended_at=ended_at,
        raw=raw,
        scaled=scaled,
        submitted_at=values.epoch(fields.get("ctime")),
        eligible_at=values.epoch(fields.get("etime")) or values.epoch(fields.get("ctime")),
        cpu_use=resources.cpu_use(raw, scaled),
        memory_use=resources.memory_use(fields, raw),
    )


def _run(
    codes: job_codes.JobCodes, kind: str, job_id: str, message: str, deleted: Optional[bool]
) -> Optional[records.Run]:
    # Users' own text comes first, so nothing in it is taken for a later field.
    head, found, rest = f" {message}".rpartition(" jobname=")
    fields = fields_in(rest)
    user, account, project = owners(head if found else before_fields(rest))
    started_at, ended_at = values.integer(fields.get("start")) or None, values.integer(fields.get("end"))
    if not ended_at or not user:
        return None
    run = run_of(
        job_id,
        fields,
        user=user,
        account=account,
        project=project,
        started_at=started_at,
        ended_at=ended_at,
        elapsed_s=ended_at - started_at if started_at else None,
    )
    status = outcomes.exit_status(fields)
    outcome = None if kind == "R" else "success" if status == 0 else outcomes.outcome(codes, fields, deleted)
    is_refused = kind == "R" and status in codes.refusals
    cause = "launch_failure" if is_refused else "time_limit" if outcome == "timeout" else None
    cause = "node_failure" if status in codes.node_failures else cause
    return run._replace(outcome=outcome, cause=cause, exit_status=status)


class Deletions:
    """Only an earlier D record tells that an end was a qdel. It counts for one end, since ids are used again."""

    def __init__(self, codes: job_codes.JobCodes) -> None:
        self._codes = codes
        self._newer: Set[str] = set()
        self._older: Set[str] = set()
        self._log_is_whole = False  # people also keep logs of the E records alone

    def note(self, kind: str, job_id: str) -> None:
        if kind == "D":
            if len(self._newer) >= _DELETIONS_KEPT:
                self._older, self._newer = self._newer, set()
            self._newer.add(re.sub(r"\[[0-9]+[-,][^\]]*\]", "[]", job_id))
        elif kind == "Q" or (kind == "E" and "[]" not in job_id):
            self._newer.discard(job_id)
            self._older.discard(job_id)
        self._log_is_whole = self._log_is_whole or kind in "QS"

    def has(self, job_id: str) -> Optional[bool]:
        whole = re.sub(r"\[[0-9]+\]", "[]", job_id) if "[" in job_id else job_id
        if job_id in self._newer or job_id in self._older or whole in self._newer:
            return True
        return False if self._codes.logs_every_qdel or (self._log_is_whole and whole == job_id) else None


def records_in(reply: replies.Reply, skip: Callable[[str], None]) -> Iterator[Tuple[int, Match[str]]]:
    kind = first = ""
    for number, line in enumerate(itertools.chain.from_iterable(reply.split("\n")), 1):
        record = _RECORD.match(line)
        if record:
            kind = record.group(1)
            yield number, record
        elif line.strip() and kind not in ("a", "z"):  # OpenPBS logs an altered value or a suspension with newlines
            first = first or line
            skip(f"{reply.label} line {number}")
    if first and not kind:
        raise errors.ParseError(f"{reply.label} is not a PBS accounting log. It begins {errors.excerpt(first)}.")


def _own_fields(line: str) -> stanzas.Fields:
    return fields_in(line.rpartition(" jobname=")[2])


def _began_after(line: str, window: records.Window) -> bool:
    start = _START.search(line.rpartition(" jobname=")[2])
    return bool(start and int(start.group(1)) >= window.end_at)


def read_runs(
    codes: job_codes.JobCodes, logs: Iterator[replies.Reply], window: records.Window, skip: Callable[[str], None]
) -> Iterator[records.Run]:
    """E ends a job, and on OpenPBS R ends a run that is requeued."""
    deletions, lost = Deletions(codes), lost_jobs.LostJobs()
    phased: Dict[str, phase_mapping.Phases] = {}
    for reply in logs:
        for number, logged in records_in(reply, skip):
            record = lost.completed(logged)
            if not record:
                continue
            (kind, job_id), line = record.groups(), record.string
            if kind in "QS" or (window.clip and kind in "ER" and _began_after(line, window)):
                phased.pop(job_id, None)
            elif kind in "uce" and "[]" not in job_id:
                phased.setdefault(job_id, phase_mapping.Phases()).add(kind, lost_jobs.clock(line), _own_fields(line))
            elif (kind == "E" or (kind == "R" and " start=" in line)) and "[]" not in job_id:
                run = _run(codes, kind, job_id, line[record.end() :].rstrip(), deletions.has(job_id))
                phases = phased.pop(job_id, None)
                if not run:
                    skip(f"{reply.label} line {number}")
                elif phases:
                    yield phases.applied(run, lost_jobs.clock(line), _own_fields(line) if kind == "E" else None)
                else:
                    yield run
            deletions.note(kind, job_id)
