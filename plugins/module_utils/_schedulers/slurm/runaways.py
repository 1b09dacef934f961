# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runaway jobs: accounting never heard of their end, so it believes that they run for ever."""

import functools
from typing import Dict, List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import (
    finished_runs,
    reader as slurm_reader,
)

_REPORTED_WITHIN_S = 300  # the controller may take a while to tell accounting of an end


def _known_jobs(reader: slurm_reader.SlurmReader) -> Dict[str, records.Job]:
    since_at = reader.source.now - _REPORTED_WITHIN_S
    return {
        name: job
        for job in reader.backend.jobs(records.Query(detail=True, states=(*records.ON_NODE_STATES, "completed")))
        if job.state in records.ON_NODE_STATES or (job.state == "completed" and (job.ended_at or since_at) >= since_at)
        for name in (job.id, *job.aliases)
    }


def _still_open(reader: slurm_reader.SlurmReader, runs: Sequence[records.Run]) -> List[records.Run]:
    """A job may have ended, and been forgotten, since accounting was read."""
    numbers = sorted({run.job_id.partition("_")[0].partition("+")[0] for run in runs})
    told, is_open = set(), set()
    for first in range(0, len(numbers), finished_runs.IDS_AT_ONCE):
        ask = functools.partial(reader.backend.run_ends, numbers[first : first + finished_runs.IDS_AT_ONCE])
        for end in reader.notes.optional("whether jobs have ended since", ask) or ():
            told.add(end.job_id)
            if not end.ended_at and end.state != "PENDING":
                is_open.add(end.job_id)
    return [run for run in runs if run.job_id in is_open or run.job_id not in told]


def runaways(reader: slurm_reader.SlurmReader, open_runs: Sequence[records.Run]) -> List[records.Run]:
    """Those that the controller does not run. `sacctmgr show runawayjobs` would ask a question, or change records."""
    known = _known_jobs(reader)
    user = reader.source.user() if reader.identity().partial_view else None
    latest = {run.job_id: run for run in sorted(open_runs, key=lambda run: run.started_at or 0)}
    judged = (run for run in open_runs if user is None or run.user == user)
    return _still_open(reader, [run for run in judged if run.job_id not in known or run is not latest[run.job_id]])
