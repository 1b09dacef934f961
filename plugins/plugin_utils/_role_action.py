# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the roles' private action plugins share. Each task names a `step`, which is a method of the plugin."""

from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError, unknown_name
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import source_spec
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import plain

# The keys of facts_options that each kind of task is given.
TO_READ = tuple(name for name in source_spec(timeout=0) if name != "record")
ON_EACH_HOST = ("scheduler", "bin_path", "timeout")
TO_ACT = (*ON_EACH_HOST, "backend")


class RoleAction(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: str | None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self.variables = task_vars
        self.facts: Data = {}
        try:
            result: Data = getattr(self, f"_{self._task.args['step']}")() or {}
        except HpcError as error:
            result = {"failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)  # type: ignore[no-untyped-call]
        return {"changed": False, **({"ansible_facts": self.facts} if self.facts else {}), **result}

    def variable(self, name: str) -> Any:
        return plain(self._templar.template(self.variables[name])) if name in self.variables else None

    def connection_options(self, module: str, names: tuple[str, ...]) -> Data:
        """The user's `module_defaults` for the module, and over them these keys of facts_options."""
        defaults: Data = {}
        for key in ("group/hpc.scheduler.all", f"hpc.scheduler.{module}"):
            for scope in self._task.module_defaults or ():
                defaults.update(plain(self._templar.template(scope.get(key) or {})))
        given = self.variable("facts_options") or {}
        for name in sorted(set(given) - {*TO_READ, "max_items"}):
            raise unknown_name("key in facts_options:", name, (*TO_READ, "max_items"))
        return {**defaults, **{name: given[name] for name in names if given.get(name) is not None}}

    def module(self, name: str, **arguments: Any) -> Data:
        """A host that can't be reached is a failed result, so that it stays in the play and gets the account."""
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
