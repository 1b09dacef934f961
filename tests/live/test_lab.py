"""The lab is what the other live tests take it for."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lab import gridengine_scenario, slurm_scenario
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


def test_oldest_core_runs_modules_on_python_36_inside(oldest_ansible, python36, idle_slurm):
    target = idle_slurm.local_vars(python=python36)
    version, facts = oldest_ansible.tasks(
        [{"debug": {"var": "ansible_version.full"}}, {"setup": {"gather_subset": "!all"}}], on=target
    )
    assert version["ansible_version.full"].startswith("2.16.")
    assert facts["ansible_facts"]["ansible_python_version"].startswith("3.6.")
    assert facts["ansible_facts"]["ansible_hostname"] == "head"


def test_warnings_and_failures_come_back_as_plain_data(ansible, oldest_ansible):
    for core in (ansible, oldest_ansible):
        result = core.module("command", {"cmd": "false", "executable": "/bin/sh"})
        assert (result["failed"], result["rc"]) == (True, 1)
        assert "'executable' is no longer supported" in result["warnings"][0]


def test_promtool_runs(promtool):
    sample = "# HELP nodes Nodes.\n# TYPE nodes gauge\nnodes 4\n"
    assert subprocess.run([promtool, "check", "metrics"], input=sample, text=True, check=False).returncode == 0


def test_fresh_gridengine_is_healthy_and_found_without_a_login_shell(ansible, idle_gridengine):
    assert idle_gridengine.queue_states() == {f"all.q@{node}": "" for node in idle_gridengine.nodes}
    assert idle_gridengine.job_states() == {}
    for target in (idle_gridengine, idle_gridengine.ssh_vars("node2", user="alice")):
        assert ansible.module("shell", {"cmd": "! command -v sinfo && qconf -sql"}, on=target)["stdout"] == "all.q"
    assert subprocess.check_output(["qconf", "-sql"], env=idle_gridengine.host_environment()) == b"all.q\n"


def test_mixed_gridengine_has_only_the_promised_queue_states(mixed_gridengine):
    unhealthy = {name: state for name, state in mixed_gridengine.queue_states().items() if state}
    assert unhealthy == gridengine_scenario.QUEUE_STATES
    assert mixed_gridengine.job_states().keys() == gridengine_scenario.JOB_STATES.keys()
    assert "1.node1" in mixed_gridengine.run("qstat", "-t", "-u", "alice")
    assert "exit_status  3" in mixed_gridengine.run("qacct", "-j", "failed")


def test_gridengine_daemons_can_be_broken_and_the_cell_loaded(new_gridengine):
    lab = new_gridengine()
    lab.daemons["qmaster"].pause()
    assert lab.attempt("timeout", "1", "qstat").returncode == 124
    lab.daemons["qmaster"].kill()
    assert lab.attempt("qstat").returncode == 1
    lab.daemons["qmaster"].restart()
    lab.daemons["execd-node1"].restart()
    lab.submit("after", "-q", "all.q@node1")
    lab.wait_for_job("after", "r")

    gridengine_scenario.load_hosts(lab, 20)
    gridengine_scenario.load_jobs(lab, 100, users=2)
    assert len(lab.run("qselect", "-q", "short.q,long.q").split()) == 40
    rows = [row.split() for row in lab.run("qstat", "-u", "*", "-s", "p").splitlines()[2:]]
    assert len(rows) == 100
    assert {(row[3], row[4]) for row in rows} == {(u, s) for u in ("user001", "user002") for s in ("qw", "hqw")}


def test_lab_can_be_started_entered_and_stopped_by_hand():
    def tool(*words):
        return subprocess.run([CHECKOUT / "tools/lab", *words], capture_output=True, text=True, check=False)

    name = f"test-{os.getpid()}"
    started = tool("start", "slurm", "--no-accounting", "--name", name)
    try:
        assert started.returncode == 0, started.stderr
        assert tool("enter", "--host", "n2", name, "hostname").stdout == "n2\n"
        assert tool("with", name, "sinfo", "-h", "-p", "debug", "-o", "%N").stdout == "n[1-2]\n"
        assert name in tool("list").stdout
        inventory = Path(started.stdout.split(" -i ")[1].split()[0]).resolve()
        assert list(json.loads(inventory.read_text())["all"]["hosts"]) == ["head"]
    finally:
        tool("stop", name)
    assert not inventory.parent.exists()
    assert "no lab named" in tool("enter", name).stderr


def test_the_scheduler_of_the_machine_is_never_run(ansible, tmp_path):
    def is_run(folder):
        (folder / "qstat").write_text(f"#!/bin/sh\n: > {folder}/ran\n")
        (folder / "qstat").chmod(0o755)
        ansible.module("hpc_diag", {"bin_path": [str(folder)]})
        return (folder / "ran").exists()

    with tempfile.TemporaryDirectory(dir="/var/tmp") as installed:
        assert not is_run(Path(installed))
    assert is_run(tmp_path)
