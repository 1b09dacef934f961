# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of hpc_diag."""

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    connections,
    sessions,
    snapshot,
    subset as collect_subset,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._health import verdict
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._module import (
    facts as module_facts,
    judging,
    options,
    policy as module_policy,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import caps

DIAG_SPEC: options.Spec = {**module_facts.SNAPSHOT_SPEC, **judging.VERDICT_SPEC}
_RULE_SECTIONS = frozenset(("licenses", "limits", "shares"))
_TERMINAL_ROWS = 5


def diagnose(source: connections.SourceOptions, params: options.Params) -> records.Data:
    policy = module_policy.policy_option(params)
    asked, max_items = module_facts.asked_sections(params), options.row_limit(params, "max_items")
    subset = collect_subset.read_subset(asked)
    # checks take their limits from the configuration
    if subset.sections - collect_subset.read_subset(["min"]).sections:
        subset = subset._replace(sections=subset.sections | ({"config"} - subset.refused))
    request = module_facts.snapshot_request(params, subset)._replace(
        mounts=policy.expect.mounts, commands=policy.host_commands
    )
    with sessions.open_session(source) as session:
        facts, _nodes, warnings = snapshot.take_snapshot(session, request)
    health = verdict.judge(facts, policy)
    answer = {
        **judging.verdict_keys(verdict.cluster_title(facts), facts, health, params),
        "warnings": warnings + health["notes"],
    }
    if params["brief"]:
        return answer
    result: records.Data = dict(caps.capped_snapshot(facts, max_items))
    named = {*asked, *(["node"] if "min" in asked or request.node_name else [])}
    for section in {"config", "node"} - named if "all" not in asked else ():
        del result[section]
        result["errors"].pop(section, None)
    if "config" not in result and result["queues"]:
        result["queues"] = {name: {**queue, "settings": None} for name, queue in result["queues"].items()}
    for section in _RULE_SECTIONS - subset.sections:
        del result[section], result[f"{section}_count"]
    result["gathered"] = [section for section in facts["gathered"] if section in result]
    if result["diag"] and max_items:
        result["diag"] = caps.capped_tables(result["diag"], _TERMINAL_ROWS)
    return {**result, **answer}
