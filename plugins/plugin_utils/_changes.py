# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What differs between two snapshots of one cluster."""

import collections
from collections.abc import Callable
from typing import cast

from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict_text import queue_state
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import NEEDS_A_PERSON_STATES, Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    FindingFacts,
    Snapshot,
    Verdict,
    blank_snapshot,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS
from ansible_collections.hpc.scheduler.plugins.plugin_utils import _setting_changes

JudgedFacts = tuple[Snapshot, Verdict]


def _identity(row: FindingFacts) -> tuple[object, ...]:
    """Not the message, whose figures and examples drift while the trouble stays the same."""
    hostlist = row["hostlist"] if row["check"] != "canary" else None
    return row["check"], row["status"], hostlist, row["value"] if isinstance(row["value"], str) else None


def _without(rows: list[FindingFacts], others: list[FindingFacts]) -> list[FindingFacts]:
    def matched(
        rows: list[FindingFacts], others: list[FindingFacts], key: Callable[[FindingFacts], object]
    ) -> list[FindingFacts]:
        left, kept = collections.Counter(map(key, others)), []
        for row in rows:
            left[key(row)] -= 1
            kept += [row] * (left[key(row)] < 0)
        return kept

    def exactly(row: FindingFacts) -> object:
        return _identity(row), row["message"]

    return matched(matched(rows, others, exactly), matched(others, rows, exactly), _identity)


def _gone(now: Verdict, before: Verdict) -> list[FindingFacts]:
    """A finding is not gone just because its check could not look this time."""
    blind = {row["check"] for row in now["findings"] if row["status"] == "unknown"}
    seen = {*now["passed"], *(row["check"] for row in (*now["findings"], *now["waived"]))} - blind
    return [row for row in _without(before["findings"], now["findings"]) if row["check"] in seen]


def _out_of_service(facts: Snapshot) -> tuple[set[str], bool]:
    """Their names, and whether those are all."""
    nodes = facts.get("nodes")
    if not nodes:
        return set(), False
    names = {name for row in nodes["unavailable"] for name in hostlists.expand(row["hostlist"])}
    return names, len(names) >= sum(nodes["by_state"][state] for state in NEEDS_A_PERSON_STATES)


def _node_moves(now: Snapshot, before: Snapshot) -> Data:
    (out, all_now), (was_out, all_before) = _out_of_service(now), _out_of_service(before)
    nodes, back = now.get("nodes"), was_out - out
    present = set(hostlists.expand(nodes["hostlist"])) if nodes else set()
    if nodes and len(present) == nodes["total"]:
        back &= present  # the others were removed
    return {
        "nodes_out": hostlists.fold(out - was_out) if all_before and nodes else None,
        "nodes_back": hostlists.fold(back) if all_now and before.get("nodes") else None,
    }


def _queue_moves(now: Snapshot, before: Snapshot) -> Data:
    queues, earlier = now.get("queues"), before.get("queues")
    if queues is None or earlier is None:
        return {"queues_out": None, "queues_back": None}
    pairs = {
        name: (queue_state(earlier[name]), queue_state(queue)) for name, queue in queues.items() if name in earlier
    }
    return {
        "queues_out": [name for name, pair in pairs.items() if pair == ("open", "closed")],
        "queues_back": [name for name, pair in pairs.items() if pair == ("closed", "open")],
    }


def _require_comparable(now: Snapshot, before: Snapshot) -> None:
    for key in ("type", "cluster"):
        one, other = cast(Data, now["scheduler"])[key], cast(Data, before["scheduler"])[key]
        if one and other and one != other:
            raise InputError(
                f"The baseline is of {other}, and this report of {one}. Give each cluster its own baseline."
            )
    if before["collected_at"] > now["collected_at"]:
        raise InputError("The baseline is newer than what it is compared with. Pass the newer one first.")


def compare(now: JudgedFacts, baseline: JudgedFacts | None) -> Data:
    """What has changed since the baseline. Without one, every finding is new."""
    facts, health = now
    nothing = Verdict(status="ok", passed=[], findings=[], waived=[], skipped=[], notes=[])
    before, earlier = baseline or (blank_snapshot(0), nothing)
    _require_comparable(facts, before)
    new, gone = _without(health["findings"], earlier["findings"]), _gone(health, earlier)
    scheduler = SCHEDULERS.get(facts["scheduler"]["type"] or "")
    moves = {**_node_moves(facts, before), **_queue_moves(facts, before)}
    settings = _setting_changes.compare(facts, before)
    untold = {key.partition("_")[0] for key, found in {**moves, **settings}.items() if found is None}
    unknown = [
        subject
        for subject in ("nodes", *_setting_changes.SUBJECTS)
        if subject in untold and subject in facts["gathered"] and subject in before["gathered"]
        if facts["scheduler"]["reachable"]
    ]
    return {
        "changed": bool(new or gone or unknown or any(moves.values()) or any(settings.values())),
        "unknown": unknown,
        "since_at": before["collected_at"] if baseline else None,
        "new": new,
        "gone": gone,
        "lasting": [row for row in health["findings"] if not any(row is each for each in new)],
        **moves,
        **settings,
        "rates": scheduler.rates(facts.get("diag") or {}, before.get("diag") or {}) if scheduler else {},
    }
