"""Scaling, windows and sums."""

import pytest
from hypothesis import given, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._model.dates import read_moment, read_window
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.periods import Timeline
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Run
from ansible_collections.hpc.scheduler.plugins.module_utils._model.run_columns import in_columns
from ansible_collections.hpc.scheduler.plugins.module_utils._model.scaling import HostFactors, scale_usage
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.ledger import Ledger
from harness.direct import RECORDINGS, run_module

WINDOW = Timeline((10, 100))


def run(job="1", nodes=(("n1", 1),), ended_at=50, failed=False, raw=None, scaled=None):
    raw = {"cpu": 10, "maxvmem": 5} if raw is None else raw
    return Run(
        job,
        user="ann",
        queue="q",
        nodes=nodes,
        started_at=1,
        ended_at=ended_at,
        outcome="failed" if failed else "success",
        raw=raw,
        scaled=raw if scaled is None else scaled,
    )


def summed(runs, group_by=(), scaling=None, timeline=WINDOW, clip=False):
    ledger = Ledger([group_by], scaling and HostFactors(scaling), timeline, clip)
    for batch in in_columns(runs):
        ledger.add(batch)
    return ledger


@pytest.mark.parametrize(
    ("scaling", "previous", "scaled"),
    [
        ({"cpu": 10, "other": 3}, None, {"cpu": 20, "wallclock": 4}),
        ({"cpu": 10}, {"cpu": 18, "io": 1, "wallclock": 9}, {"cpu": 38, "io": 1, "wallclock": 4}),
        ({}, {"cpu": 18}, {"cpu": 20, "wallclock": 4}),
        (None, {"cpu": 18}, {"cpu": 2, "wallclock": 4}),
    ],
)
def test_the_scaling_rule(scaling, previous, scaled):
    assert scale_usage({"cpu": 2, "wallclock": 4}, scaling, previous) == scaled


def test_the_window_is_half_open():
    assert summed(run(str(at), ended_at=at) for at in (9, 10, 99, 100)).total()["jobs"] == 2


@pytest.mark.parametrize("group_by", [["user"], ["queue"], ["user", "queue"], ["node"]])
def test_the_total_is_the_same_for_every_grouping(group_by):
    moved = run(raw={})._replace(queue="other", nodes=(("n2", 1),))
    runs = [run(failed=True), run("2", failed=True)._replace(user="bob"), moved]
    total = summed(runs, group_by).total()
    assert total == summed(runs).total() and (total["jobs"], total["failed_jobs"]) == (2, 1)


def test_a_requeued_job_is_one_job_whose_last_run_decides():
    total = summed([run(failed=True), run("2", failed=True), run(raw={"cpu": 1, "maxvmem": 9})]).total()
    assert (total["jobs"], total["failed_jobs"], total["raw"]["cpu"], total["raw"]["maxvmem"]) == (2, 1, 21, 9)


def test_what_a_job_does_not_tell_is_null_and_counted():
    total = summed([run(), run("2", raw={}, scaled={"cpu": 7})]).total()
    assert (total["raw"]["cpu"], total["scaled"]["cpu"], total["raw"]["io"]) == (10, 17, None)
    assert [total["missing"][side][name] for side, name in (("raw", "cpu"), ("scaled", "cpu"), ("raw", "io"))] == [
        1,
        0,
        2,
    ]


def test_the_users_factors_replace_the_schedulers_and_split_by_slots():
    wide = run(nodes=[("n1.example.org", 3), ("m1", 1)], scaled={"cpu": 1000})
    ledger = summed([wide], ["node"], {"n[1-2]": {"cpu": "2"}})
    assert [(g["node"], g["raw"]["cpu"], g["scaled"]["cpu"]) for g in ledger.groups(["node"]).records()] == [
        ("m1", 2.5, 2.5),
        ("n1.example.org", 7.5, 15),
    ]
    assert (ledger.total()["jobs"], ledger.total()["scaled"]["cpu"]) == (1, 17.5)


def test_a_value_that_arrives_scaled_is_not_scaled_again():
    with pytest.raises(InputError, match="needs raw values"):
        summed([run(raw={}, scaled={"cpu": 7})], scaling={"n1": {"cpu": 2}})


@given(st.lists(st.tuples(st.integers(1, 9), st.lists(st.integers(0, 4), min_size=1, max_size=3), st.integers(0, 99))))
def test_groups_add_up_to_the_total(rows):
    runs = [run(str(job), [(f"n{i}", n) for i, n in enumerate(slots)], raw={"cpu": cpu}) for job, slots, cpu in rows]
    ledger = summed(runs, ["node", "job"])
    assert sum(group["raw"]["cpu"] for group in ledger.groups(["node", "job"]).records()) == pytest.approx(
        sum(row[2] for row in rows), abs=1e-3
    )
    assert ledger.total()["jobs"] == len({row[0] for row in rows})


@pytest.mark.parametrize(
    ("text", "at"),
    [("1704067200", 0), ("2024-01-01", 0), ("2024-01-01T01:00:00+01:00", 0), ("2024-01-01 00:01Z", 60), ("2h", 2800)],
)
def test_moments(text, at):
    assert read_moment(text, "", 1704067200 + 10000) == 1704067200 + at


def test_the_default_window_is_the_last_day():
    assert read_window(None, None, (), 99999)[:2] == (13600, 100000)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start_time": "2026-02-01", "end_time": "2026-01-01"}, "reversed"),
        ({"start_time": "20260101"}, "ISO 8601"),
        ({"start_time": "01/02/26"}, "ISO 8601"),
        ({"end_time": "2026-02-30"}, "not a date"),
        ({"scaling": {"n1": {"cpu": -1}}}, "0 or more"),
        ({"scaling": {"n1": {"cpu": "fast"}}}, "0 or more"),
        ({"scaling": {"n1": {"cpu": "nan"}}}, "0 or more"),
        ({"scaling": {"n1": 2}}, "mapping"),
        ({"scaling": {"n1": {"cpus": 2}}}, "Did you mean 'cpu'"),
        ({"scaling": {"n[1-3]": {}, "n[3-4]": {}}}, "n3 is in both"),
        ({"source": "running", "start_time": "7d"}, "finished jobs"),
        ({"period": "last_fortnight"}, "Unknown `period` 'last_fortnight'. Give a month such as 2026-11"),
        ({"period": "2026-13"}, "not a date"),
        ({"period": "11/26"}, "Give a month such as 2026-11"),
        ({"period": "2999"}, "has not begun"),
        ({"period": "2026-11", "start_time": "7d"}, "`period` and `start_time` both set the window"),
        ({"period": "2026-11", "end_time": "now"}, "`period` and `end_time` both set the window"),
        ({"timezone": "Europe/Berln"}, "Did you mean 'Europe/Berlin'"),
        ({"timezone": "berlin"}, "Did you mean 'Europe/Berlin'"),
        ({"timezone": 600}, "an offset in quotes"),
        ({"timezone": "../../etc/passwd"}, "Unknown `timezone`"),
        ({"sort_by": "slot_second"}, "Did you mean 'slot_seconds'"),
        ({"limit": -1}, "`limit`"),
        ({"source": "running", "clip": True}, "finished jobs"),
        ({"source": "running", "group_by": ["day"]}, "can't be grouped by day"),
        ({"accounting_paths": ["/var/log/x"]}, "database"),
    ],
)
def test_bad_options_are_errors(options, cause):
    result = run_module("usage_info", replay=RECORDINGS / "slurm-24.11.5", **options)
    assert result["failed"] and cause in result["msg"]
