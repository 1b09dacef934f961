# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Facts as playbooks hold them, turned into a snapshot and a verdict."""

import difflib
import json
import time
from typing import Any, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import Earlier, judge
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    Snapshot,
    Verdict,
    blank_snapshot,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._module.policy import read_policy
from ansible_collections.hpc.scheduler.plugins.plugin_utils._changes import JudgedFacts, compare
from ansible_collections.hpc.scheduler.plugins.plugin_utils._custom_checks import judge_custom, parse
from ansible_collections.hpc.scheduler.plugins.plugin_utils._merging import add_canary, add_hosts
from ansible_collections.hpc.scheduler.plugins.plugin_utils._stored_facts import upgraded_snapshot, upgraded_verdict


def _why_no_answer(result: Data) -> str:
    """The roles add the `query_host` and the hosts of the `inventory` to the result."""
    name, known = result.get("query_host"), result.get("inventory")
    host = f"the query host {name}" if name else "the query host"
    if not result.get("unreachable"):
        return f"The scheduler could not be asked on {host}: {result.get('msg')}"
    if name and known and name not in known:
        nearest = difflib.get_close_matches(name, known, n=1)
        host += ", which is not in the inventory" + (f" (did you mean {nearest[0]}?)" if nearest else "")
    return f"Ansible can't reach {host}: {result.get('msg')}"


def snapshot_of(value: Any) -> Snapshot:
    """Takes `ansible_facts.hpc`, or the registered result of hpc_facts or hpc_diag, also of a task that failed."""
    if isinstance(value, dict):
        value = (value.get("ansible_facts") or {}).get("hpc") or value
        if isinstance(value.get("schema"), int) and {"collected_at", "gathered", "scheduler"} <= set(value):
            return upgraded_snapshot(value)
        if value.get("unreachable") or value.get("failed"):
            facts = blank_snapshot(int(time.time()))
            facts["scheduler"]["reachable"] = False
            kind = "unreachable" if value.get("unreachable") else "config"
            facts["errors"]["scheduler"] = {"kind": kind, "message": _why_no_answer(value)}
            return facts
    raise InputError(f"{excerpt(str(value))} is not a snapshot. Pass ansible_facts.hpc or a result of hpc_diag.")


def health(facts: Any, policy: Any = None, hosts: Any = None, canary: Any = None, baseline: Any = None) -> Verdict:
    rules = read_policy(policy)
    for custom in rules.custom:
        parse(custom)  # also those that will be skipped
    snapshot = snapshot_of(facts)
    earlier = cast(Data, snapshot).get("health")
    verdict = judge(
        snapshot, rules, judge_custom, Earlier(upgraded_verdict(earlier), same_policy=not policy) if earlier else None
    )
    if not isinstance(hosts or {}, dict) or not all(
        isinstance(each, dict) for each in (canary or {}, *(hosts or {}).values())
    ):
        raise InputError("`hosts` must map names to results of host_info, and `canary` must be a result of canary_job.")
    if hosts:
        add_hosts(verdict, snapshot, rules, hosts, facts.get("host_nodes") or {})
    if canary:
        add_canary(verdict, snapshot, rules, canary)
    if baseline is not None:
        cast(Data, verdict)["changes"] = compare((snapshot, verdict), judged_facts(baseline))
    return verdict


def judged_facts(value: Any) -> JudgedFacts | None:
    """Takes what `snapshot_of` does, and a JSON report or its text. None for nothing at all."""
    if isinstance(value, str) and value.strip():
        try:
            value = json.loads(value.lstrip("\ufeff"))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{excerpt(value, 40)} is not JSON ({error}). Pass the text of a JSON report.") from error
    elif not value or isinstance(value, str):
        return None
    is_report = isinstance(value, dict) and {"facts", "health"} <= set(value)
    facts = snapshot_of(value["facts"] if is_report else value)
    return facts, upgraded_verdict(value["health"]) if value.get("health") else health(facts)


def changes(now: Any, before: Any) -> Data:
    judged = judged_facts(now)
    if judged is None:
        raise InputError("There is nothing to compare. Pass a snapshot or a JSON report.")
    return compare(judged, judged_facts(before))
