# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Facts as playbooks hold them, turned into a snapshot and a verdict."""

import time
from typing import Any, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import Earlier, judge
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    SCHEMA,
    Snapshot,
    Verdict,
    blank_snapshot,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._module.policy import read_policy
from ansible_collections.hpc.scheduler.plugins.plugin_utils._custom_checks import judge_custom, parse
from ansible_collections.hpc.scheduler.plugins.plugin_utils._merging import add_canary, add_hosts


def snapshot_of(value: Any) -> Snapshot:
    """Takes `ansible_facts.hpc`, or the registered result of hpc_facts or hpc_diag, also of a task that failed."""
    if isinstance(value, dict):
        value = value.get("ansible_facts", {}).get("hpc") or value
        if isinstance(value.get("schema"), int) and {"collected_at", "gathered", "scheduler"} <= set(value):
            if value["schema"] > SCHEMA:
                raise InputError(f"These facts have schema {value['schema']}; this release reads {SCHEMA}. Upgrade.")
            return cast(Snapshot, dict(value))
        if value.get("unreachable") or value.get("failed"):
            facts = blank_snapshot(int(time.time()))
            facts["scheduler"]["reachable"] = False
            kind = "unreachable" if value.get("unreachable") else "config"
            facts["errors"]["scheduler"] = {"kind": kind, "message": f"The query host failed: {value.get('msg')}"}
            return facts
    raise InputError(f"{excerpt(str(value))} is not a snapshot. Pass ansible_facts.hpc or a result of hpc_diag.")


def health(facts: Any, policy: Any = None, hosts: Any = None, canary: Any = None) -> Verdict:
    rules = read_policy(policy)
    for custom in rules.custom:
        parse(custom)  # also those that will be skipped
    snapshot = snapshot_of(facts)
    earlier = cast(Data, snapshot).get("health")
    verdict = judge(snapshot, rules, judge_custom, Earlier(earlier, same_policy=not policy) if earlier else None)
    if hosts:
        add_hosts(verdict, snapshot, rules, hosts, facts.get("host_nodes") or {})
    if canary:
        add_canary(verdict, snapshot, rules, canary)
    return verdict
