import copy

import pytest

from ansible_collections.hpc.scheduler.plugins.filter.filters import FilterModule
from harness.direct import RECORDINGS, facts_of

FILTERS = FilterModule().filters()
SUBJECTS = ("config", "queues", "limits", "reservations")
DAY_S = 86400


@pytest.fixture
def nights():
    before = facts_of(replay=RECORDINGS / "slurm-24.11.5-limits", gather_subset=["all"], max_items=0)
    at = before["collected_at"]
    window = {"hostlist": "n[1-2]", "node_count": 2, "maintenance": False}
    before["reservations"] = [
        {**window, "name": "daily", "starts_at": at + 60, "ends_at": at + 120},
        {**window, "name": "floating", "starts_at": at + 5 * DAY_S, "ends_at": at + 6 * DAY_S},
        {**window, "name": "course", "starts_at": at + 5 * DAY_S, "ends_at": at + 6 * DAY_S},
        {**window, "name": "ends", "starts_at": at, "ends_at": at + 60},
    ]
    before["reservations_count"] = 3
    return {**copy.deepcopy(before), "collected_at": at + DAY_S}, before


def settings(now, before):
    changes = FILTERS["changes"](now, before)
    return {subject: changes[subject] for subject in SUBJECTS if changes[subject] != []}


def test_what_changes_by_itself_is_no_change(nights):
    now, before = nights
    now["config"].update(BOOT_TIME="later", NEXT_JOB_ID=9999)
    now["reservations"].pop()
    now["reservations"][2]["hostlist"] = "n[2-3]"
    for moving in now["reservations"][:2]:
        moving.update(starts_at=moving["starts_at"] + DAY_S, ends_at=moving["ends_at"] + DAY_S)
    for limit in now["limits"]:
        limit["used"] = 1
    assert settings(now, before) == {}


def test_each_change_has_both_values_and_a_sentence(nights):
    now, before = nights
    limit = next(each for each in before["limits"] if each["name"] == "few" and each["resource"] == "cpu")
    for each in now["limits"]:
        each["max"] = 7 if (each["name"], each["resource"]) == ("few", "cpu") else each["max"]
    now["config"]["SlurmctldDebug"] = "debug3"
    now["queues"]["batch"]["settings"]["MaxTime"] = "00:10:00"
    now["reservations"][2]["name"] = "upgrade"
    found = settings(now, before)
    assert found["config"] == [{"name": None, "setting": "SlurmctldDebug", "old": "info", "new": "debug3"}]
    assert found["queues"] == [{"name": "batch", "setting": "MaxTime", "old": "2-00:00:00", "new": "00:10:00"}]
    assert [(row["name"], row["old"], row["new"]) for row in found["limits"]] == [("qos few", limit["max"], 7)]
    assert [(row["name"], row["new"] is None) for row in found["reservations"]] == [
        ("course", True),
        ("upgrade", False),
    ]
    health = FILTERS["health"](now, baseline=before)
    text = FILTERS["health_report"](now, "markdown", health)
    assert health["changes"]["changed"] and "MaxTime of batch went from 2-00:00:00 to 00:10:00." in text.replace(
        "\\", ""
    )


def test_a_list_that_was_cut_is_not_called_unchanged(nights):
    now, before = nights
    before["limits"].pop()
    changes = FILTERS["changes"](now, before)
    assert (changes["limits"], changes["unknown"], changes["changed"]) == (None, ["limits"], True)
