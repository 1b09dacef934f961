# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs plans on Grid Engine. A hold is a forced resource of the host, which only test jobs ask for."""

import tempfile
from typing import Mapping, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import commands, drainer, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    clients,
    plans as gridengine_plans,
    queue_settings,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import marks
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_CHANGE_FAULTS = (
    commands.Fault(
        r"must be manager|no permission to modify",
        "permission",
        "Only a manager may do this, because it is kept in the cell's settings. Use `become: true`.",
    ),
)
_REQUESTABLE = {marks.COMPLEX: "NO", marks.HOLD_COMPLEX: "FORCED", marks.WINDOW_COMPLEX: "FORCED"}


class GridEngineDrainer(drainer.Drainer):
    can_hold = True

    def require_known_owners(self, nodes: Sequence[records.Node]) -> None:
        for node in nodes:
            if node.closed_queues and node.hides_its_mark and node.state != "down":
                raise errors.SchedulerError(
                    "permission",
                    f"Who disabled the queues of {node.name} can't be known, because `qconf -se` does not show the "
                    "host. Run this on an admin host, and check that the name resolves there.",
                )

    def _change(self, *argv: str) -> None:
        reply = self.source.run(replies.Call(argv[0], argv))
        said = reply.text()
        reply.stderr = reply.stderr.strip() or (said if reply.exit_code else "")  # qmod refuses on stdout
        error = commands.Commands(self.source, _CHANGE_FAULTS).failure(reply)
        if error.explained:
            raise error
        clients.Client(self.source).check(reply)

    def _define_complex(self, name: str) -> None:
        """Only a file of all complexes adds one. Later variants have more columns, which are copied from `arch`."""
        reply = clients.Client(self.source).ask(replies.Call("qconf", ("qconf", "-sc")))
        table = reply.text()
        rows = {row[0]: row for row in map(str.split, table.splitlines()) if row}
        if name in rows:
            return
        if "arch" not in rows:
            raise errors.ParseError(f"{reply.label} lacks the built-in complex arch. Run it by hand to see more.")
        row = [name, name, "RESTRING", "==", _REQUESTABLE[name], "NO", "NONE", "0", *rows["arch"][8:]]
        self._load(("qconf", "-Mc"), f"{table}\n{' '.join(row)}\n")

    def _load(self, argv: Sequence[str], text: str) -> None:
        try:
            with tempfile.NamedTemporaryFile(prefix="qconf-") as file:
                file.write(text.encode())
                file.flush()
                self._change(*argv, file.name)
        except OSError as error:
            raise errors.SchedulerError("config", f"No file for qconf can be written: {error}. Set TMPDIR.") from error

    def run(self, steps: Sequence[plans.Step]) -> None:
        size = len(gridengine_plans.SET_VALUE)
        set_values = [step.argv[size] for step in steps if tuple(step.argv[:size]) == gridengine_plans.SET_VALUE]
        for name in {value.partition("=")[0] for value in set_values}:
            self._define_complex(name)
        if any(f" {marks.WINDOW_COMPLEX}=" in (step.file or "") for step in steps):
            self._define_complex(marks.WINDOW_COMPLEX)
        for step in steps:
            if step.file:
                self._load(step.argv, step.file)
            else:
                self._change(*step.argv)

    def lifted_drains(self, nodes: Sequence[records.Node]) -> Sequence[plans.Objection]:
        instances = [f"{queue}@{node.name}" for node in nodes for queue in node.queues]
        enabling = queue_settings.instances_where(
            clients.Client(self.source), instances, "initial_state", lambda value: "enabled" in value.lower()
        )
        hosts = dict.fromkeys(instance.partition("@")[2] for instance in enabling)
        queues = " ".join(dict.fromkeys(instance.partition("@")[0] for instance in enabling))
        why = (
            f"Grid Engine enables {queues} there whenever the execd restarts, because of `initial_state enabled`. "
            "Set initial_state to `default` with `qconf -mq`."
        )
        return [plans.Objection(list(hosts), why)] if hosts else ()

    def hold(self, nodes: Sequence[str], name: str, user: str) -> Sequence[plans.Step]:
        return plans.steps_for((*gridengine_plans.SET_VALUE, f"{marks.HOLD_COMPLEX}={name}"), nodes)

    def release(self, holds: Mapping[str, str]) -> Sequence[plans.Step]:
        return plans.steps_for((*gridengine_plans.REMOVE_VALUE, marks.HOLD_COMPLEX), list(holds))
