# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which machine this is, which boot it is in, and whether somebody has arranged for it to reboot."""

import re
import socket
from typing import List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import host_names
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import this_host

_SCHEDULED = "/run/systemd/shutdown/scheduled"
_REBOOTS = r"(?:^|[\s/;&|(=\"'])(?:reboot|shutdown\"?\s[^;&|\n]*-r)(?![\w.-])"
_DISCARD_PORT = 9


class PlannedReboot(NamedTuple):
    source: str  # the file or the process that shows it
    mode: str = "reboot"
    at: Optional[int] = None
    is_certain: bool = False  # otherwise only a command line looks like it


def _is_own_address(name: str) -> bool:
    """The kernel sends to one of its own addresses from that same address. Nothing is sent to find that out."""
    try:
        for family, kind, _protocol, _name, address in socket.getaddrinfo(name, _DISCARD_PORT, type=socket.SOCK_DGRAM):
            with socket.socket(family, kind) as probe:
                if not probe.connect_ex(address) and probe.getsockname()[0] == address[0]:
                    return True
    except (OSError, UnicodeError):
        pass
    return False


def answers_to(host: this_host.Host, names: Sequence[str]) -> bool:
    """Whether any of these names or addresses is this machine's."""
    own = host.names()
    return any(host_names.is_among(name, own) for name in names) or any(map(_is_own_address, names))


def boot_id(host: this_host.Host) -> str:
    return (host.text("/proc/sys/kernel/random/boot_id") or "").strip()


def _waits_to_reboot(argv: Sequence[str]) -> bool:
    """`shutdown` itself where it stays, or a shell line like `sleep 5 && reboot`."""
    program, line = argv[0].rpartition("/")[2], " ".join(argv)
    is_delayed = program.endswith("sh") and "-c" in argv[1:2] and re.search(r"\bsleep\b", line)
    return bool((is_delayed or program in ("shutdown", "reboot")) and re.search(_REBOOTS, line))


def planned_reboots(host: this_host.Host) -> List[PlannedReboot]:
    found = []
    scheduled = host.text(_SCHEDULED)
    if scheduled is not None:
        settings = dict(re.findall(r"(?m)^(USEC|MODE)=(\S+)", scheduled))
        mode, microseconds = settings.get("MODE", "reboot"), settings.get("USEC", "")
        if not mode.startswith("dry-"):
            found.append(
                PlannedReboot(_SCHEDULED, mode, int(microseconds) // 10**6 if microseconds.isdecimal() else None, True)
            )
    for path in host.glob("/run/systemd/transient/*.service"):
        if any(re.search(_REBOOTS, line) for line in re.findall(r"(?m)^ExecStart(=.*)", host.text(path) or "")):
            found.append(PlannedReboot(path))
    for path in host.glob("/proc/[0-9]*/cmdline"):
        if _waits_to_reboot((host.text(path) or "").split("\0")):
            found.append(PlannedReboot(f"process {path.split('/')[2]}"))
    return found
