"""The role on real clusters, in each situation in which it could let a job run beside its tasks."""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.acting_scenario import RiskyCell, RiskySlurm

ROLE = "hpc.scheduler.rolling_maintenance"
NOTE = "echo $(hostname) >> /var/tmp/worked"
UNTIL_TOLD = f"{NOTE}; until [ -e /var/tmp/go ]; do sleep 0.2; done"
BOOTED = {"boot_time_command": "cat /run/booted-$(hostname) || echo never"}
# The lab's nodes share the machine's kernel. With -b, slurmd tells the controller that the node has booted.
REBOOT = """#!/bin/sh
setsid -f sh -c '
  sleep "${1:-0}"; pkill --ns $$ --nslist uts -x slurmd; sleep 3
  date +%s%N > /run/booted-$(hostname); rm -f /run/systemd/shutdown/scheduled; exec slurmd -D -b
' boot "$@" </dev/null >/dev/null 2>&1
"""


@pytest.fixture(scope="module")
def maintained_slurm():
    second_node = ("NodeName=g2b NodeHostname=g2 Port=6819", "PartitionName=twin Nodes=g2b")
    sleeper = "PartitionName=green Nodes=g1 SuspendTime=6000"
    with RiskySlurm("trixie", *second_node, sleeper, "RebootProgram=/usr/local/bin/boot") as lab:
        lab.write("/usr/local/bin/boot", REBOOT, 0o755)
        lab.run("sh", "-c", "setsid slurmd -D -N g2b </dev/null >/dev/null 2>&1 &", host="g2")
        lab.wait_for(lambda: lab.node_states()["g2b"] == "idle")
        yield lab


@pytest.fixture(scope="module")
def maintained_cell():
    with RiskyCell("trixie") as lab:
        yield lab


def emptied(lab):
    yield lab
    lab.write("/var/tmp/go", "")
    lab.reset()
    lab.run("rm", "-f", "/var/tmp/go", "/var/tmp/worked")


@pytest.fixture
def slurm(maintained_slurm):
    yield from emptied(maintained_slurm)


@pytest.fixture
def cell(maintained_cell):
    yield from emptied(maintained_cell)


@pytest.fixture
def maintain(ansible, tmp_path):
    """Runs the role with shell lines as its tasks. Variables are given without their prefix."""

    def maintain(lab, names, *lines, leads_to=None, **variables):
        tasks = tmp_path / f"{abs(hash(lines))}.yml"
        tasks.write_text(json.dumps([{"ansible.builtin.shell": line} for line in lines]))
        given = {"tasks": str(tasks), "sleep": 1, "drain_timeout": 200, **variables}
        extra = {"hpc_query_host": "head", **{f"rolling_maintenance_{key}": value for key, value in given.items()}}
        hosts = {name: lab.local_vars(host=(leads_to or {}).get(name, name)) for name in ["head", *names]}
        if "reboot_options" in variables:  # Ansible runs these commands itself, so it needs a real connection
            hosts.update({name: lab.ssh_vars(name) for name in names})
        return ansible.playbook(ROLE, "-e", json.dumps(extra), hosts=hosts)

    return maintain


def account(run):
    made = run.results(task=f"{ROLE} : Make up the account")
    assert made, run
    return made[0]["ansible_facts"]["rolling_maintenance_result"]


def worked(lab):
    return lab.attempt("cat", "/var/tmp/worked").stdout.split()


def test_the_window_slides_past_a_busy_node_and_says_what_it_waits_for(slurm, maintain):
    worked_and_drained = '"$(wc -l < /var/tmp/worked) $(sinfo -hN -p long -t drain | wc -l)"'
    others_are_done = f'until [ {worked_and_drained} = "4 1" ]; do sleep 0.3; done; sleep 6'
    slurm.start_job("first", "n1", "-t", "10", command=others_are_done)
    is_alone = 'test -z "$(squeue -h -w $(hostname))" && test "$(sinfo -hN -p long -t drain | wc -l)" -le 2'
    run = maintain(slurm, ["n1", "n2", "n3", "n4", "n5"], f"{is_alone} && {NOTE}", batch_size=2)
    assert (run.returncode, worked(slurm)[-1], slurm.drains()) == (0, "n1", {}), run
    assert slurm.job_states("first") == ["COMPLETED/None"]
    assert re.search(r"4 of 5 nodes done\. Waiting for n1 \(jobs end by 2\d\d\d-", run.stdout), run
    assert len(run.stdout.splitlines()) <= 5 * 40


def test_a_second_run_leaves_a_living_run_alone_and_only_the_same_work_takes_up_a_killed_one(slurm, maintain):
    with ThreadPoolExecutor() as pool:
        first = pool.submit(maintain, slurm, ["n1"], UNTIL_TOLD)
        slurm.wait_for(lambda: worked(slurm))
        held = slurm.drains()
        second = account(maintain(slurm, ["n1"], "true", take_over=True))
        assert (second["causes"]["n1"], slurm.drains()) == ("another run is at work on it", held)
        os.kill(int(held["n1"].split("-")[-2], 16), signal.SIGKILL)
        unrelated = maintain(slurm, ["n1"], "true")
        assert unrelated.returncode and "Other work left it so" in account(unrelated)["causes"]["n1"]
        assert slurm.drains() == held
        slurm.write("/var/tmp/go", "")
        assert account(maintain(slurm, ["n1"], UNTIL_TOLD))["done"] == ["n1"]
        # The killed run's last task has outlived it, and holds the pipes.
        os.system(f"pkill -KILL -f '^[^ ]*python[^ ]* [^ ]*ansible-playbook .*{abs(hash((UNTIL_TOLD,)))}.yml'")
        assert first.result().returncode == -signal.SIGKILL
    assert slurm.drains() == {}


def test_a_host_that_is_another_node_fails_before_any_drain(slurm, maintain):
    run = maintain(slurm, ["n2"], NOTE, leads_to={"n2": "n3"})
    assert "Ansible reached the host n3, but the scheduler has n2" in account(run)["causes"]["n2"]
    assert run.returncode and (worked(slurm), slurm.drains()) == ([], {})


def test_every_node_of_a_machine_is_drained_and_awaited(slurm, maintain):
    drained = "until sinfo -h -n g2b -o %T | grep -q drain; do sleep 0.2; done; sleep 4"
    slurm.start_job("twin", "g2b", "-p", "twin", command=drained)
    run = maintain(slurm, ["g2"], 'test -z "$(squeue -h -w g2,g2b)"', canary=True)
    assert (run.returncode, slurm.drains(), slurm.job_states("twin")) == (0, {}, ["COMPLETED/None"]), run


def test_a_node_that_power_saving_may_switch_off_is_refused(slurm, maintain):
    run = maintain(slurm, ["n1", "g1"], NOTE)
    assert run.returncode and "not safe on g1. Power saving" in run.stdout and "SuspendExcStates=DRAIN" in run.stdout
    assert (worked(slurm), slurm.drains()) == ([], {})
    slurm.run("scontrol", "update", "SuspendExcNodes=g1")
    assert maintain(slurm, ["g1"], NOTE).returncode == 0
    slurm.run("scontrol", "update", "SuspendExcNodes=")


def test_a_resume_by_hand_fails_the_node_and_ends_no_job(slurm, maintain):
    resume = "scontrol update nodename=n1 state=resume; sbatch -o /dev/null -D / -w n1 -J late --wrap 'sleep 600'"
    run = maintain(slurm, ["n1"], f"{resume}; until squeue -ht running | grep -q n1; do sleep 0.2; done", reboot=True)
    assert account(run)["causes"]["n1"].startswith("tasks: Somebody returned the node to service")
    assert slurm.drains()["n1"].startswith("FAILED (tasks)") and slurm.listed() == ["late"]


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("n2", "mkdir -p /run/systemd/shutdown; echo MODE=reboot > /run/systemd/shutdown/scheduled; boot 6"),
        ("n3", "setsid -f sh -c 'sleep 6; boot # reboot' </dev/null >/dev/null 2>&1"),
        ("n4", "scontrol reboot n4"),
    ],
    ids=["shutdown", "sleep", "scontrol"],
)
def test_a_reboot_that_the_tasks_only_ask_for_is_waited_for(slurm, maintain, name, task):
    run = maintain(slurm, [name], task, reboot_options=BOOTED, boot_timeout=100)
    assert slurm.path(f"/run/booted-{name}").exists() and (run.returncode, slurm.drains()) == (0, {}), run


def test_a_reboot_that_brings_a_reason_of_its_own_is_no_success(slurm, maintain):
    run = maintain(slurm, ["n5"], "scontrol reboot reason=kernel n5")
    assert "A reboot has replaced the role's reason" in account(run)["causes"]["n5"] and run.returncode
    slurm.wait_for(lambda: slurm.path("/run/booted-n5").exists() and slurm.flags("n5") == {"IDLE", "DRAIN"})


def test_on_slurm_the_test_job_runs_before_any_waiting_job(slurm, maintain):
    queue_a_job = "sbatch -o /dev/null -D / -p long -w n6 --exclusive -J waiting --uid alice --wrap 'sleep 600'"
    failing = maintain(slurm, ["n6"], queue_a_job, canary=True, canary_options={"command": "false"})
    assert "failed with exit status 1" in account(failing)["causes"]["n6"], failing
    assert slurm.run("squeue", "-h", "-o", "%T") == "PENDING\n" and slurm.drains()["n6"].startswith("FAILED (canary)")
    assert "No reservations" in slurm.run("scontrol", "show", "reservation")
    settings = ("reservationname=downtime", "start=now", "duration=60", "users=bob", "nodes=n6", "flags=maint")
    slurm.run("scontrol", "create", "reservation", *settings)
    passing = account(maintain(slurm, ["n6"], queue_a_job, canary=True))
    assert (passing["done"], passing["unproved"], slurm.drains()) == (["n6"], [], {})
    assert slurm.run("scontrol", "show", "reservation").count("ReservationName=") == 1


def test_a_node_that_a_killed_run_had_left_on_hold_is_taken_up(slurm, maintain):
    hold = ("reservationname=hpc_hold_kernel_run_123abc-1f-9c3d_n1", "start=now", "duration=infinite", "users=root")
    slurm.run("scontrol", "create", "reservation", *hold, "nodes=n1", "flags=maint")
    assert "a run on another machine" in account(maintain(slurm, ["n1"], NOTE, name="kernel"))["causes"]["n1"]
    assert maintain(slurm, ["n1"], NOTE, name="kernel", take_over=True).returncode == 0
    assert worked(slurm) == ["n1"] and "No reservations" in slurm.run("scontrol", "show", "reservation")


def test_the_wait_outlasts_a_restart_of_the_controller(slurm, maintain):
    slurm.start_job("busy", "n1", command="until [ -e /var/tmp/go ]; do sleep 0.2; done")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(maintain, slurm, ["n1"], NOTE)
        slurm.wait_for(slurm.drains)
        slurm.daemons["slurmctld"].terminate()
        slurm.run("sleep", "4")
        slurm.daemons["slurmctld"].start()
        slurm.write("/var/tmp/go", "")
        assert (run.result().returncode, worked(slurm)) == (0, ["n1"]), run.result()


def test_queues_that_a_restart_would_enable_are_refused(cell, maintain):
    cell.run("qconf", "-mattr", "queue", "initial_state", "enabled", "low.q@node2")
    run = maintain(cell, ["node1", "node2"], NOTE)
    cell.run("qconf", "-purge", "queue", "initial_state", "low.q@node2")
    assert run.returncode and "not safe on node2. Grid Engine enables low.q" in run.stdout, run
    assert (worked(cell), cell.disabled()) == ([], set())


def test_on_grid_engine_the_test_job_runs_before_any_waiting_job(cell, maintain):
    queue_jobs = "qsub -b y -o /dev/null -j y -t 1-20 -l hostname=node3 sleep 600"
    failing = maintain(cell, ["node3"], queue_jobs, canary=True, canary_options={"command": "false"})
    assert "failed with exit status 1" in account(failing)["causes"]["node3"], failing
    assert cell.job_states()["sleep"] == {"qw"} and "hpc_hold" not in cell.values("node3")
    passing = account(maintain(cell, ["node3"], queue_jobs, canary=True))
    assert (passing["done"], passing["unproved"], cell.values("node3")) == (["node3"], [], "NONE")
    cell.wait_for_job("sleep", "r")


def test_on_grid_engine_a_resume_by_hand_fails_the_node_and_another_machine_is_found_out(cell, maintain):
    tasks = "qmod -e low.q@node1"
    run = maintain(cell, ["node1", "node2"], tasks, leads_to={"node2": "node4"}, max_failures=1)
    causes = account(run)["causes"]
    assert "Somebody returned" in causes["node1"] and "reached the host node4" in causes["node2"], run
    assert cell.disabled() == {"all.q@node1", "low.q@node1"}
