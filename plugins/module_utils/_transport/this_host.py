# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The managed node itself: its environment, programs and small files."""

import glob
import os
import pwd
import re
import socket
import threading
import time
import timeit
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import kernel, processes, replies

_SYSTEM_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin")
_ASK_S = 5


class Installation(NamedTuple):
    """How to run one scheduler's commands on this host."""

    folders: Sequence[str]
    env: Mapping[str, str]  # the whole environment, without what would filter or reformat output
    configured: bool
    backend: Optional[str] = None  # None stands for the scheduler's default
    fault: Optional[errors.SchedulerError] = None  # known before any command runs, and raised in place of each
    launchers: Mapping[str, Sequence[str]] = {}  # what runs in place of a program that is no file of its own
    shared_command: str = ""  # other schedulers have it too, so a folder with another copy is not this one's


def find_program(name: str, folders: Sequence[str]) -> Optional[str]:
    paths = (os.path.join(folder, name) for folder in folders)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


class Host:
    def __init__(self, bin_path: Sequence[str], timeout_s: float, may_change: bool = True) -> None:
        self.may_change = may_change  # false in check mode
        self._processes: Optional[List[kernel.Process]] = None
        self.env: Dict[str, str] = dict(os.environ)
        self.bin_path = list(bin_path)
        self.timeout_s = timeout_s
        self.deadline = time.monotonic() + timeout_s
        self.searched: List[str] = []
        self._answers: Dict[Tuple[str, ...], Tuple[Optional[int], str]] = {}

    def folders_with(self, program: str, prefixes: Sequence[str] = ()) -> List[str]:
        """Every folder that has the program: `bin_path`, then PATH, then `prefixes`, which may be globs."""
        path = [folder for folder in self.env.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
        folders = [*self.bin_path, *path, *_SYSTEM_FOLDERS]
        self.searched.extend(folder for folder in [*folders, *prefixes] if folder not in self.searched)
        folders.extend(folder for prefix in prefixes for folder in reversed(self.glob(prefix)))
        return [folder for folder in dict.fromkeys(folders) if find_program(program, [folder])]

    def program(self, name: str) -> Optional[str]:
        """The path of a program that is not the scheduler's."""
        path = [folder for folder in self.env.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
        return find_program(name, [*self.bin_path, *path, *_SYSTEM_FOLDERS, "/usr/local/sbin", "/usr/sbin", "/sbin"])

    def processes(self) -> List[kernel.Process]:
        """As they were when this was first asked."""
        if self._processes is None:
            self._processes = kernel.processes()
        return self._processes

    def still_hangs(self, argv: Sequence[str]) -> bool:
        """Whether an earlier run of this command was killed, and has yet to end."""
        name = os.path.basename(argv[0])
        spellings = ((name, *argv[1:]), (name[:15],))
        return any(kernel.unkillable_command(process) in spellings for process in self.processes())

    def glob(self, pattern: str) -> List[str]:
        return sorted(glob.glob(pattern))

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def refuses(self, path: str) -> bool:
        """Whether this is the socket of a daemon that has died."""
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(1)
            try:
                client.connect(path)
            except OSError as error:
                return isinstance(error, ConnectionRefusedError)
        return False

    def listens(self, port: int) -> bool:
        """Whether any process has this TCP port open. Nothing is connected to."""
        tables = "".join(self.text(f"/proc/net/{name}") or "" for name in ("tcp", "tcp6"))
        return bool(re.search(rf":{port:04X} 0+:0000 0A ", tables))

    def hardware(self) -> List[int]:
        """The CPUs, and the bytes of memory."""
        return [os.sysconf("SC_NPROCESSORS_ONLN"), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]

    def text(self, path: str) -> Optional[str]:
        """A configuration file, or None if it can't be read."""
        try:
            with open(path, "rb") as file:
                return file.read(16 * replies.MIB).decode("utf-8", "replace")
        except OSError:
            return None

    def ask(self, argv: Sequence[str], env: Mapping[str, str]) -> Tuple[Optional[int], str]:
        """Exit code and all output of a short command that needs no server. None if it hung or could not start."""
        key = tuple(argv)
        if key not in self._answers:
            children = processes.Children()
            try:
                child = children.spawn(argv, env, min(self.deadline, time.monotonic() + _ASK_S))
                output = b""
                for chunk in children.output(child, f"{argv[0]} did not answer."):
                    output = (output + chunk)[: replies.MIB]
                self._answers[key] = child.process.returncode, (output + child.stderr).decode("utf-8", "replace")
            except errors.SchedulerError as error:
                self._answers[key] = None, str(error)
            finally:
                children.close()
        return self._answers[key]

    def clock_latency(self) -> int:
        """Microseconds for 1000 readings of the clock: the best of several tries, since any may be preempted."""
        return int(min(timeit.repeat(time.time, number=1000, repeat=10)) * 1e6)

    def user(self) -> Dict[str, str]:
        try:
            entry = pwd.getpwuid(os.geteuid())
        except KeyError:
            return {"name": str(os.geteuid()), "home": "/"}
        return {"name": entry.pw_name, "home": entry.pw_dir}

    def lacks_groups(self, names: Sequence[str]) -> bool:
        """Whether none of these groups exists. It asks in a child, because a name service may hang."""
        program = find_program("getent", _SYSTEM_FOLDERS)
        return program is not None and self.ask([program, "group", "--", *names], self.env) == (2, "")

    def user_names(self, uids: Sequence[str]) -> Dict[str, str]:
        """By uid. It asks in a child, because a name service may hang."""
        program = find_program("getent", _SYSTEM_FOLDERS)
        lines = self.ask([program, "passwd", "--", *uids], self.env)[1] if program else ""
        return {uid: name for name, uid in re.findall(r"(?m)^([^:\n]+):[^:\n]*:([0-9]+):", lines)}

    def names(self) -> List[str]:
        """The full and the short host name. A name service that hangs is not waited for."""
        own = socket.gethostname()
        found = [own]
        if "." not in own:
            lookup = threading.Thread(target=lambda: found.append(socket.getfqdn()), daemon=True)
            lookup.start()
            lookup.join(1)
        full = [name for name in found if name.split(".")[0] == own.split(".")[0]]
        return list(dict.fromkeys([*full, own.split(".")[0]]))
