# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Child processes that are read side by side and really end at their deadline."""

import collections
import contextlib
import fcntl
import os
import select
import signal
import subprocess
import time
from typing import Deque, Dict, Iterator, List, Mapping, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_F_SETPIPE_SZ = 1031
_READ_AHEAD_BYTES = 16 * replies.MIB
_STDERR_BYTES = 16 * 1024


class Child:
    def __init__(self, argv: Sequence[str], env: Mapping[str, str], deadline: float, stdin: bytes = b"") -> None:
        # AnsibleModule.run_command has no timeout, can't stream, and expands `~` and `$VAR` in arguments.
        self.process = subprocess.Popen(  # pylint: disable=ansible-bad-function
            argv,
            env=env,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        if self.process.stdin:
            with contextlib.suppress(BrokenPipeError), self.process.stdin as script:
                script.write(stdin)
        self.pipes = {pipe.fileno(): pipe for pipe in (self.process.stdout, self.process.stderr) if pipe}
        self.stdout = next(iter(self.pipes))
        self.deadline = deadline
        self.unread: Deque[bytes] = collections.deque()
        self.unread_bytes = 0
        self.stderr = b""
        with contextlib.suppress(OSError):
            fcntl.fcntl(self.stdout, _F_SETPIPE_SZ, replies.MIB)  # it keeps writing while we parse

    def take(self, descriptor: int) -> None:
        data = os.read(descriptor, replies.CHUNK_BYTES)
        if not data:
            self.pipes.pop(descriptor).close()
        elif descriptor == self.stdout:
            self.unread.append(data)
            self.unread_bytes += len(data)
        else:
            self.stderr = (self.stderr + data)[-_STDERR_BYTES:]

    def kill(self) -> None:
        """The whole group, because sites wrap these commands in scripts."""
        with contextlib.suppress(OSError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(1)  # one stuck on a dead file system can't be reaped
        while self.pipes:
            self.pipes.popitem()[1].close()


class Children:
    def __init__(self) -> None:
        self._children: List[Child] = []

    def spawn(self, argv: Sequence[str], env: Mapping[str, str], deadline: float, stdin: bytes = b"") -> Child:
        try:
            child = Child(argv, env, deadline, stdin)
        except (OSError, ValueError) as error:
            kind = "permission" if isinstance(error, PermissionError) else "absent"
            raise errors.SchedulerError(kind, f"{argv[0]} could not be started: {error}.") from error
        self._children.append(child)
        return child

    def _pump(self, wait_s: float) -> bool:
        """Read from every child, so that one that hangs costs the others nothing. Tells whether any had news."""
        poller = select.poll()
        owners: Dict[int, Child] = {}
        for child in self._children:
            if child.unread_bytes < _READ_AHEAD_BYTES:
                for descriptor in child.pipes:
                    owners[descriptor] = child
                    poller.register(descriptor, select.POLLIN)
        ready = poller.poll(wait_s * 1000)
        for descriptor, _event in ready:
            owners[descriptor].take(descriptor)
        return bool(ready)

    def output(self, child: Child, expired: str) -> Iterator[bytes]:
        try:
            while True:
                if child.unread:
                    chunk = child.unread.popleft()
                    child.unread_bytes -= len(chunk)
                    yield chunk
                    continue
                exited = child.process.poll() is not None
                if exited and not (child.pipes and select.select(list(child.pipes), [], [], 0)[0]):
                    return  # a wrapper's background process may hold the pipes open
                # A child that ended in time may still be read, but not one that left a writer behind.
                if time.monotonic() > child.deadline and not (exited and _hung_up(child)):
                    said = child.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
                    raise errors.SchedulerError(
                        "timeout",
                        f"{expired} The last thing it printed was: {errors.excerpt(said, 200)}" if said else expired,
                    )
                self._pump(0.05 if child.pipes else 0.001)
        finally:
            self._end(child)

    def _end(self, child: Child) -> None:
        if child in self._children:
            self._children.remove(child)
            child.kill()

    def close(self) -> None:
        for child in list(self._children):
            self._end(child)


class Watchdog:
    """Runs a program if this process ends without dismissing it. It outlives even SIGKILL of the process group."""

    _SCRIPT = 'while read -r word; do [ -n "$word" ] || exit 0; set -- "$@" "$word"; done; exec "$@"'

    def __init__(self, program: str, env: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(  # pylint: disable=ansible-bad-function
            ["/bin/sh", "-c", self._SCRIPT, "watchdog", program],
            env=env,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def add_argument(self, word: str) -> None:
        if self._process.stdin:
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.write(f"{word}\n".encode())

    def dismiss(self) -> None:
        self._process.communicate(b"\n")


def _hung_up(child: Child) -> bool:
    poller = select.poll()
    for descriptor in child.pipes:
        poller.register(descriptor, select.POLLHUP)
    return len(poller.poll(0)) == len(child.pipes)
