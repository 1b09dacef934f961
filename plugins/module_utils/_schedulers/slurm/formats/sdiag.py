# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's statistics, from `sdiag` as text or as JSON, under the names of `stats_info_response_msg_t`."""

import json
import re
from typing import Any, Dict, List, Mapping, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values

# Each heading of the text, with its labels.
_LABELS: Dict[str, Dict[str, str]] = {
    "": {
        "Server thread count": "server_thread_count",
        "Agent queue size": "agent_queue_size",
        "Agent count": "agent_count",
        "Agent thread count": "agent_thread_count",
        "DBD Agent queue size": "dbd_agent_queue_size",
        "Jobs submitted": "jobs_submitted",
        "Jobs started": "jobs_started",
        "Jobs completed": "jobs_completed",
        "Jobs canceled": "jobs_canceled",
        "Jobs failed": "jobs_failed",
        "Job states ts": "job_states_ts",
        "Jobs pending": "jobs_pending",
        "Jobs running": "jobs_running",
    },
    "Main schedule statistics": {
        "Last cycle": "schedule_cycle_last",
        "Max cycle": "schedule_cycle_max",
        "Total cycles": "schedule_cycle_counter",
        "Mean cycle": "schedule_cycle_mean",
        "Mean depth cycle": "schedule_cycle_mean_depth",
        "Cycles per minute": "schedule_cycle_per_minute",
        "Last queue length": "schedule_queue_len",
    },
    "Main scheduler exit": {
        "End of job queue": "schedule_exit.end_job_queue",
        "Hit default_queue_depth": "schedule_exit.default_queue_depth",
        "Hit sched_max_job_start": "schedule_exit.max_job_start",
        "Blocked on licenses": "schedule_exit.licenses",
        "Hit max_rpc_cnt": "schedule_exit.max_rpc_cnt",
        "Timeout (max_sched_time)": "schedule_exit.max_sched_time",
    },
    "Backfilling stats": {
        "Total backfilled jobs (since last slurm start)": "bf_backfilled_jobs",
        "Total backfilled jobs (since last stats cycle start)": "bf_last_backfilled_jobs",
        "Total backfilled heterogeneous job components": "bf_backfilled_het_jobs",
        "Total cycles": "bf_cycle_counter",
        "Last cycle when": "bf_when_last_cycle",
        "Last cycle": "bf_cycle_last",
        "Max cycle": "bf_cycle_max",
        "Mean cycle": "bf_cycle_mean",
        "Last depth cycle": "bf_last_depth",
        "Last depth cycle (try sched)": "bf_last_depth_try",
        "Depth Mean": "bf_depth_mean",
        "Depth Mean (try depth)": "bf_depth_mean_try",
        "Last queue length": "bf_queue_len",
        "Queue length mean": "bf_queue_len_mean",
        "Last table size": "bf_table_size",
        "Mean table size": "bf_table_size_mean",
    },
    "Backfill exit": {
        "End of job queue": "bf_exit.end_job_queue",
        "Hit bf_max_job_start": "bf_exit.bf_max_job_start",
        "Hit bf_max_job_test": "bf_exit.bf_max_job_test",
        "System state changed": "bf_exit.state_changed",
        "Hit table size limit (bf_node_space_size)": "bf_exit.bf_node_space_size",
        "Timeout (bf_max_time)": "bf_exit.bf_max_time",
    },
}
_TABLES = {
    "Remote Procedure Call statistics by message type": "rpcs_by_type",
    "Remote Procedure Call statistics by user": "rpcs_by_user",
    "Pending RPC statistics": "pending_rpcs",
    "Pending RPCs": "pending_rpc_hosts",
}
_NOT_LABELLED = (
    "parts_packed",
    "req_time",
    "req_time_start",
    "schedule_cycle_sum",
    "schedule_cycle_depth",
    "bf_active",
    "bf_cycle_sum",
    "bf_depth_sum",
    "bf_depth_try_sum",
    "bf_queue_len_sum",
    "gettimeofday_latency",
)
NUMBERS = (*(name for labels in _LABELS.values() for name in labels.values()), *_NOT_LABELLED)
_TIMES = ("req_time", "req_time_start", "job_states_ts", "bf_when_last_cycle")
_JSON_NAMES = {"schedule_cycle_counter": "schedule_cycle_total", "schedule_queue_len": "schedule_queue_length"}
_SAMPLES = {"schedule_cycle_mean": "schedule_cycle_counter", "bf_": "bf_cycle_counter"}

_RPC = re.compile(r"(.+?) *\( *([0-9]+)\) count:([0-9]+)(?: +ave_time:([0-9]+) +total_time:([0-9]+))?")
_PENDING = re.compile(r"[0-9]+: (\S+) +(\S+)$")
_HEADLINES = {
    "req_time": re.compile(r"sdiag output at (.*)"),
    "req_time_start": re.compile(r"Data since +(.*)"),
    "gettimeofday_latency": re.compile(r"Latency for .*gettimeofday\(\).*?: *([0-9]+)"),
}


def _value(name: str, text: str) -> Optional[int]:
    if name not in _TIMES:
        return values.integer(text)
    exact = re.search(r"\(([0-9]+)\)", text)
    return values.epoch(exact.group(1) if exact else text.strip())


def rpc_row(table: str, name: Any, count: Any, average: Any, total: Any) -> records.Data:
    if table == "pending_rpcs":
        return {"message_type": str(name), "count": count or 0}
    key = "user" if table == "rpcs_by_user" else "message_type"
    return {key: str(name), "count": count or 0, "average_time": average, "total_time": total or 0}


def from_text(output: str, label: str) -> records.Data:
    found: records.Data = {}
    section = ""
    for line in map(str.strip, output.split("\n")):
        heading = next((title for title in (*_LABELS, *_TABLES) if title and line.startswith(title)), None)
        key, _colon, text = line.partition(":")
        if heading:
            section = heading
            if heading == "Backfilling stats":
                found["bf_active"] = "WARNING" in line
            elif heading in _TABLES:
                found[_TABLES[heading]] = []
        elif key in _LABELS.get(section, ()):
            found[_LABELS[section][key]] = _value(_LABELS[section][key], text)
        elif section in _TABLES:
            table = _TABLES[section]
            rpc, pending = _RPC.match(line[:1000]), _PENDING.match(line)
            if table == "pending_rpc_hosts" and pending:
                found[table].append({"message_type": pending.group(1), "hostlist": pending.group(2)})
            elif table != "pending_rpc_hosts" and rpc:
                found[table].append(rpc_row(table, rpc.group(1), *map(values.integer, rpc.group(3, 4, 5))))
        for name, pattern in _HEADLINES.items():
            match = pattern.match(line)
            if match:
                found[name] = _value(name, match.group(1))
    if "server_thread_count" not in found:
        raise errors.ParseError(f"{label} is not the output of sdiag. It begins {errors.excerpt(output)}.")
    if "bf_queue_len" not in found:
        raise errors.ParseError(f"{label} is cut off. Save all of sdiag's output again.")
    if "pending_rpcs" in found:
        found.setdefault("pending_rpc_hosts", [])
    return found


def _number(value: Any) -> Any:
    """Since 24.05 some numbers are objects."""
    if isinstance(value, dict):
        value = value.get("number") if value.get("set") and not value.get("infinite") else None
    return value if isinstance(value, int) and abs(value) < 2**64 else None


def _objects(value: Any) -> List[Mapping[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def from_json(output: str, label: str) -> records.Data:
    start = re.search(r"^\s*\{", output, re.MULTILINE)  # after a banner, if any
    try:
        document = json.JSONDecoder().raw_decode(output, start.end() - 1 if start else 0)[0]
    except (ValueError, RecursionError) as error:
        raise errors.ParseError(f"{label} is not complete JSON ({error}). Save `sdiag --json` again.") from error
    return from_document(document, label)


def from_document(document: Any, label: str) -> records.Data:
    statistics = document.get("statistics") if isinstance(document, dict) else None
    reported = _objects(document.get("errors")) if isinstance(document, dict) else []
    if reported:
        raise errors.SchedulerError(
            "unreachable", f"{label} reports an error: {errors.excerpt(str(reported[0].get('error')))}."
        )
    if not isinstance(statistics, dict) or "server_thread_count" not in statistics:
        raise errors.ParseError(f"{label} has no statistics. Save `sdiag --json` in it.")
    found: records.Data = {}
    for name in NUMBERS:
        group, _dot, key = name.rpartition(".")
        holder = statistics.get(group) if group else statistics
        value = _number(holder.get(_JSON_NAMES.get(key, key))) if isinstance(holder, dict) else None
        found[name] = (value or None) if name in _TIMES else value
    table_sizes = _number(statistics.get("bf_table_size_sum"))
    if table_sizes is not None and found["bf_cycle_counter"]:  # under this name Slurm gives the mean queue length
        found["bf_table_size_mean"] = table_sizes // found["bf_cycle_counter"]
    for table, key in (("rpcs_by_type", "rpcs_by_message_type"), ("rpcs_by_user",) * 2, ("pending_rpcs",) * 2):
        if key in statistics:
            found[table] = [
                rpc_row(
                    table,
                    row.get("user", row.get("message_type")),
                    *(_number(row.get(column)) for column in ("count", "average_time", "total_time")),
                )
                for row in _objects(statistics[key])
            ]
    if "pending_rpcs_by_hostlist" in statistics:
        found["pending_rpc_hosts"] = [
            {"message_type": str(row.get("message_type")), "hostlist": ",".join(map(str, hosts))[:200]}
            for row in _objects(statistics["pending_rpcs_by_hostlist"])
            for hosts in [row.get("count")]  # that is the key's name
            if isinstance(hosts, list)
        ]
    return found


def merged(readings: List[records.Data]) -> records.Data:
    """Every key, from the first reading that tells it. No one form has all on every version."""
    diag: records.Data = {"schedule_exit": None, "bf_exit": None}
    for name in (*NUMBERS, *_TABLES.values()):
        value = next((reading[name] for reading in readings if reading.get(name) is not None), None)
        group, _dot, key = name.rpartition(".")
        if not group:
            diag[name] = value
        elif value is not None:
            diag[group] = {**(diag[group] or {}), key: value}
    for name in diag:  # JSON gives 0 for the mean of no cycles
        if "_mean" in name and any(name.startswith(stem) and not diag[count] for stem, count in _SAMPLES.items()):
            diag[name] = None
    for table in ("rpcs_by_type", "rpcs_by_user", "pending_rpcs"):
        diag[f"{table}_count"] = None if diag[table] is None else len(diag[table])
        (diag[table] or []).sort(key=lambda row: -row.get("total_time", row["count"]))
    by_user = diag["rpcs_by_user"]
    diag["rpc_total_time"] = None if by_user is None else sum(row["total_time"] for row in by_user)
    return diag
