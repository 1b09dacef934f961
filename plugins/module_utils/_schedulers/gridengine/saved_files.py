# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a folder of Grid Engine's output can tell when an admin has filled it by hand.

Its qstat.xml may hold queue summaries, queue instances and jobs in any mix, and may have been filtered.
"""

import functools
import os
from typing import Dict, Iterator, List, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    accounting_files,
    clients,
    listings,
    qmaster,
    reader,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qconf, qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies


class _SavedQmaster(qmaster.Qmaster):
    def event_clients(self) -> Optional[List[records.Data]]:
        """The output is itself the proof of an answer."""
        return None

    def qping_call(self) -> replies.Call:
        return replies.Call("qping.txt", ())

    @asking.asked_once
    def all_hosts(self) -> Dict[str, Optional[qconf.ExecHost]]:
        return dict(qconf.exec_hosts(self._client.ask(replies.Call(qmaster.HOSTS, ()))))


class _SavedListings(listings.Listings):
    has_every_instance = False

    @asking.asked_once
    def by_instance(self) -> qstat.Listing:
        return qstat.read_listing(self._client.ask(replies.Call(listings.LISTING, ())), detail=True)

    def instances(self) -> List[qstat.QueueInstance]:
        if not super().instances():
            raise errors.SchedulerError(
                "absent", f"{listings.LISTING} lists no queue instances. Save it with `qstat -f -xml`."
            )
        return super().instances()

    def summaries(self) -> List[qstat.Summary]:
        found = asking.unless_absent(super().summaries)
        if found == []:
            raise errors.ParseError("queues.xml has no queue summary. Save it with `qstat -g c -xml`.")
        found = found or self.by_instance().summaries
        if not found:
            self.instances()  # the queues are then made of these alone
        return found

    def deferred(self) -> Set[str]:
        return asking.unless_absent(super().deferred) or set()

    def job_rows(self, level: int) -> List[qstat.Row]:
        return listings.rows_of(self.by_instance())


class _SavedAccounting(accounting_files.AccountingFiles):
    def files(self, patterns: Sequence[str], recent: bool) -> Iterator[replies.Reply]:
        source = self._client.source
        for name in dict.fromkeys(map(os.path.basename, patterns)):
            if name != accounting_files.ACCOUNTING:
                reply = asking.unless_absent(functools.partial(source.read, name, name))
                if reply is None:
                    raise errors.InputError(
                        f"The recording has no {name}. Put the files of `accounting_paths` in its folder."
                    )
                yield reply
        yield source.read(accounting_files.ACCOUNTING, accounting_files.ACCOUNTING)


class _SavedReader(reader.GridEngineReader):
    def named_nodes(self, names: Sequence[str]) -> List[records.Node]:
        return self.nodes(records.Query())

    def diag(self) -> records.Data:
        diag = super().diag()
        if diag["instance_count"] is None:
            self.qmaster.status()  # with neither file, its error is the section's
        return diag


def open_reader(client: clients.Client) -> reader.GridEngineReader:
    return _SavedReader(client, _SavedQmaster(client), _SavedListings(client), _SavedAccounting(client))
