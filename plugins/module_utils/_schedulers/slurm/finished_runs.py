# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finished runs from accounting, each with all that it used."""

import functools
import itertools
from typing import Dict, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface

IDS_AT_ONCE = 5000  # one argument may hold 128 KiB


def with_all_steps(backend: interface.Backend, notes: asking.Notes, window: records.Window) -> Iterator[records.Run]:
    """Accounting drops the steps that lie outside a window, and their CPU time. Those jobs are read again by id."""
    held: Dict[str, List[records.Run]] = {}
    for run in backend.accounted_runs(window):
        began_earlier = run.started_at and run.ended_at and run.started_at < window.start_at and not window.recent
        ended_later = window.clip and run.started_at and (run.ended_at or 0) > window.end_at
        if began_earlier or ended_later or run.job_id in held:  # a job's runs keep their order
            held.setdefault(run.job_id, []).append(run)
        else:
            yield run
    ids = list(held)
    for batch, first in enumerate(range(0, len(ids), IDS_AT_ONCE)):
        own = ids[first : first + IDS_AT_ONCE]
        again = notes.optional(
            "the CPU time that jobs used outside the window", functools.partial(_by_start, backend, own, batch)
        )
        for run in itertools.chain.from_iterable(held[job_id] for job_id in own):
            yield (again or {}).get((run.job_id, run.started_at), run)


def _by_start(
    backend: interface.Backend, ids: Sequence[str], batch: int
) -> Dict[Tuple[str, Optional[int]], records.Run]:
    return {(run.job_id, run.started_at): run for run in backend.runs_of(ids, batch)}


def tracks_gpus(backend: interface.Backend) -> bool:
    """The database keeps whatever was once tracked, so the controller has the last word if it answers."""
    ever = backend.has_ever_tracked_gpus()
    if ever is False:
        return False
    try:
        return "gres/gpu" in str(backend.config().get("AccountingStorageTRES")).split(",")
    except errors.SchedulerError:
        return bool(ever)
