"""A model of a busy cluster, on which the role's own choosing code runs without Ansible. Time is simulated.

Each node runs one job at a time. A job's limit is 1, 4, 12, 24 or 48 hours, and it runs for 30 to 100% of that. The
gaps between jobs keep a node busy for 90% of the time.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims
from ansible_collections.hpc.scheduler.plugins.module_utils._model.maintenance import MachineView, Order
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.hosts import Host, Report, loss_of_claim
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.picker import (
    Level,
    Picker,
    Question,
    first_level,
)
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.settings import Settings
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.window import View, Window

HOUR = 3600
WORK_S = 20 * 60
_LIMITS = [hours * HOUR for hours in (1, 4, 12, 24, 48)]
_MEAN_GAP_S = 0.65 * sum(_LIMITS) / len(_LIMITS) / 9
_START = 1000 * HOUR  # by then the nodes' jobs are out of step
_QUESTION_S = 2


@dataclass
class Node:
    chance: random.Random
    reason: str | None = None  # of its drain
    hold: str | None = None
    job: tuple[float, float, float] = (0, 0, 0)  # its start, its end and its limit

    def run_until(self, now: float) -> None:
        """No job starts on a node that is drained or held."""
        if self.reason or self.hold:
            if self.job[0] > now:
                self.job = (now, now, 0)
            return
        while self.job[1] <= now:
            start, limit = self.job[1] + self.chance.expovariate(1 / _MEAN_GAP_S), self.chance.choice(_LIMITS)
            self.job = (start, start + limit * self.chance.uniform(0.3, 1), limit)

    def is_busy(self, now: float) -> bool:
        self.run_until(now)
        return self.job[0] <= now < self.job[1]

    def change(self, now: float, reason: str | None, hold: str | None) -> None:
        is_busy = self.is_busy(now)
        self.reason, self.hold = reason, hold
        if not is_busy:
            self.job = (now, now, 0)


class Cluster:
    """It answers as the role's module does."""

    def __init__(self, size: int, seed: int) -> None:
        self.nodes = {f"n{number}": Node(random.Random(f"{seed} {number}")) for number in range(1, size + 1)}
        self.time = float(_START)
        self.done: set[str] = set()
        self.living_runs: set[str] = set()

    def now(self) -> float:
        return self.time

    def days(self) -> float:
        return (self.time - _START) / 24 / HOUR

    def view(self, name: str, lists_jobs: bool = True) -> MachineView:
        node = self.nodes[name]
        claim, is_busy = claims.read_claim([node.reason] if node.reason else []), node.is_busy(self.time)
        return MachineView(
            description=node.reason or "in service",
            conditions=["drained"] if node.reason else [],
            claim=claim,
            claim_text=node.reason if claim else None,
            hold=claims.read_hold(node.hold),
            is_drained=bool(claim),
            takes_jobs=not node.reason,
            out_by="admin" if node.reason and not claim else None,
            is_busy=is_busy,
            is_empty=lists_jobs and not is_busy,
            ends_at=int(node.job[0] + node.job[2]) if is_busy and lists_jobs else None,
        )

    def obey(self, order: Order) -> None:
        node = self.nodes[order.machine]
        reason, hold, is_own = node.reason, node.hold, node.reason in (order.reason, order.former_reason)
        if order.action == "drain" and (is_own or reason is None):
            reason = order.reason
        elif order.action == "resume" and is_own:
            reason = None
        if order.hold:
            hold = order.hold if order.action == "resume" else None if hold == order.hold else hold
        node.change(self.time, reason, hold)

    def wait(self, question: Question) -> None:
        """Until an awaited job ends. The role asks again and again meanwhile, which would change nothing here."""
        awaited = [host for host in question.hosts if host.phase == "draining"]
        ends = [min(max(self.nodes[host.machine].job[1], self.time), host.deadline) for host in awaited]
        self.time = min(ends, default=self.time + question.wait_s)

    def ask(self, question: Question) -> View:
        for order in question.orders:
            self.obey(order)
        self.done.update(question.finished)
        if question.wait_s:
            self.wait(question)
        self.time += _QUESTION_S
        return View(self.time, {host.machine: self.view(host.machine) for host in question.hosts}, {}, self.done)


class Run:
    """What the role's tasks do, with Ansible's nested includes as calls."""

    def __init__(self, cluster: Cluster, settings: Settings, token: str = "a-1-a", tests: bool = False) -> None:
        self.cluster = cluster
        self.token = token
        self.tests = tests
        self.gates = 0  # how often a host has passed the task that chooses
        hosts = [Host(name, name, [name]) for name in cluster.nodes]
        self.window = Window(settings, token, hosts, lambda run: run in cluster.living_runs)
        self._reports: dict[str, Report] = {}
        self._levels: list[Level] = []

    def work(self, names: Sequence[str]) -> Iterable[Report]:
        self.cluster.time += WORK_S
        for name in names:
            loss = loss_of_claim(self.window.hosts[name], self.cluster.view(name), self.token)
            yield Report("tasks", message=loss) if loss else Report("check", passed=True, wants_test=self.tests)

    def test(self, name: str) -> Report:
        return Report("canary", passed=True)

    def _picker(self) -> Picker:
        self.window.take_reports(self._reports, self.cluster.time)
        self._reports = {}
        return Picker(self.window, self.cluster)

    def _step(self, depth: int) -> None:
        del self._levels[depth + 1 :]
        self.gates += len(self._levels[depth].pool)
        pick = self._picker().pick(self._levels)
        for _step in range(pick.steps):
            self._step(depth + 1)
        if pick.hosts and not pick.steps:
            self._reports = dict(zip(pick.hosts, self.work(pick.hosts), strict=True))
            if self.tests:
                self._picker().settle()
                self._reports = {host.name: self.test(host.name) for host in self.window.in_phase("testing")}

    def play(self) -> Run:
        cluster, window = self.cluster, self.window
        cluster.living_runs.add(self.token)
        try:
            views = {name: cluster.view(name) for name in cluster.nodes}
            window.note_candidates(View(cluster.time, views, done=cluster.done), window.hosts)
            window.leave_alone(window.hosts)
            self._levels = [first_level(window)]
            self._step(0)
            self._picker().close()
        finally:
            cluster.living_runs.remove(self.token)
        return self


def days_with_a_window(size: int, places: int, seed: int) -> float:
    run = Run(Cluster(size, seed), Settings(places=places, drain_timeout=49 * HOUR)).play()
    if len(run.window.in_phase("done")) != size:
        raise AssertionError("the maintenance did not finish every node")
    return run.cluster.days()


def days_with_fixed_batches(size: int, places: int, seed: int) -> float:
    """As release 1.1 worked: in the inventory's order, and each batch waits for its slowest job."""
    cluster = Cluster(size, seed)
    nodes = list(cluster.nodes.values())
    for number in range(math.ceil(size / places)):
        batch = nodes[number * places : (number + 1) * places]
        cluster.time = max([cluster.time, *(node.job[1] for node in batch if node.is_busy(cluster.time))]) + WORK_S
    return cluster.days()
