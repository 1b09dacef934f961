# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of the role health_check. Each serves all hosts of a cluster in one process."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import Finding
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import fails
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict_text import causes
from ansible_collections.hpc.scheduler.plugins.module_utils._health.waivers import finding_record
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError, InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import HostIndex
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import AVAILABLE_STATES, Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import Snapshot, Verdict
from ansible_collections.hpc.scheduler.plugins.plugin_utils._cluster_action import ClusterAction, is_true
from ansible_collections.hpc.scheduler.plugins.plugin_utils._healing import REASONS, drain_plan
from ansible_collections.hpc.scheduler.plugins.plugin_utils._host_variables import HostVariables
from ansible_collections.hpc.scheduler.plugins.plugin_utils._judging import health, snapshot_of
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import plain
from ansible_collections.hpc.scheduler.plugins.plugin_utils._report_folder import ReportFolder, cluster_of
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.forms import EXTENSIONS, RENDERERS
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report

_REPLAY_NOTE = "With `replay`, the host checks, the test job and all drains and resumes are skipped."
_NOT_SEEN = {"msg": "Ansible could not connect, or an earlier task of the play failed there"}


def _is_checked(variable: Callable[[str], Any]) -> bool:
    return any(boolean(variable(name) or False) for name in ("health_check_hosts", "health_check_drain"))


def _not_judged(cause: str) -> Verdict:
    finding = finding_record("policy", Finding("unknown", cause, "Correct that, and run the gate again."))
    return Verdict(status="unknown", passed=[], findings=[finding], waived=[], skipped=[], notes=[])


def _refusal(verdict: Verdict, member: Data, node: Data | None, is_rescued: bool) -> str | None:
    """Why the gate fails on this member's host."""
    if fails(verdict["status"], member["health_check_fail_on"]):
        if is_rescued and verdict["findings"]:
            return f"{verdict['status'].upper()}: {verdict['findings'][0]['message']}"
        checks = dict.fromkeys(row["check"] for row in causes(verdict) if row["status"] == verdict["status"])
        return f"{verdict['status'].upper()}: {', '.join(checks) or 'no check ran'}. The verdict above has the cause."
    if not boolean(member["health_check_require_available"]) or (node and node["available"]):
        return None
    state = node["state"] if node else "not known to the scheduler"
    return f"{member['node']} is {state}" + (f": {node['reason']}" if node and node["reason"] else "")


class ActionModule(ClusterAction):
    def _is_replayed(self) -> bool:
        return is_true(self.variable("health_check_is_replayed"))

    def _is_rescued(self) -> bool:
        """A `rescue` needs the cause in `ansible_failed_result`, which a host gets only if it has failed by itself."""
        parent = self._task._parent
        while parent and not getattr(parent, "rescue", None):
            parent = parent._parent
        return bool(parent)

    def _has_canary(self) -> bool:
        return is_true(self.variable("health_check_canary")) and not self._is_replayed()

    def _heals(self) -> bool:
        return any(is_true(each["health_check_drain"]) for each in self.members) and not self._is_replayed()

    def snapshot_options(self) -> Data:
        """A comparison with a baseline also covers the limits, unless the user has left them out."""
        options = super().snapshot_options()
        if self.variable("health_check_baseline") and "!limits" not in str(self.variable("facts_gather_subset")):
            options["gather_subset"] = [*(name for name in options["gather_subset"] if name != "!limits"), "limits"]
        return {**options, "mounts": self.variable("health_check_mounts")}

    def _host_results(self, members: list[Data]) -> Data:
        return {each["node"]: plain(self.variables["hostvars"][each["host"]]["health_check_host"]) for each in members}

    def _node_state(self, **options: Any) -> Data:
        reasons = list(REASONS.values())
        options = {"reason": reasons[0], "former_reasons": reasons, **options}
        return self.module("hpc.scheduler.node_state", **self.arguments("node_state", options))

    def _own_drains(self) -> Data:
        """What a resume of all the gate's drains would do."""
        was_check_mode, self._task.check_mode = self._task.check_mode, True
        try:
            return self._node_state(nodes="*", state="resumed")
        finally:
            self._task.check_mode = was_check_mode

    def _heal(self) -> Data:
        """Drains the sick nodes, and resumes those that have recovered. A refusal is told after the verdict."""
        if not self._heals():
            return {}
        answer = json.loads(self.first_answer()["whole"])
        drains = self._own_drains() if snapshot_of(answer)["scheduler"]["reachable"] else {}
        if "changed_nodes" not in drains:
            return {
                "lines": ["No node was drained or resumed, because none could be read."],
                "error": drains.get("msg"),
            }
        plan = drain_plan(
            drains,
            self._host_results([each for each in self.members if boolean(each["health_check_drain"])]),
            answer["host_nodes"],
            self.variable("health_check_policy"),
            self.variable("health_check_drain_max_percent"),
        )
        done = [{**self._node_state(**step), "state": step["state"]} for step in plan["steps"]]
        resumed = [name for each in done if each["state"] == "resumed" for name in each.get("changed_nodes", ())]
        if resumed and not self._task.check_mode:  # a node may show as not responding for a moment
            states = [*sorted(AVAILABLE_STATES), "reserved", "powered_down"]
            wait = {"nodes": resumed, "node_states": states, "wait_timeout": 30, "sleep": 1}
            self.module("hpc.scheduler.scheduler_wait", **self.arguments("scheduler_wait", wait))
        return {
            "changed": any(each.get("changed") for each in done),
            "diff": [each["diff"] for each in done if "diff" in each],
            "lines": [*(each["msg"] for each in done), *plan["notes"]],
            "error": next((each["msg"] for each in done if each.get("failed")), None),
        }

    def _lost_hosts(self) -> list[str]:
        """Fact gathering takes a host that it can't reach out of the play before the role begins."""
        # Where all who would ask some host are lost, they count for that host's own cluster.
        ours = {self.query_host} | {each["host"] for each in self.members} - set(self.clusters)
        left = set(self.variables["ansible_play_hosts_all"]) - set(self.variables["ansible_play_hosts"])
        lost = ((host, HostVariables(self._task, self._templar, host)) for host in sorted(left))
        return [host for host, each in lost if self.query_host_of(each) in ours and _is_checked(each.value_or_none)]

    def _checked_hosts(self, members: list[Data]) -> Data | None:
        """What each host showed of itself, for those hosts that asked for it."""
        checked = [each for each in members if _is_checked(each.get)]
        if not checked or self._is_replayed():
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
        canary = self.variable("health_check_test_job") if self._has_canary() else None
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
        query_host = self.query_host
        name, error = chosen or facts["scheduler"]["cluster"] or query_host, ""
        shown = self.capped(facts)
        if path and not self._task.check_mode:
            hosts = [query_host, *(each["host"] for each in members)]
            cluster = cluster_of(facts, hosts, ",".join(self.variable("ansible_inventory_sources") or ()))
            folder = ReportFolder(path)
            try:
                with folder.locked():
                    name = folder.name_for(cluster, chosen, facts["scheduler"]["cluster"], query_host)
                    # The JSON report is the next baseline, and alerts name nodes, so nothing in those is cut.
                    texts = {
                        EXTENSIONS[form]: RENDERERS[form](
                            Report(facts if form in ("json", "prometheus") else shown, verdict, name)
                        )
                        for form in self.variable("health_check_report_formats")
                    }
                    folder.write(name, cluster, texts)
            except OSError as failure:
                error = f"The reports can't be written to {folder.path}: {failure.strerror}."
            except InputError as clash:
                error = str(clash)
        return {"text": RENDERERS["text"](Report(shown, verdict, name)), "error": error}

    def _judged(self, kept: Data) -> Data:
        """A run that can't judge still replaces the reports, so that no old `ok` stays."""
        answer, members = json.loads(kept["whole"]), self.members
        facts, nodes = snapshot_of(answer), answer.get("host_nodes") or {}
        try:
            verdict = self._verdict(answer, members)
            report = self._report(facts, verdict, members)
            refusals = {
                each["host"]: _refusal(verdict, each, nodes.get(each["node"]), self._is_rescued()) for each in members
            }
        except HpcError as error:
            verdict, refusals = _not_judged(str(error)), {}
            self._report(facts, verdict, members)
            report = {"text": f"UNKNOWN   {self.query_host}: not judged\n", "error": str(error)}
        healing = self.variable("health_check_healing") if self._heals() else {}
        is_skipped = self._is_replayed() and (
            is_true(self.variable("health_check_canary")) or any(_is_checked(each.get) for each in members)
        )
        lines = [*healing.get("lines", ()), *[_REPLAY_NOTE] * is_skipped]
        failure = report["error"] or healing.get("error")
        refusals = {each["host"]: refusals.get(each["host"]) or failure for each in members}
        return {
            **kept,
            "is_judged": True,
            "verdict": json.dumps(verdict),
            "text": report["text"] + "".join(f"{line}\n" for line in lines),
            # One line tells of hosts that all fail alike.
            "fates": sorted({why or "" for why in refusals.values()})[:2] + [""] * self._is_rescued(),
            "refusals": json.dumps({host: why for host, why in refusals.items() if why}),
        }

    def _ask_and_judge(self) -> Data:
        """The verdict waits where another host may be asked, nodes may be drained, or a test job is to run."""
        kept = self._ask()
        may_ask_others = kept["is_unreachable"] and self.variables["facts_grouping"]["fallbacks"].get(self.query_host)
        return kept if may_ask_others or self._heals() or self._has_canary() else self._judged(kept)

    def _judge(self) -> Data:
        """The verdict shows the cluster as the drains have left it."""
        is_stale = self._heals() and self.variable("health_check_healing")["changed"]
        return self._judged(self._ask() if is_stale else self.first_answer())
