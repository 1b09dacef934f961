# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a job ended."""

from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import job_codes

_TERMINATED, _FINISHED, _FAILED = "91", "92", "93"
SENT = "41"  # the substate of a job that the server has sent to a mom, which has not taken it yet
_KILLED = (265, 271)  # 256 plus SIGKILL or SIGTERM
NOT_EXECUTED = (-1, -2)
# Releases that don't remember how a purged subjob ended call every one finished.
_PURGED_SUBJOBS = {"Subjob finished": None, "Subjob failed": "failed", "Subjob terminated": "cancelled"}
_LEAST_BOUNCES = 2


def exit_status(fields: stanzas.Fields) -> Optional[int]:
    return values.integer(fields.get("Exit_status") or fields.get("exit_status"))


def has_ended_elsewhere(fields: stanzas.Fields) -> bool:
    """A job that OpenPBS has moved to another server stays in M."""
    return fields["job_state"] == "M" and fields.get("substate") == _FINISHED


def tells_its_run(fields: stanzas.Fields) -> bool:
    """A purged subjob shows its parent's times and exit status, and a moved job nothing of the other server's run."""
    if fields["job_state"] in ("M", "B"):
        return False
    return "exec_host" in fields or fields.get("comment") not in _PURGED_SUBJOBS


def has_run(codes: job_codes.JobCodes, fields: stanzas.Fields) -> bool:
    if not ("exec_host" in fields or "stime" in fields or "start_time" in fields) or not tells_its_run(fields):
        return False
    status = exit_status(fields)
    return status not in NOT_EXECUTED and status not in codes.refusals


def bounces(codes: job_codes.JobCodes, fields: stanzas.Fields) -> bool:
    """Of a queued job: nodes keep refusing to start it. Torque tries again without end, and leaves no comment."""
    starts = values.integer(fields.get("start_count") or fields.get("run_count")) or 0
    return starts >= _LEAST_BOUNCES and exit_status(fields) in codes.refusals


def outcome(codes: job_codes.JobCodes, fields: stanzas.Fields, deleted: Optional[bool]) -> Optional[str]:
    """Where `deleted` is not known, the signals that qdel sends stand for it."""
    status = exit_status(fields)
    if status in (*codes.memory_limits, *codes.node_failures):
        return "failed"
    killed = deleted or status in _KILLED  # which older releases also report at the time limit
    limit = values.seconds(fields.get("Resource_List.walltime")) if killed else None
    if status in codes.timeouts or (limit and (values.seconds(fields.get("resources_used.walltime")) or 0) > limit):
        return "timeout"
    if deleted or (killed and deleted is None) or status is None:
        return "cancelled"
    return "failed" if status else "success"


def listed_outcome(codes: job_codes.JobCodes, fields: stanzas.Fields) -> Optional[str]:
    if not tells_its_run(fields):
        return _PURGED_SUBJOBS.get(fields.get("comment", ""))
    status, substate = exit_status(fields), fields.get("substate", "")
    if not status and substate == _FAILED:  # its mom was lost, or it is an array with a failed subjob
        return "failed"
    if status == 0 and substate != _TERMINATED:
        return "success"
    # Substate 92 is the default, also for a job that a failed dependency has removed.
    if status is None and substate == _FINISHED and "stime" in fields:
        return None
    return outcome(codes, fields, {_TERMINATED: True, _FAILED: False}.get(substate))
