# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads `qrstat -xml`."""

from typing import List, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies


class AdvanceReservation(NamedTuple):
    id: str
    name: Optional[str]
    starts_at: Optional[int]
    ends_at: Optional[int]
    hosts: List[str]  # only `-ar` tells them


def read_reservations(reply: replies.Reply) -> List[AdvanceReservation]:
    found = []
    for element, _parent in qstat.blocks(reply, ("qrstat",), ("ar_summary",)):
        instances = [slots.get("queue_instance", "") for slots in element.iter("granted_slots")]
        # Open Cluster Scheduler 9.1 has elements instead.
        instances += [name.text or "" for name in element.iterfind("exec_queue_list/*/queue_instance")]
        found.append(
            AdvanceReservation(
                id=element.findtext("id") or "",
                name=element.findtext("name"),
                starts_at=qstat.moment(element.findtext("start_time")),
                ends_at=qstat.moment(element.findtext("end_time")),
                hosts=list(dict.fromkeys(instance.partition("@")[2] for instance in instances)),
            )
        )
    return found
