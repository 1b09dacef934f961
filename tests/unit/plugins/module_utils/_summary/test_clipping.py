"""Runs that are cut at a window's edges, the order of groups, and capacity."""

import itertools

import pytest
from hypothesis import given, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._model.capacity import Capacity, Span
from ansible_collections.hpc.scheduler.plugins.module_utils._model.periods import Timeline
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Run
from ansible_collections.hpc.scheduler.plugins.module_utils._model.run_columns import in_columns
from ansible_collections.hpc.scheduler.plugins.module_utils._model.scaling import HostFactors
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.capacity import Held, capacity_record
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.ledger import Ledger, Order

RUNS = st.lists(st.tuples(st.integers(1, 60), st.integers(0, 40), st.integers(1, 4), st.booleans()), max_size=8)
EDGES = st.lists(st.integers(1, 110), min_size=2, max_size=5, unique=True).map(sorted)


def run(job, start, length, slots=1, failed=False, **more):
    """The scheduler's own factor for cpu is 10."""
    raw = {"slot_seconds": slots * length, "cpu": 0.7 * length + 1, "maxvmem": 5}
    fields = {"job_id": str(job), "user": "ann", "queue": "q", "outcome": "failed" if failed else "success"}
    times = {"started_at": start, "ended_at": start + length}
    return Run(**fields, **times, nodes=[("n1", slots)], raw=raw, scaled={**raw, "cpu": 10 * raw["cpu"]}, **more)


def clipped(runs, edges, by=(), scaling=None, clip=True):
    timeline = Timeline(edges, {"day": [f"day {at}" for at in edges[:-1]]})
    ledger = Ledger([by], scaling and HostFactors(scaling), timeline, clip)
    for batch in in_columns(runs):
        ledger.add(batch)
    return ledger


@given(RUNS, EDGES)
def test_slot_seconds_are_those_of_the_seconds_inside_the_window(rows, edges):
    total = clipped([run(job, *row) for job, row in enumerate(rows)], edges).total()
    held = (
        slots for start, length, slots, _ in rows for at in range(start, start + length) if edges[0] <= at < edges[-1]
    )
    assert total["raw"]["slot_seconds"] == sum(held)


@given(RUNS, EDGES, st.booleans())
def test_adjacent_windows_equal_the_days_and_add_up(rows, edges, clip):
    runs = [run(job, *row) for job, row in enumerate(rows)]
    ledger = clipped(runs, edges, ["day"], clip=clip)
    parts = [clipped(runs, window, clip=clip).total() for window in itertools.pairwise(edges)]
    whole, days = ledger.total(), ledger.groups(["day"]).records()
    for figure in (
        lambda sums: sums["jobs"],
        lambda sums: sums["raw"]["cpu"],
    ):
        assert list(map(figure, days)) == pytest.approx([figure(part) for part in parts if part["jobs"]], abs=1e-4)
    assert sum(part["failed_jobs"] for part in parts) == whole["failed_jobs"]
    assert sum(part["raw"]["slot_seconds"] for part in parts) == whole["raw"]["slot_seconds"]
    assert sum(part["scaled"]["cpu"] for part in parts) == pytest.approx(whole["scaled"]["cpu"], abs=1e-4)


@given(RUNS, EDGES, st.sampled_from([(None, 10), ({"n1": {"cpu": 3}}, 3)]))
def test_factors_apply_once(rows, edges, factors):
    scaling, factor = factors
    ledger = clipped([run(job, *row) for job, row in enumerate(rows)], edges, ["day", "node"], scaling)
    for sums in (ledger.total(), *ledger.groups(["day", "node"]).records()):
        assert sums["scaled"]["cpu"] == pytest.approx(factor * sums["raw"]["cpu"], abs=1e-4)


def test_the_wait_is_in_the_first_part_the_failure_in_the_last_and_the_peak_in_each():
    long = run(1, 15, 10, failed=True, eligible_at=8, cpu_use=(4, 10))
    days = clipped([long], (10, 20, 30), ["day"]).groups(["day"]).records()
    assert [(day["max_wait_s"], day["failed_jobs"], day["raw"]["maxvmem"], day["cpu_efficiency"]) for day in days] == [
        (7, 0, 5, 0.4),
        (None, 1, 5, 0.4),
    ]


def test_efficiency_is_weighted_and_leaves_out_what_is_not_told():
    runs = [
        run(1, 10, 1, cpu_use=(0, 10), eligible_at=4),
        run(2, 10, 1, cpu_use=(90, 90), eligible_at=8),
        run(3, 10, 1),
    ]
    total = clipped(runs, (1, 99)).total()
    assert (total["cpu_efficiency"], total["memory_efficiency"]) == (0.9, None)
    assert (total["mean_wait_s"], total["max_wait_s"]) == (4, 6)


def test_the_largest_come_first_and_the_unknown_last():
    runs = [run(1, 10, 5), run(2, 10, 1, eligible_at=10), run(3, 10, 9, eligible_at=1)]
    groups = clipped(runs, (1, 99), ["job"]).groups(["job"])
    assert [group["job"] for group in groups.records(Order("max_wait_s"))] == ["3", "2", "1"]
    assert [group["job"] for group in groups.records(Order("slot_seconds"), limit=2)] == ["3", "1"]


def test_a_job_counts_once_among_very_many():
    runs = [run(job % 35000, 10, 1, failed=job < 35000) for job in range(40000)]
    total = clipped(runs, (1, 99)).total()
    assert (total["jobs"], total["failed_jobs"]) == (35000, 30000)


def test_capacity_follows_the_clusters_size_and_ends_now():
    capacity = Capacity(
        configured=[Span(0, 15, 2, 0), Span(15, 99, 4, 2)], down=[Span(5, 12, 1), Span(20, 21, 0, 2)], basis="history"
    )
    timeline = Timeline((10, 20, 30, 40), {"day": ["a", "b", "c"]})
    record = capacity_record(capacity, timeline, 25, Held(25, 5), {"a": Held(15, 5), "b": Held(10, 0)}, [])
    figures = ("slot_seconds", "down_slot_seconds", "utilization")
    assert [[each[name] for name in figures] for each in (record, *record["periods"])] == [
        [50, 2, 0.5],
        [30, 2, 0.5],
        [20, 0, 0.5],
    ]
    figures = ("gpu_seconds", "down_gpu_seconds", "idle_gpu_seconds", "gpu_utilization")
    assert [record[name] for name in figures] == [20, 2, 13, 0.25]
    assert "has not ended" in record["note"]
