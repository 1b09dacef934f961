# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of the role rolling_maintenance that concern the whole run, or that ask the query host."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import BOOLEANS, boolean
from ansible.utils.display import Display

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError, InputError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.maintenance import MachineView, read_machine
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import one_line
from ansible_collections.hpc.scheduler.plugins.plugin_utils._host_variables import HostVariables
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance import account, opening, runs
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.hosts import Host, loss_of_claim
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.picker import Picker, Question, first_level
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.query_host import QueryHost
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.run_folder import RunFolder, RunState
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.settings import read_settings
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.step_action import PREFIX, StepAction
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.window import Window
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import plain
from ansible_collections.hpc.scheduler.plugins.plugin_utils._role_action import TO_ACT

_SETTINGS = (
    *("tasks", "reason", "name", "batch_size", "max_failures", "policy", "state_dir"),
    *("drain_timeout", "boot_timeout", "return_timeout", "sleep"),
)
_SOURCE_OPTIONS = (*TO_ACT, "replay")
_NEEDED = f"{PREFIX}needed"
_LEVEL = f"{PREFIX}level_"
_REPEAT_S = 1800
_PLAN_LINES = 5


@contextmanager
def _before_any_drain() -> Iterator[None]:
    try:
        yield
    except HpcError as error:
        raise InputError(f"{error} No node was drained.") from None


def _is_needed(host: str, variables: HostVariables) -> bool:
    try:
        value = variables.value(_NEEDED)
    except AnsibleError as error:
        raise InputError(f"{_NEEDED} can't be judged for {host}: {str(error).rstrip('.')}.") from None
    word = str(value).strip().lower()
    if word not in BOOLEANS:
        raise InputError(
            f"{_NEEDED} is {excerpt(str(value))} for {host}. Give true or false, or an expression in double braces."
        )
    return bool(boolean(word))


class ActionModule(StepAction):
    def _depth(self) -> int:
        return sum(name.startswith(_LEVEL) for name in self.variables)

    def _require_hosts_in_step(self) -> None:
        batch = list(self.variables["ansible_play_batch"])
        is_free = re.search(r"free|host_pinned", str(self._task.get_play().strategy))
        if (
            is_free
            or len(batch) != len(self.variables["ansible_play_hosts"])
            or self.variables["inventory_hostname"] != batch[0]
        ):
            raise InputError(
                "The role chooses the order of all hosts of the play itself. "
                "Remove `serial` and `strategy` from the play, and set rolling_maintenance_batch_size."
            )

    def _read_file(self, path: str) -> str:
        real = self._loader.get_real_file(path)  # it may be encrypted
        try:
            return Path(real).read_text(encoding="utf-8", errors="replace")
        finally:
            self._loader.cleanup_tmp_file(real)

    def _source(self) -> Data:
        given = self.connection_options("node_state", _SOURCE_OPTIONS)
        if given.get("replay") and not self._task.check_mode:
            raise InputError(
                "facts_options names a recording in `replay`, which works only in check mode. "
                "Add `--check`, or remove it."
            )
        return {name: given[name] for name in _SOURCE_OPTIONS if given.get(name) is not None}

    def _prepare(self) -> Data:
        """Checks the variables. It needs no connection."""
        if self._depth():  # the result replaces this host's record of the run, which `rescue` still needs
            mistake = "The tasks include main.yml, which Ansible takes for the role's own file."
            return {
                **self.variable(f"{PREFIX}run"),
                "failed": True,
                "msg": f"{mistake} Include yours by its full path.",
            }
        with _before_any_drain():
            self._require_hosts_in_step()
            given = {
                **{name: self.setting(name) for name in _SETTINGS},
                **{name: self.flag(name) for name in ("reboot", "take_over")},
            }
            settings = read_settings(given, str(self.variables["playbook_dir"]), self._read_file)
            names, playing = (
                plain(self.variables["ansible_play_hosts_all"]),
                plain(self.variables["ansible_play_hosts"]),
            )
            window = Window(settings, runs.token_of(os.getppid()), map(Host, names), runs.is_alive)
            state = RunState(window, os.getppid(), self._source(), {}, {}, set(), {*names} - {*playing}, set())
            query_hosts = set()
            for name in names:
                variables = HostVariables(self._task, self._templar, name)
                state.node_names[name] = plain(str(variables.value_or_none("hpc_node_name") or name))
                if name in state.lost:
                    continue
                query_hosts.add(plain(str(variables.value_or_none("hpc_query_host") or playing[0])))
                if boolean(variables.value_or_none(f"{PREFIX}canary") or False, strict=False):
                    state.tested.add(name)
                if "{" in str(variables.raw[_NEEDED]):
                    state.conditional.add(name)
                else:
                    state.needed[name] = _is_needed(name, variables)
            if len(query_hosts) > 1:
                raise InputError(
                    f"The play's hosts have the query hosts {' and '.join(sorted(query_hosts))}. "
                    "Maintain one cluster in each play."
                )
        folder = RunFolder.create()
        folder.save(state)
        is_replayed = "replay" in state.source
        return {
            "folder": str(folder.path),
            "query_host": query_hosts.pop(),
            "files": [settings.file] if settings.file else [],
            "connects": not is_replayed and (bool(state.conditional) or not self._task.check_mode),
            "tests": bool(state.tested) and not is_replayed,
        }

    def _call(self, ask: str, request: Data) -> Data:
        answer = self.module("hpc.scheduler._maintenance", ask=ask, request=request, **self.state.source)
        for warning in answer.get("warnings") or ():
            Display().warning(str(warning))
        return answer

    def _say(self, line: str) -> None:
        """Prints a line of progress when it changes, and otherwise every half hour."""
        said, said_at = self.state.last_progress
        if line != said or time.time() - said_at >= _REPEAT_S:
            Display().display(f"{time.strftime('%Y-%m-%d %H:%M')}  {one_line(line)}")
            self.state.last_progress = line, time.time()

    def _query_host(self) -> QueryHost:
        return QueryHost(self.state.window, self._call, self._say)

    def _test_options(self) -> Data:
        return {name: value for name, value in (self.setting("canary_options") or {}).items() if value is not None}

    def _read_layout(self) -> None:
        state, queues = self.state, self._test_options().get("queues") or []
        queues = [name.strip() for name in queues.split(",")] if isinstance(queues, str) else queues
        with _before_any_drain():
            layout = self._query_host().request(
                "layout", hosts=list(state.node_names.values()), test_queues=queues if state.tested else None
            )
            if layout.get("failed"):
                raise InputError(str(layout.get("msg")))
            for warning in opening.take_layout(state.window, state.node_names, layout):
                Display().warning(warning)
        state.source["scheduler"] = layout["scheduler"]
        state.layout = {name: layout[name] for name in ("hazards", "untestable", "now")}
        self.folder.save(state)

    def _check_test(self) -> None:
        with _before_any_drain():
            answer = self._call("test", {"options": self._test_options(), "nodes": [], "hold": None})
            if answer.get("failed"):
                raise InputError(str(answer.get("msg")))

    def _plan(self) -> Data:
        """It needs no connection."""
        state, window = self.state, self.state.window
        due = [host.name for host in window.in_phase("pending")]
        reports = self.folder.reports(due)
        with _before_any_drain():
            for name in [
                name for name in due if name in state.conditional and name in reports and reports[name].passed
            ]:
                state.needed[name] = _is_needed(name, HostVariables(self._task, self._templar, name))
            skipped = set() if self._task.check_mode else {*due} - {*reports} - state.lost
            opening.take_first_reports(window, reports, {**state.needed, **dict.fromkeys(skipped, False)}, state.lost)
            opening.refuse_what_is_unsafe(window, state.layout)
        window.stop_if_too_many_failed()
        state.levels = [first_level(window)]
        self.folder.save(state)
        return {
            "lines": account.plan_lines(window, state.layout["now"], None if self._task.check_mode else _PLAN_LINES)
        }

    def _show_progress(self) -> None:
        line = account.progress_line(self.state.window)
        if line:
            self._say(line)

    def _picker(self) -> Picker:
        """The tasks of the last round are over by now."""
        window = self.state.window
        window.take_reports(
            self.folder.reports([host.name for host in window.in_phase("testing", "working")]), time.time()
        )
        return Picker(window, self._query_host(), self._show_progress)

    def _pick(self) -> Data:
        state, depth = self.state, self._depth()
        del state.levels[depth + 1 :]
        pick = self._picker().pick(state.levels)
        self.folder.save(state)
        work = "work_and_test.yml" if state.tested.intersection(pick.hosts) else "work.yml"
        return {
            "hosts": list(pick.hosts),
            "file": f"rolling_maintenance/{'step.yml' if pick.steps else work}",
            "steps": list(range(1, max(pick.steps, 1) + 1)),
            "level": depth,
        }

    def _view(self, wait_s: float, query_host: QueryHost) -> MachineView | None:
        question = Question([self.host], (), (), False, wait_s, self.state.window.settings.sleep)
        return query_host.ask(question).machines.get(self.host.machine)

    def _inspect(self) -> None:
        """Fails this host if its node is no longer closed. With `reboot`, it sits out a reboot by the scheduler."""
        query_host, timeout = self._query_host(), int(self.setting("boot_timeout"))
        view, deadline = self._view(0, query_host), time.monotonic() + timeout
        is_rebooting = bool(self._task.args.get("reboot") and view and "reboot_pending" in view.conditions)
        while not (loss := loss_of_claim(self.host, view, self.state.window.run)):
            if not is_rebooting or (view and self.host.has_booted(view)):
                return
            self.report(step="reboot", has_rebooted=True)
            if time.monotonic() >= deadline:
                raise InputError(f"The scheduler saw no new boot within {timeout} s.")
            view = self._view(min(60, deadline - time.monotonic()), query_host)
        raise InputError(loss)

    def _open(self) -> None:
        """Resumes the round's nodes, for their test jobs."""
        self._picker().settle()
        self.folder.save(self.state)

    def _test(self) -> Data:
        if self.host.phase != "testing":
            return {"skipped": True}
        self.report(step="canary", passed=False)
        answer = self._call("test", {"options": self._test_options(), "nodes": self.host.nodes, "hold": self.host.hold})
        failures = [job for job in answer.get("jobs") or () if job["outcome"] != "success"]
        self.report(
            passed=not answer.get("failed"),
            message=str(answer.get("msg")),
            not_started=bool(failures) and all(job["outcome"] == "not_started" for job in failures),
            behind_others=all(job["behind_others"] for job in failures),
        )
        return {"msg": answer.get("msg")}

    def _close(self) -> Data:
        self._picker().close()
        answer = self._query_host().request("claimed")
        claimed: Any = (
            str(answer.get("msg"))
            if answer.get("failed")
            else {name: read_machine(row) for name, row in answer["views"].items()}
        )
        return {"account": account.final_account(self.state.window, claimed, runs.is_alive)}
