"""A scheduler that has only a probe, nodes and jobs gets a verdict, recordings and clear refusals."""

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import sections
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sections import Section
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS
from harness.direct import facts_of, run_module, statuses
from harness.toy_scheduler import TOY


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setitem(SCHEDULERS, "toy", TOY)

    def install(nodes="t1 busy 4\\nt2 free 4", ping="echo head"):
        script = f"case $1 in ping) {ping};; nodes) printf '{nodes}\\n';; jobs) echo 1 R ann 1700000000 t1;; esac"
        (tmp_path / "toyq").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "toyq").chmod(0o755)
        return {"bin_path": [str(tmp_path)]}

    return install


def test_it_gets_a_verdict_without_the_checks_that_need_more(toy):
    result = run_module("hpc_diag", **toy())
    assert (result["health"]["status"], result["errors"], result["jobs"]["counts"]["running"]) == ("ok", {}, 1)
    assert "toy_too_small" in result["health"]["passed"] and "queues_unavailable" in result["health"]["skipped"]


def test_its_faults_are_found(toy):
    broken = run_module("hpc_diag", **toy(nodes="t1 broken 4"))
    assert statuses(broken["health"]) == {"nodes_unavailable": "critical", "toy_too_small": "warning"}
    dead = run_module("hpc_diag", **toy(ping="echo no daemon >&2; exit 1"))
    assert statuses(dead["health"])["controller"] == "critical" and "Start toyd" in dead["msg"]


def test_it_is_recorded_replayed_and_waited_for(toy, tmp_path):
    live = run_module("hpc_diag", **toy(), record=tmp_path / "recording")
    assert run_module("hpc_diag", replay=tmp_path / "recording") == {**live, "changed": False}
    waited = run_module("scheduler_wait", **toy(), nodes=["t[1-2]"], empty=True, wait_timeout=0)
    assert waited["waiting_for"] == ["t1: has jobs"]


def test_what_it_lacks_is_a_clear_error(toy):
    assert run_module("queue_info", **toy())["msg"] == "This scheduler can't list queues."


def test_a_section_can_be_read_without_the_controller(toy, monkeypatch):
    def make(gathering):
        gathering.facts["config"] = {"read": True}

    rows = [row for row in sections.SECTIONS if row.name != "config"]
    monkeypatch.setattr(sections, "SECTIONS", [*rows, Section("config", make, needs_controller=False)])
    facts = facts_of(**toy(ping="echo no daemon >&2; exit 1"))
    assert (facts["config"], "config" in facts["errors"], "nodes" in facts["errors"]) == ({"read": True}, False, True)
