# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What qconf and qping tell of the qmaster, its settings and its execution hosts."""

import re
from typing import Dict, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import clients
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qconf, qping
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

CLIENTS = replies.Call("clients.txt", ("qconf", "-secl"), limit_s=readers.PROBE_S)
VERSION = replies.Call("version.txt", ("qconf", "-help"))
CONFIG = replies.Call("config.txt", ("qconf", "-ssconf", "-sconf"))
HOST_NAMES = replies.Call("host-names.txt", ("qconf", "-sel"))
HOSTS = "hosts.txt"

_SCHEDULER_CLIENT_ID = 1
_VERSION = re.compile(r"(?m)^(?:[A-Z/]*(?:GE|CS)\w*|\w[\w ]+ (?:Engine|Scheduler)) ([0-9]\S*)")
_MOST_UNRESOLVED_HOSTS = 100
_NO_SUCH_HOST = re.compile(r"resolv|not an execution host")


class Qmaster:
    def __init__(self, client: clients.Client) -> None:
        self._client = client

    @asking.asked_once
    def event_clients(self) -> Optional[List[records.Data]]:
        """Raises unless the qmaster answers. None where it answers that this host may not ask."""
        try:
            reply = self._client.ask(CLIENTS)
            text = reply.text()
        except errors.CommandFailed as error:
            if error.kind == "permission" and "host" in error.complaint:
                return None
            raise
        connected = qconf.event_clients(text)
        if not connected and "no event client" not in text + reply.stderr:
            raise errors.ParseError(
                f"{reply.label} gave no answer. It printed {errors.excerpt(text or reply.stderr, 200)}."
            )
        return connected

    def probe(self) -> readers.Probe:
        host, failure = self._client.cell().qmaster, None
        try:
            self.event_clients()
        except errors.SchedulerError as error:
            failure = error
        return readers.Probe([records.Controller(host, failure is None)] if host else [], failure)

    @asking.asked_once
    def version(self) -> Optional[str]:
        text = self._client.notes.optional("the version", lambda: self._client.source.run(VERSION).text())
        match = _VERSION.search(text or "")
        return match.group(1) if match else None

    def qping_call(self) -> replies.Call:
        own = self._client.cell()
        if not own.qmaster:
            raise errors.SchedulerError("config", "qping needs the cell's act_qmaster file. Set SGE_ROOT and SGE_CELL.")
        return replies.Call(
            "qping.txt", ("qping", "-info", own.qmaster, own.port, "qmaster", "1"), limit_s=readers.PROBE_S
        )

    @asking.asked_once
    def status(self) -> records.Data:
        reply = self._client.ask(self.qping_call())
        return qping.read_info(reply.text(), reply.label)

    def scheduler_lives(self) -> Optional[bool]:
        connected = self.event_clients()
        if connected is not None:
            return any(each["id"] == _SCHEDULER_CLIENT_ID for each in connected)
        try:
            kinds = {thread["name"].rstrip("-0123456789") for thread in self.status()["threads"]}
        except errors.SchedulerError:
            return None
        return "scheduler" in kinds if "worker" in kinds else None

    @asking.asked_once
    def config(self) -> records.Data:
        return qconf.config(self._client.ask(CONFIG))

    def exec_hosts(self, names: Sequence[str], file: str) -> Dict[str, qconf.ExecHost]:
        """qconf stops at a host that is gone from the name service, so it is asked again for the rest."""
        hosts: Dict[str, qconf.ExecHost] = {}
        for attempt in range(_MOST_UNRESOLVED_HOSTS):
            if not names:
                break
            argv = ("qconf", *(word for name in names for word in ("-se", name)))
            reply = self._client.source.run(
                replies.Call(replies.narrowed(file, [str(attempt)]) if attempt else file, argv)
            )
            found = qconf.exec_hosts(reply)
            hosts.update(found)
            if not _NO_SUCH_HOST.search(reply.stderr):
                self._client.check(reply)
            names = names[len(found) + 1 :] if reply.exit_code else ()
        return hosts

    @asking.asked_once
    def all_hosts(self) -> Dict[str, Optional[qconf.ExecHost]]:
        """Each execution host's settings, or None where qconf can't show them."""
        reply = self._client.source.run(HOST_NAMES)
        names = [line for line in reply.lines() if re.fullmatch(r"\w[\w.-]*", line)]
        if "no execution host" not in reply.stderr:
            self._client.check(reply)
        return {**dict.fromkeys(names), **self.exec_hosts(names, HOSTS)}
