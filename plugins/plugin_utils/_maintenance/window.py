# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The sliding window: which nodes a run drains, works on and resumes. It asks nothing and changes nothing.

`advance` takes a view of the cluster, moves each host on, and leaves the orders for the scheduler in `orders`.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims
from ansible_collections.hpc.scheduler.plugins.module_utils._model.maintenance import MachineView, Order
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import duration
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.hosts import (
    HELD,
    IN_TRANSIT,
    OUTCOMES,
    RESUMED,
    Host,
    Report,
)
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.settings import Settings

_MOST_ATTEMPTS = 3
_LOST = "Ansible lost its connection, or a task ended the play for this host"
_UNDOES_A_DRAIN = {"may_sleep", "sleep_pending", "resume_pending"}
_TAKE_OVER = "set rolling_maintenance_take_over"


@dataclass(frozen=True)
class View:
    now: float
    machines: Mapping[str, MachineView]
    errors: Mapping[str, str] = field(default_factory=dict)  # of the last orders, by machine
    done: Collection[str] = ()  # the machines that any run of this name has finished


class Window:
    def __init__(
        self, settings: Settings, run: str, hosts: Iterable[Host], is_alive: Callable[[str], bool | None]
    ) -> None:
        self.settings = settings
        self.run = run
        self.hosts = {host.name: host for host in hosts}
        self.reports: dict[str, Report] = {}
        self.orders: list[Order] = []
        self.unrecorded: list[str] = []  # machines that are done, and not yet remembered
        self._is_alive = is_alive
        self._claim = claims.Claim(claims.MAINTENANCE, settings.reason, settings.work, run)

    @property
    def _reason(self) -> str:
        return self._claim.text(self.settings.longest_reason)

    def in_phase(self, *phases: str) -> list[Host]:
        return [host for host in self.hosts.values() if host.phase in phases]

    def pending(self, pool: Iterable[str]) -> list[Host]:
        """The best first: those that are out already, the empty ones, and those whose jobs must end soonest."""

        def rank(host: Host) -> tuple[bool, bool, bool, float]:
            return bool(host.obstacle), host.taken_up is None, host.is_busy, host.ends_at or math.inf

        return sorted((self.hosts[name] for name in pool if self.hosts[name].phase == "pending"), key=rank)

    def room(self) -> int:
        return self.settings.places - len(self.in_phase(*HELD))

    def is_in_transit(self) -> bool:
        return bool(self.in_phase(*IN_TRANSIT))

    def finished_count(self) -> int:
        return len(self.in_phase(*OUTCOMES))

    def _claim_obstacle(self, claim: claims.Claim, machine: MachineView) -> str | None:
        is_alive = self._is_alive(claim.run) if claim.run and claim.run != self.run else False
        if is_alive:
            return "another run is at work on it"
        if self.settings.take_over:
            return None
        if is_alive is None:
            return f"a run on another machine holds it. If that has ended, {_TAKE_OVER}"
        if claim.work not in (None, self.settings.work):
            return f"{machine.description}. Other work left it so. Run that again, or {_TAKE_OVER}"
        return None

    def _obstacle(self, host: Host, view: View) -> str | None:
        machine = view.machines.get(host.machine)
        if machine is None:
            return "no longer a node of the scheduler"
        left = [claim for claim in (machine.claim, machine.hold) if claim]
        of_claims = next(filter(None, (self._claim_obstacle(claim, machine) for claim in left)), None)
        if of_claims or machine.out_by:
            return of_claims or machine.description
        if machine.claim:
            return None
        if self.settings.name and host.machine in view.done and not left:
            return f"done by an earlier run of {self.settings.name}"
        if {"asleep", "sleep_pending"}.intersection(machine.conditions):
            return "powered down"
        return "booting or about to reboot" if {"booting", "reboot_pending"}.intersection(machine.conditions) else None

    def note_candidates(self, view: View, names: Iterable[str]) -> None:
        """The view must have these hosts' machines, with their jobs listed."""
        for host in (self.hosts[name] for name in names if self.hosts[name].phase == "pending"):
            machine = view.machines.get(host.machine) or MachineView("")
            host.obstacle = self._obstacle(host, view)
            host.taken_up = machine.claim_text or ("" if machine.hold else None)
            host.hold = machine.hold.hold_name() if machine.hold else None
            host.is_busy, host.ends_at = machine.is_busy, machine.ends_at
            host.was_reserved = "reserved" in machine.conditions and not machine.hold

    def fill(self, pool: Iterable[str]) -> bool:
        """Gives the free places to the best of the pool. Tells whether it has taken any."""
        taken = [host for host in self.pending(pool) if not host.obstacle][: max(0, self.room())]
        for host in taken:
            host.phase, host.step, host.attempts = "claiming", "drain", host.attempts + 1
            self.orders.append(Order(host.machine, "drain", self._reason, host.taken_up, hold=host.hold))
        return bool(taken)

    def leave_alone(self, pool: Iterable[str]) -> None:
        """Gives up those of the pool that can't be taken."""
        for host in self.pending(pool):
            if host.obstacle:
                host.phase, host.message = "left_alone", host.obstacle

    def start_work(self) -> list[Host]:
        ready = [host for host in self.in_phase("draining") if host.is_ready]
        for host in ready:
            host.phase, host.step = "working", "connect"
        return ready

    def take_reports(self, reports: Mapping[str, Report], now: float) -> None:
        """Once the tasks of the hosts that were at work are over, or their test jobs."""
        self.reports.update(reports)
        for host in self.in_phase("testing"):
            self._judge_test(host, reports.get(host.name) or Report())
        for host in self.in_phase("working"):
            report = reports.get(host.name) or Report()
            host.step = report.step
            if report.passed and report.step == "check":
                self._enter(host, "checked", "reboot" if report.has_rebooted else "resume", now + report.boot_timeout)
            else:
                self._fail(host, report.message or _LOST)
        self.stop_if_too_many_failed()

    def _judge_test(self, host: Host, report: Report) -> None:
        has_room = bool(host.hold) and not host.was_reserved
        if report.step == "canary" and report.passed:
            self._release(host, "done", "")
        elif report.not_started and not has_room and (report.behind_others or host.was_reserved):
            host.is_unproved = True
            why = "it is reserved" if host.was_reserved else "other jobs had filled the node"
            self._release(host, "done", f"no test job ran, because {why}")
        else:
            self._fail(host, report.message or _LOST)

    def _enter(self, host: Host, phase: str, step: str, deadline: float) -> None:
        host.phase, host.step, host.deadline, host.attempts, host.is_ready = phase, step, deadline, 0, False

    def _fail(self, host: Host, message: str) -> None:
        self._enter(host, "failing", host.step, 0)
        host.message, host.outcome = message, "failed"

    def _release(self, host: Host, outcome: str, message: str) -> None:
        self._enter(host, "releasing", host.step, 0)
        host.message, host.outcome = message, outcome

    def _finish(self, host: Host, outcome: str) -> None:
        host.phase = outcome
        if outcome == "done" and self.settings.name:
            self.unrecorded.append(host.machine)

    def stop(self, why: str) -> None:
        """No further node is begun. Those that only wait for their jobs go back to where they were."""
        for host in self.in_phase("pending"):
            host.phase, host.message = ("left_alone", host.obstacle) if host.obstacle else ("not_started", why)
        for host in self.in_phase("draining"):
            self._release(host, "not_started", why)

    def stop_if_too_many_failed(self) -> None:
        if len(self.in_phase("failing", "failed")) > self.settings.max_failures:
            self.stop("too many nodes had failed")

    def abandon(self, why: str) -> None:
        """The scheduler can't be asked any more. The nodes keep their claims, so the next run takes them up."""
        for host in self.in_phase(*HELD):
            host.phase, host.message = "failed", f"{host.message} {why}" if host.phase == "failing" else why
        self.stop(why)
        self.orders.clear()

    def advance(self, view: View) -> None:
        """The view must show every held machine after the last orders."""
        self.orders = []
        steps = {
            "claiming": self._claiming,
            "draining": self._draining,
            "checked": self._checked,
            "resuming": self._resuming,
        }
        for host in self.in_phase(*steps):
            machine = view.machines.get(host.machine)
            if machine is None:
                host.phase, host.message = "failed", "The scheduler no longer has the node."
            else:
                steps[host.phase](host, machine, view)
        self.stop_if_too_many_failed()
        for host in self.in_phase("releasing"):
            self._releasing(host, view.machines.get(host.machine) or MachineView(""), view)
        for host in self.in_phase("failing"):
            self._failing(host, view.machines.get(host.machine), view)
        self.stop_if_too_many_failed()

    def _is_ours(self, machine: MachineView) -> bool:
        return machine.claim is not None and machine.claim.run == self.run

    def _claiming(self, host: Host, machine: MachineView, view: View) -> None:
        error = view.errors.get(host.machine)
        host.obstacle = None if self._is_ours(machine) else self._obstacle(host, view)
        if self._is_ours(machine) and machine.is_drained and not error:
            self._enter(host, "draining", "wait", view.now + self.settings.drain_timeout)
            host.hold = None
            self._draining(host, machine, view)
        elif self._is_ours(machine):
            self._give_up(host, error or f"a part of it is {machine.description}")
        elif host.obstacle or (not error and host.attempts < _MOST_ATTEMPTS):
            host.phase = "pending"
        else:
            host.phase, host.message = "failed", error or "Something lifts the drain as soon as it is made."

    def _give_up(self, host: Host, why: str) -> None:
        """For a node that this run has not worked on. An earlier run may have, so such a node stays out."""
        if host.taken_up is None:
            self._release(host, "left_alone", why)
        else:
            self._fail(host, why)

    def _draining(self, host: Host, machine: MachineView, view: View) -> None:
        is_booting = {"booting", "reboot_pending"}.intersection(machine.conditions)
        host.is_ready, host.is_busy, host.ends_at = False, not machine.is_empty, machine.ends_at or host.ends_at
        if machine.out_by or (machine.claim and not self._is_ours(machine)):
            self._release(host, "left_alone", machine.description)
        elif not machine.is_drained:
            self._give_up(host, "someone else returned it to service before the work began")
        elif _UNDOES_A_DRAIN.intersection(machine.conditions):
            self._give_up(host, "the scheduler could power it down or resume it during the work")
        elif machine.is_empty and not is_booting:
            host.is_ready, host.boot_at = True, machine.boot_at
        elif view.now >= host.deadline:
            cause = "It was still rebooting" if is_booting else "It still had jobs"
            self._fail(host, f"{cause} after {duration(self.settings.drain_timeout)}.")

    def _taken_over(self, host: Host, machine: MachineView) -> None:
        """A person's drain is theirs to lift. One of the scheduler means that it has found a fault."""
        message = f"the work is done, but it is now {machine.description}"
        if machine.out_by == "admin" and not machine.takes_jobs and not machine.claim:
            self._release(host, "left_alone", message)
        else:
            self._fail(host, message)

    def _checked(self, host: Host, machine: MachineView, view: View) -> None:
        report = self.reports[host.name]
        awaits_boot = report.has_rebooted and host.boot_at and not host.has_booted(machine)
        if machine.out_by or (machine.claim and not self._is_ours(machine)):
            self._taken_over(host, machine)
        elif not machine.is_drained or machine.is_busy:
            self._fail(host, RESUMED)
        elif not awaits_boot and "reboot_pending" not in machine.conditions:
            self._enter(host, "resuming", "resume", view.now + report.return_timeout)
            host.hold = self._claim.hold_name() if report.wants_test and self.settings.can_hold else None
            self.orders.append(Order(host.machine, "resume", self._reason, hold=host.hold, user=report.test_user))
        elif view.now >= host.deadline:
            self._fail(host, f"The scheduler saw no new boot within {duration(report.boot_timeout)}.")

    def _resuming(self, host: Host, machine: MachineView, view: View) -> None:
        report = self.reports[host.name]
        is_silent = {"not_responding", "unregistered"}.intersection(machine.conditions)
        if self._is_ours(machine) or host.machine in view.errors:
            self._fail(host, view.errors.get(host.machine, "The node was drained again at once."))
        elif machine.claim or machine.out_by == "admin" or (machine.out_by and not is_silent):
            self._taken_over(host, machine)
        elif not is_silent and report.wants_test:
            self._enter(host, "testing", "canary", 0)
        elif not is_silent:
            self._finish(host, "done")
        elif view.now >= host.deadline:
            self._fail(host, f"It did not respond within {duration(report.return_timeout)} of its resume.")

    def _releasing(self, host: Host, machine: MachineView, view: View) -> None:
        """Takes back what the run has put on a node. A node that it had taken up gets its old reason again."""
        has_claim = self._is_ours(machine) or (not host.attempts and "stale_mark" in machine.conditions)
        has_hold = machine.hold is not None and machine.hold.run == self.run
        if not (has_claim or has_hold):
            self._finish(host, host.outcome)
        elif host.attempts >= _MOST_ATTEMPTS:
            host.phase = "failed"
            host.message = f"It could not be returned to service. {view.errors.get(host.machine, '')}".rstrip()
        elif not has_claim:
            self.orders.append(Order(host.machine, "release", hold=host.hold))
        elif host.taken_up is None or not self._is_ours(machine):
            self.orders.append(Order(host.machine, "resume", self._reason))
        else:
            earlier = claims.read_claim([host.taken_up], self.settings.reason) or self._claim
            reason = earlier._replace(work=earlier.work or self.settings.work, run=None)
            self.orders.append(Order(host.machine, "drain", reason.text(self.settings.longest_reason), self._reason))
        host.attempts += 1

    def _failing(self, host: Host, machine: MachineView | None, view: View) -> None:
        """A failed node stays drained. A dead one is drained too, or it would come back by itself."""
        has_hold = machine is not None and machine.hold is not None and machine.hold.run == self.run
        if machine is None or not (
            has_hold or self._is_ours(machine) or "drained" not in machine.conditions or machine.takes_jobs
        ):
            host.phase = "failed"
        elif host.attempts >= _MOST_ATTEMPTS or (host.attempts and not has_hold and machine.out_by):
            host.phase = "failed"
            if host.machine in view.errors:
                host.message += f" It could not be marked as failed: {view.errors[host.machine]}"
        else:
            failed = self._claim._replace(run=None, failed_step=host.step).text(self.settings.longest_reason)
            is_only_dead = machine.out_by == "scheduler" and "not_responding" in machine.conditions
            force = is_only_dead and "drained" not in machine.conditions and not machine.claim
            self.orders.append(Order(host.machine, "drain", failed, self._reason, force, host.hold))
            host.attempts += 1
