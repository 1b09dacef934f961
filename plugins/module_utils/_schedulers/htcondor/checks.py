# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The health checks of HTCondor."""

from typing import Iterator

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check
from ansible_collections.hpc.scheduler.plugins.module_utils._model import wording


def _schedd_down(evidence: check.Evidence) -> Iterator[check.Finding]:
    schedds = evidence.need("diag.schedds")
    if not schedds:
        yield check.Finding("critical", "The pool has no schedd", "Start one, so that users can submit jobs.", 0)
    for each in schedds:
        if each["error"] and evidence.unwaived_queue(each["name"], "does not answer"):
            advice = "Check on its host that condor_schedd runs, and read SchedLog."
            yield check.Finding(
                "critical", f"The schedd {each['name']} does not answer: {each['error']}", advice, each["name"]
            )


def _duty_cycle(evidence: check.Evidence) -> Iterator[check.Finding]:
    """Above 0.98 a schedd stops asking for matches."""
    for each in (each for each in evidence.need("diag.schedds") if not each["error"]):
        share = evidence.known(each["duty_cycle"], "a schedd's duty cycle")
        advice = "Look for users who poll it or submit very short jobs, and check the disk of its spool."
        yield from evidence.grade(share, f"The schedd {each['name']} is busy for {share:.0%} of its time", advice)


def _negotiator(evidence: check.Evidence) -> Iterator[check.Finding]:
    """One that does not answer is a finding of `scheduling`."""
    answering = [each for each in evidence.need("diag.negotiators") if not each["error"]]
    if not answering:
        raise check.NotApplicable
    last_at = max(
        each["last_cycle_at"] or evidence.known(each["started_at"], "a negotiator's start") for each in answering
    )
    age_s = max(0, evidence.facts["collected_at"] - last_at)
    message = f"The negotiator has finished no cycle for {wording.duration(age_s)}"
    yield from evidence.grade(age_s, message, "Read NegotiatorLog for the schedd that it waits for.")


def _lost_updates(evidence: check.Evidence) -> Iterator[check.Finding]:
    """A few are lost whenever a daemon restarts."""
    lost, total = evidence.get("diag.recent_updates_lost", 0), evidence.get("diag.recent_updates", 0)
    if lost >= evidence.limit("min_lost"):
        message = f"The collector has recently lost {lost} of {lost + total} updates"
        yield from evidence.grade(
            lost / (lost + total), message, "Check its load and the network, and send updates by TCP."
        )


CHECKS = (
    check.Check("htcondor_schedd_down", ("diag",), _schedd_down),
    check.Check(
        "htcondor_duty_cycle", ("diag",), _duty_cycle, {"warning": 0.95, "critical": None}, ("warning", "critical")
    ),
    check.Check("htcondor_negotiator", ("diag",), _negotiator, {"warning": 1200, "critical": 3600}),
    check.Check(
        "htcondor_lost_updates",
        ("diag",),
        _lost_updates,
        {"warning": 0.05, "critical": None, "min_lost": 50},
        ("warning", "critical"),
    ),
    check.problem_check(
        "htcondor_system_holds",
        "launch_failed",
        "held by the system",
        "The option why of job_info tells each cause, and the command that releases the job.",
    ),
)
