# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Decides which nodes the gate drains and resumes, from what their own hosts showed."""

import collections
import math
import re
from collections.abc import Mapping
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._health.host_checks import HOST_CHECKS
from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims, hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import HostIndex
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import Verdict
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import plural
from ansible_collections.hpc.scheduler.plugins.module_utils._module.policy import read_policy
from ansible_collections.hpc.scheduler.plugins.plugin_utils._merging import node_verdict

_LEAST_SHARING = 3
REASONS = {check.id: claims.gate_reason(check.id) for check in HOST_CHECKS}


def _has_recovered(verdict: Verdict, check: str | None) -> bool:
    """The check that drained the node must have run there. One that was skipped or waived has not passed."""
    if any(row["status"] != "warning" for row in verdict["findings"]):
        return False
    has_run = check in verdict["passed"] or any(row["check"] == check for row in verdict["findings"])
    return has_run and all(row["check"] != check for row in verdict["waived"])


def _is_another_machine(result: Data, machine: str, machines: "HostIndex[str]") -> bool:
    """Whether the inventory has led Ansible to the host of other nodes. What it shows says nothing of this one."""
    daemons = result["host"]["daemons"] if isinstance(result.get("host"), dict) else []
    served = {machines.find([daemon["node"]]) for daemon in daemons} - {None}
    return bool(served) and machine not in served


def _shared_faults(faults: Mapping[str, set[tuple[str, str]]]) -> set[tuple[str, str]]:
    """Those of most machines, such as a dead file server. Draining would empty the cluster, and cure nothing."""
    counts = collections.Counter(fault for own in faults.values() for fault in own)
    return {fault for fault, count in counts.items() if count >= _LEAST_SHARING and 2 * count > len(faults)}


def _limit(max_percent: Any, count: int) -> int:
    if not re.fullmatch(r"[0-9]+(\.[0-9]*)?", str(max_percent).strip()) or float(max_percent) > 100:
        raise InputError(
            f"The share of nodes to drain is {excerpt(str(max_percent))}. Give a percentage from 0 to 100."
        )
    return math.floor(count * float(max_percent) / 100)


def drain_plan(
    drains: Data, host_results: Mapping[str, Data], nodes: Mapping[str, Any], policy: Any, max_percent: Any
) -> Data:
    """`drains` is what node_state would do to resume the gate's drains on the whole cluster."""
    rules = read_policy(policy)
    own, in_service = {*drains["changed_nodes"], *drains["failed_nodes"]}, set(drains["unchanged_nodes"])
    limit = _limit(max_percent, len(own) + len(in_service))
    machines = HostIndex((name, name) for name in (*own, *in_service, *(row["name"] for row in drains["left_alone"])))
    recovered: set[str] = set()
    kept: set[str] = set()
    misled: set[str] = set()
    failing: dict[str, str] = {}
    faults: dict[str, set[tuple[str, str]]] = {}  # the critical findings of each machine that was looked at
    for name, result in host_results.items():
        node = nodes.get(name)
        machine = machines.find([node["host"] if node else name])
        if machine is None or (machine not in own and machine not in in_service):
            continue
        if _is_another_machine(result, machine, machines):
            misled.add(machine)
            continue
        verdict = node_verdict(rules, name, result, node)
        critical = [row["check"] for row in verdict["findings"] if row["status"] == "critical"]
        faults[machine] = {
            (row["check"], row["message"].partition(", ")[2])
            for row in verdict["findings"]
            if row["status"] == "critical"
        }
        named = node["claim"]["failed_step"] if node and node["claim"] else None
        if critical:
            failing[machine] = named if named and named in critical else critical[0]
        elif machine in own:
            (recovered if _has_recovered(verdict, named) else kept).add(machine)
    recovered -= {*failing, *kept}
    shared = _shared_faults(faults)
    spared = {machine for machine in set(failing) - own if faults[machine] <= shared}
    failing = {machine: check for machine, check in failing.items() if machine not in spared}
    room = max(0, limit - len(own - recovered))
    over_limit = sorted(set(failing) - own, key=hostlists.natural_key)[room:]
    for machine in over_limit:
        del failing[machine]
    steps = [{"state": "resumed", "nodes": sorted(recovered), "reason": REASONS["host_daemon"]}]
    steps += [
        {"state": "drained", "nodes": sorted(name for name in failing if failing[name] == check), "reason": reason}
        for check, reason in REASONS.items()
    ]
    notes = []
    if spared:
        notes.append(
            f"Not drained: {hostlists.fold(spared)}. Most of the nodes share their fault, so its cause lies elsewhere."
        )
    if over_limit:
        notes.append(
            f"Not drained: {hostlists.fold(over_limit)}. The gate may hold {plural(limit, 'node')} of "
            f"{len(own) + len(in_service)} out of service. Check the policy, or raise health_check_drain_max_percent."
        )
    if kept:
        notes.append(
            f"Not resumed: {hostlists.fold(kept)}. The check that drained a node must run there and pass. "
            "Use the policy that drained it, or resume it with node_state."
        )
    if misled:
        notes.append(f"Not changed: {hostlists.fold(misled)}. The inventory leads to another node. Check ansible_host.")
    return {"steps": [step for step in steps if step["nodes"]], "notes": notes}
