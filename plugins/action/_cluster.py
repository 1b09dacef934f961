# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of the roles facts and health_check, and of the playbook usage_report.

A step serves all hosts of a cluster in one process. A task that ran for each host would cost a process for each.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sections import SECTIONS
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import Finding
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import fails
from ansible_collections.hpc.scheduler.plugins.module_utils._health.waivers import finding_record
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError, InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import HostIndex
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import AVAILABLE_STATES, Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import Snapshot, Verdict
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.caps import capped_snapshot
from ansible_collections.hpc.scheduler.plugins.plugin_utils._healing import REASONS, drain_plan
from ansible_collections.hpc.scheduler.plugins.plugin_utils._host_variables import HostVariables
from ansible_collections.hpc.scheduler.plugins.plugin_utils._judging import health, snapshot_of
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import plain
from ansible_collections.hpc.scheduler.plugins.plugin_utils._report_folder import ReportFolder, cluster_of
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.forms import EXTENSIONS, RENDERERS
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report
from ansible_collections.hpc.scheduler.plugins.plugin_utils._role_action import (
    ON_EACH_HOST,
    TO_ACT,
    TO_READ,
    RoleAction,
)

_OPTIONS_OF = {"hpc_facts": TO_READ, "usage_info": TO_READ, "canary_job": TO_ACT, "node_state": TO_ACT}
_MOST_FALLBACKS = 4
_NOT_SEEN = {"msg": "Ansible could not connect, or an earlier task of the play failed there"}


def _is_checked(variable: Callable[[str], Any]) -> bool:
    return any(boolean(variable(name) or False) for name in ("health_check_hosts", "health_check_drain"))


def _not_judged(cause: str) -> Verdict:
    finding = finding_record("policy", Finding("unknown", cause, "Correct that, and run the gate again."))
    return Verdict(status="unknown", passed=[], findings=[finding], waived=[], skipped=[], notes=[])


def _spread(hosts: list[str]) -> list[str]:
    """A few hosts from all over the list, since neighbours often fail together."""
    return hosts[:: max(1, -(-len(hosts) // _MOST_FALLBACKS))]


def _refusal(verdict: Verdict, member: Data, node: Data | None) -> str | None:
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
        query_hosts, node_names, without_choice = {}, {}, []
        members: dict[str, list[Data]] = {}
        for host in self.variables["ansible_play_batch"]:
            variables = HostVariables(self._task, self._templar, host)
            values = {name: variables.value_or_none(name) for name in self._task.args["variables"]}
            query_hosts[host] = self._query_host_of(variables)
            without_choice += [] if variables.value_or_none("hpc_query_host") else [host]
            node_names[host] = str(variables.value_or_none("hpc_node_name") or host)
            members.setdefault(query_hosts[host], []).append({"host": host, "node": node_names[host], **values})
        clusters = {members[name][0]["host"]: members[name] for name in sorted(members)}
        first = self.variables["ansible_play_hosts"][0]
        fallbacks = {first: _spread([host for host in without_choice if host != first])}
        return {"clusters": clusters, "query_hosts": query_hosts, "node_names": node_names, "fallbacks": fallbacks}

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
        query_hosts = self.variables["facts_query_hosts"]
        own = query_hosts[self.variables["inventory_hostname"]]
        # Where all who would ask some host are lost, they count for that host's own cluster.
        ours = {own} | {host for host, asked in query_hosts.items() if asked == own} - set(query_hosts.values())
        left = set(self.variables["ansible_play_hosts_all"]) - set(self.variables["ansible_play_hosts"])
        lost = ((host, HostVariables(self._task, self._templar, host)) for host in sorted(left))
        return [host for host, each in lost if self._query_host_of(each) in ours and _is_checked(each.value_or_none)]

    def _checked_hosts(self, members: list[Data]) -> Data | None:
        """What each host showed of itself, for those hosts that asked for it."""
        checked = [each for each in members if _is_checked(each.get)]
        if not checked or boolean(self.variable("health_check_is_replayed")):
            return None
        return {**self._host_results(checked), **dict.fromkeys(self._lost_hosts(), _NOT_SEEN)}

    def _left_out(self, facts: Snapshot) -> list[str]:
        """The cluster's hosts that --limit has kept from being checked."""
        nodes = facts.get("nodes")
        if not self.variables.get("ansible_limit") or not nodes:
            return []
        index = HostIndex((name, name) for name in hostlists.expand(nodes["hostlist"]))
        others = set(self.variables["groups"]["all"]) - set(self.variables["ansible_play_hosts_all"])
        return [str(host) for host in others if index.closest(host)]

    def _verdict(self, answer: Data, members: list[Data]) -> Verdict:
        self.connection_options("hpc_facts", ())  # a mistyped option must not pass for a dead controller
        baseline = self.variable("health_check_baseline") or None
        if baseline:
            path = Path(baseline).expanduser()
            baseline = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        hosts = self._checked_hosts(members)
        canary = self.variable("health_check_test_job") if boolean(self._task.args["canary"]) else None
        verdict = health(answer, self.variable("health_check_policy"), hosts, canary, baseline)
        if not hosts and (self.variable("health_check_policy") or {}).get("host_commands"):
            verdict["notes"].append("The policy's host_commands were not run. Set health_check_hosts to run them.")
        left_out = self._left_out(snapshot_of(answer)) if hosts else []
        if left_out:
            verdict["notes"].append(f"--limit left out the host checks of {hostlists.fold(left_out)[:200]}.")
        return verdict

    def _report(self, facts: Snapshot, verdict: Verdict, members: list[Data]) -> Data:
        """Names the cluster, and replaces its reports. A failure to do so is told after the verdict."""
        path, chosen = self.variable("health_check_report_dir"), str(self.variable("health_check_cluster_name") or "")
        query_host = self.variable("facts_query_hosts")[self.variables["inventory_hostname"]]
        name, error = chosen or facts["scheduler"]["cluster"] or query_host, ""
        shown = capped_snapshot(facts, int((self.variable("facts_options") or {}).get("max_items", 20)))
        if path and not self._task.check_mode:
            hosts = [query_host, *(each["host"] for each in members)]
            cluster = cluster_of(facts, hosts, ",".join(self.variable("ansible_inventory_sources") or ()))
            folder = ReportFolder(path)
            try:
                with folder.locked():
                    name = folder.name_for(cluster, chosen, facts["scheduler"]["cluster"], query_host)
                    # The JSON report is the next baseline, so nothing in it is cut.
                    texts = {
                        EXTENSIONS[form]: RENDERERS[form](Report(facts if form == "json" else shown, verdict, name))
                        for form in self.variable("health_check_report_formats")
                    }
                    folder.write(name, cluster, texts)
            except OSError as failure:
                error = f"The reports can't be written to {folder.path}: {failure.strerror}."
            except InputError as clash:
                error = str(clash)
        return {"text": RENDERERS["text"](Report(shown, verdict, name)), "error": error}

    def _judge(self) -> Data:
        """It needs no connection. A run that fails still replaces the reports, so that no old `ok` stays."""
        answer, members = self.variable("facts_answer"), self._members()
        facts = snapshot_of(answer)
        try:
            verdict = self._verdict(answer, members)
        except HpcError as error:
            self._report(facts, _not_judged(str(error)), members)
            raise
        nodes = answer.get("host_nodes") or {}
        refusals = {each["host"]: _refusal(verdict, each, nodes.get(each["node"])) for each in members}
        return {
            "result": verdict,
            "refusals": {host: why for host, why in refusals.items() if why},
            **self._report(facts, verdict, members),
        }
