# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What Slurm's commands and files tell of this host. All that it asks the controller for is the configuration."""

import contextlib
import functools
import os
import re
from typing import List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, commands, host_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, host_names, records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import munge, values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import local_conf
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import (
    cli_controller,
    controller as controller_contract,
    faults,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    fields,
    rows as slurm_rows,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources, this_host

_MOST_DAEMONS = 32
_LOCAL_S = 5
_SLURM_CREDENTIAL_LIFE_S = 60
_DAEMON_ROLES = {"slurmctld": "controller", "slurmd": "node"}
_DEFAULTS = {"StateSaveLocation": "/var/spool", "SlurmdSpoolDir": "/var/spool/slurmd"}
_FOLDERS = (
    ("controller", "state", "StateSaveLocation"),
    ("controller", "log", "SlurmctldLogFile"),
    ("node", "spool", "SlurmdSpoolDir"),
    ("node", "log", "SlurmdLogFile"),
)


def _slurmd_call(node: str) -> replies.Call:
    """The variable tells which one is meant, where a machine has several."""
    argv = ("scontrol", "show", "slurmd")
    return replies.Call(
        replies.narrowed("slurmd.txt", [node]),
        argv,
        limit_s=host_reader.DAEMON_S,
        env={"SLURMD_NODENAME": node},
        is_local=True,
    )


class SlurmHost(host_reader.HostReader):
    job_parents = ("slurmstepd", "slurmd")

    def __init__(
        self, source: sources.Source, backend: controller_contract.Controller, node_name: Optional[str]
    ) -> None:
        super().__init__()
        self._source = source
        self._backend = backend
        self._commands = commands.Commands(source, faults.FAULTS)
        self._node_name = node_name
        self._local = source.about_host_as("host's slurm.conf", local_conf.host_settings, dict) or {}
        socket_path = re.search(r"(?:^|socket=)(/[^\s,]+)", str(self._local.get("AuthInfo")))
        self._munge = munge.munge_call(socket_path.group(1) if socket_path else None)
        if self._local.get("file"):  # without it, each command begins by asking the controller
            source.start([self._munge] if "munge" in str(self._local.get("AuthType", "munge")) else [])
            with contextlib.suppress(errors.SchedulerError):
                source.start([_slurmd_call(node) for node in self._nodes()] if self._roles() else [])

    def _lines(self, *shown: str) -> List[str]:
        call = replies.Call(f"{'-'.join(shown)}.txt", ("scontrol", "show", *shown), limit_s=_LOCAL_S, is_local=True)
        return self._commands.ask(call).text().splitlines()

    @asking.asked_once
    def _daemon_lines(self) -> List[str]:
        return self._lines("daemons")

    def _aliases(self, *host: str) -> List[str]:
        """A line that another question prints too is the banner of a site's wrapper."""
        return [
            name for line in self._lines("aliases", *host) if line not in self._daemon_lines() for name in line.split()
        ]

    @asking.asked_once
    def _roles(self) -> List[str]:
        if not self._local.get("file"):
            self._config()
        rows = [line.split() for line in self._daemon_lines()]
        return [_DAEMON_ROLES[word] for row in rows if set(row) <= set(_DAEMON_ROLES) for word in row]

    def _records(self, names: Sequence[str]) -> List[slurm_rows.NodeRow]:
        """The controller's rows of these nodes. It raises Skip where the controller does not answer."""
        ask = functools.partial(asking.or_next_best, lambda: self._backend.named_nodes(names), self._backend.nodes)
        found: Optional[List[slurm_rows.NodeRow]] = self.from_controller(lambda: asking.unless_absent(ask))
        return [row for row in found or () if row.name in names]

    @asking.asked_once
    def _is_named_node(self) -> bool:
        """slurm.conf does not know a node whose host has another name, as with `slurmd -N` on a cloud instance."""
        with contextlib.suppress(host_reader.Skip):
            return bool(
                self._node_name and not self._roles() and self._records(host_names.spellings([self._node_name])[:1])
            )
        return False

    def roles(self) -> List[str]:
        return self._roles() or ["node"] * self._is_named_node()

    @asking.asked_once
    def _nodes(self) -> List[str]:
        if self._is_named_node():
            return [str(self._node_name)]
        names = (self._aliases() or self._aliases("localhost")) if "node" in self._roles() else []
        return [name for name in names if name == self._node_name] or names[:_MOST_DAEMONS]

    def _config(self) -> records.Data:
        if self._munge_fails():
            raise host_reader.Skip("It needs a working munged.")
        return self.from_controller(self._backend.config)

    def _settings(self) -> records.Data:
        """The host's daemons read the host's file, so that comes first."""
        try:
            controller = self._config()
        except host_reader.Skip:
            if not self._local.get("file"):
                raise
            controller = {}
        return {**_DEFAULTS, **controller, **self._local}

    @asking.asked_once
    def _munge_test(self) -> Optional[snapshot.AuthFacts]:
        if self._local.get("file") and "munge" in str(self._local.get("AuthType", "munge")):
            with contextlib.suppress(host_reader.Skip):
                return munge.munge_facts(self._source, self._munge)
        return None

    def _munge_fails(self) -> bool:
        test = self._munge_test()
        return bool(test and test["error"])

    def _refusal(self) -> Optional[str]:
        error = self.controller_error
        if not isinstance(error, errors.CommandFailed):
            return str(error) if error and error.kind == "auth" else None
        refused = error.kind == "auth" or "Zero Bytes" in error.complaint  # 22.05 just hangs up
        return f"slurmctld refuses them ({error.complaint.rpartition('error: ')[2]})" if refused else None

    def auth(self) -> snapshot.AuthFacts:
        """munge's test uses only this host's key. Whether that is the cluster's shows in the controller's answer."""
        test = self._munge_test()
        if test and test["error"]:
            return test
        try:
            service = "munged" if "munge" in str(self._config().get("AuthType") or "munge") else "sackd"
            return snapshot.AuthFacts(service=service, error=None)
        except host_reader.Skip:
            refusal = self._refusal()
            if refusal:
                return snapshot.AuthFacts(service="munged" if test else "the credential service", error=refusal[:200])
            if test:
                return test
            raise

    def _daemon(self, node: str) -> snapshot.DaemonFacts:
        try:
            reply = self._source.run(_slurmd_call(node))
            if "Slurmd PID" in reply.text():
                return snapshot.DaemonFacts(name="slurmd", node=node, state="up", error=None)
            failure = self._commands.failure(reply)
        except errors.SchedulerError as error:
            if error.kind != "timeout":
                raise
            return snapshot.DaemonFacts(name="slurmd", node=node, state="hung", error=None)
        if failure.kind == "timeout":
            return snapshot.DaemonFacts(name="slurmd", node=node, state="hung", error=None)
        if "refused" not in reply.stderr:
            raise failure
        return snapshot.DaemonFacts(name="slurmd", node=node, state="dead", error="Connection refused")

    def daemons(self) -> List[snapshot.DaemonFacts]:
        if self._munge_fails():
            raise host_reader.Skip("slurmd can't be asked without a working munged.")
        if not self._nodes():
            raise host_reader.Skip("`scontrol show aliases` names no node for this host.")
        return [self._daemon(node) for node in self._nodes()]

    def clock(self) -> snapshot.ClockFacts:
        self._roles()  # a stand-in for scontrol that can't tell of this host may serve old answers
        life = re.search(r"\bttl=([1-9][0-9]{0,5})", str(self._config().get("AuthInfo")))
        controller_at = self._backend.controller_time()
        if controller_at is None:
            raise host_reader.Skip("This backend does not tell the time of the scheduler's controller.")
        usual_s = (
            _SLURM_CREDENTIAL_LIFE_S if self._config().get("AuthType") == "auth/slurm" else munge.CREDENTIAL_LIFE_S
        )
        return host_reader.clock_facts(self._source, controller_at, int(life.group(1)) if life else usual_s)

    def _least_memory_percent(self, settings: records.Data) -> float:
        """Slurm asks less of a cloud node, which only a site with a SuspendProgram has."""
        chosen = values.number(
            fields.tres(str(settings.get("SlurmctldParameters")).lower()).get("node_reg_mem_percent")
        )
        if chosen or not settings.get("SuspendProgram"):
            return chosen or 100
        try:
            return 90 if any("CLOUD" in row.state for row in self._records(self._nodes())) else 100
        except host_reader.Skip:
            return 90

    def hardware(self) -> snapshot.HardwareFacts:
        settings, nodes = self._settings(), self._nodes()
        cpus, memory = self._source.about_host_as("hardware", this_host.Host.hardware, _two_numbers) or (None, None)
        return snapshot.HardwareFacts(
            cpus=cpus,
            memory_bytes=memory,
            missing_gpus=self._source.about_host_as(
                "GPUs", lambda host: local_conf.missing_gpus(host, nodes), sources.texts
            ),
            overridden="config_overrides" in str(settings.get("SlurmdParameters")).lower(),
            least_memory_share=self._least_memory_percent(settings) / 100,
        )

    def config_matches(self) -> bool:
        if not self._local.get("file"):
            raise host_reader.Skip("This host has no slurm.conf of its own.")
        config = self._config()
        if "no_conf_hash" in str(config.get("DebugFlags")).lower():
            raise host_reader.Skip("The site allows differing copies of slurm.conf, with DebugFlags=NO_CONF_HASH.")
        answer = str(config.get("HASH_VAL"))
        if not answer.startswith(("Match", "Different")):
            raise host_reader.Skip("This backend does not compare slurm.conf with that of slurmctld.")
        return answer == "Match"

    def folders(self) -> List[host_reader.Folder]:
        settings = self._settings()
        host = host_names.short_name(next(iter(self._source.host_names()), ""))
        return [
            host_reader.Folder(purpose, os.path.dirname(path) if purpose == "log" else path)
            for role, purpose, setting in _FOLDERS
            if role in self.roles()
            for node in self._nodes() or [host]
            for path in [str(settings.get(setting)).replace("%n", node).replace("%h", host)]
            if path.startswith("/") and not path.startswith("/dev/")
        ]


def through_commands(source: sources.Source, node_name: Optional[str]) -> SlurmHost:
    """For a task that asks nothing else of the cluster."""
    return SlurmHost(source, cli_controller.CliController(source), node_name)


def _two_numbers(answer: Sequence[int]) -> Tuple[Optional[int], Optional[int]]:
    first, second = answer
    return int(first), int(second)
