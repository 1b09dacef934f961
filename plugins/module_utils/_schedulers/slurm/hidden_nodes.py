# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Before 23.02 Slurm hides cloud nodes that are powered down, asleep or failed. Their partitions still name them."""

from typing import Collection, Dict, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import events, fields
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import nodes


def _hidden_node(name: str, queues: Sequence[str], outage: Optional[events.Outage]) -> records.Node:
    status = nodes.read_status(outage.native_state, False, False, outage.reason) if outage else None
    if outage is None or status is None or status.state not in ("down", "drained"):
        asleep = nodes.read_status("IDLE+CLOUD+POWERED_DOWN", False, False)._asdict()
        return records.Node(name=name, **asleep, queues=queues, cpus=records.Use(None, 0))._replace(native_state=None)
    return records.Node(
        name=name,
        **status._asdict(),
        queues=queues,
        cpus=records.Use(None, 0),
        reason=outage.reason,
        reason_by=outage.user,
        reason_at=outage.since_at,
    )._replace(conditions=status.conditions | {"asleep"})


def hidden_nodes(
    backend: interface.Backend, notes: asking.Notes, listed: Collection[str], among: Optional[Collection[str]] = None
) -> List[records.Node]:
    """Only accounting tells the failed ones from those that sleep."""
    queues: Dict[str, List[str]] = {}
    for partition in backend.partitions():
        for name in fields.hosts(partition.hostlist):
            if name not in listed and (among is None or name in among):
                queues.setdefault(name, []).append(partition.name)
    if not queues:
        return []
    for name in notes.optional("which nodes are only planned", backend.future_nodes) or ():
        queues.pop(name, None)
    outages: Dict[str, events.Outage] = {}
    try:
        outages = (
            {each.node: each for each in backend.database.outages(backend.settings()["ClusterName"])} if queues else {}
        )
    except errors.SchedulerError:
        notes.warn(
            "This Slurm hides cloud nodes that are powered down, and accounting does not tell whether any has failed. "
            "They count as asleep. Add `cloud` to PrivateData in slurm.conf to show them."
        )
    return [_hidden_node(name, own, outages.get(name)) for name, own in queues.items()]
