"""Grid Engine's answers as records: the calls behind the scheduler, queues, nodes and reservations."""

import contextlib
import re
from typing import Callable, Collection, Dict, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import PROBE_S, Probe, once
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import same_host
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    Controller,
    Data,
    Identity,
    Instance,
    JobLimit,
    Node,
    Query,
    Queue,
    Reservation,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import client, options
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.client import LISTING, NO_JOBS
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qhost, qping, qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.job_calls import JobCalls
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.listings import (
    FOR_DETAIL,
    FOR_INSTANCES,
    FOR_RUNNING,
    FOR_SUMMARY,
    FULL,
    GPUS,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import jobs, queues
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping.nodes import read_nodes
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import Call, narrowed

_SCHEDULER_CLIENT_ID = 1
_VERSION = re.compile(r"(?m)^(?:[A-Z/]*(?:GE|CS)\w*|\w[\w ]+ (?:Engine|Scheduler)) ([0-9]\S*)")


class GridEngineAdapter(JobCalls):
    def _summaries_call(self) -> Call:
        return self.qstat("queues.xml", "-g", "c", "-ext", *NO_JOBS)

    def _qping_call(self) -> Call:
        own = self.cell()
        return Call("qping.txt", ("qping", "-info", own.qmaster or "", own.port, "qmaster", "1"), limit_s=PROBE_S)

    def probe(self) -> Probe:
        if self.source.by_hand:
            return Probe(())
        qmaster, failure = self.cell().qmaster, None
        try:
            self.event_clients()
        except SchedulerError as error:
            failure = error
        return Probe([Controller(qmaster, failure is None)] if qmaster else [], failure)

    def prepare(self, needs: Collection[str]) -> None:
        wanted = set(needs)
        self._level = FOR_DETAIL if "usage" in wanted else FOR_SUMMARY if "jobs" in wanted else FOR_INSTANCES
        if self.source.recording and "jobs" in wanted:
            self._level = FOR_DETAIL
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
        clients = None if self.source.by_hand else self.event_clients()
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
            if self.source.by_hand and not troubles:
                raise
            info = {**qping.NO_ANSWER, "qping_error": str(error)}
        return {
            **info,
            "scheduler_thread": self._scheduler_lives(),
            "event_clients": None if self.source.by_hand else self.event_clients(),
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
            self._plan(FOR_SUMMARY)
        for option in ("show_resources", "explain"):
            options.chosen(query.native, option)  # a wrong value fails even where no instance is shown
        call = self._summaries_call()
        if self.source.lacks(call.name):
            summaries = self._listing(self._instances_call()).summaries if self.source.by_hand else []
            found = queues.read_queues(summaries, () if summaries else self._instances())
        else:
            summaries = qstat.read_listing(self.ask(call), may_be_empty=True).summaries  # as it is without queues
            if self.source.by_hand and not summaries:
                raise SchedulerError("parse", f"{call.name} has no queue summary. Save it with `qstat -g c -xml`.")
            found = queues.read_queues(summaries, self.optional("the queue instances", self._instances) or ())
        chosen = self._chosen(query)
        names = {each.queue for each in chosen or ()}
        return [queue for queue in found if chosen is None or queue.name in names]

    def _with_resources(self, names: Optional[List[str]]) -> List[qstat.QueueInstance]:
        words = ("-F", *([",".join(names)] if names else []), "-f", *NO_JOBS)
        call = self.qstat(narrowed("resources.xml", words), *words)
        if not self.source.lacks(call.name):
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
        self._plan(FOR_RUNNING)
        for row in self._listing(self._instances_call()).rows or ():
            on.setdefault(row.instance, {})[jobs.id_of(row)] = None
        names = options.chosen(query.native, "show_resources")
        shown = {each[:2]: each.resources for each in (self._with_resources(names) if names != [] else ())}
        explain = "".join(options.chosen(query.native, "explain") or ["aAcE"])
        chosen = self._chosen(query)
        blind = self.source.lacks(LISTING)  # recorded without jobs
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
            self._plan(FOR_RUNNING)
        hosts = self.optional("the hosts' settings", self.all_hosts)
        found = read_nodes(self._instances(), hosts or {}, self._reported("qhost.xml") if hosts is None else {})
        chosen = self._chosen(query)
        names = {each.host for each in chosen or ()}
        return [node for node in found if chosen is None or node.name in names]

    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        names = [name for name in names if re.fullmatch(r"\w[\w.-]*", name) and name not in ("global", "template")]
        if self.source.holds(client.HOST_NAMES.name) or self.source.by_hand or len(names) > 200:
            return self.nodes(Query())
        if not names:
            return []
        wanted = ",".join(f"*@{name}" for name in names)
        call = self.qstat(narrowed(client.INSTANCES, names), *FULL, *NO_JOBS, *GPUS, "-q", wanted)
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
