# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The commands of Torque and OpenPBS: how nodes are asked for by name, and what failures mean."""

import re
from typing import List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, commands
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_NO_NODES = re.compile(r"has no node list|Unknown node|cannot locate specified node")
_FAILED_ANYWAY = re.compile(r"cannot connect to server|not configured to maintain job history")
_FAULTS = (
    # OpenPBS follows this code, for a host that is not allowed, with a complaint about authentication.
    commands.Fault(r"error returned: 15008", "permission", "Ask from a host in acl_hosts."),
    commands.Fault(r"trqauthd", "auth", "Start trqauthd on this host."),
    commands.Fault(
        r"pbs_iff|[Mm]unge|[Aa]uthenticat|Invalid credential", "auth", "Check pbs_iff's setuid bit, or munged."
    ),
    commands.Fault(
        r"pbsconf error|No default server|[Uu]nknown [Hh]ost\.|resolve", "config", "Check the server's name."
    ),
    commands.Fault(r"Unauthorized|No Permission|host not allowed", "permission", "Ask from a host in acl_hosts."),
    commands.Fault(
        r"Communication failure|Unable to get connection", "timeout", "pbs_server is stopped or overloaded."
    ),
    commands.Fault(r"cannot connect to server", "unreachable", "Check that pbs_server runs."),
    commands.Fault(r"Connection refused|End of File", "unreachable", "Check that pbs_server runs."),
    commands.Fault(r"^usage:", "config", "This release lacks an option. Save its output by hand, and use `replay`."),
)


def openpbs_nodes_call(names: Sequence[str]) -> replies.Call:
    return replies.Call(replies.narrowed("nodes.txt", names), ("pbsnodes", "-v", *names))


def torque_node_calls(names: Sequence[str]) -> List[replies.Call]:
    """One call for each, because pbsnodes prints nothing if one of several names is unknown."""
    return [replies.Call(replies.narrowed("nodes.xml", [name]), ("pbsnodes", "-x", name)) for name in names]


class Client(commands.Commands):
    """What every part of the reader asks through."""

    def __init__(self, source: sources.Source, decode: Optional[replies.Scrub] = None) -> None:
        super().__init__(source, _FAULTS)
        self.notes = asking.Notes()
        self._decode = decode

    def check(self, reply: replies.Reply) -> None:
        lines = [line for line in reply.stderr.splitlines() if line.strip()]
        nothing = any(map(_NO_NODES.search, lines)) and not any(
            re.search(r"pbsnodes:|^Node: ", line) and not _NO_NODES.search(line) for line in lines
        )
        if (reply.exit_code and not nothing) or _FAILED_ANYWAY.search(reply.stderr):
            raise self.failure(reply)

    def ask(self, call: replies.Call) -> replies.Reply:
        reply = super().ask(call)
        if self._decode:
            reply.chunks = self._decode(reply.chunks)
        return reply
