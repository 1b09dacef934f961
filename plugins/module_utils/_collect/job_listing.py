# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What job_info returns: the jobs that the controller has, with the reasons why they wait, or those of accounting."""

import collections
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    finished_jobs,
    job_counts,
    listings,
    node_history,
    sessions,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import (
    asking,
    explainer as explainer_contract,
    readers,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    host_names,
    job_ids,
    records,
    waiting,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import job_listing, why, why_ended

USUAL_LIMIT = 1000


class JobRequest(NamedTuple):
    query: records.Query
    limit: int
    fields: Sequence[str]
    why: bool = False
    brief: bool = False
    finds_ended: bool = False  # an id that the controller does not list is looked for in accounting


class FinishedJobRequest(NamedTuple):
    listing: JobRequest
    start_time: Optional[str]
    end_time: Optional[str]
    paths: Sequence[str]


class _Listings:
    def __init__(self, reader: readers.Reader) -> None:
        self._reader = reader

    @asking.asked_once
    def nodes(self) -> List[records.Node]:
        return self._reader.nodes(records.Query())

    @asking.asked_once
    def reservations(self) -> List[records.Reservation]:
        return self._reader.reservations()


def _with_others(explainer: explainer_contract.Explainer, query: records.Query) -> Iterator[records.Job]:
    """A job waits for others, so all are read. Only filters that the reader itself applies cost a second listing."""
    every_job = explainer.others.noting(
        explainer.reader.jobs(records.Query(detail=True, lean_states=records.PENDING_STATES))
    )
    if not (query.native or query.queues or query.accounts):
        return every_job
    collections.deque(every_job, maxlen=0)
    return explainer.reader.jobs(query)


def _listed_or_counted(reader: readers.Reader, query: records.Query) -> Iterator[records.Job]:
    """A job that was only counted has an id and a state, and that is `unknown` until it starts."""
    try:
        yield from reader.jobs(query._replace(lean_states=records.JOB_STATES))
    except errors.TooManyJobs as refusal:
        wanted = [state in query.states for state in (*records.PENDING_STATES, "unknown")]
        has_other_filters = any(query._replace(detail=False, states=()))
        if refusal.counted is None or has_other_filters or any(wanted) != all(wanted):
            raise
        yield from refusal.counted


def _ended(session: sessions.Session, query: records.Query, listed: Sequence[records.Job]) -> List[records.Job]:
    """Accounting knows most of a job that has ended. `listed` are those that the controller still has."""
    found: Dict[str, records.Job] = {}
    try:
        found = {job.id: job for job in finished_jobs.finished_jobs(session, query, None, None)}
    except errors.SchedulerError as error:
        if not listed:
            session.reader.notes.warn(f"Accounting could not be asked for the jobs that have ended: {error}")
    # The controller may be ahead of accounting.
    later = session.reader.detailed([job for job in listed if job.id not in found])
    return list(filter(job_listing.job_filter(query), [*found.values(), *later]))


def _matching(session: sessions.Session, request: JobRequest, jobs: Iterable[records.Job]) -> Iterator[records.Job]:
    reader, query = session.reader, request.query
    completed: List[records.Job] = []
    nodes = reader.nodes(records.Query()) if host_names.ambiguous_items(query.nodes) else ()
    matches, ids = job_listing.job_filter(query, (node.name for node in nodes)), job_ids.Selection(query.ids)
    queues: Set[str] = set()
    unfinished: Set[str] = set()
    for job in jobs:
        queues.update(job.queues)
        if matches(job):
            unfinished.update(ids.selecting(job) if query.ids else ())
            yield job
        elif query.ids and job.state != "completed":
            unfinished.update(ids.selecting(job))
        elif request.finds_ended and query.ids and ids.selecting(job):
            completed.append(job)
    listings.require_queues(reader, query.queues, queues)
    gone = [text for text in query.ids if text not in unfinished and job_ids.parse(text)]
    narrowed = query.native or query.queues or (query.states and records.ON_NODE_STATES.issuperset(query.states))
    if gone and request.finds_ended:
        ended = _ended(session, query._replace(ids=gone, states=()), completed)
        known = {text for job in ended for text in ids.selecting(job)}
        if not known.issuperset(gone):
            reader.notes.warn(f"Found no job {wording.listed([text for text in gone if text not in known])}.")
        yield from ended
    elif gone and not narrowed:
        reader.notes.warn(
            f"The scheduler lists no unfinished job {wording.listed(gone)}. "
            "If it has finished, `source: accounting` finds it."
        )


def _explained(
    explainer: explainer_contract.Explainer, jobs: List[records.Job], sees_all_jobs: bool
) -> List[Optional[records.Data]]:
    reader = explainer.reader
    late = _Listings(reader)
    around = waiting.Surroundings(
        now=reader.source.now,
        others=explainer.others,
        nodes=late.nodes,
        reservations=late.reservations,
        sees_all_jobs=sees_all_jobs,
    )
    explanations = why.Explanations(around)
    explainer.prepare([job for job in jobs if job.state in records.PENDING_STATES])
    return [
        explanations.record(job, explainer.obstacle(job)) if job.state in records.PENDING_STATES else None
        for job in jobs
    ]


def _explain_endings(session: sessions.Session, jobs: Sequence[records.Job], rows: Sequence[records.Data]) -> None:
    pairs = [(job, row) for job, row in zip(jobs, rows) if job.state == "completed"]
    found = session.explainer.endings([job for job, _row in pairs]) if pairs else []
    lost = [job.ended_at for (job, _row), ending in zip(pairs, found) if ending.cause == "node_failure"]
    outages = node_history.outages_at(session, list(filter(None, lost)))
    for (job, row), ending in zip(pairs, found):
        row["why"] = why_ended.record(job, ending, outages)


def _result(
    notes: asking.Notes,
    first: job_listing.FirstJobs,
    jobs: Iterable[records.Job],
    request: JobRequest,
    partial_view: bool,
) -> records.Data:
    if first.truncated and request.limit == USUAL_LIMIT and not request.brief:
        notes.warn(f"Only the first {USUAL_LIMIT} rows are listed. Add filters, or set `limit`.")
    rows = [job_listing.job_record(job, request.fields) for job in jobs]
    return {"jobs": rows, "counts": first.counts, "truncated": first.truncated, "partial_view": partial_view}


def list_jobs(session: sessions.Session, request: JobRequest) -> records.Data:
    reader, query = session.reader, request.query
    explainer = session.explainer if request.why else None
    listed = _with_others(explainer, query) if explainer else _listed_or_counted(reader, query)
    first = job_listing.FirstJobs(_matching(session, request, listed), request.limit)
    job_counts.warn_of_unknown_states(reader, first.unknown_states)
    partial_view = not listings.sees_all_jobs(reader)
    if partial_view:
        reader.notes.warn(reader.why_partial)
    listed_rows = [job for job in first.rows if not (request.finds_ended and job.state == "completed")]
    detailed = dict(zip(map(id, listed_rows), reader.detailed(listed_rows)))
    jobs = [detailed.get(id(job), job) for job in first.rows]
    result = _result(reader.notes, first, jobs, request, partial_view)
    for row, explanation in zip(result["jobs"], _explained(explainer, jobs, not partial_view) if explainer else ()):
        row["why"] = explanation
    _explain_endings(session, jobs if request.why else (), result["jobs"])
    return result


def list_finished_jobs(session: sessions.Session, request: FinishedJobRequest) -> records.Data:
    notes, query = session.reader.notes, request.listing.query
    ids = job_ids.Selection(query.ids)
    known: Set[str] = set()

    def noted(job: records.Job) -> records.Job:
        known.update(ids.selecting(job) if query.ids else ())
        return job

    found = finished_jobs.finished_jobs(session, query, request.start_time, request.end_time, request.paths)
    first = job_listing.FirstJobs(filter(job_listing.job_filter(query), map(noted, found)), request.listing.limit)
    missing = [text for text in query.ids if text not in known and job_ids.parse(text)]
    if missing and not (query.users or query.accounts):
        where = " in that window" if request.start_time or request.end_time else ""
        notes.warn(f"Accounting has no finished job {wording.listed(missing)}{where}.")
    result = _result(notes, first, first.rows, request.listing, notes.hides_finished_jobs)
    _explain_endings(session, first.rows if request.listing.why else (), result["jobs"])
    return result
