"""A new scheduler needs only its declarations in the registries, and then every module works with it."""

import pytest

from ansible_collections.hpc.scheduler.plugins.filter.filters import FilterModule
from ansible_collections.hpc.scheduler.plugins.module_utils._collect import sections
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sections import Section
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.acting_registry import ACTIONS
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.reading_registry import READING
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS
from harness import toy_scheduler
from harness.direct import facts_of, run_module, statuses

FILTERS = FilterModule().filters()
SCRIPT = """#!/bin/sh
cd "${{0%/*}}"
case $1 in
ping) {ping};;
nodes) cat nodes;;
jobs) printf '1 R t1\\n2 W\\n';;
log) printf '8 3 1700000000\\n9 0 1700000000\\n';;
submit) echo 9;;
close) sed -i "s/^$3 .*/$3 closed $2/" nodes;;
open) sed -i "s/^$2 .*/$2 free/" nodes;;
esac
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setitem(SCHEDULERS, "toy", toy_scheduler.TOY)
    monkeypatch.setitem(READING, "toy", toy_scheduler.READING["toy"])
    monkeypatch.setitem(ACTIONS, "toy", toy_scheduler.ACTIONS["toy"])

    def install(nodes="t1 busy\nt2 free\n", ping="echo head"):
        (tmp_path / "nodes").write_text(nodes)
        (tmp_path / "toyq").write_text(SCRIPT.format(ping=ping))
        (tmp_path / "toyq").chmod(0o755)
        return {"bin_path": [str(tmp_path)]}

    return install


def test_it_gets_a_verdict_without_the_checks_that_need_more(toy):
    result = run_module("hpc_diag", **toy())
    assert (result["health"]["status"], result["errors"], result["jobs"]["counts"]["running"]) == ("ok", {}, 1)
    assert "toy_too_small" in result["health"]["passed"] and result["reservations"] is None


def test_its_faults_are_found(toy):
    broken = run_module("hpc_diag", **toy(nodes="t1 broken\n"))
    assert statuses(broken["health"]) == {
        "nodes_unavailable": "critical",
        "queues_unavailable": "critical",
        "toy_too_small": "warning",
    }
    dead = run_module("hpc_diag", **toy(ping="echo no daemon >&2; exit 1"))
    assert statuses(dead["health"])["controller"] == "critical" and "Start toyd" in dead["msg"]


def test_it_is_recorded_replayed_and_waited_for(toy, tmp_path):
    live = run_module("hpc_diag", **toy(), record=tmp_path / "recording")
    assert run_module("hpc_diag", replay=tmp_path / "recording") == {**live, "changed": False}
    waited = run_module("scheduler_wait", **toy(), nodes=["t[1-2]"], empty=True, wait_timeout=0)
    assert waited["waiting_for"] == ["t1: has jobs"]


def test_its_accounting_its_reasons_and_its_metrics_reach_users(toy):
    usage = run_module(
        "usage_info", **toy(), start_time="2023-11-14", end_time="2023-11-15", breakdowns="user,account,queue,day"
    )
    assert (usage["total"]["raw"]["slot_seconds"], usage["total"]["failed_jobs"]) == (120, 1)
    assert "Toy Scheduler" in FILTERS["usage_html"](usage)
    assert run_module("job_info", **toy(), source="accounting", ids=["8"])["jobs"][0]["outcome"] == "failed"
    assert run_module("scheduler_wait", **toy(), job_ids=["8"])["jobs"][0]["exit_status"] == 3
    assert run_module("job_info", **toy(), ids=["2"], why=True)["jobs"][0]["why"]["summary"] == "toyd is having a nap."
    assert 'hpc_toy_cycles_total{cluster="playground"} 7' in FILTERS["health_report"](facts_of(**toy()), "prometheus")


def test_it_drains_advises_resumes_and_runs_a_test_job(toy):
    source = toy()
    assert run_module("node_state", **source, nodes="t2", state="drained", reason="fan")["changed_nodes"] == ["t2"]
    assert "`toyq open t2`" in run_module("hpc_diag", **source)["health"]["findings"][0]["advice"]
    assert run_module("node_state", **source, nodes="*", state="resumed", reason="fan")["changed_nodes"] == ["t2"]
    assert run_module("canary_job", **source)["msg"] == "1 test job succeeded."


def test_what_it_lacks_is_a_clear_error(toy):
    assert run_module("usage_info", **toy(), source="running")["msg"].startswith("This scheduler can't tell what")


def test_a_section_can_be_read_without_the_controller(toy, monkeypatch):
    def make(gathering):
        gathering.facts["config"] = {"read": True}

    rows = [row for row in sections.SECTIONS if row.name != "config"]
    monkeypatch.setattr(sections, "SECTIONS", [*rows, Section("config", make, needs_controller=False)])
    facts = facts_of(**toy(ping="echo no daemon >&2; exit 1"))
    assert (facts["config"], "config" in facts["errors"], "nodes" in facts["errors"]) == ({"read": True}, False, True)
