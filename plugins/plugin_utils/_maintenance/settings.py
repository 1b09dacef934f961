# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The role's variables that hold for the whole run, checked before anything is drained."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._module.node_state import read_reason
from ansible_collections.hpc.scheduler.plugins.module_utils._module.policy import read_policy

_LONGEST_WORK = 20  # with it, a claim's tag fits into the shortest reason that a scheduler keeps
_EARLY_END = re.compile(r"(?m)^[^#\n]*\bmeta:\s*\W?end_(host|batch|play|role)\b")
_TIMES = ("drain_timeout", "boot_timeout", "return_timeout", "sleep")


@dataclass
class Settings:
    reason: str = claims.DEFAULT_REASON
    name: str = ""
    digest: str = "0"  # of the tasks
    file: str = ""
    batch_size: str = "1"
    max_failures: int = 0
    drain_timeout: int = 172800
    return_timeout: int = 300
    sleep: int = 10
    take_over: bool = False
    state_dir: str = ""
    # The layout of the cluster sets these.
    places: int = 1
    longest_reason: int | None = None
    can_hold: bool = False

    @property
    def work(self) -> str:
        """What the claims call this maintenance. Only the same work takes up the nodes that it leaves drained."""
        if not self.name:
            return f"tasks-{_digest(f'{self.reason} {self.digest}')}"
        if re.fullmatch(rf"[A-Za-z0-9][\w.+-]{{0,{_LONGEST_WORK - 1}}}", self.name, re.ASCII):
            return self.name
        return f"{re.sub(r'[^A-Za-z0-9.]+', '-', self.name).strip('-.')[:12]}-{_digest(self.name)}".lstrip("-")

    def places_for(self, node_count: int) -> int:
        match = re.fullmatch(r"\s*0*([1-9][0-9]{0,8})\s*(%?)\s*", self.batch_size)
        if not match or (match[2] and int(match[1]) > 100):
            raise InputError(
                f"The batch size is {excerpt(self.batch_size)}. Give a number of nodes, or a share such as 10%."
            )
        return max(1, node_count * int(match[1]) // 100) if match[2] else int(match[1])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:7]


def _tasks_file(given: str, playbook_dir: str) -> str:
    path = os.path.expanduser(given)
    places = list(dict.fromkeys([os.path.join(playbook_dir, path), os.path.realpath(path)]))
    found = next(filter(os.path.isfile, places), None)
    if found is None:
        raise InputError(f"rolling_maintenance_tasks names no file. Looked for {' and '.join(places)}.")
    return found


def _check_tasks(file: str, text: str) -> None:
    if not re.search(r"(?m)^[^#\n]*:", text):
        raise InputError(f"{file} holds no task. Give a file with a list of tasks.")
    if _EARLY_END.search(text):
        raise InputError(
            f"{file} ends the play or the role with `meta`, which would leave the node drained. "
            "Skip the tasks with `when`, or set rolling_maintenance_needed."
        )


def _name(given: Any) -> str:
    if isinstance(given, (float, bool)):
        raise InputError(f"rolling_maintenance_name is {given}, as YAML reads it. Put the name in quotes.")
    return " ".join(str("" if given is None else given).split())


def read_settings(given: Mapping[str, Any], playbook_dir: str, read_file: Callable[[str], str]) -> Settings:
    """`given` has the variables without their prefix. Ansible has checked their types."""
    if not given["tasks"] and not given["reboot"]:
        raise InputError(
            "There is nothing to do. Name a file of tasks in rolling_maintenance_tasks, "
            "or set rolling_maintenance_reboot."
        )
    if int(given["max_failures"]) < 0:
        raise InputError("rolling_maintenance_max_failures is below 0. Give a number of nodes.")
    if min(int(given[name]) for name in _TIMES) < 1:
        raise InputError("The role's timeouts and rolling_maintenance_sleep are seconds. Give at least 1 for each.")
    read_policy(given["policy"])  # a mistake in it must not show only after the first node's work
    file = _tasks_file(str(given["tasks"]), playbook_dir) if given["tasks"] else ""
    text = read_file(file) if file else ""
    if file:
        _check_tasks(file, text)
    settings = Settings(
        reason=read_reason(str(given["reason"]), "`rolling_maintenance_reason`"),
        name=_name(given["name"]),
        digest=_digest("\n".join(text.splitlines())),
        file=file,
        batch_size=str(given["batch_size"]),
        max_failures=int(given["max_failures"]),
        drain_timeout=int(given["drain_timeout"]),
        return_timeout=int(given["return_timeout"]),
        sleep=int(given["sleep"]),
        take_over=given["take_over"],
        state_dir=str(given["state_dir"]),
    )
    settings.places_for(1)
    return settings
