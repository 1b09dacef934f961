"""The one rule for host names."""

import itertools

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import (
    HostIndex,
    fits,
    host_matcher,
    same_host,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Node
from ansible_collections.hpc.scheduler.plugins.module_utils._model.scaling import HostFactors
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import node_index


def test_a_host_finds_its_node_by_short_or_full_name():
    index = node_index(Node(name, "idle") for name in ("n1", "n10", "g1.a.org", "x.a.org", "x.b.org"))
    found = [index.find([name]) for name in ("n1.a.org", "G1", "g1.b.org", "x", "x.b.org", "n")]
    assert [node and node.name for node in found] == ["n1", "g1.a.org", None, None, "x.b.org", None]


NAMES = ("n1", "N1", "n1.a.org", "N1.A.org", "n1.b.org", "n10", "n10.a.org")


@pytest.mark.parametrize(("one", "other"), list(itertools.product(NAMES, NAMES)))
def test_every_way_to_match_follows_the_one_rule(one, other):
    same = same_host(one, other)
    assert same == same_host(other, one) == fits(one, other) == host_matcher([one])(other)
    assert same == bool(HostIndex([(one, 1)]).closest(other)) == bool(HostFactors({one: {"cpu": 2}}).of(other))


def test_case_and_a_missing_domain_do_not_count_but_another_domain_does():
    assert [name for name in NAMES if same_host("n1.a.org", name)] == ["n1", "N1", "n1.a.org", "N1.A.org"]


def test_a_glob_fits_the_full_or_the_short_name():
    assert list(filter(host_matcher(["N?"]), NAMES)) == list(NAMES[:5])
    assert list(filter(host_matcher(["*.b.org"]), NAMES)) == ["n1.b.org"]
