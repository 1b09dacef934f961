# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a scheduler's commands, and turns their complaints into causes."""

import re
from typing import NamedTuple, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources


class Fault(NamedTuple):
    """A failure that a command's stderr gives away."""

    pattern: str
    kind: str
    advice: str


class Commands:
    def __init__(self, source: sources.Source, faults: Sequence[Fault] = ()) -> None:
        self.source = source
        self._faults = faults

    def failure(self, reply: replies.Reply) -> errors.CommandFailed:
        stripped = (re.sub(r"^\w+: error: (_\w+: )?", "", line.strip()) for line in reply.stderr.splitlines())
        lines = list(dict.fromkeys(filter(None, stripped)))
        for fault in self._faults:
            for line in lines:
                if re.search(fault.pattern, line):
                    message = f"{reply.label} failed: {line[:300].rstrip('.')}. {fault.advice}"
                    return errors.CommandFailed(fault.kind, message, line, explained=True)
        complaint = "; ".join(lines[-3:])[:300]
        message = (
            f"{reply.label} failed with exit code {reply.exit_code}: {complaint or 'it gave no reason'}. "
            "Run it by hand to see more."
        )
        return errors.CommandFailed("parse", message, complaint, explained=False)

    def check(self, reply: replies.Reply) -> None:
        if reply.exit_code:
            raise self.failure(reply)

    def ask(self, call: replies.Call) -> replies.Reply:
        """The reply raises the matching fault at its end if the command failed."""
        return self.source.run(call).checked(self.check)
