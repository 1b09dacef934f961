# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a machine is in service, and on whose account it is not. This follows from its nodes' conditions."""

from typing import Dict, FrozenSet, Iterable, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims, hostlists, records, secrets

_CLOSED = frozenset(("drained", "marked", "suspended"))
_OUT = frozenset((*_CLOSED, "failed", "invalid", "future"))
_STARTS_JOBS = frozenset((*records.AVAILABLE_STATES, "reserved"))


class DrainStatus(NamedTuple):
    name: str
    state: str
    reason: Optional[str]
    conditions: FrozenSet[str]
    is_out: bool  # a drain would overwrite what a person or the scheduler has decided
    is_drained: bool  # a drain has nothing left to close
    takes_jobs: bool
    own_reason: Optional[str]  # which of the task's reasons holds it
    nodes: Sequence[records.Node]  # its records: one, or one for each of its parts

    def machine(self) -> plans.Machine:
        first = self.nodes[0]
        return plans.Machine(
            name=self.name,
            conditions=self.conditions,
            has_jobs=any(node.cpus.used or node.job_count for node in self.nodes),
            open_queues=first.open_queues,
            closed_queues=first.closed_queues,
            drained_queues=first.drained_queues,
        )

    def stays_out(self) -> bool:
        """Whether it takes no job until a person returns it to service."""
        if self.conditions & {"resume_pending", "sleep_pending"} or self.takes_jobs:
            return False
        by_admin = any(node.out_by == "admin" and "failed" in node.conditions for node in self.nodes)
        return by_admin or bool(self.conditions & {*_CLOSED, "invalid", "future"})


def by_machine(nodes: Iterable[records.Node]) -> Dict[str, List[records.Node]]:
    machines: Dict[str, Dict[str, records.Node]] = {}
    for node in nodes:
        machines.setdefault(node.host or node.name, {})[node.name] = node
    return {name: list(machines[name].values()) for name in sorted(machines, key=hostlists.natural_key)}


def _own_reason(planner: plans.Planner, node: records.Node, reasons: Sequence[str]) -> Optional[str]:
    """A role's claim answers to its plain reason only while no run holds it."""
    claim = claims.read_claim(node.drain_reasons)
    shown = {*node.drain_reasons, *([claim.untagged()] if claim and not claim.run else [])}
    owned = (each for each in reasons if shown.intersection(map(secrets.masked_text, planner.kept_forms(each))))
    return next(owned, None) if shown else None


def read_status(
    planner: plans.Planner, name: str, nodes: Sequence[records.Node], reasons: Sequence[str], silence_is_out: bool
) -> DrainStatus:
    """A machine is left whole if someone else holds one of its parts.

    Where each node is silent for a moment after a resume, silence alone is no cause to leave it alone.
    """
    held = [node for node in nodes if node.conditions & _CLOSED or node.drain_reasons]
    owners = [_own_reason(planner, node, reasons) for node in held]
    shown = next((node for node, owner in zip(held, owners) if not owner), (held or nodes)[0])
    conditions = frozenset().union(*(node.conditions for node in nodes))
    is_down = all(node.state in ("down", "unknown") for node in nodes)
    return DrainStatus(
        name=name,
        state="draining" if shown.state == "drained" and any(node.job_count for node in nodes) else shown.state,
        reason=shown.reason or (shown.drain_reasons[0] if "marked" in shown.conditions else None),
        conditions=conditions,
        is_out=bool(conditions & _OUT) or (is_down and (silence_is_out or "reboot_pending" in conditions)),
        is_drained=len(set(owners)) == 1
        and all(node.conditions & {"drained", "marked"} and not node.open_queues for node in nodes),
        takes_jobs=any(node.state in _STARTS_JOBS and node.cpus.total != 0 and node.queues for node in nodes),
        own_reason=owners[0] if owners and all(owners) else None,
        nodes=nodes,
    )
