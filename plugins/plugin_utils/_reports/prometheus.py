# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A textfile for Prometheus's node exporter. What is unknown has no sample."""

from collections.abc import Iterator, Mapping
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import STATUSES
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import StateCounts
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report, one_line

_Samples = list[tuple[Mapping[str, str], Any]]
_CODES = ", ".join(f"{code} {status}" for code, status in enumerate(STATUSES))


def _by_state(counts: StateCounts | None, **labels: str) -> _Samples:
    return [({**labels, "state": state}, n) for state, n in (counts or {}).items() if state != "total"]


def _metrics(report: Report) -> Iterator[tuple[str, str, _Samples]]:
    facts, health = report.facts, report.health
    nodes: Mapping[str, Any] = facts.get("nodes") or {}
    jobs: Mapping[str, Any] = facts.get("jobs") or {}
    queues = facts.get("queues") or {}
    checks = dict.fromkeys([*health["passed"], *(row["check"] for row in health["waived"])], "ok")
    checks.update((row["check"], row["status"]) for row in reversed(health["findings"]))
    yield "health_status", f"The verdict: {_CODES}.", [({}, STATUSES.index(health["status"]))]
    yield "check_status", f"Each check: {_CODES}.", [({"check": c}, STATUSES.index(s)) for c, s in checks.items()]
    yield "collected_timestamp_seconds", "When the snapshot was taken.", [({}, facts["collected_at"])]
    yield "controller_up", "Whether a controller answered.", [({}, facts["scheduler"]["reachable"])]
    yield "nodes", "Nodes by state.", _by_state(nodes.get("by_state"))
    for device in ("cpus", "gpus"):
        for name, key in (("configured", "total"), ("used", "used")):
            yield f"{device}_{name}", f"{device[:3].upper()}s {name}.", [({}, nodes.get(device, {}).get(key))]
    yield "jobs", "Jobs by state.", _by_state(jobs.get("counts"))
    reasons: _Samples = [({"reason": row["reason"]}, row["count"]) for row in jobs.get("pending_reasons", ())]
    yield "jobs_pending", "Pending jobs by reason.", reasons
    yield "oldest_queued_seconds", "The longest wait of a queued job.", [({}, jobs.get("oldest_queued_s"))]
    yield (
        "queue_slots",
        "Each queue's slots. The kinds overlap.",
        [({"queue": name, "kind": kind}, n) for name, queue in queues.items() for kind, n in queue["slots"].items()],
    )
    by_queue = [sample for name, queue in queues.items() for sample in _by_state(queue["jobs"], queue=name)]
    yield "queue_jobs", "Each queue's jobs by state.", by_queue


def _label(name: str, value: str) -> str:
    return '{}="{}"'.format(name, one_line(value).replace("\\", "\\\\").replace('"', '\\"'))


def render(report: Report) -> str:
    lines = []
    for name, meaning, samples in _metrics(report):
        series: dict[str, int] = {}
        for labels, value in samples:
            if value is not None:
                key = ",".join(_label(*pair) for pair in {"cluster": report.name, **labels}.items())
                series[key] = series.get(key, 0) + int(value)
        if series:
            lines += [f"# HELP hpc_{name} {meaning}", f"# TYPE hpc_{name} gauge"]
            lines += [f"hpc_{name}{{{key}}} {value}" for key, value in series.items()]
    return "\n".join(lines) + "\n"
