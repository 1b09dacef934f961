"""Slurm through its commands: which call answers what."""

import contextlib
import re
from typing import Callable, Collection, Iterable, Iterator, List, Optional, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import (
    PROBE_S,
    Adapter,
    Fault,
    Probe,
    if_recorded,
    once,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import (
    InputError,
    ParseError,
    SchedulerError,
    excerpt,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    PENDING_STATES,
    Data,
    Identity,
    Job,
    JobLimit,
    Node,
    Query,
    Queue,
    Reservation,
    Run,
    Window,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import local_conf
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.entry import version_in
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    sacct,
    scontrol,
    sdiag,
    squeue,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats.scontrol_nodes import read_nodes
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping.jobs import run_of, without_gpus
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import Call, Reply, narrowed

_DBD_S = 10
_SLOW_CLOCK_US = 200

PING = Call("ping.txt", ("scontrol", "ping"), limit_s=PROBE_S)
CONFIG = Call("config.txt", ("scontrol", "show", "config"))
VERSION = Call("version.txt", ("scontrol", "--version"))
SDIAG_JSON = Call("sdiag.json", ("sdiag", "--json"))
SDIAG_TEXT = Call("sdiag.txt", ("sdiag",))
SDIAG_OLDER_JSON = Call("sdiag-v0.0.44.json", ("sdiag", "--json=v0.0.44"))  # 26.05's default lacks parts_packed
DBD = Call("dbd.txt", ("sacctmgr", "--noheader", "--parsable2", "list", "cluster", "format=cluster"), limit_s=_DBD_S)
DBD_CONFIG = Call("dbd-config.txt", ("sacctmgr", "show", "config"), limit_s=_DBD_S)
TRES = Call("tres.txt", ("sacctmgr", "--noheader", "--parsable2", "list", "tres", "format=type,name"), limit_s=_DBD_S)
# Not with -o: on one line a reason can't be told from the keys after it.
NODES = Call("nodes.txt", ("scontrol", "--all", "--details", "show", "node"))
PARTITIONS = Call("partitions.txt", ("scontrol", "--all", "--oneliner", "show", "partition"))
RESERVATIONS = Call("reservations.txt", ("scontrol", "--oneliner", "show", "reservation"))
JOBS = "jobs.txt"

_CALLS = {
    "config": (CONFIG,),
    "diag": (SDIAG_JSON, SDIAG_TEXT, DBD),
    "nodes": (NODES,),
    "queues": (PARTITIONS,),
    "reservations": (RESERVATIONS,),
}

_Value = TypeVar("_Value")


class _NothingMatches(Exception):
    """Ends a listing before its missing header is taken for a fault."""


def _whole_text(reply: Reply, lists_nodes: bool) -> str:
    """Commands end their last line, and scontrol each node with a blank one. People may not."""
    output = reply.text()
    ending = "\n\n" if lists_nodes and "NodeName=" in output else "\n"
    if reply.argv and output and (output[-1] != "\n" or ending not in output.rpartition("NodeName=")[2]):
        raise reply.cut_off()
    return output


def no_answer(hosts: Iterable[str]) -> SchedulerError:
    listed = ", ".join(hosts)
    where = f" on {listed}" if listed else ""
    return SchedulerError("unreachable", f"slurmctld{where} does not answer. It is dead, stopped or cut off.")


class SlurmAdapter(Adapter):
    faults: Sequence[Fault] = (
        Fault(r"Munge|[Aa]uthentication (error|credential)", "auth", "Check that munged runs, with the cluster's key."),
        Fault(r"Access/permission denied", "permission", "PrivateData hides this. Use `become: true`."),
        Fault(r"Invalid user [Ii][Dd]", "permission", "The controller does not accept this user. Use `become: true`."),
        Fault(
            r"configuration (file|source)|Unable to (process|establish) config|fetch_config|DNS SRV",
            "config",
            "Check slurm.conf, or name it with SLURM_CONF.",
        ),
        Fault(
            r"accounting storage is disabled|supported accounting_storage",
            "config",
            "Finished jobs need AccountingStorageType=accounting_storage/slurmdbd.",
        ),
        Fault(
            r"Zero Bytes|Insane message|Incompatible version|[Pp]rotocol.version",
            "config",
            "Use commands of the controller's version.",
        ),
        Fault(r"Socket timed out", "timeout", "slurmctld is stopped or overloaded. Check it and its log."),
        Fault(r"Unable to contact slurm controller", "unreachable", "Check that slurmctld runs."),
        Fault(
            r"persistent connection|talking to the database|Connection refused|temporarily unavailable",
            "unreachable",
            "Check that slurmdbd and its database run.",
        ),
    )

    tells_boot_time = True
    _wants_config = False

    def _parsed(self, call: Call, parse: Callable[[str, str], _Value]) -> _Value:
        reply = self.ask(call)
        return parse(_whole_text(reply, lists_nodes=call is NODES), reply.label)

    def probe(self) -> Probe:
        try:
            return self.ping()
        except SchedulerError as error:
            if error.kind == "timeout" and self.source.about_host("munged is dead", local_conf.munged_is_dead):
                raise SchedulerError(
                    "auth", "munged has died on this host, so no request is sent. Start it."
                ) from error
            raise

    def ping(self) -> Probe:
        if self.source.by_hand and self.source.lacks(PING.name):
            # Filled by hand: the output is itself the proof of an answer.
            told = self.source.holds(CONFIG.name) and self.source.run(CONFIG).text()
            return Probe(scontrol.controllers(told or ""))
        reply = self.source.run(PING)
        output = reply.text()
        controllers = scontrol.controllers(output)
        if any(controller.up for controller in controllers):  # 20.11 exits with 0 either way
            return Probe(controllers)
        error = self.failure(reply)
        if controllers and error.kind not in ("auth", "config"):
            error = no_answer(controller.host for controller in controllers)
        elif not reply.exit_code:
            error = ParseError(f"{reply.label} names no controller. It printed {excerpt(output)}.")
        return Probe(controllers, error)

    def prepare(self, needs: Collection[str]) -> None:
        self._wants_config = bool(set(needs) - {"scheduler", "node"})
        calls = [call for need in _CALLS if need in needs for call in _CALLS[need]]
        listing = [self._jobs_call(Query())] if "jobs" in needs else []
        self.source.start([*listing, *calls, CONFIG if self._wants_config else VERSION])

    @once
    def config(self) -> Data:
        return self._parsed(CONFIG, scontrol.config)

    @once
    def _settings(self) -> Data:
        """A host that asks only about itself reads its copy of slurm.conf, and spares the controller two RPCs."""
        if not self._wants_config and not self.source.holds(CONFIG.name):
            local = self.source.about_host("slurm.conf", local_conf.settings)
            if (
                isinstance(local, dict)
                and "clustername" in local
                and ("privatedata" in local or "include" not in local)
            ):
                return {
                    "SLURM_VERSION": version_in(self.ask(VERSION).text()),
                    "ClusterName": str(local["clustername"]).lower(),
                    "PrivateData": local.get("privatedata"),
                    "SlurmUser": local.get("slurmuser"),
                    "SchedulerType": local.get("schedulertype"),
                    "SchedulerParameters": local.get("schedulerparameters"),
                }
        return self.config()

    @once
    def _is_privileged(self) -> Optional[bool]:
        user = self.source.user()
        if user is None:
            return None
        if user in ("root", str(self._settings().get("SlurmUser")).partition("(")[0]):
            return True
        argv = ("sacctmgr", "--noheader", "--parsable2", "list", "user", f"names={user}", "format=adminlevel")
        try:
            return bool(
                re.search(r"(?m)^(Operator|Admin)", self.ask(Call("admin-level.txt", argv, limit_s=_DBD_S)).text())
            )
        except SchedulerError:
            return False

    def _hides(self, settings: Data, what: str) -> Optional[bool]:
        if what not in str(settings.get("PrivateData")).lower():
            return False
        privileged = self._is_privileged()
        return None if privileged is None else not privileged

    def identity(self) -> Identity:
        settings = if_recorded(self._settings)
        if settings is None:
            return Identity()
        no_backfill = (
            settings.get("SchedulerType") == "sched/builtin" or scontrol.parameter(settings, "bf_interval") == -1
        )
        scheduling = not (no_backfill and scontrol.parameter(settings, "sched_interval") == -1)
        return Identity(
            settings.get("SLURM_VERSION"), settings.get("ClusterName"), self._hides(settings, "job"), scheduling
        )

    def statistics(self) -> List[Data]:
        readings: List[Data] = []
        errors: List[SchedulerError] = []
        for call, parse in (
            (SDIAG_JSON, sdiag.from_json),
            (SDIAG_TEXT, sdiag.from_text),
            (SDIAG_OLDER_JSON, sdiag.from_json),
        ):
            if call is not SDIAG_OLDER_JSON or (readings and readings[0].get("parts_packed", 0) is None):
                try:
                    readings.append(self._parsed(call, parse))
                except SchedulerError as error:  # there is no JSON before 23.02, or without its plugin
                    errors.append(error)
        if not readings:
            raise next((error for error in reversed(errors) if error.kind != "absent"), errors[-1])
        return readings

    def ask_dbd(self) -> None:
        self.ask(DBD).text()

    def dbd_state(self) -> Data:
        try:
            self.ask_dbd()
        except SchedulerError as error:
            down = error.kind in ("unreachable", "timeout", "auth")
            return {"dbd_reachable": False if down else None, "dbd_error": str(error) if down else None}
        return {"dbd_reachable": True, "dbd_error": None}

    def diag(self) -> Data:
        diag = sdiag.merged(self.statistics())
        # slurmctld times its clock once, as it starts, and on a busy host that one try may be preempted.
        slow = (diag["gettimeofday_latency"] or 0) > _SLOW_CLOCK_US
        again = self.source.about_host("clock", local_conf.clock_latency_if_controller) if slow else None
        return {**diag, "gettimeofday_latency_now": again if isinstance(again, int) else None, **self.dbd_state()}

    def queues(self, query: Query) -> List[Queue]:
        return self._parsed(PARTITIONS, lambda text, label: scontrol.partitions(text, label, query.detail))

    def nodes(self, query: Query) -> List[Node]:
        return self._parsed(NODES, read_nodes)

    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        if self.source.holds(NODES.name) or len(names) > 200:
            return self.nodes(Query())
        reply = self.source.run(Call(narrowed(NODES.name, names), (*NODES.argv, ",".join(names))))
        output = _whole_text(reply, lists_nodes=True)
        if reply.exit_code and " not found" not in output + reply.stderr:
            raise self.failure(reply)
        return read_nodes(output or reply.stderr, reply.label)

    def listed_reservations(self) -> List[Reservation]:
        return self._parsed(RESERVATIONS, scontrol.reservations)

    def reservations(self) -> List[Reservation]:
        found = self.listed_reservations()
        if not self.source.by_hand and self._hides(self._settings(), "reservation"):
            raise SchedulerError("permission", "PrivateData hides reservations from this user. Use `become: true`.")
        return found

    @once
    def _delimiter(self) -> str:
        return squeue.delimiter()

    def _jobs_call(self, query: Query) -> Call:
        narrowing = squeue.narrowing(Query() if self.source.recording else query)
        return self._squeue(JOBS, query, narrowing)

    def _squeue(self, name: str, query: Query, words: Sequence[str]) -> Call:
        layout = squeue.format_argument(query.detail or self.source.recording, self._delimiter())
        return Call(name, ("squeue", "--all", "--sort=i", *words, layout))

    def jobs(self, query: Query) -> Iterator[Job]:
        def check(reply: Reply) -> None:
            if squeue.nothing_matches(reply):
                raise _NothingMatches
            if reply.exit_code:
                raise self.failure(reply)

        def listed(call: Call) -> Iterator[Job]:
            with contextlib.suppress(_NothingMatches):
                yield from squeue.read_jobs(self.source.run(call).checked(check), query.detail, merged)

        merged: List[Job] = []
        yield from listed(self._jobs_call(query))
        if merged and not (query.states and PENDING_STATES.isdisjoint(query.states) and not self.source.recording):
            arrays = ",".join(job.array.job_id for job in merged if job.array)
            yield from squeue.unmerged(
                merged, listed(self._squeue("tasks.txt", query, ["--array", f"--jobs={arrays}"]))
            )

    def finished_usage(self, window: Window) -> Iterator[Run]:
        if window.paths:
            raise InputError("Slurm's accounting is a database, not files. Remove `accounting_paths`.")
        tracks_gpus = None
        for run in self.accounted_runs(window):
            tracks_gpus = self._tracks_gpus() if tracks_gpus is None else tracks_gpus
            yield run if tracks_gpus else without_gpus(run)

    def job_limit(self) -> Optional[JobLimit]:
        try:
            maximum = self.config().get("MaxJobCount")
        except SchedulerError:
            maximum = None
        return JobLimit("MaxJobCount", maximum if isinstance(maximum, int) else None, True, True)

    def running_usage(self) -> Iterator[Run]:
        for job in self.jobs(Query(detail=True, states=("running", "suspended"))):
            if job.state in ("running", "suspended") and job.usage:
                owner = (job.user, job.account, job.native["wckey"], next(iter(job.queues), None))
                yield run_of(job.id, owner, "", (job.started_at, None), ",".join(job.nodes), dict(job.usage))

    def _tracks_gpus(self) -> bool:
        tracked = self.optional("what accounting tracks", lambda: self.ask(TRES).text())
        return bool(re.search(r"(?m)^gres\|gpu\b", tracked or ""))

    def accounted_runs(self, window: Window) -> Iterator[Run]:
        self.source.start([TRES])
        reply = self.ask(Call("accounting.txt", sacct.arguments(window, self._delimiter())))
        sacct.require_window(reply, window)
        yield from sacct.read_runs(reply, self.skip_malformed)
        if self.source.user() != "root":
            try:
                private = re.search(r"(?m)^PrivateData += .*job", self.ask(DBD_CONFIG).text())
                if private and not self._is_privileged():
                    self.warnings.append("PrivateData hides other users' finished jobs. Use `become: true`.")
            except SchedulerError as error:
                self.warnings.append(f"Could not tell whether other users' finished jobs are hidden: {error}")
