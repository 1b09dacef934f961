# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a folder of Grid Engine's output can tell when an admin has filled it by hand.

Its qstat.xml may hold queue summaries, queue instances and jobs in any mix, and may have been filtered.
"""

import functools
import os
from typing import Dict, Iterator, List, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import asked_once, unless_absent
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.entry import SavedFiles
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, ParseError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data, Node, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.accounting_files import (
    ACCOUNTING,
    AccountingFiles,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.clients import Client
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qconf, qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.listings import (
    LISTING,
    Listings,
    rows_of,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.qmaster import HOSTS, Qmaster
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.reader import GridEngineReader
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Call, Reply
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.sources import Source


class _SavedQmaster(Qmaster):
    def event_clients(self) -> Optional[List[Data]]:
        """The output is itself the proof of an answer."""
        return None

    def qping_call(self) -> Call:
        return Call("qping.txt", ())

    @asked_once
    def all_hosts(self) -> Dict[str, Optional[qconf.ExecHost]]:
        return dict(qconf.exec_hosts(self._client.ask(Call(HOSTS, ()))))


class _SavedListings(Listings):
    has_every_instance = False

    @asked_once
    def by_instance(self) -> qstat.Listing:
        return qstat.read_listing(self._client.ask(Call(LISTING, ())), detail=True)

    def instances(self) -> List[qstat.QueueInstance]:
        if not super().instances():
            raise SchedulerError("absent", f"{LISTING} lists no queue instances. Save it with `qstat -f -xml`.")
        return super().instances()

    def summaries(self) -> List[qstat.Summary]:
        found = unless_absent(super().summaries)
        if found == []:
            raise ParseError("queues.xml has no queue summary. Save it with `qstat -g c -xml`.")
        found = found or self.by_instance().summaries
        if not found:
            self.instances()  # the queues are then made of these alone
        return found

    def deferred(self) -> Set[str]:
        return unless_absent(super().deferred) or set()

    def job_rows(self, level: int) -> List[qstat.Row]:
        return rows_of(self.by_instance())


class _SavedAccounting(AccountingFiles):
    def files(self, patterns: Sequence[str], recent: bool) -> Iterator[Reply]:
        source = self._client.source
        for name in dict.fromkeys(map(os.path.basename, patterns)):
            if name != ACCOUNTING:
                reply = unless_absent(functools.partial(source.read, name, name))
                if reply is None:
                    raise InputError(f"The recording has no {name}. Put the files of `accounting_paths` in its folder.")
                yield reply
        yield source.read(ACCOUNTING, ACCOUNTING)


class _SavedReader(GridEngineReader):
    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        return self.nodes(Query())

    def diag(self) -> Data:
        diag = super().diag()
        if diag["instance_count"] is None:
            self._qmaster.status()  # with neither file, its error is the section's
        return diag


def _reader(source: Source) -> Reader:
    client = Client(source)
    return _SavedReader(client, _SavedQmaster(client), _SavedListings(client), _SavedAccounting(client))


SAVED_FILES = SavedFiles(names=(LISTING, "queues.xml", ACCOUNTING, HOSTS, "config.txt", "qping.txt"), reader=_reader)
