"""The lab is what the other live tests take it for."""

import os
import subprocess
import sys
import time
from pathlib import Path

from lab import slurm_scenario
from lab.roots import ensure_root
from lab.sandbox import CHECKOUT


def shell(script):
    return {"ansible.builtin.shell": script}


def test_fresh_slurm_is_healthy_and_idle(idle_slurm):
    assert idle_slurm.version.startswith({"bookworm": "22.05", "trixie": "24.11"}[idle_slurm.suite])
    assert idle_slurm.node_states() == dict.fromkeys(idle_slurm.nodes, "idle")
    assert set(idle_slurm.run("sinfo", "-h", "-o", "%a").split()) == {"up"}
    assert idle_slurm.run("squeue", "-h", "-t", "all") == ""


def test_mixed_slurm_has_the_promised_nodes_and_billing(mixed_slurm):
    states = {node: state.rstrip("-") for node, state in mixed_slurm.node_states().items()}
    assert states.items() >= slurm_scenario.NODE_STATES.items()
    assert "billing=13" in mixed_slurm.run("scontrol", "show", "job", mixed_slurm.jobs["gpu"])


def test_lab_has_no_route_out_and_leaves_its_root_alone(idle_slurm):
    assert idle_slurm.run("ip", "route", "show", "default") == ""
    assert idle_slurm.run("id", "-un", user="alice") == "alice\n"
    root = ensure_root(idle_slurm.suite)
    assert "alice" not in (root / "etc/passwd").read_text()
    assert not (root / "etc/slurm/slurm.conf").exists()


def test_interpreter_runs_modules_inside_with_the_callers_environment(ansible, idle_slurm, tmp_path):
    tasks = [
        shell("echo $(hostname) $MARK $(sinfo -h -p debug -o %N)"),
        shell(f"cp {CHECKOUT}/pyproject.toml {tmp_path}"),
        {**shell("hostname"), "async": 60, "poll": 1},
        shell("qstat"),
    ]
    seen, copied, in_background, other_scheduler = ansible.tasks(tasks, on=idle_slurm, env={"MARK": "kept"})
    assert seen["stdout"] == "head kept n[1-2]"
    assert not copied["failed"]
    assert (tmp_path / "pyproject.toml").exists()
    assert in_background["stdout"] == "head"
    assert (other_scheduler["failed"], other_scheduler["rc"]) == (True, 127)


def test_interpreter_can_be_another_user_on_another_host(ansible, idle_slurm):
    target = idle_slurm.local_vars(user="bob", host="n3")
    assert ansible.module("shell", {"cmd": "echo $(id -un) $(hostname)"}, on=target)["stdout"] == "bob n3"


def test_ssh_reaches_each_host_under_its_own_name(ansible, idle_slurm):
    hosts = {name: idle_slurm.ssh_vars(name) for name in ("head", "n1", "g1")}
    play = {"hosts": "all", "gather_facts": False, "tasks": [shell("sinfo >/dev/null && hostname")]}
    run = ansible.playbook([play], hosts=hosts)
    assert {name: run.results(host=name)[0].get("stdout") for name in hosts} == {name: name for name in hosts}, run


def test_shims_give_a_host_program_the_commands(idle_slurm):
    environment = idle_slurm.host_environment()
    assert subprocess.check_output(["sinfo", "-h", "-p", "gpu", "-o", "%N"], env=environment) == b"g[1-2]\n"
    assert "ClusterName=lab" in Path(environment["SLURM_CONF"]).read_text()


def test_slurm_daemons_can_be_paused_killed_and_restarted(new_slurm):
    lab = new_slurm()
    controller = lab.daemons["slurmctld"]
    controller.pause()
    assert lab.attempt("timeout", "1", "scontrol", "ping").returncode == 124
    controller.resume()
    controller.kill()
    assert "DOWN" in lab.attempt("scontrol", "ping").stdout
    for name in ("munged", "mariadb", "slurmdbd", "slurmctld", "slurmd-n1"):
        lab.daemons[name].kill()
        lab.daemons[name].restart()
    lab.submit("after", "-w", "n1", command="true")
    lab.wait_for(lambda: "COMPLETED" in lab.run("sacct", "-j", lab.jobs["after"]))


def test_slurm_options_and_loader(new_slurm, suite):
    lab = new_slurm(suite, accounting=False, fake_nodes=50, extra_config=["MaxJobCount=5000"])
    slurm_scenario.load_jobs(lab, 500, users=3)
    assert "= 5000" in next(row for row in lab.run("scontrol", "show", "config").splitlines() if "MaxJobCount" in row)
    assert "disabled" in lab.attempt("sacct").stderr
    assert len(lab.run("sinfo", "-hN", "-p", "big").splitlines()) == 50
    rows = [row.split() for row in lab.run("squeue", "-h", "-o", "%A %u %P %r").splitlines()]
    assert [len(set(column)) for column in zip(*rows, strict=True)][:3] == [500, 4, 4]
    assert {row[3] for row in rows} >= {"JobHeldUser", "BeginTime", "Dependency"}


def test_lab_ends_when_its_owner_is_killed():
    script = (
        "import time; from lab.slurm import SlurmLab; lab = SlurmLab(accounting=False).start();"
        "print(lab.pid, lab.directory, flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=CHECKOUT / "tests", stdout=subprocess.PIPE) as owner:
        pid, directory = owner.stdout.readline().decode().split()
        owner.kill()
    deadline = time.monotonic() + 30
    while os.path.exists(directory) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not os.path.exists(directory)
    assert not os.path.exists(f"/proc/{pid}")
