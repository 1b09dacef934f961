"""Less data, a lower cap or a second judging never makes a verdict better."""

import json
import re
import shutil

import pytest
from hypothesis import given, settings, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import STATUSES
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import judge
from ansible_collections.hpc.scheduler.plugins.module_utils._module.policy import read_policy
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.caps import capped_snapshot
from ansible_collections.hpc.scheduler.plugins.plugin_utils._judging import health
from harness.direct import RECORDINGS, facts_of, run_module, statuses

FOLDERS = sorted(RECORDINGS.iterdir())
SNAPSHOTS = {folder.name: facts_of(replay=folder, gather_subset=["all"], max_items=0) for folder in FOLDERS}
HASTY = {"thresholds": {"jobs_stalled": {"warning": 0}, "starvation": {"warning": 0}, "job_limit": {"warning": 0}}}
# A null here is an answer: there is no such limit, wait, obstacle or setting.
NULL_MEANS_NONE = re.compile(r"jobs\.limit$|oldest_fitting_s$|blocked_by$|^config\.|\.reason$")


def paths(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        if item is not None and key not in ("native", "gathered", "errors", "schema", "collected_at", "type"):
            yield (*path, key)
            yield from paths(item, (*path, key))


def without(facts, path):
    if not path:
        return None
    copy = facts.copy()
    copy[path[0]] = without(facts[path[0]], path[1:])
    return copy


@pytest.mark.parametrize("name", ["slurm-24.11.5", "gridengine-8.1.9", "torque-6.1.3", "openpbs-23.06.06"])
def test_no_single_missing_fact_turns_a_finding_into_a_pass(name):
    facts, policy = SNAPSHOTS[name], read_policy(HASTY)
    found = set(statuses(judge(facts, policy)))
    silenced = {
        ".".join(map(str, path)): lost
        for path in paths(facts)
        if path != ("scheduler",) and not NULL_MEANS_NONE.search(".".join(map(str, path)))
        if (lost := found - set(statuses(judge(without(facts, path), policy))))
    }
    assert found and silenced == {}


@given(st.sampled_from(sorted(SNAPSHOTS)), st.randoms(use_true_random=True))
def test_taking_any_data_out_never_gives_ok(name, random):
    facts = SNAPSHOTS[name]
    doomed = [
        path for path in paths(facts) if path != ("scheduler",) and not NULL_MEANS_NONE.search(".".join(map(str, path)))
    ]
    for path in sorted(random.sample(doomed, random.choice((3, 30, 100))), key=len, reverse=True):
        facts = without(facts, path)
    assert health(facts, HASTY)["status"] != "ok"


WAIVERS = st.lists(
    st.sampled_from(
        [
            {"nodes": "n[3-5]"},
            {"nodes": "n4"},
            {"nodes": "node*"},
            {"nodes": "node2"},
            {"reason": "power"},
            {"queues": "*.q"},
            {"check": "jobs_never_runnable"},
        ]
    ),
    max_size=3,
)


@settings(max_examples=settings().max_examples // 2)
@given(st.sampled_from(FOLDERS), st.integers(1, 4), WAIVERS)
def test_the_cap_never_changes_the_verdict_and_judging_again_never_betters_it(folder, max_items, waivers):
    policy = {"waivers": waivers}
    whole = health(SNAPSHOTS[folder.name], policy)
    result = run_module("hpc_diag", replay=folder, gather_subset=["all"], max_items=max_items, policy=policy)
    assert result["health"] == whole
    assert STATUSES.index(health(result, policy)["status"]) >= STATUSES.index(whole["status"])
    cached = health(capped_snapshot(SNAPSHOTS[folder.name], max_items), policy)
    assert cached["status"] in (whole["status"], "unknown")


@pytest.mark.parametrize("policy", [None, {"skip": ["slurm_clock_latency"]}])
def test_a_finding_that_needed_the_settings_stands_though_the_result_has_none(tmp_path, policy):
    folder = shutil.copytree(RECORDINGS / "slurm-24.11.5", tmp_path / "copy")
    manifest = json.loads((folder / "recording.json").read_text())
    next(call for call in manifest["calls"] if call["file"] == "dbd.txt").update(
        exit_code=1, stderr="Connection refused"
    )
    (folder / "recording.json").write_text(json.dumps(manifest))
    result = run_module("hpc_diag", replay=folder, policy=policy)
    assert "config" not in result and statuses(result["health"])["slurm_dbd_reachable"] == "warning"
    assert health(result, policy) == result["health"]
    assert "slurm_dbd_reachable" in health(result, {"skip": ["slurm_dbd_reachable"]})["skipped"]


def test_without_a_policy_the_results_own_findings_stand():
    result = run_module("hpc_diag", replay=RECORDINGS / "slurm-24.11.5", policy={"expect": {"nodes": 9}})
    assert statuses(health(result))["expectations"] == "critical"
