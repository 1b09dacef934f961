"""What Torque and OpenPBS answer alike."""

import abc
import os
import re
from typing import Callable, Collection, Dict, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import (
    Adapter,
    Fault,
    Probe,
    if_recorded,
    once,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    Controller,
    Data,
    Identity,
    Job,
    Node,
    Query,
    Queue,
    Run,
    Window,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import accounting, stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.stanzas import Fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.streams import scrub_log
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import server
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.jobs import Dialect, read_jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.nodes import Membership
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import epoch
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.host import Host
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import MIB, Call, Reply, narrowed
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import texts

Records = Iterator[Tuple[str, Fields]]

_RECENT_BYTES = 4 * MIB
_NO_NODES = re.compile(r"has no node list|Unknown node|cannot locate specified node")
_FAILED_ANYWAY = re.compile(r"cannot connect to server|not configured to maintain job history")


class PbsAdapter(Adapter):
    faults = (
        Fault(r"trqauthd", "auth", "Start trqauthd on this host."),
        Fault(r"pbs_iff|[Mm]unge|[Aa]uthenticat|Invalid credential", "auth", "Check pbs_iff's setuid bit, or munged."),
        Fault(r"pbsconf error|No default server|[Uu]nknown [Hh]ost\.|resolve", "config", "Check the server's name."),
        Fault(r"Unauthorized|No Permission|host not allowed", "permission", "Ask from a host in acl_hosts."),
        Fault(r"Communication failure|Unable to get connection", "timeout", "pbs_server is stopped or overloaded."),
        Fault(r"cannot connect to server", "unreachable", "Check that pbs_server runs."),
        Fault(r"Connection refused|End of File", "unreachable", "Check that pbs_server runs."),
        Fault(r"^usage:", "config", "This release lacks an option. Save its output by hand, and use `replay`."),
    )

    dialect: Dialect
    server_call: Call
    queues_call: Call

    @abc.abstractmethod
    def calls(self, need: str) -> Sequence[Call]:
        """Those behind a section, but for the server's and the queues'."""

    @abc.abstractmethod
    def listing(self, query: Query) -> Records: ...

    @abc.abstractmethod
    def home(self, host: Host) -> str: ...

    def ask(self, call: Call) -> Reply:
        def check(reply: Reply) -> None:
            lines = [line for line in reply.stderr.splitlines() if line.strip()]
            nothing = any(map(_NO_NODES.search, lines)) and not any(
                re.search(r"pbsnodes:|^Node: ", line) and not _NO_NODES.search(line) for line in lines
            )
            if (reply.exit_code and not nothing) or _FAILED_ANYWAY.search(reply.stderr):
                raise self.failure(reply)

        return self.source.run(call).checked(check)

    @once
    def _server(self) -> Tuple[str, Fields]:
        reply = self.ask(self.server_call)
        for name, fields in stanzas.stanzas(reply, stanzas.SERVER):
            if "server_state" in fields:
                return name, fields
        raise stanzas.no_records(reply, "server", "")

    def server(self) -> Fields:
        return self._server()[1]

    def _server_host(self) -> str:
        return self.server().get("server_host") or self._server()[0].partition(":")[0]

    def probe(self) -> Probe:
        if self.source.by_hand and not self.source.holds(self.server_call.name):
            return Probe(())  # filled by hand: the output is itself the proof of an answer
        try:
            return Probe([Controller(self._server_host(), True)])
        except SchedulerError as error:
            hosts = re.findall(r"cannot connect to server ([\w.-]*\w)", str(error))
            return Probe([Controller(host, False if error.kind == "unreachable" else None) for host in hosts], error)

    def prepare(self, needs: Collection[str]) -> None:
        queues = [self.queues_call] if {"queues", "nodes"} & set(needs) else []
        self.source.start([*(call for need in sorted(needs) for call in self.calls(need)), *queues])

    def _counted(self) -> int:
        return sum(server.state_count(self.server().get("state_count")).values())

    @once
    def hides_jobs(self) -> Optional[bool]:
        fields, user = if_recorded(self.server), self.source.user()
        if fields is None:
            return None
        if server.is_set(fields, "query_other_jobs") or fields.get("total_jobs") == "0":
            return False
        if user is not None:
            return not server.is_privileged(fields, self._server_host(), user, self.source.host_names())
        # Nothing tells who saved these files, but the server's counts cover everybody. OpenPBS counts parents too.
        try:
            listed, arrays = 0, set()
            for job in read_jobs(self.dialect, self.listing(Query()), False, []):
                listed += job.task_count * (job.native_state not in ("F", "M", "X"))
                arrays.add(job.array and job.array.job_id)
        except SchedulerError:
            return None
        return listed + len(arrays - {None}) * ("Begun" in fields.get("state_count", "")) < self._counted()

    def is_scheduling(self) -> bool:
        return server.is_set(self.server(), "scheduling")

    def identity(self) -> Identity:
        fields = if_recorded(self.server)
        if fields is None:
            return Identity()
        scheduling = self.is_scheduling() and not fields["server_state"].startswith("Terminating")
        return Identity(fields.get("pbs_version"), self._server()[0], self.hides_jobs(), scheduling)

    def config(self) -> Data:
        return server.settings(self.server())

    @once
    def _queues(self) -> Dict[str, Fields]:
        return dict(stanzas.stanzas(self.ask(self.queues_call), stanzas.QUEUES))

    def queues(self, query: Query) -> List[Queue]:
        own = if_recorded(self.server)
        return [server.queue(name, fields, own, query.detail) for name, fields in self._queues().items()]

    def read_nodes(self, records: Records, read: Callable[[str, Fields], Node], query: Query) -> List[Node]:
        found = dict(records)
        if not found:
            return []
        queues = self._queues() if query.queues else self.optional("which queues the nodes serve", self._queues)
        membership = Membership(queues or {})
        return [read(name, fields)._replace(queues=membership.of(name, fields)) for name, fields in found.items()]

    def jobs(self, query: Query) -> Iterator[Job]:
        listed = False
        for job in read_jobs(self.dialect, self.listing(query), query.detail, self.warnings):
            listed = True
            yield job
        if not listed and self.source.by_hand and self.hides_jobs() is False and self._counted() > 0:
            raise SchedulerError("parse", "The job listing is empty, but server.txt counts jobs. Save both again.")

    def running_usage(self) -> Iterator[Run]:
        active = ("running", "suspended")
        for job_id, fields in self.listing(Query(detail=True, states=active)):
            if self.dialect.states.get(fields["job_state"]) in active and "[]" not in job_id:
                started_at = epoch(fields.get("stime") or fields.get("start_time"))
                # A file's own time and zone are too uncertain to bill by.
                elapsed_s = max(0, self.source.now - started_at) if started_at and not self.source.by_hand else None
                user = fields.get("euser") or fields.get("Job_Owner", "").rsplit("@", 1)[0] or None
                owner = (user, fields.get("Account_Name"), fields.get("project"))
                yield accounting.run_of(job_id, owner, fields, (started_at, None, elapsed_s))

    def _matches(self, pattern: str) -> List[str]:
        found = self.source.about_host_as(f"files {pattern}", lambda host: host.glob(pattern), texts)
        if found is None:
            raise SchedulerError("absent", f"The recording has no accounting logs from {pattern}.")
        return [os.path.normpath(path) for path in found]

    def _daily_logs(self, optional: bool) -> List[str]:
        folder = os.path.join(str(self.source.about_host("home", self.home) or "PBS_HOME"), "server_priv/accounting")
        logs = [path for path in self._matches(os.path.join(folder, "[0-9]*")) if accounting.day_of(path)]
        if not logs:
            try:  # a glob can't tell a missing folder from a forbidden one
                self.source.read(
                    "accounting-today", os.path.join(folder, accounting.log_name(self.source.now)), scrub=scrub_log
                ).text()
            except SchedulerError as error:
                if error.kind != "absent":
                    raise
            if not optional:
                advice = "Run this on the server's host as root, or name the logs in `accounting_paths`."
                raise SchedulerError("absent", f"There are no accounting logs in {folder}. {advice}")
        return logs

    def _logs(self, window: Window) -> Iterator[Reply]:
        if self.source.by_hand:
            if window.paths:
                raise InputError("A folder filled by hand holds its logs in `accounting`. Remove `accounting_paths`.")
            yield self.source.read("accounting", "accounting")
            return
        paths = self._daily_logs(optional=bool(window.paths))
        if window.recent:
            yield self.source.read("accounting-recent", paths[-1], _RECENT_BYTES, scrub_log)
            return
        for pattern in window.paths:
            matches = self._matches(pattern)
            if not matches:
                raise SchedulerError("absent", f"{pattern} in `accounting_paths` matches no file that this user sees.")
            paths.extend(matches)
        # A day that is there twice, plain and packed or live and archived, counts once.
        logs: Dict[object, str] = {}
        for path in paths:
            logs.setdefault(accounting.day_of(path) or re.sub(r"\.gz$", "", path), path)
        ordered = sorted(logs.values(), key=lambda path: accounting.day_of(path) or 0)
        oldest = next(filter(accounting.day_of, ordered), ordered[0])
        if not accounting.may_hold(oldest, window):
            self.covered_from_at = accounting.day_of(oldest)
        for path in ordered:
            if accounting.may_hold(path, window):
                yield self.source.read(narrowed("accounting", [path]), path, scrub=scrub_log)

    def finished_usage(self, window: Window) -> Iterator[Run]:
        return accounting.read_runs(self.dialect, self._logs(window), self.skip_malformed)
