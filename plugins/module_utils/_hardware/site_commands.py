# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The commands that the policy tells each host to run, such as a site's own health check."""

import functools
from typing import Iterator, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import faults
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, policy, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources, this_host

_TAIL_BYTES = 200


def _tail(chunks: Iterator[bytes]) -> Iterator[bytes]:
    yield functools.reduce(lambda kept, chunk: (kept + chunk)[-_TAIL_BYTES:], chunks, b"")


class SiteCommands:
    """It starts them all as it is made."""

    def __init__(self, source: sources.Source, commands: Sequence[policy.HostCommand]) -> None:
        self._source = source
        self._timeout_s = source.about_host_as("timeout", lambda host: host.timeout_s, float) or 0 if commands else 0
        self._calls = [(command, self._call(command)) for command in commands]
        source.start([call for _command, call in self._calls if call])

    def _call(self, command: policy.HostCommand) -> Optional[replies.Call]:
        name = command.argv[0]
        program = self._source.about_host(f"program {name}", functools.partial(this_host.Host.program, name=name))
        file, argv = replies.narrowed("command.txt", [command.name, *command.argv]), (str(program), *command.argv[1:])
        return replies.Call(file, argv, _tail, command.timeout_s, is_local=True) if program else None

    def _failure(self, command: policy.HostCommand, call: Optional[replies.Call]) -> Optional[Sequence[str]]:
        """The status, the problem and the evidence."""
        if call is None:
            return "unknown", "could not be run", f"{command.argv[0]} was not found"
        try:
            reply = self._source.run(call)
            said = b"".join(_tail(reply.chunks)).decode("utf-8", "replace")
        except errors.SchedulerError as error:
            if error.kind == "timeout" and command.timeout_s < self._timeout_s:
                return command.severity, f"did not end within {command.timeout_s:g} s", ""
            return "unknown", "could not be run to its end", str(error)
        evidence = f"{said} {reply.stderr[-_TAIL_BYTES:]}"[-_TAIL_BYTES:]
        return (command.severity, f"failed with exit status {reply.exit_code}", evidence) if reply.exit_code else None

    def failures(self) -> Iterator[snapshot.FaultFacts]:
        for command, call in self._calls:
            failure = self._failure(command, call)
            if failure:
                status, problem, evidence = failure
                advice = "Run it there by hand to see all that it says."
                yield faults.fault(
                    "command", status, f"the command {command.name}", problem, evidence, "inspect", advice
                )
