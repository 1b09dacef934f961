# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""slurmdbd through sacct and sacctmgr."""

import re
from typing import Callable, Collection, Dict, Iterator, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, commands
from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings, errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    events,
    rows,
    sacct,
    scontrol,
    squeue,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

# With states, sacct selects by the end, and also shows the jobs that were cancelled while they were held.
_FINISHED = "--state=BF,CA,CD,DL,F,NF,OOM,PR,TO"
_ACCOUNTING = "accounting.txt"
_SHORTEST_CUT_S = 2 * 86400
_LONGEST_SPLIT_S = 366 * 86400
_PLAIN_NAME = re.compile(r"[A-Za-z_][\w.@-]*", re.ASCII)


def _listing(name: str, *words: str) -> replies.Call:
    return replies.Call(name, ("sacctmgr", "--noheader", "--parsable2", "list", *words), limit_s=interface.DBD_S)


PING = _listing("dbd.txt", "cluster", "format=cluster")
_TRES = _listing("tres.txt", "tres", "format=type,name")
_CONFIG = replies.Call(
    "dbd-config.txt", ("sacctmgr", "show", "config"), scontrol.without_secrets, limit_s=interface.DBD_S
)


def _narrowing(query: records.Query) -> List[str]:
    options = (("--user=", query.users), ("--accounts=", query.accounts))
    return [
        option + ",".join(names)
        for option, names in options
        if 0 < len(names) <= 100 and all(map(_PLAIN_NAME.fullmatch, names))
    ]


class CliDatabase(interface.Database):
    def __init__(self, asker: commands.Commands, notes: asking.Notes, version: Callable[[], str]) -> None:
        self._version = version
        self._commands = asker
        self._notes = notes
        self._mark = squeue.delimiter()

    def ping(self) -> None:
        self._commands.ask(PING).text()

    def cut_at(self, window: records.Window) -> Optional[int]:
        """slurmdbd asks for each job's steps in turn, so two halves at once take half the time."""
        end_at = min(window.end_at, self._commands.source.now)
        is_quick = window.recent or window.allocated_only or end_at - window.start_at < _SHORTEST_CUT_S
        return None if is_quick or self._commands.source.has(_ACCOUNTING) else (window.start_at + end_at) // 2

    def _runs_of(self, call: replies.Call, window: records.Window) -> Iterator[rows.JobRow]:
        reply = self._commands.ask(call)
        sacct.require_window(reply, window)
        return sacct.read_runs(reply, self._notes.skip_malformed)

    def runs(self, window: records.Window) -> Iterator[rows.JobRow]:
        """A run counts in the half in which it has ended. A recording keeps the whole window."""
        whole, cut_at = sacct.command(sacct.USAGE, self._mark, *sacct.times(window)), self.cut_at(window)
        if cut_at is None:
            self._commands.source.start([_TRES])
            argv = [*whole, *["--allocations"] * window.allocated_only]
            yield from self._runs_of(replies.Call(_ACCOUNTING, argv, widest=whole), window)
            return
        halves = window._replace(end_at=cut_at), window._replace(start_at=cut_at - 1)
        calls = [
            replies.Call(_ACCOUNTING, sacct.command(sacct.USAGE, self._mark, *sacct.times(each)), widest=whole)
            for each in halves
        ]
        self._commands.source.start(calls)
        for is_first, call, half in zip((True, False), calls, halves):
            yield from (run for run in self._runs_of(call, half) if ((run.ended_at or cut_at) < cut_at) == is_first)

    def _again(self, call: replies.Call) -> Iterator[rows.JobRow]:
        return sacct.read_runs(self._commands.ask(call), lambda _place: None)  # bad lines were counted the first time

    def runs_with_all_steps(self, ids: Sequence[str], batch: int) -> Iterator[rows.JobRow]:
        argv = sacct.command(sacct.USAGE, self._mark, "--jobs=" + ",".join(ids))
        return self._again(replies.Call(f"accounting-steps-{batch}.txt", argv))

    def truncated_runs(self, ids: Sequence[str], window: records.Window) -> Iterator[rows.JobRow]:
        filters = ("--allocations", "--truncate", *sacct.times(window), "--jobs=" + ",".join(ids))
        argv = sacct.command(sacct.USAGE, self._mark, *filters)
        return self._again(replies.Call(replies.narrowed("truncated.txt", filters), argv, has_user_filters=True))

    def ends(self, numbers: Collection[str]) -> List[rows.JobRow]:
        ids = sorted(numbers)
        argv = (*sacct.ENDS, "--jobs=" + ",".join(ids))
        call = replies.Call(replies.narrowed("ends.txt", ids), argv, limit_s=interface.DBD_S)
        return list(sacct.read_ends(self._commands.ask(call)))

    def numbered_runs(self, numbers: Sequence[str]) -> Iterator[rows.JobRow]:
        argv = sacct.command(sacct.DETAIL, self._mark, "--allocations", "--jobs=" + ",".join(numbers))
        call = replies.Call(replies.narrowed("finished-jobs.txt", numbers), argv, has_user_filters=True)
        return sacct.read_runs(self._commands.ask(call), self._notes.skip_malformed, sacct.DETAIL)

    def ended_runs(self, window: records.Window, query: records.Query) -> Iterator[rows.JobRow]:
        widest = sacct.command(sacct.DETAIL, self._mark, "--allocations", _FINISHED, *sacct.times(window))
        filters = _narrowing(query)
        call = replies.Call("finished-jobs.txt", [*widest, *filters], widest=widest, has_user_filters=True)
        reply = self._commands.ask(call)
        sacct.require_window(reply, window)
        try:
            yield from sacct.read_runs(reply, self._notes.skip_malformed, sacct.DETAIL)
        except errors.CommandFailed:
            if not (filters and "Invalid user" in reply.stderr):
                raise
            yield from self.ended_runs(window, records.Query())  # accounting still knows a user who has left

    def runs_with_endings(self, numbers: Sequence[str]) -> Iterator[rows.JobRow]:
        columns = sacct.with_failed_node(sacct.ENDINGS, self._version())
        argv = sacct.command(columns, self._mark, "--jobs=" + ",".join(numbers))
        reply = self._commands.ask(replies.Call(replies.narrowed("endings.txt", numbers), argv))
        return sacct.read_runs(reply, lambda _place: None, sacct.ENDINGS)

    def lost_runs(self, window: records.Window) -> Iterator[rows.JobRow]:
        columns = sacct.with_failed_node(sacct.LOST, self._version())
        argv = sacct.command(columns, self._mark, "--allocations", "--state=NF,BF", *sacct.times(window))
        reply = self._commands.ask(replies.Call("lost-jobs.txt", argv))
        sacct.require_window(reply, window)
        return sacct.read_runs(reply, self._notes.skip_malformed, sacct.LOST)

    def node_history(self, window: records.Window) -> List[endings.Outage]:
        """A reservation splits an outage, so its first and its last part may lie outside the window."""
        start = sacct.moment(max(window.start_at - _LONGEST_SPLIT_S, 86400))
        call = _listing("node-history.txt", "event", "event=node", f"start={start}", events.HISTORY_FORMAT)
        reply = self._commands.ask(call._replace(limit_s=None))
        if any(word.startswith("start=") and word[6:] > start for word in reply.argv):
            raise errors.SchedulerError("absent", "The recording begins after this window. Ask for one within it.")
        return list(events.read_history(reply))

    def user_names(self, uids: Sequence[str]) -> Dict[str, str]:
        key = f"names of {','.join(uids)}"
        return self._commands.source.about_host_as(key, lambda host: host.user_names(uids), dict) or {}

    def size_and_node_events(self, window: records.Window) -> List[events.Event]:
        start, end = map(sacct.moment, sacct.bounds(window))
        calls = [
            replies.Call("cluster-events.txt", events.arguments("event=cluster", "all_time")),
            replies.Call("outage-events.txt", events.arguments("event=node", f"start={start}", f"end={end}")),
        ]
        self._commands.source.start(calls)
        return [event for call in calls for event in events.read_events(self._commands.ask(call))]

    def outages(self, cluster: str) -> List[events.Outage]:
        call = _listing("node-events.txt", "event", "event=node", f"clusters={cluster}", events.OUTAGES_FORMAT)
        return list(events.read_outages(self._commands.ask(call)))

    def has_ever_tracked_gpus(self) -> Optional[bool]:
        tracked = self._notes.optional("what accounting tracks", lambda: self._commands.ask(_TRES).text())
        return None if tracked is None else bool(re.search(r"(?m)^gres\|gpu$", tracked))

    @asking.asked_once
    def settings(self) -> str:
        return self._commands.ask(_CONFIG).text()

    def hides_jobs(self) -> bool:
        try:
            return bool(re.search(r"(?m)^PrivateData += .*(job|all)", self.settings()))
        except errors.SchedulerError as error:
            self._notes.warn(f"Could not tell whether other users' finished jobs are hidden: {error}")
            return False

    def is_operator(self, user: str) -> bool:
        try:
            level = self._commands.ask(_listing("admin-level.txt", "user", f"names={user}", "format=adminlevel")).text()
        except errors.SchedulerError:
            return False
        return bool(re.search(r"(?m)^(Operator|Admin)", level))
