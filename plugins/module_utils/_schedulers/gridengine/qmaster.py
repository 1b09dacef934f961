# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What qconf and qping tell of the qmaster, its settings and its execution hosts."""

import re
from typing import Dict, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import asked_once
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import PROBE_S, Probe
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import (
    CommandFailed,
    ParseError,
    SchedulerError,
    excerpt,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Controller, Data
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.clients import Client
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qconf, qping
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Call, narrowed

CLIENTS = Call("clients.txt", ("qconf", "-secl"), limit_s=PROBE_S)
VERSION = Call("version.txt", ("qconf", "-help"))
CONFIG = Call("config.txt", ("qconf", "-ssconf", "-sconf"))
HOST_NAMES = Call("host-names.txt", ("qconf", "-sel"))
HOSTS = "hosts.txt"

_SCHEDULER_CLIENT_ID = 1
_VERSION = re.compile(r"(?m)^(?:[A-Z/]*(?:GE|CS)\w*|\w[\w ]+ (?:Engine|Scheduler)) ([0-9]\S*)")
_MOST_UNRESOLVED_HOSTS = 100
_NO_SUCH_HOST = re.compile(r"resolv|not an execution host")


class Qmaster:
    def __init__(self, client: Client) -> None:
        self._client = client

    @asked_once
    def event_clients(self) -> Optional[List[Data]]:
        """Raises unless the qmaster answers. None where it answers that this host may not ask."""
        try:
            reply = self._client.ask(CLIENTS)
            text = reply.text()
        except CommandFailed as error:
            if error.kind == "permission" and "host" in error.complaint:
                return None
            raise
        clients = qconf.event_clients(text)
        if not clients and "no event client" not in text + reply.stderr:
            raise ParseError(f"{reply.label} gave no answer. It printed {excerpt(text or reply.stderr, 200)}.")
        return clients

    def probe(self) -> Probe:
        host, failure = self._client.cell().qmaster, None
        try:
            self.event_clients()
        except SchedulerError as error:
            failure = error
        return Probe([Controller(host, failure is None)] if host else [], failure)

    @asked_once
    def version(self) -> Optional[str]:
        text = self._client.notes.optional("the version", lambda: self._client.source.run(VERSION).text())
        match = _VERSION.search(text or "")
        return match.group(1) if match else None

    def qping_call(self) -> Call:
        own = self._client.cell()
        if not own.qmaster:
            raise SchedulerError("config", "qping needs the cell's act_qmaster file. Set SGE_ROOT and SGE_CELL.")
        return Call("qping.txt", ("qping", "-info", own.qmaster, own.port, "qmaster", "1"), limit_s=PROBE_S)

    @asked_once
    def status(self) -> Data:
        reply = self._client.ask(self.qping_call())
        return qping.read_info(reply.text(), reply.label)

    def scheduler_lives(self) -> Optional[bool]:
        clients = self.event_clients()
        if clients is not None:
            return any(each["id"] == _SCHEDULER_CLIENT_ID for each in clients)
        try:
            kinds = {thread["name"].rstrip("-0123456789") for thread in self.status()["threads"]}
        except SchedulerError:
            return None
        return "scheduler" in kinds if "worker" in kinds else None

    @asked_once
    def config(self) -> Data:
        return qconf.config(self._client.ask(CONFIG))

    def exec_hosts(self, names: Sequence[str], file: str) -> Dict[str, qconf.ExecHost]:
        """qconf stops at a host that is gone from the name service, so it is asked again for the rest."""
        hosts: Dict[str, qconf.ExecHost] = {}
        for attempt in range(_MOST_UNRESOLVED_HOSTS):
            if not names:
                break
            argv = ("qconf", *(word for name in names for word in ("-se", name)))
            reply = self._client.source.run(Call(narrowed(file, [str(attempt)]) if attempt else file, argv))
            found = qconf.exec_hosts(reply)
            hosts.update(found)
            if not _NO_SUCH_HOST.search(reply.stderr):
                self._client.check(reply)
            names = names[len(found) + 1 :] if reply.exit_code else ()
        return hosts

    @asked_once
    def all_hosts(self) -> Dict[str, Optional[qconf.ExecHost]]:
        """None for a host that qconf can't show."""
        reply = self._client.source.run(HOST_NAMES)
        names = [line for line in reply.lines() if re.fullmatch(r"\w[\w.-]*", line)]
        if "no execution host" not in reply.stderr:
            self._client.check(reply)
        return {**dict.fromkeys(names), **self.exec_hosts(names, HOSTS)}
