"""One snapshot of a cluster: each section read once, and null with its cause where it can't be."""

from typing import Callable, Dict, Iterable, List, NamedTuple, Optional, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import Session
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.subset import SECTIONS, Subset, read_subset
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Adapter, Probe
from ansible_collections.hpc.scheduler.plugins.module_utils._model.caps import capped, capped_hostlist, capped_tables
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import SchedulerError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import NodeIndex, same_host, spellings
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data, Identity, Job, Node, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.jobs import JobTally
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import (
    node_record,
    nodes_section,
    with_job_counts,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.queues import members_by_queue, queue_record

SCHEMA = 1
PARTIAL_VIEW = "The scheduler hides other users' jobs from this user. Use `become: true` to see them all."

_Value = TypeVar("_Value")


class Request(NamedTuple):
    subset: Optional[Subset]  # None: by this host's part in the cluster
    max_items: int = 20
    node_name: Optional[str] = None
    other_hosts: Sequence[str] = ()


class Snapshot(NamedTuple):
    facts: Data
    host_nodes: Dict[str, Optional[Data]]  # the node record of each of `other_hosts`
    warnings: List[str]


def blank_facts(now: int) -> Data:
    """The snapshot of a host without a scheduler."""
    scheduler = dict.fromkeys(("type", "backend", "reachable", *Identity._fields))
    return {
        "schema": SCHEMA,
        "collected_at": now,
        "gathered": ["scheduler"],
        **dict.fromkeys(SECTIONS),
        "scheduler": {**scheduler, "controllers": []},
        "reservations_count": None,
        "errors": {},
    }


def tally_jobs(adapter: Adapter, jobs: Iterable[Job], max_items: int) -> JobTally:
    tally = JobTally(jobs, adapter.source.now, max_items)
    if tally.unknown_states:
        adapter.warnings.append(unknown_states_warning(tally.unknown_states))
    return tally


def unknown_states_warning(states: Iterable[str]) -> str:
    return f"Jobs in the state {', '.join(map(excerpt, sorted(states)[:5]))} are counted as unknown."


class _Gathering:
    def __init__(self, session: Session, request: Request) -> None:
        self.adapter = session.adapter
        self.request = request
        self.facts = blank_facts(self.adapter.source.now)
        self.errors: Dict[str, SchedulerError] = {}
        self.host_nodes: Dict[str, Optional[Data]] = dict.fromkeys(request.other_hosts)
        self._named: Optional[List[Node]] = None
        self.host_names = self.adapter.source.host_names()
        self.own_names = [request.node_name] if request.node_name else self.host_names

    def attempt(self, section: str, read: Callable[[], _Value]) -> Optional[_Value]:
        if section not in self.errors:
            try:
                return read()
            except SchedulerError as error:
                self.errors[section] = error
        return None

    def named_nodes(self) -> Optional[List[Node]]:
        names = spellings([*self.own_names, *self.request.other_hosts])
        if self._named is None:
            self._named = self.attempt("node", lambda: self.adapter.named_nodes(names) if names else [])
        return self._named

    def default_subset(self, probe: Probe) -> Subset:
        """Thousands of compute nodes that gather facts must not each list every job."""
        hosts = [controller.host for controller in probe.controllers]
        if probe.error or not self.host_names or any(same_host(one, two) for one in hosts for two in self.host_names):
            return read_subset([])
        nodes = self.named_nodes()
        is_no_node = nodes is not None and NodeIndex(nodes).find(self.own_names) is None
        return read_subset([] if is_no_node or (nodes is None and self.errors["node"].kind == "absent") else ["min"])

    def read(self, subset: Subset) -> None:
        """Small answers first: the long listings are still being made meanwhile."""
        adapter, facts, cap = self.adapter, self.facts, self.request.max_items
        wanted = subset.sections
        needs = (wanted | {"nodes", "jobs"} if "queues" in wanted else wanted) - subset.refused
        adapter.prepare(needs)
        facts["scheduler"].update((self.attempt("scheduler", adapter.identity) or Identity())._asdict())
        if "config" in wanted:
            facts["config"] = self.attempt("config", adapter.config)
        if "diag" in wanted:
            facts["diag"] = self.attempt("diag", lambda: capped_tables(adapter.diag(), cap))
        if "reservations" in wanted:
            self.attempt("reservations", self.read_reservations)
        nodes = self.attempt("nodes", lambda: adapter.nodes(Query())) if "nodes" in needs else None
        queues = self.attempt("queues", lambda: adapter.queues(Query())) if "queues" in wanted else None
        candidates = self.named_nodes() if nodes is None and "node" in wanted else None
        jobs = (
            self.attempt("jobs", lambda: tally_jobs(adapter, adapter.jobs(Query()), cap)) if "jobs" in needs else None
        )
        on_node = jobs.on_node if jobs and not facts["scheduler"]["partial_view"] else None
        if jobs and "jobs" in wanted:
            facts["jobs"] = self.attempt("jobs", lambda: jobs.section(adapter.job_limit()))
        if nodes is not None:
            nodes = with_job_counts(nodes, on_node)
            self.errors.pop("node", None)
            if "nodes" in wanted:
                facts["nodes"] = nodes_section(nodes, cap)
        if queues is not None:
            members = None if nodes is None else members_by_queue(nodes)
            facts["queues"] = {
                queue.name: queue_record(queue, None if members is None else members[queue.name], jobs)
                for queue in queues
            }
        if "node" in wanted:
            self.find_hosts(NodeIndex(nodes or with_job_counts(candidates or (), on_node)))
        if "usage" in wanted:
            from ansible_collections.hpc.scheduler.plugins.module_utils._collect.usage import usage_section

            facts["usage"] = self.attempt("usage", lambda: usage_section(adapter, cap))

    def read_reservations(self) -> None:
        cap = self.request.max_items
        reservations = sorted(self.adapter.reservations(), key=lambda item: (item.starts_at or 0, item.name))
        self.facts["reservations_count"] = len(reservations)
        self.facts["reservations"] = [
            {
                "name": item.name,
                "hostlist": None if item.nodes is None else capped_hostlist(item.nodes, cap),
                "node_count": None if item.nodes is None else len(item.nodes),
                "starts_at": item.starts_at,
                "ends_at": item.ends_at,
                "maintenance": item.maintenance,
            }
            for item in capped(reservations, cap)
        ]

    def find_hosts(self, index: NodeIndex) -> None:
        def record(names: Sequence[str]) -> Optional[Data]:
            node = index.find(names)
            return node_record(node) if node else None

        self.facts["node"] = record(self.own_names)
        self.host_nodes = {host: record([host]) for host in self.request.other_hosts}
        if self.request.node_name and not self.facts["node"] and "node" not in self.errors:
            self.adapter.warnings.append(f"The scheduler has no node {excerpt(self.request.node_name)} (`node_name`).")

    def warnings(self) -> List[str]:
        lost: Dict[str, List[str]] = {}
        for section, error in self.errors.items():
            lost.setdefault(str(error), []).append(section)
        told = [f"Could not read {', '.join(sections)}: {message}" for message, sections in lost.items()]
        if self.facts["scheduler"]["partial_view"] and "jobs" in self.facts["gathered"]:
            told.append(PARTIAL_VIEW)
        return told + self.adapter.warnings


def take_snapshot(session: Session, request: Request) -> Snapshot:
    gathering = _Gathering(session, request)
    facts = gathering.facts
    probe = probed(session.adapter)
    subset = request.subset or gathering.default_subset(probe)
    facts["gathered"] = [section for section in SECTIONS if section in subset.sections]
    facts["scheduler"].update(
        type=session.scheduler.name,
        backend=session.backend,
        reachable=None if probe.error and probe.error.kind == "absent" else probe.error is None,
        controllers=[dict(controller._asdict()) for controller in probe.controllers],
    )
    if probe.error:
        gathering.errors = dict.fromkeys(facts["gathered"], probe.error)
    else:
        gathering.read(subset)
    facts["errors"] = {name: {"kind": error.kind, "message": str(error)} for name, error in gathering.errors.items()}
    return Snapshot(facts, gathering.host_nodes, gathering.warnings())


def probed(adapter: Adapter) -> Probe:
    try:
        return adapter.probe()
    except SchedulerError as error:
        return Probe((), error)
