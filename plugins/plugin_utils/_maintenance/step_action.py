# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the role's two action plugins share. Each task names a `step`, which is a method of the plugin."""

import os
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.hosts import Host, Report
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.run_folder import RunFolder, RunState
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import plain

PREFIX = "rolling_maintenance_"


class StepAction(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: str | None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self.variables = task_vars
        self.facts: Data = {}
        self._state: RunState | None = None
        try:
            result: Data = getattr(self, f"_{self._task.args['step']}")() or {}
        except HpcError as error:
            result = {"failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)  # type: ignore[no-untyped-call]
        return {"changed": False, **({"ansible_facts": self.facts} if self.facts else {}), **result}

    def variable(self, name: str) -> Any:
        return plain(self._templar.template(self.variables[name])) if name in self.variables else None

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
        """A host that can't be reached is a failed result, so that it stays in the play and gets the account."""
        self.require_living_run()
        try:
            result: Data = self._execute_module(module_name=name, module_args=arguments, task_vars=self.variables)
        except AnsibleConnectionFailure as error:
            self._connection.close()
            return {"failed": True, "unreachable": True, "msg": str(error)}
        except AnsibleError as error:  # such as a `become` that is refused
            return {"failed": True, "msg": str(error)}
        self.facts.update(result.pop("ansible_facts", None) or {})
        found: Data = plain({key: value for key, value in result.items() if key not in ("exception", "invocation")})
        if found.get("failed") and found.get("module_stderr"):
            found["msg"] = f"{found.get('msg')} {found['module_stderr'][-300:]}"
        return found
