# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The token that names a run in its claims, and whether the run behind a token still lives.

A token has three parts: the machine that runs Ansible, Ansible's main process, and when that process started.
"""

import hashlib
import os
import socket
from contextlib import suppress
from pathlib import Path


def _text(path: str) -> str:
    with suppress(OSError):
        return Path(path).read_text(encoding="utf-8", errors="replace")
    return ""


def _digest(length: int, *parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:length]


def _machine() -> str:
    """Each container has process ids of its own, so it counts as a machine."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return _digest(6, socket.gethostname(), _text("/etc/machine-id"), namespace)


def _status(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the state on. It is empty where /proc does not show the process."""
    return _text(f"/proc/{pid}/stat").rpartition(")")[2].split()


def token_of(pid: int) -> str:
    """The start tells a process from a later one with the same id, also after a reboot."""
    start = _digest(4, _text("/proc/sys/kernel/random/boot_id"), *_status(pid)[19:20])
    return f"{_machine()}-{pid:x}-{start}"


def is_alive(token: str) -> bool | None:
    """Whether the run still lives. None means that it is on another machine."""
    machine, number, _start = token.split("-")
    if machine != _machine():
        return None
    try:
        pid = int(number, 16)
        os.kill(pid, 0)
    except PermissionError:
        pass
    except (ProcessLookupError, ValueError, OverflowError):
        return False
    status = _status(pid)
    return not status or (status[0] != "Z" and token_of(pid) == token)
