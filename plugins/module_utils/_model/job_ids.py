# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The one rule for job ids: how they are spelled, and which jobs an id selects."""

import fnmatch
import re
from typing import Collection, Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    host_names,
    patterns,
    records,
    task_ranges,
)

_TASKS = r"[0-9]{1,12}(?:-[0-9]{1,12}(?::[1-9][0-9]{0,11})?)?"
_RANGES = rf"{_TASKS}(?:,{_TASKS})*"
_AFTER_NUMBER = re.compile(r"[^0-9]")
_JOB_ID = re.compile(
    r"(?P<number>[0-9]{1,18})"
    rf"(?:[_.](?P<bare>{_RANGES})(?:%[0-9]+)?|_?\[(?P<bracketed>{_RANGES})?(?:%[0-9]+)?\]|\+(?P<part>[0-9]{{1,9}}))?"
    r"(?:\.(?P<server>[A-Za-z][\w.-]*|[0-9][\w-]*[A-Za-z][\w.-]*)(?::[0-9]+)?(?:@[\w.:-]+)?)?$",
    re.ASCII,
)


class JobKey(NamedTuple):
    """A job's id, taken apart.

    It may be spelled `7`, `7_3`, `7_[3-9%2]`, `7.3`, `7.1-9:2`, `7[3].server`, `7[].server` or `7+1`.
    """

    number: str
    tasks: Optional[str] = None  # in the notation of task_ranges
    part: Optional[str] = None  # of a job that has several
    server: Optional[str] = None


def parse(text: str) -> Optional[JobKey]:
    match = _JOB_ID.match(text)
    if not match:
        return None
    number, bare, bracketed, part, server = match.groups()
    return JobKey(number=number, tasks=bare or bracketed, part=part, server=server)


def key_of(job_id: str) -> JobKey:
    """For an id that a scheduler has printed. One that is spelled in an unknown way is a job of its own."""
    return JobKey(job_id) if job_id.isdecimal() else parse(job_id) or JobKey(job_id)


def _selects(wanted: JobKey, own: JobKey) -> bool:
    if wanted.server and not (own.server and host_names.same_host(wanted.server, own.server)):
        return False
    if wanted.tasks:
        return bool(own.tasks and task_ranges.overlap(wanted.tasks, own.tasks))
    return wanted.part in (None, own.part)


class Selection:
    """An array's id selects all of its tasks, and a task's id the pending range that holds it."""

    def __init__(self, given: Sequence[str]) -> None:
        self._by_number: Dict[str, List[Tuple[str, JobKey]]] = {}
        self._globs: List[Tuple[str, bool]] = []
        self._texts = set(given)
        for text in given:
            wanted = parse(text)
            if wanted:
                self._by_number.setdefault(wanted.number, []).append((text, wanted))
            if patterns.is_glob(text) and (not wanted or re.fullmatch(r"[0-9]+\[[0-9]+-[0-9]+\]", text)):
                self._globs.append((text, bool(wanted)))

    @property
    def numbers(self) -> Optional[Collection[str]]:
        """The numbers of all jobs that can be selected. None where a glob may select any."""
        return None if self._globs else self._by_number.keys()

    def on_one_server(self, jobs: Iterable[records.Job]) -> Iterator[records.Job]:
        """Passes the jobs on, and raises where one id selects those of several servers."""
        first: Dict[str, str] = {}
        for job in jobs:
            for text in (text for text in self.selecting(job) if not patterns.is_glob(text)):
                other = first.setdefault(text, job.id)
                if key_of(other).server != key_of(job.id).server:
                    raise errors.InputError(f"Job {text} is ambiguous. Give its full id, such as {other} or {job.id}.")
            yield job

    def selecting(self, job: records.Job) -> Set[str]:
        """Those of the given ids and globs that select the job."""
        spelled = (job.id, *job.aliases)
        if not self._globs and not any(_AFTER_NUMBER.split(text, 1)[0] in self._by_number for text in spelled):
            return self._texts.intersection(spelled)
        found = self._texts.intersection(spelled)
        ids = list(filter(None, map(parse, spelled)))
        if ids and job.array:
            ids[0] = ids[0]._replace(tasks=job.array.tasks)
        for own in ids:
            found.update(text for text, wanted in self._by_number.get(own.number, ()) if _selects(wanted, own))
        names = {*spelled, *(own.number for own in ids), *([job.array.job_id] if job.array else [])}
        # `1[2-5]` is a range of tasks where ids are spelled that way, and elsewhere a glob.
        has_server = any(own.server for own in ids)
        for pattern, is_range in self._globs:
            if not (is_range and has_server) and fnmatch.filter(
                names, re.sub(r"^([0-9]+)\[(?=[0-9]*\])", r"\1[[]", pattern)
            ):
                found.add(pattern)
        return found
