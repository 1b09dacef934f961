# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Slurm's answers as records, from whichever backend it is handed."""

import contextlib
import functools
import re
from typing import Collection, Dict, Iterator, List, Mapping, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, host_reader, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, host_names, job_ids, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import (
    admission,
    hidden_nodes,
    host as slurm_host,
    local_conf,
    power_saving,
    rules as slurm_rules,
    unseen_gpus,
    versions,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import rows, scontrol, sdiag
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import (
    jobs as job_mapping,
    nodes as node_mapping,
    partitions,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources

_SLOW_CLOCK_US = 200
_FIRST_FEDERATED_ID = 1 << 26  # the bits above hold the number of the cluster that took the job


class SlurmReader(readers.Reader):
    tells_boot_time = True

    def __init__(self, source: sources.Source, notes: asking.Notes, backend: interface.Backend) -> None:
        super().__init__(source, notes)
        self.backend = backend
        self.more_rights = self.backend.more_rights
        self._completing: Set[str] = set()  # of the nodes that were listed

    def probe(self) -> readers.Probe:
        try:
            probe = self.backend.ping()
        except errors.SchedulerError as error:
            if error.kind == "timeout" and self.source.about_host("munged is dead", local_conf.munged_is_dead):
                raise errors.SchedulerError(
                    "auth", "munged has died on this host, so no request is sent. Start it."
                ) from error
            raise
        some_down = not all(each.up for each in probe.controllers[:1]) and (
            probe.error is None or probe.error.kind == "unreachable"
        )
        if (
            some_down
            and self.source.user() != "root"
            and self.source.about_host("rate limit", local_conf.may_limit_rates)
        ):
            return self._probe_again(probe)
        return probe

    def _probe_again(self, probe: readers.Probe) -> readers.Probe:
        """To a user who is past their rate limit a ping says DOWN, whereas other requests wait and try again."""
        first, *backups = probe.controllers
        try:
            limits_rates = "rl_enable" in str(self.config().get("SlurmctldParameters")).lower()
        except errors.CommandFailed:
            return probe
        except errors.SchedulerError as error:
            if error.kind != "timeout":
                return probe
            cause = (
                f"slurmctld may be limiting the rate of this user's requests (rl_enable): {error} Use `become: true`."
            )
            return readers.Probe(
                [first._replace(up=None), *backups], errors.SchedulerError("timeout", cause), undecided=True
            )
        if probe.error:
            return readers.Probe([first._replace(up=True), *backups])
        return readers.Probe([first._replace(up=None), *backups]) if limits_rates else probe

    def prepare(self, needs: Collection[str]) -> None:
        self.backend.prepare(needs)

    @asking.asked_once
    def rules(self) -> slurm_rules.SlurmRules:
        return slurm_rules.SlurmRules(self.notes, self.backend, self._hides)

    def host(self, node_name: Optional[str]) -> host_reader.HostReader:
        return slurm_host.SlurmHost(self.source, self.backend, node_name)

    def config(self) -> records.Data:
        return self.backend.config()

    @asking.asked_once
    def is_privileged(self) -> Optional[bool]:
        user = self.source.user()
        if user is None:
            return None
        if user == "root" or user == str(self.backend.settings().get("SlurmUser")).partition("(")[0]:
            return True
        return self.backend.database.is_operator(user)

    def _hides(self, what: str) -> Optional[bool]:
        if not self.backend.shows_settings():
            return False if self.is_privileged() else None
        if not re.search(rf"(?i){what}|\ball\b", str(self.backend.settings().get("PrivateData"))):
            return False
        privileged = self.is_privileged()
        return None if privileged is None else not privileged

    def identity(self) -> records.Identity:
        settings = asking.unless_absent(self.backend.settings)
        if settings is None:
            return records.Identity()
        withheld = self.backend.has_withheld_jobs()
        identity = records.Identity(version=settings.get("SLURM_VERSION"), cluster=settings.get("ClusterName"))
        if not self.backend.shows_settings():
            return identity._replace(partial_view=self._hides("job") if withheld is None else withheld)
        hidden = withheld or self._hides("job")
        no_backfill = (
            settings.get("SchedulerType") == "sched/builtin" or scontrol.parameter(settings, "bf_interval") == -1
        )
        return identity._replace(
            partial_view=withheld if hidden is None else hidden,
            scheduling=not (no_backfill and scontrol.parameter(settings, "sched_interval") == -1),
        )

    def _dbd_state(self) -> records.Data:
        try:
            self.backend.database.ping()
        except errors.SchedulerError as error:
            down = error.kind in ("unreachable", "timeout", "auth")
            is_fault = down or self.backend.database.is_fault(error)
            return {"dbd_reachable": False if down else None, "dbd_error": str(error) if is_fault else None}
        return {"dbd_reachable": True, "dbd_error": None}

    def diag(self) -> records.Data:
        diag = sdiag.merged(self.backend.statistics())
        # slurmctld times its clock once, as it starts, and on a busy host that one try may be preempted.
        slow = (diag["gettimeofday_latency"] or 0) > _SLOW_CLOCK_US
        again = self.source.about_host("clock", local_conf.clock_latency_if_controller) if slow else None
        cpus = self.source.about_host("controller's CPUs", local_conf.cpus_if_controller)
        return {
            **diag,
            **({"pending_rpc_hosts_count": None} if diag["pending_rpc_hosts"] is None else {}),
            "gettimeofday_latency_now": again if isinstance(again, int) else None,
            "controller_cpus": cpus if isinstance(cpus, int) else None,
            **self._dbd_state(),
        }

    def queues(self, query: records.Query) -> List[records.Queue]:
        return [partitions.queue_of(row, query.detail) for row in self.backend.partitions()]

    def _lacks_groups(self, names: Sequence[str]) -> bool:
        return self.source.about_host(f"lacks groups {','.join(names)}", lambda host: host.lacks_groups(names)) is True

    def refusals(self, members: Mapping[str, Sequence[records.Node]]) -> Dict[str, str]:
        found = self.backend.partitions()
        site = admission.Site(asking.unless_absent(self.config) or {}, self.rules().default_qos, self._lacks_groups)
        causes = {
            each.name: ", ".join(admission.refusals(each, site, members.get(each.name, ())))
            for each in [each for each in found if each.is_default] or found
        }
        return {name: cause for name, cause in causes.items() if cause}

    def _with_hidden(self, found: List[rows.NodeRow], among: Optional[Collection[str]] = None) -> List[records.Node]:
        nodes = list(map(node_mapping.node_of, found))
        # Before the jobs are counted, only the nodes that are completing have a count.
        self._completing.update(node.name for node in nodes if node.job_count)
        listed = {node.name for node in nodes}
        index = host_names.HostIndex((name, name) for name in (listed if among else ()))
        if among is not None and all(map(index.closest, among)):
            return nodes
        try:
            hides = versions.hides_nodes(self.backend.settings())
        except errors.SchedulerError:  # another section reports that
            return nodes
        find = functools.partial(hidden_nodes.hidden_nodes, self.backend, self.notes, listed, among)
        return nodes + ((self.notes.optional("the cloud nodes that are powered down", find) if hides else None) or [])

    def _with_power_saving(self, nodes: List[records.Node]) -> List[records.Node]:
        """Only a site that has a SuspendProgram pays for the further requests."""
        try:
            if not nodes or not self.backend.settings().get("SuspendProgram"):
                return nodes
            sleepers = power_saving.sleepers(self.config(), self.backend.partitions(), nodes)
        except errors.SchedulerError:  # another section reports that
            return nodes
        return [
            node._replace(conditions=node.conditions | {"may_sleep"}) if node.name in sleepers else node
            for node in nodes
        ]

    def nodes(self, query: records.Query) -> List[records.Node]:
        return self._with_power_saving(self._with_hidden(self.backend.nodes()))

    def named_nodes(self, names: Sequence[str]) -> List[records.Node]:
        found = asking.or_next_best(lambda: self.backend.named_nodes(names), self.backend.nodes)
        return self._with_power_saving(self._with_hidden(found, names))

    def reservations(self) -> List[records.Reservation]:
        found = self.backend.reservations()
        if asking.unless_absent(lambda: self._hides("reservation")):
            raise errors.SchedulerError(
                "permission", f"PrivateData hides reservations from this user. {self.more_rights}"
            )
        return found

    def _timed(self, requeued: Sequence[records.Job]) -> Iterator[records.Job]:
        """A job that is requeued while its epilog runs has no end time. Accounting has that of its run."""
        ends: Dict[str, Optional[int]] = {}
        with contextlib.suppress(errors.SchedulerError):  # their check is then unknown
            numbers = {job.array.job_id if job.array else job.id for job in requeued}
            runs = self.backend.database.ends(numbers) if numbers else ()
            ends = {run.accounted_id: run.ended_at for run in runs if run.ended_at}
        return (job._replace(since_at=ends.get(job.id)) for job in requeued)

    def jobs(self, query: records.Query) -> Iterator[records.Job]:
        unexplained, untimed, exiting = set(self._completing), [], set()
        for row in self.backend.jobs(query):
            job = job_mapping.job_of(row, query.detail, query.lean_states)
            if job.state == "exiting":
                unexplained.difference_update(job.nodes)
                exiting.add(job.id)
                if job.since_at is None:
                    untimed.append(job)
                    continue
            yield job
        if unexplained and not query.detail:
            with contextlib.suppress(errors.SchedulerError):
                # Each is counted already, in its array's pending row.
                tasks = (job_mapping.job_of(row, False) for row in self.backend.completing_tasks() if row.tasks)
                untimed += [task._replace(task_count=0) for task in tasks if task.id not in exiting]
        yield from self._timed(untimed)

    def detailed(self, found: Sequence[records.Job]) -> List[records.Job]:
        found = list(map(job_mapping.with_all_fields, found))
        with contextlib.suppress(errors.SchedulerError):
            is_doubtful = not self.backend.tells_held_gpus and any(map(unseen_gpus.may_hold_unseen, found))
            if is_doubtful and unseen_gpus.hides_gpus(self.config()):
                return unseen_gpus.without_guesses(found, self.nodes(records.Query()))
        return list(found)

    def job_limit(self, census: records.JobCensus) -> Optional[records.JobLimit]:
        """Every array task counts, and so do finished jobs until MinJobAge has passed."""
        try:
            maximum = self.config().get("MaxJobCount")
        except errors.Unsupported:
            return None
        except errors.SchedulerError:
            maximum = None
        return records.JobLimit(
            setting="MaxJobCount", maximum=maximum if isinstance(maximum, int) else None, used=census.listed
        )

    def why_unseen(self, job: job_ids.JobKey) -> Optional[str]:
        if int(job.number) >= _FIRST_FEDERATED_ID:
            return "it belongs to a federation, and may be on another of its clusters. Ask a host of that cluster."
        return None

    def ask_skipped(self) -> None:
        self.backend.ask_skipped()
