"""Grid Engine's checks on the mixed lab's recording. Faults of the qmaster's threads are edited into its qping."""

import re

import pytest

from ansible_collections.hpc.scheduler.plugins.plugin_utils import _judging
from harness.direct import facts_of, run_module, statuses


def health(recording, **options):
    return run_module("hpc_diag", replay=recording, **options)["health"]


@pytest.mark.parametrize(
    ("status", "thread", "expected"),
    [
        (0, "worker000: R (0.5)", None),
        (1, "worker000: W (45.0)", "warning"),
        (2, "scheduler000: E (700.0)", "critical"),
        (2, "MAIN: E (9000.0)", None),
        (2, "worker000: R (0.5)", "critical"),
        (3, "worker000: R (0.5)", "unknown"),
    ],
)
def test_qmaster_status(recording, status, thread, expected):
    file = recording / "qping.txt"
    text = re.sub(rf"{thread.split(':')[0]}: R \(.*?\)", thread, file.read_text())
    file.write_text(re.sub(r"status: +0", f"status: {status}", text))
    assert statuses(health(recording)).get("gridengine_qmaster") == expected


def test_a_long_read_buffer_warns(recording):
    file = recording / "qping.txt"
    file.write_text(re.sub(r"read buffer: +0", "read buffer: 5000", file.read_text()))
    assert statuses(health(recording))["gridengine_qmaster"] == "warning"


def test_without_qping_the_other_checks_still_judge(recording):
    (recording / "qping.txt").unlink()
    found = statuses(health(recording))
    assert (found["gridengine_qmaster"], found["gridengine_alarms"]) == ("unknown", "warning")


def test_instances_are_waived_by_node_or_queue(recording):
    waivers = [{"nodes": ["node[2,4]"]}, {"queues": ["error.q", "ambiguous.q", "*_alarm.q"]}]
    assert not any(check.startswith("gridengine") for check in statuses(health(recording, policy={"waivers": waivers})))
    cut = _judging.health(facts_of(replay=recording, max_items=1), {"waivers": waivers})
    assert statuses(cut)["gridengine_instances_broken"] == "unknown"


def test_a_listing_alone_does_not_vouch_for_the_qmaster(by_hand, capture):
    found = statuses(run_module("hpc_diag", **by_hand({"qstat.xml": capture("qstat_full.xml")}))["health"])
    assert (found["gridengine_qmaster"], found["gridengine_scheduler_thread"]) == ("unknown", "unknown")
    assert found["gridengine_instances_broken"] == "warning"


def test_qping_shows_threads_and_their_monitoring(by_hand, capture):
    diag = facts_of(**by_hand({"qping.txt": capture("qping_info_monitor.txt")}))["diag"]
    assert (diag["start_time"], diag["scheduler_thread"], diag["broken_instances"]) == (1798200410, True, None)
    assert sum(bool(thread["monitor"]) for thread in diag["threads"]) == 7
