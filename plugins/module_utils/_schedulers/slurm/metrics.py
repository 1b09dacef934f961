# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""sdiag's statistics as metrics and as rates."""

from typing import Dict, Iterator

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import metrics as contract
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records

_MICRO = 1_000_000
_FIGURES = {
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
}
# All of these begin again at `req_time_start`.
_COUNTERS = (
    "jobs_submitted",
    "jobs_started",
    "jobs_completed",
    "jobs_canceled",
    "jobs_failed",
    "schedule_cycle_counter",
    "bf_cycle_counter",
    "bf_last_backfilled_jobs",
)


def metrics(diag: records.Data) -> Iterator[contract.Metric]:
    yield from contract.figures(_FIGURES, diag)
    for prefix, table, label, name in (
        ("rpc", "rpcs_by_type", "type", "message_type"),
        ("user_rpc", "rpcs_by_user", "user", "user"),
    ):
        yield f"{prefix}s_total", f"Requests by {label}.", contract.by_row(diag.get(table), label, name, "count")
        seconds = contract.by_row(diag.get(table), label, name, "total_time", _MICRO)
        yield f"{prefix}_seconds_total", f"The time spent on requests, by {label}.", seconds
    for name, key in (("schedule", "schedule_exit"), ("backfill", "bf_exit")):
        exits: contract.Samples = [({"reason": reason}, count) for reason, count in (diag.get(key) or {}).items()]
        yield f"{name}_exits_total", "Cycles by why they ended.", exits


def rates(now: records.Data, before: records.Data) -> Dict[str, float]:
    """How much each counter has grown in each second. After a reset, only the time since then counts."""
    if not all(diag.get(key) for diag in (now, before) for key in ("req_time", "req_time_start")):
        return {}
    was_reset = now["req_time_start"] != before["req_time_start"]
    seconds = now["req_time"] - (now["req_time_start"] if was_reset else before["req_time"])
    known = [key for key in _COUNTERS if now.get(key) is not None and before.get(key) is not None]
    gains = {key: now[key] - (0 if was_reset else before[key]) for key in known}
    return {key: round(gain / seconds, 6) for key, gain in gains.items() if gain >= 0 and seconds > 0}
