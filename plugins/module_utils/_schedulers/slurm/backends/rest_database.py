# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""slurmdbd through slurmrestd."""

import re
import urllib.parse
from typing import Callable, Collection, Dict, Iterable, Iterator, List, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface, rest_client
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    rest_jobs,
    rest_replies as rest,
    rows,
    sacct,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_FIRST_WITH_PING = 42
_IDS_AT_ONCE = 200  # proxies commonly take 8 KB of URL
# With these, slurmdbd selects the runs that ended in the window, and leaves out all that wait.
_ENDED = (
    *("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE"),
    *("OUT_OF_MEMORY", "REQUEUED", "RESIZING", "REVOKED"),
)
_FIRST_SLICE_S = 3602  # the section `usage` asks for this much
_LONGEST_BUSY_SLICE_S = 86400


_Runs = Dict[Tuple[int, int, int], rows.JobRow]


def _by_key(found: records.Data) -> _Runs:
    """The key tells a job's runs apart, and puts them in order. Two replies may share a run."""
    runs = rest.read_rows(found, "jobs", rest_jobs.accounted_run)
    return {(int(run.own_id), run.submitted_at or 0, run.started_at or 0): run for run in runs}


def _in_order(runs: _Runs) -> List[rows.JobRow]:
    return [runs[key] for key in sorted(runs)]


class RestDatabase(interface.Database):
    lists_overlapping_runs = False

    def __init__(
        self,
        source: sources.Source,
        notes: asking.Notes,
        client: rest_client.RestClient,
        settings: Callable[[], records.Data],
    ) -> None:
        self._source = source
        self._notes = notes
        self._client = client
        self._settings = settings
        self._numbered: Dict[str, List[rows.JobRow]] = {}

    def _small_call(self, subject: str) -> replies.Call:
        return self._client.call(f"db-{subject}.json", f"slurmdb/{subject}", interface.DBD_S)

    def ping_call(self) -> replies.Call:
        return self._small_call("tres" if self._client.version < _FIRST_WITH_PING else "ping")

    @asking.asked_once
    def _tracked(self) -> List[records.Data]:
        return rest.rows(self._client.accounting(self._small_call("tres"), "TRES"), "TRES")

    def ping(self) -> None:
        if not self._client.has_dbd():
            raise errors.NoAccounting("The cluster has no slurmdbd.")
        if self._client.version < _FIRST_WITH_PING:
            self._tracked()
        elif not any(
            row.get("responding") for row in rest.rows(self._client.accounting(self.ping_call(), "pings"), "pings")
        ):
            raise errors.SchedulerError("unreachable", "slurmdbd does not answer a ping.")

    def is_fault(self, error: errors.SchedulerError) -> bool:
        return error.kind != "absent" and not isinstance(error, errors.NoAccounting)

    def _drops_repeated_keys(self) -> bool:
        return bool(re.fullmatch(r"23\.11\.[0-4](-.*)?", self._client.meta("slurm.release") or ""))

    def _window_call(self, name: str, start_at: int, end_at: int, states: Iterable[str]) -> replies.Call:
        """Before v0.0.42, epoch seconds are taken only in the notation of Slurm's commands."""
        if self._drops_repeated_keys():
            raise errors.SchedulerError(
                "config",
                "slurmrestd before 23.11.5 can't list the jobs of a window. Upgrade it, or use `backend: cli`.",
            )
        uts = "uts" if self._client.version < 42 else ""
        query = f"start_time={uts}{start_at}&end_time={uts}{end_at}&{rest_client.repeated('state', states)}"
        return self._client.call(name, f"slurmdb/jobs?{query}")

    def _slices(self, window: records.Window, states: Sequence[str] = _ENDED) -> Iterator[Tuple[int, _Runs]]:
        """The runs of replies that cover the window from its end backwards, each with the time at which it begins.

        Accounting can't count, so the size of one reply decides how long a time the next one covers.
        """
        first_at, end_at = sacct.bounds(window)
        end_at = min(end_at, self._source.now + _FIRST_SLICE_S)
        length_s, number = _FIRST_SLICE_S + max(0, end_at - self._source.now - 2), 0
        while end_at >= first_at:
            name = ("db-jobs" if states is _ENDED else "db-lost") + (f"-{number}.json" if number else ".json")
            call = self._window_call(name, min(max(first_at, end_at - length_s), end_at - 1), end_at, states)
            found = self._client.accounting(call._replace(has_user_filters=True), "jobs")
            covers = re.search(r"start_time=\D*([0-9]{1,12})&end_time=\D*([0-9]{1,12})", " ".join(found["argv"]))
            start_at = int(covers.group(1)) if covers else 0  # a reply that was saved by hand is all there is
            if covers and int(covers.group(2)) < end_at:
                raise errors.SchedulerError("absent", "The recording ends before this window. Ask for one within it.")
            yield start_at, _by_key(found)
            count, most = len(found["jobs"]), self._client.max_jobs or 2**31
            length_s = max(60, min(4 * length_s, length_s * most // (2 * count or 1)))
            length_s = min(length_s, _LONGEST_BUSY_SLICE_S) if count else length_s
            end_at, number = min(end_at, start_at - 1), number + 1

    def is_operator(self, user: str) -> bool:
        path = f"slurmdb/user/{urllib.parse.quote(user, safe='@')}"
        try:
            found = self._client.accounting(self._client.call("db-user.json", path, interface.DBD_S), "users")
        except errors.SchedulerError:
            return False
        levels = [level for row in rest.rows(found, "users") for level in rest.strings(row, "administrator_level")]
        return any(level in ("Operator", "Administrator") for level in levels)

    def _of_ids(self, name: str, ids: Iterable[object], limit_s: Optional[float] = None) -> _Runs:
        """Every run of these jobs, with all of its steps."""
        numbers, runs = sorted(set(map(str, ids))), {}
        size = 1 if self._drops_repeated_keys() else _IDS_AT_ONCE
        for first in range(0, len(numbers), size):
            own = numbers[first : first + size]
            call = self._client.call(
                replies.narrowed(name, own), f"slurmdb/jobs?{rest_client.repeated('step', own)}", limit_s
            )
            runs.update(_by_key(self._client.accounting(call, "jobs")))
        return runs

    def runs(self, window: records.Window) -> List[rows.JobRow]:
        """A reply lacks the steps that ended before its time, so the runs that began earlier are read again by id."""
        runs: _Runs = {}
        for start_at, found in self._slices(window):
            # As in sacct, a job that was cancelled counts only if it was eligible before the window's end.
            own = {key: run for key, run in found.items() if run.eligible_at and run.eligible_at <= window.end_at}
            cut = [run.own_id for run in own.values() if (run.started_at or start_at) < start_at and not window.recent]
            whole = self._of_ids("db-steps.json", cut)
            runs.update((key, whole.get(key, run)) for key, run in own.items())
        return _in_order(runs)

    def runs_with_all_steps(self, ids: Sequence[str], batch: int) -> List[rows.JobRow]:
        """`runs` has read all their steps already."""
        return []

    def ends(self, numbers: Collection[str]) -> List[rows.JobRow]:
        return _in_order(self._of_ids("db-ends.json", numbers, interface.DBD_S))

    def runs_with_endings(self, numbers: Sequence[str]) -> Iterable[rows.JobRow]:
        """A listing has all of that, so those of this task are not read again."""
        known = [run for number in numbers for run in self._numbered.get(number, ())]
        return [*known, *self.numbered_runs([number for number in numbers if number not in self._numbered])]

    def _saved_by_hand(self) -> _Runs:
        if self._source.about_host("credential", lambda _host: None):
            raise errors.Unsupported("answer this from another reply")
        return _by_key(self._client.accounting(self._client.call("db-jobs.json", "slurmdb/jobs"), "jobs"))

    def numbered_runs(self, numbers: Sequence[str]) -> Iterable[rows.JobRow]:
        found = asking.or_next_best(lambda: self._of_ids("db-finished.json", numbers), self._saved_by_hand).values()
        asked = set(numbers) - set(self._numbered)
        for run in (run for run in found if run.number in asked):
            self._numbered.setdefault(run.number, []).append(run)
        return found

    def ended_runs(self, window: records.Window, query: records.Query) -> Iterator[rows.JobRow]:
        seen: Set[Tuple[int, int, int]] = set()
        for _start_at, found in self._slices(window):
            yield from (run for key, run in found.items() if key not in seen)
            seen.update(found)

    def lost_runs(self, window: records.Window) -> Iterable[rows.JobRow]:
        slices = self._slices(window, ("NODE_FAIL", "BOOT_FAIL"))
        return {key: run for _start_at, found in slices for key, run in found.items()}.values()

    def has_ever_tracked_gpus(self) -> Optional[bool]:
        tracked = self._notes.optional("what accounting tracks", self._tracked)
        return (
            None if tracked is None else any((row.get("type"), row.get("name")) == ("gres", "gpu") for row in tracked)
        )

    def hides_jobs(self) -> bool:
        user = self._source.user()
        if not (user and (self.is_operator(user) or str(self._settings().get("SlurmUser")).startswith(f"{user}("))):
            self._notes.warn(
                f"slurmrestd can't tell whether slurmdbd hides other users' finished jobs. {rest.USE_AN_OPERATOR}"
            )
        return False
