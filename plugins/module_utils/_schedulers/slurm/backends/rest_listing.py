# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's jobs through slurmrestd, which needs about 170 KB of memory for each that it lists.

`jobs/state` is cheap, and PrivateData does not filter it. So it tells what a listing would cost, and what it hides.
"""

import contextlib
from typing import Dict, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, job_ids, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import rest_client
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    rest_jobs,
    rest_replies as rest,
    rows as slurm_rows,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs as job_mapping
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_MOST_SINGLES = 50  # each is a request of its own
_MOST_STATES = 20000  # each waiting task is a row. On 24.11 this many take 3 s, and 50,000 over a minute
_NO_SUCH_JOB = 2017
_HIGHEST_ID = 2**32 - 3

_Rows = List[slurm_rows.JobRow]
_States = List[rest_jobs.State]


class RestListing:
    def __init__(self, answers: sources.Source, notes: asking.Notes, client: rest_client.RestClient) -> None:
        self._source = answers
        self._notes = notes
        self._client = client
        self._has_picked = self._has_listed = False

    def _statistic(self, name: str) -> int:
        return rest.number(self._client.statistics(), f"statistics.jobs_{name}") or 0

    def _estimate(self) -> int:
        """Of unfinished jobs and tasks. The controller counts them only twice a minute."""
        return self._statistic("pending") + self._statistic("running")

    def _states(self, call: replies.Call) -> _States:
        return rest.read_rows(self._client.read(self._source.run(call), "jobs"), "jobs", rest_jobs.state)

    def _states_of(self, name: str, numbers: Sequence[str]) -> _States:
        path = f"slurm/jobs/state?{rest_client.repeated('job_id', numbers)}"
        return self._states(self._client.call(replies.narrowed(name, numbers), path))

    @asking.asked_once
    def _all_states(self) -> Optional[_States]:
        """None where there are too many even for this call, and before 23.11.5."""
        with contextlib.suppress(errors.SchedulerError):
            if self._estimate() > _MOST_STATES:
                return None
        return asking.unless_absent(lambda: self._states(self._client.call("jobs-state.json", "slurm/jobs/state")))

    def _rows(self, name: str, path: str) -> _Rows:
        found = self._client.ask(name, f"{path}?flags=ALL", "jobs")
        return rest.read_rows(found, "jobs", lambda row: rest_jobs.listed_job(row, self._source.now))

    def _require_few(self, states: Optional[_States]) -> None:
        most = self._client.max_jobs
        if not most:
            return
        names_arrays = self._client.version == 40
        count = self._estimate() if states is None else rest_jobs.record_count(states, names_arrays)
        if count <= most:
            return
        message = (
            f"Slurm has {f'about {count} jobs and tasks' if states is None else f'{count} jobs'}, and `rest_max_jobs` "
            f"allows listing {most}. Raise it if slurmrestd can spare 170 MB for each 1000 jobs, or use `backend: cli`."
        )
        if states is None and not self._statistic("running"):  # the cluster may be stalled, so no check may be skipped
            raise errors.SchedulerError("absent", f"Nothing runs, and the jobs that wait were not listed. {message}")
        counted = list(map(job_mapping.counted_job, rest_jobs.bare_rows(states or (), names_arrays)))
        raise errors.TooManyJobs(message, None if states is None else counted)

    @asking.asked_once
    def _listed(self) -> _Rows:
        self._has_listed = True
        self._require_few(self._all_states())
        return self._rows("jobs.json", "slurm/jobs")

    def _withheld(self, states: _States, rows: _Rows) -> List[str]:
        """A job that is missing may also have ended and been forgotten between the two answers."""
        shown = {number for row in rows for number in (row.own_id, row.number)}
        missing = sorted(
            (row for row in states if row.number not in shown), key=lambda row: row.native_state in job_mapping.OUTCOMES
        )
        numbers = list(dict.fromkeys(row.number for row in missing))[:_MOST_SINGLES]
        again = asking.unless_absent(lambda: self._states_of("jobs-state-again.json", numbers)) if numbers else []
        return [row.number for row in (missing if again is None else again) if row.number not in shown]

    @asking.asked_once
    def listing_withholds(self) -> Optional[bool]:
        states = self._all_states()
        try:
            return None if states is None else bool(self._withheld(states, self._listed()))
        except errors.TooManyJobs:
            return False

    def has_withheld_jobs(self) -> Optional[bool]:
        """Only a listing can mislead: counts are of all users' jobs, and asking for a job that is hidden fails."""
        return False if self._has_picked and not self._has_listed else self.listing_withholds()

    def _singles(self, numbers: Sequence[str], states: _States) -> _Rows:
        """Asking for an array or a heterogeneous job gives all of its records."""
        rows: Dict[str, slurm_rows.JobRow] = {}
        for number in numbers:
            try:
                found = self._rows(f"job-{number}.json", f"slurm/job/{number}")
            except rest.Refused as refusal:
                if refusal.number != _NO_SUCH_JOB and refusal.kind != "permission":
                    raise
            else:
                rows.update((row.own_id, row) for row in found)
        withheld = self._withheld(states, list(rows.values()))
        if withheld:
            raise errors.SchedulerError("permission", f"PrivateData hides job {withheld[0]}. {rest.USE_AN_OPERATOR}")
        return list(rows.values())

    def _read(self, rows: _Rows, states: Optional[_States]) -> _Rows:
        return rest_jobs.in_order(rows, states or (), self._notes.warn)

    def _by_id(self, query: records.Query) -> _Rows:
        numbers = sorted(job_ids.Selection(query.ids).numbers or (), key=int)
        if not 0 < len(numbers) <= _MOST_SINGLES or not all(0 < int(number) <= _HIGHEST_ID for number in numbers):
            raise errors.Unsupported("ask for these jobs one by one")
        states = self._states_of("jobs-state.json", numbers)
        self._require_few(states)
        rows = self._singles(numbers, states)
        self._has_picked = True
        return self._read(rows, states)

    def _from_all(self, query: records.Query) -> _Rows:
        try:
            return self._read(self._listed(), self._all_states())
        except errors.TooManyJobs as refusal:
            wanted = set(query.states or records.JOB_STATES)
            states = [
                row
                for row in self._all_states() or ()
                if not wanted.isdisjoint(job_mapping.possible_states(row.native_state))
            ]
            if refusal.counted and len(states) <= min(_MOST_SINGLES, self._client.max_jobs):
                numbers = sorted({row.number for row in states}, key=int)
                self._require_few(self._states_of("jobs-state.json", numbers) if numbers else [])
                return self._read(self._singles(numbers, states), self._all_states())
            self._notes.warn(
                f"The jobs were not listed, so their owners, queues, nodes and reasons are left out. {refusal}"
            )
            raise

    def jobs(self, query: records.Query) -> _Rows:
        """A recording that was made without these ids has the whole listing."""
        picked = asking.unless_absent(lambda: self._by_id(query))
        return self._from_all(query) if picked is None else picked

    def ask_skipped(self) -> None:
        if self._has_picked:
            self.listing_withholds()
