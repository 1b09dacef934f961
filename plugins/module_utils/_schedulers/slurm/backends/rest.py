# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Slurm through slurmrestd: which path answers what."""

import re
import urllib.parse
from typing import Callable, Collection, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import (
    interface,
    rest_client,
    rest_listing,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    accounting_tables,
    rest_controller,
    rest_jobs,
    rest_replies as rest,
    sacct,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

# By section: the file in a recording, the path, and the key in the reply. Without ALL, hidden partitions are missing.
_SECTIONS = {
    "nodes": ("nodes.json", "slurm/nodes", "nodes"),
    "queues": ("partitions.json", "slurm/partitions?flags=ALL", "partitions"),
    "reservations": ("reservations.json", "slurm/reservations", "reservations"),
}
_FIRST_WITH_DBD_PING = 42
_FIRST_WITH_SETTINGS = 45
_MOST_NAMED = 4
_IDS_AT_ONCE = 200  # proxies commonly take 8 KB of URL
# With these, slurmdbd selects the runs that ended in the window, and leaves out all that wait.
_ENDED = (
    *("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE"),
    *("OUT_OF_MEMORY", "REQUEUED", "RESIZING", "REVOKED"),
)
_FIRST_SLICE_S = 3602  # the section `usage` asks for this much
_LONGEST_BUSY_SLICE_S = 86400

_Value = TypeVar("_Value")


class RestBackend(interface.Backend):
    more_rights = rest.USE_AN_OPERATOR
    is_rest = True

    def __init__(self, answers: sources.Source, notes: asking.Notes) -> None:
        super().__init__(answers, notes)
        self.client = rest_client.RestClient(answers)
        self._listing = rest_listing.RestListing(answers, notes, self.client)
        self._needs: Optional[Collection[str]] = None  # None outside a snapshot

    def ping(self) -> readers.Probe:
        return self.client.probe()

    def prepare(self, needs: Collection[str]) -> None:
        self._needs = needs
        calls = [self.client.call(*_SECTIONS[need][:2]) for need in _SECTIONS if need in needs]
        self._source.start([*calls, *([self._dbd_call()] if "diag" in needs and self.has_dbd() else [])])

    @asking.asked_once
    def _conf(self) -> Optional[records.Data]:
        if self.client.version < _FIRST_WITH_SETTINGS:
            return None
        found = asking.unless_absent(lambda: self.client.ask("conf.json", "slurm/conf", "slurm_conf"))
        return found and rest_controller.config(found)

    def shows_settings(self) -> bool:
        return bool(self._conf())

    def config(self) -> records.Data:
        settings = self._conf()
        if not settings:
            raise errors.Unsupported("show its settings through slurmrestd before Slurm 26.05")
        return settings

    def settings(self) -> records.Data:
        """The version is then that of slurmrestd."""
        told = {"SLURM_VERSION": self.client.meta("slurm.release"), "ClusterName": self.client.meta("slurm.cluster")}
        return self._conf() or told

    def has_withheld_jobs(self) -> Optional[bool]:
        """A snapshot rests on the whole listing, even where a wait has asked for single jobs before it."""
        if self._needs is None:
            return self._listing.has_withheld_jobs()
        try:
            return self._listing.listing_withholds() if "jobs" in self._needs else None
        except errors.SchedulerError:  # the section `jobs` reports it
            return None

    def has_dbd(self) -> bool:
        return "slurmdbd" in (self.client.meta("plugin.accounting_storage") or "")

    def accounting(self, call: replies.Call, key: str) -> records.Data:
        """With `argv`, the request that was answered, which in a recording may be another."""
        answer = self._source.run(call)
        try:
            return dict(self.client.read(answer, key), argv=answer.argv)
        except rest.NotServed:
            if self.has_dbd():
                raise errors.NoAccounting(
                    "This slurmrestd does not serve accounting. Start it with `-s slurmctld,slurmdbd`."
                ) from None
            raise errors.NoAccounting(
                "Finished jobs need AccountingStorageType=accounting_storage/slurmdbd in slurm.conf."
            ) from None

    def is_operator(self, user: str) -> bool:
        path = f"slurmdb/user/{urllib.parse.quote(user, safe='@')}"
        try:
            found = self.accounting(self.client.call("db-user.json", path, interface.DBD_S), "users")
        except errors.SchedulerError:
            return False
        levels = [level for row in rest.rows(found, "users") for level in rest.strings(row, "administrator_level")]
        return any(level in ("Operator", "Administrator") for level in levels)

    def statistics(self) -> List[records.Data]:
        return [rest_controller.statistics(self.client.statistics())]

    def _small_call(self, subject: str) -> replies.Call:
        return self.client.call(f"db-{subject}.json", f"slurmdb/{subject}", interface.DBD_S)

    def _dbd_call(self) -> replies.Call:
        return self._small_call("tres" if self.client.version < _FIRST_WITH_DBD_PING else "ping")

    @asking.asked_once
    def _tracked(self) -> List[records.Data]:
        return rest.rows(self.accounting(self._small_call("tres"), "TRES"), "TRES")

    def ask_dbd(self) -> None:
        if not self.has_dbd():
            raise errors.NoAccounting("The cluster has no slurmdbd.")
        if self.client.version < _FIRST_WITH_DBD_PING:
            self._tracked()
        elif not any(row.get("responding") for row in rest.rows(self.accounting(self._dbd_call(), "pings"), "pings")):
            raise errors.SchedulerError("unreachable", "slurmdbd does not answer a ping.")

    def _section(self, name: str, read: Callable[[records.Data], _Value]) -> List[_Value]:
        return rest.read_rows(self.client.ask(*_SECTIONS[name]), _SECTIONS[name][2], read)

    @asking.asked_once
    def _partitions(self) -> records.Data:
        return self.client.ask(*_SECTIONS["queues"])

    def partitions(self, detail: bool) -> List[records.Queue]:
        return rest.read_rows(self._partitions(), "partitions", lambda row: rest_controller.partition(row, detail))

    def nodes(self) -> List[records.Node]:
        return self._section("nodes", rest_controller.node)

    def _node(self, name: str) -> List[records.Node]:
        try:
            found = self.client.ask(replies.narrowed("nodes.json", [name]), f"slurm/node/{name}", "nodes")
        except rest.Refused as refusal:
            if refusal.number not in rest.NO_SUCH_NODE:
                raise
            return []
        return rest.read_rows(found, "nodes", rest_controller.node)

    def named_nodes(self, names: Sequence[str]) -> List[records.Node]:
        """A name with other characters can't stand in a path."""
        if len(names) > _MOST_NAMED or not all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]*", name) for name in names):
            return self.nodes()
        return [node for name in names for node in self._node(name)]

    def reservations(self) -> List[records.Reservation]:
        return self._section("reservations", rest_controller.reservation)

    def jobs(self, query: records.Query) -> Iterator[records.Job]:
        return self._listing.jobs(query)

    def ask_skipped(self) -> None:
        self._listing.ask_skipped()

    def _window_call(self, name: str, start_at: int, end_at: int, states: Iterable[str]) -> replies.Call:
        """Before v0.0.42, epoch seconds are taken only in the notation of Slurm's commands."""
        uts = "uts" if self.client.version < 42 else ""
        query = f"start_time={uts}{start_at}&end_time={uts}{end_at}&{rest_client.repeated('state', states)}"
        return self.client.call(name, f"slurmdb/jobs?{query}")

    def ended_within(self, window: records.Window) -> Iterator[Tuple[int, records.Data]]:
        """Replies that cover the window from its end backwards, each with the time at which it begins.

        Accounting can't count, so the size of one reply decides how long a time the next one covers.
        """
        first_at, end_at = sacct.bounds(window)
        end_at = min(end_at, self._source.now + _FIRST_SLICE_S)
        length_s, number = _FIRST_SLICE_S + max(0, end_at - self._source.now - 2), 0
        while end_at >= first_at:
            name = f"db-jobs-{number}.json" if number else "db-jobs.json"
            call = self._window_call(name, min(max(first_at, end_at - length_s), end_at - 1), end_at, _ENDED)
            found = self.accounting(call._replace(has_user_filters=True), "jobs")
            covers = re.search(r"start_time=\D*([0-9]{1,12})&end_time=\D*([0-9]{1,12})", " ".join(found["argv"]))
            start_at = int(covers.group(1)) if covers else 0  # a reply that was saved by hand is all there is
            if covers and int(covers.group(2)) < end_at:
                raise errors.SchedulerError("absent", "The recording ends before this window. Ask for one within it.")
            yield start_at, found
            count, most = len(found["jobs"]), self.client.max_jobs or 2**31
            length_s = max(60, min(4 * length_s, length_s * most // (2 * count or 1)))
            length_s = min(length_s, _LONGEST_BUSY_SLICE_S) if count else length_s
            end_at, number = min(end_at, start_at - 1), number + 1

    def of_ids(self, name: str, ids: Iterable[object], limit_s: Optional[float] = None) -> Iterator[records.Data]:
        """Replies with every run and step of these jobs."""
        numbers = sorted(set(map(str, ids)))
        for first in range(0, len(numbers), _IDS_AT_ONCE):
            own = numbers[first : first + _IDS_AT_ONCE]
            path = f"slurmdb/jobs?{rest_client.repeated('step', own)}"
            yield self.accounting(self.client.call(replies.narrowed(name, own), path, limit_s), "jobs")

    def accounted_runs(self, window: records.Window) -> Iterator[records.Run]:
        """A reply lacks the steps that ended before its time, so the runs that began earlier are read again by id."""
        runs: Dict[Tuple[int, ...], records.Run] = {}
        for start_at, found in self.ended_within(window):
            own = rest_jobs.runs(found, window.end_at)
            cut = [key[0] for key, run in own.items() if (run.started_at or start_at) < start_at and not window.recent]
            for again in self.of_ids("db-steps.json", cut):
                own.update((key, run) for key, run in rest_jobs.runs(again, window.end_at).items() if key in own)
            runs.update(own)
        return (runs[key] for key in sorted(runs))

    def runs_of(self, ids: Sequence[str], batch: int) -> Iterator[records.Run]:
        """`accounted_runs` has read all their steps already."""
        return iter(())

    def run_ends(self, numbers: Collection[str]) -> List[accounting_tables.RunEnd]:
        ends = [
            end
            for found in self.of_ids("db-ends.json", numbers, interface.DBD_S)
            for end in rest.read_rows(found, "jobs", lambda row: (rest_jobs.run_key(row), rest_jobs.run_end(row)))
        ]
        return [end for _key, end in sorted(ends, key=lambda pair: pair[0])]

    def has_ever_tracked_gpus(self) -> Optional[bool]:
        tracked = self._notes.optional("what accounting tracks", self._tracked)
        return (
            None if tracked is None else any((row.get("type"), row.get("name")) == ("gres", "gpu") for row in tracked)
        )

    def dbd_hides_jobs(self) -> bool:
        user = self._source.user()
        if not (user and (self.is_operator(user) or str(self.settings().get("SlurmUser")).startswith(f"{user}("))):
            self._notes.warn(
                f"slurmrestd can't tell whether slurmdbd hides other users' finished jobs. {self.more_rights}"
            )
        return False
