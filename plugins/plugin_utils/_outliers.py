# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Compares nodes that should be alike. They are grouped only by what no fault changes."""

import collections
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import Finding
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import HostSection, NodeFacts
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed, plural

_LEAST_VOTES = 5
_LEAST_SHARE = 0.8
_MEMORY = "MiB of memory"
_MEMORY_TOLERANCE = 0.02
_ADVICE = "Compare it with the others, then repair or update it. Add a waiver if it differs on purpose."


class Member(NamedTuple):
    host: HostSection
    node: NodeFacts | None


class Comparison(NamedTuple):
    groups: list[Data]  # for reports
    findings: list[Finding]
    notes: list[str]
    has_judged: bool


def _kind(member: Member) -> str:
    node, profile = member.node, member.host["profile"]
    gpus = ", ".join(f"{row['total']} {name}" for name, row in sorted(node["gpus"]["by_type"].items())) if node else ""
    gpus = f"GPUs: {gpus or node['gpus']['total']}" if node and node["gpus"]["total"] else ""
    roles = " and ".join(sorted({*member.host["roles"], *(["node"] if node else [])})) or "other host"
    return ", ".join(filter(None, (roles, profile["model"] if profile else "", gpus)))


def _by_value(what: str, values: Mapping[str, int | str]) -> list[tuple[int | str, list[str]]]:
    """The commonest first. Equal machines differ a little in memory, because the kernel keeps some."""
    if what == _MEMORY:
        middle = sorted(map(int, values.values()))[len(values) // 2]
        values = {
            name: middle if abs(int(own) - middle) <= middle * _MEMORY_TOLERANCE else own
            for name, own in values.items()
        }
    hosts: dict[int | str, list[str]] = collections.defaultdict(list)
    for name, value in values.items():
        hosts[value].append(name)
    return sorted(hosts.items(), key=lambda pair: (-len(pair[1]), str(pair[0])))


def _declared(what: str, node: NodeFacts | None) -> int | None:
    return (
        None
        if not node
        else node["memory_bytes"]
        if what == _MEMORY
        else node["cpus"]["total"]
        if what == "CPUs"
        else None
    )


def _findings(what: str, rows: list[tuple[int | str, list[str]]], members: Mapping[str, Member]) -> Iterator[Finding]:
    (usual, most), unit, remark = rows[0], *what.partition(", ")[::2]
    least_declared = min(_declared(what, members[name].node) or 0 for name in most)
    for value, names in rows[1:]:
        if isinstance(value, int) and value > int(usual):
            continue
        odd = [name for name in names if (_declared(what, members[name].node) or least_declared) >= least_declared]
        if odd:
            have = f"{usual} {unit}" if isinstance(value, int) else f"the {what} {usual}"
            message = f"{len(most)} nodes have {have}, {{}} {value}" + (
                f" ({remark})" if remark and isinstance(value, int) else ""
            )
            yield Finding("warning", message, _ADVICE, value, hostlist=hostlists.fold(odd), remedy="inspect")


def worded(finding: Finding, hostlist: str, count: int) -> Finding:
    """A finding's message has a place for the hosts that no waiver holds."""
    shown = hostlist if len(hostlist) <= 60 else f"{hostlist[:60]}... ({count} nodes)"
    return finding._replace(
        message=finding.message.replace(", {} ", f", {shown} {'has' if count == 1 else 'have'} ", 1), hostlist=hostlist
    )


def compare(members: Mapping[str, Member]) -> Comparison:
    """A value that was not read has no vote."""
    kinds: dict[str, list[str]] = collections.defaultdict(list)
    votes: dict[str, dict[str, dict[str, int | str]]] = collections.defaultdict(lambda: collections.defaultdict(dict))
    for name, member in members.items():
        if profile := member.host["profile"]:
            kind = _kind(member)
            kinds[kind].append(name)
            for what, value in (*profile["amounts"].items(), *profile["versions"].items()):
                votes[kind][what][name] = value  # type: ignore[assignment]
    findings: list[Finding] = []
    groups, notes, has_judged = [], [], False
    for kind, names in sorted(kinds.items(), key=lambda pair: -len(pair[1])):
        differences = []
        for what, values in votes[kind].items():
            rows, is_enough = _by_value(what, values), len(values) >= _LEAST_VOTES
            has_judged |= is_enough
            if len(rows) == 1:
                continue
            shown = [{"value": value, "count": len(own), "hostlist": hostlists.fold(own)} for value, own in rows]
            differences.append({"what": what, "values": shown})
            if is_enough and len(rows[0][1]) >= _LEAST_SHARE * len(values):
                findings += _findings(what, rows, members)
            elif is_enough:
                counts = listed([f"{value} on {len(own)}" for value, own in rows])
                notes.append(f"{plural(len(values), 'like node')} differ in {what}, with no clear majority: {counts}.")
        groups.append(
            {"kind": kind, "count": len(names), "hostlist": hostlists.fold(names), "differences": differences}
        )
    return Comparison(groups, findings, notes, has_judged)
