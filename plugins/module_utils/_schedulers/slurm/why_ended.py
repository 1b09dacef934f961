# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How Slurm's jobs ended. Only their steps tell the memory that they used."""

import collections
import contextlib
import signal
from typing import Dict, List, Mapping, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings, errors, job_ids, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import requeues
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import rows
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import runs

_OFTEN_FATAL = (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGKILL, signal.SIGSEGV)


def _cause(row: rows.JobRow) -> Optional[str]:
    """Without cgroups, Slurm itself sends SIGKILL to a job that it has found above its request."""
    peak, asked = row.peak_resident_bytes, row.allocation.memory_bytes
    was_killed = row.signal == signal.SIGKILL and peak and asked and peak > asked
    if row.state == "FAILED" and (was_killed or row.has_step_out_of_memory):
        return "out_of_memory"
    if row.state == "FAILED" and (row.signal == 53 or row.reason == "JobLaunchFailure") and row.exit_status in (0, 181):
        return "launch_failure"  # Slurm notes error 4021 in the signal's place, as when the output can't be opened
    return runs.CAUSES.get(row.state)


def _remark(row: rows.JobRow, cause: Optional[str]) -> Optional[str]:
    if cause == "launch_failure":
        return "Check that its user can write to the folder of its output, and read the log of slurmd."
    if row.state == "COMPLETED" and row.has_step_out_of_memory:
        return "One of its steps ran out of memory."
    if not cause and row.may_lack_128 and not row.signal and row.state == "FAILED" and row.exit_status in _OFTEN_FATAL:
        name = signal.Signals(row.exit_status or 0).name
        return f"sacct shows the same for status {128 + (row.exit_status or 0)}, which a shell gives after {name}."
    return None


def _ending(row: rows.JobRow, earlier: Sequence[rows.JobRow], names: Mapping[str, str]) -> endings.Ending:
    cause, by = _cause(row), row.cancelled_by
    return endings.Ending(
        cause=cause,
        signal=row.signal,
        cancelled_by=names.get(by, f"uid {by}") if by and by.isdecimal() else by,
        failed_nodes=[row.failed_node] if row.failed_node else (),
        peak_memory_bytes=row.peak_resident_bytes,
        requested_memory_bytes=row.allocation.memory_bytes,
        cpu_s=row.cpu_s,
        remark=_remark(row, cause),
        earlier_runs=[endings.EarlierRun(each.started_at, each.ended_at, each.nodes, _cause(each)) for each in earlier],
    )


def job_endings(database: interface.Database, notes: asking.Notes, jobs: Sequence[records.Job]) -> List[endings.Ending]:
    accounted: Dict[str, List[rows.JobRow]] = collections.defaultdict(list)
    for numbers in interface.in_portions(sorted({job_ids.key_of(job.id).number for job in jobs})):
        try:
            with contextlib.suppress(errors.InputError):  # pyslurm
                for run in database.runs_with_endings(numbers):
                    accounted[run.own_id].append(run)
        except errors.SchedulerError as error:
            notes.warn(f"The jobs' memory and earlier runs are left out: {error}")
            break
    last: List[rows.JobRow] = [
        next((run for run in reversed(accounted[job.details.own_id]) if run.ended_at == job.ended_at), job.details)
        for job in jobs
    ]
    uids = sorted({row.cancelled_by for row in last if row.cancelled_by and row.cancelled_by.isdecimal()})
    names = database.user_names(uids) if uids else {}
    return [_ending(row, requeues.runs_before(row, accounted[row.own_id]), names) for row in last]
