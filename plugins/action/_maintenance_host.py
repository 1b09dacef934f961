# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of the role rolling_maintenance that run on each host."""

import time
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError, InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance import host_check
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.hosts import RESUMED
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.step_action import StepAction
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import plain

_REBOOT_MODES = ("reboot", "kexec", "soft-reboot")


class ActionModule(StepAction):
    def _probe(self) -> Data:
        return self.module("hpc.scheduler._maintenance_host", addresses=self.host.addresses)

    def _proved(self) -> Data:
        """The probe's answer, if the host is the machine of the node."""
        return host_check.require_machine(self._probe(), self.host.machine, self.host.addresses)

    def _gather_facts(self) -> None:
        answer = self.module("ansible.legacy.setup", gather_subset=["min"])
        if answer.get("failed"):
            raise InputError(str(answer.get("msg")))

    def _connect(self) -> Data:
        """It never fails, since a host that fails here would leave the play without the account."""
        host, state = self.host, self.state
        if host.phase != "pending" or (not state.needed.get(host.name, True) and host.taken_up is None):
            return {"skipped": True}
        try:
            self._proved()
            if host.name in state.conditional:
                self._gather_facts()
        except HpcError as error:
            self.report(message=str(error))
            return {"msg": str(error)}
        self.report(passed=True)
        return {}

    def _boot(self, probe: Data) -> str | None:
        """Text that differs after each boot. None while the host does not answer."""
        command = (self.setting("reboot_options") or {}).get("boot_time_command")
        if probe.get("failed") or not command:
            return probe.get("boot_id")
        try:
            answer = self._low_level_execute_command(command)
        except AnsibleConnectionFailure:
            return None
        return None if answer["rc"] else plain(str(answer["stdout"])).strip()

    def _begin(self) -> None:
        self.report(step="connect", passed=False)
        probe = self._proved()
        self._gather_facts()
        known = [each["source"] for each in probe["planned_reboots"] if not each["is_certain"]]
        self.report(step="tasks", boot=self._boot(probe) or "", known_reboots=known)

    def _sleep(self, deadline: float) -> bool:
        """Tells whether there was time left."""
        left_s = deadline - time.monotonic()
        time.sleep(max(0, min(int(self.setting("sleep")), left_s)))
        return left_s > 0

    def _planned_reboot(self, probe: Data) -> Data | None:
        known = self.report().known_reboots
        return next((each for each in probe["planned_reboots"] if each["source"] not in known), None)

    def _await_planned_reboot(self, timeout: int) -> bool:
        """Waits until the host answers with no reboot ahead. Tells whether it had to wait for one."""
        deadline, boot_before, source = time.monotonic() + timeout, None, None
        while True:
            probe = self._probe()
            boot = self._boot(probe)
            planned = None if probe.get("failed") else self._planned_reboot(probe)
            if planned and planned["mode"] not in _REBOOT_MODES:
                raise InputError(f"The host is going to {planned['mode']}, as {planned['source']} says.")
            if planned and (planned["at"] or 0) > probe["now"] + timeout:
                raise InputError(
                    f"A reboot is scheduled in {planned['at'] - probe['now']} s, which is after "
                    "rolling_maintenance_boot_timeout. Raise that, or schedule it sooner."
                )
            if source is None and (planned or probe.get("failed")):
                boot_before = boot if planned else self.report().boot
                source = planned["source"] if planned else "the lost connection"
            if source is None or (boot and boot != boot_before):
                return source is not None
            if not planned and boot and source == "the lost connection":
                return False
            if not self._sleep(deadline):
                cause = probe.get("msg") if probe.get("failed") else f"{source} announced it"
                raise InputError(f"The host had not rebooted after {timeout} s: {cause}")

    def _reboot(self, timeout: int) -> None:
        """With more hosts in a round than Ansible has forks, the last poll of the node may be long ago."""
        node = host_check.diagnosis(self.module, self.host.machine, None, self.state.source).get("node")
        if node and (node["available"] or node["cpus"]["used"]):
            raise InputError(f"{RESUMED} So it was not rebooted.")
        task = self._task.copy()
        options = {name: value for name, value in (self.setting("reboot_options") or {}).items() if value is not None}
        task.args = {"reboot_timeout": timeout, **options}
        action = self._shared_loader_obj.action_loader.get(
            "ansible.legacy.reboot",
            task=task,
            connection=self._connection,
            play_context=self._play_context,
            loader=self._loader,
            templar=self._templar,
            shared_loader_obj=self._shared_loader_obj,
        )
        self.require_living_run()
        answer = action.run(task_vars=self.variables)
        if answer.get("failed"):
            raise InputError(str(answer.get("msg")))

    def _finish(self) -> Data:
        """Sees any reboot through, and checks the host."""
        boot_timeout, return_timeout = int(self.setting("boot_timeout")), int(self.setting("return_timeout"))
        has_rebooted = self.report(step="reboot").has_rebooted
        has_rebooted = self._await_planned_reboot(boot_timeout) or has_rebooted
        reboots = self.flag("reboot") and not has_rebooted
        if reboots:
            self._reboot(boot_timeout)
        self.report(step="check", has_rebooted=has_rebooted or reboots)
        deadline = time.monotonic() + return_timeout
        while faults := host_check.faults(self.module, self.host.machine, self.setting("policy"), self.state.source):
            if not self._sleep(deadline):
                raise InputError("; ".join(faults))
        self.report(
            passed=True,
            boot_timeout=boot_timeout,
            return_timeout=return_timeout,
            wants_test=self.host.name in self.state.tested,
            test_user=str(self.setting("canary_user") or ""),
        )
        return {"changed": reboots}

    def _keep_cause(self) -> None:
        """Notes why this host's task failed. It runs in `rescue`, and needs no connection."""
        result: Mapping[str, Any] = self.variables["ansible_failed_result"]
        task = self.variables["ansible_failed_task"]
        is_secret = result.get("_ansible_no_log") or (task.get("no_log") if isinstance(task, Mapping) else task.no_log)
        failure = next(
            (each for each in result.get("results") or () if isinstance(each, Mapping) and each.get("failed")), result
        )
        words = " ".join(str(failure[key]) for key in ("msg", "stderr") if failure.get(key))
        self.report(
            passed=False,
            message=plain("a task with no_log failed" if is_secret else words or "the task gave no reason"),
        )
