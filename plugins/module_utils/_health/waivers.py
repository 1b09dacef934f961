# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Applies a policy's waivers to one check, and keeps what they held back."""

import fnmatch
import signal
import threading
import time
from typing import Iterable, List, Optional, Pattern, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check as check_contract
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    host_names,
    hostlists,
    patterns,
    policy,
    records,
    snapshot,
    wording,
)

_LONGEST_SEARCH_S = 1


def finding_record(check: str, finding: check_contract.Finding) -> snapshot.FindingFacts:
    return snapshot.FindingFacts(
        check=check,
        status=finding.status,
        message=finding.message,
        advice=finding.advice,
        value=finding.value,
        threshold=finding.threshold,
        hostlist=finding.hostlist,
        remedy=finding.remedy,
    )


def finding_of(record: snapshot.FindingFacts) -> check_contract.Finding:
    return check_contract.Finding(
        record["status"],
        record["message"],
        record["advice"],
        record["value"],
        record["threshold"],
        record["hostlist"],
        record["remedy"],
    )


def _covered(group: records.NodeGroup, names: Sequence[str], matches: patterns.Matcher) -> List[str]:
    """A machine's name covers its parts."""
    parts = {name for host, hostlist in group.hosts.items() if matches(host) for name in hostlists.expand(hostlist)}
    return [name for name in names if name in parts or matches(name)]


def expired_waivers(waivers: Iterable[policy.Waiver], now: int) -> List[str]:
    return [
        f"The waiver for {waiver.subject} expired on {time.strftime('%Y-%m-%d', time.gmtime(waiver.expires_at))}, "
        "so it no longer hides anything. Renew it or remove it."
        for waiver in waivers
        if waiver.expires_at is not None and waiver.expires_at <= now
    ]


def unmatched_waivers(waivers: Sequence[policy.Waiver], facts: snapshot.Snapshot) -> List[str]:
    nodes = facts.get("nodes")
    if not nodes or not any(waiver.nodes for waiver in waivers):
        return []
    names = hostlists.expand(nodes["hostlist"])
    machines = [*names, *(name.partition("[")[0] for name in names if "[" in name)]
    machines += [host for row in nodes["unavailable"] for host in row["parts"]]
    return [
        f"The waiver for {waiver.subject} matches no node of the scheduler. Write hostlists like n[3-5],n7."
        for waiver in waivers
        if waiver.nodes and waiver.check in (None, "nodes_unavailable") and len(names) == nodes["total"]
        if not any(map(waiver.nodes, machines))
    ]


def _search(pattern: Pattern[str], text: str) -> bool:
    """A pattern with nested repeats could take for ever, so a timer ends it."""

    def stop(_number: int, _frame: object) -> None:
        raise errors.InputError(
            f"The waiver's reason {errors.excerpt(pattern.pattern)} takes too long to match. Simplify it."
        )

    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        return bool(pattern.search(text))
    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, _LONGEST_SEARCH_S)
    try:
        return bool(pattern.search(text))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def _with_exact_names(waiver: policy.Waiver, facts: snapshot.Snapshot) -> policy.Waiver:
    nodes = facts.get("nodes")
    if not waiver.node_items or not nodes or not nodes.get("hostlist"):
        return waiver
    return waiver._replace(nodes=host_names.host_matcher(waiver.node_items, hostlists.expand(nodes["hostlist"])))


class Waivers:
    def __init__(self, check: str, waivers: Iterable[policy.Waiver], facts: snapshot.Snapshot) -> None:
        now = facts["collected_at"]
        self._check = check
        self._waivers = [
            _with_exact_names(waiver, facts)
            for waiver in waivers
            if waiver.check in (None, check) and (waiver.expires_at is None or now < waiver.expires_at)
        ]
        self.waived: List[snapshot.WaivedFacts] = []

    @property
    def may_hold_nodes(self) -> bool:
        return any((waiver.nodes or waiver.reason) and not waiver.queues for waiver in self._waivers)

    def _hold(self, waiver: policy.Waiver, finding: check_contract.Finding) -> None:
        record = finding_record(self._check, finding)
        self.waived.append(snapshot.WaivedFacts(**record, expires_at=waiver.expires_at, comment=waiver.comment))

    def _for_reason(self, reason: Optional[str]) -> List[policy.Waiver]:
        """A waiver that names only a check is applied to its whole finding instead."""
        return [
            waiver
            for waiver in self._waivers
            if (_search(waiver.reason, reason or "") if waiver.reason else waiver.nodes or waiver.queues)
        ]

    def nodes(self, groups: Iterable[records.NodeGroup]) -> Sequence[records.NodeGroup]:
        kept = []
        for whole in groups:
            group = whole
            for waiver in self._for_reason(group.reason):
                if waiver.queues or not group.size:
                    continue
                names = hostlists.expand(group.hostlist)
                held = _covered(group, names, waiver.nodes) if waiver.nodes else names
                if waiver.nodes and len(held) == len(names) < group.size:
                    raise check_contract.Unknown(
                        "A hostlist is cut short, and what it shows is waived. Gather with `max_items: 0`."
                    )
                count = len(held) if waiver.nodes else group.size
                if count:
                    subject = wording.named_groups([group._replace(hostlist=hostlists.fold(held))])
                    self._hold(waiver, check_contract.Finding("warning", subject, "", value=count))
                    group = group._replace(hostlist=hostlists.fold(set(names) - set(held)), size=group.size - count)
            if group.size:
                kept.append(group)
        return kept

    def queue(self, name: str, reason: Optional[str]) -> bool:
        for waiver in self._for_reason(reason):
            if not waiver.nodes and any(fnmatch.fnmatchcase(name, glob) for glob in waiver.queues or "*"):
                self._hold(waiver, check_contract.Finding("warning", f"{name} ({reason})", "", 1))
                return False
        return True

    def findings(self, findings: Iterable[check_contract.Finding]) -> List[check_contract.Finding]:
        kept = []
        whole = [waiver for waiver in self._waivers if not (waiver.nodes or waiver.queues or waiver.reason)]
        for finding in findings:
            if whole:
                self._hold(whole[0], finding)
            else:
                kept.append(finding)
        return kept
