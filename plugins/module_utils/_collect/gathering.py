# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the sections of one snapshot share: the request, the facts so far, and listings that are read only once."""

from typing import Callable, Dict, FrozenSet, Iterable, List, NamedTuple, Optional, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.host import HostGathering
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import tally_jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import asked_once
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import spellings
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Node, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import NodeFacts, blank_snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.jobs import JobTally
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import with_job_counts

_Value = TypeVar("_Value")


class Subset(NamedTuple):
    sections: FrozenSet[str]
    refused: FrozenSet[str]  # excluded by name: not even read to complete another section


class Request(NamedTuple):
    subset: Optional[Subset]  # None: by this host's part in the cluster
    node_name: Optional[str] = None
    other_hosts: Sequence[str] = ()
    mounts: Sequence[str] = ()


class Gathering:
    """A listing is None where no section needs it, or where it failed: `errors` then has the cause."""

    def __init__(self, reader: Reader, request: Request) -> None:
        self.reader = reader
        self.request = request
        self.needs: FrozenSet[str] = frozenset()
        self.facts = blank_snapshot(reader.source.now)
        self.errors: Dict[str, SchedulerError] = {}
        self.host_nodes: Dict[str, Optional[NodeFacts]] = dict.fromkeys(request.other_hosts)
        self.controller_error: Optional[SchedulerError] = None
        self.host_names = reader.source.host_names()
        self.own_names = [request.node_name] if request.node_name else self.host_names

    def attempt(self, section: str, read: Callable[[], _Value]) -> Optional[_Value]:
        try:
            return read()
        except SchedulerError as error:
            self.errors[section] = error
            return None

    @asked_once
    def host(self) -> HostGathering:
        return HostGathering(self.reader, self.request.node_name, self.request.mounts)

    @asked_once
    def named_nodes(self) -> Optional[List[Node]]:
        """Those of this host and of the request's other hosts."""
        names = spellings([*self.own_names, *self.request.other_hosts])
        return self.attempt("node", lambda: self.reader.named_nodes(names) if names else [])

    @asked_once
    def listed_nodes(self) -> Optional[List[Node]]:
        return self.attempt("nodes", lambda: self.reader.nodes(Query())) if "nodes" in self.needs else None

    @asked_once
    def jobs(self) -> Optional[JobTally]:
        if "jobs" not in self.needs:
            return None
        return self.attempt("jobs", lambda: tally_jobs(self.reader, self.reader.jobs(Query())))

    def counted(self, nodes: Iterable[Node]) -> List[Node]:
        jobs = self.jobs()
        return with_job_counts(nodes, jobs.on_node if jobs and not self.facts["scheduler"]["partial_view"] else None)

    @asked_once
    def nodes(self) -> Optional[List[Node]]:
        """With their job counts."""
        nodes = self.listed_nodes()
        return None if nodes is None else self.counted(nodes)
