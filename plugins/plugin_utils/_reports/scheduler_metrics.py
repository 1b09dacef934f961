# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The schedulers' own statistics as metrics. A name that ends in `_total` is that of a counter."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import Snapshot

Samples = list[tuple[Mapping[str, str], Any]]
Metric = tuple[str, str, Samples]  # its name, its meaning and its samples

_MOST_ROWS = 50
_MICRO = 1_000_000

# For each key of `diag`: the metric's name, its meaning, and what the value is divided by.
_FIGURES = {
    "slurm": {
        **{
            f"jobs_{event}": (f"jobs_{event}_total", f"Jobs {event} since the statistics were reset.", 1)
            for event in ("submitted", "started", "completed", "canceled", "failed")
        },
        "server_thread_count": ("server_threads", "Requests being served.", 1),
        "agent_queue_size": ("agent_queue_size", "Messages that wait to be sent to nodes.", 1),
        "dbd_agent_queue_size": ("dbd_queue_size", "Records that wait for slurmdbd.", 1),
        "dbd_reachable": ("dbd_up", "Whether slurmdbd answered.", 1),
        "schedule_cycle_counter": ("schedule_cycles_total", "Cycles of the main scheduler.", 1),
        "schedule_cycle_last": ("schedule_cycle_last_seconds", "The main scheduler's last cycle.", _MICRO),
        "schedule_cycle_mean": ("schedule_cycle_mean_seconds", "The main scheduler's mean cycle.", _MICRO),
        "schedule_cycle_max": ("schedule_cycle_max_seconds", "The main scheduler's longest cycle.", _MICRO),
        "schedule_queue_len": ("schedule_queue_length", "Jobs in the main scheduler's last queue.", 1),
        "bf_cycle_counter": ("backfill_cycles_total", "Backfill cycles.", 1),
        "bf_cycle_last": ("backfill_cycle_last_seconds", "The last backfill cycle.", _MICRO),
        "bf_cycle_mean": ("backfill_cycle_mean_seconds", "The mean backfill cycle.", _MICRO),
        "bf_cycle_max": ("backfill_cycle_max_seconds", "The longest backfill cycle.", _MICRO),
        "bf_last_depth": ("backfill_last_depth", "Jobs that the last backfill cycle looked at.", 1),
        "bf_depth_mean": ("backfill_mean_depth", "Jobs that a backfill cycle looks at on average.", 1),
        "bf_queue_len": ("backfill_queue_length", "Jobs in the last backfill queue.", 1),
        "bf_last_backfilled_jobs": ("backfilled_jobs_total", "Jobs backfilled since the statistics were reset.", 1),
        "req_time_start": ("statistics_reset_timestamp_seconds", "When the statistics were reset.", 1),
    },
    "gridengine": {
        "start_time": ("start_timestamp_seconds", "When the qmaster started.", 1),
        "messages_in_read_buffer": ("read_buffer_messages", "Requests that wait in the qmaster.", 1),
        "messages_in_write_buffer": ("write_buffer_messages", "Answers that wait in the qmaster.", 1),
        "connected_clients": ("connected_clients", "Clients of the qmaster.", 1),
    },
}


def by_row(rows: Sequence[Any] | None, label: str, name: str, key: str, divisor: int = 1) -> Samples:
    """A sample for each of a table's first rows, so that no user can make a label grow without end."""
    return [({label: row[name]}, _divided(row.get(key), divisor)) for row in (rows or ())[:_MOST_ROWS]]


def by_labels(rows: Sequence[Any] | None, labels: Sequence[str], key: str) -> Samples:
    """Rows that the labels can't tell apart give one sample, since their sum would mean nothing."""
    first = {tuple(row[label] or "" for label in labels): row[key] for row in reversed((rows or ())[:_MOST_ROWS])}
    return [(dict(zip(labels, values, strict=True)), value) for values, value in reversed(first.items())]


def _divided(value: Any, divisor: int) -> Any:
    return value if value is None or divisor == 1 else value / divisor


def scheduler_metrics(facts: Snapshot) -> Iterator[Metric]:
    kind, diag = facts["scheduler"]["type"] or "", facts.get("diag") or {}
    for key, (name, meaning, divisor) in _FIGURES.get(kind, {}).items():
        yield f"{kind}_{name}", meaning, [({}, _divided(diag.get(key), divisor))]
    if kind != "slurm":
        return
    for prefix, table, label, name in (
        ("rpc", "rpcs_by_type", "type", "message_type"),
        ("user_rpc", "rpcs_by_user", "user", "user"),
    ):
        yield f"slurm_{prefix}s_total", f"Requests by {label}.", by_row(diag.get(table), label, name, "count")
        seconds = by_row(diag.get(table), label, name, "total_time", _MICRO)
        yield f"slurm_{prefix}_seconds_total", f"The time spent on requests, by {label}.", seconds
    for name, key in (("schedule", "schedule_exit"), ("backfill", "bf_exit")):
        exits: Samples = [({"reason": reason}, count) for reason, count in (diag.get(key) or {}).items()]
        yield f"slurm_{name}_exits_total", "Cycles by why they ended.", exits
