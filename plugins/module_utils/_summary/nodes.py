"""Node records as users get them, and their summary."""

import collections
from typing import Dict, Iterable, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model.caps import capped, capped_hostlist
from ansible_collections.hpc.scheduler.plugins.module_utils._model.hostlists import natural_key
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    AVAILABLE_STATES,
    NEEDS_A_PERSON_STATES,
    NODE_STATES,
    Data,
    Node,
    Use,
)

_WORST_FIRST = ("down", "unknown", "drained", "draining")


def known_sum(values: Iterable[Optional[int]]) -> Optional[int]:
    """The sum of those that are known: a node that never reported must not blank the cluster's total."""
    items = list(values)
    known = [value for value in items if value is not None]
    return sum(known) if known or not items else None


def summed(uses: Sequence[Use]) -> Data:
    """Nodes that have none of a thing can't vouch for those whose use is unknown."""
    blind = any(total and used is None for total, used in uses)
    return {"total": known_sum([use[0] for use in uses]), "used": None if blind else known_sum(use[1] for use in uses)}


def with_job_counts(nodes: Iterable[Node], on_node: Optional[Mapping[str, int]]) -> List[Node]:
    """A suspended job holds no slot, so only the job listing shows that its node is still draining."""
    if on_node is None:
        return list(nodes)
    counted = []
    for node in nodes:
        count = max(node.job_count or 0, on_node.get(node.name, 0))
        state = "draining" if count and node.state == "drained" else node.state
        counted.append(Node._make((node.name, state, *node[2:5], count, *node[6:])))
    return counted


def node_record(node: Node) -> Data:
    record = dict(node._asdict())
    del record["own_reason"]
    by_type = {name: dict(use._asdict()) for name, use in record.pop("gpu_types").items()}
    record.update(
        available=node.state in AVAILABLE_STATES,
        cpus=dict(node.cpus._asdict()),
        gpus={**node.gpus._asdict(), "by_type": by_type},
        flags=list(node.flags),
        queues=list(node.queues),
        features=list(node.features),
        native=dict(node.native),
    )
    return record


def _unavailable(nodes: Iterable[Node]) -> List[List[Node]]:
    groups: Dict[Tuple[Optional[str], ...], List[Node]] = collections.defaultdict(list)
    for node in nodes:
        if node.state in NEEDS_A_PERSON_STATES:
            groups[node.state, node.reason, node.reason_by].append(node)

    def urgency(group: List[Node]) -> Tuple[object, ...]:
        return not group[0].own_reason, _WORST_FIRST.index(group[0].state), -len(group), natural_key(group[0].name)

    return sorted(groups.values(), key=urgency)


def nodes_section(nodes: Sequence[Node], max_items: int) -> Data:
    def named(group: Sequence[Node]) -> Data:
        return {"hostlist": capped_hostlist([node.name for node in group], max_items), "count": len(group)}

    by_state = dict.fromkeys(NODE_STATES, 0)
    by_type: Dict[str, List[Use]] = collections.defaultdict(list)
    by_version: Dict[str, List[Node]] = collections.defaultdict(list)
    for node in nodes:
        by_state[node.state] += 1
        for name, use in node.gpu_types.items():
            by_type[name].append(use)
        if node.version:
            by_version[node.version].append(node)
    unavailable = _unavailable(nodes)
    everything = named(nodes)
    return {
        "total": len(nodes),
        "hostlist": everything["hostlist"],
        "by_state": by_state,
        "cpus": summed([node.cpus for node in nodes]),
        "gpus": {
            **summed([node.gpus for node in nodes]),
            "by_type": {name: summed(uses) for name, uses in by_type.items()},
        },
        "unavailable": [
            {
                **named(group),
                "state": group[0].state,
                "reason": group[0].reason,
                "reason_by": group[0].reason_by,
                "reason_at": min((node.reason_at for node in group if node.reason_at), default=None),
            }
            for group in capped(unavailable, max_items)
        ],
        "unavailable_count": len(unavailable),
        "versions": [
            {"version": version, **(everything if len(group) == len(nodes) else named(group))}
            for version, group in capped(sorted(by_version.items(), key=lambda item: item[0]), max_items)
        ],
        "versions_count": len(by_version),
    }
