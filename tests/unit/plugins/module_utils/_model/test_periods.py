"""Calendar periods and their edges. Python's own zoneinfo is the reference."""

import datetime
import itertools
import os
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._model.dates import read_period, read_window
from ansible_collections.hpc.scheduler.plugins.module_utils._model.periods import UTC, timeline
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.time_zones import time_zone

NOW = int(datetime.datetime(2027, 1, 13, 12, tzinfo=datetime.UTC).timestamp())  # a Wednesday


@pytest.mark.parametrize(
    ("texts", "first", "after"),
    [
        (["2026-11", " 2026/11 ", "Nov 2026", "november, 2026", "2026-NOV"], "2026-11-01", "2026-12-01"),
        (["last_month", "Last Month", "previous-month", "2026-12"], "2026-12-01", "2027-01-01"),
        (["2026-Q4", "q4 2026", "last_quarter"], "2026-10-01", "2027-01-01"),
        (["2026", "last_year"], "2026-01-01", "2027-01-01"),
        (["2024-02-29", "2024-2-29"], "2024-02-29", "2024-03-01"),
        (["last_week"], "2027-01-04", "2027-01-11"),
        (["yesterday"], "2027-01-12", "2027-01-13"),
        (["this_month"], "2027-01-01", "2027-02-01"),
    ],
)
def test_spellings(texts, first, after):
    assert {tuple(str(UTC.day_at(at)) for at in read_period(text, UTC, NOW)) for text in texts} == {(first, after)}


@pytest.mark.parametrize(
    ("name", "period", "hours"),
    [
        ("Europe/Berlin", "2026-03", 31 * 24 - 1),
        ("europe/berlin", "2026-10-25", 25),
        ("America/New York", "2026-11", 30 * 24 + 1),
        ("America/Santiago", "2026-09-06", 23),  # it has no midnight
        ("Australia/Lord_Howe", "2026-10-04", 23.5),
        ("+05:30", "2026-10-25", 24),
    ],
)
def test_summer_time_changes_a_periods_length(name, period, hours):
    with time_zone(name) as zone:
        start_at, end_at = read_period(period, zone, NOW)
    assert end_at - start_at == hours * 3600


def test_last_month_is_that_of_the_time_zone():
    new_year_in_tokyo = int(datetime.datetime(2027, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo")).timestamp())
    with time_zone("Asia/Tokyo") as zone:
        edges = read_period("last_month", zone, new_year_in_tokyo)
        assert list(map(zone.text_of, edges)) == ["2026-12-01T00:00:00+09:00", "2027-01-01T00:00:00+09:00"]
    assert UTC.text_of(read_period("last_month", UTC, new_year_in_tokyo)[0]) == "2026-11-01T00:00:00+00:00"


def test_a_time_without_an_offset_is_in_the_time_zone():
    before = os.environ.get("TZ")
    with time_zone("America/St_Johns") as zone:
        window = read_window("2026-07-01", "2026-07-02T00:00Z", (), NOW, zone)
        assert list(map(zone.text_of, window[:2])) == ["2026-07-01T00:00:00-02:30", "2026-07-01T21:30:00-02:30"]
    assert os.environ.get("TZ") == before


@given(
    st.sampled_from(["Europe/Berlin", "America/Santiago", "America/Havana", "Pacific/Apia", "Asia/Kathmandu"]),
    st.integers(1_290_000_000, NOW - 400 * 86400),
    st.sampled_from(["day", "month"]),
)
def test_each_period_holds_exactly_the_moments_of_its_name(name, start_at, unit):
    with time_zone(name) as zone:
        edges, names = timeline(start_at, start_at + 400 * 86400, zone, [unit], NOW)
    assert len(set(names[unit])) == len(edges) - 1
    for period, (first, after) in zip(names[unit], itertools.pairwise(edges), strict=True):
        for at in (first, after - 1):
            assert str(datetime.datetime.fromtimestamp(at, ZoneInfo(name))).startswith(period)
