# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Chooses the hosts for the next include of the role's tasks, and drives the window until some are ready.

Ansible lets a host join an include only at a task that the host runs itself, which costs a process. If all hosts
passed such a task in every round, the cost would grow with their square. So the includes nest. Each level draws a
smaller pool of the most promising hosts, and only the innermost level does rounds of work.

A level has a quota, which is how many hosts it must finish. It splits that over at most four steps. A step with the
quota 1 is a round. Each round finishes at least one host, unless a level around it has met its quota already.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.maintenance import Order
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.hosts import HELD, OUTCOMES, Host
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.window import View, Window

_STEPS = 4
_POOL_FACTOR = 3  # a level draws this many hosts for each one of its quota
_LONGEST_WAIT_S = 60
_RETURN_SLEEP_S = 2


class ClusterLost(HpcError):
    """The scheduler can't be asked, and waiting for it did not help or can't."""


class Question(NamedTuple):
    hosts: Sequence[Host]  # those whose machines the view must show
    orders: Sequence[Order]
    finished: Sequence[str]  # machines to remember
    lists_jobs: bool
    wait_s: float  # how long the answer may wait for a change since the last one
    sleep_s: float


class Cluster(Protocol):
    def ask(self, question: Question) -> View:
        """Carries out the orders, and reads the nodes. It may raise ClusterLost."""

    def now(self) -> float: ...


@dataclass
class Level:
    pool: list[str]
    step_quota: int
    target: float = math.inf  # how many hosts of the run are finished when it has met its quota


class Pick(NamedTuple):
    hosts: Sequence[str] = ()
    steps: int = 0  # of the next level. 0 means that the hosts are ready for work


def first_level(window: Window) -> Level:
    due = [host.name for host in window.in_phase("pending")]
    return Level(due, len(due))


class Picker:
    def __init__(self, window: Window, cluster: Cluster, on_wait: Callable[[], None] = lambda: None) -> None:
        self._window = window
        self._cluster = cluster
        self._on_wait = on_wait
        self._ranked: set[str] = set()  # the candidates that the last poll has shown
        self._has_polled = False

    def _poll(self, pool: Sequence[str] = ()) -> None:
        """It waits for a change, unless there is something to do or to learn first."""
        window, candidates = self._window, self._window.pending(pool)
        held = window.in_phase(*HELD)
        wait_s = 0.0
        if self._has_polled and held and not (window.orders or window.unrecorded or candidates):
            self._on_wait()
            left_s = min(host.deadline or math.inf for host in held) - self._cluster.now()
            wait_s = max(0.0, min(_LONGEST_WAIT_S, left_s))
        view = self._cluster.ask(
            Question(
                hosts=[*held, *candidates],
                orders=window.orders,
                finished=window.unrecorded,
                lists_jobs=bool(candidates or window.in_phase("claiming")),
                wait_s=wait_s,
                sleep_s=min(window.settings.sleep, _RETURN_SLEEP_S if window.is_in_transit() else math.inf),
            )
        )
        self._has_polled, window.unrecorded = True, []
        window.advance(view)
        self._ranked = {host.name for host in candidates}
        window.note_candidates(view, self._ranked)

    def _settle(self, pool: Sequence[str] = ()) -> None:
        """The poll after a resume also ranks the pool, since a place has most likely come free."""
        while self._window.is_in_transit():
            frees_a_place = any(order.action != "drain" for order in self._window.orders)
            self._poll(pool if frees_a_place else ())

    def _rank(self, pool: Sequence[str]) -> None:
        while not {host.name for host in self._window.pending(pool)} <= self._ranked:
            self._poll(pool)

    def _needs_another_pool(self, levels: Sequence[Level]) -> bool:
        """Whether places stay free for want of candidates, and a level around this one could draw more."""
        window = self._window
        own, everyone = window.pending(levels[-1].pool), window.pending(levels[0].pool)
        is_short = sum(not host.obstacle for host in own) < window.room() and len(own) < len(everyone)
        return is_short and any(window.finished_count() >= level.target for level in levels)

    def _round(self, levels: Sequence[Level]) -> Pick:
        window, pool = self._window, levels[-1].pool
        while True:
            self._settle(pool)
            if window.room() > 0:
                self._rank(pool)
                if window.is_in_transit() or window.fill(pool):
                    continue
            if window.unrecorded or not self._has_polled:  # nothing may come between the last poll and the work
                self._poll()
                continue
            ready = window.start_work()
            if ready:
                return Pick([host.name for host in ready])
            if self._needs_another_pool(levels):
                return Pick()
            if not window.in_phase("draining"):
                window.leave_alone(pool)
                return Pick()
            self._poll()

    def _draw(self, levels: list[Level]) -> Pick:
        window, outer = self._window, levels[-1]
        self._settle(outer.pool)
        if self._needs_another_pool(levels):
            return Pick()
        wanted = window.room() + max(_POOL_FACTOR * outer.step_quota, window.settings.places)
        if len(window.pending(outer.pool)) > wanted:
            self._rank(outer.pool)
            self._settle()
        pool = [host.name for host in (*window.in_phase(*HELD), *window.pending(outer.pool)[:wanted])]
        quota, step_quota = min(outer.step_quota, len(pool)), 1
        while step_quota * _STEPS < quota:
            step_quota *= _STEPS
        levels.append(Level(pool, step_quota, window.finished_count() + outer.step_quota))
        return Pick(pool, math.ceil(quota / step_quota))

    def _guarded(self, work: Callable[[], Pick]) -> Pick:
        try:
            pick = work()
            if self._window.unrecorded:
                self._cluster.ask(Question((), (), self._window.unrecorded, False, 0, 0))
                self._window.unrecorded = []
            return pick
        except ClusterLost as error:
            self._window.unrecorded = []
            self._window.abandon(str(error))
            return Pick()

    def pick(self, levels: list[Level]) -> Pick:
        """`levels` are those around this step, the outermost first. A new one is appended."""
        if self._window.finished_count() == len(self._window.hosts):
            return Pick()
        return self._guarded(lambda: self._draw(levels) if levels[-1].step_quota > 1 else self._round(levels))

    def settle(self) -> None:
        """Until each checked node is in service or awaits its test job, and each failed one is marked."""

        def work() -> Pick:
            self._settle()
            return Pick()

        self._guarded(work)

    def close(self) -> None:
        self.settle()
        if len(self._window.in_phase(*OUTCOMES)) < len(self._window.hosts):
            self._window.stop("it had left the play before its turn came")
            self.settle()
