# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""HTCondor's commands: how each is called, and what its failures mean."""

from typing import Dict, Iterator, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import commands
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.formats import ads
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

# The commands themselves wait a minute for a daemon that hangs, and some wait for ever.
DAEMON_S = 10
_FAULTS = (
    # Both of these speak of security, although they only mean that the daemon is gone or hangs.
    commands.Fault(r"Read failure during security negotiation", "timeout", "The daemon hangs. Read its log."),
    commands.Fault(
        r"Connection closed during|communication error|Couldn't contact|Failed to connect|[Cc]an't (connect|find add)",
        "unreachable",
        "Check that the daemon runs.",
    ),
    commands.Fault(r"DENIED|[Pp]ermission denied", "permission", "Use `become: true` on the central manager."),
    commands.Fault(r"AUTHENTICATE", "auth", "Check this user's token."),
    commands.Fault(r"Failed to fetch ads", "unreachable", "Check that the schedd runs."),
    commands.Fault(r"[Cc]an't find collector", "config", "Name the pool's central manager in CONDOR_HOST."),
    commands.Fault(r"CONDOR_CONFIG|condor_config|Configuration Error", "config", "Correct the configuration."),
)


def listing(name: str, argv: Sequence[str], attributes: Sequence[str], limit_s: Optional[float] = None) -> replies.Call:
    """It names the attributes, so that no job's environment is ever read."""
    return replies.Call(name, (*argv, "-json", "-attributes", ",".join(attributes)), limit_s=limit_s)


def settings(name: str, pattern: str, *daemon: str) -> replies.Call:
    """Without a daemon, those of this host's files."""
    argv = ("condor_config_val", *daemon, "-expand", "-dump", pattern)
    return replies.Call(name, argv, limit_s=DAEMON_S, is_local=not daemon)


class Client(commands.Commands):
    def __init__(self, source: sources.Source) -> None:
        super().__init__(source, _FAULTS)

    def ads(self, call: replies.Call) -> Iterator[ads.Ad]:
        return ads.read_ads(self.ask(call))

    def settings(self, call: replies.Call) -> Dict[str, str]:
        return ads.read_settings(self.ask(call))
