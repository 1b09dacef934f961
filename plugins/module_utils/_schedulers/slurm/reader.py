"""Slurm's answers as records, from whichever backend it is handed."""

from typing import Callable, Collection, Iterator, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import (
    Notes,
    asked_once,
    or_next_best,
    unless_absent,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Probe, Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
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
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import local_conf
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends.backend import Backend
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import scontrol, sdiag
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping.jobs import (
    allocated_run,
    without_gpus,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source

_SLOW_CLOCK_US = 200


class SlurmReader(Reader):
    tells_boot_time = True

    def __init__(self, source: Source, backend: Callable[[Source, Notes], Backend]) -> None:
        super().__init__(source, Notes())
        self._backend = backend(source, self.notes)

    def probe(self) -> Probe:
        try:
            return self._backend.ping()
        except SchedulerError as error:
            if error.kind == "timeout" and self.source.about_host("munged is dead", local_conf.munged_is_dead):
                raise SchedulerError(
                    "auth", "munged has died on this host, so no request is sent. Start it."
                ) from error
            raise

    def prepare(self, needs: Collection[str]) -> None:
        self._backend.prepare(needs)

    def config(self) -> Data:
        return self._backend.config()

    @asked_once
    def _is_privileged(self) -> Optional[bool]:
        user = self.source.user()
        if user is None:
            return None
        if user == "root" or user == str(self._backend.settings().get("SlurmUser")).partition("(")[0]:
            return True
        return self._backend.is_operator(user)

    def _hides(self, what: str) -> Optional[bool]:
        if what not in str(self._backend.settings().get("PrivateData")).lower():
            return False
        privileged = self._is_privileged()
        return None if privileged is None else not privileged

    def identity(self) -> Identity:
        settings = unless_absent(self._backend.settings)
        if settings is None:
            return Identity()
        no_backfill = (
            settings.get("SchedulerType") == "sched/builtin" or scontrol.parameter(settings, "bf_interval") == -1
        )
        return Identity(
            version=settings.get("SLURM_VERSION"),
            cluster=settings.get("ClusterName"),
            partial_view=self._hides("job"),
            scheduling=not (no_backfill and scontrol.parameter(settings, "sched_interval") == -1),
        )

    def _dbd_state(self) -> Data:
        try:
            self._backend.ask_dbd()
        except SchedulerError as error:
            down = error.kind in ("unreachable", "timeout", "auth")
            return {"dbd_reachable": False if down else None, "dbd_error": str(error) if down else None}
        return {"dbd_reachable": True, "dbd_error": None}

    def diag(self) -> Data:
        diag = sdiag.merged(self._backend.statistics())
        # slurmctld times its clock once, as it starts, and on a busy host that one try may be preempted.
        slow = (diag["gettimeofday_latency"] or 0) > _SLOW_CLOCK_US
        again = self.source.about_host("clock", local_conf.clock_latency_if_controller) if slow else None
        return {**diag, "gettimeofday_latency_now": again if isinstance(again, int) else None, **self._dbd_state()}

    def queues(self, query: Query) -> List[Queue]:
        return self._backend.partitions(query.detail)

    def nodes(self, query: Query) -> List[Node]:
        return self._backend.nodes()

    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        return or_next_best(lambda: self._backend.named_nodes(names), self._backend.nodes)

    def reservations(self) -> List[Reservation]:
        found = self._backend.reservations()
        if unless_absent(lambda: self._hides("reservation")):
            raise SchedulerError("permission", "PrivateData hides reservations from this user. Use `become: true`.")
        return found

    def jobs(self, query: Query) -> Iterator[Job]:
        return self._backend.jobs(query)

    def job_limit(self, census: JobCensus) -> Optional[JobLimit]:
        """Every array task counts, and so do finished jobs until MinJobAge has passed."""
        try:
            maximum = self.config().get("MaxJobCount")
        except SchedulerError:
            maximum = None
        return JobLimit(
            setting="MaxJobCount", maximum=maximum if isinstance(maximum, int) else None, used=census.listed
        )

    def running_usage(self) -> Iterator[Run]:
        for job in self.jobs(Query(detail=True, states=("running", "suspended"))):
            if job.state in ("running", "suspended") and job.usage:
                yield allocated_run(
                    job_id=job.id,
                    user=job.user,
                    account=job.account,
                    wckey=job.native["wckey"],
                    partition=next(iter(job.queues), None),
                    state=job.native_state,
                    started_at=job.started_at,
                    ended_at=None,
                    nodes=job.nodes,
                    usage=dict(job.usage),
                )

    def finished_usage(self, window: Window) -> Iterator[Run]:
        if window.paths:
            raise InputError("Slurm's accounting is a database, not files. Remove `accounting_paths`.")
        has_gpus = None
        for run in self._backend.accounted_runs(window):
            has_gpus = self._backend.accounts_for_gpus() if has_gpus is None else has_gpus
            yield run if has_gpus else without_gpus(run)
        private = self.source.user() != "root" and self._backend.dbd_hides_jobs()
        if private and not self.notes.optional("this user's rights", self._is_privileged):
            self.notes.warn("PrivateData hides other users' finished jobs. Use `become: true`.")

    def ask_skipped(self) -> None:
        self._backend.ask_skipped()
