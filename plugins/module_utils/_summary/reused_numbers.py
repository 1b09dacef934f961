# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Job numbers are used again, after they wrap or the scheduler's state is lost. A number means its latest job."""

from typing import Collection, Dict, Iterable, List, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import job_ids, records


def _numbers(job: records.Job) -> Set[str]:
    return {each.number for each in map(job_ids.parse, (job.id, *job.aliases)) if each}


def _latest_submission(jobs: List[records.Job]) -> List[records.Job]:
    """The tasks of one array may differ in their submission times, so only a clash shows where another job begins."""
    latest: Dict[str, records.Job] = {}
    for job in sorted(jobs, key=lambda job: job.submitted_at or job.ended_at or 0):
        other = next(iter(latest.values()), job)
        has_other_owner = job.user != other.user and job.user and other.user
        if job.id in latest or has_other_owner or bool(job.array) != bool(other.array):
            latest.clear()
        latest[job.id] = job
    return list(latest.values())


def latest_holders(jobs: Iterable[records.Job], numbers: Collection[str]) -> Tuple[List[records.Job], List[str]]:
    """The latest job of each number with all its tasks, and the numbers that earlier jobs had too."""
    holders: Dict[str, List[records.Job]] = {}
    for job in jobs:
        for number in sorted(_numbers(job)):
            if number in numbers:
                holders.setdefault(number, []).append(job)
    latest = {number: _latest_submission(own) for number, own in holders.items()}
    once = {id(job): job for own in latest.values() for job in own}  # a task may have a number of its own too
    return list(once.values()), [number for number, own in holders.items() if len(latest[number]) < len(own)]
