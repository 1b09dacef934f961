# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The check that looks at the effect, whatever its cause: jobs wait in a queue in which none starts."""

from typing import Dict, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check
from ansible_collections.hpc.scheduler.plugins.module_utils._model import snapshot, wording

_ENDLESS_S = 364 * 86400  # schedulers show a reservation without an end as one that lasts a year or more
_SOON_S = 7 * 86400  # a cluster empties ahead of maintenance, since no job would end in time


def _maintenance(evidence: check.Evidence) -> Optional[snapshot.ReservationFacts]:
    """One with an end that takes all the nodes in service."""
    now, in_service = evidence.facts["collected_at"], evidence.nodes_in_service() or 0
    planned = [
        each
        for each in evidence.facts.get("reservations") or ()
        if each["maintenance"]
        and (each["starts_at"] or 0) <= now + _SOON_S
        and now < (each["ends_at"] or 0) < (each["starts_at"] or 0) + _ENDLESS_S
    ]
    covered = sum(in_service if each["node_count"] is None else each["node_count"] for each in planned)
    return planned[0] if planned and covered >= in_service else None


def _may_run_unseen(evidence: check.Evidence) -> bool:
    nodes = evidence.facts.get("nodes")
    return evidence.scheduler["partial_view"] is not False and not (nodes and nodes["cpus"]["used"] == 0)


def _message(stall: snapshot.Stall, queues: Sequence[str]) -> str:
    where = f" in {wording.listed(queues)}" if queues else ""
    jobs = wording.plural(stall["count"], "job")
    jobs += f" of {wording.plural(stall['users'], 'user')}" if stall["users"] else ""
    verb, time_taken = "is" if stall["count"] == 1 else "are", wording.duration(stall["seconds"])
    if stall["reason"] == snapshot.IN_TRANSIT:
        return f"{jobs}{where} {verb} still starting on the nodes, after up to {time_taken}"
    cause = f", most for {stall['reason']}" if stall["reason"] not in (None, "None") else ""
    return f"No job has started{where} for {time_taken}, and {jobs} {verb} waiting{cause}"


def _finding(evidence: check.Evidence, stall: snapshot.Stall, queues: Sequence[str]) -> check.Finding:
    message, maintenance = _message(stall, queues), _maintenance(evidence)
    advice = f"Look at such a job{evidence.with_command('show_job', list(filter(None, [stall['example']])))}, and at "
    if stall["reason"] == snapshot.IN_TRANSIT:
        advice += "the prologs and the daemons of its nodes."
    elif maintenance:
        message += f". Maintenance ({maintenance['name']}) ends at {wording.moment(maintenance['ends_at'] or 0)}"
        advice = "If that maintenance is planned, you need do nothing."
    else:
        advice += "the limits, reservations, licences, calendars and prologs that apply to it."
        advice += "" if stall["reason"] else " If a hold was just lifted, look again after the scheduler's next run."
    (finding,) = evidence.grade(stall["seconds"], message, advice)
    return finding if stall["stops_ordinary_jobs"] and not maintenance else finding._replace(status="warning")


def stalled_jobs(evidence: check.Evidence) -> Iterator[check.Finding]:
    jobs = evidence.jobs
    if jobs["only_counted"]:
        if jobs["eligible"]["count"] is None:
            raise check.Unknown("Too many jobs wait to see whether any of them could start. Raise `rest_max_jobs`.")
        return
    stalls = evidence.known(jobs["stalls"], "jobs.stalls")
    is_blind = jobs["counts"]["unknown"] and not jobs["counts"]["running"] and jobs["eligible"]["count"]
    if is_blind or (stalls and _may_run_unseen(evidence)):
        raise check.Unknown("Jobs are waiting, and the facts don't tell whether any job is running.")
    # A job that may run in several queues stalls in each of them.
    alike: Dict[Tuple[object, ...], List[snapshot.Stall]] = {}
    for stall in stalls:
        is_long = evidence.grade(stall["seconds"], "", "")
        if is_long and (not stall["queue"] or evidence.unwaived_queue(stall["queue"], stall["reason"] or "stalled")):
            alike.setdefault((stall["example"], stall["count"]), []).append(stall)
    for group in alike.values():
        worst = max(group, key=lambda stall: stall["stops_ordinary_jobs"])
        yield _finding(evidence, worst, [stall["queue"] for stall in group if stall["queue"]])
    if (jobs["stalls_count"] or 0) > len(stalls) and (not stalls or evidence.grade(stalls[-1]["seconds"], "", "")):
        raise check.Unknown("jobs.stalls is cut short. Gather with `max_items: 0`.")
