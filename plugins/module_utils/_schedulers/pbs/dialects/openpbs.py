# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""OpenPBS and PBS Professional: which call answers what. Their JSON is often invalid, so all is read as text."""

import re
from typing import List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import asked_once, unless_absent
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import PROBE_S
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import is_among
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    Data,
    JobCensus,
    JobLimit,
    Node,
    Query,
    Reservation,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.clients import Client
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects.interface import Dialect, Records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.entry import pbs_settings
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.listing import text_jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.stanzas import Fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.streams import (
    restore_utf8,
    scrub_text,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.host import Layout, openpbs_layout
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import server
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.job_codes import OPENPBS_CODES
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.nodes import (
    host_of,
    may_have_siblings,
    openpbs_node,
    words_of,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import epoch
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Call, narrowed
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.sources import Source
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Host

JOBS = Call("jobs.txt", ("qstat", "-f", "-w", "-t"), scrub_text)
JOBS_WITH_HISTORY = JOBS._replace(argv=("qstat", "-xf", "-w", "-t"))
NODES = Call("nodes.txt", ("pbsnodes", "-av"))
SCHEDULERS = Call("sched.txt", ("qmgr", "-c", "list sched"))
RESERVATIONS = Call("reservations.txt", ("pbs_rstat", "-f"), scrub_text)

_NAMED_AT_MOST = 20


def _is_working(scheduler: Data) -> bool:
    return scheduler["scheduling"] is True and scheduler["state"] != "down"


def _partitions(scheduler: Data) -> List[str]:
    """Before release 20 a scheduler could have several, and the default scheduler showed none."""
    return [server.DEFAULT_PARTITION] if scheduler["name"] == "default" else words_of(scheduler["partition"])


class OpenPbs(Dialect):
    codes = OPENPBS_CODES
    server_call = Call("server.txt", ("qstat", "-Bf", "-w"), limit_s=PROBE_S)
    queues_call = Call("queues.txt", ("qstat", "-Qf", "-w"))

    def __init__(self, source: Source) -> None:
        super().__init__(Client(source, restore_utf8))

    def calls(self, need: str) -> Sequence[Call]:
        if need == "jobs":
            return [self._jobs_call(Query())]
        return {"scheduler": [SCHEDULERS], "nodes": [NODES], "reservations": [RESERVATIONS]}.get(need, [])

    def layout(self, host: Host) -> Layout:
        return openpbs_layout(host, self.home(host))

    def home(self, host: Host) -> str:
        return pbs_settings(host).get("PBS_HOME", "/var/spool/pbs")

    @asked_once
    def _schedulers(self) -> Optional[List[Data]]:
        def read() -> List[Data]:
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

    def lacks_scheduler(self, queue: Fields) -> bool:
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
        return max((epoch(fields.get("last_used_time")) or 0 for fields in nodes.values()), default=0) or None

    def diag(self) -> Data:
        schedulers = self._schedulers()
        own = server.statistics((unless_absent(self.server) or {}) if schedulers else self.server())
        if own["server_state"] is None:
            own = dict.fromkeys(own)
        # The list is capped, so those that matter go first.
        ranked = schedulers and sorted(schedulers, key=lambda each: (not each["scheduling"], each["state"] != "down"))
        return {**own, "schedulers": ranked, "schedulers_count": len(ranked) if ranked else None}

    def job_limit(self, census: JobCensus) -> Optional[JobLimit]:
        fields = unless_absent(self.server)
        limit = re.search(r"\[o:PBS_ALL *= *([0-9]{1,18})\]", (fields or {}).get("max_queued", ""))
        if fields and not limit:
            return None
        return JobLimit(setting="max_queued", maximum=int(limit.group(1)) if limit else None, used=census.unfinished)

    def reservations(self) -> List[Reservation]:
        return [
            server.reservation(*each) for each in stanzas.stanzas(self.client.ask(RESERVATIONS), stanzas.RESERVATIONS)
        ]

    def _jobs_call(self, query: Query) -> Call:
        """With history off, -x lists nothing at all and exits with 0."""
        if not server.is_set(unless_absent(self.server) or {}, "job_history_enable"):
            return JOBS
        finished = not query.states or {"completed", "crossrun"} & set(query.states)
        return JOBS_WITH_HISTORY if finished else JOBS._replace(widest=JOBS_WITH_HISTORY.argv)

    def jobs(self, query: Query) -> Records:
        return text_jobs(self.client.ask(self._jobs_call(query)), query.detail)

    def node(self, name: str, fields: Fields) -> Node:
        return openpbs_node(name, fields)

    def nodes(self) -> Records:
        return stanzas.stanzas(self.client.ask(NODES), stanzas.NODES)

    def named_nodes(self, names: Sequence[str]) -> Records:
        """Only a host with several vnodes costs the whole listing."""
        if len(names) > _NAMED_AT_MOST:
            return iter(self.all_nodes().items())
        call = Call(narrowed(NODES.name, names), ("pbsnodes", "-v", *names))
        found = dict(stanzas.stanzas(self.client.ask(call), stanzas.NODES))
        hosts = [host_of(name, fields) for name, fields in found.items() if may_have_siblings(fields)]
        hosts = [host for host in hosts if is_among(host, names)]
        for name, fields in (unless_absent(self.all_nodes) or {}).items() if hosts else ():
            if is_among(host_of(name, fields), hosts):
                found.setdefault(name, fields)
        return iter(found.items())
