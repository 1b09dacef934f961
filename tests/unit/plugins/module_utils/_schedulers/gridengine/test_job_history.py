"""Finished jobs from the accounting file. Further records are edits of captured ones."""

import pytest

from harness.direct import FAULTS, RECORDINGS, run_module
from harness.history import EVER, find

REUSED = {"scheduler": "gridengine", "replay": FAULTS / "gridengine-reused-job-number"}


@pytest.fixture
def edited(by_hand, capture):
    """Each argument holds the fields, by index, in which a record differs from job 17's."""
    line = next(line for line in capture("accounting.txt").decode().splitlines() if ":zombie:" in line)

    def source(*edits):
        rows = [[str(edit.get(at, field)) for at, field in enumerate(line.split(":"))] for edit in edits]
        return by_hand({"accounting": "".join(":".join(row) + "\n" for row in rows).encode()})

    return source


def test_they_are_the_records_of_the_listing():
    source = {"replay": RECORDINGS / "gridengine-8.1.9"}
    listed = [job for job in run_module("job_info", states="completed", **source)["jobs"] if job["outcome"]]
    found = {job.id: job._asdict() for job in find(source, **EVER).jobs}
    same = ("state", "native_state", "nodes", "name", "user", "account", "slots", "started_at", "ended_at", "outcome")
    assert listed
    for job in listed:
        assert {key: found[job["id"]][key] for key in (*same, "usage")} == {key: job[key] for key in (*same, "usage")}


def test_jobs_that_were_rescheduled_or_never_started_have_not_finished(by_hand, capture):
    source = by_hand({"accounting": capture("accounting.txt")})
    assert [job.id for job in find(source, **EVER).jobs] == ["17", "18.1", "18.2", "18.3"]
    assert [job.id for job in find(source, ids=["3", "12", "16", "18.2-3", "999"]).jobs] == ["18.2", "18.3"]
    assert [job.id for job in find(source, ids=["1*"], **EVER, users=["alice"]).jobs] == []


def test_a_number_means_its_latest_job_and_a_window_finds_the_earlier():
    latest = find(REUSED, ids=["512"])
    assert [job.user for job in latest.jobs] == ["bob"] and "Earlier jobs had the number 512" in latest.warnings[0]
    assert find(REUSED, "1768000000", "1768000111", ids=["512"]).endings == [("512", "failed", 1)]
    assert find(REUSED, "1768000000", "1768000110").jobs == []


def test_an_earlier_arrays_further_tasks_do_not_join_a_later_one(edited):
    earlier = [{35: task, 8: 1700000000, 9: 1700000001, 10: 1700000002, 12: 1} for task in (1, 2, 3)]
    assert find(edited(*earlier, {35: 1}, {35: 2}), ids=["17"]).endings == [
        ("17.1", "success", 0),
        ("17.2", "success", 0),
    ]


def test_the_last_run_decides_even_after_the_window(edited):
    source = edited({11: 30, 12: 100}, {11: 25, 12: 99, 10: 1798200500}, {10: 1798200600, 12: 2})
    assert find(source, ids=["17"]) == (find(source, **EVER).jobs, [])
    assert find(source, **EVER).endings == [("17", "failed", 2)]
    assert find(source, "1798200000", "1798200550").jobs == []


def test_a_parallel_job_has_its_sub_tasks_hosts_and_its_time_limit(edited):
    source = edited({1: "node2", 41: "1.node2", 34: 4}, {34: 4, 39: "-l h_rt=1:00:00 -pe mpi 4", 11: 37, 12: 137})
    (job,) = find(source, ids=["17"]).jobs
    assert (job.nodes, job.slots, job.time_limit_s, job.outcome) == (["node3", "node2"], 4, 3600, "timeout")


def test_a_malformed_record_is_a_warning(edited):
    found = find(edited({}, {36: "nan"}), ids=["17"])
    assert len(found.jobs) == 1 and "accounting line 2" in found.warnings[0]


@pytest.mark.parametrize(("ended_at", "found"), [(1700000002, []), (1898200000, ["1"])])
def test_a_job_that_still_runs_is_not_taken_for_an_earlier_one_with_its_number(edited, recording, ended_at, found):
    source = edited({5: 1, 8: 1700000000, 9: 1700000001, 10: ended_at})
    (recording / "accounting").write_bytes((source["replay"] / "accounting").read_bytes() * 50)
    assert [job.id for job in find({"replay": recording}, ids=["1"]).jobs] == found
