"""node_state, canary_job and advice in the states in which they could do harm. The scheduler's own commands judge."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._health.advice import Advisor
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS
from harness.drill import HASTY, ask
from lab.acting_scenario import RiskyCell, RiskySlurm


@pytest.fixture(scope="module")
def risky_slurm(suite):
    with RiskySlurm(suite, "SlurmctldParameters=idle_on_node_suspend") as lab:
        yield lab


# Both Debian releases have the same version.
@pytest.fixture(scope="module")
def risky_cell():
    with RiskyCell("trixie") as lab:
        yield lab


@pytest.fixture
def slurm(risky_slurm):
    yield risky_slurm
    risky_slurm.reset()


@pytest.fixture
def cell(risky_cell):
    yield risky_cell
    risky_cell.reset()


def change(lab, state, nodes, reason="patch", **options):
    return ask(lab, "node_state", nodes=nodes, state=state, reason=reason, **options)


def node(lab, name):
    return ask(lab, "node_info", names=[name])["nodes"][0]


def finding(lab, check, **options):
    def look():
        findings = ask(lab, "hpc_diag", **{"policy": HASTY, **options})["health"]["findings"]
        return next((row for row in findings if row["check"] == check), None)

    return lab.wait_for(look, f"a finding of {check}", timeout=30)


def commands(advice):
    return re.findall(r"`([^`]+)`", advice)


def follow(lab, advice):
    """Types each command, which must succeed."""
    for command in commands(advice):
        lab.run("sh", "-ec", command)
    return commands(advice)


def kill_a_waiting_canary(lab, tmp_path, **options):
    """As an `async` timeout does it, to the whole process group."""
    arguments = tmp_path / "arguments.json"
    arguments.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {"scheduler": lab.scheduler, **options}}))
    module = "ansible_collections.hpc.scheduler.plugins.modules.canary_job"
    env = {**lab.host_environment(), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-m", module, arguments], env=env, start_new_session=True) as process:
        lab.wait_for(lab.listed, "the test job", timeout=20)
        time.sleep(1)
        os.killpg(process.pid, signal.SIGKILL)
    lab.wait_for(lambda: not lab.listed(), "the test job to go", timeout=15)


class TestSlurmDrains:
    def test_a_node_that_boots_for_a_job_is_refused_and_the_others_are_drained(self, slurm):
        slurm.submit("boots", "-p", "cloud", "-w", "c1", "--no-requeue")
        slurm.wait_for(lambda: "POWERING_UP" in slurm.flags("c1"))
        result = change(slurm, "drained", "c1,n1")
        assert (result["failed"], result["failed_nodes"], result["changed_nodes"]) == (True, ["c1"], ["n1"])
        assert "Did not drain c1. A job is waiting for the node to boot" in result["msg"]
        assert (slurm.job_states("boots"), slurm.drains()) == (["CONFIGURING/None"], {"n1": "patch"})
        slurm.run("scontrol", "update", "nodename=c1", "state=power_down_force")

    def test_a_sleeping_node_ends_as_it_began(self, slurm):
        before = slurm.flags("c2")
        assert {"asleep", "may_sleep"} <= set(node(slurm, "c2")["conditions"])
        assert "may_sleep" not in node(slurm, "n1")["conditions"]
        results = [change(slurm, state, "c2") for state in ("drained", "resumed")]
        assert [(each["changed_nodes"], each["warnings"]) for each in results] == [(["c2"], [])] * 2
        assert slurm.flags("c2") == before

    def test_a_node_with_a_pending_reboot_is_drained_and_keeps_the_reboot(self, slurm):
        slurm.start_job("busy", "n2")
        slurm.run("scontrol", "reboot", "n2")
        assert change(slurm, "drained", "n2")["changed_nodes"] == ["n2"]
        assert {"DRAIN", "REBOOT_REQUESTED"} <= slurm.flags("n2")
        assert change(slurm, "resumed", "n2")["changed_nodes"] == ["n2"]
        assert "REBOOT_REQUESTED" in slurm.flags("n2") and slurm.is_running("busy")
        slurm.run("scontrol", "cancel_reboot", "n2")

    def test_a_drain_that_slurm_will_lift_is_no_quiet_success(self, slurm):
        slurm.start_job("busy", "n2")
        slurm.run("scontrol", "reboot", "nextstate=resume", "n2")
        assert "n2 may take jobs again. The reboot" in " ".join(change(slurm, "drained", "n2")["warnings"])
        slurm.run("scontrol", "cancel_reboot", "n2")
        slurm.run("scontrol", "update", "nodename=c3", "state=power_up")
        slurm.wait_for(lambda: "POWERING_UP" in slurm.flags("c3"))
        assert "idle_on_node_suspend" in " ".join(change(slurm, "drained", "c3")["warnings"])
        slurm.run("scontrol", "update", "nodename=c3", "state=power_down_force")
        slurm.wait_for(lambda: "DRAIN" not in slurm.flags("c3"), "Slurm to lift the drain, as the warning said")

    def test_taking_a_drain_over_cancels_its_timer(self, slurm):
        timed = slurm.attempt("scontrol", "update", "nodename=n5", "state=drain", "reason=x", "resumeafter=600")
        assert bool(timed.returncode) == (slurm.version < "23.02")
        if not timed.returncode:
            assert "n5 may take jobs again" in change(slurm, "drained", "n5")["warnings"][0]
        assert change(slurm, "drained", "n5", force=True)["warnings"] == []
        assert not re.search(r"ResumeAfterTime=\d", slurm.run("scontrol", "show", "node", "n5"))

    def test_a_resumed_node_gives_a_warning_only_if_it_does_not_respond(self, slurm):
        change(slurm, "drained", "n[3-4]")
        slurm.daemons["slurmd-n4"].kill()
        try:
            warnings = change(slurm, "resumed", "n[3-4]")["warnings"]
            row = finding(slurm, "nodes_unavailable")
        finally:
            slurm.daemons["slurmd-n4"].start()
        assert warnings == ["The drain is lifted, but no job can start yet on n4 (not responding)."]
        assert "n4 (not responding)" in row["message"] and "slurmd runs there" in row["advice"]
        assert follow(slurm, row["advice"]) == ["scontrol show node n4"]


class TestSlurmTestJobs:
    def test_it_preempts_nothing_and_runs_once_there_is_room(self, slurm):
        slurm.start_job("low", "n3", "-p", "low", "-c8")
        (job,) = ask(slurm, "canary_job", nodes=["n3"], wait_timeout=2)["jobs"]
        assert (job["id"], job["outcome"], job["behind_others"]) == (None, "not_started", True)
        assert slurm.is_running("low")
        slurm.submit("memory", "-w", "n4", "-p", "low", "--mem=16000")
        slurm.wait_for_job("memory", "RUNNING")
        assert "could have preempted" in ask(slurm, "canary_job", nodes=["n4"], wait_timeout=1)["msg"]
        assert slurm.is_running("memory")
        slurm.start_job("short", "n2", "-p", "low", "-c8", command="sleep 4")
        assert ask(slurm, "canary_job", nodes=["n2"], wait_timeout=40)["msg"] == "1 test job succeeded on n2."
        assert slurm.job_states("short") == ["COMPLETED/None"]

    def test_it_fits_beside_a_small_job_although_a_filter_renames_it(self, slurm):
        slurm.start_job("small", "n6")
        assert ask(slurm, "canary_job", nodes=["n6"], wait_timeout=30)["msg"] == "1 test job succeeded on n6."
        assert "site-job" in slurm.run("squeue", "-ah", "-t", "all", "-o", "%j")

    def test_a_renamed_job_that_waits_is_removed(self, slurm):
        slurm.run("scontrol", "update", "partitionname=debug", "state=down")
        result = ask(slurm, "canary_job", queues=["debug"], wait_timeout=1)
        slurm.run("scontrol", "update", "partitionname=debug", "state=up")
        assert (result["jobs"][0]["outcome"], slurm.listed()) == ("not_started", [])

    def test_it_runs_in_a_reservation(self, slurm):
        settings = ("reservationname=work", "start=now", "duration=60", "users=root", "nodes=n6", "flags=maint")
        slurm.run("scontrol", "create", "reservation", *settings)
        slurm.wait_for(lambda: "RESERVED" in slurm.flags("n6"))
        assert "n6 is reserved" in ask(slurm, "canary_job", nodes=["n6"], wait_timeout=1)["msg"]
        assert "Did you mean 'work'" in ask(slurm, "canary_job", nodes=["n6"], reservation="wrok")["msg"]
        assert not ask(slurm, "canary_job", nodes=["n6"], reservation="work", wait_timeout=30)["failed"]

    def test_a_killed_task_leaves_no_job(self, slurm, tmp_path):
        slurm.run("scontrol", "update", "nodename=n1", "state=drain", "reason=x")
        kill_a_waiting_canary(slurm, tmp_path, nodes=["n1"])


def test_the_test_job_stays_on_its_own_cluster_of_a_federation(new_slurm):
    lab = new_slurm("trixie")
    lab.run("sacctmgr", "-i", "add", "cluster", "other")
    lab.run("sacctmgr", "-i", "add", "federation", "both", "clusters=lab,other")
    lab.wait_for(lambda: "other" in lab.run("scontrol", "show", "federation"))
    (job,) = ask(lab, "canary_job", wait_timeout=40)["jobs"]
    assert job["outcome"] == "success", job
    assert re.findall(r"FedViableSiblings=(\S+)", lab.run("scontrol", "show", "job", job["id"])) == ["lab"]


class TestSlurmAdvice:
    def test_each_cause_gets_its_own_command_and_a_reboot_none(self, slurm):
        for name in ("n1", "n2", "n3"):
            slurm.start_job(name, name)
        slurm.run("scontrol", "reboot", "ASAP", "nextstate=resume", "reason=kernel", "n1")
        slurm.run("scontrol", "update", "nodename=n2", "state=drain", "reason=fan")
        slurm.run("scontrol", "reboot", "n2")
        slurm.run("scontrol", "update", "nodename=n[3-4]", "state=drain", "reason=bad dimm")
        slurm.run("scontrol", "update", "nodename=n5", "state=down", "reason=power")
        advice = finding(slurm, "nodes_unavailable")["advice"]
        assert "For n1, a reboot is pending, so nothing needs doing." in advice
        assert sorted(follow(slurm, advice)[1:]) == [
            "scontrol update nodename='n[3-4]' state=resume",
            "scontrol update nodename=n2 state=undrain",
            "scontrol update nodename=n5 state=resume",
        ]
        assert slurm.drains() == {"n1": "kernel"}
        assert all("REBOOT_REQUESTED" in slurm.flags(name) for name in ("n1", "n2"))
        assert all(map(slurm.is_running, ("n1", "n2", "n3")))
        slurm.run("scontrol", "cancel_reboot", "n[1-2]")

    def test_a_sleeping_node_is_resumed_or_mended_and_stays_asleep(self, slurm):
        before = slurm.flags("c2")
        slurm.run("scontrol", "update", "nodename=c[2,4]", "state=drain", "reason=x")
        slurm.run("scontrol", "update", "nodename=c4", "state=resume")  # which leaves it not responding
        assert len(follow(slurm, finding(slurm, "nodes_unavailable")["advice"])) == 3
        slurm.wait_for(lambda: slurm.flags("c2") == slurm.flags("c4") == before, "both to be well")

    def test_a_drain_of_slurms_own_and_one_of_a_maintenance(self, slurm):
        held = "rolling maintenance [kernel run 123abc-1f-9c3d]"
        slurm.run("scontrol", "update", "nodename=n1", "state=drain", f"reason={held}")
        slurm.run("scontrol", "update", "nodename=n2", "state=drain", "reason=Kill task failed")
        assert change(slurm, "resumed", "*", "rolling maintenance")["changed_nodes"] == []
        assert node(slurm, "n1")["claim"]["work"] == "kernel"
        assert follow(slurm, finding(slurm, "slurm_self_drained")["advice"])
        advice = finding(slurm, "nodes_unavailable")["advice"]
        follow(slurm, advice)
        assert "nothing needs doing while the rolling maintenance runs" in advice.lower()
        assert slurm.drains() == {"n1": held}

    def test_a_closed_partition_and_a_job_that_can_never_run(self, slurm):
        slurm.start_job("busy", "n1")
        slurm.run("scontrol", "update", "partitionname=long", "state=down")
        assert follow(slurm, finding(slurm, "queues_unavailable")["advice"])
        assert "State=UP" in slurm.run("scontrol", "show", "partition", "long")
        slurm.submit("endless", "-p", "debug", "-t", "600")
        assert follow(slurm, finding(slurm, "jobs_never_runnable")["advice"]) == [
            f"scontrol show job {slurm.jobs['endless']}"
        ]
        assert sorted(slurm.listed()) == ["busy", "endless"]


class TestGridEngine:
    def test_the_advice_lifts_only_the_drain_and_removes_its_mark(self, cell):
        cell.start_job("busy", "node2")
        cell.run("qmod", "-d", "low.q@node2")
        change(cell, "drained", "node2")
        follow(cell, finding(cell, "nodes_unavailable")["advice"])
        assert (cell.disabled(), cell.values("node2")) == ({"low.q@node2"}, "NONE")
        cell.run("qmod", "-d", "*@node2")
        assert change(cell, "resumed", "*")["changed_nodes"] == []
        assert cell.is_running("busy")

    def test_a_mark_that_is_left_behind_is_reported_and_claims_nothing(self, cell):
        change(cell, "drained", "node2", "FAILED (tasks): rolling maintenance")
        cell.run("qmod", "-e", "*@node2")
        assert (node(cell, "node2")["conditions"], node(cell, "node2")["claim"]) == (["stale_mark"], None)
        cell.run("sh", "-ec", commands(finding(cell, "gridengine_stale_marks")["advice"])[0])
        assert ask(cell, "hpc_diag")["health"]["status"] == "ok"

    def test_the_advice_for_disabled_suspended_and_failed_hosts(self, cell):
        cell.run("qmod", "-d", "*@node1")
        cell.run("qmod", "-sq", "*@node3")
        cell.run("qconf", "-mattr", "queue", "prolog", "/bin/false", "all.q@node4")
        ask(cell, "canary_job", nodes=["node4"], wait_timeout=30)
        cell.run("qconf", "-purge", "queue", "prolog", "all.q@node4")
        assert len(follow(cell, finding(cell, "nodes_unavailable")["advice"])) == 4
        assert not any(cell.queue_states().values())

    def test_a_closed_queue_is_opened_only_where_that_lifts_no_drain(self, cell):
        cell.run("qmod", "-d", "low.q")
        follow(cell, finding(cell, "queues_unavailable")["advice"])
        assert cell.disabled() == set()
        change(cell, "drained", "node1")
        cell.run("qmod", "-d", "low.q")
        follow(cell, finding(cell, "queues_unavailable")["advice"])
        assert {"all.q@node1", "low.q@node1"} <= cell.disabled()

    def test_a_host_that_still_takes_jobs_fails_the_drain(self, cell):
        change(cell, "drained", "node2", "other")
        cell.run("qmod", "-e", "low.q@node2")
        result = change(cell, "drained", "node2")
        assert (result["failed"], result["failed_nodes"]) == (True, ["node2"]) and "still takes jobs" in result["msg"]

    def test_a_drain_that_a_restart_would_lift_gives_a_warning(self, cell):
        cell.run("qconf", "-mattr", "queue", "initial_state", "enabled", "all.q@node3")
        warnings = change(cell, "drained", "node[3-4]")["warnings"]
        cell.run("qconf", "-purge", "queue", "initial_state", "all.q@node3")
        assert (
            len(warnings) == 1
            and warnings[0].startswith("node3 may take jobs again")
            and "initial_state" in warnings[0]
        )

    def test_the_test_job_suspends_no_job_of_a_subordinate_queue(self, cell):
        cell.start_job("low", "node1", "low.q")
        (job,) = ask(cell, "canary_job", nodes=["node1"], queues=["all.q"], wait_timeout=1)["jobs"]
        assert (job["id"], job["behind_others"]) == (None, True)
        assert ask(cell, "canary_job", nodes=["node1"], wait_timeout=30)["jobs"][0]["outcome"] == "success"
        assert cell.is_running("low") and "S" not in cell.queue_states()["low.q@node1"]

    def test_a_renamed_test_job_is_followed(self, cell):
        script = "jsv_on_start() { :; }\njsv_on_verify() { jsv_set_param N site-job; jsv_correct; }\n"
        include = ". /var/lib/gridengine/util/resources/jsv/jsv_include.sh\njsv_main\n"
        cell.write("/var/tmp/jsv", f"#!/bin/bash\n{script}{include}", 0o755)
        cell.write("/var/lib/gridengine/default/common/sge_request", "-jsv /var/tmp/jsv\n")
        try:
            cell.run("qmod", "-d", "all.q@node4")
            result = ask(cell, "canary_job", nodes=["node[3-4]"], wait_timeout=6)
        finally:
            cell.write("/var/lib/gridengine/default/common/sge_request", "")
        assert [job["outcome"] for job in result["jobs"]] == ["success", "not_started"], result
        assert "site-job" in cell.job_states() and cell.listed() == []

    def test_a_killed_task_leaves_no_job(self, cell, tmp_path):
        cell.run("qmod", "-d", "all.q@node4")
        kill_a_waiting_canary(cell, tmp_path, nodes=["node4"])
        cell.wait_for(lambda: cell.attempt("pgrep", "-x", "qsub").returncode, "qsub to end", timeout=15)


def type_the_other_commands(lab, hold, queue):
    """The labs have no systemd, so of its commands only the units are looked for."""
    scheduler, (first, second, *_others) = SCHEDULERS[lab.scheduler], lab.nodes
    lab.start_job("busy", first)
    lab.submit("held", hold)
    names = {"show_nodes": first, "show_queue": queue, "waiting_jobs": queue, "open_queue": queue}
    lines = [each.format(names.get(purpose, lab.jobs["held"])) for purpose, each in scheduler.commands.items()]
    for line in lines:
        if line.startswith("systemctl"):
            assert all(lab.path(f"/lib/systemd/system/{unit}.service").exists() for unit in line.split()[2:])
        else:
            lab.run("sh", "-ec", line)
    facts = ask(lab, "hpc_facts", gather_subset=["nodes"])["ansible_facts"]["hpc"]
    follow(lab, Advisor(facts).drain_nodes([first]))
    assert (node(lab, first)["state"], node(lab, second)["available"]) == ("draining", True)
    assert lab.is_running("busy")


def test_every_other_command_of_slurms_advice_works_and_ends_no_job(slurm):
    type_the_other_commands(slurm, "--hold", "batch")


def test_every_other_command_of_grid_engines_advice_works_and_ends_no_job(cell):
    type_the_other_commands(cell, "-h", "all.q")
