# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where test jobs are to run."""

from typing import Callable, List, Mapping, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import node_lookup
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import operator as operator_contract, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    host_names,
    hostlists,
    patterns,
    records,
    windows,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import nodes as node_summary

MOST_JOBS = 20000


class Canary(NamedTuple):
    queues: Sequence[str]
    nodes: Sequence[str]  # names and hostlists
    account: Optional[str]
    command: str
    wait_s: float
    reservation: Optional[str] = None
    hold: Optional[str] = None
    gpus: int = 0
    qos: Optional[str] = None
    skips_queues: bool = False  # one of `queues` that has none of the nodes is no mistake


class Cluster:
    def __init__(self, queues: Mapping[str, records.Queue], nodes: Sequence[records.Node]) -> None:
        self.queues, self.nodes = queues, nodes
        self.index = node_summary.node_index(nodes)
        self.parts = host_names.HostIndex((node.host, node) for node in nodes if node.host)

    def default_queue(self) -> Optional[records.Queue]:
        return next((queue for queue in self.queues.values() if queue.default), None)

    def named(self, name: str) -> List[records.Node]:
        """A machine's name also stands for its parts."""
        return [*filter(None, [self.index.find([name])]), *self.parts.closest(name)]


def read_cluster(reader: readers.Reader, with_nodes: bool = True) -> Cluster:
    queues = {queue.name: queue for queue in reader.queues(records.Query())}
    return Cluster(queues=queues, nodes=reader.nodes(records.Query()) if with_nodes else [])


def _on_node(cluster: Cluster, name: str, queues: Sequence[str]) -> List[operator_contract.Target]:
    node = cluster.index.find([name])
    host = next((part.host for part in cluster.parts.closest(name)), None)
    known = node.name if node else host
    if known is None:
        raise errors.unknown_name("node", name, (each.name for each in cluster.nodes))
    target = operator_contract.Target(node=known, is_part=bool(node and node.host))
    own = [queue for each in cluster.named(known) for queue in each.queues if queue in cluster.queues]

    def may_reach(queue: records.Queue) -> bool:
        return queue.name in own or queue.kind == "routing" or queue.has_unseen_nodes

    if queues:
        reaching = [target._replace(queue=queue) for queue in queues if may_reach(cluster.queues[queue])]
        if not reaching:
            raise errors.InputError(
                f"Node {known} is not in {wording.listed(queues)}. Its queues are: {wording.listed(own) or 'none'}."
            )
        return reaching
    default = cluster.default_queue()
    usable = [queue for queue in own if cluster.queues[queue].accepting and cluster.queues[queue].scheduling]
    if default is None or not own:
        return [target]
    if may_reach(default) and (False not in (default.accepting, default.scheduling) or not usable):
        return [target]
    return [target._replace(queue=(usable or own)[0])]


def _queue_with_gpus(cluster: Cluster, count: int) -> str:
    names = {name for node in cluster.nodes if (node.gpus.total or 0) >= count for name in node.queues}
    queues = [queue for queue in cluster.queues.values() if queue.name in names]
    if not queues:
        raise errors.InputError(f"No queue has a node with {wording.plural(count, 'GPU')}. Lower `gpus`, or remove it.")
    return min(queues, key=lambda queue: (not (queue.accepting and queue.scheduling), not queue.default)).name


def _node_names(cluster: Cluster, canary: Canary, warn: Callable[[str], None]) -> List[str]:
    """A glob stands for the machines that could run the job now."""
    names: List[str] = []
    for pattern, nodes in node_lookup.among(cluster.nodes, canary.nodes).items():
        suited = [node for node in nodes if not canary.gpus or (node.gpus.total or 0) >= canary.gpus]
        if not patterns.is_glob(pattern) or cluster.index.find([pattern]):
            if nodes and sum(node.gpus.total or 0 for node in nodes) < canary.gpus:
                raise errors.InputError(
                    f"{pattern} has fewer GPUs than {canary.gpus}. Lower `gpus`, or remove the node."
                )
            names.append(pattern)
            continue
        suited = [node for node in suited if not canary.queues or set(canary.queues).intersection(node.queues)]
        out = {
            node.host or node.name for node in suited if node.state in records.NEEDS_A_PERSON_STATES or not node.queues
        }
        own = [name for name in dict.fromkeys(node.host or node.name for node in suited) if name not in out]
        if not own:
            raise errors.InputError(
                f"No node in service matches {errors.excerpt(pattern)} and suits the job. Check `nodes`."
            )
        if out:
            warn(f"{hostlists.fold(out)[:200]} got no test job, because a glob leaves out what is not in service.")
        names += own
    return names


def targets_of(cluster: Cluster, canary: Canary, warn: Callable[[str], None]) -> List[operator_contract.Target]:
    for name in canary.queues:
        if name not in cluster.queues:
            raise errors.unknown_name("queue", name, cluster.queues)
    if not canary.nodes:
        queues = canary.queues or ([_queue_with_gpus(cluster, canary.gpus)] if canary.gpus else [])
        return [operator_contract.Target(queue=name) for name in queues] or [operator_contract.Target()]
    names = _node_names(cluster, canary, warn)
    targets = list(dict.fromkeys(each for name in names for each in _on_node(cluster, name, canary.queues)))
    unused = [name for name in canary.queues if all(target.queue != name for target in targets)]
    if unused and not canary.skips_queues:
        raise errors.InputError(
            f"None of `nodes` is in {wording.listed(unused)}. Remove that from `queues`, or add one of its nodes."
        )
    require_few(len(targets))
    return targets


def reservation_key(reader: readers.Reader, name: str) -> str:
    """What the scheduler calls the reservation or the maintenance window."""
    found = reader.notes.optional("the reservations", reader.reservations) or ()
    for each in (each for each in found if name in (each.name, each.key) or windows.PREFIX + name == each.name):
        return each.key or each.name
    if not reader.notes.warnings:
        raise errors.unknown_name("reservation", name, [each.name for each in found])
    return name


def require_few(count: int) -> None:
    if count > MOST_JOBS:
        raise errors.InputError(
            f"That would be {count} test jobs, and the limit is {MOST_JOBS}. Split them over tasks."
        )
