"""Clipping on Slurm. The folder is what sacct printed on 24.11.5 for the cluster of lab/usage_scenario.py."""

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends.cli_database import CliDatabase
from harness.direct import FAULTS, RECORDINGS, run_module

MONTH = {
    "replay": FAULTS / "slurm-jobs-moved-to-last-month",
    "period": "last_month",
    "timezone": "Europe/Berlin",
    "clip": True,
    "breakdowns": ["day", "queue"],
}


def test_a_suspension_across_midnight_is_left_out_of_its_day():
    """Job 9001 holds 8 CPUs throughout, and job 9005 gets its 8 back at 18:00."""
    result = run_module("usage_info", **MONTH)
    assert [day["raw"]["slot_seconds"] // 3600 for day in result["breakdowns"]["day"][:3]] == [240, 384, 192]
    assert result["caveats"] == []


def test_a_limit_keeps_the_largest_and_the_total():
    whole, top = (run_module("usage_info", **MONTH, **more) for more in ({}, {"sort_by": "GPU_seconds", "limit": 1}))
    assert ([group["user"] for group in top["groups"]], top["groups_count"]) == (["bob"], 2)
    assert (top["total"], top["capacity"]) == (whole["total"], whole["capacity"])


@pytest.mark.parametrize("release", ["24.11", "25.11"])
def test_pyslurm_clips_running_jobs_too(release):
    options = {"replay": RECORDINGS / f"pyslurm-{release}", "start_time": "10m"}
    ended, clipped = (run_module("usage_info", **options, clip=clip) for clip in (False, True))
    assert clipped["total"]["raw"]["slot_seconds"] > ended["total"]["raw"]["slot_seconds"]
    assert clipped["capacity"]["basis"] == "current_nodes" and "`backend: cli`" in clipped["capacity"]["note"]


def test_a_backend_that_lists_only_ended_jobs_refuses_to_clip(monkeypatch):
    monkeypatch.setattr(CliDatabase, "lists_overlapping_runs", False)
    result = run_module("usage_info", **MONTH)
    assert result["failed"] and "Set `backend: cli`, or set `clip: false`" in result["msg"]
