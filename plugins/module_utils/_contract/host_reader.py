# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a scheduler can tell of the host that asks."""

import time
from typing import Callable, List, NamedTuple, Optional, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources

_NEEDS_A_SCHEDULER = "It needs a scheduler."
DAEMON_S = 10  # the longest that a node's own daemon may take to answer

_Value = TypeVar("_Value")


class Folder(NamedTuple):
    purpose: str  # state, spool or log
    path: str


class Skip(Exception):
    """A part of the section does not apply to this host, or can't be read here. The message says why."""


class HostReader:
    """A scheduler overrides what it can tell. Every method may raise Skip or SchedulerError.

    It is made before the controller is probed, and starts there what could hang. It asks the controller at most twice.
    """

    job_parents: Sequence[str] = ()  # how the names of the programs begin that start jobs on a node

    def __init__(self) -> None:
        self.controller_error: Optional[errors.SchedulerError] = None

    def from_controller(self, ask: Callable[[], _Value]) -> _Value:
        """A controller that has failed once is not waited for again."""
        if self.controller_error is None:
            try:
                return ask()
            except errors.SchedulerError as error:
                self.controller_error = error
        raise Skip("It needs an answer from the scheduler's controller.")

    def roles(self) -> List[str]:
        """The parts that this host plays: `controller`, `node`, both or neither."""
        return []

    def daemons(self) -> List[snapshot.DaemonFacts]:
        """The state of each node daemon. It is asked only on a node."""
        raise Skip("This scheduler has no way to ask its node daemon.")

    def auth(self) -> snapshot.AuthFacts:
        raise Skip("This scheduler has no way to test a credential.")

    def clock(self) -> snapshot.ClockFacts:
        raise Skip("This scheduler does not tell the time of its controller.")

    def hardware(self) -> snapshot.HardwareFacts:
        """The hardware that the host really has. It is asked only on a node."""
        raise Skip("This scheduler lets a site give a node any number of slots.")

    def config_matches(self) -> bool:
        raise Skip("With this scheduler, hosts keep no copy of its configuration.")

    def folders(self) -> List[Folder]:
        return []


class NoScheduler(HostReader):
    """Stands for the scheduler on a host that has none."""

    def auth(self) -> snapshot.AuthFacts:
        raise Skip(_NEEDS_A_SCHEDULER)

    def clock(self) -> snapshot.ClockFacts:
        raise Skip(_NEEDS_A_SCHEDULER)

    def config_matches(self) -> bool:
        raise Skip(_NEEDS_A_SCHEDULER)


def clock_facts(source: sources.Source, controller_at: int, limit_s: int) -> snapshot.ClockFacts:
    """The controller read its clock between the task's start and now, so only what lies outside counts."""
    now = source.about_host_as("time", lambda _host: int(time.time()), int) or source.now
    return snapshot.ClockFacts(offset_s=min(max(controller_at, source.now), now) - controller_at, limit_s=limit_s)
