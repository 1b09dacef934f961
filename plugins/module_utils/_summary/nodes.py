# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Node records as users get them, and their summary."""

import collections
from typing import Dict, Iterable, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    claims,
    conditions,
    host_names,
    hostlists,
    records,
    snapshot,
)

_WORST_FIRST = ("down", "unknown", "drained", "draining")


def known_sum(values: Iterable[Optional[int]]) -> Optional[int]:
    """The sum of those that are known: a node that never reported must not blank the cluster's total."""
    items = list(values)
    known = [value for value in items if value is not None]
    return sum(known) if known or not items else None


def summed(uses: Sequence[records.Use]) -> snapshot.UseFacts:
    """Nodes that have none of a thing can't vouch for those whose use is unknown."""
    blind = any(total and used is None for total, used in uses)
    total, used = known_sum(use.total for use in uses), known_sum(use.used for use in uses)
    return snapshot.UseFacts(total=total, used=None if blind else used)


def with_job_counts(nodes: Iterable[records.Node], on_node: Optional[Mapping[str, int]]) -> List[records.Node]:
    """A suspended job holds no slot, so only the job listing shows that its node is still draining."""
    if on_node is None:
        return list(nodes)
    counted = []
    for node in nodes:
        count = max(node.job_count or 0, on_node.get(node.name, 0))
        state = "draining" if count and node.state == "drained" else node.state
        counted.append(node._replace(state=state, job_count=count))
    return counted


def _use_record(use: records.Use) -> snapshot.UseFacts:
    return snapshot.UseFacts(total=use.total, used=use.used)


def _condition_list(node: records.Node) -> List[str]:
    return [name for name in conditions.CONDITIONS if name in node.conditions] if node.conditions else []


def claim_record(node: records.Node) -> Optional[snapshot.ClaimFacts]:
    claim = claims.read_claim(node.drain_reasons)
    if claim is None or "stale_mark" in node.conditions:
        return None
    return snapshot.ClaimFacts(owner=claim.owner, work=claim.work, run=claim.run, failed_step=claim.failed_step)


def node_record(node: records.Node) -> snapshot.NodeFacts:
    by_type = {name: _use_record(use) for name, use in node.gpu_types.items()}
    return snapshot.NodeFacts(
        name=node.name,
        host=node.host or node.name,
        state=node.state,
        native_state=node.native_state,
        flags=list(node.flags),
        conditions=_condition_list(node),
        out_by=node.out_by,
        claim=claim_record(node),
        available=node.state in records.AVAILABLE_STATES and "booting" not in node.conditions,
        admin_disabled=node.admin_disabled,
        job_count=node.job_count,
        queues=list(node.queues),
        cpus=_use_record(node.cpus),
        gpus=snapshot.GpuFacts(total=node.gpus.total, used=node.gpus.used, by_type=by_type),
        memory_bytes=node.memory_bytes,
        used_memory_bytes=node.used_memory_bytes,
        load=node.load,
        features=list(node.features),
        reason=node.reason,
        reason_by=node.reason_by,
        reason_at=node.reason_at,
        boot_at=node.boot_at,
        daemon_started_at=node.daemon_started_at,
        version=node.version,
        native=dict(node.native),
    )


def by_name(nodes: Iterable[records.Node]) -> List[records.Node]:
    return sorted(nodes, key=lambda node: hostlists.natural_key(node.name))


def node_index(nodes: Iterable[records.Node]) -> "host_names.HostIndex[records.Node]":
    return host_names.HostIndex((node.name, node) for node in nodes)


def _unavailable(nodes: Iterable[records.Node]) -> List[List[records.Node]]:
    groups: Dict[Tuple[object, ...], List[records.Node]] = collections.defaultdict(list)
    for node in nodes:
        if node.state in records.NEEDS_A_PERSON_STATES:
            groups[node.state, node.reason, node.reason_by, node.conditions, tuple(node.drained_queues)].append(node)

    def urgency(group: List[records.Node]) -> Tuple[object, ...]:
        return (
            not group[0].urgent,
            _WORST_FIRST.index(group[0].state),
            -len(group),
            hostlists.natural_key(group[0].name),
        )

    return sorted(groups.values(), key=urgency)


def _hostlist_of(nodes: Iterable[records.Node]) -> str:
    return hostlists.fold(node.name for node in nodes)


def _parts(nodes: Iterable[records.Node]) -> Dict[str, str]:
    by_host: Dict[str, List[records.Node]] = {}
    for node in nodes:
        if node.host and node.host != node.name:
            by_host.setdefault(node.host, []).append(node)
    return {host: _hostlist_of(by_host[host]) for host in sorted(by_host, key=hostlists.natural_key)}


def _reason_times(group: Sequence[records.Node]) -> List[snapshot.NodesSince]:
    by_time: Dict[Optional[int], List[records.Node]] = collections.defaultdict(list)
    for node in group:
        by_time[node.reason_at].append(node)
    return [snapshot.NodesSince(hostlist=_hostlist_of(own), at=at) for at, own in by_time.items() if len(by_time) > 1]


def nodes_section(nodes: Sequence[records.Node]) -> snapshot.NodesSection:
    by_state = dict.fromkeys(records.NODE_STATES, 0)
    by_type: Dict[str, List[records.Use]] = collections.defaultdict(list)
    by_version: Dict[str, List[records.Node]] = collections.defaultdict(list)
    by_condition: Dict[str, List[records.Node]] = collections.defaultdict(list)
    for node in nodes:
        by_state[node.state] += 1
        for name in node.conditions:
            by_condition[name].append(node)
        for name, use in node.gpu_types.items():
            by_type[name].append(use)
        if node.version:
            by_version[node.version].append(node)
    unavailable = _unavailable(nodes)
    everything = _hostlist_of(nodes)
    gpus = summed([node.gpus for node in nodes])
    return snapshot.NodesSection(
        total=len(nodes),
        machine_count=len({node.host or node.name for node in nodes}),
        hostlist=everything,
        by_state=by_state,
        by_condition={
            name: snapshot.NodesInCondition(hostlist=_hostlist_of(by_condition[name]), count=len(by_condition[name]))
            for name in conditions.CONDITIONS
            if name in by_condition
        },
        cpus=summed([node.cpus for node in nodes]),
        gpus=snapshot.GpuFacts(
            total=gpus["total"], used=gpus["used"], by_type={name: summed(uses) for name, uses in by_type.items()}
        ),
        unavailable=[
            snapshot.UnavailableNodes(
                hostlist=_hostlist_of(group),
                count=len(group),
                state=group[0].state,
                reason=group[0].reason,
                reason_by=group[0].reason_by,
                reason_at=min((node.reason_at for node in group if node.reason_at), default=None),
                reason_times=_reason_times(group),
                parts=_parts(group),
                conditions=_condition_list(group[0]),
                out_by=group[0].out_by,
                claim=claim_record(group[0]),
                drained_queues=list(group[0].drained_queues),
            )
            for group in unavailable
        ],
        unavailable_count=len(unavailable),
        versions=[
            snapshot.NodesOfVersion(
                version=version,
                hostlist=everything if len(group) == len(nodes) else _hostlist_of(group),
                count=len(group),
            )
            for version, group in sorted(by_version.items(), key=lambda item: item[0])
        ],
        versions_count=len(by_version),
    )
