# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the files of Torque and OpenPBS tell of this host. Their tools for asking a pbs_mom are not for everyone."""

import re
from typing import List, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, host_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import host_names, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import clients, installation
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources, this_host

_MOM_PORT = "15002"


class Layout(NamedTuple):
    server_home: Optional[str] = None  # None where this host is not meant to run that daemon
    mom_home: Optional[str] = None
    mom_runs: bool = False


def _mom_runs(host: this_host.Host, port: str) -> bool:
    """Plain users may not see root's processes, and a site may have moved the port."""
    if port.isdecimal() and host.listens(int(port)):
        return True
    return any(host.text(path) == "pbs_mom\n" for path in host.glob("/proc/[0-9]*/comm"))


def _openpbs_layout(host: this_host.Host) -> Layout:
    settings, home = installation.pbs_settings(host), installation.openpbs_home(host)
    is_node = settings.get("PBS_START_MOM") == "1"
    return Layout(
        server_home=home if settings.get("PBS_START_SERVER") == "1" else None,
        mom_home=settings.get("PBS_MOM_HOME", home) if is_node else None,
        mom_runs=is_node and _mom_runs(host, settings.get("PBS_MOM_SERVICE_PORT", _MOM_PORT)),
    )


def _torque_layout(host: this_host.Host) -> Layout:
    """Every installation has all the folders, but only a pbs_mom that has run leaves its lock file."""
    home = installation.torque_home(host)
    servers = re.findall(r"(?:^|[\s,])([\w.-]+)", host.text(f"{home}/server_name") or "")
    is_node = host.exists(f"{home}/mom_priv/mom.lock")
    return Layout(
        server_home=home if any(host_names.is_among(server, host.names()) for server in servers) else None,
        mom_home=home if is_node else None,
        mom_runs=is_node and _mom_runs(host, _MOM_PORT),
    )


class PbsHost(host_reader.HostReader):
    job_parents = ("pbs_mom",)

    def __init__(self, scheduler: str, source: sources.Source, node_name: Optional[str]) -> None:
        super().__init__()
        self._client = clients.Client(source)
        self._name = next(iter(source.host_names()), "")
        names = host_names.spellings([*filter(None, [node_name]), *source.host_names()])
        is_torque = scheduler == "torque"
        self._node_calls = clients.torque_node_calls(names) if is_torque else [clients.openpbs_nodes_call(names)]
        layout = _torque_layout if is_torque else _openpbs_layout
        self._layout = (
            source.about_host_as("daemons", lambda host: layout(host)._asdict(), lambda told: Layout(**told))
            or Layout()
        )

    def _is_listed(self) -> bool:
        return any(re.search("<Node>| state = ", self._client.ask(call).text()) for call in self._node_calls)

    @asking.asked_once
    def _is_node(self) -> bool:
        """A host that once was a node keeps the files of one."""
        if not self._layout.mom_home or self._layout.mom_runs:
            return self._layout.mom_runs
        try:
            return self.from_controller(self._is_listed)
        except host_reader.Skip:
            return True

    def roles(self) -> List[str]:
        return ["controller"] * bool(self._layout.server_home) + ["node"] * bool(self._is_node())

    def daemons(self) -> List[snapshot.DaemonFacts]:
        return [
            snapshot.DaemonFacts(
                name="pbs_mom", node=self._name, state="up" if self._layout.mom_runs else "dead", error=None
            )
        ]

    def folders(self) -> List[host_reader.Folder]:
        server, mom = self._layout.server_home, self._layout.mom_home if self._is_node() else None
        places = (
            ("state", server, "server_priv"),
            ("log", server, "server_logs"),
            ("spool", mom, "mom_priv"),
            ("spool", mom, "spool"),
            ("log", mom, "mom_logs"),
        )
        return [host_reader.Folder(purpose, f"{home}/{name}") for purpose, home, name in places if home]
