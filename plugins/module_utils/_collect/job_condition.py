# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A wait for jobs, and how they ended."""

import contextlib
import time
from typing import Collection, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import condition, listings, sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, given_ids, job_ids, records

_ACCOUNTED_WITHIN_S = 20  # a scheduler may write its records only every 15 s
_NOT_FOUND = "not known to the scheduler or its accounting"
_WORST_FIRST = ("failed", "timeout", "cancelled", None, "success")


class AwaitedJob(NamedTuple):
    """For an array: the state of its least advanced task, and the outcome of its worst."""

    id: str
    state: Optional[str] = None
    outcome: Optional[str] = None
    exit_status: Optional[int] = None


class JobCondition(condition.Condition):
    """Schedulers forget finished jobs, so one that is not listed has completed, unless it may be hidden."""

    def __init__(self, given: Sequence[given_ids.Given], states: Sequence[str]) -> None:
        self._given = given
        self._began_at = time.monotonic()
        self._ids = list(dict.fromkeys(each.text for each in given))
        self._selection = job_ids.Selection(self._ids)
        self._states = set(states or ["completed"])
        self._seen: Dict[str, Set[str]] = {}  # the states of each when it was last listed
        self._servers: Dict[str, Optional[str]] = {}  # where each was listed
        self._endings: Dict[str, Dict[str, AwaitedJob]] = {text: {} for text in self._ids}

    def awaited(self) -> List[AwaitedJob]:
        rows = []
        for text in self._ids:
            state = min(self._seen.get(text, ()), key=_progress, default=None)
            ends = self._endings[text].values() if state == "completed" else ()
            worst = min(ends, key=lambda end: _WORST_FIRST.index(end.outcome), default=AwaitedJob(text))
            rows.append(worst._replace(id=text, state=state))
        return rows

    def _require_visible(self, reader: readers.Reader, text: str) -> None:
        if text not in self._seen:
            condition.require_whole_view(reader, f"The state of job {text}")
        wanted = job_ids.parse(text)
        has_started = text in self._seen and self._seen[text].isdisjoint(records.PENDING_STATES | {"crossrun"})
        why = reader.why_unseen(wanted) if wanted and not has_started else None
        if why:
            raise errors.InputError(f"The state of job {text} can't be known here: {why}")

    def _own(self, reader: readers.Reader, runs: Iterable[records.Run]) -> Iterator[Tuple[records.Run, Set[str]]]:
        """Each run with the ids that mean it. Where ids repeat, an id means the job that was listed under it."""
        unlisted = job_ids.Selection([text for text in self._ids if text not in self._servers])
        pairs = [(run, records.Job(run.job_id, "completed", "", aliases=run.aliases)) for run in runs]
        jobs: Iterable[records.Job] = (job for _run, job in pairs)
        for (run, _job), job in zip(pairs, unlisted.on_one_server(jobs) if reader.repeats_ids else jobs):
            server, texts = job_ids.key_of(job.id).server, self._selection.selecting(job)
            yield run, {text for text in texts if not reader.repeats_ids or self._servers.get(text, server) == server}

    def _note_endings(
        self, session: sessions.Session, found: Mapping[str, Sequence[records.Job]], vanished: Collection[str]
    ) -> None:
        """Asked once, when the jobs have ended. An array's first tasks may have left the listing long before."""
        ended = {job.id: job for jobs in found.values() for job in jobs if job.state == "completed"}
        for job in session.reader.detailed(list(ended.values())):
            for text in self._selection.selecting(job):
                self._endings[text][job.id] = AwaitedJob(job.id, job.state, job.outcome, job.exit_status)
        untold = [
            text
            for text in found
            if text in vanished
            or any(job.array for job in found[text])
            or any(end.outcome is None for end in self._endings[text].values())
        ]
        numbers = {key.number for key in map(job_ids.parse, untold) if key}
        with contextlib.suppress(errors.SchedulerError):  # outcomes then stay null
            runs = session.accounting.last_runs(numbers) if numbers else ()
            for run, texts in self._own(session.reader, runs):
                for text in texts:
                    known = self._endings[text].get(run.job_id)
                    if run.outcome and not (known and known.outcome):
                        self._endings[text][run.job_id] = AwaitedJob(text, "completed", run.outcome, run.exit_status)

    def _never_existed(self, session: sessions.Session, unseen: Sequence[str]) -> List[str]:
        """Those that accounting does not know either. It may be a little late with a job that has just ended."""
        notes, numbers = session.reader.notes, {key.number for key in map(job_ids.parse, unseen) if key}
        try:
            found = list(session.accounting.numbered_jobs(numbers, ())) if numbers else []
            is_whole = not notes.hides_finished_jobs
        except errors.HpcError:
            found, is_whole = [], False
        for job in (job for job in found if job.state == "completed"):
            for text in self._selection.selecting(job).intersection(unseen):
                self._endings[text][job.id] = AwaitedJob(job.id, job.state, job.outcome, job.exit_status)
        known = {text for job in found for text in self._selection.selecting(job)}
        unknown = [text for text in unseen if text not in known and is_whole and job_ids.parse(text)]
        for text in (text for text in unseen if text not in known and text not in unknown):
            notes.warn(f"The scheduler does not know job {text}, and accounting can't tell. It is taken as completed.")
        if unknown and time.monotonic() - self._began_at > _ACCOUNTED_WITHIN_S:
            raise errors.InputError(
                f"Neither the scheduler nor its accounting knows job {unknown[0]}. Check `job_ids`."
            )
        return unknown

    def unmet(self, session: sessions.Session) -> List[str]:
        reader = session.reader
        reader.require_controller()
        listings.require_own_cluster(reader, self._given)
        found: Dict[str, List[records.Job]] = {text: [] for text in self._ids}
        for job in reader.jobs(records.Query(detail=True, ids=self._ids)):
            for text in self._selection.selecting(job):
                found[text].append(job)
                self._servers[text] = job_ids.key_of(job.id).server
        states = {text: {job.state for job in jobs} or {"completed"} for text, jobs in found.items()}
        just_ended = {text: found[text] for text in found if states[text] == {"completed"} != self._seen.get(text)}
        vanished = [text for text in just_ended if not found[text]]
        for text in vanished:
            self._require_visible(reader, text)
        self._note_endings(session, just_ended, vanished)
        unknown = self._never_existed(
            session, [text for text in vanished if text not in self._seen and not self._endings[text]]
        )
        states.update({text: {_NOT_FOUND} for text in unknown})
        self._seen.update((text, own) for text, own in states.items() if text not in unknown)
        for text in just_ended if "completed" not in self._states else ():
            raise errors.InputError(f"Job {text} has ended or does not exist, so it will never be in `job_states`.")
        return [
            f"job {text}: {', '.join(sorted(own - self._states))}" for text, own in states.items() if own - self._states
        ]


def _progress(state: str) -> Tuple[bool, int]:
    return state == "completed", records.JOB_STATES.index(state)
