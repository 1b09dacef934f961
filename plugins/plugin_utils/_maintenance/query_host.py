# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Asks the picker's questions through the module on the query host, and asks again while the scheduler is away."""

import time
from collections.abc import Callable
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model.maintenance import read_machine
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.picker import ClusterLost, Question
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.window import View, Window

_LASTING_FAULTS = ("permission",)


class QueryHost:
    def __init__(self, window: Window, call: Callable[[str, Data], Data], say: Callable[[str], None]) -> None:
        """`call` runs the module with the kind of request and the request."""
        self._window = window
        self._call = call
        self._say = say
        self._fingerprint: str | None = None

    def now(self) -> float:
        return time.time()

    def request(self, ask: str, **request: Any) -> Data:
        """The module's result, also after a failure."""
        settings = self._window.settings
        common = {
            "reason": settings.reason,
            "state_dir": settings.state_dir,
            "remembered_as": settings.work if settings.name else None,
            "digest": settings.digest,
        }
        return self._call(ask, {**common, **request})

    def _patience_s(self) -> int:
        """While jobs are awaited, an outage costs nothing."""
        settings = self._window.settings
        return max(settings.return_timeout, settings.drain_timeout if self._window.in_phase("draining") else 0)

    def ask(self, question: Question) -> View:
        poll = {
            "machines": {host.machine: host.nodes for host in question.hosts},
            "orders": [list(order) for order in question.orders],
            "finished": list(question.finished),
            "lists_jobs": question.lists_jobs,
            "awaited": [host.machine for host in question.hosts if host.phase == "draining"],
            "fingerprint": self._fingerprint,
            "wait_s": question.wait_s,
            "sleep_s": question.sleep_s,
        }
        deadline = None
        while (answer := self.request("poll", poll=poll)).get("failed"):
            cause = f"The scheduler could not be asked: {answer.get('msg')}"
            deadline = deadline or time.monotonic() + self._patience_s()
            may_pass = answer.get("unreachable") or answer.get("kind", "permission") not in _LASTING_FAULTS
            if not may_pass or time.monotonic() >= deadline:
                raise ClusterLost(cause)
            self._say(f"{cause} The role keeps trying.")
            time.sleep(self._window.settings.sleep)
        self._fingerprint = answer["fingerprint"]
        machines = {name: read_machine(row) for name, row in answer["views"].items()}
        return View(self.now(), machines, answer["errors"], set(answer["done"]))
