"""The answers of Torque or OpenPBS as records, from whichever dialect it is handed."""

import re
from typing import Collection, Dict, Iterator, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import (
    asked_once,
    or_next_best,
    unless_absent,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Probe, Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import CommandFailed, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    Controller,
    Data,
    Identity,
    Job,
    JobCensus,
    JobLimit,
    Node,
    Query,
    Queue,
    Reservation,
    Run,
    Window,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.accounting_files import AccountingFiles
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects.dialect import Dialect, Records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import accounting, stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.stanzas import Fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import server
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.jobs import read_jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping.nodes import Membership
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import epoch


class PbsReader(Reader):
    def __init__(self, dialect: Dialect, accounting_files: AccountingFiles) -> None:
        super().__init__(dialect.client.source, dialect.client.notes)
        self._dialect = dialect
        self._accounting_files = accounting_files

    def _server_host(self) -> str:
        name, fields = self._dialect.named_server()
        return fields.get("server_host") or name.partition(":")[0]

    def probe(self) -> Probe:
        try:
            return Probe([Controller(self._server_host(), True)])
        except CommandFailed as error:
            hosts = re.findall(r"cannot connect to server ([\w.-]*\w)", error.complaint)
            return Probe([Controller(host, False if error.kind == "unreachable" else None) for host in hosts], error)
        except SchedulerError as error:
            return Probe((), error)

    def prepare(self, needs: Collection[str]) -> None:
        queues = [self._dialect.queues_call] if {"queues", "nodes"} & set(needs) else []
        self.source.start([*(call for need in sorted(needs) for call in self._dialect.calls(need)), *queues])

    def _sees_others(self) -> Optional[bool]:
        """On a server that shows plain users only their own jobs."""
        user = self.source.user()
        if user is None:
            return None
        return server.is_privileged(self._dialect.server(), self._server_host(), user, self.source.host_names())

    @asked_once
    def _hides_jobs(self) -> Optional[bool]:
        fields = unless_absent(self._dialect.server)
        if fields is None:
            return None
        if server.is_set(fields, "query_other_jobs") or fields.get("total_jobs") == "0":
            return False
        sees_others = self._sees_others()
        return None if sees_others is None else not sees_others

    def identity(self) -> Identity:
        fields = unless_absent(self._dialect.server)
        if fields is None:
            return Identity()
        return Identity(
            version=fields.get("pbs_version"),
            cluster=self._dialect.named_server()[0],
            scheduling=self._dialect.is_scheduling() and not fields["server_state"].startswith("Terminating"),
            partial_view=self._hides_jobs(),
        )

    def diag(self) -> Data:
        return self._dialect.diag()

    def config(self) -> Data:
        return server.settings(self._dialect.server())

    @asked_once
    def _queues(self) -> Dict[str, Fields]:
        return dict(stanzas.stanzas(self._dialect.client.ask(self._dialect.queues_call), stanzas.QUEUES))

    def queues(self, query: Query) -> List[Queue]:
        own = unless_absent(self._dialect.server)
        return [server.queue(name, fields, own, query.detail) for name, fields in self._queues().items()]

    def _nodes(self, records: Records, query: Query) -> List[Node]:
        found = dict(records)
        if not found:
            return []
        queues = self._queues() if query.queues else self.notes.optional("which queues the nodes serve", self._queues)
        membership = Membership(queues or {})
        return [
            self._dialect.node(name, fields)._replace(queues=membership.of(name, fields))
            for name, fields in found.items()
        ]

    def nodes(self, query: Query) -> List[Node]:
        nodes = self._nodes(self._dialect.nodes(), query)
        if all(node.gpus.used is not None for node in nodes) or self._hides_jobs():
            return nodes
        return self._dialect.with_gpu_use(nodes)

    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        return or_next_best(lambda: self._nodes(self._dialect.named_nodes(names), Query()), lambda: self.nodes(Query()))

    def jobs(self, query: Query) -> Iterator[Job]:
        return read_jobs(self._dialect.codes, self._dialect.jobs(query), query.detail, self.notes.warn)

    def job_limit(self, census: JobCensus) -> Optional[JobLimit]:
        return self._dialect.job_limit(census)

    def reservations(self) -> List[Reservation]:
        return self._dialect.reservations()

    def _elapsed_s(self, started_at: int) -> Optional[int]:
        return max(0, self.source.now - started_at)

    def running_usage(self) -> Iterator[Run]:
        active = ("running", "suspended")
        for job_id, fields in self._dialect.jobs(Query(detail=True, states=active)):
            if self._dialect.codes.states.get(fields["job_state"]) in active and "[]" not in job_id:
                started_at = epoch(fields.get("stime") or fields.get("start_time"))
                yield accounting.run_of(
                    job_id,
                    fields,
                    user=fields.get("euser") or fields.get("Job_Owner", "").rsplit("@", 1)[0] or None,
                    account=fields.get("Account_Name"),
                    project=fields.get("project"),
                    started_at=started_at,
                    ended_at=None,
                    elapsed_s=self._elapsed_s(started_at) if started_at else None,
                )

    def finished_usage(self, window: Window) -> Iterator[Run]:
        return accounting.read_runs(
            self._dialect.codes, self._accounting_files.files(window), self.notes.skip_malformed
        )


def open_reader(dialect: Dialect) -> Reader:
    return PbsReader(dialect, AccountingFiles(dialect.client, dialect.home))
