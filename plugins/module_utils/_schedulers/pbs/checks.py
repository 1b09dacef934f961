# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The health checks of Torque and OpenPBS."""

from typing import Iterator

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check


def _scheduling_off(evidence: check.Evidence) -> Iterator[check.Finding]:
    if not evidence.need("diag.scheduling"):
        # Another OpenPBS scheduler may still serve its own partition.
        status = "warning" if evidence.get("scheduler.scheduling") else "critical"
        advice = "Unless that is on purpose, run: qmgr -c 'set server scheduling = True'"
        yield check.Finding(status, "The server's `scheduling` is off, so no job is started", advice, False)


def _scheduler_down(evidence: check.Evidence) -> Iterator[check.Finding]:
    for scheduler in evidence.need("diag.schedulers"):
        name = scheduler["name"]
        if scheduler["state"] is None:
            raise check.Unknown(f"The server does not tell the state of the scheduler {name}.")
        # One that was created but never put to use is down too.
        if scheduler["state"] == "down" and (scheduler["scheduling"] or name == "default"):
            advice = f"Start pbs_sched on {scheduler['sched_host'] or 'its host'}, and read its log in sched_logs."
            yield check.Finding("critical", f"The scheduler {name} is down", advice, "down")


CHECKS = (
    check.Check("torque_scheduling_off", ("diag",), _scheduling_off),
    check.Check("openpbs_scheduling_off", ("diag",), _scheduling_off),
    check.Check("openpbs_scheduler_down", ("diag",), _scheduler_down),
    check.problem_check(
        "torque_launch_failures",
        "launch_failed",
        "refused at the start by the server or a node",
        "Find the node and the cause{show} and tracejob, then read that mom's log and check its prologue.",
    ),
    check.problem_check(
        "openpbs_run_attempts",
        "too_many_attempts",
        "held after too many failed attempts to run",
        "Find with tracejob which node or hook rejects them, fix that, then release them{remedy}.",
    ),
)
