# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Slurm through its commands: which call answers what."""

import contextlib
import re
from typing import Callable, Collection, Iterator, List, Optional, Sequence, Tuple, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, commands, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import entry, local_conf
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import faults, interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    accounting_tables,
    scontrol,
    scontrol_nodes,
    sdiag,
    squeue,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

PING = replies.Call("ping.txt", ("scontrol", "ping"), limit_s=readers.PROBE_S)
CONFIG = replies.Call("config.txt", ("scontrol", "show", "config"), scontrol.without_secrets)
VERSION = replies.Call("version.txt", ("scontrol", "--version"))
SDIAG_JSON = replies.Call("sdiag.json", ("sdiag", "--json"))
SDIAG_TEXT = replies.Call("sdiag.txt", ("sdiag",))
SDIAG_OLDER_JSON = replies.Call("sdiag-v0.0.44.json", ("sdiag", "--json=v0.0.44"))  # 26.05's default lacks parts_packed
DBD = replies.Call(
    "dbd.txt", ("sacctmgr", "--noheader", "--parsable2", "list", "cluster", "format=cluster"), limit_s=interface.DBD_S
)
DBD_CONFIG = replies.Call("dbd-config.txt", ("sacctmgr", "show", "config"), limit_s=interface.DBD_S)
TRES = replies.Call(
    "tres.txt", ("sacctmgr", "--noheader", "--parsable2", "list", "tres", "format=type,name"), limit_s=interface.DBD_S
)
# Not with -o: on one line a reason can't be told from the keys after it.
NODES = replies.Call("nodes.txt", ("scontrol", "--all", "--local", "--details", "show", "node"))
PARTITIONS = replies.Call("partitions.txt", ("scontrol", "--all", "--local", "--oneliner", "show", "partition"))
RESERVATIONS = replies.Call("reservations.txt", ("scontrol", "--oneliner", "show", "reservation"))
JOBS = "jobs.txt"

_CALLS = {
    "config": (CONFIG,),
    "host": (CONFIG,),
    "diag": (SDIAG_JSON, SDIAG_TEXT, DBD),
    "nodes": (NODES,),
    "queues": (PARTITIONS,),
    "reservations": (RESERVATIONS,),
}
_MOST_NAMED = 200

_Value = TypeVar("_Value")


class _NothingMatches(Exception):
    """Ends a listing before its missing header is taken for a fault."""


def _whole_text(reply: replies.Reply, lists_nodes: bool) -> str:
    """Commands end their last line, and scontrol each node with a blank one. People may not."""
    output = reply.text()
    ending = "\n\n" if lists_nodes and "NodeName=" in output else "\n"
    if reply.verbatim and output and (output[-1] != "\n" or ending not in output.rpartition("NodeName=")[2]):
        raise reply.cut_off()
    return output


class CliBackend(interface.Backend):
    def __init__(self, source: sources.Source, notes: asking.Notes) -> None:
        super().__init__(source, notes)
        self._commands = commands.Commands(source, faults.FAULTS)
        self._delimiter = squeue.delimiter()
        self._asks_only_of_itself: Optional[bool] = None
        self._unsplit: List[records.Job] = []

    def _parsed(self, call: replies.Call, parse: Callable[[str, str], _Value]) -> _Value:
        reply = self._commands.ask(call)
        return parse(_whole_text(reply, lists_nodes=call is NODES), reply.label)

    def ping(self) -> readers.Probe:
        reply = self._source.run(PING)
        output = reply.text()
        controllers = scontrol.controllers(output)
        if any(controller.up for controller in controllers):  # 20.11 exits with 0 either way
            return readers.Probe(controllers)
        error: errors.SchedulerError = self._commands.failure(reply)
        if controllers and error.kind not in ("auth", "config"):
            error = faults.no_answer(controller.host for controller in controllers)
        elif not reply.exit_code:
            error = errors.ParseError(f"{reply.label} names no controller. It printed {errors.excerpt(output)}.")
        return readers.Probe(controllers, error)

    def prepare(self, needs: Collection[str]) -> None:
        self._asks_only_of_itself = set(needs) <= {"scheduler", "node", "host"}
        calls = [call for need in _CALLS if need in needs for call in _CALLS[need]]
        listing = [self._jobs_call(records.Query())] if "jobs" in needs else []
        self._source.start([*listing, *calls, VERSION if self._asks_only_of_itself else CONFIG])

    @asking.asked_once
    def _config_text(self) -> Tuple[str, str]:
        reply = self._source.run(CONFIG)
        output = _whole_text(reply, lists_nodes=False)
        # It ends with a ping, and fails without a word if only that one is refused.
        if reply.exit_code and (reply.stderr.strip() or not scontrol.controllers(output)):
            raise self._commands.failure(reply)
        return output, reply.label

    @asking.asked_once
    def config(self) -> records.Data:
        return scontrol.config(*self._config_text())

    def controller_time(self) -> Optional[int]:
        return scontrol.config_time(self._config_text()[0])

    def _local_settings(self) -> records.Data:
        local = self._source.about_host("slurm.conf", local_conf.settings)
        if not isinstance(local, dict) or "clustername" not in local:
            raise errors.SchedulerError("absent", "This host has no copy of slurm.conf.")
        settings = {name: local.get(name.lower()) for name in local_conf.SETTINGS}
        version = entry.version_in(self._commands.ask(VERSION).text())
        return {**settings, "SLURM_VERSION": version, "ClusterName": str(local["clustername"]).lower()}

    @asking.asked_once
    def settings(self) -> records.Data:
        """The host's copy of slurm.conf spares the controller two RPCs, but it may be out of date or incomplete.

        So it serves only a host that asks about itself, and root, from whom nothing is hidden.
        """
        may_use_copy = self._asks_only_of_itself
        if may_use_copy is None:
            may_use_copy = self._source.user() == "root"
        local = self._source.about_host("slurm.conf", local_conf.settings) if may_use_copy else None
        if isinstance(local, dict) and "include" not in local:
            return asking.or_next_best(self._local_settings, self.config)
        return asking.or_next_best(self.config, self._local_settings)

    def is_operator(self, user: str) -> bool:
        argv = ("sacctmgr", "--noheader", "--parsable2", "list", "user", f"names={user}", "format=adminlevel")
        try:
            level = self._commands.ask(replies.Call("admin-level.txt", argv, limit_s=interface.DBD_S)).text()
        except errors.SchedulerError:
            return False
        return bool(re.search(r"(?m)^(Operator|Admin)", level))

    def statistics(self) -> List[records.Data]:
        readings: List[records.Data] = []
        failures: List[errors.SchedulerError] = []
        for call, parse in (
            (SDIAG_JSON, sdiag.from_json),
            (SDIAG_TEXT, sdiag.from_text),
            (SDIAG_OLDER_JSON, sdiag.from_json),
        ):
            if call is not SDIAG_OLDER_JSON or (readings and readings[0].get("parts_packed", 0) is None):
                try:
                    readings.append(self._parsed(call, parse))
                except errors.SchedulerError as error:  # there is no JSON before 23.02, or without its plugin
                    failures.append(error)
        if not readings:
            raise next((error for error in reversed(failures) if error.kind != "absent"), failures[-1])
        return readings

    def ask_dbd(self) -> None:
        self._commands.ask(DBD).text()

    @asking.asked_once
    def _partitions(self) -> Tuple[str, str]:
        return self._parsed(PARTITIONS, lambda text, label: (text, label))

    def partitions(self, detail: bool) -> List[records.Queue]:
        return scontrol.partitions(*self._partitions(), detail)

    def nodes(self) -> List[records.Node]:
        return self._parsed(NODES, scontrol_nodes.read_nodes)

    def named_nodes(self, names: Sequence[str]) -> List[records.Node]:
        if len(names) > _MOST_NAMED:
            return self.nodes()
        reply = self._source.run(replies.Call(replies.narrowed(NODES.name, names), (*NODES.argv, ",".join(names))))
        output = _whole_text(reply, lists_nodes=True)
        if reply.exit_code and " not found" not in output + reply.stderr:
            raise self._commands.failure(reply)
        return scontrol_nodes.read_nodes(output or reply.stderr, reply.label)

    def future_nodes(self) -> List[str]:
        call = replies.Call("future-nodes.txt", ("scontrol", "--all", "--local", "--future", "show", "node"))
        return [
            node.name for node in self._parsed(call, scontrol_nodes.read_nodes) if "FUTURE" in str(node.native_state)
        ]

    def outages(self, cluster: str) -> List[accounting_tables.Outage]:
        call = replies.Call(
            "node-events.txt",
            (*accounting_tables.EVENTS, f"clusters={cluster}", accounting_tables.EVENTS_FORMAT),
            limit_s=interface.DBD_S,
        )
        return list(accounting_tables.read_outages(self._commands.ask(call)))

    def reservations(self) -> List[records.Reservation]:
        return self._parsed(RESERVATIONS, scontrol.reservations)

    def _squeue(self, detail: bool, filters: Sequence[str]) -> Sequence[str]:
        return ["squeue", "--all", "--local", "--sort=i", *filters, squeue.format_argument(detail, self._delimiter)]

    def _jobs_call(self, query: records.Query) -> replies.Call:
        widest = self._squeue(True, squeue.narrowing(records.Query()))
        return replies.Call(JOBS, self._squeue(query.detail, squeue.narrowing(query)), widest=widest)

    def _listed(self, call: replies.Call, detail: bool, merged: List[records.Job]) -> Iterator[records.Job]:
        def check(reply: replies.Reply) -> None:
            if squeue.nothing_matches(reply):
                raise _NothingMatches
            self._commands.check(reply)

        with contextlib.suppress(_NothingMatches):
            yield from squeue.read_jobs(self._source.run(call).checked(check), detail, merged)

    def _split_arrays(self, detail: bool) -> Iterator[records.Job]:
        merged, self._unsplit = self._unsplit, []
        if merged:
            filters = ("--array", "--jobs=" + ",".join(job.array.job_id for job in merged if job.array))
            call = replies.Call("tasks.txt", self._squeue(detail, filters), widest=self._squeue(True, filters))
            yield from squeue.unmerged(merged, self._listed(call, detail, []))

    def jobs(self, query: records.Query) -> Iterator[records.Job]:
        self._unsplit = []
        yield from self._listed(self._jobs_call(query), query.detail, self._unsplit)
        if not (query.states and records.PENDING_STATES.isdisjoint(query.states)):
            yield from self._split_arrays(query.detail)

    def completing_tasks(self) -> Iterator[records.Job]:
        return self._listed(
            replies.Call("completing.txt", self._squeue(False, ["--array", "--states=COMPLETING"])), False, []
        )

    def ask_skipped(self) -> None:
        list(self._split_arrays(False))

    def accounted_runs(self, window: records.Window) -> Iterator[records.Run]:
        from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import sacct

        self._source.start([TRES])
        reply = self._commands.ask(
            replies.Call("accounting.txt", sacct.arguments_for(self._delimiter, *sacct.times(window)))
        )
        sacct.require_window(reply, window)
        return sacct.read_runs(reply, self._notes.skip_malformed)

    def lists_overlapping_runs(self) -> bool:
        return True

    def runs_of(self, ids: Sequence[str], batch: int) -> Iterator[records.Run]:
        from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import sacct

        call = replies.Call(
            f"accounting-steps-{batch}.txt", sacct.arguments_for(self._delimiter, "--jobs=" + ",".join(ids))
        )
        return sacct.read_runs(self._commands.ask(call), lambda _place: None)  # they were counted the first time

    def run_ends(self, numbers: Collection[str]) -> List[accounting_tables.RunEnd]:
        ids = sorted(numbers)
        call = replies.Call(
            replies.narrowed("ends.txt", ids),
            (*accounting_tables.ENDS, accounting_tables.ENDS_FORMAT, "--jobs=" + ",".join(ids)),
            limit_s=interface.DBD_S,
        )
        return list(accounting_tables.read_ends(self._commands.ask(call)))

    def has_ever_tracked_gpus(self) -> Optional[bool]:
        tracked = self._notes.optional("what accounting tracks", lambda: self._commands.ask(TRES).text())
        return None if tracked is None else bool(re.search(r"(?m)^gres\|gpu$", tracked))

    def dbd_hides_jobs(self) -> bool:
        try:
            return bool(re.search(r"(?m)^PrivateData += .*(job|all)", self._commands.ask(DBD_CONFIG).text()))
        except errors.SchedulerError as error:
            self._notes.warn(f"Could not tell whether other users' finished jobs are hidden: {error}")
            return False
