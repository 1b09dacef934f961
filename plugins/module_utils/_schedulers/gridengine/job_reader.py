# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The calls behind jobs and their details."""

from typing import Collection, Dict, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, patterns, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    accounting_files as gridengine_accounting_files,
    clients,
    listings as gridengine_listings,
    options,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import (
    job_details,
    qstat,
    reasons,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import job_fields, jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

REASONS = replies.Call("reasons.xml", ("qstat", "-xml", "-j"))

_MOST_IDS = 1000


def _row_key(job: records.Job) -> Tuple[str, str]:
    """An array's pending tasks share their row however they are expanded."""
    return (job.id, "") if job.nodes else (job.array.job_id if job.array else job.id, job.native_state)


class JobReader:
    def __init__(
        self,
        client: clients.Client,
        listings: gridengine_listings.Listings,
        accounting_files: gridengine_accounting_files.AccountingFiles,
    ) -> None:
        self._client = client
        self._listings = listings
        self._accounting_files = accounting_files
        self._rows: Dict[Tuple[str, str], Sequence[qstat.Row]] = {}
        self._skipped_details = False

    @asking.asked_once
    def _reasons(self) -> Dict[str, reasons.Reason]:
        try:
            return reasons.read_reasons(self._client.ask(REASONS))
        except errors.SchedulerError as error:
            if error.kind == "timeout":
                self._client.notes.warn(f"Could not read why jobs wait: {error}")
            return {}  # the call fails too where the scheduler thread is gone or keeps no messages

    def _queue_names(self, query: records.Query) -> List[str]:
        return sorted(
            filter(patterns.matcher(query.queues), {each.queue for each in self._listings.by_instance().instances})
        )

    def _filtered_rows(self, query: records.Query) -> Optional[List[qstat.Row]]:
        """Only qstat knows which queues would suit a pending job."""
        filters = options.arguments(query.native, *options.QUEUE_FILTERS, "native_states")
        native = bool(filters)
        if query.queues:
            names = self._queue_names(query)
            filters += ["-q", ",".join(names)] if names else []
        if not filters:
            return None
        states = () if "-s" in filters else ("-s", "a")
        call = self._client.qstat(
            replies.narrowed(gridengine_listings.LISTING, filters),
            "-f",
            *gridengine_listings.EVERY_FIELD,
            *clients.EVERYONE,
            *states,
            *filters,
        )
        # Without Grid Engine's own filters, the neutral ones are the next best answer.
        reply = self._client.filtered(call) if native else asking.unless_absent(lambda: self._client.filtered(call))
        if reply is None:
            return None
        rows = qstat.read_listing(reply, True).rows or []
        return [
            *rows,
            *(
                row
                for row in self._listings.job_rows(gridengine_listings.FOR_RUNNING)
                if row.section == "zombie" and states
            ),
        ]

    def _placed_jobs(self, placed: Dict[str, List[qstat.Row]], by_slot: bool) -> Iterator[records.Job]:
        dead = {each.host for each in self._listings.by_instance().instances if "u" in each.letters}
        slots: Dict[str, List[qstat.Row]] = {}
        if by_slot:
            call = self._client.qstat("slots.xml", "-f", "-g", "t", *clients.EVERYONE, "-s", "rs")
            slots = jobs.placed_rows(qstat.read_listing(self._client.filtered(call), True).rows or ())
        for job_id, rows in placed.items():
            job = jobs.placed_job(rows, dead)
            self._rows[_row_key(job)] = rows
            yield from jobs.single_slots(job, slots[job_id]) if job_id in slots else (job,)

    def jobs(self, query: records.Query) -> Iterator[records.Job]:
        """Only the details tell a job's account."""
        return iter(self.detailed(list(self._listed(query)))) if query.accounts else self._listed(query)

    def _listed(self, query: records.Query) -> Iterator[records.Job]:
        expand = options.expanded(query.native)
        only_placed = bool(query.states) and records.ON_NODE_STATES.issuperset(query.states)
        level = (
            gridengine_listings.FOR_DETAIL
            if query.detail
            else gridengine_listings.FOR_RUNNING
            if only_placed
            else gridengine_listings.FOR_SUMMARY
        )
        # `prepare` has not started these
        if self._listings.level < gridengine_listings.FOR_SUMMARY and not only_placed:
            self._listings.plan(level)
            self._client.source.start([self._listings.jobs_call(), self._listings.deferred_call(), REASONS])
        rows = self._listings.job_rows(level)
        placed = jobs.placed_rows(rows)
        started = [each[0] for each in placed.values()]
        filtered = self._filtered_rows(query)
        if filtered is not None:
            rows = filtered
            placed = {job_id: placed.get(job_id, own) for job_id, own in jobs.placed_rows(rows).items()}
        yield from self._placed_jobs(placed, "t" in expand)
        if not only_placed:
            instances, complete = (
                gridengine_listings.of_users(self._listings.by_instance().instances),
                self._listings.has_every_instance,
            )
            backlog = jobs.Backlog(instances, complete, self._listings.deferred(), self._reasons(), started)
            suited = self._queue_names(query) if filtered and query.queues else []
            for row in rows:
                if row.section != "running":
                    job = backlog.job(row)
                    if suited and row.section == "pending" and set(suited).isdisjoint(job.queues):
                        job = job._replace(queues=(*job.queues, *suited))  # qstat -q has the last word
                    if query.detail:
                        self._rows[_row_key(job)] = (row,)
                    yield from jobs.single_tasks(job) if "d" in expand else (job,)
        self._skipped_details = not query.detail

    def ask_skipped(self) -> None:
        if self._skipped_details:
            numbers = {row.number for row in self._listings.job_rows(gridengine_listings.FOR_SUMMARY)[:1]}
            self._accounting_files.latest_of(numbers)
            self._details(numbers)

    def _details(self, numbers: Collection[str]) -> Dict[str, job_details.Details]:
        if not numbers:
            return {}
        widest = ("qstat", "-xml", "-j", "*")
        argv = widest if len(numbers) > _MOST_IDS else (*widest[:-1], ",".join(sorted(numbers)))
        call = replies.Call("jobs.xml", argv, job_details.without_secrets, widest=widest)
        try:
            return asking.unless_absent(lambda: job_details.read_details(self._client.ask(call), numbers)) or {}
        except errors.SchedulerError as error:
            if error.kind != "parse":
                raise
            self._client.notes.warn(f"Could not read the jobs' details: {error}")
            return {}

    def detailed(self, found: Sequence[records.Job]) -> List[records.Job]:
        pairs = [(job, self._rows[_row_key(job)]) for job in found]
        details = self._details({rows[0].number for job, rows in pairs if job.state != "completed"})
        tasks = ((job, job_fields.task_of(job, details.get(rows[0].number))) for job, rows in pairs)
        ended = {job.id for job, task in tasks if job.state == "completed" or (task and task.has_ended_sub_tasks)}
        accounted = self._accounting_files.latest_of(ended)
        return [
            job_fields.completed(job, rows, details.get(rows[0].number), accounted.get(job.id, ()))
            for job, rows in pairs
        ]
