"""What scheduler_wait waits for. Each condition asks only for what it needs, and says what is still missing."""

from typing import Dict, List, Optional, Sequence, Set, Union

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.gathering import Request
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import jobs_on_nodes
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import Session
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.snapshot import take_snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.subset import read_subset
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import fails, judge
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, job_ids
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import fits, host_patterns, spellings
from ansible_collections.hpc.scheduler.plugins.module_utils._model.patterns import is_glob
from ansible_collections.hpc.scheduler.plugins.module_utils._model.policy import Policy
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Node, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import node_index, with_job_counts


def _require_whole_view(reader: Reader, what: str) -> None:
    if reader.identity().partial_view:
        raise InputError(f"{what} can't be known here: other users' jobs are hidden. Use `become: true`.")


class NodeCondition:
    def __init__(self, given: Sequence[str], states: Sequence[str], empty: bool, booted_after: Optional[int]) -> None:
        self._patterns = host_patterns(given)
        self._states = states
        self._empty = empty
        self._booted_after = booted_after
        self._all_existed = False
        if not self._patterns:
            raise InputError("`nodes` names no node. Give at least one.")

    def _find(self, reader: Reader) -> Dict[str, List[Node]]:
        if any(map(is_glob, self._patterns)):
            nodes = reader.nodes(Query())
        else:
            names = spellings(self._patterns)
            nodes = reader.named_nodes(names) if names else []
        index = node_index(nodes)
        found: Dict[str, List[Node]] = {}
        for pattern in self._patterns:
            node = index.find([pattern])
            found[pattern] = (
                [node] if node else [each for each in nodes if is_glob(pattern) and fits(each.name, pattern)]
            )
        return found

    def _shortfall(self, node: Node) -> Optional[str]:
        if self._states and node.state not in self._states:
            return node.state
        if self._empty and node.job_count:
            return "has jobs"
        if self._booted_after is not None and (node.boot_at or 0) <= self._booted_after:
            return "not rebooted"
        return None

    def unmet(self, session: Session) -> List[str]:
        reader = session.reader
        if self._booted_after is not None and not reader.tells_boot_time:
            raise InputError("This scheduler does not tell when a node booted. Remove `booted_after`.")
        if self._empty:
            _require_whole_view(reader, "Whether nodes are empty")
        found = self._find(reader)
        absent = [pattern for pattern, matches in found.items() if not matches]
        if absent and not self._all_existed:
            raise InputError(f"The scheduler has no node {listed(absent)}. Check `nodes`.")
        self._all_existed = True
        nodes = list({node.name: node for matches in found.values() for node in matches}.values())
        # A suspended job may show in no node's own record.
        if self._empty or ("drained" in self._states and not any(map(self._shortfall, nodes))):
            nodes = with_job_counts(nodes, jobs_on_nodes(reader))
        groups: Dict[Optional[str], List[str]] = {"no longer listed": absent}
        for node in nodes:
            groups.setdefault(self._shortfall(node), []).append(node.name)
        return [f"{hostlists.fold(names)}: {why}" for why, names in groups.items() if why and names]


class JobCondition:
    """Schedulers forget finished jobs, so one that is not listed has completed."""

    def __init__(self, ids: Sequence[str], states: Sequence[str]) -> None:
        self._ids = list(dict.fromkeys(ids))
        self._selection = job_ids.Selection(ids)
        self._states = set(states or ["completed"])
        self._seen: Set[str] = set()

    def unmet(self, session: Session) -> List[str]:
        reader = session.reader
        found: Dict[str, Set[str]] = {job_id: set() for job_id in self._ids}
        for job in reader.jobs(Query(detail=True, ids=self._ids)):
            for job_id in self._selection.selecting(job):
                found[job_id].add(job.state)
        unmet = []
        for job_id in self._ids:
            states = found[job_id]
            if states:
                self._seen.add(job_id)
            elif job_id not in self._seen:
                _require_whole_view(reader, f"The state of job {job_id}")
                reader.notes.warn(f"The scheduler does not know job {job_id}. It is taken as completed.")
            states = states or {"completed"}
            if states == {"completed"} and "completed" not in self._states:
                raise InputError(f"Job {job_id} has ended or does not exist, so it will never be in `job_states`.")
            if states - self._states:
                unmet.append(f"job {job_id}: {', '.join(sorted(states - self._states))}")
        return unmet


class HealthCondition:
    def __init__(self, worst_allowed: str, policy: Policy) -> None:
        if policy.custom:
            raise InputError(
                "Custom checks are judged on the controller, so they can't be waited for. Remove `custom`."
            )
        self._fail_on = "warning" if worst_allowed == "ok" else "critical"
        self._policy = policy

    def unmet(self, session: Session) -> List[str]:
        facts = take_snapshot(session, Request(read_subset([]))).facts
        for error in facts["errors"].values():
            if error["kind"] == "permission":
                raise SchedulerError(error["kind"], error["message"])
        if facts["scheduler"]["partial_view"]:
            raise InputError("Health can't be known here: other users' jobs are hidden. Use `become: true`.")
        health = judge(facts, self._policy)
        failing = [finding for finding in health["findings"] if fails(finding["status"], self._fail_on)]
        found = [f"{finding['check']}: {finding['message']}" for finding in failing]
        return found or ["no check ran"] * fails(health["status"], self._fail_on)


Condition = Union[NodeCondition, JobCondition, HealthCondition]
