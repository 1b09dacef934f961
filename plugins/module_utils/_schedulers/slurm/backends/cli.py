"""Slurm through its commands: which call answers what."""

import contextlib
import re
from typing import Callable, Collection, Iterator, List, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import Notes, asked_once
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.commands import Commands
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import PROBE_S, Probe
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import ParseError, SchedulerError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    PENDING_STATES,
    Data,
    Job,
    Node,
    Query,
    Queue,
    Reservation,
    Run,
    Window,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import local_conf
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends.backend import DBD_S, Backend
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends.faults import FAULTS, no_answer
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.entry import version_in
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    sacct,
    scontrol,
    sdiag,
    squeue,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats.scontrol_nodes import read_nodes
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import Call, Reply, narrowed
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source

PING = Call("ping.txt", ("scontrol", "ping"), limit_s=PROBE_S)
CONFIG = Call("config.txt", ("scontrol", "show", "config"))
VERSION = Call("version.txt", ("scontrol", "--version"))
SDIAG_JSON = Call("sdiag.json", ("sdiag", "--json"))
SDIAG_TEXT = Call("sdiag.txt", ("sdiag",))
SDIAG_OLDER_JSON = Call("sdiag-v0.0.44.json", ("sdiag", "--json=v0.0.44"))  # 26.05's default lacks parts_packed
DBD = Call("dbd.txt", ("sacctmgr", "--noheader", "--parsable2", "list", "cluster", "format=cluster"), limit_s=DBD_S)
DBD_CONFIG = Call("dbd-config.txt", ("sacctmgr", "show", "config"), limit_s=DBD_S)
TRES = Call("tres.txt", ("sacctmgr", "--noheader", "--parsable2", "list", "tres", "format=type,name"), limit_s=DBD_S)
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
_MOST_NAMED = 200

_Value = TypeVar("_Value")


class _NothingMatches(Exception):
    """Ends a listing before its missing header is taken for a fault."""


def _whole_text(reply: Reply, lists_nodes: bool) -> str:
    """Commands end their last line, and scontrol each node with a blank one. People may not."""
    output = reply.text()
    ending = "\n\n" if lists_nodes and "NodeName=" in output else "\n"
    if reply.verbatim and output and (output[-1] != "\n" or ending not in output.rpartition("NodeName=")[2]):
        raise reply.cut_off()
    return output


class CliBackend(Backend):
    def __init__(self, source: Source, notes: Notes) -> None:
        super().__init__(source, notes)
        self._commands = Commands(source, FAULTS)
        self._delimiter = squeue.delimiter()
        self._wants_config = False
        self._unsplit: List[Job] = []

    def _parsed(self, call: Call, parse: Callable[[str, str], _Value]) -> _Value:
        reply = self._commands.ask(call)
        return parse(_whole_text(reply, lists_nodes=call is NODES), reply.label)

    def ping(self) -> Probe:
        reply = self._source.run(PING)
        output = reply.text()
        controllers = scontrol.controllers(output)
        if any(controller.up for controller in controllers):  # 20.11 exits with 0 either way
            return Probe(controllers)
        error: SchedulerError = self._commands.failure(reply)
        if controllers and error.kind not in ("auth", "config"):
            error = no_answer(controller.host for controller in controllers)
        elif not reply.exit_code:
            error = ParseError(f"{reply.label} names no controller. It printed {excerpt(output)}.")
        return Probe(controllers, error)

    def prepare(self, needs: Collection[str]) -> None:
        self._wants_config = bool(set(needs) - {"scheduler", "node"})
        calls = [call for need in _CALLS if need in needs for call in _CALLS[need]]
        listing = [self._jobs_call(Query())] if "jobs" in needs else []
        self._source.start([*listing, *calls, CONFIG if self._wants_config else VERSION])

    @asked_once
    def config(self) -> Data:
        return self._parsed(CONFIG, scontrol.config)

    @asked_once
    def settings(self) -> Data:
        """A host that asks only about itself reads its copy of slurm.conf, and spares the controller two RPCs."""
        local = None if self._wants_config else self._source.about_host("slurm.conf", local_conf.settings)
        if not isinstance(local, dict) or "clustername" not in local:
            return self.config()
        if "include" in local and "privatedata" not in local:
            return self.config()
        return {
            "SLURM_VERSION": version_in(self._commands.ask(VERSION).text()),
            "ClusterName": str(local["clustername"]).lower(),
            "PrivateData": local.get("privatedata"),
            "SlurmUser": local.get("slurmuser"),
            "SchedulerType": local.get("schedulertype"),
            "SchedulerParameters": local.get("schedulerparameters"),
        }

    def is_operator(self, user: str) -> bool:
        argv = ("sacctmgr", "--noheader", "--parsable2", "list", "user", f"names={user}", "format=adminlevel")
        try:
            level = self._commands.ask(Call("admin-level.txt", argv, limit_s=DBD_S)).text()
        except SchedulerError:
            return False
        return bool(re.search(r"(?m)^(Operator|Admin)", level))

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
        self._commands.ask(DBD).text()

    def partitions(self, detail: bool) -> List[Queue]:
        return self._parsed(PARTITIONS, lambda text, label: scontrol.partitions(text, label, detail))

    def nodes(self) -> List[Node]:
        return self._parsed(NODES, read_nodes)

    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        if len(names) > _MOST_NAMED:
            return self.nodes()
        reply = self._source.run(Call(narrowed(NODES.name, names), (*NODES.argv, ",".join(names))))
        output = _whole_text(reply, lists_nodes=True)
        if reply.exit_code and " not found" not in output + reply.stderr:
            raise self._commands.failure(reply)
        return read_nodes(output or reply.stderr, reply.label)

    def reservations(self) -> List[Reservation]:
        return self._parsed(RESERVATIONS, scontrol.reservations)

    def _squeue(self, detail: bool, filters: Sequence[str]) -> Sequence[str]:
        return ["squeue", "--all", "--sort=i", *filters, squeue.format_argument(detail, self._delimiter)]

    def _jobs_call(self, query: Query) -> Call:
        widest = self._squeue(True, squeue.narrowing(Query()))
        return Call(JOBS, self._squeue(query.detail, squeue.narrowing(query)), widest=widest)

    def _listed(self, call: Call, detail: bool, merged: List[Job]) -> Iterator[Job]:
        def check(reply: Reply) -> None:
            if squeue.nothing_matches(reply):
                raise _NothingMatches
            self._commands.check(reply)

        with contextlib.suppress(_NothingMatches):
            yield from squeue.read_jobs(self._source.run(call).checked(check), detail, merged)

    def _split_arrays(self, detail: bool) -> Iterator[Job]:
        merged, self._unsplit = self._unsplit, []
        if merged:
            filters = ("--array", "--jobs=" + ",".join(job.array.job_id for job in merged if job.array))
            call = Call("tasks.txt", self._squeue(detail, filters), widest=self._squeue(True, filters))
            yield from squeue.unmerged(merged, self._listed(call, detail, []))

    def jobs(self, query: Query) -> Iterator[Job]:
        self._unsplit = []
        yield from self._listed(self._jobs_call(query), query.detail, self._unsplit)
        if not (query.states and PENDING_STATES.isdisjoint(query.states)):
            yield from self._split_arrays(query.detail)

    def ask_skipped(self) -> None:
        list(self._split_arrays(False))

    def accounted_runs(self, window: Window) -> Iterator[Run]:
        self._source.start([TRES])
        reply = self._commands.ask(Call("accounting.txt", sacct.arguments(window, self._delimiter)))
        sacct.require_window(reply, window)
        return sacct.read_runs(reply, self._notes.skip_malformed)

    def accounts_for_gpus(self) -> bool:
        tracked = self._notes.optional("what accounting tracks", lambda: self._commands.ask(TRES).text())
        return bool(re.search(r"(?m)^gres\|gpu\b", tracked or ""))

    def dbd_hides_jobs(self) -> bool:
        try:
            return bool(re.search(r"(?m)^PrivateData += .*job", self._commands.ask(DBD_CONFIG).text()))
        except SchedulerError as error:
            self._notes.warn(f"Could not tell whether other users' finished jobs are hidden: {error}")
            return False
