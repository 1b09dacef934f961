# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads any host's variables in one process. A task that ran for each host would cost a process for each."""

from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleUndefinedVariable


class HostVariables:
    """What a task would see on this host. `hostvars` lacks the play's and the roles' variables."""

    def __init__(self, task: Any, templar: Any, host: str) -> None:
        manager = task.get_variable_manager()
        # Ansible offers no public way from a host's name to the host.
        self.raw = manager.get_vars(play=task.get_play(), host=manager._inventory.get_host(host), task=task)
        self._templar = templar.copy_with_new_env(available_variables=self.raw)

    def value(self, name: str) -> Any:
        """It raises AnsibleError where the variable's template fails."""
        return self._templar.template(self.raw[name]) if name in self.raw else None

    def value_or_none(self, name: str) -> Any:
        """The variable's value, or None where it uses an undefined variable."""
        with suppress(AnsibleUndefinedVariable):
            return self.value(name)
        return None
