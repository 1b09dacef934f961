"""Folders that show one trap each, in the verdict and in the answers. The expected values are model-labelled."""

import pytest

from harness.direct import FAULTS, run_module, statuses

REST = {"backend": "rest"}


def run(module, folder, **options):
    if not (FAULTS / folder / "recording.json").exists():
        options["scheduler"] = "openpbs" if folder.startswith("typed") else folder.partition("-")[0]
    return run_module(module, replay=FAULTS / folder, **options)


def whys(folder, **options):
    return {job["id"]: job["why"] for job in run("job_info", folder, why=True, **options)["jobs"] if job["why"]}


@pytest.mark.parametrize(
    ("folder", "options", "check", "status"),
    [
        ("slurm-26.05-every-job-taken-for-exclusive", {}, "starvation", "warning"),
        ("slurm-own-drains-still-taken-for-an-admin", {}, "slurm_self_drained", "warning"),
        ("slurm-job-held-by-a-burst-buffer-error", {}, "jobs_in_error", "warning"),
        ("slurm-job-with-several-qos", {}, "jobs_never_runnable", "ok"),
        ("slurm-clock-limit-of-auth-slurm", {}, "host_clock", "warning"),
        ("slurm-low-memory-on-a-site-that-saves-power", {}, "host_hardware", "critical"),
        ("slurm-memory-percent-with-a-fraction", {}, "host_hardware", "ok"),
        ("openpbs-jobs-sent-to-a-hung-mom", {}, "jobs_stalled", "warning"),
        (
            "openpbs-one-host-of-three",
            {"policy": {"thresholds": {"nodes_unavailable": {"critical": 0.5}}}},
            "nodes_unavailable",
            "warning",
        ),
    ],
)
def test_the_verdict(folder, options, check, status):
    subset = ["min"] if check.startswith("host_") else ["nodes", "queues", "jobs", "!host"]
    health = run("hpc_diag", folder, gather_subset=subset, **options)["health"]
    assert {**dict.fromkeys(health["passed"], "ok"), **statuses(health)}[check] == status


@pytest.mark.parametrize("folder", ["slurm-job-excludes-the-idle-nodes", "slurm-job-waits-for-a-shard"])
def test_a_job_that_can_not_use_the_idle_nodes_does_not_fit(folder):
    result = run("hpc_diag", folder, gather_subset=["queues", "jobs"], **REST)
    assert result["jobs"]["counts"]["queued"] == 1
    assert {queue["oldest_fitting_s"] for queue in result["queues"].values()} == {None}


@pytest.mark.parametrize("folder", ["23.11-expired-token", "24.05-expired-token", "25.11.0-no-token"])
def test_a_bad_token_is_no_dead_controller(folder):
    result = run("hpc_diag", f"slurmrestd-{folder}")
    assert (result["health"]["status"], result["scheduler"]["reachable"]) == ("unknown", None)
    assert result["errors"]["scheduler"]["kind"] == "auth"


def test_a_job_that_can_still_start_is_not_given_up():
    (why,) = whys("slurm-used-up-minutes-taken-for-never").values()
    assert (why["limit"]["setting"], why["never_starts"]) == ("GrpTRESMins", False)
    assert not whys("slurm-job-too-long-for-one-of-its-partitions", **REST)["73"]["never_starts"]


def test_only_the_nodes_that_a_job_may_use_explain_its_wait():
    assert whys("slurm-job-excludes-the-idle-nodes", **REST)["70"]["blocking_jobs"] == ["69"]
    assert whys("slurm-busy-node-blamed-as-out-of-service", **REST)["65"]["cause"] in ("resources", "priority")


@pytest.mark.parametrize(
    ("folder", "causes"),
    [
        ("openpbs-job-runs-into-maintenance", {"reservation"}),
        ("openpbs-during-maintenance", {"reservation"}),
        ("openpbs-waits-for-a-dead-scheduler", {"queue"}),
    ],
)
def test_pbs_causes_that_the_comment_does_not_name(folder, causes):
    assert {why["cause"] for why in whys(folder, states=["queued"]).values()} == causes


def test_a_held_licence_and_a_closed_route():
    why = {job["name"]: job["why"] for job in run("job_info", "openpbs-licence-and-routing", why=True)["jobs"]}
    assert (why["biglic"]["limit"]["used"], why["routed"]["cause"]) == (2, "queue")


def test_gpus_for_each_socket_are_counted_from_the_allocation():
    assert run("job_info", "slurm-gpus-per-socket-counted-from-the-request", **REST)["jobs"][0]["gpus"] == 1


def test_a_number_that_was_used_twice_is_two_jobs():
    window = {"start_time": "2026-12-31T07:00Z", "end_time": "2026-12-31T07:36Z"}
    total = run("usage_info", "slurm-reused-job-number-in-usage", **REST, **window)["total"]
    assert (total["jobs"], total["failed_jobs"], total["raw"]["wallclock"]) == (4, 2, 8)
    result = run("job_info", "slurm-running-job-has-the-number-of-an-old-one", source="accounting", ids=["16"])
    assert not any(job["outcome"] for job in result["jobs"]) or "16" in str(result["warnings"])


def test_a_window_that_was_purged_is_no_idle_one():
    result = run("usage_info", "slurm-window-older-than-the-purge", start_time="1788334574", end_time="1792654574")
    assert result["total"]["jobs"] == 0 and "PurgeJobAfter" in str(result["caveats"])


def test_a_job_that_was_lost_with_its_node_has_failed_and_counts():
    folder = "openpbs-job-lost-with-its-node"
    (job,) = run("job_info", folder, source="accounting", ids=["41"])["jobs"]
    groups = run("usage_info", folder, period="2026-12-31", group_by=["job"])["groups"]
    used = next(group for group in groups if group["job"] == job["id"])
    assert (job["outcome"], used["failed_jobs"], used["raw"]["slot_seconds"]) == ("failed", 1, 20)


@pytest.mark.parametrize(
    ("folder", "options", "option"),
    [
        ("typed-offset-without-quotes", {"period": "2026-11", "timezone": -300}, "timezone"),
        ("typed-october-without-quotes", {"period": 2026.1}, "period"),
    ],
)
def test_what_yaml_has_turned_into_a_number_is_refused(folder, options, option):
    result = run("usage_info", folder, **options)
    assert result["failed"] and option in result["msg"]
