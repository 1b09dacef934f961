"""Test jobs on real clusters: how each failure is told, and that nothing is left or harmed."""

import json
import os
import signal
import subprocess
import sys

import pytest

from harness.drill import ask
from lab.gridengine import GridEngineLab
from lab.slurm import SlurmLab

PROLOG = "#!/bin/sh\n[ ! -e /etc/broken ]\n"
AWKWARD = "#$ -h\n#SBATCH --hold\ntest \"$(echo 'a,  b')\" = 'a,  b'"


class CanarySlurm(SlurmLab):
    def _write_config(self):
        super()._write_config()
        self.write("/etc/slurm/prolog", PROLOG, 0o755)

    def listed(self):
        return self.run("squeue", "-ah", "-o", "%j").split()


class CanaryCell(GridEngineLab):
    def listed(self):
        return [line.split()[2] for line in self.run("qstat", "-u", "*").splitlines()[2:]]

    def set_queue(self, attribute, value):
        self.run("qconf", "-rattr", "queue", attribute, value, "all.q")


@pytest.fixture(scope="module")
def canary_slurm(suite):
    config = ["Prolog=/etc/slurm/prolog", "AccountingStorageEnforce=limits"]
    with CanarySlurm(suite, extra_config=config) as lab:
        yield lab


# Both Debian releases have the same version.
@pytest.fixture(scope="module")
def canary_cell():
    with CanaryCell("trixie") as lab:
        yield lab


def canary(lab, others=(), **arguments):
    result = ask(lab, "canary_job", **{"wait_timeout": 30, **arguments})
    assert lab.listed() == list(others)
    assert (result["changed"], result["warnings"]) == (False, [])
    return result


def failure(lab, outcome, **arguments):
    result = canary(lab, **arguments)
    (job,) = result["jobs"]
    assert result["failed"]
    assert job["outcome"] == outcome, job
    assert job["message"] in result["msg"]
    assert job["advice"] in result["msg"]
    return job


def stopped_by_sigterm(lab, tmp_path):
    """Return the result of a module that is stopped while its job runs."""
    arguments = tmp_path / "arguments.json"
    arguments.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {"scheduler": lab.scheduler, "command": "sleep 50"}}))
    module = "ansible_collections.hpc.scheduler.plugins.modules.canary_job"
    env = {**lab.host_environment(), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-m", module, arguments], env=env, stdout=subprocess.PIPE) as process:
        lab.wait_for(lab.listed, "the test job", timeout=20)
        process.send_signal(signal.SIGTERM)
        return json.loads(process.communicate(timeout=30)[0])


class TestSlurm:
    def test_a_plain_user_proves_nodes_through_ansible(self, canary_slurm, ansible):
        arguments = {"nodes": "n[1-2],g1", "command": AWKWARD, "account": "physics"}
        result = ansible.module("canary_job", arguments, on=canary_slurm.local_vars(user="alice"))
        assert result["msg"] == "3 test jobs succeeded on g1,n[1-2]."
        assert [job["queue"] for job in result["jobs"]] == ["batch", "batch", "gpu"]
        assert canary_slurm.listed() == []

    def test_each_queue_gets_a_job_whatever_the_environment_says(self, canary_slurm, monkeypatch):
        monkeypatch.setenv("SBATCH_ARRAY_INX", "1-3")
        jobs = canary(canary_slurm, queues=["debug", "gpu"])["jobs"]
        assert [(job["queue"], job["outcome"]) for job in jobs] == [("debug", "success"), ("gpu", "success")]

    def test_mistakes_and_check_mode_submit_nothing(self, canary_slurm):
        before = canary_slurm.run("squeue", "-ah", "-t", "all", "-o", "%i")
        assert "Did you mean 'batch'?" in canary(canary_slurm, queues=["debug", "bacth"])["msg"]
        assert "Did you mean 'n1'?" in canary(canary_slurm, nodes=["nn1"])["msg"]
        assert "g1 is not in batch" in canary(canary_slurm, nodes=["g1"], queues=["batch"])["msg"]
        assert canary(canary_slurm, nodes=["n[1-3]"], check_mode=True)["msg"] == "Would submit 3 test jobs."
        assert canary_slurm.run("squeue", "-ah", "-t", "all", "-o", "%i") == before

    def test_a_refusal(self, canary_slurm):
        job = failure(canary_slurm, "refused", account="none; true")
        assert job["id"] is None
        assert "Invalid account" in job["reason"]

    def test_a_limit_of_0(self, canary_slurm):
        canary_slurm.run("sacctmgr", "-i", "modify", "qos", "normal", "set", "GrpJobs=0")
        try:
            job = failure(canary_slurm, "not_started", wait_timeout=3)
        finally:
            canary_slurm.run("sacctmgr", "-i", "modify", "qos", "normal", "set", "GrpJobs=-1")
        assert (job["reason"], job["behind_others"]) == ("QOSGrpJobsLimit", False)

    def test_a_failing_command(self, canary_slurm):
        assert "failed with exit status 3" in failure(canary_slurm, "failed", command="exit 3")["message"]

    def test_a_job_that_takes_too_long(self, canary_slurm):
        assert failure(canary_slurm, "not_finished", command="sleep 50", wait_timeout=2.5)["node"]

    def test_sigterm_leaves_no_job(self, canary_slurm, tmp_path):
        assert "SIGTERM" in stopped_by_sigterm(canary_slurm, tmp_path)["msg"]
        assert canary_slurm.listed() == []

    def test_a_full_queue_is_told_from_a_drained_node(self, canary_slurm):
        lab = canary_slurm
        lab.submit("full", "-p", "debug", "-N2", "--exclusive")
        lab.wait_for_job("full", "RUNNING")
        lab.run("scontrol", "update", "nodename=n3", "state=drain", "reason=test")
        try:
            queued = failure(lab, "not_started", others=["full"], queues=["debug"], wait_timeout=1)
            pinned = canary(lab, others=["full"], nodes=["n2", "n3"], wait_timeout=2)["jobs"]
        finally:
            lab.run("scancel", lab.jobs["full"])
            lab.run("scontrol", "update", "nodename=n3", "state=resume")
            lab.wait_for(lambda: not lab.listed())
        assert [job["behind_others"] for job in (queued, *pinned)] == [True, True, False]

    def test_a_failing_prolog_takes_out_one_node(self, canary_slurm):
        lab = canary_slurm
        lab.write("/etc/broken", "")
        try:
            job = failure(lab, "failed")
        finally:
            lab.path("/etc/broken").unlink()
        assert [node for node, state in lab.node_states().items() if "drain" in state] == [job["node"]]
        assert "Prolog error" in job["advice"]
        lab.run(*job["advice"].split("`")[1].split())
        assert "drain" not in lab.node_states()[job["node"]]


class TestGridEngine:
    def test_a_plain_user_proves_nodes_through_ansible(self, canary_cell, ansible):
        arguments = {"nodes": "node[1-4]", "command": AWKWARD, "account": "physics"}
        result = ansible.module("canary_job", arguments, on=canary_cell.local_vars(user="alice"))
        assert result["msg"] == "4 test jobs succeeded on node[1-4]."
        assert canary_cell.listed() == []
        assert canary_cell.run("find", "/home/alice", "-name", "canary*") == ""

    def test_a_disabled_instance_is_avoided_unless_it_is_named(self, canary_cell):
        canary_cell.run("qmod", "-d", "all.q@node1")
        try:
            assert canary(canary_cell)["msg"] == "1 test job succeeded on node2."
            job = failure(canary_cell, "not_started", nodes=["node1"], wait_timeout=0.5)
        finally:
            canary_cell.run("qmod", "-e", "all.q@node1")
        assert "not available" in job["reason"]
        assert not job["behind_others"]

    def test_a_refusal(self, canary_cell):
        canary_cell.configure(enforce_project="true")
        try:
            assert "project" in failure(canary_cell, "refused")["reason"]
        finally:
            canary_cell.configure(enforce_project="false")

    def test_a_limit_of_0(self, canary_cell):
        canary_cell.write("/var/tmp/quota", "{\nname each\nenabled TRUE\nlimit users {*} to slots=0\n}\n")
        canary_cell.run("qconf", "-Arqs", "/var/tmp/quota")
        try:
            job = failure(canary_cell, "not_started", wait_timeout=1)
        finally:
            canary_cell.run("qconf", "-drqs", "each")
        assert 'in rule "each/1"' in job["reason"]
        assert not job["behind_others"]

    @pytest.mark.parametrize(("code", "told"), [(3, 3), (99, 1), (100, 1)])
    def test_a_failing_command_is_not_run_again(self, canary_cell, code, told):
        assert f"with exit status {told}" in failure(canary_cell, "failed", command=f"exit {code}")["message"]

    def test_a_job_that_takes_too_long(self, canary_cell):
        assert failure(canary_cell, "not_finished", command="sleep 50", wait_timeout=2.5)["node"]

    def test_sigterm_leaves_no_job(self, canary_cell, tmp_path):
        assert "SIGTERM" in stopped_by_sigterm(canary_cell, tmp_path)["msg"]
        # A deleted job stays listed until its execd has ended it. Left alone, it would run for 50 s.
        canary_cell.wait_for(lambda: not canary_cell.listed(), "the test job to go", timeout=20)

    def test_a_full_node(self, canary_cell):
        lab = canary_cell
        lab.set_queue("slots", "1")
        lab.submit("full", "-q", "all.q@node1")
        lab.wait_for_job("full", "r")
        try:
            job = failure(lab, "not_started", others=["full"], nodes=["node1"], wait_timeout=1)
        finally:
            lab.run("qdel", lab.jobs["full"])
            lab.set_queue("slots", "10")
            lab.wait_for(lambda: not lab.listed())
        assert job["behind_others"], job

    def test_a_failing_prolog_takes_out_one_instance(self, canary_cell):
        lab = canary_cell
        lab.set_queue("prolog", "/bin/false")
        try:
            job = failure(lab, "failed")
        finally:
            lab.set_queue("prolog", "NONE")
        assert [name for name, state in lab.queue_states().items() if state] == [f"all.q@{job['node']}"]
        lab.run(*job["advice"].split("`")[1].split())
        assert not any(lab.queue_states().values())
