"""The PBS checks, and what the adapter feeds the common ones. Bytes written here are examples, not captures."""

import pytest

OWN = {"torque_scheduling_off", "openpbs_scheduling_off", "openpbs_scheduler_down", "openpbs_run_attempts"}


def job(state, **attributes):
    lines = "".join(f"    {name} = {value}\n" for name, value in attributes.items())
    return f"Job Id: 5.s\n    job_state = {state}\n    queue = workq\n{lines}\n".encode()


@pytest.mark.parametrize(
    ("scheduler", "scenario", "fired"),
    [
        ("torque", ".", set()),
        ("torque", "scheduling-off", {"scheduling", "torque_scheduling_off"}),
        ("torque", "empty-no-queues", {"scheduling", "torque_scheduling_off"}),
        ("torque", "scheduler-stopped", set()),  # the server shows no sign of either
        ("torque", "scheduler-dead", set()),
        ("openpbs", ".", set()),
        ("openpbs", "scheduling-off", {"scheduling", "openpbs_scheduling_off"}),
        ("openpbs", "scheduler-stopped", set()),  # as in any cycle under way
        ("openpbs", "scheduler-dead", {"scheduling", "openpbs_scheduler_down"}),
    ],
)
def test_scheduling(pbs, scheduler, scenario, fired):
    findings = pbs.live(scheduler, scenario).findings()
    assert {check: findings[check] for check in {"scheduling", *OWN} & set(findings)} == dict.fromkeys(
        fired, "critical"
    )


def test_a_scheduler_that_was_never_started_is_no_fault(pbs):
    cluster = pbs.saved("openpbs", server_txt="vnodes/qstat_Bf_w.txt", sched_txt="vnodes/qmgr_list_sched.txt")
    result = cluster.run("diag")
    assert {each["name"]: each["state"] for each in result["diag"]["schedulers"]} == {
        "default": "idle",
        "extra": "down",
    }
    assert "openpbs_scheduler_down" in result["health"]["passed"]


def test_a_scheduler_that_was_not_read_is_unknown(pbs):
    assert pbs.saved("openpbs", server_txt="qstat_Bf_w.txt").findings()["openpbs_scheduler_down"] == "unknown"


@pytest.mark.parametrize(
    ("listing", "check"),
    [
        (job("H", Hold_Types="s", comment="job held, too many failed attempts to run"), "openpbs_run_attempts"),
        (job("H", Hold_Types="p"), "jobs_in_error"),
        (job("W", substate=37), "jobs_in_error"),
        (job("Q", comment="Can Never Run: Insufficient amount of resource: mem"), "jobs_never_runnable"),
        (job("E", mtime="Mon Mar  4 10:00:00 2024"), "jobs_stuck_exiting"),
    ],
)
def test_jobs_with_a_problem(pbs, listing, check):
    assert pbs.saved("openpbs", jobs_txt=listing).findings()[check] == "warning"
    held = pbs.saved("openpbs", server_txt="qstat_Bf_w.txt", jobs_txt=job("H", Hold_Types="u"))
    assert check in held.run("diag")["health"]["passed"]


@pytest.mark.parametrize(
    ("comment", "reason", "starves"),
    [
        ("Insufficient amount of resource: ncpus (R: 8 A: 2 T: 54)", "Insufficient amount of resource: ncpus", False),
        ("Job would break strict sorted order", "Job would break strict sorted order", True),
        (
            "User ann has reached queue workq running job limit.",
            "User has reached queue workq running job limit",
            False,
        ),
        ("Job would conflict with reservation or top job", "Job would conflict with reservation or top job", False),
    ],
)
def test_only_jobs_with_room_and_behind_no_limit_starve(pbs, comment, reason, starves):
    cluster = pbs.saved(
        "openpbs",
        server_txt="qstat_Bf_w.txt",
        queues_txt="empty/qstat_Qf_w.txt",
        nodes_txt=b"n1\n     state = free\n     resources_available.ncpus = 8\n\n",
        jobs_txt=job("Q", comment=f"Not Running: {comment}", etime="Mon Mar  4 10:00:00 2024"),
    )
    assert cluster.facts()["jobs"]["pending_reasons"][0]["reason"] == reason
    assert ("starvation" in cluster.findings()) is starves


@pytest.mark.parametrize(("most", "status"), [(32, "critical"), (1000, None)])
def test_the_job_limit_is_max_queued_for_all(pbs, most, status):
    limits = f"    max_queued = [u:bob=2]\n    max_queued = [o:PBS_ALL={most}]\n\n"
    server = pbs.path("openpbs", "qstat_Bf_w.txt").read_bytes()[:-1] + limits.encode()
    assert pbs.saved("openpbs", server_txt=server, jobs_txt="qstat_f_w_t.txt").findings().get("job_limit") == status
