# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The check that looks at the effect, whatever its cause: nothing runs, and jobs that could run are waiting."""

import time
from typing import List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, snapshot, wording

_ENDLESS_S = 364 * 86400  # schedulers show a reservation without an end as one that lasts a year or more
_SOON_S = 7 * 86400  # a cluster empties ahead of maintenance, since no job would end in time


def _maintenance(evidence: check.Evidence) -> Optional[snapshot.ReservationFacts]:
    """One with an end that takes all the nodes in service."""
    now, nodes = evidence.facts["collected_at"], evidence.facts.get("nodes")
    in_service = (
        nodes["total"] - sum(nodes["by_state"][state] for state in records.NEEDS_A_PERSON_STATES) if nodes else 0
    )
    planned = [
        each
        for each in evidence.facts.get("reservations") or ()
        if each["maintenance"]
        and (each["starts_at"] or 0) <= now + _SOON_S
        and now < (each["ends_at"] or 0) < (each["starts_at"] or 0) + _ENDLESS_S
    ]
    covered = sum(in_service if each["node_count"] is None else each["node_count"] for each in planned)
    return planned[0] if planned and covered >= in_service else None


def _in_unwaived_queues(evidence: check.Evidence, waited_s: int, reason: Optional[str]) -> Optional[int]:
    queues = evidence.facts.get("queues") or {}
    waits = {name: queue["oldest_eligible_s"] for name, queue in queues.items()}
    known = {name: wait for name, wait in waits.items() if wait is not None}
    if max(known.values(), default=-1) < waited_s:  # the oldest job is in none of them
        return waited_s
    return max(
        (wait for name, wait in known.items() if evidence.unwaived_queue(name, reason or "stalled")), default=None
    )


def _may_run_unseen(evidence: check.Evidence) -> bool:
    nodes = evidence.facts.get("nodes")
    return evidence.scheduler["partial_view"] is not False and not (nodes and nodes["cpus"]["used"] == 0)


def stalled_jobs(evidence: check.Evidence) -> List[check.Finding]:
    jobs = evidence.jobs
    counts, eligible = jobs["counts"], jobs["eligible"]
    if jobs["only_counted"] and eligible["count"] is None and not counts["running"] + counts["transit"]:
        raise check.Unknown(
            "Nothing runs, and too many jobs wait to see whether any of them could. Raise `rest_max_jobs`."
        )
    if counts["running"] + counts["transit"] or not evidence.known(eligible["count"], "jobs.eligible.count"):
        return []
    if counts["unknown"] or _may_run_unseen(evidence):
        raise check.Unknown("Jobs are waiting, and the facts don't tell whether any job is running.")
    waited_s = evidence.known(eligible["oldest_s"], "jobs.eligible.oldest_s")
    # A busy cluster is empty for a moment between two large jobs.
    since_end_s = jobs["since_last_end_s"]
    stalled_s = waited_s if since_end_s is None else min(waited_s, since_end_s)
    if not evidence.grade(stalled_s, "", ""):
        return []
    unwaived_s = _in_unwaived_queues(evidence, waited_s, eligible["reason"])
    if unwaived_s is None:
        return []
    stalled_s = min(stalled_s, unwaived_s)
    users, reason, maintenance = eligible["users"], eligible["reason"], _maintenance(evidence)
    message = f"Nothing has run for {wording.duration(stalled_s)}, and {wording.plural(eligible['count'], 'job')}"
    message += f" of {wording.plural(users, 'user')}" if users else ""
    message += f" {'is' if eligible['count'] == 1 else 'are'} waiting"
    message += f", most for {reason}" if reason not in (None, "None") else ""
    example = [eligible["example"]] if eligible["example"] else []
    advice = f"Look at a waiting job{evidence.with_command('show_job', example)}, "
    advice += "and at the limits, reservations, licences and calendars that apply to it."
    if maintenance:
        ends = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(maintenance["ends_at"]))
        message += f". Maintenance ({maintenance['name']}) ends at {ends}"
        advice = "If that maintenance is planned, you need do nothing."
    findings = evidence.grade(stalled_s, message, advice)
    if maintenance or (users or 0) < 2:  # one user's jobs may wait for a reason of their own
        return [finding._replace(status="warning") for finding in findings]
    return findings
