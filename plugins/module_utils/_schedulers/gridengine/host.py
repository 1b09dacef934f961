# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What Grid Engine's commands and files tell of this host."""

import re
from typing import List

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, host_reader, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, host_names, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import munge
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import cell, clients, qmaster
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qping
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources


class GridEngineHost(host_reader.HostReader):
    job_parents = ("sge_shepherd", "sge_execd", "sgeexecd", "gridengine-exec")

    def __init__(self, client: clients.Client, master: qmaster.Qmaster) -> None:
        super().__init__()
        self._client = client
        self._qmaster = master
        source = client.source
        self._names = source.host_names()
        self._name = next(iter(self._names), "localhost")
        self._local = (
            source.about_host_as("part in the cell", cell.describe_local, lambda told: cell.Local(**told))
            or cell.Local()
        )
        argv = ("qping", "-info", self._name, str(self._local.execd_port), "execd", "1")
        self._qping = replies.Call("execd.txt", argv, limit_s=host_reader.DAEMON_S, is_local=True)
        # An execd refuses that name, and the jobs that it gets next are stuck.
        self._may_ping = self._local.execd_listens and host_names.short_name(self._name) != "localhost"
        source.start([self._qping] if self._may_ping else [])
        source.start([munge.munge_call()] if self._local.uses_munge else [])

    def _qconf(self, file: str, *arguments: str) -> str:
        """The host's settings, which are empty where the qmaster knows no such host."""
        reply = self._client.source.run(replies.Call(file, ("qconf", *arguments), limit_s=readers.PROBE_S))
        output = reply.text()
        if not output and not re.search(r"resolv|not an execution host|not defined", reply.stderr):
            self._client.check(reply)
        return output

    @asking.asked_once
    def _is_node(self) -> bool:
        if self._local.execd_listens:
            return True
        try:
            return bool(self.from_controller(lambda: self._qconf("own-host.txt", "-se", self._name)))
        except host_reader.Skip:
            return bool(self._local.execd_spool)

    def roles(self) -> List[str]:
        is_controller = host_names.is_among(self._client.cell().qmaster or "", self._names)
        return ["controller"] * is_controller + ["node"] * self._is_node()

    def _execd_state(self) -> str:
        if not self._local.execd_listens:
            return "dead"
        if not self._may_ping:
            raise host_reader.Skip("An execd can't be asked on a host that is named localhost.")
        try:
            reply = self._client.ask(self._qping)
            qping.read_info(reply.text(), reply.label)
        except errors.SchedulerError as error:
            if error.kind not in ("timeout", "unreachable"):
                raise
            return "hung"
        return "up"

    def daemons(self) -> List[snapshot.DaemonFacts]:
        state = self._execd_state()
        error = f"nothing listens on port {self._local.execd_port}" if state == "dead" else None
        return [snapshot.DaemonFacts(name="sge_execd", node=self._name, state=state, error=error)]

    def _require_munge(self) -> None:
        if not self._local.uses_munge:
            raise host_reader.Skip("This cell makes no credentials with munge.")

    def auth(self) -> snapshot.AuthFacts:
        self._require_munge()
        return munge.munge_facts(self._client.source, munge.munge_call())

    def clock(self) -> snapshot.ClockFacts:
        self._require_munge()
        status = self.from_controller(self._qmaster.status)
        if status["start_time"] is None or status["run_time"] is None:
            raise host_reader.Skip("qping does not tell the qmaster's time.")
        return host_reader.clock_facts(
            self._client.source, status["start_time"] + status["run_time"], munge.CREDENTIAL_LIFE_S
        )

    def hardware(self) -> snapshot.HardwareFacts:
        raise host_reader.Skip("Grid Engine takes a node's hardware from the node itself.")

    def _execd_spool(self) -> str:
        try:
            settings = self.from_controller(lambda: self._qconf("own-config.txt", "-sconf", f"global,{self._name}"))
        except host_reader.Skip:
            settings = ""
        parents = re.findall(r"(?m)^execd_spool_dir +(/\S+)", settings)  # the host's own setting comes last
        spool = f"{parents[-1]}/{self._name.partition('.')[0]}" if parents else self._local.execd_spool
        if not spool:
            raise host_reader.Skip("Only the qmaster can tell where the execd's spool folder is, and it does not.")
        return str(spool)

    def folders(self) -> List[host_reader.Folder]:
        state = self._local.qmaster_spool if "controller" in self.roles() else None
        spool = self._execd_spool() if self._is_node() else None
        return [
            host_reader.Folder(purpose, str(path)) for purpose, path in (("state", state), ("spool", spool)) if path
        ]


def on_its_own(source: sources.Source) -> GridEngineHost:
    """For a task that asks nothing else of the cell."""
    client = clients.Client(source)
    return GridEngineHost(client, qmaster.Qmaster(client))
