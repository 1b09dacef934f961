# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs plans on Torque and OpenPBS."""

import re
from typing import Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import commands, drainer, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import clients
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_MARK_FAULTS = (
    commands.Fault(
        r"Unauthorized",
        "permission",
        "Only the server's managers and operators may change the cluster. Use `become: true` on the server's host.",
    ),
    commands.Fault(
        r"Bad effective UID for reservation",
        "permission",
        "Run this as an operator other than root, or allow root with `qmgr -c 'set server acl_roots += root'`.",
    ),
    commands.Fault(r"^Error .*Unknown node", "config", "Check that the server's host can resolve this name."),
)


class PbsDrainer(drainer.Drainer):
    def run(self, steps: Sequence[plans.Step]) -> None:
        """Torque exits with 0 when it has refused."""
        for step in steps:
            reply = self.source.run(replies.Call(step.argv[0], step.argv))
            reply.text()
            if reply.exit_code or re.search(r"(?m)^Error ", reply.stderr):
                error = commands.Commands(self.source, _MARK_FAULTS).failure(reply)
                raise error if error.explained else clients.Client(self.source).failure(reply)
