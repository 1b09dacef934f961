"""Commands that hang, fail or misbehave, as shell scripts that serve a real recording."""

import contextlib
import json
import os
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Installation
from harness.direct import RECORDINGS, facts_of, run_module

RECORDING = RECORDINGS / "slurm-24.11.5"
SCONTROL = f"""
case "$*" in
    ping) cat {RECORDING}/ping.txt;;
    *config) cat {RECORDING}/config.txt;;
    *"show node"*) cat {RECORDING}/nodes.txt;;
    *partition) cat {RECORDING}/partitions.txt;;
    *reservation) cat {RECORDING}/reservations.txt;;
    *) exit 2;;
esac
"""


@pytest.fixture
def commands(tmp_path):
    folder = tmp_path / "bin"
    folder.mkdir()

    def install(**scripts):
        sdiag = f'if [ "$1" ]; then cat {RECORDING}/sdiag.json; else cat {RECORDING}/sdiag.txt; fi'
        for name, script in {
            "scontrol": SCONTROL,
            "sdiag": sdiag,
            "squeue": "exit 1",
            "sacctmgr": ":",
            **scripts,
        }.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)
        return {"scheduler": "slurm", "bin_path": [str(folder)]}

    return install


def running(command):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += [file] if file.read_text(errors="replace").split("\0")[:-1] == command.split() else []
    return found


@pytest.mark.parametrize("hung", ["squeue", "sdiag"])
def test_a_hung_command_costs_only_its_section_and_leaves_no_child(commands, hung):
    marker = f"sleep 9{os.getpid()}"
    facts = facts_of(
        **commands(**{hung: f"trap '' TERM; {marker} & {marker}"}), timeout=2, gather_subset=["all", "!usage"]
    )
    assert facts["errors"][{"squeue": "jobs", "sdiag": "diag"}[hung]]["kind"] == "timeout"
    assert (facts["scheduler"]["reachable"], facts["nodes"]["total"], len(facts["queues"])) == (True, 8, 4)
    assert not running(marker)


def test_a_wrappers_background_process_is_not_waited_for(commands):
    facts = facts_of(**commands(scontrol=f"sleep 600 &\n{SCONTROL}"), gather_subset=["nodes"], timeout=30)
    assert (facts["errors"], facts["nodes"]["total"]) == ({}, 8)


def test_a_banner_around_the_output_changes_nothing(commands):
    subset = ["diag", "config", "queues", "nodes", "reservations", "!jobs"]
    plain = facts_of(**commands(), gather_subset=subset)
    for script in os.scandir(commands()["bin_path"][0]):
        with open(script, "r+") as file:
            body = file.read()
            file.seek(0)
            file.write(f"#!/bin/sh\necho '** Welcome **'\n({body})\necho 'Warning: this wrapper is deprecated'\n")
    wrapped = facts_of(scheduler="slurm", bin_path=[os.path.dirname(script)], gather_subset=subset)
    assert {**wrapped, "collected_at": 0, "host": 0} == {**plain, "collected_at": 0, "host": 0}
    assert wrapped["host"]["roles"] == plain["host"]["roles"]


@pytest.mark.parametrize("squeue", ["", "echo 'squeue is disabled during maintenance'"])
def test_a_wrapper_that_lists_nothing_is_no_empty_cluster(commands, squeue):
    facts = facts_of(**commands(squeue=squeue), gather_subset=["jobs"])
    assert (facts["jobs"], facts["errors"]["jobs"]["kind"]) == (None, "parse")


@pytest.mark.parametrize("filters", [{}, {"users": ["alice"]}, {"ids": ["7"]}])
def test_a_refusal_is_not_taken_for_an_unknown_user(commands, filters):
    refusing = commands(squeue="echo 'slurm_load_jobs error: Invalid user id' >&2; exit 1")
    result = run_module("job_info", **refusing, **filters)
    assert (result["failed"], result["kind"]) == (True, "permission")


@pytest.mark.parametrize("cut", ["head -c 900", "head -n 36", "head -c -1", "head -c -20"])
def test_a_node_listing_that_is_cut_off_is_no_smaller_cluster(commands, cut):
    facts = facts_of(**commands(scontrol=SCONTROL.replace("nodes.txt", f"nodes.txt | {cut}")), gather_subset=["nodes"])
    assert facts["nodes"] is None and "cut off" in facts["errors"]["nodes"]["message"]


@pytest.mark.parametrize(("cut", "is_whole"), [("", True), ("| head -c -1", False), ("| head -c -20", False)])
def test_a_hosts_own_node_must_be_whole_too(commands, cut, is_whole):
    scontrol = SCONTROL.replace("nodes.txt", f"nodes.txt | sed '/^$/q' {cut}")
    facts = facts_of(**commands(scontrol=scontrol), gather_subset=["min"], node_name="g1")
    assert (facts["node"] is not None, "cut off" not in str(facts["errors"].get("node"))) == (is_whole, is_whole)


@pytest.mark.parametrize("on_controller", [True, False])
def test_a_slow_clock_is_measured_again_on_the_controller(commands, tmp_path, monkeypatch, on_controller):
    monkeypatch.setattr(socket, "gethostname", lambda: "head.example.org" if on_controller else "login.example.org")
    monkeypatch.setenv("SLURM_CONF", str(tmp_path / "slurm.conf"))
    (tmp_path / "slurm.conf").write_text("SlurmctldHost=head\n")
    sdiag = f"[ -z \"$1\" ] && sed 's/gettimeofday(): [0-9]*/gettimeofday(): 4000/' {RECORDING}/sdiag.txt"
    diag = facts_of(**commands(sdiag=sdiag), gather_subset=["diag"])["diag"]
    assert (diag["gettimeofday_latency"], diag["gettimeofday_latency_now"] is not None) == (4000, on_controller)


def test_endless_output_is_refused(commands):
    facts = facts_of(**commands(squeue="cat /dev/zero"), gather_subset=["jobs"])
    assert "past the limit of 16 MiB" in facts["errors"]["jobs"]["message"]


def test_a_recording_is_private_and_replays_failures(commands, tmp_path):
    folder = tmp_path / "new/recording"
    live = run_module("hpc_diag", **commands(squeue="sleep 60"), timeout=2, record=folder)
    assert live["changed"] and live["errors"]["jobs"]["kind"] == "timeout"
    assert run_module("hpc_diag", replay=folder) == {**live, "changed": False}
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())} == {0o700, 0o600}
    again = run_module("hpc_diag", **commands(), record=folder)
    assert again["failed"] and "new or empty" in again["msg"]


def test_check_mode_records_nothing(commands, tmp_path):
    assert run_module("hpc_diag", **commands(), record=tmp_path / "r", check_mode=True)["changed"]
    assert not (tmp_path / "r").exists()


def test_a_wait_retries_a_failed_poll_and_records_the_last(commands, tmp_path):
    fail = f"touch {tmp_path}/asked; echo 'Socket timed out' >&2; exit 1"
    once = f"[ $1 = --version ] || [ -e {tmp_path}/asked ] || {{ {fail}; }}\n{SCONTROL}"
    condition = {"nodes": ["n1"], "node_states": ["mixed"]}
    result = run_module("scheduler_wait", **commands(scontrol=once), **condition, sleep=0.01, record=tmp_path / "r")
    assert (result["satisfied"], result["polls"]) == (True, 2)
    assert run_module("scheduler_wait", **condition, replay=tmp_path / "r")["polls"] == 1


def test_without_a_scheduler_only_fact_gathering_succeeds():
    assert facts_of(fact_path="/etc/ansible/facts.d")["scheduler"]["type"] is None
    for module in ("hpc_diag", "node_info", "queue_info", "job_info", "usage_info"):
        result = run_module(module, bin_path=["/somewhere/bin"])
        assert result["failed"] and "/somewhere/bin" in result["msg"] and "/usr/bin" in result["msg"]


def test_no_password_reaches_the_facts_a_recording_or_an_error(commands, tmp_path):
    secrets = "JobCompLoc = https://ann:hunter2@db/x\\nProfileInfluxDBPass = hunter2\\n"
    scontrol = SCONTROL.replace("*config) ", f"*config) printf '{secrets}'; ")
    stand_ins = commands(scontrol=scontrol, squeue="echo cannot reach http://ann:hunter2@db >&2; exit 1")
    facts = facts_of(**stand_ins, record=tmp_path / "r", gather_subset=["config", "jobs"])
    assert facts["config"]["JobCompLoc"] == "https://ann:********@db/x" and "ann:" in facts["errors"]["jobs"]["message"]
    assert "hunter2" not in str(facts) + "".join(
        file.read_text(errors="replace") for file in (tmp_path / "r").iterdir()
    )


def test_a_recording_asks_for_the_jobs_once(commands, tmp_path):
    options = commands(squeue=f"echo >> {tmp_path}/calls; exit 1")
    facts_of(**options, record=tmp_path / "r", gather_subset=["jobs", "usage"])
    assert (tmp_path / "calls").read_text() == "\n"


def test_a_folder_that_exists_keeps_its_mode(commands, tmp_path):
    (tmp_path / "r").mkdir()
    (tmp_path / "r").chmod(0o775)
    assert run_module("hpc_facts", **commands(), record=tmp_path / "r")["changed"]
    assert stat.S_IMODE((tmp_path / "r").stat().st_mode) == 0o775


def in_child(module, arguments, prelude=""):
    code = f"import json, sys; sys.path[:0] = {sys.path}; from harness.direct import run_module; {prelude}\n"
    code += f"print(json.dumps(run_module({module!r}, **{arguments!r})))"
    return subprocess.Popen([sys.executable, "-B", "-c", code], stdout=subprocess.PIPE)


def test_a_recording_that_cannot_be_written_whole_is_removed(commands, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
    result = json.loads(in_child("hpc_facts", {**commands(), "record": str(tmp_path / "r")}, full).communicate()[0])
    assert (result["failed"], result["changed"], (tmp_path / "r").exists()) == (True, False, False)
    assert "can't write" in result["msg"]


def test_sigterm_ends_the_commands_too(commands, tmp_path):
    marker = f"sleep 8{os.getpid()}"
    child = in_child("hpc_diag", {**commands(sacctmgr=marker), "record": str(tmp_path / "r")})
    while not running(marker) and child.poll() is None:
        time.sleep(0.05)
    child.terminate()
    assert "SIGTERM" in json.loads(child.communicate()[0])["msg"]
    assert not running(marker) and not (tmp_path / "r").exists()


def test_a_wait_fails_at_once_on_a_configuration_that_cannot_be_read(commands, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", "/nonexistent")
    result = run_module("scheduler_wait", **commands(), job_ids=["1"], wait_timeout=30)
    assert (result["kind"], "polls" in result) == ("config", False)


def test_wait_timeout_bounds_a_hung_poll(commands):
    result = run_module("scheduler_wait", **commands(scontrol="sleep 600"), job_ids=["1"], wait_timeout=1)
    assert (result["polls"], result["satisfied"]) == (1, False) and "timeout of 1 s ran out" in result["msg"]


def test_of_two_schedulers_the_one_whose_variable_is_set_is_asked(monkeypatch):
    site = Installation(folders=["/nowhere"], env={}, configured=True)
    for name in ("slurm", "gridengine"):
        monkeypatch.setitem(SCHEDULERS, name, SCHEDULERS[name]._replace(detect=lambda host, backend: site))
    assert "This host has slurm and gridengine" in run_module("hpc_facts")["msg"]
    for variable, name in (("SLURM_CONF", "slurm"), ("SGE_ROOT", "gridengine")):
        with monkeypatch.context() as patch:
            patch.setenv(variable, "/nowhere")
            assert facts_of()["scheduler"]["type"] == name


def test_every_expected_mount_is_returned_and_waited_for(commands):
    policy = {"expect": {"mounts": [*(f"/proc{'/.' * n}" for n in range(25)), "/no/such"]}}
    result = run_module("hpc_diag", **commands(), gather_subset=["min"], policy=policy)
    assert [row["state"] for row in result["host"]["mounts"]] == ["mounted"] * 25 + ["not_mounted"]
    waited = run_module("scheduler_wait", **commands(), health="ok", policy=policy, wait_timeout=0)
    assert "/no/such is not mounted" in str(waited)


def test_a_lone_command_in_bin_path_comes_first(commands, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/squeue").write_text("#!/bin/sh\necho the wrapper of the site >&2; exit 1\n")
    (tmp_path / "own/squeue").chmod(0o755)
    options = commands()
    options["bin_path"].insert(0, str(tmp_path / "own"))
    assert "the wrapper of the site" in facts_of(**options)["errors"]["jobs"]["message"]


def test_endless_output_does_not_fill_a_recording(commands, tmp_path, monkeypatch):
    monkeypatch.setattr(replies, "MAX_TEXT_BYTES", replies.MIB)
    facts = facts_of(**commands(sdiag="exec yes"), gather_subset=["diag"], record=tmp_path / "saved")
    assert "past the limit" in facts["errors"]["diag"]["message"]
    assert sum(file.stat().st_size for file in (tmp_path / "saved").iterdir()) < 5 * replies.MIB
