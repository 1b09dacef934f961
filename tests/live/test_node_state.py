"""Drains and resumes on real clusters, compared with what the scheduler's own commands show."""

import pytest

from harness.drill import ask, inside
from lab import gridengine_scenario
from lab.gridengine import GridEngineLab
from lab.slurm import SlurmLab

AWKWARD = [
    '"quoted" $(touch /x) `id` {{ 6*7 }}; a=b,c/d%20+ \\ Lüfter "',
    "-x State=IDLE Comment=no [root@2020-01-01T00:00:00]\nsecond\tline",
    "see https://admin:secret@example.org/4711",
    "NONE",
]


@pytest.fixture(scope="module")
def drain_slurm(suite):
    config = ["RebootProgram=/bin/true"]
    with SlurmLab(suite, extra_config=config, accounting=False, fake_nodes=1000) as lab:
        yield lab


# Both Debian releases have the same version.
@pytest.fixture(scope="module")
def drain_cell():
    with GridEngineLab("trixie") as lab:
        lab.add_queue("extra.q", "node1 node2")
        lab.run("qconf", "-mattr", "exechost", "complex_values", "h_vmem=4G", "node1")
        yield lab


@pytest.fixture
def slurm(drain_slurm):
    yield drain_slurm
    ask(drain_slurm, "node_state", nodes="n*", state="resumed", force=True)
    assert reasons(drain_slurm) == {}


@pytest.fixture
def cell(drain_cell):
    yield drain_cell
    ask(drain_cell, "node_state", nodes="node*", state="resumed", force=True)
    assert disabled(drain_cell) == set()


def reasons(lab):
    rows = (line.split(" ", 2) for line in lab.run("sinfo", "-ahN", "-o", "%N %T %E").splitlines())
    return {node: reason for node, state, reason in rows if state.startswith(("drain", "down"))}


def disabled(lab):
    return {name for name, letters in lab.queue_states().items() if "d" in letters}


def change(lab, state, nodes, reason="patch", **options):
    result = ask(lab, "node_state", nodes=nodes, state=state, reason=reason, **options)
    assert not result["failed"], result["msg"]
    assert result["changed"] == bool(result["changed_nodes"])
    return result


def counting(lab, folder, *programs):
    """Returns a `bin_path` whose commands note each call in the file `calls`."""
    for program in programs:
        (folder / program).write_text(
            f'#!/bin/sh\necho {program} $1 >> {folder}/calls\nexec {lab.shims / program} "$@"\n'
        )
        (folder / program).chmod(0o755)
    return [str(folder), str(lab.shims)]


def test_slurm_changes_only_its_own_drains_and_only_once(slurm):
    slurm.submit("running", "-w", "n1")
    slurm.wait_for_job("running", "RUNNING")
    slurm.run("scontrol", "update", "nodename=n2", "state=drain", "reason=patch panel")
    slurm.run("scontrol", "update", "nodename=n3", "state=down", "reason=patch : ask Bob")
    others = reasons(slurm)
    assert change(slurm, "drained", "n[1-4]", check_mode=True)["changed_nodes"] == ["n1", "n4"]
    assert ask(slurm, "node_state", nodes="n1,n77", state="drained", reason="patch")["failed"]
    assert reasons(slurm) == others

    first = change(slurm, "drained", "N[1-4]")
    assert first["diff"] == {"before": "n1 mixed\nn4 idle\n", "after": "n1 draining: patch\nn4 drained: patch\n"}
    assert {row["name"]: row["reason"] for row in first["left_alone"]} == others
    assert reasons(slurm) == {**others, "n1": "patch", "n4": "patch"}
    assert change(slurm, "drained", "n[1-4]")["unchanged_nodes"] == ["n1", "n4"]
    assert [change(slurm, "resumed", "*")["changed_nodes"] for _ in range(2)] == [["n1", "n4"], []]
    assert reasons(slurm) == others

    assert change(slurm, "drained", "n[1-2]", force=True)["changed_nodes"] == ["n1", "n2"]  # right after a resume
    change(slurm, "drained", "n1", "later", former_reasons=["patch"])
    assert reasons(slurm) == {**others, "n1": "later", "n2": "patch"}
    assert slurm.job_states("running") == ["RUNNING/None"]
    slurm.run("scancel", slurm.jobs["running"])


def test_slurm_keeps_its_node_through_a_reboot_and_never_cancels_one(slurm):
    change(slurm, "drained", "n5")
    slurm.run("scontrol", "reboot", "n5")
    slurm.wait_for(lambda: "patch : reboot issued" in slurm.run("scontrol", "show", "node", "n5"))
    assert change(slurm, "drained", "n5")["unchanged_nodes"] == ["n5"]
    assert change(slurm, "resumed", "n5", "patch : reboot")["left_alone"]
    early = change(slurm, "resumed", "n5")
    shown = slurm.run("scontrol", "show", "node", "n5")
    assert "REBOOT_ISSUED" in shown and "DRAIN" not in shown
    assert "no job can start yet on n5" in early["warnings"][0]
    slurm.run("scontrol", "update", "nodename=n5", "state=resume")


def test_slurm_keeps_any_reason(slurm):
    for reason in AWKWARD:
        assert change(slurm, "drained", "n4", reason)["changed"]
        assert reasons(slurm) == {"n4": " ".join(reason.split())}
        assert change(slurm, "resumed", "n4", reason)["changed"]


def test_slurm_refuses_a_plain_user(slurm):
    result = inside(slurm, "node_state", host="head", user="alice", nodes="n1", state="drained", reason="patch")
    assert (result["failed"], result["changed"], result["kind"]) == (True, False, "permission")
    assert "AdminLevel=Administrator" in result["msg"]


def test_slurm_changes_1000_nodes_with_one_update(slurm, tmp_path):
    bin_path = counting(slurm, tmp_path, "scontrol")
    assert len(change(slurm, "drained", "f[00001-01000]", bin_path=bin_path)["changed_nodes"]) == 1000
    assert len(reasons(slurm)) == 1000
    assert len(change(slurm, "resumed", "f*", bin_path=bin_path)["changed_nodes"]) == 1000
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls.count("scontrol update") == 2 and len(calls) <= 20


def test_grid_engine_leaves_what_others_had_disabled_also_from_another_machine(cell):
    cell.submit("running", "-q", "all.q@node1")
    cell.wait_for_job("running", "r")
    others = {"extra.q@node1", "all.q@node3"}
    cell.run("qmod", "-d", *others)
    first = change(cell, "drained", "node[1-3]")
    assert first["changed_nodes"] == ["node1", "node2"]
    assert first["left_alone"] == [{"name": "node3", "state": "drained", "reason": None}]
    assert disabled(cell) == {*others, "all.q@node1", "all.q@node2", "extra.q@node2"}
    assert not change(cell, "drained", "node[1-3]")["changed"]
    assert [node["reason"] for node in ask(cell, "node_info", names="node*")["nodes"]] == ["patch", "patch", None, None]
    for state in ("drained", "resumed"):
        assert len(change(cell, state, "node[1-2]", "patch panel")["left_alone"]) == 2

    resumed = inside(cell, "node_state", host="node4", nodes="*", state="resumed", reason="patch")
    assert resumed["changed_nodes"] == ["node1", "node2"]
    assert disabled(cell) == others
    assert [cell.show_object("-se", node)["complex_values"] for node in ("node1", "node2")] == ["h_vmem=4G", "NONE"]
    assert cell.job_states()["running"] == {"r"}
    cell.run("qdel", cell.jobs["running"])


def test_grid_engine_follows_what_was_done_by_hand(cell):
    change(cell, "drained", "node2")
    cell.run("qmod", "-e", "extra.q@node2")
    in_part = ask(cell, "node_state", nodes="node2", state="drained", reason="other")
    assert (in_part["failed_nodes"], in_part["left_alone"][0]["reason"]) == (["node2"], "patch")
    assert change(cell, "drained", "node2")["changed"]
    assert disabled(cell) == {"all.q@node2", "extra.q@node2"}
    cell.run("qmod", "-e", "*@node2")
    assert change(cell, "drained", "node2", "other")["changed"]
    change(cell, "drained", "node2", "later", former_reasons=["other"])
    assert change(cell, "resumed", "node2", "other")["left_alone"][0]["reason"] == "later"

    cell.run("qmod", "-d", "all.q@node3")
    assert change(cell, "drained", "node[2-3]", force=True)["changed_nodes"] == ["node2", "node3"]
    assert "node3" in change(cell, "resumed", "node[2-3]")["warnings"][0]
    assert disabled(cell) == {"all.q@node3"}


def test_grid_engine_keeps_any_reason(cell):
    for reason in AWKWARD:
        change(cell, "drained", "node4", reason)
        (node,) = ask(cell, "node_info", names="node4")["nodes"]
        assert node["reason"] == " ".join(reason.split()).replace("secret", "********")
        assert change(cell, "resumed", "node4", reason)["changed"]


def test_grid_engine_refuses_an_operator_and_a_submit_host(cell):
    def attempt(state, **where):
        result = inside(cell, "node_state", nodes="node4", state=state, reason="patch", **where)
        assert (result["failed"], result.get("changed"), result["kind"]) == (True, False, "permission")
        return result["msg"]

    cell.run("qconf", "-ao", "alice")
    cell.run("qconf", "-dh", "node3")
    assert "Only a manager" in attempt("drained", host="head", user="alice")
    assert "admin host" in attempt("drained", host="node3")
    assert disabled(cell) == set()
    change(cell, "drained", "node4")
    assert "admin host" in attempt("resumed", host="node3")
    assert disabled(cell) == {"all.q@node4"}


def test_grid_engine_changes_1000_hosts_with_a_few_calls(cell, tmp_path):
    gridengine_scenario.load_hosts(cell)
    bin_path = counting(cell, tmp_path, "qconf", "qmod", "qstat")
    # Without an execd these hosts are down, so only force drains them.
    assert len(change(cell, "drained", "fake*", force=True, bin_path=bin_path, timeout=300)["changed_nodes"]) == 1000
    assert len(disabled(cell)) == 2000
    assert len(change(cell, "resumed", "fake*", bin_path=bin_path, timeout=300)["changed_nodes"]) == 1000
    calls = (tmp_path / "calls").read_text().splitlines()
    assert (calls.count("qmod -d"), calls.count("qconf -mattr")) == (1, 1) and len(calls) <= 30
