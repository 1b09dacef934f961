# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Answers from the scheduler's own commands and files."""

import os
import time
from typing import Any, Callable, Dict, Iterator, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, secrets
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import (
    files,
    kernel,
    paths,
    processes,
    replies,
    sources,
    this_host,
)

_LOCAL_GRACE_S = 1


def _key(call: replies.Call) -> Tuple[str, ...]:
    return (*call.argv, *call.env.values())


def label_of(argv: Sequence[str]) -> str:
    """The command as messages name it: without formats and long lists."""
    arguments = [word for word in argv[1:9] if len(word) <= 24 and "=" not in word]
    verbs = [word for word in arguments if not word.startswith("--")]
    return f"`{' '.join([os.path.basename(argv[0]), *(verbs or arguments[:1])])}`"


class Live(sources.Source):
    is_shareable = True

    def __init__(self, host: this_host.Host, installation: this_host.Installation) -> None:
        self.now = int(time.time())
        self._host = host
        self._installation = installation
        self._children = processes.Children()
        self._started: Dict[Tuple[str, ...], processes.Child] = {}
        self._about: Dict[str, Any] = {}
        self._watchdog: Optional[processes.Watchdog] = None

    def _expired(self, label: str, limit_s: Optional[float] = None) -> str:
        if limit_s is not None and limit_s < self._host.timeout_s:
            return f"{label} gave no answer in {limit_s:g} s and was killed."
        return (
            f"{label} had not finished when the timeout of {self._host.timeout_s:g} s ran out. "
            "Check the scheduler's load, or raise `timeout`."
        )

    def _spawn(self, call: replies.Call) -> processes.Child:
        own_launchers = {**paths.PATH_LAUNCHERS, **kernel.LAUNCHERS}
        is_of_the_host = call.is_local and (os.path.isabs(call.argv[0]) or call.argv[0] in own_launchers)
        if self._installation.fault and not is_of_the_host:
            raise self._installation.fault
        deadline = max(self._host.deadline, time.monotonic() + _LOCAL_GRACE_S if call.is_local else 0)
        if time.monotonic() >= deadline:
            raise errors.SchedulerError("timeout", self._expired(label_of(call.argv)))
        if call.limit_s is not None:
            deadline = min(deadline, time.monotonic() + call.limit_s)
        env = {**self._installation.env, **call.env}
        launcher = {**own_launchers, **self._installation.launchers}.get(call.argv[0])
        argv = [*(launcher or [self._path_of(call.argv[0])]), *call.argv[1:]]
        if is_of_the_host and self._host.still_hangs(argv):  # each run would leave one more behind
            raise errors.SchedulerError("timeout", f"An earlier {label_of(call.argv)} still hangs.")
        return self._children.spawn(argv, env, deadline, call.stdin)

    def _path_of(self, name: str) -> str:
        own, given, shared = self._installation.folders, self._host.bin_path, self._installation.shared_command
        first = [folder for folder in given if folder in own or not this_host.find_program(shared, [folder])]
        folders = list(dict.fromkeys([*first, *own, *given]))
        program = name if os.path.isabs(name) else this_host.find_program(name, folders)
        if program is None:
            raise errors.SchedulerError(
                "absent", f"{name} is not in {', '.join(folders)}. Install it, or add its folder to `bin_path`."
            )
        return program

    def start(self, calls: Sequence[replies.Call]) -> None:
        for call in calls:
            if _key(call) not in self._started:
                try:
                    self._started[_key(call)] = self._spawn(call)
                except errors.SchedulerError:
                    continue  # `run` meets it again, for the section that it belongs to

    def run(self, call: replies.Call) -> replies.Reply:
        child = self._started.pop(_key(call), None) or self._spawn(call)
        reply = replies.Reply(call.name, call.argv, label_of(call.argv))

        def chunks() -> Iterator[bytes]:
            size = 0
            for chunk in self._children.output(child, self._expired(reply.label, call.limit_s)):
                size += len(chunk)
                if size > replies.MAX_STREAM_BYTES:
                    child.kill()
                    raise reply.too_large("The output", replies.MAX_STREAM_BYTES)
                yield chunk
            reply.exit_code = child.process.returncode
            reply.stderr = secrets.masked_text(child.stderr.decode("utf-8", "replace"))

        reply.chunks = replies.without_passwords(chunks())
        return reply

    def read(
        self, name: str, path: str, tail_bytes: Optional[int] = None, scrub: Optional[replies.Scrub] = None
    ) -> replies.Reply:
        def chunks() -> Iterator[bytes]:
            for chunk in files.file_chunks(path, tail_bytes):
                if time.monotonic() > self._host.deadline:
                    raise errors.SchedulerError("timeout", self._expired(f"Reading {path}"))
                yield chunk

        reply = replies.Reply(name, (), path)
        reply.chunks = chunks()
        return reply

    def about_host(self, key: str, ask: Callable[[Any], Any]) -> Any:
        if key not in self._about:
            self._about[key] = ask(self._host)
        return self._about[key]

    def is_running(self, call: replies.Call) -> bool:
        child = self._started.get(_key(call))
        return child is not None and child.process.poll() is None

    def run_if_killed(self, program: str, argument: str) -> None:
        self._watchdog = self._watchdog or processes.Watchdog(self._path_of(program), self._installation.env)
        self._watchdog.add_argument(argument)

    def close(self, finished: bool = True) -> None:
        self._children.close()
        if self._watchdog:
            self._watchdog.dismiss()
            self._watchdog = None
