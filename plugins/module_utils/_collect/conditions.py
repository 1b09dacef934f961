"""What scheduler_wait waits for. Each condition asks only for what it needs, and says what is still missing."""

from typing import Dict, List, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Adapter
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import NodeIndex, spellings
from ansible_collections.hpc.scheduler.plugins.module_utils._model.patterns import (
    is_glob,
    job_matcher,
    node_matcher,
    node_names,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import ON_NODE_STATES, Job, Node, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.jobs import JobTally
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import with_job_counts


def _require_whole_view(adapter: Adapter, what: str) -> None:
    if adapter.identity().partial_view:
        raise InputError(f"{what} can't be known here: other users' jobs are hidden. Use `become: true`.")


class NodeCondition:
    def __init__(
        self, hostlists: Sequence[str], states: Sequence[str], empty: bool, booted_after: Optional[int]
    ) -> None:
        self._patterns = node_names(hostlists)
        self._states = states
        self._empty = empty
        self._booted_after = booted_after
        self._all_existed = False
        if not self._patterns:
            raise InputError("`nodes` names no node. Give at least one.")

    def _find(self, adapter: Adapter) -> Dict[str, List[Node]]:
        if any(map(is_glob, self._patterns)):
            nodes = adapter.nodes(Query())
        else:
            names = spellings(self._patterns)
            nodes = adapter.named_nodes(names) if names else []
        index = NodeIndex(nodes)
        found: Dict[str, List[Node]] = {}
        for pattern in self._patterns:
            matches, node = node_matcher([pattern]), index.find([pattern])
            found[pattern] = [node] if node else [each for each in nodes if is_glob(pattern) and matches(each.name)]
        return found

    def _shortfall(self, node: Node) -> Optional[str]:
        if self._states and node.state not in self._states:
            return node.state
        if self._empty and node.job_count:
            return "has jobs"
        if self._booted_after is not None and (node.boot_at or 0) <= self._booted_after:
            return "not rebooted"
        return None

    def unmet(self, adapter: Adapter) -> List[str]:
        if self._booted_after is not None and not adapter.tells_boot_time:
            raise InputError("This scheduler does not tell when a node booted. Remove `booted_after`.")
        if self._empty:
            _require_whole_view(adapter, "Whether nodes are empty")
        found = self._find(adapter)
        absent = [pattern for pattern, matches in found.items() if not matches]
        if absent and not self._all_existed:
            raise InputError(f"The scheduler has no node {listed(absent)}. Check `nodes`.")
        self._all_existed = True
        nodes = list({node.name: node for matches in found.values() for node in matches}.values())
        # A suspended job may show in no node's own record.
        if self._empty or ("drained" in self._states and not any(map(self._shortfall, nodes))):
            jobs = adapter.jobs(Query(states=sorted(ON_NODE_STATES)))
            nodes = with_job_counts(nodes, JobTally(jobs, adapter.source.now, 1).on_node)
        groups: Dict[Optional[str], List[str]] = {"no longer listed": absent}
        for node in nodes:
            groups.setdefault(self._shortfall(node), []).append(node.name)
        return [f"{hostlists.fold(names)}: {why}" for why, names in groups.items() if why and names]


class JobCondition:
    """Schedulers forget finished jobs, so one that is not listed has completed."""

    def __init__(self, ids: Sequence[str], states: Sequence[str]) -> None:
        self._matchers = {job_id: job_matcher([job_id]) for job_id in ids}
        self._states = set(states or ["completed"])
        self._seen: Set[str] = set()

    def unmet(self, adapter: Adapter) -> List[str]:
        any_wanted = job_matcher(list(self._matchers))
        jobs: List[Job] = list(filter(any_wanted, adapter.jobs(Query(detail=True, ids=list(self._matchers)))))
        unmet = []
        for job_id, selects in self._matchers.items():
            states = {job.state for job in jobs if selects(job)}
            if states:
                self._seen.add(job_id)
            elif job_id not in self._seen:
                _require_whole_view(adapter, f"The state of job {job_id}")
                adapter.warnings.append(f"The scheduler does not know job {job_id}. It is taken as completed.")
            states = states or {"completed"}
            if states == {"completed"} and "completed" not in self._states:
                raise InputError(f"Job {job_id} has ended or does not exist, so it will never be in `job_states`.")
            if states - self._states:
                unmet.append(f"job {job_id}: {', '.join(sorted(states - self._states))}")
        return unmet
