# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the server's daily accounting logs."""

import os
import re
from typing import Callable, Dict, Iterator, List

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import clients
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import accounting, streams
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources, this_host

_RECENT_BYTES = 4 * replies.MIB


class AccountingFiles:
    def __init__(self, client: clients.Client, home: Callable[[this_host.Host], str]) -> None:
        self._client = client
        self._home = home

    def _matches(self, pattern: str) -> List[str]:
        found = self._client.source.about_host_as(f"files {pattern}", lambda host: host.glob(pattern), sources.texts)
        if found is None:
            raise errors.SchedulerError("absent", f"The recording has no accounting logs from {pattern}.")
        return [os.path.normpath(path) for path in found]

    def _daily_logs(self, optional: bool) -> List[str]:
        folder = os.path.join(
            str(self._client.source.about_host("home", self._home) or "PBS_HOME"), "server_priv/accounting"
        )
        logs = [path for path in self._matches(os.path.join(folder, "[0-9]*")) if accounting.day_of(path)]
        if not logs:
            try:  # a glob can't tell a missing folder from a forbidden one
                self._client.source.read(
                    "accounting-today",
                    os.path.join(folder, accounting.log_name(self._client.source.now)),
                    scrub=streams.scrub_log,
                ).text()
            except errors.SchedulerError as error:
                if error.kind != "absent":
                    raise
            if not optional:
                advice = "Run this on the server's host as root, or name the logs in `accounting_paths`."
                raise errors.SchedulerError("absent", f"There are no accounting logs in {folder}. {advice}")
        return logs

    def _recent(self, paths: List[str], window: records.Window) -> Iterator[replies.Reply]:
        """Just after the server's midnight, most of the window is in the log of the day before."""
        read = self._client.source.read
        by_day = {accounting.day_of(path): path for path in sorted(paths, reverse=True)}  # plain rather than packed
        newest, *older = by_day.values()
        if older and accounting.may_reach(older[0], window.start_at):
            before = asking.unless_absent(
                lambda: read("accounting-day-before", older[0], _RECENT_BYTES, streams.scrub_log)
            )
            if before:
                yield before
        yield read("accounting-recent", newest, _RECENT_BYTES, streams.scrub_log)

    def files(self, window: records.Window, newest_first: bool = False) -> Iterator[replies.Reply]:
        paths = self._daily_logs(optional=bool(window.paths))
        if window.recent:
            yield from self._recent(paths, window)
            return
        for pattern in window.paths:
            matches = self._matches(pattern)
            if not matches:
                raise errors.SchedulerError(
                    "absent", f"{pattern} in `accounting_paths` matches no file that this user sees."
                )
            paths.extend(matches)
        # A day that is there twice, plain and packed or live and archived, counts once.
        logs: Dict[object, str] = {}
        for path in paths:
            logs.setdefault(accounting.day_of(path) or re.sub(r"\.gz$", "", path), path)
        ordered = sorted(logs.values(), key=lambda path: accounting.day_of(path) or 0)
        oldest = next(filter(accounting.day_of, ordered), ordered[0])
        if not accounting.may_hold(oldest, window):
            self._client.notes.covered_from_at = accounting.day_of(oldest)
        for path in reversed(ordered) if newest_first else ordered:
            if accounting.may_hold(path, window):
                yield self._client.source.read(replies.narrowed("accounting", [path]), path, scrub=streams.scrub_log)
