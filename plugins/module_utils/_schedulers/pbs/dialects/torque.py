# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Torque: which call answers what."""

import collections
import re
from typing import Counter, List, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import (
    clients,
    installation,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import listing, stanzas, streams
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import (
    job_codes,
    nodes as node_mapping,
    resources,
    server,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources, this_host, xml_stream

JOBS = replies.Call("jobs.xml", ("qstat", "-x", "-t"), streams.scrub_xml)
JOB_TABLE = replies.Call("job-table.txt", ("qstat",))
TRANSIT = replies.Call("transit.xml", ("qstat", "-x"), streams.scrub_xml)
GPU_JOBS = JOBS._replace(name="gpu-jobs.xml")
NODES = replies.Call("nodes.xml", ("pbsnodes", "-x"))

_NAMED_AT_MOST = 4


class Torque(interface.Dialect):
    name = "torque"
    codes = job_codes.TORQUE_CODES
    server_call = replies.Call("server.txt", ("qstat", "-Bf", "-1"), limit_s=readers.PROBE_S)
    queues_call = replies.Call("queues.txt", ("qstat", "-Qf", "-1"))

    def __init__(self, source: sources.Source) -> None:
        super().__init__(clients.Client(source))

    def calls(self, need: str) -> Sequence[replies.Call]:
        return {"jobs": [JOBS, JOB_TABLE], "nodes": [NODES]}.get(need, [])

    def home(self, host: this_host.Host) -> str:
        return installation.torque_home(host)

    def diag(self) -> records.Data:
        """The server knows nothing of its scheduler."""
        return {**server.statistics(self.server()), "schedulers": None, "schedulers_count": None}

    def job_limit(self, census: records.JobCensus) -> Optional[records.JobLimit]:
        """Torque limits only queues and users."""
        return None

    def reservations(self) -> List[records.Reservation]:
        """The server knows nothing of the reservations of Maui and Moab."""
        return []

    def listed_jobs(self, call: replies.Call, detail: bool) -> interface.Records:
        return listing.xml_jobs(self.client.ask(call), detail)

    def _in_transit(self, detail: bool) -> interface.Records:
        """-t leaves them out, and so do the server's counts. The cheap plain table shows if there are any."""
        try:
            if sum(bool(re.search(r" T +\S+ *$", line)) for line in self.client.ask(JOB_TABLE).lines()):
                yield from (job for job in self.listed_jobs(TRANSIT, detail) if job[1]["job_state"] == "T")
        except errors.SchedulerError as error:
            if error.kind != "absent":
                self.client.notes.warn(f"Jobs in transit to another server may be missing: {error}")

    def jobs(self, query: records.Query) -> interface.Records:
        moving: Set[str] = set()
        for job_id, fields in self.listed_jobs(JOBS, query.detail):
            if fields["job_state"] == "T":
                moving.add(job_id)
            yield job_id, fields
        if not query.states or "transit" in query.states:
            yield from (job for job in self._in_transit(query.detail) if job[0] not in moving)

    def listed_nodes(self, call: replies.Call) -> interface.Records:
        reply = self.client.ask(call)
        for element, _parent in xml_stream.elements(reply, ["Data"], ["Node"], may_be_empty=True):
            fields = {child.tag: (child.text or "").strip() for child in element}
            if not fields.get("name"):
                raise errors.ParseError(f"{reply.label} is damaged: it has a node without a name.")
            yield fields["name"], fields

    def _gpus_taken(self) -> Counter[str]:
        taken: Counter[str] = collections.Counter()
        for _job_id, fields in asking.or_next_best(
            lambda: self.listed_jobs(GPU_JOBS, False), lambda: self.listed_jobs(JOBS, False)
        ):
            if "exec_gpus" in fields and fields["job_state"] in ("R", "S", "E"):
                for name, count in resources.placement({"exec_host": fields["exec_gpus"]}):
                    taken[name.rpartition("-gpu")[0]] += count
        return taken

    def with_gpu_use(self, nodes: List[records.Node]) -> List[records.Node]:
        taken = self.client.notes.optional("which GPUs are in use", self._gpus_taken)
        return [
            node._replace(gpus=records.Use(node.gpus.total, min(node.gpus.total or 0, taken[node.name])))
            if taken is not None and node.gpus.used is None
            else node
            for node in nodes
        ]

    def node(self, name: str, fields: stanzas.Fields) -> records.Node:
        return node_mapping.torque_node(name, fields)

    def nodes(self) -> interface.Records:
        return self.listed_nodes(NODES)

    def named_nodes(self, names: Sequence[str]) -> interface.Records:
        calls = clients.torque_node_calls(names)
        if len(calls) > _NAMED_AT_MOST:
            calls = [NODES._replace(name=replies.narrowed(NODES.name, names))]
        self.client.source.start(calls)
        return (node for call in calls for node in self.listed_nodes(call))
