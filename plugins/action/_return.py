# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of the playbook return_to_service. Each takes a host's `case` from the step before it, and returns it.

A node keeps its own reason until its host has passed the checks. No step fails, so that every host gets to the account.
"""

import os
import time
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims, hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError, InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import HostIndex, host_patterns
from ansible_collections.hpc.scheduler.plugins.module_utils._model.maintenance import MachineView, Order, read_machine
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._module.policy import read_policy
from ansible_collections.hpc.scheduler.plugins.plugin_utils._cluster_action import is_true
from ansible_collections.hpc.scheduler.plugins.plugin_utils._host_variables import HostVariables
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance import host_check, runs
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.step_action import PREFIX
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import plain
from ansible_collections.hpc.scheduler.plugins.plugin_utils._role_action import TO_ACT, RoleAction

_WORK = "return"
_SILENT = {"not_responding", "unregistered"}
_NO_REASON = "failed the return to service"


class ActionModule(RoleAction):
    def _setting(self, name: str) -> Any:
        return self.variable(PREFIX + name)

    def _source(self) -> Data:
        given = self.connection_options("node_state", (*TO_ACT, "replay"))
        if given.get("replay"):
            raise InputError(
                "facts_options names a recording in `replay`, on which no node can be returned. Remove it."
            )
        return {name: given[name] for name in TO_ACT if given.get(name) is not None}

    def _request(self, ask: str, **request: Any) -> Data:
        common = {"reason": claims.DEFAULT_REASON, "state_dir": "~/.local/state/hpc.scheduler", "remembered_as": None}
        common["state_dir"] = self._setting("state_dir") or common["state_dir"]
        request = {**common, "digest": "0", **request}
        return self.module("hpc.scheduler._maintenance", ask=ask, request=request, **self._source())

    def _answer(self, ask: str, **request: Any) -> Data:
        answer = self._request(ask, **request)
        if answer.get("failed"):
            raise InputError(str(answer.get("msg")))
        return answer

    def _choose(self) -> Data:
        """Finds each node's host in the inventory. It needs no connection."""
        given = self.variable("return_to_service_nodes")
        if not given:
            raise InputError("Name the nodes to return in return_to_service_nodes, such as n[3-4].")
        playing = plain(self.variables["ansible_play_hosts"])
        variables = {name: HostVariables(self._task, self._templar, name) for name in playing}
        names = {name: plain(str(own.value_or_none("hpc_node_name") or name)) for name, own in variables.items()}
        index = HostIndex((node, host) for host, node in names.items())
        hosts = {node: index.find([node]) for node in host_patterns([given] if isinstance(given, str) else given)}
        if None in hosts.values():
            missing = hostlists.fold(node for node, host in hosts.items() if not host)
            raise InputError(f"The play has no host for {missing}. Correct the name, or set hpc_node_name on its host.")
        chosen = list(dict.fromkeys(filter(None, hosts.values())))
        other = next((name for name in playing if name not in chosen), playing[0])
        query_hosts = {plain(str(variables[host].value_or_none("hpc_query_host") or other)) for host in chosen}
        if len(query_hosts) > 1:
            raise InputError("These nodes have different query hosts. Return the nodes of one cluster at a time.")
        tests = {host: variables[host].value_or_none(f"{PREFIX}canary") for host in chosen}
        return {
            "query_host": query_hosts.pop(),
            "hosts": [
                {"host": host, "node": names[host], "is_tested": tests[host] is None or is_true(tests[host])}
                for host in chosen
            ],
        }

    def _lay_out(self) -> Data:
        read_policy(self._setting("policy"))
        nodes = {
            host: self.variables["hostvars"][host]["return_to_service_host"]["node"]
            for host in self.variables["ansible_play_hosts"]
        }
        layout = self._answer("layout", hosts=plain(list(nodes.values())), test_queues=None)
        unknown = hostlists.fold(node for node, machine in layout["machine_of"].items() if not machine)
        if unknown:
            raise InputError(
                f"The scheduler has no node {unknown}, so none was changed. Check return_to_service_nodes."
            )
        hold = claims.Claim(claims.MAINTENANCE, "", _WORK, runs.token_of(os.getppid())).hold_name()
        cases = {}
        for host, node in nodes.items():
            machine = layout["machine_of"][node]
            view = read_machine(layout["views"][machine])
            is_taken = any(each and each.run and runs.is_alive(each.run) for each in (view.claim, view.hold))
            is_out = view.out_by or view.claim or view.hold
            cases[host] = {
                **{key: layout[key][machine] for key in ("nodes", "addresses")},
                "machine": machine,
                "reason": view.claim_text or view.reason or "",
                "is_marked": "marked" in view.conditions,
                "hold": view.hold.hold_name() if view.hold else hold if layout["can_hold"] else None,
                "has_old_hold": bool(view.hold),
                "outcome": "failed" if is_taken else None if is_out else "in_service",
                "cause": "A rolling maintenance is at work on it." if is_taken else "",
                "is_open": False,
            }
        return {"cases": cases}

    def _check_test(self) -> None:
        self._answer("test", options=self._test_options(), nodes=[], hold=None)

    def _test_options(self) -> Data:
        return {name: value for name, value in (self._setting("canary_options") or {}).items() if value is not None}

    def _advance(self) -> Data:
        case, name = plain(self._task.args["case"]), self._task.args["to"]
        try:
            if not case["outcome"] or (name == "close" and case["is_open"]):
                getattr(self, f"_do_{name}")(case)
        except HpcError as error:
            case.update(outcome="failed", cause=f"{case['cause']} {name}: {error}".strip())
        return {"case": case, "changed": name in ("resume", "close") and case["is_open"]}

    def _until(self, faults: Any) -> None:
        deadline = time.monotonic() + int(self._setting("return_timeout"))
        while found := faults():
            if time.monotonic() >= deadline or self._task.check_mode:
                raise InputError("; ".join(found))
            time.sleep(min(int(self._setting("sleep")), max(0, deadline - time.monotonic())))

    def _do_check(self, case: Data) -> None:
        probe = self.module("hpc.scheduler._maintenance_host", addresses=case["addresses"])
        host_check.require_machine(probe, case["machine"], case["addresses"])
        self._until(lambda: host_check.faults(self.module, case["machine"], self._setting("policy"), self._source()))
        case["outcome"] = "would_return" if self._task.check_mode else None

    def _view(self, case: Data, *orders: Order) -> MachineView:
        poll = {"machines": {case["machine"]: case["nodes"]}, "orders": list(map(list, orders)), "fingerprint": None}
        answer = self._answer(
            "poll", poll={**poll, "finished": [], "awaited": [], "lists_jobs": False, "wait_s": 0, "sleep_s": 1}
        )
        if answer["errors"] or case["machine"] not in answer["views"]:
            raise InputError(answer["errors"].get(case["machine"], "The scheduler no longer has the node."))
        return read_machine(answer["views"][case["machine"]])

    def _require_service(self, case: Data) -> list[str]:
        view = self._view(case)
        if _SILENT.intersection(view.conditions):
            return ["It does not respond to the scheduler."]
        if view.out_by or view.claim:
            raise InputError(f"It is {view.description}.")
        return []

    def _do_resume(self, case: Data) -> None:
        """A hold keeps users' jobs away until the test job has run, where the scheduler has holds."""
        view = self._view(case)
        if view.out_by == "admin" and (view.reason or "") != case["reason"]:
            raise InputError(f"Somebody has changed it meanwhile, and it is {view.description}.")
        is_tested = self.variable("return_to_service_host")["is_tested"]
        case.update(is_open=True, hold=case["hold"] if is_tested or case["has_old_hold"] else None)
        user = str(self._setting("canary_user") or "")
        self._view(
            case,
            Order(
                case["machine"], "repair", case["reason"] or _NO_REASON, None, not case["is_marked"], case["hold"], user
            ),
        )
        self._until(lambda: self._require_service(case))
        case["outcome"] = None if is_tested else "returned"

    def _do_test(self, case: Data) -> None:
        answer = self._request("test", options=self._test_options(), nodes=case["nodes"], hold=case["hold"])
        if answer.get("failed"):
            raise InputError(str(answer.get("msg")))
        case["outcome"] = "returned"

    def _do_close(self, case: Data) -> None:
        """A node that has failed gets its old reason again, even over one that its test job has caused."""
        if case["outcome"] == "returned":
            self._view(case, Order(case["machine"], "release", hold=case["hold"]))
        else:
            self._view(case, Order(case["machine"], "drain", case["reason"] or _NO_REASON, None, True, case["hold"]))

    def _account(self) -> Data:
        cases = {
            host: self.variables["hostvars"][host]["return_to_service_step"]["case"]
            for host in self.variables["ansible_play_hosts"]
        }
        titles = {"returned": "Returned", "would_return": "Would return", "in_service": "Already in service"}
        result = {
            outcome: [host for host, case in cases.items() if case["outcome"] == outcome]
            for outcome in (*titles, "failed")
        }
        lines = [f"{title}: {hostlists.fold(result[outcome])}" for outcome, title in titles.items() if result[outcome]]
        lines += [
            f"Failed: {host} ({cases[host]['reason'] or 'no reason'}). {cases[host]['cause']}"
            for host in result["failed"]
        ]
        return {"account": plain({**result, "lines": lines})}
