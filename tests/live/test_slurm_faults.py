"""A fault drill: each fault, injected into a live Slurm, is caught by the right check with its cause named."""

import re

import pytest

from harness.direct import statuses
from lab.slurm import SlurmLab

on_small = pytest.mark.xdist_group("small")


def diagnose(ansible, lab, user=None, env=None, **arguments):
    result = ansible.module("hpc_diag", arguments, on=lab.local_vars(user=user), env=env)
    assert not result["failed"], result["msg"]
    return result


def message(result, check):
    return next(finding["message"] for finding in result["health"]["findings"] if finding["check"] == check)


def test_fresh_and_fully_busy_clusters_are_ok(ansible, new_slurm, suite):
    lab = new_slurm(suite)
    fresh = diagnose(ansible, lab)
    assert (fresh["health"]["status"], fresh["health"]["findings"]) == ("ok", [])
    lab.submit("cpus", "-p", "long", "--array=1-20", "--exclusive")
    lab.submit("gpus", "-p", "gpu", "--array=1-5", "--exclusive")
    lab.wait_for(lambda: all(state.startswith("allocated") for state in lab.node_states().values()), "full nodes")
    busy = diagnose(ansible, lab)
    assert (busy["nodes"]["by_state"]["allocated"], busy["health"]["status"]) == (8, "ok")


def test_faults_of_the_daemons(ansible, new_slurm, suite):
    lab = new_slurm(suite)

    lab.daemons["slurmdbd"].kill()
    result = diagnose(ansible, lab)
    assert statuses(result["health"]) == {"slurm_dbd_reachable": "warning"}
    usage = ansible.module("usage_info", on=lab)
    assert usage["failed"] and "slurmdbd" in usage["msg"]

    result = diagnose(ansible, lab, env={"SLURM_CONF": "/nowhere/slurm.conf"}, timeout=5)
    assert result["errors"]["jobs"]["kind"] == "config"
    assert "/nowhere/slurm.conf" in message(result, "controller")

    lab.daemons["slurmctld"].pause()
    result = diagnose(ansible, lab, timeout=2)
    assert (result["scheduler"]["reachable"], result["errors"]["nodes"]["kind"]) == (False, "timeout")
    assert statuses(result["health"])["controller"] == result["health"]["status"] == "critical"
    assert not lab.attempt("pgrep", "-x", "scontrol").stdout
    lab.daemons["slurmctld"].resume()

    lab.daemons["munged"].terminate()
    result = diagnose(ansible, lab)
    assert result["errors"]["scheduler"]["kind"] == "auth"
    assert "munged" in message(result, "controller")
    lab.daemons["munged"].start()
    lab.daemons["munged"].kill()  # its socket stays
    assert "munged has died" in message(diagnose(ansible, lab, timeout=2), "controller")
    lab.daemons["munged"].start()

    lab.daemons["slurmctld"].kill()
    facts, diag, nodes = ansible.tasks(
        [{f"hpc.scheduler.{m}": {}} for m in ("hpc_facts", "hpc_diag", "node_info")], on=lab
    )
    assert facts["ansible_facts"]["hpc"]["scheduler"]["controllers"] == [{"host": "head", "up": False}]
    assert (diag["nodes"], diag["errors"]["nodes"]["kind"]) == (None, "unreachable")
    assert diag["health"]["passed"] == ["host_auth", "host_disk", "host_processes"]  # these need no controller
    assert nodes["failed"] and "slurmctld on head" in nodes["msg"]


@pytest.fixture(scope="module")
def small():
    config = ["MaxJobCount=60", "MaxArraySize=60", "Prolog=/etc/slurm/prolog", "PrivateData=jobs,nodes,reservations"]
    lab = SlurmLab("trixie", extra_config=[*config, "SlurmctldHost=head", "SlurmctldHost=n6"], accounting=False)
    with lab:
        yield lab


@on_small
def test_faults_of_nodes_queues_and_jobs(ansible, small):
    lab = small
    found = statuses(diagnose(ansible, lab)["health"])
    assert found == {"slurm_backup_controller": "warning"}  # nobody started one on n6

    def newly_fires(**arguments):
        result = diagnose(ansible, lab, **arguments)
        now = statuses(result["health"])
        new = {check: status for check, status in now.items() if found.get(check) != status}
        found.update(now)
        return new, result

    lab.run("scontrol", "update", "nodename=n4", "state=drain", "reason=fan")
    assert newly_fires()[0] == {"nodes_unavailable": "warning"}

    lab.run("scontrol", "update", "nodename=n5", "state=down", "reason=power")
    new, result = newly_fires()
    assert new == {"nodes_unavailable": "critical"}
    assert re.fullmatch(
        r"2 of 8 nodes are unavailable: n5 \(power\) since .* UTC, n4 \(fan\) since .* UTC",
        message(result, "nodes_unavailable"),
    )

    lab.run("scontrol", "update", "partitionname=debug", "state=down")
    assert newly_fires()[0] == {"queues_unavailable": "warning"}

    new, result = newly_fires(policy={"expect": {"nodes": "n[1-7],g[1-2]"}})
    assert new == {"expectations": "critical"}
    assert "n7" in message(result, "expectations")

    lab.write("/etc/slurm/prolog", '#!/bin/sh\n[ "$SLURMD_NODENAME" != n3 ]\n', 0o755)
    lab.submit("never", f"--dependency=afterok:{lab.submit('fails', '-w', 'n1', command='false')}")
    lab.wait_for_job("never", "PENDING/DependencyNeverSatisfied")
    assert newly_fires()[0] == {"jobs_never_runnable": "warning"}

    lab.submit("launch", "-w", "n3")
    lab.wait_for_job("launch", "PENDING/launch failed")
    new, result = newly_fires()
    assert new == {"slurm_launch_failures": "warning", "slurm_self_drained": "warning"}
    assert "n3 (Prolog error)" in message(result, "slurm_self_drained")

    lab.submit("many", "--hold", "--array=1-50")
    assert newly_fires()[0] == {"job_limit": "warning"}


@on_small
def test_private_data_makes_checks_unknown_for_a_plain_user(ansible, small):
    small.submit("alices", "--hold", user="alice")
    tasks = [{f"hpc.scheduler.{module}": {}} for module in ("hpc_diag", "job_info", "node_info")]
    tasks.append({"hpc.scheduler.scheduler_wait": {"nodes": ["n1"], "empty": True}})
    diag, jobs, nodes, wait = ansible.tasks(tasks, on=small.local_vars(user="bob"))
    assert diag["scheduler"]["partial_view"] and jobs["partial_view"] and jobs["jobs"] == []
    assert {section: error["kind"] for section, error in diag["errors"].items()} == {
        "nodes": "permission",
        "reservations": "permission",
    }
    found = statuses(diag["health"])
    assert [found[check] for check in ("nodes_unavailable", "jobs_in_error", "job_limit")] == ["unknown"] * 3
    assert nodes["failed"] and "PrivateData" in nodes["msg"]
    assert wait["failed"] and "hidden" in wait["msg"]


@on_small
def test_usage_without_accounting_is_an_error(ansible, small):
    result = ansible.module("usage_info", on=small)
    assert result["failed"] and "AccountingStorageType" in result["msg"]
