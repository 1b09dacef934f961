"""The work of hpc_diag."""

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.snapshot import take_snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.subset import read_subset
from ansible_collections.hpc.scheduler.plugins.module_utils._health.policy import read_policy
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import FAIL_ON, fails, headline, judge
from ansible_collections.hpc.scheduler.plugins.module_utils._model.caps import capped_tables
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._module.facts import SNAPSHOT_OPTIONS, request_of

DIAG_OPTIONS = {
    **SNAPSHOT_OPTIONS,
    "policy": {"type": "dict"},
    "fail_on": {"type": "str", "default": "never", "choices": list(FAIL_ON)},
}
_TERMINAL_ROWS = 5


def diagnose(options: Data) -> Data:
    policy = read_policy(options["policy"])
    asked = options["gather_subset"] or []
    subset = read_subset(asked)
    if subset.sections - {"scheduler", "node"}:  # checks take their limits from the configuration
        subset = subset._replace(sections=subset.sections | ({"config"} - subset.refused))
    request = request_of(options, subset)
    with open_session(options) as session:
        facts, _nodes, warnings = take_snapshot(session, request)
    health = judge(facts, policy)
    named = {*asked, *(["node"] if "min" in asked or options["node_name"] else [])}
    for section in {"config", "node"} - named:
        del facts[section]
        facts["errors"].pop(section, None)
    facts["gathered"] = [section for section in facts["gathered"] if section in facts]
    if facts["diag"] and options["max_items"]:
        facts["diag"] = capped_tables(facts["diag"], _TERMINAL_ROWS)
    failed = fails(health["status"], options["fail_on"])
    return {**facts, "health": health, "msg": headline(facts, health), "warnings": warnings, "failed": failed}
