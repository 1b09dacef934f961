# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether each queue can start a job."""

from typing import Iterator, List, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check
from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims, snapshot, wording

_BLOCKS = {
    "no_nodes": "no nodes",
    "future_nodes": "only future nodes",
    "reservation": "all nodes reserved",
    "calendar": "off by calendar",
}


class _Trouble(NamedTuple):
    reason: str
    is_closed: bool  # by a person, or for want of a working node. A reservation or a calendar ends by itself


def _trouble(queue: snapshot.QueueFacts) -> Optional[_Trouble]:
    if queue["kind"] == "reservation":
        return None  # it opens and closes with its reservation
    slots, block = queue["slots"], queue["blocked_by"]
    closed = ["not accepting"] * (queue["accepting"] is False) + ["not scheduling"] * (queue["scheduling"] is False)
    if slots["total"] and slots["manual_intervention"] == slots["total"] and block != "unknown_nodes":
        closed.append("no node in service")
    closed += [queue["refusal"]] if queue["refusal"] else []
    reasons = closed + ([_BLOCKS[block]] if block in _BLOCKS else [])
    return _Trouble(", ".join(reasons), bool(closed) or block in ("no_nodes", "future_nodes")) if reasons else None


def _is_known(queue: snapshot.QueueFacts) -> bool:
    figures = (queue["slots"]["total"], queue["slots"]["manual_intervention"]) if queue["kind"] == "execution" else ()
    return None not in (queue["accepting"], queue["scheduling"], *figures) and queue["blocked_by"] != "unknown_nodes"


def _active(evidence: check.Evidence) -> List[snapshot.ReservationFacts]:
    now, found = evidence.facts["collected_at"], evidence.facts.get("reservations") or ()
    return [
        each for each in found if (each["starts_at"] or 0) <= now < (each["ends_at"] or 0) and each["node_count"] != 0
    ]


def _is_due_to(evidence: check.Evidence, window: snapshot.ReservationFacts, queue: snapshot.QueueFacts) -> bool:
    """A window for a few nodes does not explain why somebody has stopped a queue of other nodes."""
    in_service, covered = evidence.nodes_in_service(), window["node_count"]
    takes_all = covered is None or (in_service is not None and covered >= in_service)
    return queue["blocked_by"] in ("reservation", "calendar") or (takes_all and queue["scheduling"] is False)


def _advice(evidence: check.Evidence, name: str) -> str:
    queue = evidence.queues[name]
    if False in (queue["accepting"], queue["scheduling"]):
        return f"Open {name}{evidence.with_command('open_queue', [name])}, or waive it if it is closed on purpose."
    if queue["refusal"]:
        return f"Correct the settings of {name}, which you can see{evidence.with_command('show_queue', [name])}."
    for each in _active(evidence) if queue["blocked_by"] == "reservation" else ():
        ends = wording.moment(each["ends_at"] or 0)
        return f"Reservation {each['name']} ends at {ends}. If it is planned, you need do nothing."
    return f"Look at {name}{evidence.with_command('show_queue', [name])}, and give it a node in service or waive it."


def unavailable_queues(evidence: check.Evidence) -> Iterator[check.Finding]:
    queues = evidence.queues
    if not queues:
        yield check.Finding("warning", "The cluster has no queues", "Create a queue.", value=0)
    troubles = ((name, _trouble(queue)) for name, queue in queues.items())
    out = {name: trouble for name, trouble in troubles if trouble and evidence.unwaived_queue(name, trouble.reason)}
    if out:
        all_closed = len(out) == len(queues) and all(trouble.is_closed for trouble in out.values())
        default_out = any(queues[name]["default"] and each.is_closed for name, each in out.items())
        names = sorted(out, key=lambda name: not queues[name]["default"])
        window = next(
            (each for each in _active(evidence) if each["maintenance"] and not claims.is_hold(each["name"])), None
        )
        planned = window and f"The maintenance window {window['name']} ends at {wording.moment(window['ends_at'] or 0)}"
        unplanned = [name for name in names if not (window and _is_due_to(evidence, window, queues[name]))]
        yield check.Finding(
            "critical" if all_closed or default_out else "warning",
            f"{len(out)} of {wording.plural(len(queues), 'queue')} can't run jobs: "
            + wording.listed([f"{name} ({out[name].reason})" for name in names])
            + (f". {planned}" if unplanned != names else ""),
            _advice(evidence, unplanned[0]) if unplanned else "If that is planned, you need do nothing until then.",
            value=len(out),
            threshold=1,
        )
        doubtful = [name for name, each in out.items() if queues[name]["default"] is None and each.is_closed]
        if doubtful and not all_closed:
            raise check.Unknown(
                f"The facts don't tell whether {wording.listed(doubtful)} is the default queue. Waive it if it is not."
            )
        return
    for name, queue in queues.items():
        if not _is_known(queue) and not _trouble(queue) and evidence.unwaived_queue(name, "not known"):
            raise check.Unknown(f"The facts don't tell whether queue {name} is open and has a node in service.")
