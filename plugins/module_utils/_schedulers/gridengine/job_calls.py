"""The calls behind jobs and their usage."""

import contextlib
import re
from typing import Collection, Dict, Iterable, Iterator, List, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import once
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import same_host
from ansible_collections.hpc.scheduler.plugins.module_utils._model.patterns import matcher
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    ON_NODE_STATES,
    Job,
    Query,
    Run,
    Window,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import client, options
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.client import EVERYONE, LISTING
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat, reasons
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats.accounting import Record
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.listings import (
    EVERY_FIELD,
    FOR_DETAIL,
    FOR_RUNNING,
    FOR_SUMMARY,
    Listings,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import (
    job_fields,
    jobs,
    usage,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import Call, narrowed
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source


def _row_key(job: Job) -> Tuple[str, str]:
    """An array's pending tasks share their row however they are expanded."""
    return (job.id, "") if job.nodes else (job.array.job_id if job.array else job.id, job.native_state)


class JobCalls(Listings):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._rows: Dict[Tuple[str, str], Sequence[qstat.Row]] = {}

    def _deferred_call(self) -> Call:
        return self.qstat("deferred.xml", *EVERYONE, "-s", "ha")

    @once
    def _reasons(self) -> Dict[str, reasons.Reason]:
        try:
            return reasons.read_reasons(self.ask(client.REASONS))
        except SchedulerError as error:
            if error.kind == "timeout":
                self.warnings.append(f"Could not read why jobs wait: {error}")
            return {}  # the call fails too where the scheduler thread is gone or keeps no messages

    @once
    def _deferred(self) -> Set[str]:
        call = self._deferred_call()
        if self.source.by_hand and self.source.lacks(call.name):
            return set()
        return {row.number for row in qstat.read_listing(self.ask(call)).rows or ()}

    def _queue_names(self, query: Query) -> List[str]:
        return sorted(filter(matcher(query.queues), {each.queue for each in self._any_instances()}))

    def _filtered_rows(self, query: Query) -> Optional[List[qstat.Row]]:
        """Only qstat knows which queues would suit a pending job."""
        words = options.arguments(query.native, *options.QUEUE_FILTERS, "native_states")
        native = bool(words)
        if query.queues:
            names = self._queue_names(query)
            words += ["-q", ",".join(names)] if names else []
        name = narrowed(LISTING, words)
        if not words or (not native and self.source.lacks(name)):
            return None
        states = () if "-s" in words else ("-s", "a")
        call = self.qstat(name, "-f", *EVERY_FIELD, *EVERYONE, *states, *words)
        rows = qstat.read_listing(self.filtered(call), True).rows or []
        return [*rows, *(row for row in self._job_rows(FOR_RUNNING) if row.section == "zombie" and states)]

    def _placed_jobs(self, placed: Dict[str, List[qstat.Row]], by_slot: bool) -> Iterator[Job]:
        dead = {each.host for each in self._any_instances() if "u" in each.letters}
        slots: Dict[str, List[qstat.Row]] = {}
        if by_slot:
            call = self.qstat("slots.xml", "-f", "-g", "t", *EVERYONE, "-s", "rs")
            slots = jobs.placed_rows(qstat.read_listing(self.filtered(call), True).rows or ())
        for job_id, rows in placed.items():
            job = jobs.placed_job(rows, dead)
            self._rows[_row_key(job)] = rows
            yield from jobs.single_slots(job, slots[job_id]) if job_id in slots else (job,)

    def jobs(self, query: Query) -> Iterator[Job]:
        expand = options.expanded(query.native)
        only_placed = bool(query.states) and ON_NODE_STATES.issuperset(query.states)
        level = FOR_DETAIL if query.detail else FOR_RUNNING if only_placed else FOR_SUMMARY
        if self._level < FOR_SUMMARY and not only_placed:  # `prepare` has not started these
            self._plan(level)
            self.source.start([self._jobs_call(), self._deferred_call(), client.REASONS])
        rows = self._job_rows(level)
        placed = jobs.placed_rows(rows)
        started = {each[0].number for each in placed.values()}
        filtered = self._filtered_rows(query)
        if filtered is not None:
            rows = filtered
            placed = {job_id: placed.get(job_id, own) for job_id, own in jobs.placed_rows(rows).items()}
        yield from self._placed_jobs(placed, "t" in expand)
        if not only_placed:
            complete = not self.source.by_hand
            backlog = jobs.Backlog(self._any_instances(), complete, self._deferred(), self._reasons(), started)
            suited = self._queue_names(query) if filtered and query.queues else []
            for row in rows:
                if row.section != "running":
                    job = backlog.job(row)
                    if suited and row.section == "pending" and set(suited).isdisjoint(job.queues):
                        job = job._replace(queues=(*job.queues, *suited))  # qstat -q has the last word
                    if query.detail:
                        self._rows[_row_key(job)] = (row,)
                    yield from jobs.single_tasks(job) if "d" in expand else (job,)
        if self.source.recording and not query.detail:
            self._record_details(rows)

    def _record_details(self, rows: Sequence[qstat.Row]) -> None:
        """Make the calls of `detailed`, so that a snapshot's recording serves job_info too."""
        numbers = {row.number for row in rows[:1]}
        self.optional("the jobs' details", lambda: self.details(numbers))
        self._latest_records(numbers)

    def _latest_records(self, job_ids: Collection[str]) -> Dict[str, List[Record]]:
        found: Dict[str, List[Record]] = {}
        with contextlib.suppress(SchedulerError):  # most submit hosts don't see the file, and the fields stay null
            for record in self.records(recent=True) if job_ids else ():
                if record.job_id in job_ids:
                    found.setdefault(record.job_id, []).append(record)
        return found

    def detailed(self, found: Sequence[Job]) -> List[Job]:
        pairs = [(job, self._rows[_row_key(job)]) for job in found]
        details = self.details({rows[0].number for job, rows in pairs if job.state != "completed"})
        tasks = ((job, job_fields.task_of(job, details.get(rows[0].number))) for job, rows in pairs)
        ended = {job.id for job, task in tasks if job.state == "completed" or (task and task.has_ended_sub_tasks)}
        records = self._latest_records(ended)
        return [
            job_fields.completed(job, rows, details.get(rows[0].number), records.get(job.id, ())) for job, rows in pairs
        ]

    def running_usage(self) -> Iterator[Run]:
        states = ("running", "suspended")
        running = [job for job in self.jobs(Query(detail=True, states=states)) if job.state in states]
        hosts = self.optional("the hosts' usage_scaling", self.all_hosts) or {}
        for job in self.detailed(running):
            yield usage.running_run(job, hosts, self.source.now)

    def _factors(self) -> Optional[usage.Hosts]:
        try:
            if not self.source.by_hand:
                self.event_clients()  # a stopped qmaster must not use up the time for reading the file
            return self.all_hosts()
        except SchedulerError as error:
            self.warnings.append(f"Scaled values are null, because the hosts' usage_scaling can't be read: {error}")
            return None

    def _windowed(self, records: Iterable[Record], window: Window) -> Iterator[Record]:
        for record in records:
            if record.ended_at:
                if self.covered_from_at is None or record.ended_at < self.covered_from_at:
                    self.covered_from_at = record.ended_at
                if window.start_at <= record.ended_at < window.end_at:
                    yield record

    def finished_usage(self, window: Window) -> Iterator[Run]:
        hosts = self._factors()
        settings = (None if hosts is None else self.optional("the configuration", self.config)) or {}
        if re.search(r"(?i)\baccounting=(false|0)", str(settings.get("reporting_params"))):
            raise SchedulerError(
                "config", "Accounting is off. Set accounting=true in reporting_params (`qconf -mconf`)."
            )
        try:
            yield from usage.finished_runs(self._windowed(self.records(window.paths, window.recent), window), hosts)
        except SchedulerError as error:
            # On the qmaster's host no file means that no job has ended since it was installed or rotated.
            names = self.source.host_names()
            is_master = any(same_host(name, self.cell().qmaster or "") for name in names)
            if not (window.recent and settings and is_master and error.kind == "absent"):
                raise
