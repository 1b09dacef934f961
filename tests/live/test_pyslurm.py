"""Real pyslurm beside the commands, on one cluster. docs/pyslurm.md explains the variables."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import pytest

from harness import backends
from lab import slurm_scenario

# Rare cycles keep the statistics still for a while. Backfill yields for longer than it may run, so that one of its
# exit counters that pyslurm mixes up is not 0.
SCHEDULER = (
    "SchedulerParameters=batch_sched_delay=0,sched_interval=30,bf_interval=25,"
    "bf_continue,bf_max_time=1,bf_yield_interval=1,bf_yield_sleep=1100000"
)


def finish_jobs(lab):
    """Add the ends of jobs that pyslurm tells in a way of its own."""
    lab.submit("requeued", "-p", "long", "-w", "n5", command='[ "$SLURM_RESTART_COUNT" ] || sleep 600')
    lab.submit("from_zero", "--array=0-1", "-w", "n2", command="exit 137")
    lab.submit("signalled", "-w", "n2", command="kill -TERM $$")
    lab.submit("computed", "-p", "gpu", "--gres=gpu:1", "-c2", command="timeout 4 sha1sum /dev/zero; true")
    lab.run("scancel", lab.submit("dropped", "--array=1-4,9", "--begin=now+1day"))
    lab.wait_for_job("computed", "COMPLETED")
    lab.run("scontrol", "requeue", lab.jobs["requeued"])
    lab.wait_for_job("requeued", "PENDING")
    # slurmd refuses a job that returns within the second in which it was killed.
    lab.run("scontrol", "update", f"jobid={lab.jobs['requeued']}", "starttime=now+3")
    lab.wait_for_job("requeued", "COMPLETED")


def record_both(ansible, lab, env, folder):
    """Return the two recordings. They are taken again, a few times, if the scheduler has worked between them."""
    folders = [folder / "cli", folder / "pyslurm"]
    tasks = [{"hpc_facts": {"backend": each.name, "gather_subset": "all", "record": str(each)}} for each in folders]
    for _attempt in range(10):
        shutil.rmtree(folder, ignore_errors=True)
        first, second = (result["ansible_facts"]["hpc"] for result in ansible.tasks(tasks, on=lab, env=env))
        assert second["errors"] == {}
        if all(value in (None, first["diag"][name]) for name, value in backends.steady(second["diag"]).items()):
            break
    return folders


def assert_found_without_the_commands(ansible, lab, env):
    commands = lab.run("sh", "-c", "ls /usr/bin/scontrol /usr/local/bin/scontrol; true").split()
    lab.run("chmod", "a-x", *commands)
    facts = ansible.module("hpc_facts", on=lab.local_vars(host="n1"), env=env)["ansible_facts"]["hpc"]
    lab.run("chmod", "a+x", *commands)
    assert facts["scheduler"]["backend"] == "pyslurm"
    assert (facts["gathered"], facts["node"]["name"], facts["errors"]) == (["scheduler", "node", "host"], "n1", {})


def assert_same_verdicts_as_daemons_die(ansible, lab, env):
    tasks = [{"hpc_diag": {"backend": backend}} for backend in ("cli", "pyslurm")]
    lab.daemons["slurmdbd"].kill()
    expected, found = ansible.tasks(tasks, on=lab, env=env)
    assert found["diag"]["dbd_reachable"] is expected["diag"]["dbd_reachable"] is False
    lab.daemons["slurmctld"].pause()
    hung = ansible.module("hpc_diag", {"backend": "pyslurm", "timeout": 2}, on=lab, env=env)
    assert (hung["health"]["status"], hung["errors"]["scheduler"]["kind"]) == ("critical", "timeout")
    assert lab.attempt("pgrep", "-f", "HPC_PYSLURM_SCRIPT").stdout == ""
    lab.daemons["slurmctld"].kill()
    expected, found = ansible.tasks(tasks, on=lab, env=env)
    assert (found["errors"], found["health"]) == (expected["errors"], expected["health"])
    lab.run("rm", "/etc/slurm/slurm.conf")
    expected, found = ansible.tasks(tasks, on=lab, env=env)
    assert found["errors"]["scheduler"]["kind"] == expected["errors"]["scheduler"]["kind"] == "config"


@pytest.mark.pyslurm
def test_both_backends_give_the_same_facts(ansible, new_slurm, tmp_path):
    if not os.environ.get("HPC_PYSLURM"):
        pytest.skip("HPC_PYSLURM names no folder with a pyslurm for the lab's Slurm")
    package = Path(os.environ["HPC_PYSLURM"]).resolve()
    lab = new_slurm(os.environ.get("HPC_PYSLURM_SUITE", "trixie"), extra_config=[SCHEDULER])
    if not lab.path(package).exists():
        lab.share(package, writable=False)
    env = {"PYTHONPATH": str(package)}
    lab.run("python3", "-c", "import pyslurm", env=env)
    finish_jobs(lab)
    slurm_scenario.make_mixed(lab)
    lab.wait_for(lambda: "(bf_max_time): 0" not in lab.run("sdiag"), "backfill to run out of time")

    cli, pyslurm = record_both(ansible, lab, env, tmp_path / "both")
    if keep := os.environ.get("HPC_PYSLURM_KEEP"):
        for source, suffix in ((cli, "-cli"), (pyslurm, "")):
            target = Path(keep) / f"pyslurm-{lab.version[:5]}{suffix}"
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(source, target)
    for compare in backends.COMPARISONS:
        compare(cli, pyslurm)
    assert_found_without_the_commands(ansible, lab, env)
    assert_same_verdicts_as_daemons_die(ansible, lab, env)


def test_missing_pyslurm_is_named_with_the_slurm_that_it_must_match(ansible, idle_slurm):
    result = ansible.module("hpc_diag", {"backend": "pyslurm"}, on=idle_slurm)
    assert result["failed"]
    assert "pyslurm is not installed for /usr/bin/python3" in result["msg"]
    assert f"Slurm {idle_slurm.version}" in result["msg"]
