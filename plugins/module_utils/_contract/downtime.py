# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What closes queues and keeps a window free for maintenance. It only reads and plans. A drainer runs the steps."""

import abc
from typing import Callable, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import plans, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records


class Switch(NamedTuple):
    """What a queue is to be."""

    name: str
    accepting: Optional[bool]
    scheduling: Optional[bool]


class Window(NamedTuple):
    name: str
    starts_at: int
    ends_at: int
    machines: Sequence[str]
    users: Sequence[str]  # who may run test jobs in it
    is_for_all: bool = False
    key: str = ""  # what the scheduler calls it
    is_whole: bool = True  # False where a task was cut short, or a queue was added since


class Downtime(abc.ABC):
    def __init__(self, reader: readers.Reader) -> None:
        self.reader = reader

    @abc.abstractmethod
    def switch(self, before: records.Queue, wanted: Switch) -> Sequence[plans.Step]:
        """It raises where the scheduler can't do that."""

    @abc.abstractmethod
    def window(self, name: str) -> Optional[Window]:
        """It raises where somebody else's reservation has the name, or the scheduler has no windows."""

    @abc.abstractmethod
    def make(self, wanted: Window, existing: Optional[Window]) -> Sequence[plans.Step]:
        """The steps that create a window, or change the existing one."""

    @abc.abstractmethod
    def remove(self, existing: Window) -> Sequence[plans.Step]: ...

    @abc.abstractmethod
    def is_inside(self, job: records.Job, window: Window) -> bool:
        """Whether the job was submitted into the window, so that removing the window could end it."""

    def late_starts(self) -> Optional[str]:
        """A warning, where a job may start before a window although it would run into it."""
        return None

    def trial(self, wanted: Window) -> Optional["Trial"]:
        """What must be tried on the scheduler before `make` can be trusted."""
        return None

    def machines_of(self, names: Sequence[str]) -> List[str]:
        hosts = {node.name: node.host for node in self.reader.nodes(records.Query())}
        return list(dict.fromkeys(hosts.get(name) or name for name in names))


class Trial(NamedTuple):
    steps: Sequence[plans.Step]
    check: Callable[[], None]  # it raises if the trial has failed
    undo: Sequence[plans.Step]
