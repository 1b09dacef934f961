"""Commands that hang, fail or misbehave, as shell scripts that serve a real recording."""

import contextlib
import os
import socket
import stat
from pathlib import Path

import pytest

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
    assert {**wrapped, "collected_at": 0} == {**plain, "collected_at": 0}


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
    once = f"[ -e {tmp_path}/asked ] || {{ touch {tmp_path}/asked; echo 'Socket timed out' >&2; exit 1; }}\n{SCONTROL}"
    condition = {"nodes": ["n1"], "node_states": ["mixed"]}
    result = run_module("scheduler_wait", **commands(scontrol=once), **condition, sleep=0.01, record=tmp_path / "r")
    assert (result["satisfied"], result["polls"]) == (True, 2)
    assert run_module("scheduler_wait", **condition, replay=tmp_path / "r")["polls"] == 1


def test_twenty_runs_at_once_agree(commands, ansible):
    arguments = {**commands(), "gather_subset": ["diag", "queues", "nodes", "!jobs"]}
    play = {"hosts": "all", "gather_facts": False, "tasks": [{"hpc.scheduler.hpc_diag": arguments}]}
    run = ansible.playbook([play], "--forks=20", hosts={f"host{number}": None for number in range(20)})
    results = [{**result, "collected_at": 0} for result in run.results()]
    assert results == [results[0]] * 20 and results[0]["nodes"]["total"] == 8


def test_without_a_scheduler_only_fact_gathering_succeeds():
    assert facts_of(fact_path="/etc/ansible/facts.d")["scheduler"]["type"] is None
    for module in ("hpc_diag", "node_info", "queue_info", "job_info", "usage_info"):
        result = run_module(module, bin_path=["/somewhere/bin"])
        assert result["failed"] and "/somewhere/bin" in result["msg"] and "/usr/bin" in result["msg"]
