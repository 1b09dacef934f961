# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A wait for nodes."""

from typing import Dict, List, Mapping, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.condition import Condition, require_whole_view
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import (
    jobs_on_nodes,
    require_controller,
    tally_jobs,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.node_lookup import find_nodes
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import Session
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, TooManyJobs
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import (
    host_patterns,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import AVAILABLE_STATES, Node, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import with_job_counts


def _jobs_as_evidence(reader: Reader) -> Mapping[str, int]:
    """Where there are too many to list, those that hold no CPU are enough: a node's own record shows the others."""
    try:
        return jobs_on_nodes(reader)
    except TooManyJobs:
        return tally_jobs(reader, reader.jobs(Query(states=("suspended", "exiting")))).on_node


class NodeCondition(Condition):
    def __init__(self, given: Sequence[str], states: Sequence[str], empty: bool, booted_after: Optional[int]) -> None:
        self._patterns = host_patterns(given)
        self._states = states
        self._empty = empty
        self._booted_after = booted_after
        self._all_existed = False
        if not self._patterns:
            raise InputError("`nodes` names no node. Give at least one.")

    def _shortfall(self, node: Node) -> Optional[str]:
        if self._states and node.state not in self._states:
            return node.state
        if node.starting and node.state in AVAILABLE_STATES.intersection(self._states):
            return "powering up"
        if self._empty and (node.job_count or node.cpus.used):
            return "has jobs"
        if self._booted_after is not None and (node.boot_at or 0) <= self._booted_after:
            return "not rebooted"
        return None

    def unmet(self, session: Session) -> List[str]:
        reader = session.reader
        require_controller(reader)
        if self._booted_after is not None and not reader.tells_boot_time:
            raise InputError("This scheduler does not tell when a node booted. Remove `booted_after`.")
        if self._empty:
            require_whole_view(reader, "Whether nodes are empty")
        found = find_nodes(reader, self._patterns)
        absent = [pattern for pattern, matches in found.items() if not matches]
        if absent and not self._all_existed:
            raise InputError(f"The scheduler has no node {listed(absent)}. Check `nodes`.")
        self._all_existed = True
        nodes = list({node.name: node for matches in found.values() for node in matches}.values())
        # A suspended job may show in no node's own record, so only the jobs tell drained from draining.
        tells_apart = ("drained" in self._states) != ("draining" in self._states)
        others_met = not any(self._shortfall(node) for node in nodes if node.state != "drained")
        needs_proof = tells_apart and others_met and any(node.state == "drained" for node in nodes)
        if needs_proof:
            require_whole_view(reader, "Whether nodes are drained")
        if self._empty or needs_proof:
            nodes = with_job_counts(nodes, _jobs_as_evidence(reader))
        groups: Dict[Optional[str], List[str]] = {"no longer listed": absent}
        for node in nodes:
            groups.setdefault(self._shortfall(node), []).append(node.name)
        return [f"{hostlists.fold(names)}: {why}" for why, names in groups.items() if why and names]
