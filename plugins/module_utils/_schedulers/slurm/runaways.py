# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runaway jobs: accounting never heard of their end, so it believes that they run for ever."""

import functools
from typing import Dict, List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, job_ids, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import (
    reader as slurm_reader,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs

_REPORTED_WITHIN_S = 300  # the controller may take a while to tell accounting of an end


def _known_jobs(reader: slurm_reader.SlurmReader) -> Dict[str, records.Job]:
    since_at = reader.source.now - _REPORTED_WITHIN_S
    rows = reader.backend.jobs(records.Query(detail=True, states=(*records.ON_NODE_STATES, "completed")))
    return {
        name: job
        for job in (jobs.job_of(row, detail=True) for row in rows)
        if job.state in records.ON_NODE_STATES or (job.state == "completed" and (job.ended_at or since_at) >= since_at)
        for name in (job.id, *job.aliases)
    }


def _still_open(reader: slurm_reader.SlurmReader, runs: Sequence[records.Run]) -> List[records.Run]:
    """A job may have ended, and been forgotten, since accounting was read."""
    numbers = sorted({job_ids.key_of(run.job_id).number for run in runs})
    told, is_open = set(), set()
    for portion in interface.in_portions(numbers):
        ask = functools.partial(reader.backend.database.ends, portion)
        for end in reader.notes.optional("whether jobs have ended since", ask) or ():
            told.add(end.accounted_id)
            if not end.ended_at and end.state != "PENDING":
                is_open.add(end.accounted_id)
    return [run for run in runs if run.job_id in is_open or run.job_id not in told]


def _runaways(reader: slurm_reader.SlurmReader, open_runs: Sequence[records.Run]) -> List[records.Run]:
    """The runs that the controller does not have. `sacctmgr show runawayjobs` would ask, or change records."""
    known = _known_jobs(reader)
    user = reader.source.user() if reader.identity().partial_view else None
    latest = {run.job_id: run for run in sorted(open_runs, key=lambda run: run.started_at or 0)}
    judged = (run for run in open_runs if user is None or run.user == user)
    return _still_open(reader, [run for run in judged if run.job_id not in known or run is not latest[run.job_id]])


def warn_of_runaways(
    reader: slurm_reader.SlurmReader, open_runs: Sequence[records.Run], window: records.Window
) -> None:
    try:
        reader.require_controller()
        found = _runaways(reader, open_runs)
    except errors.SchedulerError as error:
        reader.notes.warn(f"Could not check whether the jobs that accounting shows as running still run: {error}")
        return
    if found:
        seconds = sum(
            run.raw["slot_seconds"]
            / (run.raw["wallclock"] or 1)
            * max(0, min(run.ended_at or 0, window.end_at) - max(run.started_at or 0, window.start_at))
            for run in found
        )
        ids = list(dict.fromkeys(run.job_id for run in found))
        reader.notes.warn(
            f"Usage is too high by up to {seconds / 3600:,.1f} slot hours because of "
            f"{wording.plural(len(ids), 'runaway job')}: {wording.listed(ids)}. Accounting shows such a job as "
            "running, but the scheduler's controller does not run it. "
            "Run `sacctmgr show runawayjobs` to correct the records."
        )
