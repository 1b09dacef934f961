# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of the roles facts and health_check, and of the playbook usage_report.

A step serves all hosts of a cluster in one process. A task that ran for each host would cost a process for each.
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sections import SECTIONS
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import fails
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import AVAILABLE_STATES, Data
from ansible_collections.hpc.scheduler.plugins.plugin_utils._healing import REASONS, drain_plan
from ansible_collections.hpc.scheduler.plugins.plugin_utils._host_variables import HostVariables
from ansible_collections.hpc.scheduler.plugins.plugin_utils._judging import health
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import plain
from ansible_collections.hpc.scheduler.plugins.plugin_utils._role_action import (
    ON_EACH_HOST,
    TO_ACT,
    TO_READ,
    RoleAction,
)

_OPTIONS_OF = {"hpc_facts": TO_READ, "usage_info": TO_READ, "canary_job": TO_ACT, "node_state": TO_ACT}
_NOT_SEEN = {"msg": "Ansible could not connect, or an earlier task of the play failed there"}


def _refusal(verdict: Data, member: Data, node: Data | None) -> str | None:
    """Why the gate fails on this member's host."""
    if fails(verdict["status"], member["health_check_fail_on"]):
        return f"{verdict['status'].upper()}: {next((row['message'] for row in verdict['findings']), 'no check ran')}"
    if not boolean(member["health_check_require_available"]) or (node and node["available"]):
        return None
    state = node["state"] if node else "not known to the scheduler"
    return f"{member['node']} is {state}" + (f": {node['reason']}" if node and node["reason"] else "")


class ActionModule(RoleAction):
    def _arguments(self, module: str, options: Data) -> Data:
        return {**self.connection_options(module, _OPTIONS_OF.get(module, ON_EACH_HOST)), **options}

    def _run_module(self, module: str, options: Data) -> Data:
        """The result, and any failure to connect, reach Ansible as if the task had named the module."""
        arguments = self._arguments(module, {name: value for name, value in options.items() if value not in (None, "")})
        return dict(self._execute_module(f"hpc.scheduler.{module}", arguments, task_vars=self.variables))

    def _call(self) -> Data:
        return self._run_module(self._task.args["module"], plain(self._task.args["options"]))

    def _query_host_of(self, variables: HostVariables) -> str:
        return str(variables.value_or_none("hpc_query_host") or self.variables["ansible_play_hosts"][0])

    def _group(self) -> Data:
        """It needs no connection. The first host of each cluster speaks for it."""
        if self.variables["inventory_hostname"] != self.variables["ansible_play_batch"][0]:
            raise InputError(
                "The play's hosts must run this role together. Use the strategy `linear`, and choose the hosts with "
                "the play's `hosts`, not with `when`."
            )
        query_hosts, node_names = {}, {}
        members: dict[str, list[Data]] = {}
        for host in self.variables["ansible_play_batch"]:
            variables = HostVariables(self._task, self._templar, host)
            values = {name: variables.value_or_none(name) for name in self._task.args["variables"]}
            query_hosts[host] = self._query_host_of(variables)
            node_names[host] = str(variables.value_or_none("hpc_node_name") or host)
            members.setdefault(query_hosts[host], []).append({"host": host, "node": node_names[host], **values})
        clusters = {members[name][0]["host"]: members[name] for name in sorted(members)}
        return {"clusters": clusters, "query_hosts": query_hosts, "node_names": node_names}

    def _members(self) -> list[Data]:
        return list(plain(self.variables["facts_clusters"][self.variables["inventory_hostname"]]))

    def _ask(self) -> Data:
        """With `!usage`, the other sections that cost more than the default are left out too, unless they are named."""
        given = self.variable("facts_gather_subset") or "all,!usage"
        sections = [name.strip() for name in (given if isinstance(given, str) else ",".join(given)).split(",")]
        costly = [f"!{each.name}" for each in SECTIONS if not each.in_default and each.name not in sections]
        options = {
            "gather_subset": sections + (costly if "!usage" in sections else []),
            "hosts": [member["node"] for member in self._members()],
            "mounts": self.variable("facts_expected_mounts"),
            "max_items": 0,  # the role cuts the lists later, so that health_check can judge them whole
        }
        return self._run_module("hpc_facts", options)

    def _host_results(self, members: list[Data]) -> Data:
        return {each["node"]: plain(self.variables["hostvars"][each["host"]]["health_check_host"]) for each in members}

    def _node_state(self, **options: Any) -> Data:
        reasons = list(REASONS.values())
        options = {"reason": reasons[0], "former_reasons": reasons, **options}
        return self.module("hpc.scheduler.node_state", **self._arguments("node_state", options))

    def _own_drains(self) -> Data:
        """What a resume of all the gate's drains would do."""
        was_check_mode, self._task.check_mode = self._task.check_mode, True
        try:
            return self._node_state(nodes="*", state="resumed")
        finally:
            self._task.check_mode = was_check_mode

    def _heal(self) -> Data:
        """Drains the sick nodes, and resumes those that have recovered. A refusal is told after the verdict."""
        drains = self._own_drains() if self.variable("facts_snapshot")["scheduler"]["reachable"] else {}
        if "changed_nodes" not in drains:
            return {
                "lines": ["No node was drained or resumed, because none could be read."],
                "error": drains.get("msg"),
            }
        plan = drain_plan(
            drains,
            self._host_results([each for each in self._members() if boolean(each["health_check_drain"])]),
            self.variable("facts_answer")["host_nodes"],
            self.variable("health_check_policy"),
            self.variable("health_check_drain_max_percent"),
        )
        done = [{**self._node_state(**step), "state": step["state"]} for step in plan["steps"]]
        resumed = [name for each in done if each["state"] == "resumed" for name in each.get("changed_nodes", ())]
        if resumed and not self._task.check_mode:  # a node may show as not responding for a moment
            states = [*sorted(AVAILABLE_STATES), "reserved", "powered_down"]
            wait = {"nodes": resumed, "node_states": states, "wait_timeout": 30, "sleep": 1}
            self.module("hpc.scheduler.scheduler_wait", **self._arguments("scheduler_wait", wait))
        return {
            "changed": any(each.get("changed") for each in done),
            "diff": [each["diff"] for each in done if "diff" in each],
            "lines": [*(each["msg"] for each in done), *plan["notes"]],
            "error": next((each["msg"] for each in done if each.get("failed")), None),
        }

    def _lost_hosts(self) -> list[str]:
        """Fact gathering takes a host that it can't reach out of the play before the role begins."""
        own = self.variables["facts_query_hosts"][self.variables["inventory_hostname"]]
        left = set(self.variables["ansible_play_hosts_all"]) - set(self.variables["ansible_play_hosts"])
        return [
            host for host in sorted(left) if self._query_host_of(HostVariables(self._task, self._templar, host)) == own
        ]

    def _judge(self) -> Data:
        """It needs no connection."""
        given, answer, members = self._task.args, self.variable("facts_answer"), self._members()
        baseline = self.variable("health_check_baseline")
        if baseline:
            path = Path(baseline).expanduser()
            baseline = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        else:
            baseline = None
        hosts = None
        if boolean(given["hosts"]):
            hosts = {**self._host_results(members), **dict.fromkeys(self._lost_hosts(), _NOT_SEEN)}
        canary = self.variable("health_check_test_job") if boolean(given["canary"]) else None
        verdict: Any = health(answer, self.variable("health_check_policy"), hosts, canary, baseline)
        nodes = answer.get("host_nodes") or {}
        refusals = {each["host"]: _refusal(verdict, each, nodes.get(each["node"])) for each in members}
        return {"result": verdict, "refusals": {host: why for host, why in refusals.items() if why}}
