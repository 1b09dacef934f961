# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs plans on Slurm. A hold is a maintenance reservation of one node."""

from typing import Dict, List, Mapping, Sequence, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, commands, drainer, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import power_saving, reader
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import faults
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_UPDATE_FAULTS = (
    commands.Fault(
        r"Invalid user [Ii][Dd]|Access/permission denied",
        "permission",
        "Only root, SlurmUser and users with AdminLevel=Administrator may change the cluster. Use `become: true`.",
    ),
    *faults.FAULTS,
)
_KEEP_AWAKE = "Set SuspendExcStates=DRAIN in slurm.conf (23.02 or later), or list the nodes in SuspendExcNodes."


class SlurmDrainer(drainer.Drainer):
    response_s = 10
    can_hold = True

    def run(self, steps: Sequence[plans.Step]) -> None:
        for step in steps:
            commands.Commands(self.source, _UPDATE_FAULTS).ask(replies.Call(step.argv[0], step.argv)).text()

    def lifted_drains(self, nodes: Sequence[records.Node]) -> Sequence[plans.Objection]:
        names = [node.name for node in nodes if "may_sleep" in node.conditions and "asleep" not in node.conditions]
        if not names or "idle_on_node_suspend" not in str(self.reader.config().get("SlurmctldParameters")).lower():
            return ()
        why = f"Slurm lifts a drain when it powers the node down, because of idle_on_node_suspend. {_KEEP_AWAKE}"
        return [plans.Objection(names, why)]

    def unsafe_for_work(self, nodes: Sequence[records.Node]) -> Sequence[plans.Objection]:
        """The nodes' conditions may rest on this host's copy of slurm.conf, so the controller itself is asked."""
        config = asking.unless_absent(self.reader.config) or {}
        partitions = cast(reader.SlurmReader, self.reader).backend.partitions() if config.get("SuspendProgram") else []
        names = sorted(power_saving.sleepers(config, partitions, nodes))
        why = f"Power saving may switch a drained node off in the middle of the work. {_KEEP_AWAKE}"
        return [plans.Objection(names, why)] if names else ()

    def holds(self, nodes: Sequence[records.Node]) -> Dict[str, str]:
        found = asking.unless_absent(self.reader.reservations) or ()
        return {node: each.name for each in found if claims.read_hold(each.name) for node in each.nodes or ()}

    def hold(self, nodes: Sequence[str], name: str, user: str) -> Sequence[plans.Step]:
        """With the flag `maint` it may overlap any other reservation, and its jobs can still start."""
        settings = ("starttime=now", "duration=infinite", f"users={user}", "flags=maint,ignore_jobs")
        return [
            plans.Step(
                ("scontrol", "create", "reservation", f"reservationname={name}_{node}", f"nodes={node}", *settings)
            )
            for node in nodes
        ]

    def release(self, holds: Mapping[str, str]) -> List[plans.Step]:
        return [plans.Step(("scontrol", "delete", f"reservationname={name}")) for name in holds.values()]
