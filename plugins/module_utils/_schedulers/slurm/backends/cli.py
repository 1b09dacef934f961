# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Slurm through its commands: which call answers what."""

import contextlib
import re
from typing import Collection, Dict, Iterator, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import installation, local_conf
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import (
    cli_controller,
    cli_database,
    cli_rules,
    faults,
    interface,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    rows,
    scontrol,
    scontrol_nodes,
    sdiag,
    squeue,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

PING = replies.Call("ping.txt", ("scontrol", "ping"), limit_s=readers.PROBE_S)
VERSION = replies.Call("version.txt", ("scontrol", "--version"))
_REFUSAL = replies.Call("refusal.txt", ("scontrol", "show", "config"), scontrol.without_secrets, limit_s=1)
SDIAG_JSON = replies.Call("sdiag.json", ("sdiag", "--json"))
SDIAG_TEXT = replies.Call("sdiag.txt", ("sdiag",))
SDIAG_OLDER_JSON = replies.Call("sdiag-v0.0.44.json", ("sdiag", "--json=v0.0.44"))  # 26.05's default lacks parts_packed
PARTITIONS = replies.Call("partitions.txt", ("scontrol", "--all", "--local", "--oneliner", "show", "partition"))
RESERVATIONS = replies.Call("reservations.txt", ("scontrol", "--oneliner", "show", "reservation"))
JOBS = "jobs.txt"

_CALLS = {
    "config": (cli_controller.CONFIG,),
    "host": (cli_controller.CONFIG,),
    "diag": (SDIAG_JSON, SDIAG_TEXT, cli_database.PING),
    "blocking_limits": (cli_rules.ROOT_LIMITS,),
    "nodes": (cli_controller.NODES,),
    "queues": (PARTITIONS,),
    "reservations": (RESERVATIONS,),
}


class _NothingMatches(Exception):
    """Ends a listing before its missing header is taken for a fault."""


class CliBackend(cli_controller.CliController, interface.Backend):
    tells_held_gpus = False

    def __init__(self, source: sources.Source, notes: asking.Notes) -> None:
        cli_controller.CliController.__init__(self, source)
        interface.Backend.__init__(self, source, notes)
        self.database = cli_database.CliDatabase(self._commands, notes, self._squeue_version)
        self.rule_calls = cli_rules.CliRules(source)
        self._delimiter = squeue.delimiter()
        self._asks_only_of_itself: Optional[bool] = None
        self._unsplit: List[rows.JobRow] = []

    def _refusal(self) -> Optional[errors.SchedulerError]:
        """To a host with another key, or a clock that is far off, a ping only says DOWN. Other requests say more."""
        try:
            self._commands.ask(_REFUSAL).text()
        except errors.CommandFailed as error:
            if error.kind == "auth" or "Zero Bytes" in error.complaint:  # 22.05 just hangs up
                words = error.complaint.rpartition("error: ")[2]
                message = f"slurmctld refuses this host's credentials ({words}). Check its key and its clock."
                return errors.CommandFailed("auth", message, error.complaint, explained=True)
        except errors.SchedulerError:
            pass
        return None

    def ping(self) -> readers.Probe:
        self._source.start([VERSION])
        reply = self._source.run(PING)
        output = reply.text()
        controllers = scontrol.controllers(output)
        if any(controller.up for controller in controllers):  # 20.11 exits with 0 either way
            return readers.Probe(controllers)
        error: errors.SchedulerError = self._commands.failure(reply)
        if controllers and error.kind not in ("auth", "config"):
            refusal = self._refusal()
            if refusal:
                return readers.Probe([each._replace(up=None) for each in controllers], refusal, undecided=True)
            error = faults.no_answer(controller.host for controller in controllers)
        elif not reply.exit_code:
            error = errors.ParseError(f"{reply.label} names no controller. It printed {errors.excerpt(output)}.")
        return readers.Probe(controllers, error)

    def prepare(self, needs: Collection[str]) -> None:
        self._asks_only_of_itself = set(needs) <= {"scheduler", "node", "host"}
        calls = [call for need in _CALLS if need in needs for call in _CALLS[need]]
        listing = [self._jobs_call(records.Query())] if "jobs" in needs else []
        self._source.start([*listing, *calls, *([] if self._asks_only_of_itself else [cli_controller.CONFIG])])

    def _local_settings(self) -> records.Data:
        local = self._source.about_host("slurm.conf", local_conf.settings)
        if not isinstance(local, dict) or "clustername" not in local:
            raise errors.SchedulerError("absent", "This host has no copy of slurm.conf.")
        settings = {name: local.get(name.lower()) for name in local_conf.SETTINGS}
        return {**settings, "SLURM_VERSION": self._version(), "ClusterName": str(local["clustername"]).lower()}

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

    @asking.asked_once
    def partitions(self) -> List[rows.PartitionRow]:
        return self._parsed(PARTITIONS, scontrol.partitions)

    def future_nodes(self) -> List[str]:
        call = replies.Call("future-nodes.txt", ("scontrol", "--all", "--local", "--future", "show", "node"))
        return [node.name for node in self._parsed(call, scontrol_nodes.read_nodes) if "FUTURE" in node.state]

    def reservations(self) -> List[records.Reservation]:
        return self._parsed(RESERVATIONS, scontrol.reservations)

    @asking.asked_once
    def _version(self) -> Optional[str]:
        """The version of the commands."""
        return installation.version_in(self._commands.ask(VERSION).text())

    @asking.asked_once
    def _squeue_version(self) -> str:
        version = None
        with contextlib.suppress(errors.SchedulerError):
            version = asking.or_next_best(self._version, lambda: self.config().get("SLURM_VERSION"))
        return str(version or "")

    def _squeue(self, detail: bool, filters: Sequence[str]) -> Sequence[str]:
        return [
            "squeue",
            "--all",
            "--local",
            "--sort=i",
            *filters,
            squeue.format_argument(detail, self._delimiter, self._squeue_version()),
        ]

    def _jobs_call(self, query: records.Query) -> replies.Call:
        widest = self._squeue(True, squeue.narrowing(records.Query()))
        return replies.Call(JOBS, self._squeue(query.detail, squeue.narrowing(query)), widest=widest)

    def _listed(self, call: replies.Call, detail: bool) -> Iterator[rows.JobRow]:
        def check(reply: replies.Reply) -> None:
            if squeue.nothing_matches(reply):
                raise _NothingMatches
            self._commands.check(reply)

        with contextlib.suppress(_NothingMatches):
            yield from squeue.read_jobs(
                self._source.run(call).checked(check), detail, squeue.has_exclusive_column(self._squeue_version())
            )

    def _split_arrays(self, detail: bool) -> Iterator[rows.JobRow]:
        merged, self._unsplit = self._unsplit, []
        if merged:
            filters = ("--array", "--jobs=" + ",".join(job.number for job in merged))
            call = replies.Call("tasks.txt", self._squeue(detail, filters), widest=self._squeue(True, filters))
            yield from squeue.unmerged(merged, self._listed(call, detail))

    def jobs(self, query: records.Query) -> Iterator[rows.JobRow]:
        self._unsplit = []
        for job in self._listed(self._jobs_call(query), query.detail):
            if squeue.is_merged(job):
                self._unsplit.append(job)
            else:
                yield job
        if not (query.states and records.PENDING_STATES.isdisjoint(query.states)):
            yield from self._split_arrays(query.detail)

    def completing_tasks(self) -> Iterator[rows.JobRow]:
        return self._listed(
            replies.Call("completing.txt", self._squeue(False, ["--array", "--states=COMPLETING"])), False
        )

    @asking.asked_once
    def excluded_nodes(self) -> Dict[str, str]:
        if squeue.has_excluded_column(self._squeue_version()):
            return {}
        argv = ("squeue", "--all", "--local", "--noheader", "--states=PENDING", "--format=%A %x")
        output = self._commands.ask(replies.Call("excluded-nodes.txt", argv)).text()
        return dict(re.findall(r"(?m)^([0-9]+) (\S+)$", output))

    def ask_skipped(self) -> None:
        list(self._split_arrays(False))


class SavedOutput(CliBackend):
    """A folder of the commands' output that an admin has filled by hand."""

    def ping(self) -> readers.Probe:
        """Without a ping, the output is itself the proof of an answer."""
        return asking.or_next_best(super().ping, self._controllers_in_config)

    def _controllers_in_config(self) -> readers.Probe:
        return readers.Probe(
            scontrol.controllers(asking.unless_absent(lambda: self._source.run(cli_controller.CONFIG).text()) or "")
        )
