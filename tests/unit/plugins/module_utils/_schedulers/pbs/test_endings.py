"""How jobs ended, and waits for them. Bytes written here are examples, with model-labelled answers."""

import pytest

RAN = "exec_host = n1/0; stime = Mon Mar  4 10:00:00 2024"
SERVER = "Server: pbs.a.org\n    server_state = Active\n    query_other_jobs = True\n    {}\n\n"


def listing(attributes, state="F"):
    lines = "".join(f"    {line}\n" for line in attributes.split("; "))
    return f"Job Id: 5.pbs\n    job_state = {state}\n{lines}\n".encode()


@pytest.mark.parametrize(
    ("attributes", "outcome", "status"),
    [
        ("substate = 92; Hold_Types = s", "cancelled", None),
        (f"{RAN}; substate = 92; Exit_status = 0", "success", 0),
        (f"{RAN}; substate = 92", None, None),
        (f"{RAN}; substate = 93; Exit_status = 265", "failed", 265),
        (f"{RAN}; substate = 93; Exit_status = 271", "failed", 271),
        (f"{RAN}; substate = 91; Exit_status = 271", "cancelled", 271),
        (f"{RAN}; substate = 93", "failed", None),
        ("substate = 91; Exit_status = 1; comment = Subjob finished", None, None),
        ("substate = 92; Exit_status = 0; comment = Subjob failed", "failed", None),
        ("substate = 92; Exit_status = 0; comment = Subjob terminated", "cancelled", None),
    ],
)
def test_openpbs_outcomes(pbs, attributes, outcome, status):
    job = pbs.saved("openpbs", jobs_txt=listing(attributes)).jobs(states=["completed"])["5"]
    assert (job["outcome"], job["exit_status"]) == (outcome, status)


def test_a_purged_subjob_takes_nothing_from_its_parent(pbs):
    jobs = pbs.fault("openpbs-subjob-without-history").jobs(states=["completed"])
    told = {name: (job["outcome"], job["exit_status"], job["started_at"]) for name, job in jobs.items()}
    assert told == {"29[1]": (None, None, None), "29[2]": (None, None, None)}


@pytest.mark.parametrize(("substate", "ended"), [(92, True), (94, False)])
def test_a_moved_job_ends_when_the_other_server_says_so(pbs, substate, ended):
    cluster = pbs.saved(
        "openpbs", server_txt=SERVER.format("").encode(), jobs_txt=listing(f"substate = {substate}", "M")
    )
    assert cluster.wait(job_ids=["5"])["satisfied"] is ended
    assert cluster.jobs(states=["completed", "crossrun"])["5"]["outcome"] is None


@pytest.mark.parametrize("scheduler", ["torque", "openpbs"])
@pytest.mark.parametrize(
    ("job", "own"),
    [
        ("9", True),
        ("9.pbs", True),
        ("9[].PBS.a.org", True),
        ("9.hpc", True),
        ("9.pbs.a.org.hpc", True),
        ("9.other", False),
        ("9.pbs.b.org", False),
    ],
)
def test_a_job_of_another_server_is_not_finished_for_being_unlisted(pbs, scheduler, job, own):
    cluster = pbs.saved(scheduler, server_txt=SERVER.format("job_suffix_alias = hpc").encode(), jobs_txt=b"")
    result = cluster.wait(job_ids=[job])
    assert (result["failed"], "Ask that server" in result.get("msg", "")) == (not own, not own)
