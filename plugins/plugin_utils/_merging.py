# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Adds what the hosts and the test job showed to a cluster's verdict."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import Check, Evidence, Finding
from ansible_collections.hpc.scheduler.plugins.module_utils._health.catalogue import CANARY, OUTLIER, UNREACHABLE_HOST
from ansible_collections.hpc.scheduler.plugins.module_utils._health.host_checks import HOST_CHECKS, on_host
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import conclude, judge
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.policy import Policy
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data, NodeGroup
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    FindingFacts,
    HostSection,
    NodeFacts,
    Snapshot,
    Verdict,
    WaivedFacts,
    blank_snapshot,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._module.policy import read_policy
from ansible_collections.hpc.scheduler.plugins.plugin_utils import _outliers
from ansible_collections.hpc.scheduler.plugins.plugin_utils._stored_facts import upgraded_host

_Row = TypeVar("_Row", bound=FindingFacts)

_LONGEST_SHOWN = 60
_NO_COMMANDS = Finding(
    "unknown", "nothing is known of the node's daemon: No scheduler found", "Install its commands, or set `bin_path`."
)
_HOST = "HOST"
_MAY_HOLD_A_NAME = ("name", "node", "path", "error", "msg")


def _with_judge(check: Check, findings: Iterable[Finding], name: str | None = None) -> Check:
    return check._replace(judge=lambda evidence: on_host(evidence, name, findings) if name else findings)


def _host_verdict(now: int, policy: Policy, name: str, result: Data, node: NodeFacts | None) -> Verdict:
    facts = blank_snapshot(now)
    facts["gathered"], facts["node"] = ["host"], node
    host = result.get("host") if not result.get("unreachable") else None
    if isinstance(host, dict):
        facts["host"] = cast(HostSection, {**upgraded_host(host), "name": name})
        # Hosts may differ in the mounts that they are expected to have, and each was told its own.
        own = policy._replace(expect=policy.expect._replace(mounts=()))
        lacks_commands = bool(node) and result.get("scheduler_found") is False
        return judge(
            facts, own, only=[*HOST_CHECKS, _with_judge(UNREACHABLE_HOST, [_NO_COMMANDS] * lacks_commands, name)]
        )
    cause = " ".join(str(result.get("msg")).split())[:200]
    if result.get("unreachable"):
        finding = Finding(
            "unknown", "nothing is known, because Ansible can't connect", "Check its power, network and sshd."
        )
    else:
        finding = Finding("unknown", f"nothing is known: {cause}", "Run host_info there to see more.")
    return judge(facts, policy, only=[_with_judge(UNREACHABLE_HOST, [finding], name)])


def node_verdict(policy: Policy, name: str, result: Data, node: NodeFacts | None) -> Verdict:
    """Whether a node is fit for jobs. A waiver for the reason of its drain must not hide why it was drained."""
    unexplained = cast(NodeFacts, {**node, "reason": None}) if node else None
    return _host_verdict(int(time.time()), policy, name, result, unexplained)


def _without_names(value: Any, names: re.Pattern[str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {own: _without_names(item, names, own) for own, item in value.items()}
    if isinstance(value, list):
        return [_without_names(item, names) for item in value]
    return names.sub(_HOST, value) if isinstance(value, str) and key in _MAY_HOLD_A_NAME else value


def _general_messages(
    now: int, policy: Policy, names: list[str], result: Data, node: NodeFacts | None
) -> dict[str, str]:
    """For each message about a host, waived or not, what it would be if the host were called HOST."""
    pattern = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, names))})(?![\w-]|\.\w)")
    general: dict[str, str] = {}
    for waivers in ((), read_policy({"waivers": [{"nodes": "*"}]}).waivers):
        rules = policy._replace(waivers=waivers)
        own = _host_verdict(now, rules, names[0], result, node)
        other = _host_verdict(now, rules, _HOST, *_without_names([result, node], pattern))
        pairs = zip([*own["findings"], *own["waived"]], [*other["findings"], *other["waived"]], strict=True)
        general.update((first["message"], second["message"]) for first, second in pairs)
    return general


def _merged(rows: Iterable[tuple[_Row, str, str]]) -> list[_Row]:
    """One row for all that differ only in their host. Each comes with its host and its general message."""
    groups: dict[tuple[str, str, str], list[tuple[_Row, str]]] = {}
    for row, name, message in rows:
        groups.setdefault((row["check"], row["status"], message), []).append((row, name))
    merged = []
    for (_check, _status, message), group in groups.items():
        first, hostlist = group[0][0], hostlists.fold(name for _row, name in group)
        shown = hostlist if len(hostlist) <= _LONGEST_SHOWN else f"{hostlist[:_LONGEST_SHOWN]}... ({len(group)} hosts)"
        text = message.replace(_HOST, shown, 1) if len(group) > 1 else first["message"]
        is_uniform = all(row["value"] == first["value"] for row, _name in group)
        merged.append(
            cast(
                _Row, {**first, "message": text, "hostlist": hostlist, "value": first["value"] if is_uniform else None}
            )
        )
    return merged


def _add(verdict: Verdict, passed: Iterable[str], skipped: Iterable[str]) -> None:
    """A check has passed if it passed somewhere and found nothing anywhere."""
    found = {row["check"] for row in (*verdict["findings"], *verdict["waived"])}
    verdict["passed"] = [check for check in dict.fromkeys([*verdict["passed"], *passed]) if check not in found]
    ran = found.union(verdict["passed"])
    verdict["skipped"] = [check for check in dict.fromkeys([*verdict["skipped"], *skipped]) if check not in ran]
    conclude(verdict)


def _add_outliers(verdict: Verdict, cluster: Snapshot, policy: Policy, members: Mapping[str, _outliers.Member]) -> None:
    comparison = _outliers.compare(members)

    def unwaived(evidence: Evidence) -> Iterator[Finding]:
        for finding in comparison.findings:
            whole = NodeGroup(str(finding.hostlist), len(hostlists.expand(str(finding.hostlist))), None)
            named = whole._replace(reason=_outliers.worded(finding, whole.hostlist, whole.size).message)
            yield from (
                _outliers.worded(finding, left.hostlist, left.size) for left in evidence.unwaived_nodes([named])
            )

    own = judge(cluster, policy, only=[OUTLIER._replace(judge=unwaived) if comparison.has_judged else OUTLIER])
    verdict["findings"] += own["findings"]
    verdict["waived"] += own["waived"]
    verdict["notes"] += [] if own["skipped"] else comparison.notes
    cast(Data, verdict)["fleet"] = comparison.groups
    _add(verdict, own["passed"], own["skipped"])


def add_hosts(
    verdict: Verdict, cluster: Snapshot, policy: Policy, results: Mapping[str, Data], nodes: Mapping[str, Any]
) -> None:
    """`results` holds what host_info or hpc_diag returned on each host, and `nodes` the scheduler's record of each."""
    now, verdicts, seen = cluster["collected_at"], [], set()
    findings: list[tuple[FindingFacts, str, str]] = []
    waived: list[tuple[WaivedFacts, str, str]] = []
    for name, result in results.items():
        is_outsider = result.get("scheduler_found") is False and not nodes.get(name) and "host" not in result
        if not is_outsider and not result.get("skipped"):
            own, host = _host_verdict(now, policy, name, result, nodes.get(name)), result.get("host")
            names = [name, *([host["name"]] if isinstance(host, dict) else [])]
            general = (
                _general_messages(now, policy, names, result, nodes.get(name))
                if own["findings"] or own["waived"]
                else {}
            )
            findings += [(row, name, general.get(row["message"], row["message"])) for row in own["findings"]]
            waived += [(row, name, general.get(row["message"], row["message"])) for row in own["waived"]]
            verdicts.append(own)
            seen.update(names)
    asker = cluster.get("host")
    if asker and asker["name"] in seen:  # it would be told of twice
        ids = {check.id for check in HOST_CHECKS}
        verdict["findings"] = [row for row in verdict["findings"] if row["check"] not in ids]
        verdict["waived"] = [row for row in verdict["waived"] if row["check"] not in ids]
    verdict["findings"] += _merged(findings)
    verdict["waived"] += _merged(waived)
    _add(
        verdict,
        (check for own in verdicts for check in own["passed"]),
        (check for own in verdicts for check in own["skipped"]),
    )
    seen_hosts = {name: result["host"] for name, result in results.items() if isinstance(result.get("host"), dict)}
    _add_outliers(
        verdict,
        cluster,
        policy,
        {
            name: _outliers.Member(cast(HostSection, upgraded_host(host)), nodes.get(name))
            for name, host in seen_hosts.items()
        },
    )


def _canary_findings(result: Data) -> list[Finding]:
    failures = [job for job in result.get("jobs") or () if job["outcome"] != "success"]
    if not failures and (result.get("failed") or result.get("unreachable")):
        return [
            Finding("unknown", f"No test job was run: {result.get('msg')}", "Run canary_job by itself to see more.")
        ]
    return [
        Finding(
            "unknown" if job["behind_others"] or job["outcome"] == "unknown" else "critical",
            job["message"],
            job["advice"],
            job["outcome"],
            hostlist=job["node"],
        )
        for job in failures
    ]


def add_canary(verdict: Verdict, cluster: Snapshot, policy: Policy, result: Data) -> None:
    """`result` is that of canary_job. In check mode it has no jobs, which proves nothing."""
    findings = _canary_findings(result)
    own = judge(cluster, policy, only=[_with_judge(CANARY, findings) if findings or result.get("jobs") else CANARY])
    verdict["findings"] += own["findings"]
    verdict["waived"] += own["waived"]
    _add(verdict, own["passed"], own["skipped"])
