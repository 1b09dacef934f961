# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Grid Engine's answers as records, put together from the qmaster's, the listings, the jobs and accounting."""

import contextlib
import functools
import re
from typing import Callable, Collection, Dict, Iterator, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, host_reader, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, host_names, records, windows
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    accounting_files as gridengine_accounting_files,
    clients,
    host as gridengine_host,
    job_reader,
    listings as gridengine_listings,
    options,
    qmaster,
    queue_settings,
    rules as gridengine_rules,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import (
    marks,
    qhost,
    qping,
    qrstat,
    qstat,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import (
    jobs,
    nodes as node_mapping,
    queues,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_RESERVATIONS = replies.Call("reservations.xml", ("qrstat", "-xml", "-u", "*"))
_MOST_NAMED = 200


class GridEngineReader(readers.Reader):
    def __init__(
        self,
        client: clients.Client,
        master: qmaster.Qmaster,
        listings: gridengine_listings.Listings,
        accounting_files: gridengine_accounting_files.AccountingFiles,
    ) -> None:
        super().__init__(client.source, client.notes)
        self.client = client
        self.qmaster = master
        self._listings = listings
        self.accounting_files = accounting_files
        self._jobs = job_reader.JobReader(client, listings, accounting_files)
        self._selected = functools.lru_cache(maxsize=None)(client.selected)

    def probe(self) -> readers.Probe:
        return self.qmaster.probe()

    def prepare(self, needs: Collection[str]) -> None:
        wanted, listings = set(needs), self._listings
        listings.plan(
            gridengine_listings.FOR_DETAIL
            if "usage" in wanted
            else gridengine_listings.FOR_SUMMARY
            if "jobs" in wanted
            else gridengine_listings.FOR_INSTANCES
        )
        calls: Sequence[Tuple[Callable[[], replies.Call], Sequence[str]]] = (
            (listings.jobs_call, ("jobs", "usage")),
            (listings.instances_call, ("diag", "queues", "nodes", "jobs", "usage")),
            (lambda: qmaster.HOST_NAMES, ("nodes", "usage")),
            (listings.deferred_call, ("jobs",)),
            (lambda: job_reader.REASONS, ("jobs",)),
            (listings.summaries_call, ("queues",)),
            (self.qmaster.qping_call, ("diag",)),
            (lambda: qmaster.CONFIG, ("config", "jobs", "usage")),
            (lambda: _RESERVATIONS, ("reservations",)),
        )
        for make, sections in calls:
            with contextlib.suppress(errors.SchedulerError):  # the section that needs it meets it again
                self.source.start([make()] if wanted.intersection(sections) else [])

    @asking.asked_once
    def rules(self) -> gridengine_rules.GridEngineRules:
        return gridengine_rules.GridEngineRules(self.client, self.qmaster, self._listings)

    def host(self, node_name: Optional[str]) -> host_reader.HostReader:
        return gridengine_host.GridEngineHost(self.client, self.qmaster)

    def identity(self) -> records.Identity:
        return records.Identity(
            version=self.qmaster.version(),
            cluster=self.client.cell().name,
            partial_view=False,
            scheduling=self.qmaster.scheduler_lives(),
        )

    def config(self) -> records.Data:
        return self.qmaster.config()

    def diag(self) -> records.Data:
        troubles = self.notes.optional("the queue instances", lambda: queues.troubles(self._listings.instances()))
        try:
            info = {**self.qmaster.status(), "qping_error": None}
        except errors.SchedulerError as error:
            info = {**qping.NO_ANSWER, "qping_error": str(error)}
        return {
            **info,
            "scheduler_thread": self.qmaster.scheduler_lives(),
            "event_clients": self.qmaster.event_clients(),
            **(troubles or dict.fromkeys(queues.troubles(()))),
        }

    def _chosen(self, query: records.Query) -> Optional[List[qstat.QueueInstance]]:
        """The instances that pass Grid Engine's own filters, or None where there are no filters."""
        filters = tuple(options.arguments(query.native, *options.QUEUE_FILTERS))
        if not filters and "skip_empty" not in query.native:
            return None
        selected = self._selected(filters) if filters else None
        return [
            each
            for each in self._listings.instances()
            if (selected is None or f"{each.queue}@{each.host}" in selected)
            and (each.used or "skip_empty" not in query.native)
        ]

    def queues(self, query: records.Query) -> List[records.Queue]:
        if query.detail:
            self._listings.plan(gridengine_listings.FOR_SUMMARY)
        for option in ("show_resources", "explain"):
            options.chosen(query.native, option)  # a wrong value fails even where no instance is shown
        summaries = asking.unless_absent(self._listings.summaries)
        if summaries is None:
            found = queues.read_queues((), self._listings.instances())
        else:
            instances = self.notes.optional("the queue instances", self._listings.instances)
            found = queues.read_queues(summaries, instances or ())
        chosen = self._chosen(query)
        names = {each.queue for each in chosen or ()}
        return [queue for queue in found if chosen is None or queue.name in names]

    def settings_of(self, found: Sequence[records.Queue]) -> Mapping[str, Mapping[str, str]]:
        names = sorted(queue.name for queue in found)
        ask = functools.partial(asking.unless_absent, lambda: queue_settings.read(self.client, names))
        return self.notes.optional("the queues' settings", ask) or {}

    def refusals(self, members: Mapping[str, Sequence[records.Node]]) -> Dict[str, str]:
        causes = {
            name: "its hosts allow 0 slots in complex_values"
            for name, nodes in members.items()
            if nodes and all(node.slots == 0 for node in nodes)
        }
        serving = [each for each in self._listings.instances() if each.total]
        with_batch = {each.queue for each in serving if "B" in (each.type or "B")}
        causes = {each.queue: causes[each.queue] for each in serving if each.queue in causes}
        return {**causes, **{each.queue: "its qtype lacks BATCH" for each in serving if each.queue not in with_batch}}

    def _with_resources(self, names: Optional[List[str]]) -> List[qstat.QueueInstance]:
        arguments = ("-F", *([",".join(names)] if names else []), "-f", *clients.NO_JOBS)
        call = self.client.qstat(replies.narrowed("resources.xml", arguments), *arguments)
        listing = asking.unless_absent(lambda: qstat.read_listing(self.client.ask(call)))
        if listing:
            return listing.instances
        instances = self._listings.instances()
        if not any(each.resources for each in instances):
            raise errors.InputError(
                f"The recording can't answer `show_resources`. Save {gridengine_listings.LISTING} with `qstat -F`."
            )
        return [
            each._replace(resources={key: each.resources[key] for key in each.resources if not names or key in names})
            for each in instances
        ]

    def instances(self, query: records.Query) -> List[records.Instance]:
        self._listings.plan(gridengine_listings.FOR_RUNNING)
        listing = self._listings.by_instance()
        on: Dict[Optional[str], Dict[str, None]] = {}
        for row in listing.rows or ():
            on.setdefault(row.instance, {})[jobs.id_of(row)] = None
        names = options.chosen(query.native, "show_resources")
        shown = {each[:2]: each.resources for each in (self._with_resources(names) if names != [] else ())}
        explain = "".join(options.chosen(query.native, "explain") or ["aAcE"])
        chosen = self._chosen(query)
        return [
            queues.instance_record(
                each,
                list(on.get(f"{each.queue}@{each.host}", ())) if listing.has_running_jobs else None,
                explain,
                shown.get(each[:2]),
            )
            for each in (self._listings.instances() if chosen is None else chosen)
        ]

    def _reported(self, name: str, *arguments: str) -> Dict[str, Dict[str, str]]:
        call = replies.Call(name, ("qhost", "-xml", *arguments))
        return self.notes.optional("the hosts' load", lambda: qhost.load_values(self.client.ask(call))) or {}

    def nodes(self, query: records.Query) -> List[records.Node]:
        if query.detail:
            self._listings.plan(gridengine_listings.FOR_RUNNING)
        hosts = self.notes.optional("the hosts' settings", self.qmaster.all_hosts)
        reported = self._reported("qhost.xml") if hosts is None else {}
        found = node_mapping.read_nodes(self._listings.instances(), hosts or {}, reported)
        chosen = self._chosen(query)
        names = {each.host for each in chosen or ()}
        return [node for node in found if chosen is None or node.name in names]

    def _nodes_on(self, names: Sequence[str]) -> List[records.Node]:
        instances = self._listings.instances_on(names)
        known = list(dict.fromkeys(each.host for each in instances))
        own = ",".join(known)
        known += [name for name in names if not host_names.is_among(name, known)]
        hosts = self.notes.optional(
            "the hosts' settings", lambda: self.qmaster.exec_hosts(known, replies.narrowed(qmaster.HOSTS, names))
        )
        reported = self._reported(replies.narrowed("qhost.xml", names), "-h", own) if hosts is None and own else {}
        return node_mapping.read_nodes(instances, hosts or {}, reported)

    def named_nodes(self, names: Sequence[str]) -> List[records.Node]:
        names = [name for name in names if re.fullmatch(r"\w[\w.-]*", name) and name not in ("global", "template")]
        if len(names) > _MOST_NAMED:
            return self.nodes(records.Query())
        return asking.or_next_best(lambda: self._nodes_on(names), lambda: self.nodes(records.Query())) if names else []

    def jobs(self, query: records.Query) -> Iterator[records.Job]:
        return self._jobs.jobs(query)

    def detailed(self, found: Sequence[records.Job]) -> List[records.Job]:
        return self._jobs.detailed(found)

    def last_end_at(self) -> Optional[int]:
        try:
            return (
                max((record.ended_at or 0 for record in self.accounting_files.records(recent=True)), default=0) or None
            )
        except errors.SchedulerError:  # most submit hosts don't see the file
            return None

    def ask_skipped(self) -> None:
        self._jobs.ask_skipped()

    def job_limit(self, census: records.JobCensus) -> Optional[records.JobLimit]:
        try:
            maximum = self.config()["max_jobs"]
        except errors.SchedulerError:
            maximum = None
        if maximum == 0:
            return None
        known = maximum if isinstance(maximum, int) else None
        return records.JobLimit(setting="max_jobs", maximum=known, used=census.unfinished_submissions)

    def _windows(self) -> List[records.Reservation]:
        """A window's own queue has its hosts and its times."""
        if not any(each.queue.startswith(windows.PREFIX) for each in self._listings.by_instance().instances):
            return []
        found: Dict[Tuple[str, Tuple[int, int]], List[str]] = {}
        for each in self._with_resources([marks.WINDOW_COMPLEX]):
            times = marks.read_window(each.resources.get(marks.WINDOW_COMPLEX, ("", ""))[1])
            if times and each.queue.startswith(windows.PREFIX):
                found.setdefault((each.queue, times), []).append(each.host)
        return [
            records.Reservation(queue[len(windows.PREFIX) :], hosts, *times, maintenance=True, key=queue)
            for (queue, times), hosts in found.items()
        ]

    def reservations(self) -> List[records.Reservation]:
        found = qrstat.read_reservations(self.client.ask(_RESERVATIONS))
        ids = ",".join(each.id for each in found if each.id.isdecimal())
        call = replies.Call("reservation-hosts.xml", ("qrstat", "-xml", "-ar", ids))

        def granted() -> Dict[str, List[str]]:
            return {each.id: each.hosts for each in qrstat.read_reservations(self.client.ask(call))} if ids else {}

        hosts = self.notes.optional("the reservations' hosts", granted) or {}
        return (asking.unless_absent(self._windows) or []) + [
            records.Reservation(
                name=each.name or each.id,
                nodes=hosts.get(each.id) or None,
                starts_at=each.starts_at,
                ends_at=each.ends_at,
                maintenance=False,
                key=each.id,
            )
            for each in found
        ]
