"""Hostlists expand, fold and refuse."""

import pytest
from hypothesis import given, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, ParseError

NAMES = st.lists(st.from_regex(r"[a-c][a-c0-9.-]{0,4}[0-9]{0,3}(-ib)?", fullmatch=True), max_size=40)


@pytest.mark.parametrize(
    ("hostlist", "names"),
    [
        ("n[08-10]", "n08 n09 n10"),
        ("n[9-10],login", "n9 n10 login"),
        ("r[1-2]n[1,3]-ib", "r1n1-ib r1n3-ib r2n1-ib r2n3-ib"),
        ("a b\nc,,", "a b c"),
        ("", ""),
    ],
)
def test_expansion(hostlist, names):
    assert hostlists.expand(hostlist) == names.split()


def test_folding_sorts_and_keeps_padding():
    assert hostlists.fold(["n10", "n2", "n1", "n2", "n09", "login", "n3"]) == "login,n[1-3,09-10]"


@given(NAMES)
def test_expanding_undoes_folding(names):
    assert sorted(hostlists.expand(hostlists.fold(names))) == sorted(set(names))


@given(st.integers(0, 2000), st.integers(1, 300), st.integers(1, 5))
def test_a_run_of_numbers_folds_to_one_range(first, more, width):
    hostlist = f"n[{first:0{width}}-{first + more:0{width}}]"
    assert hostlists.fold(hostlists.expand(hostlist)) == hostlist


def test_names_with_brackets_survive_folding():
    names = ["node01[0]", "node01[1]", "node02[0]", "n3"]
    assert sorted(hostlists.expand(hostlists.fold(names))) == sorted(names)


@pytest.mark.parametrize("hostlist", ["n[1-3", "n1]", "n[3-1]", "n[a-c]", "n[]", "n[1,,2]", "n[[1]"])
def test_a_malformed_list_is_named(hostlist):
    with pytest.raises(InputError, match=r"Write it like n\[01-04,07\]"):
        hostlists.expand(hostlist)


@pytest.mark.parametrize("hostlist", ["n[1-1000001]", "a[1-1001]b[1-1000]", "n[0-999999999999999999]" * 50])
def test_more_than_a_million_names_are_refused(hostlist):
    with pytest.raises(InputError, match="1,000,000 names"):
        hostlists.expand(hostlist)


def test_task_ranges_are_counted_without_expanding():
    assert [task_ranges.count(tasks) for tasks in ("7", "3-28:5", "1,8,10-12", "1-999999999999")] == [
        1,
        6,
        5,
        10**12 - 1,
    ]
    assert task_ranges.overlap("3-28:5", "28") and not task_ranges.overlap("3-28:5", "27")
    with pytest.raises(ParseError, match="cut off"):
        task_ranges.count("1,8,15...")
