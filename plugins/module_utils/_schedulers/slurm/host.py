# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What Slurm's commands and files tell of this host. All that it asks the controller for is the configuration."""

import contextlib
import os
import re
from typing import List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, commands, host_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, host_names, records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import munge
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import local_conf
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import faults, interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import scontrol
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources, this_host

_MOST_DAEMONS = 32
_LOCAL_S = 5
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
    def __init__(self, source: sources.Source, backend: interface.Backend, node_name: Optional[str]) -> None:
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
                source.start([_slurmd_call(node) for node in self._nodes()])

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

    def roles(self) -> List[str]:
        return self._roles()

    @asking.asked_once
    def _nodes(self) -> List[str]:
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
        """To a host with another key, or a clock that is far off, a ping only says DOWN. Other requests say more."""
        error = self.controller_error
        if error and error.kind == "unreachable" and not isinstance(error, errors.CommandFailed):
            try:
                self._commands.ask(replies.Call("refusal.txt", ("scontrol", "show", "config"), limit_s=1)).text()
            except errors.SchedulerError as second:
                error = second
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
        return host_reader.clock_facts(
            self._source, controller_at, int(life.group(1)) if life else munge.CREDENTIAL_LIFE_S
        )

    def hardware(self) -> snapshot.HardwareFacts:
        settings, nodes = self._settings(), self._nodes()
        cpus, memory = self._source.about_host_as("hardware", this_host.Host.hardware, _two_numbers) or (None, None)
        percent = scontrol.parameter(settings, "node_reg_mem_percent", "SlurmctldParameters")
        return snapshot.HardwareFacts(
            cpus=cpus,
            memory_bytes=memory,
            missing_gpus=self._source.about_host_as(
                "GPUs", lambda host: local_conf.missing_gpus(host, nodes), sources.texts
            ),
            overridden="config_overrides" in str(settings.get("SlurmdParameters")).lower(),
            # Slurm asks less of cloud nodes, which only a site with a SuspendProgram has.
            least_memory_share=(percent or (90 if settings.get("SuspendProgram") else 100)) / 100,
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
            if role in self._roles()
            for node in self._nodes() or [host]
            for path in [str(settings.get(setting)).replace("%n", node).replace("%h", host)]
            if path.startswith("/") and not path.startswith("/dev/")
        ]


def _two_numbers(answer: Sequence[int]) -> Tuple[Optional[int], Optional[int]]:
    first, second = answer
    return int(first), int(second)
