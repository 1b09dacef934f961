"""Conditions and advice on folders that show one trap each. Live tests run the commands."""

import re

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._health import node_advice
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry
from harness.direct import FAULTS, run_module


def run(module, folder, **options):
    return run_module(module, scheduler=folder.partition("-")[0], replay=FAULTS / folder, **options)


def finding(folder, **policy):
    findings = run("hpc_diag", folder, gather_subset=["nodes"], policy=policy)["health"]["findings"]
    return next((row for row in findings if row["check"] == "nodes_unavailable"), None)


def test_the_advice_for_a_vnode_resumes_its_host_and_clears_the_comment():
    commands = re.findall("`(.*?)`", finding("openpbs-advice-for-a-vnode")["advice"])
    assert commands == ["pbsnodes -v 'n3[1]'", "pbsnodes -r -C '' n3"]


def test_a_vnodes_own_name_wins_over_a_hostlist():
    folder = "openpbs-advice-for-a-vnode"
    waited = run("scheduler_wait", folder, nodes=["n3[1]"], node_states=["drained"], wait_timeout=0)
    assert waited["satisfied"] and "may still have a suspended job" in waited["warnings"][0]
    refusal = run("node_state", folder, check_mode=True, nodes=["n3[1]"], state="drained", reason="x")
    assert "n3[1] is only a part of the host n3" in refusal["msg"]
    health = run("hpc_diag", folder, gather_subset=["nodes"], policy={"expect": {"nodes": "n3[1]"}})["health"]
    assert "n31" not in str(health["findings"])
    assert finding(folder, waivers=[{"nodes": "n3[1]"}]) is None


def test_an_old_comment_does_not_waive_a_dead_node():
    found = finding("openpbs-dead-mom-under-an-old-comment", waivers=[{"reason": "^rolling"}])
    assert "pbs_mom runs there" in found["advice"] and "pbsnodes -r" not in found["advice"]


def test_a_node_that_powers_down_as_asked_is_no_fault():
    assert finding("slurm-power-down-asap-with-a-reason") is None


def test_what_torque_appends_leaves_the_drain_with_its_owner():
    options = {"check_mode": True, "nodes": ["n3"], "state": "resumed"}
    assert run("node_state", "torque-note-with-an-appended-error", reason="patch", **options)["changed_nodes"] == ["n3"]
    assert run("node_state", "torque-note-with-an-appended-error", reason="pat", **options)["left_alone"]


def test_a_drain_that_would_end_a_job_is_refused_and_never_advised():
    folder = "slurm-drain-of-a-node-that-boots-for-a-job"
    result = run("node_state", folder, check_mode=True, nodes=["c1"], state="drained", reason="x")
    assert (result["failed"], result["failed_nodes"], result["commands"]) == (True, ["c1"], [])
    by_condition = run("hpc_diag", folder, gather_subset=["nodes"])["nodes"]["by_condition"]
    assert "state=drain" not in node_advice.drain_nodes(registry.SCHEDULERS["slurm"], ["c1"], by_condition)
    assert "state=drain" in node_advice.drain_nodes(registry.SCHEDULERS["slurm"], ["c2"], by_condition)


@pytest.mark.parametrize("node", ["n1", "n2"])
def test_a_node_that_takes_jobs_is_drained_although_a_reboot_is_pending(node):
    folder = "slurm-drain-of-a-node-with-a-pending-reboot"
    assert run("node_state", folder, check_mode=True, nodes=[node], state="drained", reason="x")["changed"]
