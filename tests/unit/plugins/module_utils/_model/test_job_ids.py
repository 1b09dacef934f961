"""The one rule for job ids."""

import pytest
from hypothesis import given, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._model import job_ids, task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Array, Job


def job(job_id, array=None, aliases=()):
    return Job(job_id, "queued", "Q", array=array and Array(*array), aliases=aliases)


JOBS = [
    job("7_2", ("7", "2"), ["9"]),
    job("7_[3-10%2]", ("7", "3-10")),
    job("13"),
    job("17", aliases=["17", "16", "16+1"]),
    job("20.1-99:7", ("20", "1-99:7")),
    job("1[3].head.example.org", ("1[].head.example.org", "3")),
    job("14.head.example.org"),
]


@pytest.mark.parametrize(
    ("text", "selected"),
    [
        ("7", "7_2 7_[3-10%2]"),
        ("9", "7_2"),
        ("7_5", "7_[3-10%2]"),
        ("7_[1-3]", "7_2 7_[3-10%2]"),
        ("7_[6-12%2]", "7_[3-10%2]"),
        ("7_11", ""),
        ("7_*", "7_2 7_[3-10%2]"),
        ("16", "17"),
        ("16+1", "17"),
        ("16+2", ""),
        ("20.8", "20.1-99:7"),
        ("20.9", ""),
        ("20.2-20:2", "20.1-99:7"),
        ("1[3]", "1[3].head.example.org"),
        ("1[]", "1[3].head.example.org"),
        ("1[3].HEAD", "1[3].head.example.org"),
        ("1[3-4]", "13 1[3].head.example.org"),
        ("14", "14.head.example.org"),
        ("14.other", ""),
        ("?4", "14.head.example.org"),
    ],
)
def test_what_an_id_selects(text, selected):
    assert [each.id for each in JOBS if job_ids.Selection([text]).selecting(each)] == selected.split()


RANGES = st.builds(lambda first, more, step: f"{first}-{first + more}:{step}", *[st.integers(1, 40)] * 3)


@given(RANGES, RANGES)
def test_ranges_overlap_when_their_tasks_do(one, other):
    (first,), (second,) = task_ranges.parse(one), task_ranges.parse(other)
    assert task_ranges.overlap(one, other) == bool(set(first) & set(second))
