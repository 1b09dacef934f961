# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The child's JSON lines as rows whose attributes have the types that records promise."""

import json
import math

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import pyslurm_controller

_TEXTS = frozenset(
    (
        *("name", "state", "hostname", "version", "cluster_name", "slurm_version", "reason", "reason_user"),
        *("user", "account", "wckey", "partition", "state_reason", "nodes", "allocated_nodes", "nodelist"),
        *("required_nodes", "excluded_nodes"),
    )
)
_NUMBERS = frozenset(
    (
        *pyslurm_controller.STATISTICS.values(),
        *("index", "count", "average_time", "time", "total_cpus", "allocated_cpus", "real_memory", "cpu_load"),
        *("boot_time", "slurmd_start_time", "reason_time", "submit_time", "eligible_time", "start_time", "end_time"),
        *("cpus", "priority", "time_limit", "run_time", "elapsed_time", "stats.total_cpu_time", "exit_code_signal"),
        *(
            "slurmctld_boot_time",
            "effective_cpus",
            "allocated_memory",
            "memory_reserved_for_system",
            "num_nodes",
            "requeue_count",
            "memory",
        ),
    )
)


def _finite(text: str) -> float:
    value = float(text)
    if not math.isfinite(value):
        raise ValueError(f"{text[:20]} is out of range")
    return value


_decode = json.JSONDecoder(parse_float=_finite, parse_constant=_finite).decode


def _checked(row: records.Data) -> records.Data:
    """A number that Slurm holds as infinite is left out, like one that is not set."""
    for name in _NUMBERS.intersection(row):
        value = row[name]
        if value in (None, "UNLIMITED"):
            del row[name]
        elif not isinstance(value, (int, float)) or abs(value) >= 2**64:
            raise ValueError(f"{name} is no number")
    for name in _TEXTS.intersection(row):
        if not isinstance(row[name], str):
            raise ValueError(f"{name} is no text")
    return row


def read_row(line: str) -> records.Data:
    row = _checked(_decode(line))
    for table in pyslurm_controller.RPC_TABLES.values():
        for rpc in row.get(table, {}).values():
            _checked(rpc)
    for peak in row.get("step_peaks", ()):
        _checked({"count": peak})
    for host in row.get("controllers", ()):
        _checked({"hostname": host})
    return row
