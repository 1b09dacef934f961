# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Tests munge, with which several schedulers make their credentials."""

import re
from typing import Dict, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import host_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources, this_host

CREDENTIAL_LIFE_S = 300

_PATIENCE_S = 5
_ROUND_TRIP = '"$0/munge" -n "$@" | "$0/unmunge" "$@"'


def munge_launchers(host: this_host.Host) -> Dict[str, Sequence[str]]:
    """The credential passes from one command to the other, so that no recording holds it."""
    folders = host.folders_with("unmunge")
    return {"munge-and-unmunge": ("/bin/sh", "-c", _ROUND_TRIP, folders[0])} if folders else {}


def munge_call(socket_path: Optional[str] = None) -> replies.Call:
    argv = ("munge-and-unmunge", *([f"--socket={socket_path}"] if socket_path else ()))
    return replies.Call("munge.txt", argv, limit_s=_PATIENCE_S, is_local=True)


def munge_facts(source: sources.Source, call: replies.Call) -> snapshot.AuthFacts:
    try:
        reply = source.run(call)
        output = reply.text()
    except errors.SchedulerError as error:
        if error.kind == "absent":
            raise host_reader.Skip("The commands munge and unmunge are not on this host.") from error
        if error.kind != "timeout":
            raise
        return snapshot.AuthFacts(service="munged", error="it gives no answer")
    if not reply.exit_code and "Success" in output:
        return snapshot.AuthFacts(service="munged", error=None)
    complaints = sorted(reply.stderr.splitlines()) or [f"unmunge exits with {reply.exit_code}"]  # munge's comes first
    return snapshot.AuthFacts(service="munged", error=re.sub(r"^\w+: Error: ", "", complaints[0])[:200])
