# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What keeps a job off the nodes that it could use: their state, a reservation, or other jobs."""

import collections
import itertools
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, hostlists, records, waiting, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import fit, nodes as node_summary


def _short(hostlist: str) -> str:
    return hostlist if len(hostlist) <= 60 else hostlist[:60] + "..."


class _Pool(NamedTuple):
    """The nodes that a job could use. Many waiting jobs share one."""

    names: List[str]
    in_service: Dict[str, records.Node]
    out: List[str]
    why_out: str
    free: str
    jobs: List[str]


def _why_out(nodes: Sequence[records.Node]) -> str:
    groups = collections.defaultdict(list)
    for node in nodes:
        groups[f"{node.state}: {node.reason}" if node.reason else node.state].append(node.name)
    return wording.named_groups(
        [records.NodeGroup(hostlists.fold(names), len(names), why) for why, names in groups.items()]
    )


def _free(nodes: Sequence[records.Node], demand: records.Demand) -> str:
    parts = [
        f"{sum(map(fit.free_cpus, nodes))} of {wording.plural(sum(node.cpus.total or 0 for node in nodes), 'CPU')}"
    ]
    uses = [node.gpu_types.get(demand.gpu_type or "", node.gpus) for node in nodes] if demand.gpus else []
    if uses and all(use.used is not None for use in uses):
        total = sum(use.total or 0 for use in uses)
        parts.append(f"{total - sum(use.used or 0 for use in uses)} of {wording.plural(total, 'GPU')}")
    if demand.memory_bytes and all(node.free_memory_bytes is not None for node in nodes):
        parts.append(f"{sum(node.free_memory_bytes or 0 for node in nodes) >> 20} MiB of memory")
    return " and ".join(parts)


def _request(demand: records.Demand) -> str:
    parts = [wording.plural(demand.cpus, "CPU")]
    parts += [wording.plural(demand.gpus, "GPU")] if demand.gpus else []
    parts += [f"{demand.memory_bytes >> 20} MiB of memory"] if demand.memory_bytes else []
    whole = "whole node" if demand.exclusive else "node"
    return " and ".join(parts) + (
        f" on {wording.plural(demand.nodes, whole)}" if demand.nodes > 1 or demand.exclusive else ""
    )


class Placement:
    def __init__(self, around: waiting.Surroundings) -> None:
        self._around = around
        self._pools: Dict[object, _Pool] = {}
        self._free: Dict[int, fit.FreeNodes] = {}
        self._reserved: Dict[object, Tuple[Optional[records.Reservation], List[str], int]] = {}
        self._jobs_on: Dict[str, List[records.Job]] = collections.defaultdict(list)
        self._index = node_summary.node_index(around.nodes())
        for job in around.others.on_nodes:
            for name in job.nodes:
                self._jobs_on[name].append(job)

    def _pool(self, queues: Sequence[str], named: Optional[Sequence[str]], demand: records.Demand) -> _Pool:
        key = (
            tuple(queues),
            named and tuple(named),
            bool(demand.gpus),
            demand.gpu_type,
            demand.features,
            bool(demand.memory_bytes),
            demand.excluded,
        )
        if key not in self._pools:
            if named is None:
                wanted, excluded = set(queues), set(demand.excluded)
                nodes = [
                    node
                    for node in self._around.nodes()
                    if not wanted.isdisjoint(node.queues)
                    and fit.suits(node, demand)
                    and node.name not in excluded
                    and node.cpus.total != 0
                ]
            else:
                nodes = [node for name in named for node in self._index.closest(name)]
            out = [node for node in nodes if node.state in records.NEEDS_A_PERSON_STATES]
            serving = [node for node in nodes if node.state not in records.NEEDS_A_PERSON_STATES]
            self._pools[key] = _Pool(
                names=[node.name for node in nodes],
                in_service={node.name: node for node in serving},
                out=[node.name for node in out],
                why_out=_why_out(out),
                free=_free(serving, demand),
                jobs=waiting.first_ids(
                    itertools.chain.from_iterable(self._jobs_on.get(node.name, ()) for node in serving)
                ),
            )
        return self._pools[key]

    def _reservation(self, job: records.Job, pool: _Pool) -> Tuple[Optional[records.Reservation], List[str], int]:
        """Of those that the job would run into: the largest, its nodes in the pool, and the nodes that none takes."""
        now = self._around.now
        until = float("inf") if job.time_limit_s is None else now + job.time_limit_s
        ahead = [
            each
            for each in self._around.reservations()
            if (each.starts_at or 0) <= until and now < (each.ends_at or now + 1)
        ]
        key = (id(pool), tuple(each.name for each in ahead))
        if key not in self._reserved:
            taken = [(each, [name for name in each.nodes or () if name in pool.in_service]) for each in ahead]
            largest, names = max(taken, key=lambda pair: len(pair[1]), default=(None, []))
            left = len(pool.in_service) - len({name for _each, own in taken for name in own})
            self._reserved[key] = (largest if names else None, names, left)
        return self._reserved[key]

    def _blamed_reservation(
        self, job: records.Job, obstacle: waiting.Obstacle, pool: _Pool, needed: int
    ) -> Optional[waiting.Obstacle]:
        reservation, names, left = self._reservation(job, pool)
        if not reservation or (left >= needed and obstacle.cause != "reservation"):
            return None
        until = f" until {wording.moment(reservation.ends_at)}" if reservation.ends_at else ""
        words = f"Reservation {reservation.name} holds {_short(hostlists.fold(names))}"
        if (reservation.starts_at or 0) > self._around.now:
            words += (
                f" from {wording.moment(reservation.starts_at or 0)}{until}, and this job would not end before then"
            )
            limit = job.time_limit_s
            words += f": its time limit is {wording.duration(limit)}." if limit else ": it has no time limit."
        else:
            words += f"{until}."
        return obstacle._replace(cause="reservation", words=words, nodes=names, reservation=reservation.name, jobs=[])

    def _pool_of(self, job: records.Job, obstacle: waiting.Obstacle) -> Tuple[_Pool, int]:
        """The nodes that the job could use, and how many of them it needs."""
        asked = obstacle.demand or job.demand or records.Demand(cpus=job.slots or 1)
        required = self._pool((), asked.hosts, asked)
        named = asked.hosts if asked.hosts and (required.out or len(asked.hosts) >= asked.nodes) else obstacle.nodes
        needed = min(max(asked.nodes, len(asked.hosts)), len(named or ()) or asked.nodes)
        return self._pool(job.queues, named, asked), needed

    def reserved(self, job: records.Job, obstacle: waiting.Obstacle) -> Optional[waiting.Obstacle]:
        """The reservation that leaves the job too few nodes, if there is one."""
        try:
            return self._blamed_reservation(job, obstacle, *self._pool_of(job, obstacle))
        except errors.NotRecorded:
            return None

    def holders_of_its_room(self, job: records.Job) -> List[str]:
        """The jobs on the nodes that this one could use, if it would not fit beside them."""
        if job.demand is None:
            return []
        pool, _needed = self._pool_of(job, waiting.Obstacle("resources"))
        if id(pool) not in self._free:
            self._free[id(pool)] = fit.FreeNodes(pool.in_service.values())
        return [] if self._free[id(pool)].fit(job.demand) else pool.jobs

    def examined(self, job: records.Job, obstacle: waiting.Obstacle) -> waiting.Obstacle:
        """The scheduler has blamed nodes, a reservation or resources. It often confuses the three."""
        demand = obstacle.demand or job.demand
        pool, needed = self._pool_of(job, obstacle)
        if not pool.names:
            return obstacle._replace(nodes=None, unseen="No node that suits it can be seen.")
        if pool.out and len(pool.in_service) < needed:
            which = "nodes that are" if len(pool.out) > 1 else "a node that is"
            words = f"It needs {which} out of service: {pool.why_out}."
            return obstacle._replace(cause="nodes", words=words, nodes=pool.out, jobs=[])
        if obstacle.cause != "resources":
            try:
                blamed = self._blamed_reservation(job, obstacle, pool, needed)
            except errors.SchedulerError as error:
                blamed, obstacle = None, obstacle._replace(unseen=f"The reservations could not be seen: {error}")
            if blamed:
                return blamed
            if obstacle.cause == "reservation":
                return obstacle._replace(unseen=obstacle.unseen or "No reservation on its nodes can be seen.")
        return self._busy(job, obstacle, pool, demand)

    def _busy(
        self, job: records.Job, obstacle: waiting.Obstacle, pool: _Pool, demand: Optional[records.Demand]
    ) -> waiting.Obstacle:
        words = obstacle.words
        if not words:
            words = f"The scheduler's reason is: {job.reason}." if obstacle.cause == "nodes" else "It waits for room."
            if demand:
                words += f" It asks for {_request(demand)}. The nodes that it can use have {pool.free} free."
            else:
                words += " A part of its request can't be compared with the nodes."
        words += f" Out of service: {pool.why_out}." if pool.out else ""
        jobs = pool.jobs if obstacle.jobs is None else obstacle.jobs
        return obstacle._replace(
            cause=obstacle.cause if pool.out else "resources",
            words=words,
            nodes=pool.names if demand or obstacle.nodes else None,
            jobs=[] if obstacle.never else jobs,
        )
