# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finished jobs from slurmdbd, through `sacct`."""

import re
from typing import Collection, Dict, Iterable, Iterator, List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import commands, job_history
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import (
    finished_runs,
    reader as slurm_reader,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import cli, faults
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import sacct, sacct_jobs, squeue
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

# With states, sacct selects by the end, and also shows the jobs that were cancelled while they were held.
_FINISHED = "--state=BF,CA,CD,DL,F,NF,OOM,PR,TO"
# A run keeps these states whether or not its job was requeued.
_MAY_GO_ON = ("NODE_FAIL", "PREEMPTED", "BOOT_FAIL")
_GOES_ON = ("REQUEUED", "RESIZING")
_REQUEUED_WITHIN_S = 3600  # the next run is submitted once the nodes have cleaned up
_HIGHEST_NUMBER = 2**32 - 3
_PLAIN_NAME = re.compile(r"[A-Za-z_][\w.@-]*", re.ASCII)


def _continues(run: records.Job, earlier: records.Job) -> bool:
    if earlier.native_state in _GOES_ON:
        return True
    is_soon = (run.submitted_at or 0) - (earlier.ended_at or 0) <= _REQUEUED_WITHIN_S
    return earlier.native_state in _MAY_GO_ON and run.user == earlier.user and is_soon


def _last_runs(runs: Iterable[records.Job]) -> Iterator[records.Job]:
    latest: Dict[str, records.Job] = {}
    for run in sorted(runs, key=lambda run: (run.submitted_at or 0, run.ended_at or float("inf"))):
        earlier = latest.get(run.id)
        if earlier and not _continues(run, earlier):
            yield earlier
        latest[run.id] = run
    yield from latest.values()


def _narrowing(query: records.Query) -> List[str]:
    options = (("--user=", query.users), ("--accounts=", query.accounts))
    return [
        option + ",".join(names)
        for option, names in options
        if 0 < len(names) <= 100 and all(map(_PLAIN_NAME.fullmatch, names))
    ]


class SlurmHistory(job_history.JobHistory):
    def __init__(self, reader: slurm_reader.SlurmReader) -> None:
        if not (reader.backend.is_rest or isinstance(reader.backend, cli.CliBackend)):
            raise errors.InputError("pyslurm can't list finished jobs from accounting. Set `backend: cli`.")
        self._reader = reader
        self._commands = commands.Commands(reader.source, faults.FAULTS)
        self._mark = squeue.delimiter()

    def _runs_of(self, ids: Sequence[str]) -> Iterator[records.Job]:
        if self._reader.backend.is_rest:
            from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import rest_history

            return rest_history.numbered_runs(self._reader.backend, ids)
        argv = sacct_jobs.arguments(self._mark, "--jobs=" + ",".join(ids))
        reply = self._commands.ask(
            replies.Call(replies.narrowed("finished-jobs.txt", ids), argv, has_user_filters=True)
        )
        return sacct_jobs.read_runs(reply, self._reader.notes.skip_malformed)

    def _finished(self, numbers: Collection[str]) -> Iterator[records.Job]:
        ids = sorted(number for number in numbers if 0 < int(number) <= _HIGHEST_NUMBER)
        for first in range(0, len(ids), finished_runs.IDS_AT_ONCE):
            runs = _last_runs(self._runs_of(ids[first : first + finished_runs.IDS_AT_ONCE]))
            yield from (run for run in runs if run.outcome)

    def _as_far_as_known(self, jobs: Iterable[records.Job], paths: Sequence[str]) -> Iterator[records.Job]:
        """The controller may be dead, so the database alone says whether it knows of GPUs."""
        if paths:
            raise errors.InputError("Slurm's accounting is a database, not files. Remove `accounting_paths`.")
        backend, user = self._reader.backend, self._reader.source.user()
        knows_gpus = None
        for job in jobs:
            knows_gpus = bool(backend.has_ever_tracked_gpus()) if knows_gpus is None else knows_gpus
            if knows_gpus or job.gpus:
                yield job
            else:
                usage = job.usage and {name: value for name, value in job.usage.items() if name != "gpu_seconds"}
                yield job._replace(gpus=None, usage=usage)
        if user != "root" and backend.dbd_hides_jobs() and not (user and backend.is_operator(user)):
            self._reader.notes.hides_finished_jobs = True
            self._reader.notes.warn("PrivateData hides other users' finished jobs. Use `become: true`.")

    def numbered(self, numbers: Collection[str], paths: Sequence[str]) -> Iterator[records.Job]:
        return self._as_far_as_known(self._finished(numbers), paths)

    def _ended_runs(self, window: records.Window, filters: Sequence[str]) -> Iterator[records.Job]:
        if self._reader.backend.is_rest:
            from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import rest_history

            yield from rest_history.ended_runs(self._reader.backend, window)
            return
        widest = sacct_jobs.arguments(self._mark, _FINISHED, *sacct.times(window))
        reply = self._commands.ask(
            replies.Call("finished-jobs.txt", [*widest, *filters], widest=widest, has_user_filters=True)
        )
        sacct.require_window(reply, window)
        try:
            yield from sacct_jobs.read_runs(reply, self._reader.notes.skip_malformed)
        except errors.CommandFailed:
            if not (filters and "Invalid user" in reply.stderr):
                raise
            yield from self._ended_runs(window, ())  # accounting still knows a user who has left

    def _not_requeued(self, runs: Sequence[records.Job]) -> Iterator[records.Job]:
        ends = {(run.id, run.ended_at, run.native_state) for run in runs}
        last_runs = self._finished({run.native["job_id"] for run in runs})
        return (run for run in last_runs if (run.id, run.ended_at, run.native_state) in ends)

    def _ended_jobs(self, window: records.Window, query: records.Query) -> Iterator[records.Job]:
        doubtful: List[records.Job] = []
        for run in self._ended_runs(window, _narrowing(query)):
            if run.native_state in _MAY_GO_ON:
                doubtful.append(run)
            elif run.outcome:
                yield run
            if len(doubtful) == finished_runs.IDS_AT_ONCE:
                yield from self._not_requeued(doubtful)
                doubtful = []
        yield from self._not_requeued(doubtful)

    def ended_within(self, window: records.Window, query: records.Query) -> Iterator[records.Job]:
        return self._as_far_as_known(self._ended_jobs(window, query), window.paths)
