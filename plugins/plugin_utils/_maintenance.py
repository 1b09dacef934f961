# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The plan and the final account of a rolling maintenance."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import HostIndex
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed
from ansible_collections.hpc.scheduler.plugins.module_utils._module.policy import read_policy
from ansible_collections.hpc.scheduler.plugins.plugin_utils._merging import node_verdict

_LONGEST_MESSAGE = 300
_TITLES = {"done": "Done", "left_alone": "Left alone", "failed": "Failed", "not_started": "Not started"}


def host_faults(look: Data, policy: Any = None) -> list[str]:
    node = look.get("node")
    name = node["name"] if node else (look.get("host") or {}).get("name", "this host")
    findings = node_verdict(read_policy(policy), name, look, node)["findings"]
    return [f"{row['check']}: {row['message']}" for row in findings if row["status"] != "warning"]


def _batch_size(given: Any, total: int) -> int:
    match = re.fullmatch(r"\s*0*([1-9][0-9]{0,8})\s*(%?)\s*", str(given))
    if not match or (match.group(2) and int(match.group(1)) > 100):
        raise InputError(f"The batch size is {excerpt(str(given))}. Give a number of nodes, or a share such as 10%.")
    return max(1, total * int(match.group(1)) // 100) if match.group(2) else int(match.group(1))


def _batches(hosts: Sequence[str], size: int) -> list[Sequence[str]]:
    return [hosts[start : start + size] for start in range(0, len(hosts), size)]


def _machines(survey: Data, members: Mapping[str, str]) -> dict[str, str]:
    """The scheduler's name for each host that is a node."""
    names = [*survey["changed_nodes"], *survey["unchanged_nodes"], *(row["name"] for row in survey["left_alone"])]
    index = HostIndex((name, name) for name in names)
    hosts: dict[str, str] = {}
    for host, node in members.items():
        machine = index.find([node or host])
        if machine in hosts:
            raise InputError(f"The hosts {hosts[machine]} and {host} are both the node {machine}. Keep one.")
        if machine:
            hosts[machine] = host
    if not hosts:
        raise InputError(
            f"No host of the play is one of the scheduler's nodes, which are {listed(names)}. "
            "Choose other hosts, or give each its node's name in hpc_node_name."
        )
    return {host: machine for machine, host in hosts.items()}


def maintenance_plan(
    survey: Data,
    members: Mapping[str, str],
    batch_size: Any = 1,
    policy: Any = None,
    asleep: Sequence[str] = (),
    lost: Sequence[str] = (),
) -> Data:
    """`survey` is what node_state would do to resume the role's drains on the whole cluster."""
    read_policy(policy)  # a mistake in it must not show only after the first batch's work
    machines = _machines(survey, members)
    own, sleeping, gone = set(survey["changed_nodes"]), set(asleep), set(lost)
    others = {row["name"]: row for row in survey["left_alone"]}
    outcomes: dict[str, Data] = {}
    for host in members:
        machine = machines.get(host)
        if machine is None:
            outcomes[host] = {"outcome": "left_alone", "message": "not a node of the scheduler"}
        elif machine in others:
            cause = ": ".join(filter(None, (others[machine]["state"], others[machine]["reason"])))
            outcomes[host] = {"outcome": "left_alone", "message": cause}
        elif machine in sleeping and machine not in own:
            outcomes[host] = {"outcome": "left_alone", "message": "powered down"}
        elif host in gone:
            outcomes[host] = {"outcome": "not_started", "message": "it had left the play before the role began"}
    due = [host for host in machines if host not in outcomes]
    size = _batch_size(batch_size, len(machines))
    picked_up = [host for host in due if machines[host] in own]
    batches = [*_batches(picked_up, size), *_batches([host for host in due if machines[host] not in own], size)]
    return {
        "nodes": machines,
        "picked_up": picked_up,
        "batches": batches,
        "batch_of": {host: number for number, batch in enumerate(batches) for host in batch},
        "outcomes": outcomes,
        "lines": [
            *(f"Batch {number}: {hostlists.fold(batch)}" for number, batch in enumerate(batches, 1)),
            *([f"Picked up from an earlier run: {hostlists.fold(picked_up)}"] if picked_up else []),
            *_lines(outcomes),
        ],
    }


def _cause(row: Data) -> str:
    message = " ".join(str(row.get("message") or "").split())
    message = message[:_LONGEST_MESSAGE] + ("..." if len(message) > _LONGEST_MESSAGE else "")
    return f"{row['step']}: {message}" if row["outcome"] == "failed" else message


def _lines(outcomes: Mapping[str, Data]) -> list[str]:
    groups: dict[tuple[str, str], list[str]] = {}
    for host, row in outcomes.items():
        groups.setdefault((row["outcome"], _cause(row)), []).append(host)
    return [
        f"{title}: {hostlists.fold(hosts)}" + (f" ({cause})" if cause else "")
        for wanted, title in _TITLES.items()
        for (outcome, cause), hosts in groups.items()
        if outcome == wanted
    ]


def maintenance_report(plan: Data, outcomes: Mapping[str, Data], survey: Data) -> Data:
    """`survey` is taken again at the end, so that success rests on the scheduler's word."""
    stopped = {"outcome": "not_started", "message": "too many nodes had failed"}
    rows = {**dict.fromkeys(plan["batch_of"], stopped), **plan["outcomes"], **outcomes}
    result: Data = {kind: [host for host, row in rows.items() if row["outcome"] == kind] for kind in _TITLES}
    still_out = survey.get("changed_nodes")
    lines = _lines(rows)
    if still_out is None:
        lines.append(f"The scheduler could not be asked whether every node is back: {survey.get('msg')}")
    elif still_out:
        lines.append(f"Still drained: {hostlists.fold(still_out)}. Fix the cause, and run the role again on them.")
    return {
        **result,
        "causes": {host: _cause(row) for host, row in rows.items() if row.get("message")},
        "still_drained": still_out,
        "succeeded": still_out == [] and not result["failed"] and not result["not_started"],
        "lines": lines,
    }
