"""A whole scheduler, as docs/contributing.md describes one. Its one command, `toyq`, prints a table."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import Notes
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import Check, Finding
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.commands import Commands, Fault
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.entry import Scheduler
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import PROBE_S, Probe, Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Controller, Identity, Job, Node, Use
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import epoch, integer
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Call
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Installation

PING = Call("ping.txt", ("toyq", "ping"), limit_s=PROBE_S)
NODES = Call("nodes.txt", ("toyq", "nodes"))
JOBS = Call("jobs.txt", ("toyq", "jobs"))

NODE_STATES = {"free": "idle", "busy": "allocated", "broken": "down"}
JOB_STATES = {"R": "running", "W": "queued"}


class ToyReader(Reader):
    def __init__(self, source, backend):
        super().__init__(source, Notes())
        self._commands = Commands(source, [Fault("no daemon", "unreachable", "Start toyd.")])

    def _rows(self, call):
        return (line.split() for line in self._commands.ask(call).lines())

    def probe(self):
        return Probe([Controller(host, True) for (host,) in self._rows(PING)])

    def identity(self):
        return Identity(cluster="playground", partial_view=False, scheduling=True)

    def nodes(self, query):
        return [
            Node(name=name, state=NODE_STATES.get(state, "unknown"), cpus=Use(integer(cpus), None))
            for name, state, cpus in self._rows(NODES)
        ]

    def jobs(self, query):
        for job_id, letter, user, submitted, *nodes in self._rows(JOBS):
            state = JOB_STATES.get(letter, "unknown")
            yield Job(id=job_id, state=state, native_state=letter, user=user, nodes=nodes, since_at=epoch(submitted))


def too_small(evidence):
    if evidence.nodes["total"] < evidence.limit("min_nodes"):
        yield Finding("warning", "toyd needs company", "Add a node.")


def detect(host, backend):
    folders = host.folders_with("toyq")
    return Installation(folders=folders, env=host.env, configured=True) if folders else None


TOY = Scheduler(
    name="toy",
    detect=detect,
    reader=ToyReader,
    checks=lambda: [Check("toy_too_small", ("nodes",), too_small, {"min_nodes": 2})],
)
