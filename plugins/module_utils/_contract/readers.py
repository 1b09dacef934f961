# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a scheduler's reader answers."""

from typing import Collection, Iterable, Iterator, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import Notes
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.host_reader import HostReader
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.rule_reader import RuleReader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import SchedulerError, Unsupported
from ansible_collections.hpc.scheduler.plugins.module_utils._model.job_ids import JobId
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    Controller,
    Data,
    Ending,
    Identity,
    Instance,
    Job,
    JobCensus,
    JobLimit,
    Node,
    Query,
    Queue,
    Reservation,
    Run,
    Window,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.sources import Source

PROBE_S = 15


class Probe(NamedTuple):
    controllers: Sequence[Controller]
    error: Optional[SchedulerError] = None  # why no controller answers
    undecided: bool = False  # the error does not prove that none would


class Reader:
    """Turns one scheduler's answers into records. It lives for one snapshot.

    A reader overrides what its scheduler has. Every method may raise SchedulerError.
    """

    tells_boot_time = False
    more_rights = "Use `become: true`."  # advice for a user from whom something is hidden

    def __init__(self, source: Source, notes: Notes) -> None:
        self.source = source
        self.notes = notes

    def probe(self) -> Probe:
        """The cheapest call that shows whether a controller answers, limited to PROBE_S."""
        raise Unsupported("say whether its controller answers")

    def prepare(self, needs: Collection[str]) -> None:
        """Start the calls behind these sections, so that they overlap. The methods below work without this too."""

    def host(self, node_name: Optional[str]) -> HostReader:
        """`node_name` picks one of several nodes that share this machine."""
        return HostReader()

    def rules(self) -> RuleReader:
        return RuleReader()

    def identity(self) -> Identity:
        return Identity()

    def diag(self) -> Data:
        raise Unsupported("give diagnostics")

    def config(self) -> Data:
        raise Unsupported("show its settings")

    def queues(self, query: Query) -> List[Queue]:
        raise Unsupported("list queues")

    def instances(self, query: Query) -> Optional[List[Instance]]:
        """None where an instance is simply a node that names the queue."""
        return None

    def nodes(self, query: Query) -> List[Node]:
        raise Unsupported("list nodes")

    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        """At least the nodes of these names or hosts, if possible without listing all. No name starts with a dash."""
        return self.nodes(Query())

    def jobs(self, query: Query) -> Iterator[Job]:
        """Finished jobs may be left out only if `query.states` is given and lacks completed and crossrun."""
        raise Unsupported("list jobs")

    def detailed(self, found: Sequence[Job]) -> List[Job]:
        """The jobs that job_info returns, with the fields that are too costly to get for all that `jobs` delivered."""
        return list(found)

    def endings(self, ids: Sequence[JobId]) -> Iterable[Ending]:
        """What accounting tells of these jobs, which `jobs` does not list or lists without an outcome."""
        return ()

    def why_unseen(self, job: JobId) -> Optional[str]:
        """Why this job could be running although `jobs` does not list it, even to an admin."""
        return None

    def last_end_at(self) -> Optional[int]:
        """When a job last ended, where `jobs` can't tell. It is asked only while nothing runs and jobs wait."""
        return None

    def job_limit(self, census: JobCensus) -> Optional[JobLimit]:
        """None where there is no limit. Where it can't be read, its `maximum` is None."""
        return None

    def reservations(self) -> List[Reservation]:
        raise Unsupported("list reservations")

    def running_usage(self) -> Iterator[Run]:
        raise Unsupported("tell what running jobs have used")

    def finished_usage(self, window: Window) -> Iterator[Run]:
        """Called without a probe: accounting can outlive the controller."""
        raise Unsupported("tell what finished jobs have used")

    def recent_runs(self, window: Window) -> Iterator[Run]:
        """The runs that have just ended, to find nodes that fail their jobs. What they used may be left out."""
        return self.finished_usage(window)

    def ask_skipped(self) -> None:
        """Make the calls that this task could skip, but another question about the same jobs would need."""
