# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the running kernel tells of this machine: its processes, its log and its files under /sys."""

import contextlib
import json
import os
import re
import signal
import sys
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

# A file under /sys can wait for a device that hangs, so a child reads them. A link or a folder gives its name.
_READ_FILES = r"""
import glob, json, os, sys
found = {}
for path in (path for pattern in sys.argv[1:] for path in sorted(glob.glob(pattern))):
    try:
        if os.path.isdir(path):
            found[path] = os.path.basename(os.path.realpath(path))
        else:
            with open(path, errors="replace") as file:
                found[path] = file.read(65536).strip()
    except OSError:
        pass
json.dump(found, sys.stdout, indent=0)
print()
"""
LAUNCHERS = {"sysfs": (sys.executable, "-I", "-S", "-c", _READ_FILES)}
_KERNEL_THREAD = 0x200000
_MOST_LOG_BYTES = 256 * 1024 * 1024


class Process(NamedTuple):
    pid: int
    name: str
    state: str
    parent: int
    uid: int
    age_s: float


def proc_text(path: str) -> str:
    """A file under /proc. It is empty if it can't be read, as that of a process which has just ended."""
    try:
        with open(f"/proc/{path}", encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def uptime_s() -> float:
    return float(proc_text("uptime").partition(" ")[0] or 0)


def processes() -> List[Process]:
    """Without the kernel's own threads."""
    found, now, ticks = [], uptime_s(), os.sysconf("SC_CLK_TCK")
    for pid in filter(str.isdecimal, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        head, _bracket, tail = proc_text(f"{pid}/stat").rpartition(") ")
        fields = tail.split()
        with contextlib.suppress(OSError, IndexError):
            if not int(fields[6]) & _KERNEL_THREAD:
                uid, age_s = os.stat(f"/proc/{pid}").st_uid, now - int(fields[19]) / ticks
                found.append(Process(int(pid), head.partition("(")[2], fields[0], int(fields[1]), uid, age_s))
    return found


def asleep_s(pid: int) -> Optional[float]:
    """For how long the process has not been on a CPU. None where the kernel does not tell."""
    own, other = (re.search(r"se\.exec_start\s*:\s*([0-9.]+)", proc_text(f"{each}/sched")) for each in ("self", pid))
    return (float(own.group(1)) - float(other.group(1))) / 1000 if own and other else None


def unkillable_command(process: Process) -> Optional[Tuple[str, ...]]:
    """The command line of a process that was killed, and can't end because it waits for a device or a server."""
    pending = re.findall(r"(?:Shd|Sig)Pnd:\s*(\w+)", proc_text(f"{process.pid}/status")) if process.state == "D" else []
    if not any(int(mask, 16) >> (signal.SIGKILL - 1) & 1 for mask in pending):
        return None
    # Reading the command line of another program could hang too, if that one waits while it holds its memory.
    if not process.name.startswith(("python", "platform-python", "nvidia-smi")):
        return (process.name,)
    program, *words = proc_text(f"{process.pid}/cmdline").rstrip("\0").split("\0")
    return (os.path.basename(program), *words)


def log_text() -> str:
    """The records that the kernel's log still holds. It raises OSError where this user may not read them."""
    descriptor = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    text = bytearray()
    try:
        while len(text) < _MOST_LOG_BYTES:
            try:
                record = os.read(descriptor, 8192)
            except BrokenPipeError:  # a record was overwritten meanwhile
                continue
            except BlockingIOError:
                break
            if not record:
                break
            text += record
    finally:
        os.close(descriptor)
    return text.decode("utf-8", "replace")


def earlier_reading(now: Dict[str, Any], keep_s: int, may_write: bool) -> Dict[str, Any]:
    """The first reading of the last `keep_s` seconds, with its `age_s`. It is kept in memory, so a reboot ends it."""
    path, at = f"/dev/shm/hpc-scheduler-{os.geteuid()}.json", uptime_s()
    flags = os.O_NOFOLLOW | os.O_NONBLOCK | (os.O_RDWR | os.O_CREAT if may_write else os.O_RDONLY)
    earlier: Dict[str, Any] = {}
    with contextlib.suppress(OSError), open(os.open(path, flags, 0o600), "r+b" if may_write else "rb") as file:
        status = os.fstat(file.fileno())
        if status.st_uid != os.geteuid() or status.st_nlink != 1:  # anybody can put a file there
            return {}
        with contextlib.suppress(ValueError, KeyError, TypeError):
            kept = json.load(file)
            earlier = {"age_s": at - kept["at"], "values": kept["values"]}
        if may_write and not 0 <= earlier.get("age_s", -1) < keep_s:
            file.seek(0)
            file.truncate()
            file.write(json.dumps({"at": at, "values": now}).encode())
    return earlier
