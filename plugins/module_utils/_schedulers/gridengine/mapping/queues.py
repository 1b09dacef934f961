# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Cluster queues, queue instances, and the instances that are in trouble."""

import collections
import re
from typing import Dict, Iterable, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import conditions, errors, hostlists, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat

STATE_NAMES = {
    "s": "suspend_manual",
    "A": "suspend_threshold",
    "S": "suspend_on_subordinate",
    "C": "suspend_calendar",
    "u": "unknown",
    "a": "load_alarm",
    "d": "disabled_manual",
    "D": "disabled_calendar",
    "c": "ambiguous",
    "o": "orphaned",
    "E": "error",
}
FAULTS = {
    "u": "execd does not respond",
    "E": "in error state",
    "c": "ambiguous configuration",
    "o": "orphaned: removed from its queue while jobs run",
}
_NEEDS_A_PERSON = frozenset("cdsuE")
_SLOT_ELEMENTS = {field: "resv" if field == "reserved" else field for field in records.Slots._fields}
_THRESHOLD = re.compile(r"(?:\w\w:)?([\w.-]+)=\S+ \w+-threshold=(\S+)")


def slots_of(instances: Iterable[qstat.QueueInstance]) -> records.Slots:
    """As `qstat -g c` counts: all of an instance's slots go into one of three buckets."""
    total = used = available = temporary = manual = 0
    reserved: Optional[int] = 0
    for instance in instances:
        total += instance.total
        used += instance.used
        reserved = None if reserved is None or instance.reserved is None else reserved + instance.reserved
        if not instance.letters:
            available += instance.total - instance.used
        elif _NEEDS_A_PERSON.isdisjoint(instance.letters):
            temporary += instance.total
        else:
            manual += instance.total
    return records.Slots(
        total=total,
        used=used,
        reserved=reserved,
        available=available,
        temp_disabled=temporary,
        manual_intervention=manual,
    )


def _load(instances: Sequence[qstat.QueueInstance]) -> Optional[float]:
    loads = [(values.number(each.resources.get("np_load_avg", ("", ""))[1]), each.total) for each in instances]
    known = [(load, slots) for load, slots in loads if load is not None and slots]
    return (
        round(sum(load * slots for load, slots in known) / sum(slots for _load, slots in known), 5) if known else None
    )


def _blocked_by(
    slots: records.Slots, by_state: Mapping[str, Optional[int]], members: Sequence[qstat.QueueInstance]
) -> Optional[str]:
    if slots.total == 0:
        return "no_nodes"
    serving = [each for each in members if each.total and _NEEDS_A_PERSON.isdisjoint(each.letters)]
    off = [each for each in serving if "D" in each.letters or "C" in each.letters]
    if not members:  # a summary alone
        off_slots = (by_state["disabled_calendar"] or 0) + (by_state["suspend_calendar"] or 0)
        return "calendar" if slots.total and off_slots >= slots.total else None
    if serving and len(off) == len(serving):
        return "calendar"
    unused = [each for each in serving if not each.used and (each.reserved or 0) >= each.total]
    return "reservation" if unused and len({each.host for each in (*off, *unused)}) == len(serving) else None


def _queue(
    name: str, summary: Optional[Mapping[str, Optional[str]]], members: Sequence[qstat.QueueInstance]
) -> records.Queue:
    native: Dict[str, Optional[int]] = {
        key: sum(each.total for each in members if letter in each.letters) if members else None
        for letter, key in STATE_NAMES.items()
    }
    if summary is None:
        slots, load = slots_of(members), _load(members)
    else:
        slots, load = (
            records.Slots(**{field: values.integer(summary.get(key)) for field, key in _SLOT_ELEMENTS.items()}),
            values.number(summary.get("load")),
        )
        if (slots.available or 0) >= 2**31:  # it is unsigned, and more slots can be in use than exist
            slots = slots._replace(
                available=(slots.available or 0) - 2 ** (32 if (slots.available or 0) < 2**32 else 64)
            )
        native.update({key: values.integer(summary[key]) for key in native if key in summary})
    scheduling: Optional[bool] = True
    if members:
        scheduling = not all("d" in each.letters or "s" in each.letters for each in members)
    elif slots.total and slots.manual_intervention == slots.total:
        stopped = (native["disabled_manual"], native["suspend_manual"])
        scheduling = None if None in stopped else slots.total not in stopped
    # Any queue takes submissions, and none is the default: a job that names no queue may run in all.
    return records.Queue(
        name=name,
        kind="execution",
        accepting=True,
        scheduling=scheduling,
        default=False,
        node_count=None,
        load=load,
        slots=slots,
        native=native,
        blocked_by=_blocked_by(slots, native, members),
    )


def read_queues(
    summaries: Sequence[Mapping[str, Optional[str]]], instances: Iterable[qstat.QueueInstance]
) -> List[records.Queue]:
    members: Dict[str, List[qstat.QueueInstance]] = collections.defaultdict(list)
    for instance in instances:
        members[instance.queue].append(instance)
    named = {summary.get("name") or "": summary for summary in summaries}
    if any(not name or values.integer(summary.get("available")) is None for name, summary in named.items()):
        raise errors.ParseError("A cluster queue's summary lacks its name or slots. Save `qstat -g c -xml` again.")
    return [_queue(name, named.get(name), members.get(name, ())) for name in {**named, **members}]


def _serving(instances: Sequence[qstat.QueueInstance]) -> List[qstat.QueueInstance]:
    return [each for each in instances if _NEEDS_A_PERSON.isdisjoint(each.letters) and "o" not in each.letters]


def conditions_of(instances: Sequence[qstat.QueueInstance]) -> conditions.Conditions:
    """Of one instance, or of all on a host. A host is out only if all of them are."""
    serving = _serving(instances)
    letters = set("".join(each.letters for each in instances))
    current = [each for each in instances if "o" not in each.letters]
    is_closed = not serving and not letters & {"u", "E", "c"}
    off_duty = all("D" in each.letters or "C" in each.letters for each in serving)
    return conditions.named(
        not_responding="u" in letters,
        failed=not serving and letters & {"E", "c"},
        drained=all("d" in each.letters for each in current) or (is_closed and "d" in letters),
        suspended=is_closed and "s" in letters,
        reserved=serving and (off_duty or any(each.reserved for each in serving)),
    )


def occupancy_of(instances: Sequence[qstat.QueueInstance], slot_limit: Optional[int] = None) -> str:
    used, serving = sum(each.used for each in instances), _serving(instances)
    if all(set(each.letters) - {"P", *STATE_NAMES} for each in serving):
        return "unknown"
    if not used:
        return "idle"
    has_room = any(not each.letters and each.used < each.total for each in serving)
    return "mixed" if has_room and (slot_limit is None or used < slot_limit) else "allocated"


def fault_of(instance: qstat.QueueInstance) -> Optional[Tuple[str, str]]:
    """The worst letter of a broken instance, and the reason."""
    for letter, meaning in FAULTS.items():
        if letter in instance.letters:
            explanation = "; ".join(dict.fromkeys(instance.messages))[:300] if letter in "Ec" else ""
            return letter, explanation or meaning
    return None


def alarm_of(instance: qstat.QueueInstance) -> Optional[Tuple[str, str]]:
    """A load alarm that keeps no slot from use is a full node's normal state. A dead host's is no news."""
    letter = "A" if "A" in instance.letters else "a"
    if letter not in instance.letters or "u" in instance.letters:
        return None
    if letter == "a" and (instance.used >= instance.total or instance.letters != "a"):
        return None
    kind, explanation = ("suspend", instance.suspend_alarm) if letter == "A" else ("load", instance.load_alarm)
    thresholds = ", ".join(f"{name}={limit}" for name, limit in _THRESHOLD.findall(explanation or ""))
    return letter, f"{kind} threshold {thresholds}" if thresholds else (explanation or f"{kind} alarm")[:300]


def troubles(instances: Sequence[qstat.QueueInstance]) -> records.Data:
    section: records.Data = {"instance_count": len(instances)}
    for key, judge in (("broken_instances", fault_of), ("alarms", alarm_of)):
        groups: Dict[Tuple[str, str, str], List[str]] = collections.defaultdict(list)
        for instance in instances:
            trouble = judge(instance) if instance.letters else None
            if trouble:
                groups[(*trouble, instance.queue)].append(instance.host)
        section[key] = [
            {
                "queue": queue,
                "hostlist": hostlists.fold(hosts),
                "count": len(hosts),
                "state": letter,
                "reason": reason,
            }
            for (letter, reason, queue), hosts in sorted(groups.items())
        ]
    return section


def instance_record(
    instance: qstat.QueueInstance,
    jobs: Optional[Sequence[str]],
    explain: str,
    resources: Optional[Mapping[str, Tuple[Optional[str], str]]],
) -> records.Instance:
    explained = any(letter in explain and letter in instance.letters for letter in "cE") or explain == "aAcE"
    native = {
        "type": instance.type,
        "arch": instance.arch,
        "load_alarm_reason": instance.load_alarm if "a" in explain else None,
        "suspend_alarm_reason": instance.suspend_alarm if "A" in explain else None,
        "messages": list(instance.messages) if explained else [],
        "resources": None
        if resources is None
        else [{"name": name, "value": value, "dominance": dominance} for name, (dominance, value) in resources.items()],
    }
    state = conditions.state_of(conditions_of([instance]), occupancy_of([instance]), bool(instance.used))
    return records.Instance(
        queue=instance.queue,
        node=instance.host,
        state=state,
        native_state=instance.letters,
        slots=slots_of([instance]),
        load=instance.load,
        jobs=jobs,
        native=native,
    )
