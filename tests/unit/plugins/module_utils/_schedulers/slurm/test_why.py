"""A recording of hpc_diag explains waiting jobs later. The live tests compare these figures with Slurm's own."""

import json
import shutil

import pytest

from harness.direct import RECORDINGS, run_module

LIMITS = RECORDINGS / "slurm-24.11.5-limits"


def explanations(recording):
    return {job["name"]: job["why"] for job in run_module("job_info", replay=recording, why=True)["jobs"]}


@pytest.mark.parametrize(
    ("job", "owner", "figures"),
    [
        ("user_cpus", "few", (3, 2, 2)),
        ("parent_jobs", "science", (1, 1, 1)),
        ("partition_qos", "capped", (1024, 700, 500)),
        ("license", "solver", (3, 2, 2)),
    ],
)
def test_a_limit_has_its_owner_and_figures(job, owner, figures):
    limit = explanations(LIMITS)[job]["limit"]
    assert (limit["name"], (limit["max"], limit["used"], limit["requested"])) == (owner, figures)


def test_every_cause_is_told_apart_and_a_running_job_has_none():
    why = explanations(LIMITS)
    assert why["has_cpus"] is None
    assert {each["cause"] for each in why.values() if each} == {
        *("limit", "license", "reservation", "nodes", "resources"),
        *("priority", "dependency", "hold", "begin_time", "queue"),
    }


def test_a_recording_without_the_limits_gives_no_figures_and_says_so(tmp_path):
    shutil.copytree(LIMITS, tmp_path, dirs_exist_ok=True)
    manifest = json.loads((LIMITS / "recording.json").read_text())
    manifest["calls"] = [call for call in manifest["calls"] if call["file"] != "assoc-mgr.txt"]
    (tmp_path / "recording.json").write_text(json.dumps(manifest))
    (tmp_path / "assoc-mgr.txt").unlink()
    why = explanations(tmp_path)["user_cpus"]
    assert (why["cause"], why["limit"]) == ("limit", None)
    assert "QOSMaxCpuPerUserLimit" in why["summary"] and "could not be seen" in why["summary"]
