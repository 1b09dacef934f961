# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of hpc_diag."""

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import SourceOptions, open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.snapshot import take_snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.subset import read_subset
from ansible_collections.hpc.scheduler.plugins.module_utils._health.digest import text_lines
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import (
    FAIL_ON,
    cluster_title,
    fails,
    headline,
    judge,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._module.facts import (
    SNAPSHOT_SPEC,
    asked_sections,
    snapshot_request,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import Params, Spec, row_limit
from ansible_collections.hpc.scheduler.plugins.module_utils._module.policy import POLICY_OPTION, policy_option
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.caps import capped_snapshot, capped_tables

DIAG_SPEC: Spec = {
    **SNAPSHOT_SPEC,
    "policy": POLICY_OPTION,
    "fail_on": {"type": "str", "default": "never", "choices": list(FAIL_ON)},
    "brief": {"type": "bool", "default": False},
}
_RULE_SECTIONS = frozenset(("licenses", "limits", "shares"))
_TERMINAL_ROWS = 5
_BRIEF_LINES = 27  # with the other keys and what Ansible adds, 40


def diagnose(source: SourceOptions, params: Params) -> Data:
    policy = policy_option(params)
    asked, max_items = asked_sections(params), row_limit(params, "max_items")
    subset = read_subset(asked)
    if subset.sections - read_subset(["min"]).sections:  # checks take their limits from the configuration
        subset = subset._replace(sections=subset.sections | ({"config"} - subset.refused))
    request = snapshot_request(params, subset)._replace(mounts=policy.expect.mounts)
    with open_session(source) as session:
        facts, _nodes, warnings = take_snapshot(session, request)
    health = judge(facts, policy)
    answer = {
        "health": {"status": health["status"]} if params["brief"] else health,
        "msg": headline(facts, health),
        "verdict": text_lines(cluster_title(facts), facts, health, most=_BRIEF_LINES if params["brief"] else None),
        "warnings": warnings + health["notes"],
        "failed": fails(health["status"], params["fail_on"]),
    }
    if params["brief"]:
        return answer
    result: Data = dict(capped_snapshot(facts, max_items))
    named = {*asked, *(["node"] if "min" in asked or request.node_name else [])}
    for section in {"config", "node"} - named if "all" not in asked else ():
        del result[section]
        result["errors"].pop(section, None)
    for section in _RULE_SECTIONS - subset.sections:
        del result[section], result[f"{section}_count"]
    result["gathered"] = [section for section in facts["gathered"] if section in result]
    if result["diag"] and max_items:
        result["diag"] = capped_tables(result["diag"], _TERMINAL_ROWS)
    return {**result, **answer}
