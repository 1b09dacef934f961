# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""HTCondor's answers as records. A node is a machine, and a queue is a schedd."""

import contextlib
import functools
import itertools
from typing import Collection, Dict, Iterator, List, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, host_reader, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, host_names, job_ids, patterns, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import (
    clients,
    host,
    pool as htcondor_pool,
    rules,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.formats import ads, marks
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.mapping import (
    jobs as job_mapping,
    nodes as node_mapping,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_SLOTS = clients.listing("slots.json", ("condor_status",), node_mapping.ATTRIBUTES)
_ABSENT = clients.listing("absent.json", ("condor_status", "-absent"), node_mapping.ATTRIBUTES)
_CLOSED = clients.listing("closed.json", ("condor_status", "-constraint", "Start =?= false"), ["Name"])
_MOST_NUMBERS = 200


def constraint_for(numbers: Optional[Collection[str]]) -> Sequence[str]:
    """Narrows a listing to these jobs, if they are few."""
    if not numbers or len(numbers) > _MOST_NUMBERS:
        return ()
    return "-constraint", " || ".join(f"ClusterId == {int(number)}" for number in sorted(numbers))


class HtcondorReader(readers.Reader):
    repeats_ids = True

    def __init__(self, source: sources.Source) -> None:
        super().__init__(source, asking.Notes())
        self.client = clients.Client(source)
        self.pool = htcondor_pool.Pool(self.client)
        self._listed: Set[str] = set()

    def probe(self) -> readers.Probe:
        self.source.start([htcondor_pool.COLLECTORS, htcondor_pool.CONFIG])
        try:
            found = self.pool.collectors()
        except errors.SchedulerError as error:
            names = (self.notes.optional("the settings", self.pool.config) or {}).get("COLLECTOR_HOST", "")
            hosts = [name.partition(":")[0] for name in names.replace(",", " ").split()]
            return readers.Probe([records.Controller(name, False) for name in hosts], error)
        return readers.Probe([records.Controller(ad.text("machine") or "", True) for ad in found])

    def prepare(self, needs: Collection[str]) -> None:
        self.source.start([htcondor_pool.DAEMONS, *((_SLOTS, _ABSENT, _CLOSED) if "nodes" in needs else ())])
        if "jobs" in needs:
            with contextlib.suppress(errors.SchedulerError):  # the section that needs it meets it again
                self.source.start([self._jobs_call(each.name, records.Query()) for each in self.answering()[:2]])

    def host(self, node_name: Optional[str]) -> host_reader.HostReader:
        return host.HtcondorHost(self.source)

    @asking.asked_once
    def rules(self) -> rules.HtcondorRules:
        return rules.HtcondorRules(self.pool)

    def identity(self) -> records.Identity:
        first, negotiators = next(iter(self.pool.collectors()), ads.Ad()), self.pool.negotiators()
        is_untold = not negotiators and self.pool.has_just_started()
        silence = self.pool.silence()
        if silence:
            self.why_partial = self.more_rights = silence
        return records.Identity(
            version=node_mapping.version_of(first),
            cluster=(first.text("name") or "").partition("@")[0] or None,
            partial_view=bool(silence),
            scheduling=None if is_untold else any(not each.error for each in negotiators),
        )

    def config(self) -> records.Data:
        return {name: value or None for name, value in self.pool.config().items()}

    def diag(self) -> records.Data:
        def rows(daemons: Sequence[htcondor_pool.Daemon], keys: Dict[str, str]) -> List[records.Data]:
            return [
                {
                    "name": each.name,
                    "error": each.error and str(each.error),
                    **{key: each.ad.number(name) for key, name in {"started_at": "daemonstarttime", **keys}.items()},
                }
                for each in daemons
            ]

        collector, schedds = next(iter(self.pool.collectors()), ads.Ad()), self.pool.schedds()
        of_schedds = {
            "duty_cycle": "recentdaemoncoredutycycle",
            "shadows_running": "shadowsrunning",
            "max_jobs_running": "maxjobsrunning",
            "recent_shadow_exceptions": "recentjobsexitexception",
        }
        of_negotiators = {"last_cycle_at": "lastnegotiationcycleend0", "last_cycle_s": "lastnegotiationcycleduration0"}
        worst_first = sorted(
            schedds, key=lambda each: (not each.error, -(each.ad.number(of_schedds["duty_cycle"]) or 0))
        )
        return {
            "collector_started_at": self.pool.started_at(),
            "recent_updates": collector.whole("recentupdatestotal"),
            "recent_updates_lost": collector.whole("recentupdateslost"),
            "schedds": rows(worst_first, of_schedds),
            "negotiators": rows(self.pool.negotiators(), of_negotiators),
        }

    def queues(self, query: records.Query) -> List[records.Queue]:
        return [
            records.Queue(
                name=each.name,
                accepting=None if each.error else True,
                scheduling=None if each.error else True,
                default=each.name == self.pool.own_schedd(),
                has_unseen_jobs=bool(each.error),
                native={"host": each.host, "error": each.error and str(each.error)},
                settings={"MaxJobsRunning": each.ad.whole("maxjobsrunning")} if each.ad else None,
            )
            for each in self.pool.schedds()
        ]

    @asking.asked_once
    def _machines(self) -> Dict[str, List[ads.Ad]]:
        self.source.start([_SLOTS, _ABSENT, _CLOSED])
        machines = node_mapping.by_machine([*self.client.ads(_SLOTS), *self.client.ads(_ABSENT)])
        if not machines and self.pool.has_just_started():
            raise errors.SchedulerError("unreachable", "The collector has just started, and no node has reported yet.")
        return machines

    @asking.asked_once
    def _closed(self) -> Set[str]:
        return {ad.text("name") or "" for ad in self.client.ads(_CLOSED)}

    def nodes(self, query: records.Query) -> List[records.Node]:
        """One report may be lost, so a node is dead when it has missed two."""
        machines, queues = self._machines(), [each.name for each in self.pool.schedds()]
        stale_at = self.source.now - int(2.2 * self.pool.update_interval_s()) - 5
        return [node_mapping.node_of(name, own, self._closed(), queues, stale_at) for name, own in machines.items()]

    def ignores_drains(self, name: str) -> bool:
        """Whether the machine's START would take jobs in spite of node_state's mark."""
        starts = (slot.expression("start").lower() for slot in self._machines().get(name, ()))
        return any(marks.ATTRIBUTE.lower() not in start for start in starts)

    def reservations(self) -> List[records.Reservation]:
        return []

    def answering(self, query: Optional[records.Query] = None) -> List[htcondor_pool.Daemon]:
        """The schedds that may have the query's jobs. A job that is asked for by its id must not seem to be gone."""
        query = query or records.Query()
        servers = {job_ids.key_of(text).server for text in query.ids} or {None}
        due = [
            each
            for each in self.pool.schedds()
            if patterns.matcher(query.queues)(each.name)
            and any(not server or host_names.same_host(server, each.name.partition("@")[0]) for server in servers)
        ]
        for each in due:
            if each.error and (query.ids or all(other.error for other in due)):
                raise errors.SchedulerError(each.error.kind, f"The schedd {each.name} does not answer: {each.error}")
            if each.error:
                self.notes.warn(self.pool.silence() or "")
        if not self.pool.schedds() and self.pool.has_just_started():
            raise errors.SchedulerError(
                "unreachable", "The collector has just started, and no schedd has reported yet."
            )
        return [each for each in due if not each.error]

    def _jobs_call(self, schedd: str, query: records.Query) -> replies.Call:
        name, argv = replies.narrowed("jobs.json", [schedd]), ("condor_q", "-name", schedd, "-allusers")
        narrowed = constraint_for(job_ids.Selection(query.ids).numbers)
        call = clients.listing(
            name, (*argv, *narrowed), job_mapping.FOR_DETAIL if query.detail else job_mapping.FOR_SUMMARY
        )
        return call._replace(widest=clients.listing(name, argv, job_mapping.FOR_DETAIL).argv)

    def jobs(self, query: records.Query) -> Iterator[records.Job]:
        return job_ids.Selection(query.ids).on_one_server(self._jobs(query)) if query.ids else self._jobs(query)

    def _jobs(self, query: records.Query) -> Iterator[records.Job]:
        now = self.source.now
        for schedd in self.answering(query):
            argv = ("condor_q", "-name", schedd.name, "-allusers", "-factory")
            factories = clients.listing(
                replies.narrowed("factories.json", [schedd.name]), argv, job_mapping.FOR_FACTORIES
            )
            self.source.start([factories])
            self._listed.add(schedd.name)
            found = (
                job_mapping.job_of(ad, schedd.name, now) for ad in self.client.ads(self._jobs_call(schedd.name, query))
            )
            later = (job_mapping.unmaterialized(ad, schedd.name) for ad in self.client.ads(factories))
            for job in itertools.chain(found, filter(None, later)):
                yield job_mapping.with_detail(job, now) if query.detail else job

    def unmatchable(self, schedd: str, numbers: Collection[str]) -> List[str]:
        """The ids of those of these jobs that no slot would take, even if it were free."""
        name, argv = (
            replies.narrowed("unmatchable.json", [schedd]),
            ("condor_q", "-name", schedd, "-allusers", "-unmatchable"),
        )
        call = clients.listing(name, (*argv, *constraint_for(numbers)), ("ClusterId", "ProcId"))
        found = self.client.ads(call._replace(widest=clients.listing(name, argv, ("ClusterId", "ProcId")).argv))
        return [f"{ad.whole('clusterid')}.{ad.whole('procid')}.{schedd}" for ad in found]

    def ask_skipped(self) -> None:
        for schedd in self._listed:
            self.unmatchable(schedd, ())
        if self._listed:
            self.rules().concurrency_limit("")

    def last_end_at(self) -> Optional[int]:
        found = (
            self.notes.optional("the history", functools.partial(self._last_end_at, each.name))
            for each in self.answering()
        )
        return max(filter(None, found), default=None)

    def _last_end_at(self, schedd: str) -> Optional[int]:
        """Of a job that has run."""
        argv = ("condor_history", "-name", schedd, "-match", "1", "-scanlimit", "2000", "-constraint", "JobStatus == 4")
        call = clients.listing(
            replies.narrowed("last-end.json", [schedd]), argv, ["EnteredCurrentStatus"], clients.DAEMON_S
        )
        return max((ad.moment("enteredcurrentstatus") or 0 for ad in self.client.ads(call)), default=None)
