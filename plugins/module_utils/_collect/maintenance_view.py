# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The cluster as a rolling maintenance sees it: whole machines, their claims, and when they will be empty."""

import re
from typing import Collection, Dict, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    condition,
    drain_status,
    job_counts,
    node_lookup,
    node_state,
    sessions,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims, host_names, maintenance, records

Machines = Mapping[str, Sequence[str]]  # for each machine, the names under which node_state takes its nodes

_LOOPBACK = re.compile(r"(?i)localhost\b|127\.|::1$")


def machines_of(nodes: Sequence[records.Node]) -> Dict[str, List[str]]:
    """Nodes share a machine if they have one host name, or one address and daemons on different ports."""
    owners: Dict[str, str] = {}
    machines: Dict[str, List[str]] = {}
    units = drain_status.by_machine(nodes)
    # Those that go by their own name come first, so that a machine is called as its host is.
    for name in sorted(
        units, key=lambda name: (units[name][0].has_own_port, bool(set(units[name][0].addresses) - {name}))
    ):
        node = units[name][0]
        keys = [key.lower() for key in node.addresses]
        owner = next((owners[key] for key in (keys if node.has_own_port else keys[:1]) if key in owners), name)
        for key in keys:
            owners.setdefault(key, owner)
        machines.setdefault(owner, []).append(name)
    return machines


def addresses_of(nodes: Sequence[records.Node], query_host_names: Sequence[str]) -> List[str]:
    """The names by which a host can prove that it is the machine of these nodes."""
    names = [name for node in nodes for name in node.addresses or [node.host or node.name]]
    own = [name for name in names if not _LOOPBACK.match(name)]
    return list(dict.fromkeys([*own, *(query_host_names if len(own) < len(names) else ())]))


def _ends(reader: readers.Reader) -> Dict[str, Optional[int]]:
    """For each node that has a job, when the last one must end."""
    condition.require_whole_view(reader, "Whether nodes are empty")
    ends: Dict[str, Optional[int]] = {}
    query = records.Query(detail=True, states=sorted(records.ON_NODE_STATES))
    jobs = [job for job in reader.jobs(query) if job.nodes]
    on_node = job_counts.tally_jobs(reader, jobs).on_node
    for job in (job for job in jobs if job.state in records.ON_NODE_STATES):
        is_timed = job.state != "suspended" and job.time_limit_s is not None
        end = (job.started_at or reader.source.now) + (job.time_limit_s or 0) if is_timed else None
        end = reader.source.now if job.state == "exiting" else end
        for name in job.nodes:
            before = ends.get(name, 0)
            ends[name] = None if end is None or before is None else max(before, end)
    return {name: ends.get(name) for name, count in on_node.items() if count}


class Viewer:
    """It lives for one session."""

    def __init__(self, session: sessions.Session, reason: str) -> None:
        self._reader = session.reader
        self.control = node_state.NodeControl(session)
        untagged = [claims.Claim(claims.MAINTENANCE, reason, failed_step=step) for step in (None, *maintenance.STEPS)]
        self._untagged = {form: each for each in untagged for form in self.control.planner.kept_forms(each.untagged())}

    def _claim(self, nodes: Sequence[records.Node]) -> Tuple[Optional[claims.Claim], Optional[str]]:
        for text in (text for node in nodes if "stale_mark" not in node.conditions for text in node.drain_reasons):
            claim = self._untagged.get(text) or claims.read_claim([text])
            if claim and (claim.work or text in self._untagged):
                return claim, text
        return None, None

    def _view(
        self, nodes: Sequence[records.Node], holds: Mapping[str, str], ends: Optional[Mapping[str, Optional[int]]]
    ) -> maintenance.MachineView:
        claim, text = self._claim(nodes)
        units = self.control.statuses(nodes, [text] if text else [])
        others = [unit for unit in units if unit.is_out and not unit.own_reason]
        shown = (others or units)[0]
        own_ends = [ends[node.name] for node in nodes if node.name in ends] if ends else []
        is_busy = bool(own_ends) or any(node.cpus.used or node.job_count for node in nodes)
        by_admin = any(node.out_by == "admin" for unit in others for node in unit.nodes)
        return maintenance.MachineView(
            description=": ".join(filter(None, (shown.state, shown.reason))),
            reason=shown.reason,
            conditions=sorted({name for unit in units for name in unit.conditions}),
            claim=claim,
            claim_text=text,
            hold=next(filter(None, (claims.read_hold(holds.get(node.name)) for node in nodes)), None),
            is_drained=all(unit.own_reason and unit.is_drained for unit in units),
            takes_jobs=any(unit.takes_jobs for unit in units),
            out_by=("admin" if by_admin else "scheduler") if others else None,
            is_busy=is_busy,
            is_empty=ends is not None and not is_busy,
            ends_at=None if None in own_ends else max(filter(None, own_ends), default=None),
            boot_at=min((node.boot_at or 0 for node in nodes), default=0) or None,
        )

    def views(
        self, machines: Mapping[str, Sequence[records.Node]], lists_jobs: bool, awaited: Collection[str] = ()
    ) -> Dict[str, maintenance.MachineView]:
        """Without `lists_jobs`, the jobs are listed only once the record of an awaited machine shows none."""
        holds = self.control.drainer.holds([node for nodes in machines.values() for node in nodes])
        is_quiet = any(
            not any(node.cpus.used or node.job_count for node in machines[name]) for name in awaited if name in machines
        )
        ends = _ends(self._reader) if lists_jobs or is_quiet else None
        return {name: self._view(nodes, holds, ends) for name, nodes in machines.items()}

    def nodes_of(self, machines: Machines) -> Dict[str, List[records.Node]]:
        """A machine of which the scheduler no longer has any node is left out."""
        units = [unit for names in machines.values() for unit in names]
        found = node_lookup.find_nodes(self._reader, units) if units else {}
        nodes = {name: [node for unit in names for node in found.get(unit, ())] for name, names in machines.items()}
        return {name: own for name, own in nodes.items() if own}


def machine_index(machines: Machines) -> "host_names.HostIndex[str]":
    return host_names.HostIndex((unit, name) for name, units in machines.items() for unit in units)
