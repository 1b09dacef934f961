# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a scheduler's reader answers."""

from typing import Any, Collection, Iterator, List, Mapping, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, host_reader, rule_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, job_ids, records
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources

PROBE_S = 15


class Probe(NamedTuple):
    controllers: Sequence[records.Controller]
    error: Optional[errors.SchedulerError] = None  # why no controller answers
    undecided: bool = False  # the error does not prove that none would


class Reader:
    """Turns one scheduler's answers into records. It lives for one snapshot.

    A reader overrides what its scheduler has. Every method may raise SchedulerError.
    """

    tells_boot_time = False
    repeats_ids = False  # several servers give out the same job numbers
    why_partial = (  # the warning for a view that lacks some jobs
        "The scheduler hides other users' jobs from this user. "
        "Use `become: true` to see them all or, with `backend: rest`, the token of an operator."
    )
    more_rights = "Use `become: true`."  # advice for a user from whom something is hidden

    def __init__(self, source: sources.Source, notes: asking.Notes) -> None:
        self.source = source
        self.notes = notes

    def probe(self) -> Probe:
        """The cheapest call that shows whether a controller answers, limited to PROBE_S."""
        raise errors.Unsupported("say whether its controller answers")

    def require_controller(self) -> None:
        error = self.probe().error
        if error:
            raise error

    def prepare(self, needs: Collection[str]) -> None:
        """Start the calls behind these sections, so that they overlap. The methods below work without this too."""

    def host(self, node_name: Optional[str]) -> host_reader.HostReader:
        """`node_name` picks one of several nodes that share this machine."""
        return host_reader.HostReader()

    def rules(self) -> rule_reader.RuleReader:
        return rule_reader.RuleReader()

    def identity(self) -> records.Identity:
        return records.Identity()

    def diag(self) -> records.Data:
        raise errors.Unsupported("give diagnostics")

    def config(self) -> records.Data:
        raise errors.Unsupported("show its settings")

    def queues(self, query: records.Query) -> List[records.Queue]:
        raise errors.Unsupported("list queues")

    def settings_of(self, found: Sequence[records.Queue]) -> Mapping[str, Optional[Mapping[str, Any]]]:
        """For each queue, the settings that only a person changes."""
        return {queue.name: queue.settings for queue in found}

    def refusals(self, members: Mapping[str, Sequence[records.Node]]) -> Mapping[str, str]:
        """For each open queue whose settings let no ordinary job of an ordinary user run, a few words on the cause.

        `members` has the nodes of each queue, as far as they were listed.
        """
        return {}

    def instances(self, query: records.Query) -> Optional[List[records.Instance]]:
        """The queue instances, or None where an instance is simply a node that names the queue."""
        return None

    def nodes(self, query: records.Query) -> List[records.Node]:
        raise errors.Unsupported("list nodes")

    def named_nodes(self, names: Sequence[str]) -> List[records.Node]:
        """At least the nodes of these names or hosts, if possible without listing all. No name starts with a dash."""
        return self.nodes(records.Query())

    def jobs(self, query: records.Query) -> Iterator[records.Job]:
        """Finished jobs may be left out only if `query.states` is given and lacks completed and crossrun."""
        raise errors.Unsupported("list jobs")

    def detailed(self, found: Sequence[records.Job]) -> List[records.Job]:
        """The jobs that job_info returns, with the fields that are too costly to get for all that `jobs` delivered."""
        return list(found)

    def why_unseen(self, job: job_ids.JobKey) -> Optional[str]:
        """Why this job could be running although `jobs` does not list it, even to an admin."""
        return None

    def last_end_at(self) -> Optional[int]:
        """When a job last ended, where `jobs` can't tell. It is asked only while nothing runs and jobs wait."""
        return None

    def job_limit(self, census: records.JobCensus) -> Optional[records.JobLimit]:
        """None where there is no limit. Where it can't be read, its `maximum` is None."""
        return None

    def reservations(self) -> List[records.Reservation]:
        raise errors.Unsupported("list reservations")

    def ask_skipped(self) -> None:
        """Make the calls that this task could skip, but another question about the same jobs would need."""
