# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The settings, queues, limits and reservations that differ between two snapshots, each with both values."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    LimitFacts,
    ReservationFacts,
    Snapshot,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS

SUBJECTS = ("config", "queues", "limits", "reservations")
_CLOCK_SLACK_S = 120


def _row(name: str | None, setting: str | None, old: Any, new: Any) -> Data:
    return {"name": name, "setting": setting, "old": old, "new": new}


def _differences(name: str | None, old: Mapping[str, Any], new: Mapping[str, Any], but: Collection[str]) -> list[Data]:
    keys = (key for key in {**old, **new} if key not in but and old.get(key) != new.get(key))
    return [_row(name, key, old.get(key), new.get(key)) for key in keys]


def _drifting(facts: Snapshot) -> Collection[str]:
    scheduler = SCHEDULERS.get(facts["scheduler"]["type"] or "")
    return scheduler.drifting if scheduler else ()


def _config(now: Snapshot, before: Snapshot) -> list[Data]:
    return _differences(None, before["config"] or {}, now["config"] or {}, _drifting(now))


def _queues(now: Snapshot, before: Snapshot) -> list[Data]:
    old, new, rows = before["queues"] or {}, now["queues"] or {}, []
    for name in {**old, **new}:
        if name not in old or name not in new:
            rows.append(_row(name, None, *("present" if name in side else None for side in (old, new))))
        elif old[name]["settings"] and new[name]["settings"]:
            rows += _differences(name, old[name]["settings"] or {}, new[name]["settings"] or {}, _drifting(now))
    return rows


def _limits(now: Snapshot, before: Snapshot) -> list[Data]:
    """A row for one holder is there only while that holder has jobs."""

    def by_name(limits: list[LimitFacts] | None) -> dict[tuple[str, str], LimitFacts]:
        return {
            (
                " ".join(filter(None, (each["scope"], each["name"], None if each["holder"] else each["account"]))),
                " ".join(filter(None, (each["setting"], each["resource"]))),
            ): each
            for each in sorted(limits or (), key=lambda each: (not each["holder"], each["max"] or 0))
        }

    old, new, rows = by_name(before["limits"]), by_name(now["limits"]), []
    for key, limit in {**old, **new}.items():
        values = [side[key]["max"] if key in side else None for side in (old, new)]
        if values[0] != values[1] and not (None in values and limit["holder"]):
            rows.append(_row(*key, *values))
    return rows


def _described(reservation: ReservationFacts | None) -> str | None:
    if reservation is None:
        return None
    start, end = (wording.moment(at) if at else "?" for at in (reservation["starts_at"], reservation["ends_at"]))
    return f"{reservation['hostlist'] or 'no nodes'} from {start} to {end}"


def _has_moved_by_itself(old: ReservationFacts, new: ReservationFacts, now: Snapshot, before: Snapshot) -> bool:
    """One that repeats begins anew after its end, and one that floats keeps its distance from the present."""
    shift = (new["starts_at"] or 0) - (old["starts_at"] or 0)
    floats = shift > 0 and abs(shift - (now["collected_at"] - before["collected_at"])) <= _CLOCK_SLACK_S
    return floats or 0 < (old["ends_at"] or 0) <= now["collected_at"]


def _reservations(now: Snapshot, before: Snapshot) -> list[Data]:
    """A scheduler replaces reserved nodes that fail, so only their number counts."""
    old, new = ({each["name"]: each for each in side["reservations"] or ()} for side in (before, now))
    rows = []
    for name in (name for name in {**old, **new} if not claims.is_hold(name)):
        if name in old and name in new:
            same = ["hostlist"] * (old[name]["node_count"] == new[name]["node_count"])
            same += ["starts_at", "ends_at"] * _has_moved_by_itself(old[name], new[name], now, before)
            rows += _differences(name, old[name], new[name], ["node_count", *same])
        elif name in new or not 0 < (old[name]["ends_at"] or 0) <= now["collected_at"]:
            rows.append(_row(name, None, _described(old.get(name)), _described(new.get(name))))
    return rows


def _is_whole(facts: Snapshot, subject: str) -> bool:
    rows, count = (cast(Data, facts).get(key) for key in (subject, f"{subject}_count"))
    return rows is not None and len(rows) >= (count or 0)


def compare(now: Snapshot, before: Snapshot) -> dict[str, list[Data] | None]:
    """A subject is null where one side lacks it or is cut short. Backends spell settings each in their own way."""
    makers: dict[str, Callable[[Snapshot, Snapshot], list[Data]]]
    makers = dict(zip(SUBJECTS, (_config, _queues, _limits, _reservations), strict=True))
    is_alike = now["scheduler"]["backend"] == before["scheduler"]["backend"]
    return {
        subject: make(now, before) if is_alike and _is_whole(now, subject) and _is_whole(before, subject) else None
        for subject, make in makers.items()
    }
