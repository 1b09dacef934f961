"""Torque: which call answers what."""

import collections
import re
from typing import Counter, List, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import PROBE_S
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import ParseError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    Data,
    JobLimit,
    Node,
    Query,
    Reservation,
    Use,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.entry import torque_home
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.listing import text_jobs, xml_jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.streams import scrub_xml
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import jobs, resources, server
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.nodes import torque_node
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.reader import PbsAdapter, Records
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.host import Host
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import Call, narrowed

JOBS = Call("jobs.xml", ("qstat", "-x", "-t"), scrub_xml)
JOB_TABLE = Call("job-table.txt", ("qstat",))
TRANSIT = Call("transit.xml", ("qstat", "-x"), scrub_xml)
GPU_JOBS = JOBS._replace(name="gpu-jobs.xml")
NODES = Call("nodes.xml", ("pbsnodes", "-x"))

_NAMED_AT_MOST = 4


class TorqueAdapter(PbsAdapter):
    dialect = jobs.TORQUE
    server_call = Call("server.txt", ("qstat", "-Bf", "-1"), limit_s=PROBE_S)
    queues_call = Call("queues.txt", ("qstat", "-Qf", "-1"))

    def calls(self, need: str) -> Sequence[Call]:
        return {"jobs": [JOBS, JOB_TABLE], "nodes": [NODES]}.get(need, [])

    def home(self, host: Host) -> str:
        return torque_home(host)

    def diag(self) -> Data:
        """The server knows nothing of its scheduler."""
        return {**server.statistics(self.server()), "schedulers": None, "schedulers_count": None}

    def job_limit(self) -> Optional[JobLimit]:
        """Torque limits only queues and users."""
        return None

    def reservations(self) -> List[Reservation]:
        """Those of Maui and Moab are unknown to the server."""
        return []

    def _saved_as_text(self, call: Call) -> Optional[Call]:
        text = Call(call.name.replace(".xml", ".txt"), ())
        return text if self.source.holds(text.name) and not self.source.holds(call.name) else None

    def _listed(self, call: Call, detail: bool) -> Records:
        text = self._saved_as_text(call)
        return text_jobs(self.ask(text), detail) if text else xml_jobs(self.ask(call), detail)

    def _in_transit(self, detail: bool) -> Records:
        """-t leaves them out, and so do the server's counts. The cheap plain table shows if there are any."""
        try:
            if sum(bool(re.search(r" T +\S+ *$", line)) for line in self.ask(JOB_TABLE).lines()):
                yield from (job for job in self._listed(TRANSIT, detail) if job[1]["job_state"] == "T")
        except SchedulerError as error:
            if error.kind != "absent":
                self.warnings.append(f"Jobs in transit to another server may be missing: {error}")

    def listing(self, query: Query) -> Records:
        moving: Set[str] = set()
        for job_id, fields in self._listed(JOBS, query.detail):
            if fields["job_state"] == "T":
                moving.add(job_id)
            yield job_id, fields
        if not query.states or "transit" in query.states:
            yield from (job for job in self._in_transit(query.detail) if job[0] not in moving)

    def _node_records(self, call: Call) -> Records:
        from ansible_collections.hpc.scheduler.plugins.module_utils._transport.xml_stream import elements

        text = self._saved_as_text(call)
        if text:
            yield from stanzas.stanzas(self.ask(text), stanzas.NODES)
            return
        reply = self.ask(call)
        for element, _parent in elements(reply, ["Data"], ["Node"], may_be_empty=True):
            fields = {child.tag: (child.text or "").strip() for child in element}
            if not fields.get("name"):
                raise ParseError(f"{reply.label} is damaged: it has a node without a name.")
            yield fields["name"], fields

    def _gpus_taken(self) -> Counter[str]:
        taken: Counter[str] = collections.Counter()
        recorded = self.source.lacks(GPU_JOBS.name)
        for _job_id, fields in self._listed(JOBS if recorded else GPU_JOBS, False):
            if "exec_gpus" in fields and fields["job_state"] in ("R", "S", "E"):
                for name, count in resources.placement({"exec_host": fields["exec_gpus"]}):
                    taken[name.rpartition("-gpu")[0]] += count
        return taken

    def nodes(self, query: Query) -> List[Node]:
        nodes = self.read_nodes(self._node_records(NODES), torque_node, query)
        if all(node.gpus.used is not None for node in nodes) or self.hides_jobs():
            return nodes
        taken = self.optional("which GPUs are in use", self._gpus_taken)
        return [
            node._replace(gpus=Use(node.gpus.total, min(node.gpus.total or 0, taken[node.name])))
            if taken is not None and node.gpus.used is None
            else node
            for node in nodes
        ]

    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        """One call for each: pbsnodes prints nothing if one of several names is unknown."""
        calls = [Call(narrowed(NODES.name, [name]), (*NODES.argv, name)) for name in names]
        if self.source.replaying and not all(self.source.holds(call.name) for call in calls):
            return self.nodes(Query())
        calls = calls if len(calls) <= _NAMED_AT_MOST else [NODES]
        self.source.start(calls)
        return self.read_nodes((node for call in calls for node in self._node_records(call)), torque_node, Query())
