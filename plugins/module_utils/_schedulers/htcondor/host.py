# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What HTCondor's files and daemons tell of this host."""

from typing import Dict, List

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, host_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import clients
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_LAYOUT = clients.settings("layout.txt", "^(DAEMON_LIST|LOG|SPOOL|EXECUTE|STARTD_ADDRESS_FILE)$")
_FOLDERS = {"LOG": "log", "SPOOL": "state", "EXECUTE": "spool"}


class HtcondorHost(host_reader.HostReader):
    job_parents = ("condor_starter",)

    def __init__(self, source: sources.Source) -> None:
        super().__init__()
        self._source = source
        self._client = clients.Client(source)

    @asking.asked_once
    def _layout(self) -> Dict[str, str]:
        return self._client.settings(_LAYOUT)

    def roles(self) -> List[str]:
        daemons = set(self._layout().get("DAEMON_LIST", "").upper().replace(",", " ").split())
        return ["controller"] * bool(daemons & {"COLLECTOR", "NEGOTIATOR", "SCHEDD"}) + ["node"] * ("STARTD" in daemons)

    def _ask_the_startd(self) -> None:
        """At its own address, so that no collector is needed. `condor_who` calls a startd that hangs alive."""
        path = self._layout().get("STARTD_ADDRESS_FILE", "")
        address = self._source.about_host("startd", lambda host: (host.text(path) or "").partition("\n")[0])
        if not str(address).startswith("<"):
            raise errors.SchedulerError("unreachable", f"It has left no address in {path}.")
        argv = ("condor_config_val", "-address", address, "-startd", "DAEMON_LIST")
        self._client.ask(replies.Call("startd.txt", argv, limit_s=host_reader.DAEMON_S, is_local=True)).text()

    def daemons(self) -> List[snapshot.DaemonFacts]:
        state, cause = "up", None
        try:
            self._ask_the_startd()
        except errors.SchedulerError as error:
            if error.kind in ("absent", "auth", "permission"):
                raise
            state, cause = "hung" if error.kind == "timeout" else "dead", str(error)
        name = next(iter(self._source.host_names()), "")
        return [snapshot.DaemonFacts(name="condor_startd", node=name, state=state, error=cause)]

    def folders(self) -> List[host_reader.Folder]:
        roles, layout = self.roles(), self._layout()
        own = ["LOG"] * bool(roles) + ["SPOOL"] * ("controller" in roles) + ["EXECUTE"] * ("node" in roles)
        return [host_reader.Folder(_FOLDERS[name], layout[name]) for name in own if layout.get(name)]
