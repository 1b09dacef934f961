# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where each host of a run stands, and what its own tasks have reported."""

from dataclasses import dataclass, field

from ansible_collections.hpc.scheduler.plugins.module_utils._model.maintenance import MachineView

# A host begins as `pending`. The run holds its node in each of these phases, which stand in their usual order.
HELD = ("claiming", "draining", "working", "checked", "resuming", "testing", "releasing", "failing")
# In these, the next step is the scheduler's, and it comes soon.
IN_TRANSIT = ("claiming", "checked", "resuming", "releasing", "failing")
OUTCOMES = ("done", "left_alone", "failed", "not_started")

RESUMED = "Somebody returned the node to service before the role had checked it."
_BOOT_JITTER_S = 2  # a scheduler works the boot time out from the uptime, so the same boot can move a little


@dataclass
class Host:
    name: str
    machine: str = ""
    nodes: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    phase: str = "pending"
    step: str = "connect"
    message: str = ""
    outcome: str = ""  # what it becomes after `releasing` or `failing`
    deadline: float = 0  # of its phase
    attempts: int = 0  # to change its node in this phase
    obstacle: str | None = None  # why it can't be taken now
    taken_up: str | None = None  # the reason with which an earlier run left it drained
    hold: str | None = None  # the name of the hold on its node, if that is the run's to remove
    is_busy: bool = False
    is_ready: bool = False  # the last poll showed it drained and empty
    ends_at: int | None = None
    boot_at: int | None = None  # before the work
    was_reserved: bool = False
    is_unproved: bool = False

    def has_booted(self, view: MachineView) -> bool:
        """Whether the scheduler has seen a boot since the work began. It tells no time while one is under way."""
        return "reboot_pending" not in view.conditions and (view.boot_at or 0) > (self.boot_at or 0) + _BOOT_JITTER_S


@dataclass
class Report:
    """A host's tasks write it before each step, so that it names the step at which Ansible lost the host."""

    step: str = "connect"
    passed: bool = False  # all steps up to and including `step`
    message: str = ""
    boot: str = ""  # differs after each boot
    known_reboots: list[str] = field(default_factory=list)  # what looked like a planned reboot before the tasks
    has_rebooted: bool = False
    boot_timeout: int = 1800
    return_timeout: int = 300
    wants_test: bool = False
    test_user: str = ""
    not_started: bool = False  # the test job only waited
    behind_others: bool = False


def loss_of_claim(host: Host, view: MachineView | None, run: str) -> str | None:
    """Why the work on a host must not go on. A drain that a person has taken over still keeps the jobs away."""
    if view is None:
        return "The scheduler no longer has the node."
    if view.claim and view.claim.run != run:
        return f"Another run has taken the node over ({view.description})."
    if view.takes_jobs or view.is_busy or not (view.is_drained or view.out_by):
        return RESUMED
    if view.out_by and ("reboot_pending" in view.conditions or (host.boot_at and host.has_booted(view))):
        return f"A reboot has replaced the role's reason ({view.description}). Ask for a reboot without a reason."
    return None
