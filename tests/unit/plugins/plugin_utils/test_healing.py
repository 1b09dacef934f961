"""What the gate decides to drain and resume. The host results are composed."""

import pytest
from hypothesis import given, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.plugin_utils._healing import REASONS, drain_plan

HOST = {
    "name": "any",
    "roles": ["node"],
    "auth": None,
    "clock": None,
    "hardware": None,
    "config_matches": True,
    "folders": [],
    "daemons": [{"name": "slurmd", "node": "any", "state": "up", "error": None}],
    "mounts": [],
    "skipped": {"mounts": "No mount point is expected."},
}
WELL = {"host": HOST}
DEAD = {"host": {**HOST, "daemons": [{**HOST["daemons"][0], "state": "dead"}]}}
FULL = {"host": {**HOST, "folders": [{"purpose": "spool", "path": "/s", "state": "full", "free_bytes": 0}]}}
WARNED = {"host": {**HOST, "config_matches": False}}
BLIND = {"host": {**HOST, "skipped": {"disk": "/s can't be read."}}}
ANOTHER = {"host": {**HOST, "daemons": [{**HOST["daemons"][0], "node": "n2"}]}}
GONE = {"unreachable": True, "msg": "No route to host"}


def full(path):
    return {"host": {**HOST, "folders": [{**FULL["host"]["folders"][0], "path": path}]}}


def decide(results, own=None, others=(), size=8, percent=100, policy=None):
    """Returns each node's new reason, with None for a resume. `own` gives the check in each of the gate's drains."""
    own = own or {}
    names = [f"n{number}" for number in range(1, size + 1)]
    drains = {
        "changed_nodes": list(own),
        "failed_nodes": [],
        "unchanged_nodes": [name for name in names if name not in own and name not in others],
        "left_alone": [{"name": name} for name in others],
    }
    nodes = {
        name: {
            "name": name,
            "host": name,
            "reason": REASONS[own[name]],
            "claim": {"failed_step": own[name]},
            "conditions": [],
        }
        for name in own
    }
    steps = drain_plan(drains, results, nodes, policy, percent)["steps"]
    return {name: step["reason"] if step["state"] == "drained" else None for step in steps for name in step["nodes"]}


def test_only_a_critical_host_check_drains_and_never_over_another_drain():
    results = {"n1": DEAD, "N2.example.org": FULL, "n3": WARNED, "n4": GONE, "n5": WELL, "n6": DEAD, "login": DEAD}
    assert decide(results, others=["n6"]) == {"n1": "health_check: host_daemon", "n2": "health_check: host_disk"}
    assert decide({"n1": DEAD}, policy={"waivers": [{"nodes": "n1"}]}) == {}


@pytest.mark.parametrize(
    ("result", "policy", "expected"),
    [
        (WELL, None, {"n1": None}),
        (WARNED, None, {"n1": None}),
        (FULL, {"skip": ["host_disk"]}, {}),
        (FULL, {"waivers": [{"nodes": "n1"}]}, {}),
        (ANOTHER, None, {}),
        (FULL, {"waivers": [{"reason": "health_check"}]}, {"n1": "health_check: host_disk"}),
        (DEAD, None, {"n1": "health_check: host_daemon"}),
        (BLIND, None, {}),
        (GONE, None, {}),
        (GONE, {"skip": ["host_unreachable"]}, {}),
    ],
)
def test_a_resume_needs_evidence(result, policy, expected):
    assert decide({"n1": result}, own={"n1": "host_disk"}, policy=policy) == expected


def test_a_missing_mount_holds_its_node_through_a_run_without_the_policy():
    mounted = {"host": {**HOST, "mounts": [{"path": "/s", "state": "mounted", "error": None}], "skipped": {}}}
    assert decide({"n1": WELL}, own={"n1": "host_mounts"}) == {}
    assert decide({"n1": mounted}, own={"n1": "host_mounts"}) == {"n1": None}


def test_a_fault_that_most_nodes_share_drains_none_of_them():
    hung = {"host": {**HOST, "mounts": [{"path": "/home", "state": "hung", "error": None}]}}
    also_dead = {"host": {**hung["host"], "daemons": DEAD["host"]["daemons"]}}
    results = {"n1": hung, "n2": hung, "n3": also_dead, "n4": WELL, "n5": WELL}
    assert set(decide(results)) == {"n3"}
    assert set(decide({**results, "n6": WELL})) == {"n1", "n2", "n3"}


def test_a_node_that_recovers_makes_room_for_another():
    results, own = {"n1": WELL, "n2": DEAD, "n3": DEAD}, {"n1": "host_disk", "n8": "host_disk"}
    assert decide(results, own=own, percent="25") == {"n1": None, "n2": "health_check: host_daemon"}


@given(st.integers(1, 30), st.integers(0, 100), st.integers(0, 10))
def test_run_after_run_never_takes_more_than_the_share(size, percent, out):
    names = [f"n{number}" for number in range(1, size + 1)]
    own = {}
    for part in (names[::2], names[1::2], names):
        own |= dict.fromkeys(
            decide({name: full(name) for name in part}, own, names[:out], size, percent), "host_daemon"
        )
    assert len(own) == len(names[out:]) * percent // 100


@pytest.mark.parametrize("percent", [-1, 101, "many", None, True])
def test_a_wrong_share_is_an_error(percent):
    with pytest.raises(InputError, match="percentage from 0 to 100"):
        decide({}, percent=percent)
