# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a partition's state means."""

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, rows

_ACCEPTING_AND_SCHEDULING = {
    "UP": (True, True),
    "DOWN": (True, False),
    "DRAIN": (False, True),
    "INACTIVE": (False, False),
}


def queue_of(row: rows.PartitionRow, detail: bool) -> records.Queue:
    accepting, scheduling = _ACCEPTING_AND_SCHEDULING.get(row.state, (None, None))
    native: records.Data = {"state": row.state, "max_time_s": row.max_time_s}
    if detail:
        native.update({key: fields.text(value) and values.typed(value) for key, value in row.settings.items()})
        native.update(PartitionName=row.name)
    return records.Queue(
        row.name,
        accepting=accepting,
        scheduling=scheduling,
        default=row.is_default,
        node_count=row.node_count,
        slots=records.Slots(total=row.cpus),
        native=native,
        max_time_s=row.max_time_s,
        settings={key: fields.text(value) for key, value in row.settings.items() if key != "PartitionName"},
    )
