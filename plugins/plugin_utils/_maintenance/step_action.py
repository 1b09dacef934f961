# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the two action plugins of the role rolling_maintenance share."""

import os
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.module_utils.parsing.convert_bool import boolean

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.hosts import Host, Report
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.run_folder import RunFolder, RunState
from ansible_collections.hpc.scheduler.plugins.plugin_utils._role_action import RoleAction

PREFIX = "rolling_maintenance_"


class StepAction(RoleAction):
    _state: RunState | None = None

    def setting(self, name: str) -> Any:
        """One of the role's variables, as it is for this task's host now."""
        return self.variable(PREFIX + name)

    def flag(self, name: str) -> bool:
        return bool(boolean(self.setting(name), strict=False))

    @property
    def folder(self) -> RunFolder:
        return RunFolder(str(self.variables[f"{PREFIX}run"]["folder"]))

    @property
    def state(self) -> RunState:
        self._state = self._state or self.folder.load()
        return self._state

    @property
    def host(self) -> Host:
        return self.state.window.hosts[self.variables["inventory_hostname"]]

    def report(self, **changes: Any) -> Report:
        """Changes this host's report, and returns it."""
        report = self.folder.report(self.host.name) or Report()
        if changes:
            vars(report).update(changes)
            self.folder.save_report(self.host.name, report)
        return report

    def require_living_run(self) -> None:
        """A task's process outlives a run that is killed, and the next run may have taken its node by now."""
        if os.getppid() != self.state.main_pid:
            raise AnsibleActionFail("The run has ended.")

    def module(self, name: str, **arguments: Any) -> Data:
        self.require_living_run()
        return super().module(name, **arguments)
