"""The plan and the account of a rolling maintenance."""

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance import (
    host_faults,
    maintenance_plan,
    maintenance_report,
)

SURVEY = {
    "changed_nodes": ["n4"],
    "unchanged_nodes": ["n1", "n2", "n5", "n6"],
    "left_alone": [{"name": "n3", "state": "down", "reason": None}],
}
HOSTS = dict.fromkeys(["n1", "n2", "n3", "n4", "n5", "n6"], "")
DONE = {"outcome": "done", "step": "resume", "message": ""}


@pytest.mark.parametrize(
    ("size", "lengths"), [(1, [1] * 5), ("3", [1, 3, 1]), ("50 %", [1, 3, 1]), ("1%", [1] * 5), (99, [1, 4])]
)
def test_own_drains_come_first_and_no_batch_is_too_large(size, lengths):
    batches = maintenance_plan(SURVEY, HOSTS, size)["batches"]
    assert [host for batch in batches for host in batch] == ["n4", "n1", "n2", "n5", "n6"]
    assert list(map(len, batches)) == lengths


@pytest.mark.parametrize("size", [0, -1, "0%", "101%", 1.5, "two", None, True])
def test_a_wrong_batch_size_is_an_error(size):
    with pytest.raises(InputError, match="The batch size is"):
        maintenance_plan(SURVEY, HOSTS, size)


def test_hosts_find_their_nodes_by_the_usual_rule():
    assert maintenance_plan(SURVEY, {"N1.example.org": "", "alias": "n2"})["nodes"] == {
        "N1.example.org": "n1",
        "alias": "n2",
    }
    with pytest.raises(InputError, match="n1 and alias are both the node n1"):
        maintenance_plan(SURVEY, {"n1": "", "alias": "n1"})
    with pytest.raises(InputError, match="No host of the play"):
        maintenance_plan(SURVEY, {"login": ""})


def test_a_sleeping_node_is_left_alone_and_a_lost_host_is_not_started():
    plan = maintenance_plan(SURVEY, {"n1": "", "n2": "", "n3": "", "n5": ""}, asleep=["n1"], lost=["n1", "n2", "n3"])
    report = maintenance_report(plan, {"n5": DONE}, {"changed_nodes": []})
    assert (report["done"], report["left_alone"], report["not_started"]) == (["n5"], ["n1", "n3"], ["n2"])
    assert not report["succeeded"]


@pytest.mark.parametrize(
    ("outcomes", "survey", "last_line"),
    [
        ({"n1": DONE}, {"changed_nodes": []}, "Done: n1"),
        ({"n1": DONE}, {"changed_nodes": ["n1"]}, "Still drained: n1"),
        ({"n1": DONE}, {"changed_nodes": ["n4"]}, "Still drained: n4"),
        ({"n1": DONE}, {"failed": True, "msg": "It is dead."}, "The scheduler could not be asked"),
        (
            {"n1": {"outcome": "failed", "step": "connect", "message": "a\nb"}},
            {"changed_nodes": []},
            "Failed: n1 (connect: a b)",
        ),
        ({}, {"changed_nodes": []}, "Not started: n1"),
    ],
)
def test_success_needs_every_node_done_and_none_still_out(outcomes, survey, last_line):
    report = maintenance_report(maintenance_plan(SURVEY, {"n1": ""}), outcomes, survey)
    assert report["lines"][-1].startswith(last_line)
    assert report["succeeded"] == (last_line == "Done: n1")


def test_a_host_that_could_not_be_looked_at_has_not_passed():
    look = {"failed": True, "msg": "No scheduler found on this host."}
    assert host_faults(look) == ["host_unreachable: On this host, nothing is known: No scheduler found on this host."]
    assert host_faults(look, {"skip": ["host_unreachable"]}) == []
