"""The lab's mixed cluster gives the same facts on every version of Slurm."""

import pytest

from harness.direct import RECORDINGS, facts_of, run_module, statuses

STATISTICS = """
    agent_queue_size server_thread_count parts_packed req_time req_time_start jobs_submitted jobs_started
    jobs_completed jobs_canceled jobs_failed schedule_cycle_counter schedule_cycle_depth schedule_cycle_last
    schedule_cycle_max schedule_cycle_sum schedule_queue_len bf_active bf_backfilled_jobs bf_last_backfilled_jobs
    bf_cycle_counter bf_cycle_last bf_cycle_max bf_cycle_sum bf_depth_sum bf_depth_try_sum bf_last_depth
    bf_last_depth_try bf_queue_len bf_queue_len_sum bf_when_last_cycle
"""
ONLY_IN_JSON = (
    "parts_packed schedule_cycle_depth schedule_cycle_sum bf_cycle_sum bf_depth_sum bf_depth_try_sum bf_queue_len_sum"
)


@pytest.fixture(params=["20.11.4", "22.05.8", "24.11.5", "26.05.5"])
def version(request):
    return request.param


def test_the_snapshot(version):
    facts = facts_of(replay=RECORDINGS / f"slurm-{version}", gather_subset=["all"])
    assert (facts["errors"], facts["scheduler"]["version"]) == ({}, version)
    counts = {"queued": 9, "held": 17, "waiting": 1, "running": 5, "suspended": 1, "completed": 3, "total": 36}
    assert {state: n for state, n in facts["jobs"]["counts"].items() if n} == counts
    assert [(group["hostlist"], group["state"], group["reason"]) for group in facts["nodes"]["unavailable"]] == [
        ("n5", "down", "power\nsupply"),
        ("n4", "drained", "{{ 6*7 }} bad\ufffd\ufffdbytes"),
        ("n3", "draining", "bad|dimm State=IDLE slot 3"),
    ]
    assert (facts["nodes"]["by_state"]["reserved"], facts["nodes"]["gpus"]["by_type"]["a100"]) == (
        1,
        {"total": 2, "used": 1},
    )
    assert (facts["usage"]["jobs"], facts["usage"]["raw"]["gpu_seconds"] > 0) == (6, True)


def test_all_thirty_statistics_are_there_where_the_version_tells_them(version):
    diag = facts_of(replay=RECORDINGS / f"slurm-{version}")["diag"]
    assert len(STATISTICS.split()) == 30
    assert [name for name in STATISTICS.split() if diag[name] is None] == (
        ONLY_IN_JSON.split() if version < "23" else []
    )
    assert (diag["jobs_submitted"], diag["jobs_canceled"], diag["rpcs_by_user_count"]) == (36, 1, 3)


def test_the_verdict(version):
    health = run_module("hpc_diag", replay=RECORDINGS / f"slurm-{version}")["health"]
    assert statuses(health) == {"nodes_unavailable": "critical", "jobs_never_runnable": "warning"}


def test_finished_jobs(version):
    folder = RECORDINGS / f"slurm-{version}"
    jobs = run_module("job_info", replay=folder, states=["completed"], fields=["name", "outcome", "exit_status"])[
        "jobs"
    ]
    assert [list(job.values()) for job in jobs] == [
        ["completed", "success", 0],
        ["failed", "failed", 3],
        ["cancelled", "cancelled", None],
    ]
    usage = run_module("usage_info", replay=folder, start_time="10m")
    assert [(group["user"], group["failed_jobs"]) for group in usage["groups"]] == [("alice", 0), ("bob", 1)]
    assert "covers only" in run_module("usage_info", replay=folder, start_time="7d")["msg"]
