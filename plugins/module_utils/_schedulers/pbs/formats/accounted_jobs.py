# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finished jobs from the records of accounting logs, as the records that a listing gives."""

import collections
import re
from itertools import islice
from typing import Callable, Iterable, Iterator, Match, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import (
    accounting,
    lost_jobs,
    stanzas,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import (
    endings,
    job_codes,
    jobs,
    outcomes,
    resources,
)

Placed = Tuple[str, Match[str]]  # a record, after its place for a message

_ATTRIBUTE = re.compile(r" (\w+|(?:Resource_List|resources_used)\.[\w.-]+)=(\S*)")
_LISTED_AS = {"start": "stime", "end": "obittime", "owner": "Job_Owner", "group": "egroup"}
_OWN_TIME = {"Q": "qtime", "S": "start", "E": "end"}  # the attribute that tells when such a record was written
_ZONE_STEP_S = 900
_JOBS_KEPT = 20000


def _attributes(message: str) -> stanzas.Fields:
    """Under the names that qstat gives them. Users' own text comes first, and is not searched for attributes."""
    head, found, rest = f" {message}".rpartition(" jobname=")
    fields = {_LISTED_AS.get(name, name): value for name, value in _ATTRIBUTE.findall(rest)}
    fields.update(accounting.fields_in(rest))
    user, account, project = accounting.owners(head if found else accounting.before_fields(rest))
    group = re.match(r" user=\S+ group=(\S+)", head)
    own = {
        "Job_Name": rest.partition(" ")[0] if found else None,
        "euser": user,
        "egroup": group.group(1) if group else None,
        "Account_Name": account,
        "project": project,
    }
    return {**fields, **{name: value for name, value in own.items() if value}}


def _job(codes: job_codes.JobCodes, job_id: str, fields: stanzas.Fields, deleted: Optional[bool]) -> records.Job:
    letter = next(letter for letter, state in codes.states.items() if state == "completed")
    listed = {name: value for name, value in fields.items() if not name.startswith("Resource_Request")}
    (job,) = jobs.read_jobs(codes, [(job_id, {**listed, "job_state": letter})], True, lambda _warning: None)
    return job._replace(
        slots=resources.slots(fields),
        gpus=resources.gpus(fields) if fields else None,
        outcome=outcomes.outcome(codes, fields, deleted),
    )


class _Unended:
    """A job that is deleted or aborted before it runs gets no E record, and its last record holds no attributes."""

    def __init__(self, codes: job_codes.JobCodes) -> None:
        self._codes = codes
        self._queued: "collections.OrderedDict[str, Optional[str]]" = collections.OrderedDict()  # None once it runs
        self._removed: "collections.OrderedDict[str, Tuple[str, int, Optional[int]]]" = collections.OrderedDict()
        self._timed: Optional[Match[str]] = None

    def note_zone(self, record: Match[str]) -> None:
        """A record's own time is on the server's clock, whose zone shows beside a time in epoch seconds."""
        if record.group(1) != "Q" or " qtime=" in record.string:
            self._timed = record

    def _zone_s(self) -> Optional[int]:
        if not self._timed:
            return None
        line, name = self._timed.string, _OWN_TIME[self._timed.group(1)]
        at = re.search(rf" {name}=([0-9]{{9,10}})\b", line.rpartition(" jobname=")[2])
        return round((lost_jobs.clock(line) - int(at.group(1))) / _ZONE_STEP_S) * _ZONE_STEP_S if at else None

    def _cancelled(self, job_id: str) -> records.Job:
        message, clock, zone_s = self._removed.pop(job_id)
        zone_s = self._zone_s() if zone_s is None else zone_s
        job = _job(self._codes, job_id, _attributes(message), deleted=True)
        return job._replace(ended_at=None if zone_s is None else clock - zone_s)

    def after(self, kind: str, job_id: str, record: Match[str]) -> Iterator[records.Job]:
        if kind == "Q" and job_id in self._removed:  # its id is used again
            yield self._cancelled(job_id)
        if kind in "QS":
            self._queued[job_id] = record.string[record.end() :] if kind == "Q" else None
        elif kind == "R":
            self._queued[job_id] = self._queued.get(job_id) or ""
        elif kind == "E":
            self._queued.pop(job_id, None)
            self._removed.pop(job_id, None)
        elif kind in "DA" and job_id not in self._removed and self._queued.get(job_id, "") is not None:
            self._removed[job_id] = (
                self._queued.pop(job_id, None) or "",
                lost_jobs.clock(record.string),
                self._zone_s(),
            )
        if len(self._queued) > _JOBS_KEPT:
            self._queued.popitem(last=False)
        if len(self._removed) > _JOBS_KEPT:
            yield from map(self._cancelled, list(islice(self._removed, 1)))

    def rest(self) -> Iterator[records.Job]:
        return map(self._cancelled, list(self._removed))


class _Histories:
    """What the D and R records of each job say, until the job is finished."""

    def __init__(self) -> None:
        self._runs: "collections.OrderedDict[str, endings.Runs]" = collections.OrderedDict()

    def note(self, record: Match[str]) -> None:
        (kind, job_id), message = record.groups(), record.string[record.end() :].rstrip()
        known = self._runs.pop(job_id, None) if kind in "DR" else None
        if kind == "D":
            self._runs[job_id] = (known or endings.Runs({}))._replace(deletion=(known and known.deletion) or message)
        elif kind == "R":
            self._runs[job_id] = endings.Runs({}, "", [*(known.earlier[-100:] if known else ()), _attributes(message)])
        if len(self._runs) > _JOBS_KEPT:
            self._runs.popitem(last=False)

    def completed(self, job: records.Job) -> records.Job:
        of_array = self._runs.get(re.sub(r"\[[0-9]+\]", "[]", job.id)) if job.array else None
        return job._replace(details=(self._runs.pop(job.id, of_array) or endings.Runs({}))._replace(last=job.details))


def read_finished(
    codes: job_codes.JobCodes, placed: Iterable[Placed], skip: Callable[[str], None]
) -> Iterator[records.Job]:
    deletions, unended = accounting.Deletions(codes), _Unended(codes)
    lost, histories = lost_jobs.LostJobs(), _Histories()
    for place, logged in placed:
        record = lost.completed(logged)
        if not record:
            continue
        kind, job_id = record.groups()
        histories.note(logged)
        if kind in _OWN_TIME:
            unended.note_zone(record)
        is_one_job = bool(re.match(r"[0-9]+(\[[0-9]+\])?(\.|$)", job_id))  # no array, range, reservation or licence
        if is_one_job:
            yield from map(histories.completed, unended.after(kind, job_id, record))
        if is_one_job and kind == "E":
            fields = _attributes(record.string[record.end() :].rstrip())
            if values.integer(fields.get("obittime")) and "euser" in fields:
                yield histories.completed(_job(codes, job_id, fields, deletions.has(job_id)))
            else:
                skip(place)
        deletions.note(kind, job_id)
    yield from map(histories.completed, unended.rest())
