# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a folder of Torque's or OpenPBS's output can tell when an admin has filled it by hand."""

import functools
from typing import Iterator, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import or_next_best
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.entry import SavedFiles
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import Probe
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, ParseError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Job, Node, Query, Window
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.accounting_files import AccountingFiles
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects.interface import Dialect, Records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects.openpbs import OpenPbs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects.torque import Torque
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.listing import text_jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import server
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.jobs import read_jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.reader import PbsReader
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Call, Reply

_NAMES = ("server.txt", "queues.txt", "jobs.txt", "nodes.txt", "accounting")


class _SavedTorque(Torque):
    """Text is the next best to XML."""

    def _as_text(self, call: Call) -> Reply:
        return self.client.ask(Call(call.name.replace(".xml", ".txt"), ()))

    def listed_jobs(self, call: Call, detail: bool) -> Records:
        from_xml = functools.partial(super().listed_jobs, call, detail)
        return or_next_best(from_xml, lambda: text_jobs(self._as_text(call), detail))

    def listed_nodes(self, call: Call) -> Records:
        from_xml = functools.partial(super().listed_nodes, call)
        return or_next_best(lambda: iter(list(from_xml())), lambda: stanzas.stanzas(self._as_text(call), stanzas.NODES))


class _SavedAccounting(AccountingFiles):
    def files(self, window: Window, newest_first: bool = False) -> Iterator[Reply]:
        if window.paths:
            raise InputError("A folder filled by hand holds its logs in `accounting`. Remove `accounting_paths`.")
        yield self._client.source.read("accounting", "accounting")


class _SavedReader(PbsReader):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__(dialect, _SavedAccounting(dialect.client, dialect.home))

    def probe(self) -> Probe:
        """Without server.txt, the output is itself the proof of an answer."""
        probe = super().probe()
        return Probe(()) if probe.error and probe.error.kind == "absent" else probe

    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        return self.nodes(Query())

    def _counted(self) -> int:
        return sum(server.state_count(self._dialect.server().get("state_count")).values())

    def _sees_others(self) -> Optional[bool]:
        """Nothing tells who saved these files, but the server's counts cover everybody. OpenPBS counts parents too."""
        listed, arrays = 0, set()
        try:
            for job in read_jobs(self._dialect.codes, self._dialect.jobs(Query()), False, lambda _warning: None):
                listed += job.task_count * (job.native_state not in ("F", "M", "X"))
                arrays.add(job.array and job.array.job_id)
        except SchedulerError:
            return None
        parents = len(arrays - {None}) * ("Begun" in self._dialect.server().get("state_count", ""))
        return listed + parents >= self._counted()

    def jobs(self, query: Query) -> Iterator[Job]:
        listed = False
        for job in super().jobs(query):
            listed = True
            yield job
        if not listed and self._hides_jobs() is False and self._counted() > 0:
            raise ParseError("The job listing is empty, but server.txt counts jobs. Save both again.")

    def _elapsed_s(self, started_at: int) -> Optional[int]:
        """A file's own time and zone are too uncertain to bill by."""
        return None


SAVED_FILES = {
    "torque": SavedFiles(
        names=(*_NAMES, "jobs.xml", "nodes.xml"), reader=lambda source: _SavedReader(_SavedTorque(source))
    ),
    "openpbs": SavedFiles(
        names=(*_NAMES, "sched.txt", "reservations.txt"), reader=lambda source: _SavedReader(OpenPbs(source))
    ),
}
