# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a folder of Torque's or OpenPBS's output can tell when an admin has filled it by hand."""

import functools
from typing import Iterator, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import accounting_files, reader
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects import interface, torque
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import listing, stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import jobs as job_mapping, server
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies


class SavedTorque(torque.Torque):
    """Text is the next best to XML."""

    def _as_text(self, call: replies.Call) -> replies.Reply:
        return self.client.ask(replies.Call(call.name.replace(".xml", ".txt"), ()))

    def listed_jobs(self, call: replies.Call, detail: bool) -> interface.Records:
        from_xml = functools.partial(super().listed_jobs, call, detail)
        return asking.or_next_best(from_xml, lambda: listing.text_jobs(self._as_text(call), detail))

    def listed_nodes(self, call: replies.Call) -> interface.Records:
        from_xml = functools.partial(super().listed_nodes, call)
        return asking.or_next_best(
            lambda: iter(list(from_xml())), lambda: stanzas.stanzas(self._as_text(call), stanzas.NODES)
        )


class SavedAccounting(accounting_files.AccountingFiles):
    def files(self, window: records.Window, newest_first: bool = False) -> Iterator[replies.Reply]:
        if window.paths:
            raise errors.InputError(
                "A folder filled by hand holds its logs in `accounting`. Remove `accounting_paths`."
            )
        yield self._client.source.read("accounting", "accounting")


class SavedReader(reader.PbsReader):
    def probe(self) -> readers.Probe:
        """Without server.txt, the output is itself the proof of an answer."""
        probe = super().probe()
        return readers.Probe(()) if probe.error and probe.error.kind == "absent" else probe

    def named_nodes(self, names: Sequence[str]) -> List[records.Node]:
        return self.nodes(records.Query())

    def _counted(self) -> int:
        return sum(server.state_count(self.dialect.server().get("state_count")).values())

    def _sees_others(self) -> Optional[bool]:
        """Nothing tells who saved these files, but the server's counts cover everybody. OpenPBS counts parents too."""
        listed, arrays = 0, set()
        try:
            for job in job_mapping.read_jobs(
                self.dialect.codes, self.dialect.jobs(records.Query()), False, lambda _warning: None
            ):
                listed += job.task_count * (job.native_state not in ("F", "M", "X"))
                arrays.add(job.array and job.array.job_id)
        except errors.SchedulerError:
            return None
        parents = len(arrays - {None}) * ("Begun" in self.dialect.server().get("state_count", ""))
        return listed + parents >= self._counted()

    def jobs(self, query: records.Query) -> Iterator[records.Job]:
        listed = False
        for job in super().jobs(query):
            listed = True
            yield job
        if not listed and self._hides_jobs() is False and self._counted() > 0:
            raise errors.ParseError("The job listing is empty, but server.txt counts jobs. Save both again.")
