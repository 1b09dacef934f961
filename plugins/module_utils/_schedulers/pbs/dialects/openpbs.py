# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""OpenPBS and PBS Professional: which call answers what. Their JSON is often invalid, so all is read as text."""

import re
from typing import List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import host_names, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import (
    clients,
    installation,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import listing, stanzas, streams
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import (
    job_codes,
    nodes as node_mapping,
    server,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources, this_host

JOBS = replies.Call("jobs.txt", ("qstat", "-f", "-w", "-t"), streams.scrub_text)
JOBS_WITH_HISTORY = JOBS._replace(argv=("qstat", "-xf", "-w", "-t"))
NODES = replies.Call("nodes.txt", ("pbsnodes", "-av"))
SCHEDULERS = replies.Call("sched.txt", ("qmgr", "-c", "list sched"))
RESERVATIONS = replies.Call("reservations.txt", ("pbs_rstat", "-f"), streams.scrub_text)

_NAMED_AT_MOST = 20


def _is_working(scheduler: records.Data) -> bool:
    return scheduler["scheduling"] is True and scheduler["state"] != "down"


def _partitions(scheduler: records.Data) -> List[str]:
    """Before release 20 a scheduler could have several, and the default scheduler showed none."""
    return (
        [server.DEFAULT_PARTITION] if scheduler["name"] == "default" else node_mapping.words_of(scheduler["partition"])
    )


class OpenPbs(interface.Dialect):
    name = "openpbs"
    codes = job_codes.OPENPBS_CODES
    server_call = replies.Call("server.txt", ("qstat", "-Bf", "-w"), limit_s=readers.PROBE_S)
    queues_call = replies.Call("queues.txt", ("qstat", "-Qf", "-w"))

    def __init__(self, source: sources.Source) -> None:
        super().__init__(clients.Client(source, streams.restore_utf8))

    def calls(self, need: str) -> Sequence[replies.Call]:
        if need == "jobs":
            return [self._jobs_call(records.Query())]
        return {"scheduler": [SCHEDULERS], "nodes": [NODES], "reservations": [RESERVATIONS]}.get(need, [])

    def home(self, host: this_host.Host) -> str:
        return installation.openpbs_home(host)

    @asking.asked_once
    def _schedulers(self) -> Optional[List[records.Data]]:
        def read() -> List[records.Data]:
            return [
                server.scheduler(*each) for each in stanzas.stanzas(self.client.ask(SCHEDULERS), stanzas.SCHEDULERS)
            ]

        return self.client.notes.optional("the schedulers' states", read) or None

    def is_scheduling(self) -> bool:
        """The server's `scheduling` is that of the default scheduler alone, and stays true when it dies."""
        schedulers = self._schedulers()
        if not schedulers or schedulers[0]["scheduling"] is None:  # before release 18 there was one, without a state
            return super().is_scheduling()
        return any(map(_is_working, schedulers))

    def lacks_scheduler(self, queue: stanzas.Fields) -> bool:
        """Only the scheduler of a queue's own partition starts its jobs."""
        schedulers, partition = self._schedulers(), server.partition_of(queue)
        if not schedulers or schedulers[0]["scheduling"] is None:
            return False
        if partition == server.DEFAULT_PARTITION and not self.is_scheduling():
            return False
        return not any(_is_working(each) and partition in _partitions(each) for each in schedulers)

    def last_end_at(self) -> Optional[int]:
        """Without job history, only the vnodes remember."""
        nodes = self.client.notes.optional("when the nodes were last used", self.all_nodes) or {}
        return max((values.epoch(fields.get("last_used_time")) or 0 for fields in nodes.values()), default=0) or None

    def diag(self) -> records.Data:
        schedulers = self._schedulers()
        own = server.statistics((asking.unless_absent(self.server) or {}) if schedulers else self.server())
        if own["server_state"] is None:
            own = dict.fromkeys(own)
        # The list is capped, so those that matter go first.
        ranked = schedulers and sorted(schedulers, key=lambda each: (not each["scheduling"], each["state"] != "down"))
        return {**own, "schedulers": ranked, "schedulers_count": len(ranked) if ranked else None}

    def job_limit(self, census: records.JobCensus) -> Optional[records.JobLimit]:
        fields = asking.unless_absent(self.server)
        limit = re.search(r"\[o:PBS_ALL *= *([0-9]{1,18})\]", (fields or {}).get("max_queued", ""))
        if fields and not limit:
            return None
        return records.JobLimit(
            setting="max_queued", maximum=int(limit.group(1)) if limit else None, used=census.unfinished
        )

    def reservations(self) -> List[records.Reservation]:
        return [
            server.reservation(*each) for each in stanzas.stanzas(self.client.ask(RESERVATIONS), stanzas.RESERVATIONS)
        ]

    def _jobs_call(self, query: records.Query) -> replies.Call:
        """With history off, -x lists nothing at all and exits with 0."""
        if not server.is_set(asking.unless_absent(self.server) or {}, "job_history_enable"):
            return JOBS
        finished = not query.states or {"completed", "crossrun"} & set(query.states)
        return JOBS_WITH_HISTORY if finished else JOBS._replace(widest=JOBS_WITH_HISTORY.argv)

    def jobs(self, query: records.Query) -> interface.Records:
        return listing.text_jobs(self.client.ask(self._jobs_call(query)), query.detail)

    def node(self, name: str, fields: stanzas.Fields) -> records.Node:
        return node_mapping.openpbs_node(name, fields)

    def nodes(self) -> interface.Records:
        return stanzas.stanzas(self.client.ask(NODES), stanzas.NODES)

    def named_nodes(self, names: Sequence[str]) -> interface.Records:
        """Only a host with several vnodes costs the whole listing."""
        if len(names) > _NAMED_AT_MOST:
            return iter(self.all_nodes().items())
        call = clients.openpbs_nodes_call(names)
        found = dict(stanzas.stanzas(self.client.ask(call), stanzas.NODES))
        hosts = [
            node_mapping.host_of(name, fields)
            for name, fields in found.items()
            if node_mapping.may_have_siblings(fields)
        ]
        hosts = [host for host in hosts if host_names.is_among(host, names)]
        for name, fields in (asking.unless_absent(self.all_nodes) or {}).items() if hosts else ():
            if host_names.is_among(node_mapping.host_of(name, fields), hosts):
                found.setdefault(name, fields)
        return iter(found.items())
