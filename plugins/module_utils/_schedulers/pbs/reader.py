# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The answers of Torque or OpenPBS as records, from whichever dialect it is handed."""

import functools
import re
from typing import Collection, Dict, Iterator, List, Mapping, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, host_reader, readers, rule_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, job_ids, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import (
    host as pbs_host,
    rules as pbs_rules,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import (
    jobs as job_mapping,
    membership as membership_mapping,
    nodes as node_mapping,
    server,
)


class PbsReader(readers.Reader):
    def __init__(self, dialect: interface.Dialect) -> None:
        super().__init__(dialect.client.source, dialect.client.notes)
        self.dialect = dialect

    def _server_host(self) -> str:
        name, fields = self.dialect.named_server()
        return fields.get("server_host") or name.partition(":")[0]

    def probe(self) -> readers.Probe:
        try:
            return readers.Probe([records.Controller(self._server_host(), True)])
        except errors.CommandFailed as error:
            hosts = re.findall(r"cannot connect to server ([\w.-]*\w)", error.complaint)
            return readers.Probe(
                [records.Controller(host, False if error.kind == "unreachable" else None) for host in hosts], error
            )
        except errors.SchedulerError as error:
            return readers.Probe((), error)

    def prepare(self, needs: Collection[str]) -> None:
        queues = [self.dialect.queues_call] if {"queues", "nodes"} & set(needs) else []
        self.source.start([*(call for need in sorted(needs) for call in self.dialect.calls(need)), *queues])

    @asking.asked_once
    def rules(self) -> rule_reader.RuleReader:
        return pbs_rules.PbsRules(self, self.dialect, self.queue_settings)

    def host(self, node_name: Optional[str]) -> host_reader.HostReader:
        return pbs_host.PbsHost(self.dialect.name, self.source, node_name)

    def _is_privileged(self) -> Optional[bool]:
        user = self.source.user()
        if user is None:
            return None
        return server.is_privileged(self.dialect.server(), self._server_host(), user, self.source.host_names())

    def _sees_others(self) -> Optional[bool]:
        """Whether this user sees all jobs on a server that shows plain users only their own."""
        return self._is_privileged()

    @asking.asked_once
    def _hides_jobs(self) -> Optional[bool]:
        fields = asking.unless_absent(self.dialect.server)
        if fields is None:
            return None
        if server.is_set(fields, "query_other_jobs") or fields.get("total_jobs") == "0":
            return False
        sees_others = self._sees_others()
        return None if sees_others is None else not sees_others

    def identity(self) -> records.Identity:
        fields = asking.unless_absent(self.dialect.server)
        if fields is None:
            return records.Identity()
        return records.Identity(
            version=fields.get("pbs_version"),
            cluster=self.dialect.named_server()[0],
            scheduling=self.dialect.is_scheduling() and not fields["server_state"].startswith("Terminating"),
            partial_view=self._hides_jobs(),
        )

    def diag(self) -> records.Data:
        return self.dialect.diag()

    def config(self) -> records.Data:
        return server.settings(self.dialect.server())

    @asking.asked_once
    def queue_settings(self) -> Dict[str, stanzas.Fields]:
        return dict(stanzas.stanzas(self.dialect.client.ask(self.dialect.queues_call), stanzas.QUEUES))

    def _with_unseen_nodes(self) -> Set[str]:
        membership = membership_mapping.Membership(self.queue_settings())
        if not membership.is_narrowed:
            return set()
        try:
            return membership.unseen(self.dialect.all_nodes(), bool(asking.unless_absent(self._is_privileged)))
        except errors.SchedulerError:  # whoever needs the nodes gets the same error
            return set()

    def queues(self, query: records.Query) -> List[records.Queue]:
        own, unseen = asking.unless_absent(self.dialect.server), self._with_unseen_nodes()
        queues = []
        for name, fields in self.queue_settings().items():
            queue = server.queue(name, fields, own, query.detail)
            stranded = queue.kind == "execution" and self.dialect.lacks_scheduler(fields)
            queues.append(queue._replace(scheduling=queue.scheduling and not stranded, has_unseen_nodes=name in unseen))
        return queues

    def refusals(self, members: Mapping[str, Sequence[records.Node]]) -> Dict[str, str]:
        causes = {name: server.refusal(fields, self.queue_settings()) for name, fields in self.queue_settings().items()}
        return {name: cause for name, cause in causes.items() if cause}

    def _nodes(self, found: Dict[str, stanzas.Fields], query: records.Query) -> List[records.Node]:
        if not found:
            return []
        queues = (
            self.queue_settings()
            if query.queues
            else self.notes.optional("which queues the nodes serve", self.queue_settings)
        )
        membership = membership_mapping.Membership(queues or {})
        if any(fields.get("state") == node_mapping.VARIOUS for fields in found.values()):
            self.notes.warn("The listing does not show the states of each host's vnodes. Save it with `pbsnodes -av`.")
        return node_mapping.with_one_name_per_host(
            [
                self.dialect.node(name, fields)._replace(queues=membership.of(name, fields))
                for name, fields in found.items()
            ]
        )

    def nodes(self, query: records.Query) -> List[records.Node]:
        nodes = self._nodes(self.dialect.all_nodes(), query)
        if all(node.gpus.used is not None for node in nodes) or self._hides_jobs():
            return nodes
        return self.dialect.with_gpu_use(nodes)

    def named_nodes(self, names: Sequence[str]) -> List[records.Node]:
        return asking.or_next_best(
            lambda: self._nodes(dict(self.dialect.named_nodes(names)), records.Query()),
            lambda: self.nodes(records.Query()),
        )

    def _awaits_reservation(self, job: records.Job) -> bool:
        """A reservation's queue is started only while the reservation runs."""
        name = job.queues[0]
        fields = (self.notes.optional("which reservations have begun", self.queue_settings) or {}).get(name)
        if fields is None:
            return job.waits_for in ("None", "Queue not started")
        return server.queue_kind(name, fields) == "reservation" and not server.is_set(fields, "started")

    def jobs(self, query: records.Query) -> Iterator[records.Job]:
        is_reservation = functools.lru_cache(maxsize=1024)(server.RESERVATION_QUEUE.match)
        for job in job_mapping.read_jobs(self.dialect.codes, self.dialect.jobs(query), query.detail, self.notes.warn):
            if job.state == "queued" and job.queues and is_reservation(job.queues[0]) and self._awaits_reservation(job):
                yield job._replace(deferred=True, limited=True, demand=None)
            else:
                yield job

    def why_unseen(self, job: job_ids.JobKey) -> Optional[str]:
        named = asking.unless_absent(self.dialect.named_server)
        if not job.server or not named or server.is_own_suffix(job.server, *named):
            return None
        return f"it belongs to the server {job.server}, and this is {named[0]}. Ask that server."

    def last_end_at(self) -> Optional[int]:
        return self.dialect.last_end_at()

    def job_limit(self, census: records.JobCensus) -> Optional[records.JobLimit]:
        return self.dialect.job_limit(census)

    def reservations(self) -> List[records.Reservation]:
        return self.dialect.reservations()
