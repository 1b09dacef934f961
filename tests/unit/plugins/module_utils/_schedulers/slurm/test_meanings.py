"""What Slurm's figures and reasons mean, on small inputs that were edited to show one trap each."""

import re
import shutil

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.commands import Commands
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import local_conf
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import faults
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import squeue
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import nodes
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Reply
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Host
from harness.direct import FAULTS, RECORDINGS, facts_of, run_module, statuses


def edited(tmp_path, folder, file, *changes):
    copy = shutil.copytree(folder, tmp_path / "copy")
    text = (copy / file).read_text(errors="surrogateescape")
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (copy / file).write_text(text, errors="surrogateescape")
    return {"scheduler": "slurm", "replay": copy}


@pytest.mark.parametrize("changes", [[], [("CPUEfctv=56 ", "")]], ids=["22.05", "20.11"])
def test_specialised_cores_are_never_free(tmp_path, changes):
    source = edited(tmp_path, FAULTS / "slurm-specialised-cores-counted-as-free", "nodes.txt", *changes)
    slots = facts_of(**source, gather_subset=["queues", "!jobs"])["queues"]["batch"]["slots"]
    assert (slots["total"], slots["used"], slots["available"], slots["temp_disabled"]) == (128, 10, 102, 16)


@pytest.mark.parametrize(
    ("folder", "file", "changes", "fires"),
    [
        ("slurm-cycle-sum-wrapped", "sdiag.txt", [], True),
        ("slurm-cycle-sum-wrapped", "sdiag.txt", [("Last cycle:   2000000", "Last cycle:   300000")], False),
        ("slurm-cycle-sum-wrapped", "sdiag.txt", [("Total cycles: 5000", "Total cycles: 900")], False),
        ("slurm-cycle-sum-wrapped", "config.txt", [("24.11.5", "25.11.2")], False),
        ("slurm-invalid-max-sched-time", "config.txt", [], True),
        ("slurm-invalid-max-sched-time", "config.txt", [("max_sched_time=8", "max_sched_time=-1")], True),
        ("slurm-invalid-max-sched-time", "config.txt", [("max_sched_time=8", "max_sched_time=5")], False),
    ],
)
def test_the_main_cycle_is_judged_as_slurm_runs_it(tmp_path, folder, file, changes, fires):
    health = run_module("hpc_diag", **edited(tmp_path, FAULTS / folder, file, *changes))["health"]
    assert (statuses(health).get("slurm_main_cycle"), "slurm_main_cycle" in health["passed"]) == (
        ("warning", False) if fires else (None, True)
    )


@pytest.mark.parametrize(
    "reason",
    [
        "Prolog/Epilog failure",
        "CoreSpec differ",
        "Job env setup error",
        "Job step not running",
        "Bad core count",
        "Could not unpack gres data",
        "RestrictedCoresPerGPU=2 but no gpus",
        "switch_g_job_postfini failed",
        "NO NETWORK ADDRESS FOUND",
        "Cannot collect energy data.",
        "Reported active features (a) are not a superset",
    ],
)
def test_slurms_own_reasons_are_not_an_admins(reason):
    assert nodes.is_own(reason) and not nodes.read_status("IDLE+DRAIN", False, False, reason).admin_disabled


@pytest.mark.parametrize("reason", ["Reported by a user", "low memory, ticket 7", "not responding to ssh"])
def test_an_admins_reasons_are_not_slurms(reason):
    assert nodes.read_status("IDLE+DRAIN", False, False, reason).out_by == "admin"


@pytest.mark.parametrize("reason", ["POWER_DOWN_ASAP", "new image"])
def test_a_node_that_powers_down_after_its_job_needs_nobody(reason):
    status = nodes.read_status("MIXED+DRAIN+POWER_DOWN", True, True, reason)
    assert (status.state, status.admin_disabled, status.out_by) == ("powered_down", False, None)
    assert nodes.read_status("MIXED+DRAIN", True, True, reason).state == "draining"


def test_nodes_that_have_not_registered_after_a_restart_are_unknown_not_critical(tmp_path):
    copy = shutil.copytree(RECORDINGS / "slurm-24.11.5", tmp_path / "copy")
    (copy / "nodes.txt").write_bytes(re.sub(rb"   State=\S+", b"   State=UNKNOWN", (copy / "nodes.txt").read_bytes()))
    health = run_module("hpc_diag", replay=copy)["health"]
    assert (health["status"], statuses(health)["queues_unavailable"]) == ("unknown", "unknown")


@pytest.mark.parametrize(
    ("row", "gpus"),
    [
        ({"tres-per-socket": "gres/gpu:1", "Sockets": "2", "NumNodes": "1"}, (2, None)),
        ({"tres-per-node": "gres:gpu:t4:2", "NumNodes": "3-5"}, (6, "t4")),
        ({"tres-per-task": "cpu=1,gres/gpu:a100=1", "NumTasks": "4"}, (4, "a100")),
        ({"tres-alloc": "cpu=1,gres/gpu=2,gres/gpu:a100=2"}, (2, "a100")),
        ({"tres-per-node": "N/A"}, (0, None)),
    ],
)
def test_requested_gpus(row, gpus):
    request = squeue._request(tuple(row), tuple(row.values()), False)
    assert (request.gpus, request.gpu_type) == gpus


@pytest.mark.parametrize(("tracked", "known"), [("gres/gpu,", True), ("", False)], ids=["all", "one type"])
def test_gpu_seconds_are_null_once_the_controller_no_longer_tracks_all_gpus(tmp_path, tracked, known):
    source = edited(tmp_path, RECORDINGS / "slurm-22.05.8", "config.txt", ("gres/gpu,", tracked))
    assert (run_module("usage_info", **source, start_time="10m")["total"]["raw"]["gpu_seconds"] is not None) == known


@pytest.mark.parametrize(
    ("complaint", "advice"),
    [
        ("sacct: error: Too wide of a date range in query", "MaxQueryTimeRange"),
        ("error: failed to connect to any sack sockets\nProtocol authentication error", "sackd"),
    ],
)
def test_advice_names_the_cause(complaint, advice):
    reply = Reply("x", ["sacct"], "`sacct`")
    reply.exit_code, reply.stderr = 1, complaint
    assert advice in str(Commands(None, faults.FAULTS).failure(reply))


@pytest.mark.parametrize(
    "text",
    [
        "PrivateData=usage,\\\njobs",
        "ClusterName=a PrivateData=usage,jobs # why",
        '#PrivateData=none\nprivatedata = "usage,jobs"',
    ],
)
def test_the_local_slurm_conf_is_read_as_slurm_reads_it(tmp_path, monkeypatch, text):
    (tmp_path / "slurm.conf").write_text(text + "\n")
    monkeypatch.setenv("SLURM_CONF", str(tmp_path / "slurm.conf"))
    assert local_conf.settings(Host([], 5))["privatedata"] == "usage,jobs"


def test_an_unlisted_job_of_a_federation_is_not_taken_as_completed():
    result = run_module("scheduler_wait", replay=RECORDINGS / "slurm-24.11.5", job_ids=[str((2 << 26) + 5)])
    assert result["failed"] and "federation" in result["msg"]
