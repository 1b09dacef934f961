# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a health check is, and what it sees."""

import abc
from typing import Any, Callable, Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, TypeVar, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._model import policy, records, snapshot, wording

STATUSES = ("ok", "warning", "unknown", "critical")

NOT_JUDGED = "This was not judged, because the scheduler's controller is unreachable."
HIDDEN_JOBS = "Other users' jobs may be hidden from the user who gathered the facts."
ONLY_COUNTED = "There are more jobs than `rest_max_jobs`, so they were only counted. Raise it, or use `backend: cli`."
_Value = TypeVar("_Value")


class Unknown(Exception):
    """The facts can't tell. The message says what is missing."""


class LeftOut(Unknown):
    """The section was gathered and judged, but hpc_diag left it out of its result."""


class NotApplicable(Exception):
    """There is nothing to judge. The message says why."""


class Finding(NamedTuple):
    status: str
    message: str
    advice: str
    value: object = None
    threshold: Optional[float] = None
    hostlist: Optional[str] = None
    remedy: Optional[str] = None


class Advisor(abc.ABC):
    """Puts advice into the words and the commands of the facts' scheduler."""

    @abc.abstractmethod
    def command(self, purpose: str, names: Sequence[str]) -> Optional[str]:
        """For the first few names, or hostlists where the purpose ends in `nodes`. None where none is safe."""

    @abc.abstractmethod
    def return_nodes(self, groups: Sequence[records.NodeGroup], all_out: Sequence[records.NodeGroup]) -> str:
        """Sentences on how to get these groups back into service. `all_out` also has those that are waived."""

    @abc.abstractmethod
    def drain_nodes(self, names: Sequence[str]) -> str:
        """A sentence on how to take these nodes out of service."""


def node_group(row: snapshot.UnavailableNodes) -> records.NodeGroup:
    conditions = None if row["conditions"] is None else frozenset(row["conditions"])
    return records.NodeGroup(
        hostlist=row["hostlist"],
        size=row["count"],
        reason=None if "old_reason" in (conditions or ()) else row["reason"],
        state="not responding" if "not_responding" in (conditions or ()) else row["state"],
        hosts=row["parts"] or {},
        conditions=conditions,
        claim=cast(Optional[Mapping[str, Optional[str]]], row["claim"]),
        drained_queues=row["drained_queues"] or (),
        by_admin=row["out_by"] == "admin",
        since_at=None if "old_reason" in (conditions or ()) else row["reason_at"],
    )


class Evidence(NamedTuple):
    """One check's view of a snapshot. What it asks for and the facts don't tell makes the check unknown."""

    facts: snapshot.Snapshot
    defaults: policy.Thresholds
    thresholds: policy.Thresholds  # the policy's
    expect: policy.Expectations
    # Checks pass what they would blame through these two, which hold back what the policy waives.
    unwaived_nodes: Callable[[Iterable[records.NodeGroup]], Sequence[records.NodeGroup]]
    unwaived_queue: Callable[[str, Optional[str]], bool]  # a queue's name and the reason
    may_waive_nodes: bool
    advisor: Advisor

    def with_command(self, purpose: str, names: Sequence[str] = ()) -> str:
        """To stand after a verb in advice, such as "Resume them". Empty where the scheduler has no such command."""
        command = self.advisor.command(purpose, names)
        return f" with `{command}`" if command else ""

    def known(self, value: Optional[_Value], path: str) -> _Value:
        """The fact at a dotted path, without which the check is unknown."""
        if value is None:
            error = self.facts.get("errors", {}).get(path.partition(".")[0])
            raise Unknown(error["message"] if error else f"The facts don't tell {path}.")
        return value

    def nodes_in_service(self) -> Optional[int]:
        """The number of nodes that need no person. It is None where the nodes were not read."""
        nodes = self.facts.get("nodes")
        if not nodes:
            return None
        return nodes["total"] - sum(nodes["by_state"][state] for state in records.NEEDS_A_PERSON_STATES)

    def require_controller(self) -> None:
        if self.scheduler["reachable"] is False:
            raise Unknown(NOT_JUDGED if self.scheduler["type"] else self.get("errors.scheduler.message", NOT_JUDGED))

    @property
    def scheduler(self) -> snapshot.SchedulerSection:
        return self.facts["scheduler"]

    @property
    def nodes(self) -> snapshot.NodesSection:
        return self.known(self.facts.get("nodes"), "nodes")

    @property
    def queues(self) -> Dict[str, snapshot.QueueFacts]:
        return self.known(self.facts.get("queues"), "queues")

    @property
    def jobs(self) -> snapshot.JobsSection:
        return self.known(self.facts.get("jobs"), "jobs")

    @property
    def unavailable_nodes(self) -> List[records.NodeGroup]:
        return [node_group(row) for row in self.known(self.nodes["unavailable"], "nodes.unavailable")]

    def get(self, path: str, default: Any = None) -> Any:
        """The value at a dotted path. It serves `diag` and `config`, whose keys are each scheduler's own."""
        if path.partition(".")[0] not in self.facts:
            raise LeftOut(f"These facts lack {path.partition('.')[0]}.")
        value: Any = self.facts
        for key in path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        return default if value is None else value

    def need(self, path: str) -> Any:
        return self.known(self.get(path), path)

    def limit(self, name: str) -> float:
        """A threshold other than `warning` and `critical`, which alone can be turned off."""
        return self.thresholds.get(name, self.defaults[name]) or 0

    def defaulting(self, **limits: float) -> "Evidence":
        """The same evidence, with default thresholds from the cluster's own configuration."""
        return self._replace(defaults={**self.defaults, **limits})

    def grade(self, value: float, message: str, advice: str) -> List[Finding]:
        """A finding if the value has reached the `critical` or the `warning` limit."""
        for status in ("critical", "warning"):
            limit = self.thresholds.get(status, self.defaults.get(status))
            if limit is not None and value >= limit:
                return [Finding(status, message, advice, value=round(value, 4), threshold=limit)]
        return []


class Check(NamedTuple):
    id: str
    sections: Sequence[str]  # it is skipped unless all were asked for, and unknown if one could not be read
    judge: Callable[[Evidence], Iterable[Finding]]
    limits: Mapping[str, Optional[float]] = {}
    shares: Sequence[str] = ()  # the limits that run from 0 to 1
    judges_counts: bool = False  # others that need `jobs` are unknown where the jobs were only counted


def problem_check(check_id: str, problem: str, predicate: str, advice: str) -> Check:
    """Fires on the jobs that the snapshot lists under one of its `problems`. `advice` has `{show}` and `{remedy}`."""

    def judge(evidence: Evidence) -> Iterable[Finding]:
        jobs = evidence.known(evidence.jobs["problems"].get(problem), f"jobs.problems.{problem}")
        evidence.known(jobs["count"], f"jobs.problems.{problem}.count")
        message = f"{wording.plural(jobs['count'], 'job')} {predicate}: {wording.some_of(jobs['ids'])}"
        first = ", ".join(filter(None, (jobs["user"], jobs["reason"] and wording.one_line(jobs["reason"])[:80])))
        message += f" ({'the first: ' * (len(jobs['ids']) > 1)}{first})" if first else ""
        commands = {
            "show": evidence.with_command("show_job", jobs["ids"]),
            "remedy": evidence.with_command("release_jobs", jobs["ids"]),
        }
        return evidence.grade(jobs["count"], message, advice.format(**commands)) if jobs["count"] else []

    return Check(check_id, ("jobs",), judge, {"warning": 1, "critical": None})
