# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Torque: which call answers what."""

import collections
import re
from typing import Counter, List, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import or_next_best
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import PROBE_S
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import ParseError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    Data,
    JobCensus,
    JobLimit,
    Node,
    Query,
    Reservation,
    Use,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.clients import Client
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects.interface import Dialect, Records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.entry import torque_home
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.listing import xml_jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.stanzas import Fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.streams import scrub_xml
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.host import Layout, torque_layout
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import resources, server
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.job_codes import TORQUE_CODES
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.nodes import torque_node
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Call, narrowed
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.sources import Source
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Host

JOBS = Call("jobs.xml", ("qstat", "-x", "-t"), scrub_xml)
JOB_TABLE = Call("job-table.txt", ("qstat",))
TRANSIT = Call("transit.xml", ("qstat", "-x"), scrub_xml)
GPU_JOBS = JOBS._replace(name="gpu-jobs.xml")
NODES = Call("nodes.xml", ("pbsnodes", "-x"))

_NAMED_AT_MOST = 4


class Torque(Dialect):
    codes = TORQUE_CODES
    server_call = Call("server.txt", ("qstat", "-Bf", "-1"), limit_s=PROBE_S)
    queues_call = Call("queues.txt", ("qstat", "-Qf", "-1"))

    def __init__(self, source: Source) -> None:
        super().__init__(Client(source))

    def calls(self, need: str) -> Sequence[Call]:
        return {"jobs": [JOBS, JOB_TABLE], "nodes": [NODES]}.get(need, [])

    def layout(self, host: Host) -> Layout:
        return torque_layout(host, self.home(host))

    def home(self, host: Host) -> str:
        return torque_home(host)

    def diag(self) -> Data:
        """The server knows nothing of its scheduler."""
        return {**server.statistics(self.server()), "schedulers": None, "schedulers_count": None}

    def job_limit(self, census: JobCensus) -> Optional[JobLimit]:
        """Torque limits only queues and users."""
        return None

    def reservations(self) -> List[Reservation]:
        """Those of Maui and Moab are unknown to the server."""
        return []

    def listed_jobs(self, call: Call, detail: bool) -> Records:
        return xml_jobs(self.client.ask(call), detail)

    def _in_transit(self, detail: bool) -> Records:
        """-t leaves them out, and so do the server's counts. The cheap plain table shows if there are any."""
        try:
            if sum(bool(re.search(r" T +\S+ *$", line)) for line in self.client.ask(JOB_TABLE).lines()):
                yield from (job for job in self.listed_jobs(TRANSIT, detail) if job[1]["job_state"] == "T")
        except SchedulerError as error:
            if error.kind != "absent":
                self.client.notes.warn(f"Jobs in transit to another server may be missing: {error}")

    def jobs(self, query: Query) -> Records:
        moving: Set[str] = set()
        for job_id, fields in self.listed_jobs(JOBS, query.detail):
            if fields["job_state"] == "T":
                moving.add(job_id)
            yield job_id, fields
        if not query.states or "transit" in query.states:
            yield from (job for job in self._in_transit(query.detail) if job[0] not in moving)

    def listed_nodes(self, call: Call) -> Records:
        from ansible_collections.hpc.scheduler.plugins.module_utils._transport.xml_stream import elements

        reply = self.client.ask(call)
        for element, _parent in elements(reply, ["Data"], ["Node"], may_be_empty=True):
            fields = {child.tag: (child.text or "").strip() for child in element}
            if not fields.get("name"):
                raise ParseError(f"{reply.label} is damaged: it has a node without a name.")
            yield fields["name"], fields

    def _gpus_taken(self) -> Counter[str]:
        taken: Counter[str] = collections.Counter()
        for _job_id, fields in or_next_best(
            lambda: self.listed_jobs(GPU_JOBS, False), lambda: self.listed_jobs(JOBS, False)
        ):
            if "exec_gpus" in fields and fields["job_state"] in ("R", "S", "E"):
                for name, count in resources.placement({"exec_host": fields["exec_gpus"]}):
                    taken[name.rpartition("-gpu")[0]] += count
        return taken

    def with_gpu_use(self, nodes: List[Node]) -> List[Node]:
        taken = self.client.notes.optional("which GPUs are in use", self._gpus_taken)
        return [
            node._replace(gpus=Use(node.gpus.total, min(node.gpus.total or 0, taken[node.name])))
            if taken is not None and node.gpus.used is None
            else node
            for node in nodes
        ]

    def node(self, name: str, fields: Fields) -> Node:
        return torque_node(name, fields)

    def nodes(self) -> Records:
        return self.listed_nodes(NODES)

    def named_nodes(self, names: Sequence[str]) -> Records:
        """One call for each: pbsnodes prints nothing if one of several names is unknown."""
        calls = [Call(narrowed(NODES.name, [name]), (*NODES.argv, name)) for name in names]
        if len(calls) > _NAMED_AT_MOST:
            calls = [NODES._replace(name=narrowed(NODES.name, names))]
        self.client.source.start(calls)
        return (node for call in calls for node in self.listed_nodes(call))
