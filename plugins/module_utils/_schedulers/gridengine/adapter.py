"""Grid Engine's answers as records: which call serves what."""

import contextlib
import re
from typing import Callable, Collection, Dict, Iterable, Iterator, List, Optional, Sequence, Set, Tuple, Union

from ansible_collections.hpc.scheduler.plugins.module_utils._detail.selection import matcher
from ansible_collections.hpc.scheduler.plugins.module_utils._errors import InputError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._records import (
    ON_NODE_STATES,
    Controller,
    Data,
    Identity,
    Instance,
    Job,
    JobLimit,
    Node,
    Query,
    Queue,
    Reservation,
    Run,
    Window,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.adapter import PROBE_S, Probe, once
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    client,
    job_fields,
    jobs,
    options,
    qhost,
    qping,
    qstat,
    queues,
    reasons,
    usage,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.accounting import Record
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.client import (
    EVERYONE,
    LISTING,
    NO_JOBS,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.nodes import read_nodes
from ansible_collections.hpc.scheduler.plugins.module_utils._source.reply import Call, narrowed
from ansible_collections.hpc.scheduler.plugins.module_utils._source.source import Source
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.host_names import same_host

# How much of the jobs a task needs. Each level holds all that the one before it does.
_INSTANCES, _RUNNING, _SUMMARY, _DETAIL = range(4)
_FULL = ("-f", "-explain", "aAcE")
_GPUS = ("-F", ",".join(qstat.GPU_RESOURCES))
_EVERY_FIELD = ("-r", "-ext", "-urg", "-pri")
_SCHEDULER_CLIENT_ID = 1
_VERSION = re.compile(r"(?m)^(?:[A-Z/]*(?:GE|CS)\w*|\w[\w ]+ (?:Engine|Scheduler)) ([0-9]\S*)")


def _row_key(job: Job) -> Tuple[str, str]:
    """An array's pending tasks share their row however they are expanded."""
    return (job.id, "") if job.nodes else (job.array.job_id if job.array else job.id, job.native_state)


class GridEngineAdapter(client.Client):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._level = _DETAIL if source.recording else _INSTANCES
        self._listings: Dict[Tuple[str, ...], Union[qstat.Listing, SchedulerError]] = {}
        self._rows: Dict[Tuple[str, str], Sequence[qstat.Row]] = {}

    def _plan(self, level: int) -> None:
        self._level = max(self._level, level)

    def _instances_call(self) -> Call:
        resources = ("-F",) if self.source.recording else _GPUS
        running = (*EVERYONE, "-s", "rs") if self._level > _INSTANCES else NO_JOBS
        return self.qstat(LISTING if self.by_hand else client.INSTANCES, *_FULL, *running, *resources)

    def _jobs_call(self, states: str = "az") -> Call:
        """Not with -f: that makes qstat five times slower on pending jobs."""
        return self.qstat(LISTING, *(_EVERY_FIELD if self._level == _DETAIL else ("-r",)), *EVERYONE, "-s", states)

    def _listing(self, call: Call) -> qstat.Listing:
        key = (call.name,) if self.by_hand else tuple(call.argv)
        if key not in self._listings:
            try:
                self._listings[key] = qstat.read_listing(self.ask(call), self.by_hand or "-ext" in call.argv)
            except SchedulerError as error:
                self._listings[key] = error
        listing = self._listings[key]
        if isinstance(listing, SchedulerError):
            raise listing
        return listing

    def _any_instances(self) -> List[qstat.QueueInstance]:
        return self._listing(self._instances_call()).instances

    def _instances(self) -> List[qstat.QueueInstance]:
        if self.by_hand and not self._any_instances():
            raise SchedulerError("absent", f"{LISTING} lists no queue instances. Save it with `qstat -f -xml`.")
        return self._any_instances()

    def _all_jobs(self) -> qstat.Listing:
        try:
            return self._listing(self._jobs_call())
        except SchedulerError as error:
            if self.source.replaying or "exit code" not in str(error):
                raise
        return self._listing(self._jobs_call("a"))  # the newest Open Cluster Scheduler has no zombies

    def _job_rows(self, level: int) -> List[qstat.Row]:
        self._plan(level)
        if self._level < _SUMMARY and not self.source.replaying:
            return self._listing(self._instances_call()).rows or []
        listing = self._all_jobs()
        if listing.rows is None:
            raise SchedulerError("absent", f"{LISTING} lists no jobs. Save it with `qstat -xml -u '*'`.")
        if self.by_hand or listing.instances:
            return listing.rows
        return jobs.spread(listing.rows, self._listing(self._instances_call()).rows or ())

    def _summaries_call(self) -> Call:
        return self.qstat("queues.xml", "-g", "c", "-ext", *NO_JOBS)

    def _deferred_call(self) -> Call:
        return self.qstat("deferred.xml", *EVERYONE, "-s", "ha")

    def _qping_call(self) -> Call:
        own = self.cell()
        return Call("qping.txt", ("qping", "-info", own.qmaster or "", own.port, "qmaster", "1"), limit_s=PROBE_S)

    def probe(self) -> Probe:
        if self.by_hand:
            return Probe(())
        qmaster, failure = self.cell().qmaster, None
        try:
            self.event_clients()
        except SchedulerError as error:
            failure = error
        return Probe([Controller(qmaster, failure is None)] if qmaster else [], failure)

    def prepare(self, needs: Collection[str]) -> None:
        wanted = set(needs)
        self._level = _DETAIL if "usage" in wanted else _SUMMARY if "jobs" in wanted else _INSTANCES
        if self.source.recording and "jobs" in wanted:
            self._level = _DETAIL
        calls: Sequence[Tuple[Callable[[], Call], Sequence[str]]] = (
            (self._jobs_call, ("jobs", "usage")),
            (self._instances_call, ("diag", "queues", "nodes", "jobs", "usage")),
            (lambda: client.HOST_NAMES, ("nodes", "usage")),
            (self._deferred_call, ("jobs",)),
            (lambda: client.REASONS, ("jobs",)),
            (self._summaries_call, ("queues",)),
            (self._qping_call, ("diag",)),
            (lambda: client.CONFIG, ("config", "jobs", "usage")),
            (lambda: client.RESERVATIONS, ("reservations",)),
        )
        for make, sections in calls:
            with contextlib.suppress(SchedulerError):  # the section that needs it meets it again
                self.source.start([make()] if wanted.intersection(sections) else [])

    def _scheduler_lives(self) -> Optional[bool]:
        clients = None if self.by_hand else self.event_clients()
        if clients is not None:
            return any(each["id"] == _SCHEDULER_CLIENT_ID for each in clients)
        try:
            kinds = {thread["name"].rstrip("-0123456789") for thread in self._qping()["threads"]}
        except SchedulerError:
            return None
        return "scheduler" in kinds if "worker" in kinds else None

    def identity(self) -> Identity:
        version = _VERSION.search(self.optional("the version", lambda: self.source.run(client.VERSION).text()) or "")
        return Identity(version.group(1) if version else None, self.cell().name, False, self._scheduler_lives())

    @once
    def _qping(self) -> Data:
        if not self.source.replaying and not self.cell().qmaster:
            raise SchedulerError("config", "qping needs the cell's act_qmaster file. Set SGE_ROOT and SGE_CELL.")
        reply = self.ask(self._qping_call())
        return qping.read_info(reply.text(), reply.label)

    def diag(self) -> Data:
        troubles = self.optional("the queue instances", lambda: queues.troubles(self._instances()))
        try:
            info = {**self._qping(), "qping_error": None}
        except SchedulerError as error:
            if self.by_hand and not troubles:
                raise
            info = {**qping.NO_ANSWER, "qping_error": str(error)}
        return {
            **info,
            "scheduler_thread": self._scheduler_lives(),
            "event_clients": None if self.by_hand else self.event_clients(),
            **(troubles or dict.fromkeys(queues.troubles(()))),
        }

    def _chosen(self, query: Query) -> Optional[List[qstat.QueueInstance]]:
        """The instances that pass Grid Engine's own filters, or None where there are no filters."""
        words = options.arguments(query.native, *options.QUEUE_FILTERS)
        if not words and "skip_empty" not in query.native:
            return None
        key = ("selected", *words)
        if words and key not in self.answers:
            self.answers[key] = self.selected(words)
        return [
            each
            for each in self._instances()
            if (not words or f"{each.queue}@{each.host}" in self.answers[key])
            and (each.used or "skip_empty" not in query.native)
        ]

    def queues(self, query: Query) -> List[Queue]:
        if query.detail:
            self._plan(_SUMMARY)
        for option in ("show_resources", "explain"):
            options.chosen(query.native, option)  # a wrong value fails even where no instance is shown
        call = self._summaries_call()
        if self.lacks(call.name):
            summaries = self._listing(self._instances_call()).summaries if self.by_hand else []
            found = queues.read_queues(summaries, () if summaries else self._instances())
        else:
            summaries = qstat.read_listing(self.ask(call), may_be_empty=True).summaries  # as it is without queues
            if self.by_hand and not summaries:
                raise SchedulerError("parse", f"{call.name} has no queue summary. Save it with `qstat -g c -xml`.")
            found = queues.read_queues(summaries, self.optional("the queue instances", self._instances) or ())
        chosen = self._chosen(query)
        names = {each.queue for each in chosen or ()}
        return [queue for queue in found if chosen is None or queue.name in names]

    def _with_resources(self, names: Optional[List[str]]) -> List[qstat.QueueInstance]:
        words = ("-F", *([",".join(names)] if names else []), "-f", *NO_JOBS)
        call = self.qstat(narrowed("resources.xml", words), *words)
        if not self.lacks(call.name):
            return qstat.read_listing(self.ask(call)).instances
        instances = self._instances()
        if not any(each.resources for each in instances):
            raise InputError(f"The recording can't answer `show_resources`. Save {LISTING} with `qstat -F`.")
        return [
            each._replace(resources={key: each.resources[key] for key in each.resources if not names or key in names})
            for each in instances
        ]

    def instances(self, query: Query) -> List[Instance]:
        on: Dict[Optional[str], Dict[str, None]] = {}
        self._plan(_RUNNING)
        for row in self._listing(self._instances_call()).rows or ():
            on.setdefault(row.instance, {})[jobs.id_of(row)] = None
        names = options.chosen(query.native, "show_resources")
        shown = {each[:2]: each.resources for each in (self._with_resources(names) if names != [] else ())}
        explain = "".join(options.chosen(query.native, "explain") or ["aAcE"])
        chosen = self._chosen(query)
        blind = self.lacks(LISTING)  # recorded without jobs
        return [
            queues.instance_record(
                each, None if blind else list(on.get(f"{each.queue}@{each.host}", ())), explain, shown.get(each[:2])
            )
            for each in (self._instances() if chosen is None else chosen)
        ]

    def _reported(self, name: str, *words: str) -> Dict[str, Dict[str, str]]:
        call = Call(name, ("qhost", "-xml", *words))
        return self.optional("the hosts' load", lambda: qhost.load_values(self.ask(call))) or {}

    def nodes(self, query: Query) -> List[Node]:
        if query.detail:
            self._plan(_RUNNING)
        hosts = self.optional("the hosts' settings", self.all_hosts)
        found = read_nodes(self._instances(), hosts or {}, self._reported("qhost.xml") if hosts is None else {})
        chosen = self._chosen(query)
        names = {each.host for each in chosen or ()}
        return [node for node in found if chosen is None or node.name in names]

    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        names = [name for name in names if re.fullmatch(r"\w[\w.-]*", name) and name not in ("global", "template")]
        if self.source.holds(client.HOST_NAMES.name) or self.by_hand or len(names) > 200:
            return self.nodes(Query())
        if not names:
            return []
        wanted = ",".join(f"*@{name}" for name in names)
        call = self.qstat(narrowed(client.INSTANCES, names), *_FULL, *NO_JOBS, *_GPUS, "-q", wanted)
        reply = self.ask(call)
        try:
            instances = qstat.read_listing(reply).instances
        except SchedulerError:
            if reply.exit_code != 1 or reply.stderr.strip():  # that is how qstat says that no queue matches
                raise
            instances = []
        known = list(dict.fromkeys(each.host for each in instances))
        known += [name for name in names if not any(same_host(name, host) for host in known)]
        hosts = self.optional("the hosts' settings", lambda: self.exec_hosts(known, narrowed(client.HOSTS, names)))
        own = ",".join(dict.fromkeys(each.host for each in instances))
        reported = self._reported(narrowed("qhost.xml", names), "-h", own) if hosts is None and own else {}
        return read_nodes(instances, hosts or {}, reported)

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
        if self.by_hand and self.lacks(call.name):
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
        if not words or (not native and self.lacks(name)):
            return None
        states = () if "-s" in words else ("-s", "a")
        call = self.qstat(name, "-f", *_EVERY_FIELD, *EVERYONE, *states, *words)
        rows = qstat.read_listing(self.filtered(call), True).rows or []
        return [*rows, *(row for row in self._job_rows(_RUNNING) if row.section == "zombie" and states)]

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
        level = _DETAIL if query.detail else _RUNNING if only_placed else _SUMMARY
        if self._level < _SUMMARY and not only_placed:  # `prepare` has not started these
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
            complete = not self.by_hand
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

    def job_limit(self) -> Optional[JobLimit]:
        try:
            maximum = self.config()["max_jobs"]
        except SchedulerError:
            maximum = None
        return (
            None if maximum == 0 else JobLimit("max_jobs", maximum if isinstance(maximum, int) else None, False, False)
        )

    def reservations(self) -> List[Reservation]:
        def summaries(call: Call) -> List[Tuple[Data, List[str]]]:
            return [
                (
                    {child.tag: child.text for child in element},
                    [slots.get("queue_instance", "").partition("@")[2] for slots in element.iter("granted_slots")],
                )
                for element, _parent in qstat.blocks(self.ask(call), ("qrstat",), ("ar_summary",))
            ]

        listed = [fields for fields, _hosts in summaries(client.RESERVATIONS)]
        ids = ",".join(fields["id"] for fields in listed if str(fields.get("id")).isdecimal())
        call = Call("reservation-hosts.xml", ("qrstat", "-xml", "-ar", ids))
        granted = (self.optional("the reservations' hosts", lambda: summaries(call)) if ids else None) or []
        hosts = {fields.get("id"): list(dict.fromkeys(names)) for fields, names in granted}
        return [
            Reservation(
                fields.get("name") or fields.get("id") or "",
                hosts.get(fields.get("id")) or None,
                qstat.moment(fields.get("start_time")),
                qstat.moment(fields.get("end_time")),
                False,
            )
            for fields in listed
        ]

    def running_usage(self) -> Iterator[Run]:
        states = ("running", "suspended")
        running = [job for job in self.jobs(Query(detail=True, states=states)) if job.state in states]
        hosts = self.optional("the hosts' usage_scaling", self.all_hosts) or {}
        for job in self.detailed(running):
            yield usage.running_run(job, hosts, self.source.now)

    def _factors(self) -> Optional[usage.Hosts]:
        try:
            if not self.by_hand:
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
            names = self.source.about_host("names", lambda host: host.names()) or ()
            is_master = any(same_host(name, self.cell().qmaster or "") for name in names)
            if not (window.recent and settings and is_master and error.kind == "absent"):
                raise
