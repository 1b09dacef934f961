# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What one run keeps between its tasks. Each task is a process of its own, so this is a folder of Ansible's run."""

import hashlib
import os
import pickle
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ansible import constants

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.hosts import Report
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.picker import Level
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.window import Window


@dataclass
class RunState:
    """Only the tasks that run once for all hosts change it."""

    window: Window
    main_pid: int
    source: Data  # the options that say which scheduler to ask
    node_names: dict[str, str]
    needed: dict[str, bool]
    conditional: set[str]  # the hosts whose `needed` is an expression
    lost: set[str]
    tested: set[str]  # the hosts that get a test job
    layout: Data = field(default_factory=dict)
    levels: list[Level] = field(default_factory=list)
    last_progress: tuple[str, float] = ("", 0)


class RunFolder:
    """Ansible makes the folder above it for this user alone, and removes that when it ends."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)

    @classmethod
    def create(cls) -> "RunFolder":
        return cls(tempfile.mkdtemp(prefix="maintenance-", dir=constants.DEFAULT_LOCAL_TMP))  # type: ignore[attr-defined]

    def _write(self, name: str, value: Any) -> None:
        (self.path / f"{name}.new").write_bytes(pickle.dumps(value))
        os.replace(self.path / f"{name}.new", self.path / name)

    def save(self, state: RunState) -> None:
        self._write("state", state)

    def load(self) -> RunState:
        state: RunState = pickle.loads((self.path / "state").read_bytes())
        return state

    def _report_name(self, host: str) -> str:
        return hashlib.sha256(host.encode()).hexdigest()

    def save_report(self, host: str, report: Report) -> None:
        self._write(self._report_name(host), report)

    def report(self, host: str) -> Report | None:
        file = self.path / self._report_name(host)
        return pickle.loads(file.read_bytes()) if file.exists() else None

    def reports(self, hosts: list[str]) -> dict[str, Report]:
        return {host: report for host in hosts if (report := self.report(host))}
