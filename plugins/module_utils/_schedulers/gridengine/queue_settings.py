# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The settings of queues. For an instance, the qmaster resolves the overrides for hosts and host groups."""

from typing import Callable, Dict, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import clients
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qconf
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies


def read(client: clients.Client, names: Sequence[str], limit_s: Optional[float] = None) -> Dict[str, Dict[str, str]]:
    found: Dict[str, Dict[str, str]] = {}
    for portion in plans.in_portions(names):
        argv = ("qconf", "-sq", ",".join(portion))
        call = replies.Call(replies.narrowed("queue-settings.txt", portion), argv, limit_s=limit_s)
        found.update(qconf.queue_settings(client.ask(call)))
    return found


def _values(client: clients.Client, names: Sequence[str], setting: str, limit_s: Optional[float]) -> Dict[str, str]:
    return {name: own[setting] for name, own in read(client, names, limit_s).items() if setting in own}


def instances_where(
    client: clients.Client,
    instances: Sequence[str],
    setting: str,
    matters: Callable[[str], bool],
    limit_s: Optional[float] = None,
) -> Dict[str, str]:
    """The value on each instance where it matters. Instances are asked only if their cluster queue gives cause."""
    queues = sorted({instance.partition("@")[0] for instance in instances})
    of_queues = asking.unless_absent(lambda: _values(client, queues, setting, limit_s)) or {}
    suspects = [instance for instance in instances if matters(of_queues.get(instance.partition("@")[0], "NONE"))]
    return {name: value for name, value in _values(client, suspects, setting, limit_s).items() if matters(value)}
