# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A textfile for Prometheus's node exporter. What is unknown has no sample."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import STATUSES, node_group
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.metrics import MOST_ROWS, Metric, Samples, by_row
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    Snapshot,
    StateCounts,
    UnavailableNodes,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import one_line
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report

_OF_RESERVATIONS = (
    ("nodes", "node_count", "Each reservation's nodes."),
    ("start_timestamp_seconds", "starts_at", "When each reservation starts."),
    ("end_timestamp_seconds", "ends_at", "When each reservation ends."),
    ("maintenance", "maintenance", "Whether each reservation is for maintenance."),
)
_LONGEST_LABEL = 120
_MOST_NODES = 500
_CODES = ", ".join(f"{code} {status}" for code, status in enumerate(STATUSES))


def _by_labels(rows: Sequence[Any] | None, labels: Sequence[str], key: str) -> Samples:
    """Rows that the labels can't tell apart give one sample, since their sum would mean nothing."""
    first = {tuple(row[label] or "" for label in labels): row[key] for row in reversed((rows or ())[:MOST_ROWS])}
    return [(dict(zip(labels, values, strict=True)), value) for values, value in reversed(first.items())]


def _by_state(counts: StateCounts | None, **labels: str) -> Samples:
    return [({**labels, "state": state}, n) for state, n in (counts or {}).items() if state != "total"]


def _rule_metrics(facts: Snapshot) -> Iterator[Metric]:
    for name, key in (("configured", "total"), ("used", "used"), ("free", "free")):
        yield f"licenses_{name}", f"Licences {name}.", by_row(facts.get("licenses"), "license", "name", key)
    labels = ("scope", "name", "setting", "resource", "per", "holder", "account")
    yield "limit_max", "What each limit allows.", _by_labels(facts.get("limits"), labels, "max")
    yield "limit_used", "What is in use of each limit.", _by_labels(facts.get("limits"), labels, "used")
    for name, key, meaning in (
        ("target_ratio", "target_share", "The share that is due to each user or account."),
        ("used_ratio", "used_share", "The share that each user or account has used."),
        ("factor", "factor", "Each user's fair-share factor."),
    ):
        yield f"share_{name}", meaning, _by_labels(facts.get("shares"), ("account", "user", "queue"), key)


def _nodes_out(groups: Sequence[UnavailableNodes]) -> Iterator[tuple[Mapping[str, str], float]]:
    """A node whose time is not known still has its sample, so that an alert can name it."""
    for group in groups:
        since_at, labels = node_group(group).since_at, {"state": group["state"], "reason": group["reason"] or ""}
        times = {name: row["at"] for row in group["reason_times"] for name in hostlists.expand(row["hostlist"])}
        for name in hostlists.expand(group["hostlist"]):
            yield {"node": name, **labels}, (since_at and times.get(name) if times else since_at) or math.nan


def _metrics(report: Report) -> Iterator[Metric]:
    facts, health = report.facts, report.health
    nodes: Mapping[str, Any] = facts.get("nodes") or {}
    jobs: Mapping[str, Any] = facts.get("jobs") or {}
    queues = facts.get("queues") or {}
    checks = dict.fromkeys([*health["passed"], *(row["check"] for row in health["waived"])], "ok")
    checks.update((row["check"], row["status"]) for row in reversed(health["findings"]))
    if report.changes:
        yield (
            "findings_changed",
            "Findings that are new or gone since the baseline.",
            [({"change": key}, len(report.changes[key])) for key in ("new", "gone")],
        )
    yield "health_status", f"The verdict: {_CODES}.", [({}, STATUSES.index(health["status"]))]
    yield "check_status", f"Each check: {_CODES}.", [({"check": c}, STATUSES.index(s)) for c, s in checks.items()]
    yield "collected_timestamp_seconds", "When the snapshot was taken.", [({}, facts["collected_at"])]
    yield (
        "controller_up",
        "Whether the scheduler's controller answered.",
        [({}, facts["scheduler"]["type"] and facts["scheduler"]["reachable"])],
    )
    yield "nodes", "Nodes by state.", _by_state(nodes.get("by_state"))
    yield (
        "node_unavailable_since_timestamp_seconds",
        f"Since when each node is out of service, for up to {_MOST_NODES} nodes. NaN where the time is not known.",
        list(itertools.islice(_nodes_out(nodes.get("unavailable") or ()), _MOST_NODES)),
    )
    for device in ("cpus", "gpus"):
        for name, key in (("configured", "total"), ("used", "used")):
            yield f"{device}_{name}", f"{device[:3].upper()}s {name}.", [({}, nodes.get(device, {}).get(key))]
    yield "jobs", "Jobs by state.", _by_state(jobs.get("counts"))
    yield "jobs_pending", "Pending jobs by reason.", by_row(jobs.get("pending_reasons"), "reason", "reason", "count")
    yield "oldest_queued_seconds", "The longest wait of a queued job.", [({}, jobs.get("oldest_queued_s"))]
    yield (
        "queue_slots",
        "Each queue's slots. The kinds overlap.",
        [({"queue": name, "kind": kind}, n) for name, queue in queues.items() for kind, n in queue["slots"].items()],
    )
    yield (
        "queue_gpus",
        "Each queue's GPUs, in total and in use.",
        [({"queue": name, "kind": kind}, n) for name, queue in queues.items() for kind, n in queue["gpus"].items()],
    )
    by_queue = [sample for name, queue in queues.items() for sample in _by_state(queue["jobs"], queue=name)]
    yield "queue_jobs", "Each queue's jobs by state.", by_queue
    by_queue = [sample for name, queue in queues.items() for sample in _by_state(queue["nodes_by_state"], queue=name)]
    yield "queue_nodes", "Each queue's nodes by state.", by_queue
    types = nodes.get("gpus", {}).get("by_type", {})
    for name, key in (("configured", "total"), ("used", "used")):
        yield f"gpu_type_{name}", f"GPUs {name}, by type.", [({"type": kind}, use[key]) for kind, use in types.items()]
    reservations = facts.get("reservations")
    yield "reservations", "Reservations.", [({}, facts.get("reservations_count"))]
    for name, key, meaning in _OF_RESERVATIONS:
        yield f"reservation_{name}", meaning, by_row(reservations, "reservation", "name", key)
    yield (
        "policy_notes",
        "Notes on the policy, such as of a waiver that has expired.",
        [({}, len(health["notes"]))],
    )
    yield from _rule_metrics(facts)
    scheduler = SCHEDULERS.get(facts["scheduler"]["type"] or "")
    for name, meaning, samples in scheduler.metrics(facts.get("diag") or {}) if scheduler else ():
        yield f"{facts['scheduler']['type']}_{name}", meaning, samples


def _label(name: str, value: str) -> str:
    return '{}="{}"'.format(name, one_line(value)[:_LONGEST_LABEL].replace("\\", "\\\\").replace('"', '\\"'))


def render(report: Report) -> str:
    lines = []
    for name, meaning, samples in _metrics(report):
        series: dict[str, float] = {}
        for labels, value in samples:
            if value is not None:
                key = ",".join(_label(*pair) for pair in {"cluster": report.name, **labels}.items())
                series[key] = series.get(key, 0) + value
        if series:
            lines += [
                f"# HELP hpc_{name} {meaning}",
                f"# TYPE hpc_{name} {'counter' if name.endswith('_total') else 'gauge'}",
            ]
            lines += [f"hpc_{name}{{{key}}} {'NaN' if math.isnan(value) else value}" for key, value in series.items()]
    return "\n".join(lines) + "\n"
