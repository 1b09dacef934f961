"""Finished jobs from captured accounting logs."""

import pytest

from harness.direct import FAULTS
from harness.history import EVER, find

BOTH = pytest.mark.parametrize("scheduler", ["torque", "openpbs"])
LOG = "awkward/accounting_20261225.log"


def numbered(found):
    return {job.id.split(".")[0]: job for job in found.jobs}


@BOTH
def test_outcomes_and_exit_statuses(pbs, scheduler):
    jobs = numbered(find(pbs.saved(scheduler, accounting=LOG).options, **EVER))
    outcomes = [jobs[number].outcome for number in ("0", "1", "2", "6[1]", "6[2]", "7", "8")]
    assert outcomes == ["success", "failed", "timeout", "success", "failed", "cancelled", "cancelled"]
    assert (jobs["1"].exit_status, jobs["1"].user, jobs["1"].name) == (3, "bob", "fails")
    assert not any("[]" in number for number in jobs)
    assert 'R&D "lab" a=b;c' in {job.account for job in jobs.values()}


@BOTH
def test_they_are_the_records_of_the_listing(pbs, scheduler):
    listed = pbs.live(scheduler).jobs(states=["completed"])
    found = numbered(find(pbs.saved(scheduler, accounting=LOG).options, **EVER))
    same = ("id", "state", "native_state", "name", "user", "slots", "outcome", "exit_status", "time_limit_s", "usage")
    for number in ("0", "1", "2", "4", "5", "8"):
        job = found[number]._asdict()
        assert {key: job[key] for key in same} == {key: listed[number][key] for key in same}
        assert list(job["nodes"]) == listed[number]["nodes"]


@pytest.mark.parametrize(("scheduler", "at", "user"), [("torque", 1798200302, None), ("openpbs", 1798200273, "alice")])
def test_a_job_that_was_deleted_while_it_waited(pbs, scheduler, at, user):
    """The server's clock was an hour ahead of UTC."""
    (job,) = find(pbs.saved(scheduler, accounting=LOG).options, ids=["7"]).jobs
    assert (job.outcome, job.exit_status, job.started_at, job.ended_at, job.user) == ("cancelled", None, None, at, user)


def test_a_deleted_job_that_has_not_ended_yet_is_left_out(pbs):
    assert find(pbs.saved("torque", accounting=LOG).options, ids=["30"]).jobs == []


@BOTH
def test_by_id_logs_are_read_back_to_the_submission_and_replay(pbs, scheduler, tmp_path):
    lines = pbs.path(scheduler, LOG).read_bytes().splitlines(keepends=True)
    ending = next(at for at, line in enumerate(lines) if b";E;6[1]" in line)
    (pbs.accounting / "20200101").write_bytes(b"not a log\n")
    (pbs.accounting / "20200102").write_bytes(b"".join(lines[:ending]))
    (pbs.accounting / "20200103").write_bytes(b"".join(lines[ending:]))
    found = find({**pbs.live(scheduler).options, "record": tmp_path / "kept"}, ids=["6[1-2]", "1"])
    assert sorted(numbered(found)) == ["1", "6[1]", "6[2]"]
    assert find({"replay": tmp_path / "kept"}, ids=["6[1-2]", "1"]) == found


def test_a_request_made_with_dash_l():
    (job,) = find({"scheduler": "torque", "replay": FAULTS / "torque-gpus-of-an-L-request"}, **EVER).jobs
    assert job.gpus and job.slots


def test_an_array_that_torque_queues_across_midnight_is_found_whole(pbs):
    """The captured records, with the later tasks' times edited."""
    lines = pbs.path("torque", LOG).read_bytes().splitlines(keepends=True)
    (pbs.accounting / "20261225").write_bytes(b"".join(line for line in lines if b";6[1]" in line))
    later = (b"12/26/2026 00:00:01" + line[19:] for line in lines if b";6[2]" in line)
    (pbs.accounting / "20261226").write_bytes(b"".join(later))
    assert sorted(numbered(find(pbs.live("torque").options, ids=["6"]))) == ["6[1]", "6[2]"]
