# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Checks of jobs that hold on every scheduler."""

from typing import Iterable, Iterator

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check
from ansible_collections.hpc.scheduler.plugins.module_utils._health import stalled
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry


def _stuck_exiting(evidence: check.Evidence) -> Iterable[check.Finding]:
    stuck, oldest = evidence.jobs["problems"]["stuck_exiting"], evidence.jobs["oldest_exiting_s"]
    advice = f"Find their nodes{evidence.with_command('show_job', stuck['ids'])}. "
    advice += "Look there for processes that can't be killed, a hung file system or a dead node daemon."
    ids = f": {wording.some_of(stuck['ids'])}" if stuck["ids"] else ""
    findings = evidence.grade(
        oldest or 0, f"Jobs have been exiting for up to {wording.duration(oldest or 0)}{ids}", advice
    )
    if oldest is not None and findings:
        return findings
    if evidence.known(stuck["count"], "jobs.problems.stuck_exiting.count") and oldest is None:
        # the scheduler keeps no time, but it knows that their host is gone
        return [
            check.Finding(
                "warning", f"{wording.plural(stuck['count'], 'job')} can't finish exiting{ids}", advice, stuck["count"]
            )
        ]
    entry = registry.SCHEDULERS.get(evidence.scheduler["type"] or "")
    untimed = evidence.jobs["exiting_untimed"] or (oldest is None and evidence.jobs["counts"]["exiting"])
    if untimed and (entry is None or entry.times_exiting):
        raise check.Unknown("Jobs are exiting, and the scheduler does not tell since when.")
    return []


def _starvation(evidence: check.Evidence) -> Iterator[check.Finding]:
    for name, queue in evidence.queues.items():
        slots, gpus = queue["slots"], queue["gpus"]
        # Without the nodes, nothing is known to fit.
        waited = queue["oldest_runnable_s"] if slots["available"] is None else queue["oldest_fitting_s"]
        findings = evidence.grade(
            waited or 0,
            f"Jobs that would fit have waited {wording.duration(waited or 0)} in {name} while {slots['available']} of "
            f"its {slots['total']} slots are free",
            f"List those jobs{evidence.with_command('waiting_jobs', [name])}, "
            "and check the scheduler's limits and backfill.",
        )
        if not waited or not findings or queue["scheduling"] is False or queue["kind"] != "execution":
            continue
        if slots["available"] is None:
            raise check.Unknown(f"The facts don't tell how many slots of {name} are free.")
        share = evidence.limit("idle_share")
        gpus_idle = not gpus["total"] or 1 - (gpus["used"] or 0) / gpus["total"] >= share
        idle = slots["total"] and slots["available"] / slots["total"] >= share and gpus_idle
        if idle and evidence.unwaived_queue(name, "starvation"):
            yield from findings


def _job_limit(evidence: check.Evidence) -> Iterable[check.Finding]:
    limit = evidence.jobs["limit"]
    if limit is None:
        raise check.NotApplicable
    if not limit["max"]:
        raise check.Unknown(f"The facts don't tell {limit['setting']}.")
    return evidence.grade(
        limit["used"] / limit["max"],
        f"The scheduler holds {limit['used']} jobs, and refuses more at {limit['max']} ({limit['setting']})",
        f"Raise {limit['setting']}, or limit what single users may submit.",
    )


def _black_hole(evidence: check.Evidence) -> Iterator[check.Finding]:
    if not {"jobs", "usage"}.intersection(evidence.facts["gathered"]):
        raise check.LeftOut
    evidence.require_controller()
    told = [
        (section["quick_failures"], section["quick_failures_count"] or 0)
        for section in (evidence.facts.get("usage"), evidence.facts.get("jobs"))
        if section and section["quick_failures"] is not None
    ]
    usage = evidence.facts.get("usage")
    if "usage" in evidence.facts["gathered"] and not (usage and usage["has_accounting"] is False):
        evidence.known(evidence.known(usage, "usage")["quick_failures"], "usage.quick_failures")
    if not told:
        if "jobs" in evidence.facts["gathered"] and evidence.jobs["only_counted"]:
            raise check.Unknown(check.ONLY_COUNTED)
        raise check.NotApplicable
    # Accounting knows the whole hour, and the scheduler's controller may know later jobs.
    rows = [row for own, _count in told for row in own]
    groups = [
        records.NodeGroup(hostlist=row["node"], size=1, reason=f"{row['failed']} jobs of {row['users']} users")
        for row in rows
        if row["failed"] >= evidence.limit("min_jobs")
        and row["users"] >= evidence.limit("min_users")
        and row["failed"] >= evidence.limit("failed_share") * row["jobs"]
    ]
    blamed = evidence.unwaived_nodes({group.hostlist: group for group in reversed(groups)}.values())
    if blamed:
        yield check.Finding(
            "critical",
            f"Jobs fail within a minute on {wording.named_groups(blamed)}",
            f"{evidence.advisor.drain_nodes([group.hostlist for group in blamed])} "
            "Then check the mounts, disks and prolog there.",
            len(blamed),
            1,
        )
    elif any(len(own) < count and own[-1]["users"] >= evidence.limit("min_users") for own, count in told):
        raise check.Unknown("quick_failures is cut short. Gather with `max_items: 0`.")
    elif evidence.scheduler["partial_view"] is not False:
        raise check.Unknown(check.HIDDEN_JOBS)


JOB_CHECKS = (
    check.Check(
        "jobs_stalled", ("jobs",), stalled.stalled_jobs, {"warning": 600, "critical": 3600}, judges_counts=True
    ),
    check.problem_check(
        "jobs_never_runnable",
        "never_runnable",
        "can never run",
        "The option why of job_info tells the cause, or see the job{show}. Have their owners correct or cancel them.",
    ),
    check.problem_check(
        "jobs_in_error",
        "in_error",
        "stopped in an error state",
        "See why{show}, fix the cause, then release them{remedy}.",
    ),
    check.Check("jobs_stuck_exiting", ("jobs",), _stuck_exiting, {"warning": 300, "critical": None}),
    check.Check(
        "starvation",
        ("jobs", "queues"),
        _starvation,
        {"warning": 6 * 3600, "critical": None, "idle_share": 0.5},
        ("idle_share",),
    ),
    check.Check("job_limit", ("jobs",), _job_limit, {"warning": 0.8, "critical": 0.95}, ("warning", "critical"), True),
    check.Check(
        "black_hole", (), _black_hole, {"min_jobs": 10, "min_users": 3, "failed_share": 0.8}, ("failed_share",)
    ),
)
