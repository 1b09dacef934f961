# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A wait for nodes."""

from typing import Dict, List, Mapping, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    condition,
    job_counts,
    listings,
    node_lookup,
    sessions,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    host_names,
    hostlists,
    records,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import nodes as node_summary


def _jobs_as_evidence(reader: readers.Reader) -> Mapping[str, int]:
    """Where there are too many to list, those that hold no CPU are enough: a node's own record shows the others."""
    try:
        return listings.jobs_on_nodes(reader)
    except errors.TooManyJobs:
        return job_counts.tally_jobs(reader, reader.jobs(records.Query(states=("suspended", "exiting")))).on_node


class NodeCondition(condition.Condition):
    def __init__(self, given: Sequence[str], states: Sequence[str], empty: bool, booted_after: Optional[int]) -> None:
        self._given = given
        self._states = states
        self._empty = empty
        self._booted_after = booted_after
        self._all_existed = False
        if not host_names.host_patterns(given):
            raise errors.InputError("`nodes` names no node. Give at least one.")

    def _shortfall(self, node: records.Node) -> Optional[str]:
        if self._states and node.state not in self._states:
            return node.state
        if "booting" in node.conditions and node.state in records.AVAILABLE_STATES.intersection(self._states):
            return "powering up"
        if self._empty and (node.job_count or node.cpus.used):
            return "has jobs"
        if self._booted_after is not None and (node.boot_at or 0) <= self._booted_after:
            return "not rebooted"
        return None

    def unmet(self, session: sessions.Session) -> List[str]:
        reader = session.reader
        reader.require_controller()
        if self._booted_after is not None and not reader.tells_boot_time:
            raise errors.InputError("This scheduler does not tell when a node booted. Remove `booted_after`.")
        if self._empty:
            condition.require_whole_view(reader, "Whether nodes are empty")
        found = node_lookup.find_nodes(reader, self._given)
        absent = [pattern for pattern, matches in found.items() if not matches]
        if absent and not self._all_existed:
            raise errors.InputError(f"The scheduler has no node {wording.listed(absent)}. Check `nodes`.")
        self._all_existed = True
        nodes = list({node.name: node for matches in found.values() for node in matches}.values())
        # A suspended job may show in no node's own record, so only the jobs tell drained from draining.
        tells_apart = ("drained" in self._states) != ("draining" in self._states)
        others_met = not any(self._shortfall(node) for node in nodes if node.state != "drained")
        needs_proof = tells_apart and others_met and any(node.state == "drained" for node in nodes)
        if needs_proof:
            condition.require_whole_view(reader, "Whether nodes are drained")
        # No listing could end the wait while a node is busy. The last poll must still name each node that has jobs.
        is_busy = self._empty and (all if self.is_last_poll else any)(node.cpus.used for node in nodes)
        if (self._empty or needs_proof) and not is_busy:
            try:
                nodes = node_summary.with_job_counts(nodes, _jobs_as_evidence(reader))
            except errors.NotRecorded as error:
                if self._empty:
                    raise
                reader.notes.warn(f"{error} So a node that counts as drained may still have a suspended job.")
        groups: Dict[Optional[str], List[str]] = {"no longer listed": absent}
        for node in nodes:
            groups.setdefault(self._shortfall(node), []).append(node.name)
        return [f"{hostlists.fold(names)}: {why}" for why, names in groups.items() if why and names]
