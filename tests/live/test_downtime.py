"""A planned downtime on busy clusters, and the return of repaired nodes."""

import json
import re
import time

import pytest

from harness.drill import ask, inside
from lab.gridengine import GridEngineLab
from lab.sandbox import CHECKOUT
from lab.slurm import SlurmLab

UNTIL_TOLD = "until [ -e /var/tmp/go ]; do sleep 0.3; done"


@pytest.fixture(scope="module")
def planned_slurm(suite):
    with SlurmLab(suite, accounting=False) as lab:
        yield lab


@pytest.fixture(scope="module")
def planned_cell():
    with GridEngineLab() as lab:
        lab.add_queue("closed.q", "node1")
        lab.add_queue("long.q", "node1 node4")
        yield lab


def done(lab, module, **options):
    result = ask(lab, module, **options)
    assert not result["failed"], result["msg"]
    return result


def refusal(lab, module, **options):
    result = ask(lab, module, **options)
    assert result["failed"] and not result["changed"], result
    return result["msg"]


def settings(lab):
    if lab.scheduler == "slurm":
        return lab.run("sh", "-c", "scontrol show partition; scontrol show reservation; sinfo -R")
    listings = "qconf -sql; qconf -sq '*'; qconf -scall; qconf -shgrpl; qconf -sul; qselect -qs d; true"
    return lab.run("sh", "-c", listings)


def take_through_a_downtime(lab, ansible):
    """Each stage runs twice, each time in a run of its own."""
    lab.submit("old", command=f"{UNTIL_TOLD}; touch /var/tmp/old-finished")
    lab.wait_for_job("old", "RUNNING" if lab.scheduler == "slurm" else "r")
    before, start = settings(lab), int(time.time()) + 20
    variables = json.dumps({"downtime_start": str(start), "downtime_duration": "1h", "downtime_timezone": "UTC"})

    def stage(tag):
        runs = [
            ansible.playbook(CHECKOUT / "examples/downtime.yml", "-e", variables, "-t", tag, hosts={"head": lab})
            for _ in range(2)
        ]
        assert [run.returncode for run in runs] == [0, 0], runs
        assert tag == "prove" or not any(result.get("changed") for result in runs[1].results()), runs[1]
        return runs[0].stdout

    assert f"1 job may run into it: {lab.jobs['old']}" in stage("announce")
    limit = ("-t30",) if lab.scheduler == "slurm" else ("-l", "h_rt=1800")
    lab.submit("long", *limit, command="touch /var/tmp/ran-long")
    time.sleep(max(0, start + 2 - time.time()))
    lab.submit("plain", command="touch /var/tmp/ran-plain")
    lab.write("/var/tmp/go", "")
    stage("wait")
    verdict = inside(lab, "hpc_diag", host="head")["health"]
    assert f"window spring ends at {time.strftime('%Y-%m-%d %H:%M', time.gmtime(start + 3600))}" in str(verdict)
    stage("stop")
    stage("prove")
    assert not any(queue["scheduling"] for queue in done(lab, "queue_info")["queues"])
    assert lab.run("sh", "-c", "cd /var/tmp; echo old-* ran-*").split() == ["old-finished", "ran-*"]
    stage("reopen")
    assert settings(lab) == before
    lab.wait_for(lambda: all(lab.path(f"/var/tmp/ran-{name}").exists() for name in ("long", "plain")), "users' jobs")


def test_a_downtime_of_slurm(planned_slurm, ansible):
    planned_slurm.run("scontrol", "update", "partitionname=debug", "state=down")
    planned_slurm.run("scontrol", "update", "nodename=n6", "state=drain", "reason=ticket 1")
    take_through_a_downtime(planned_slurm, ansible)


def test_a_downtime_of_gridengine(planned_cell, ansible):
    trial = {"name": "trial", "start_time": "2035-01-01", "duration": "1h", "check_mode": True}
    assert "max_reservation is 0" in done(planned_cell, "maintenance_window", **trial)["warnings"][0]
    planned_cell.configure_scheduler(max_reservation="10")
    planned_cell.run("qmod", "-d", "closed.q", "all.q@node4")
    done(planned_cell, "node_state", nodes=["node3"], state="drained", reason="ticket 1")
    take_through_a_downtime(planned_cell, ansible)


def change_a_window_in_place(lab, first, second):
    before, start = settings(lab), int(time.time()) + 86400

    def window(**options):
        return done(lab, "maintenance_window", name="fall", **options)

    plan = {"start_time": str(start), "duration": "4h", "nodes": [first]}
    assert window(check_mode=True, **plan)["commands"] and settings(lab) == before
    assert "No node matches" in refusal(lab, "maintenance_window", name="fall", **{**plan, "nodes": [first, "nope"]})
    assert "has passed" in refusal(lab, "maintenance_window", name="fall", **{**plan, "start_time": "2020-01-01"})
    assert [window(**plan)["changed"] for _ in range(2)] == [True, False]
    moved = window(start_time="2035-03-01 08:00", timezone="Europe/Berlin", duration="2d", nodes=[second])
    (seen,) = done(lab, "hpc_diag")["reservations"]
    assert (seen["name"], seen["hostlist"], seen["starts_at"], seen["ends_at"]) == (
        "fall",
        second,
        2056345200,
        2056518000,
    )
    assert "2035-03-01 07:00 UTC" in moved["diff"]["after"]
    begun = window(start_time="now", duration="1h")
    time.sleep(1.1)
    assert begun["active"] and not window(start_time="now", duration="1h")["changed"]
    assert window(start_time="now", duration="2h")["end_at"] == begun["end_at"] + 3600
    assert "can't be moved" in refusal(lab, "maintenance_window", name="fall", **plan)
    assert [window(state="absent")["changed"] for _ in range(2)] == [True, False]
    assert settings(lab) == before


def test_a_window_on_slurm(planned_slurm):
    lab = planned_slurm
    change_a_window_in_place(lab, "n1", "n2")
    by_hand = ("reservationname=theirs", "nodes=n5", "users=root", "starttime=now+1day", "duration=9")
    lab.run("scontrol", "create", "reservation", *by_hand, "flags=maint,ignore_jobs")
    assert "Somebody else" in refusal(lab, "maintenance_window", name="theirs", state="absent")
    lab.run("scontrol", "delete", "reservationname=theirs")
    done(lab, "maintenance_window", name="own", start_time="now", duration="1h", users=["root", "bob"])
    (job,) = done(lab, "canary_job", reservation="own", gpus=1, command='test -n "$SLURM_JOB_GPUS"')["jobs"]
    assert job["queue"] == "gpu" and "fewer GPUs" in refusal(lab, "canary_job", nodes=["n1"], gpus=1)
    lab.submit("inside", "--reservation=own", "-t5", user="bob")
    assert "could end the jobs" in refusal(lab, "maintenance_window", name="own", state="absent")
    lab.run("scancel", lab.jobs["inside"])
    lab.wait_for(lambda: not ask(lab, "maintenance_window", name="own", state="absent")["failed"])


def test_a_window_on_gridengine(planned_cell):
    lab = planned_cell
    change_a_window_in_place(lab, "node1", "node2")
    before, plan = settings(lab), {"name": "far", "start_time": "now", "duration": "1h"}
    elsewhere = "import os, time; os.environ['TZ'] = 'XXX-5'; time.tzset()"
    assert "time zone" in inside(lab, "maintenance_window", host="head", before=elsewhere, **plan)["msg"]
    assert settings(lab) == before
    lab.load_object("-Acal", {"calendar_name": "nights", "year": "NONE", "week": "NONE"})
    lab.run("qconf", "-rattr", "queue", "calendar", "nights", "long.q")
    assert "long.q has one already" in refusal(lab, "maintenance_window", **plan)
    lab.run("qconf", "-rattr", "queue", "calendar", "NONE", "long.q")


def test_queue_state_changes_only_what_is_named(planned_slurm):
    def state():
        return re.search(r"State=(\w+)", planned_slurm.run("scontrol", "show", "partition", "long"))[1]

    assert "lnog" in refusal(planned_slurm, "queue_state", queues=["long", "lnog"], accepting=False)
    assert done(planned_slurm, "queue_state", queues=["long"], accepting=False, check_mode=True)["changed"]
    seen = [state()]
    for change in ({"accepting": False}, {"scheduling": False}, {"accepting": True}, {"scheduling": True}):
        assert done(planned_slurm, "queue_state", queues=["lo*"], **change)["changed_queues"] == ["long"]
        seen.append(state())
    assert seen == ["UP", "DRAIN", "INACTIVE", "DOWN", "UP"]
    assert (
        "become"
        in inside(planned_slurm, "queue_state", host="head", user="bob", queues=["long"], accepting=False)["msg"]
    )


def test_a_node_that_is_drained_while_its_queue_is_stopped_stays_out_until_its_resume(planned_cell):
    lab, drain = planned_cell, {"nodes": ["node2"], "reason": "fan"}
    assert "scheduling: false" in refusal(lab, "queue_state", queues=["all.q"], accepting=False)
    done(lab, "queue_state", queues=["all.q"], scheduling=False)
    done(lab, "node_state", state="drained", force=True, **drain)
    done(lab, "queue_state", queues=["all.q"], scheduling=True)
    assert [lab.queue_states()[f"all.q@node{number}"] for number in (1, 2)] == ["", "d"]
    done(lab, "node_state", state="resumed", **drain)
    assert lab.queue_states()["all.q@node2"] == ""


def test_many_test_jobs_are_in_the_queue_a_few_at_a_time_and_fold(planned_slurm, monkeypatch):
    monkeypatch.setattr("ansible_collections.hpc.scheduler.plugins.module_utils._collect.canary._AT_ONCE", 2)
    result = ask(
        planned_slurm,
        "canary_job",
        nodes=["n[1-5]"],
        queues=["long"],
        command='test "$(squeue -h | wc -l)" -le 2 && exit 3',
    )
    assert [(row["outcome"], row["count"], row["hostlist"]) for row in result["outcomes"]] == [("failed", 5, "n[1-5]")]
    assert result["msg"].count("exit status 3") == 1


def return_nodes(lab, ansible, names, daemon):
    """One node is well, one has no daemon, one fails its test job, and one was never out."""
    well, dead, failing, serving = names
    for name in (well, dead, failing):
        done(lab, "node_state", nodes=[name], state="drained", reason=f"ticket {name}", force=True)
    lab.daemons[f"{daemon}-{dead}"].kill()
    variables = {
        "return_to_service_nodes": ",".join(names),
        "rolling_maintenance_return_timeout": 4,
        "rolling_maintenance_sleep": 1,
        "rolling_maintenance_canary_options": {"command": f"test $(hostname) != {failing}"},
    }
    hosts = {name: lab.local_vars(host=name) for name in ("head", *names)}
    trial = ansible.playbook("hpc.scheduler.return_to_service", "-e", json.dumps(variables), "--check", hosts=hosts)
    assert "Would return" in trial.stdout and not done(lab, "node_info", names=[well])["nodes"][0]["available"], trial
    run = ansible.playbook("hpc.scheduler.return_to_service", "-e", json.dumps(variables), hosts=hosts)
    lab.daemons[f"{daemon}-{dead}"].start()
    assert run.returncode == 2 and f"Returned: {well}" in run.stdout and f"in service: {serving}" in run.stdout, run
    nodes = done(lab, "node_info", names=names)["nodes"]
    assert {node["name"]: node["reason"] for node in nodes if not node["available"]} == {
        name: f"ticket {name}" for name in (dead, failing)
    }, run
    assert done(lab, "canary_job", nodes=[well]) and not done(lab, "hpc_diag")["reservations"]


def test_nodes_return_to_slurm(planned_slurm, oldest_ansible):
    planned_slurm.run("scontrol", "update", "nodename=n1", "state=down", "reason=ticket n1")
    return_nodes(planned_slurm, oldest_ansible, ["n1", "n2", "n3", "n4"], "slurmd")


def test_nodes_return_to_gridengine(planned_cell, ansible):
    return_nodes(planned_cell, ansible, ["node1", "node2", "node3", "node4"], "execd")
