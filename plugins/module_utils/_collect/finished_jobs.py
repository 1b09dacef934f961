# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finished jobs from accounting, by id or by a window."""

from typing import Dict, Iterable, Iterator, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._model import dates, errors, job_ids, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import job_listing, reused_numbers


def _still_listed(session: sessions.Session, ended: Sequence[records.Job]) -> Set[str]:
    """The numbers that a later job has now, or whose job has no recorded end and may not have finished."""
    ends: Dict[str, int] = {}
    for job in ended:
        number = job_ids.key_of(job.id).number
        ends[number] = max(ends.get(number, 0), job.ended_at or 0)
    if not ends:
        return set()
    try:
        session.reader.require_controller()
        listed = session.reader.jobs(records.Query(detail=True, ids=list(ends), states=job_listing.UNFINISHED_STATES))
        own = [job for job in listed if job.state != "completed" and job_ids.key_of(job.id).number in ends]
        starts = {job_ids.key_of(job.id).number: job.submitted_at or 0 for job in session.reader.detailed(own)}
    except errors.SchedulerError:  # accounting outlives the controller
        return {number for number, end_at in ends.items() if not end_at}
    return {number for number, submitted_at in starts.items() if not ends[number] or ends[number] < submitted_at}


def finished_jobs(
    session: sessions.Session,
    query: records.Query,
    start_time: Optional[str],
    end_time: Optional[str],
    paths: Sequence[str] = (),
) -> Iterator[records.Job]:
    """Ids alone find the latest job of each number, however old. Globs need a window, as other filters do.

    Of the query's filters only `ids` is sure to be applied. `paths` names further accounting files.
    """
    accounting, notes = session.accounting, session.reader.notes
    selection = job_ids.Selection(query.ids)
    parsed = list(map(job_ids.parse, query.ids))
    found: Iterable[records.Job]
    if parsed and all(parsed) and not (start_time or end_time):
        numbers = {each.number for each in parsed if each}
        found = accounting.numbered_jobs(numbers, paths)
        if session.reader.repeats_ids:
            found = selection.on_one_server(filter(selection.selecting, found))
        found, reused = reused_numbers.latest_holders(found, numbers)
        found = [job for job in found if job.state == "completed"]
        listed = _still_listed(session, found) if accounting.is_in_files and not session.reader.repeats_ids else set()
        renewed = listed.intersection(job_ids.key_of(job.id).number for job in found if job.ended_at)
        found = [job for job in found if job_ids.key_of(job.id).number not in listed]
        reused += sorted(renewed.difference(reused))
        if reused:
            notes.warn(f"Earlier jobs had the number {wording.listed(reused)} too. Give `start_time` to find them.")
    else:
        window = dates.read_window(start_time, end_time, paths, session.reader.source.now)
        delivered = accounting.ended_jobs(window, query)
        found = (job for job in delivered if window.start_at <= (job.ended_at or -1) < window.end_at)
    yield from (job for job in found if not query.ids or selection.selecting(job))
    notes.warn_of_malformed()
