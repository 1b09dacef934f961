# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""State counts of the jobs, or of the other counts, that a playbook hands to a filter."""

from collections.abc import Iterable, Mapping
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.states import add_jobs, no_jobs


def _whole(value: Any, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise errors.InputError(f"{what} is {errors.excerpt(str(value))}. It must be a whole number, 0 or more.")
    return int(value)


def state_counts(jobs: Iterable[Any]) -> snapshot.StateCounts:
    """Counts job records, or bare state names, by state."""
    counts = no_jobs()
    for job in jobs:
        record = {"state": job} if isinstance(job, str) else job
        if not isinstance(record, Mapping) or "state" not in record:
            raise errors.InputError(
                f"{errors.excerpt(str(job))} has no `state`. Pass job_info's `jobs`, with state in `fields`."
            )
        state = record["state"] if record["state"] in records.JOB_STATES else "unknown"
        add_jobs(counts, state, _whole(record.get("task_count", 1), "A job's task_count"))
    return counts


def add_state_counts(addends: Iterable[Any]) -> snapshot.StateCounts:
    counts = no_jobs()
    for addend in addends:
        if not isinstance(addend, Mapping):
            raise errors.InputError(
                f"{errors.excerpt(str(addend))} is not a state count. Counts that are null can't be added."
            )
        for state, number in addend.items():
            if state not in counts:
                raise errors.unknown_name("job state", state, counts)
            if state != "total":
                add_jobs(counts, state, _whole(number, f"The count of {state}"))
    return counts
