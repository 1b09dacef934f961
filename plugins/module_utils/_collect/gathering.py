# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the sections of one snapshot share: the request, the facts so far, and listings that are read only once."""

from typing import Callable, Dict, FrozenSet, Iterable, List, NamedTuple, Optional, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import host as collect_host, job_counts
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import (
    accounting as accounting_contract,
    asking,
    readers,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, host_names, policy, records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import jobs as job_summary, nodes as node_summary

_Value = TypeVar("_Value")


class Subset(NamedTuple):
    sections: FrozenSet[str]
    refused: FrozenSet[str]  # excluded by name: not even read to complete another section


class Request(NamedTuple):
    subset: Optional[Subset]  # None: by this host's part in the cluster
    node_name: Optional[str] = None
    other_hosts: Sequence[str] = ()
    mounts: Sequence[str] = ()
    commands: Sequence[policy.HostCommand] = ()


class Gathering:
    """A listing is None where no section needs it, or where it failed: `errors` then has the cause."""

    def __init__(self, reader: readers.Reader, accounting: accounting_contract.Accounting, request: Request) -> None:
        self.accounting = accounting
        self.reader = reader
        self.request = request
        self.needs: FrozenSet[str] = frozenset()
        self.facts = snapshot.blank_snapshot(reader.source.now)
        self.errors: Dict[str, errors.SchedulerError] = {}
        self.host_nodes: Dict[str, Optional[snapshot.NodeFacts]] = dict.fromkeys(request.other_hosts)
        self.controller_error: Optional[errors.SchedulerError] = None
        self.host_names = reader.source.host_names()
        self.own_names = [request.node_name] if request.node_name else self.host_names

    def attempt(self, section: str, read: Callable[[], _Value]) -> Optional[_Value]:
        try:
            return read()
        except errors.SchedulerError as error:
            self.errors[section] = error
            return None

    @asking.asked_once
    def host(self) -> collect_host.HostGathering:
        return collect_host.HostGathering(
            self.reader.source, self.reader.host, self.request.node_name, self.request.mounts, self.request.commands
        )

    @asking.asked_once
    def named_nodes(self) -> Optional[List[records.Node]]:
        """The nodes of this host and of the request's other hosts."""
        names = host_names.spellings([*self.own_names, *self.request.other_hosts])
        return self.attempt("node", lambda: self.reader.named_nodes(names) if names else [])

    @asking.asked_once
    def listed_nodes(self) -> Optional[List[records.Node]]:
        return self.attempt("nodes", lambda: self.reader.nodes(records.Query())) if "nodes" in self.needs else None

    @asking.asked_once
    def jobs(self) -> Optional[job_summary.JobTally]:
        if "jobs" not in self.needs:
            return None
        return self.attempt("jobs", lambda: job_counts.tally_jobs(self.reader, self.reader.jobs(records.Query())))

    @asking.asked_once
    def queues(self) -> List[records.Queue]:
        return self.reader.queues(records.Query())

    def counted(self, nodes: Iterable[records.Node]) -> List[records.Node]:
        jobs = self.jobs()
        return node_summary.with_job_counts(
            nodes, jobs.on_node if jobs and not self.facts["scheduler"]["partial_view"] else None
        )

    @asking.asked_once
    def nodes(self) -> Optional[List[records.Node]]:
        """All nodes, each with its job count."""
        nodes = self.listed_nodes()
        return None if nodes is None else self.counted(nodes)
