# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Facts and verdicts as playbooks hold them, brought into today's shape. No other code knows of older releases."""

import functools
import typing
from collections.abc import Iterator
from typing import Any, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._model import snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data

_fields_of = functools.cache(typing.get_type_hints)


def _faults(value: Any, kind: Any, path: str) -> Iterator[str]:
    """The keys that are missing, and the values that are no list or no mapping although they should be."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    is_record = getattr(kind, "__module__", None) == snapshot.__name__
    if value is None:
        return
    if origin is typing.Union:
        yield from _faults(value, inner[0], path)
    elif (origin or is_record) and not isinstance(value, origin or dict):
        yield f"{path} is no {'list' if origin is list else 'mapping'}"
    elif is_record:
        for key, own in _fields_of(kind).items():
            yield from _faults(value[key], own, f"{path}.{key}") if key in value else [f"{path}.{key} is missing"]
    elif origin:
        for place, item in enumerate(value) if origin is list else value.items():
            yield from _faults(item, inner[-1], f"{path}.{place}")


def _mappings(*values: Any) -> Iterator[Data]:
    return (value for value in values if isinstance(value, dict))


def _rows(table: Any) -> Iterator[Data]:
    return _mappings(*(table.values() if isinstance(table, dict) else table if isinstance(table, list) else ()))


def _add(record: Data, **defaults: Any) -> None:
    record.update({**defaults, **record})


def _add_keys_of_1_1(facts: Data) -> None:
    """Release 1.0 told only of all queued jobs, and not of which could start or would fit."""
    for jobs in _mappings(facts.get("jobs")):
        for counts in _mappings(jobs.get("counts") if "eligible" not in jobs else None):
            never = next(_mappings(jobs.get("problems")), {}).get("never_runnable") or {}
            count = max(0, (counts.get("queued") or 0) - (never.get("count") or 0))
            oldest_s = jobs.get("oldest_queued_s")
            jobs["eligible"] = {"count": count, "users": None, "oldest_s": oldest_s, "reason": None, "example": None}
        _add(jobs, exiting_untimed=False, since_last_end_s=None, only_counted=False)
    for queue in _rows(facts.get("queues")):
        is_empty = queue.get("kind") == "execution" and next(_mappings(queue.get("slots")), {}).get("total") == 0
        _add(
            queue,
            blocked_by=("future_nodes" if queue.get("node_count") else "no_nodes") if is_empty else None,
            nodes_by_state=None,
            oldest_eligible_s=queue.get("oldest_queued_s"),
            oldest_fitting_s=queue.get("oldest_runnable_s"),
        )
    for usage in _mappings(facts.get("usage")):
        _add(usage, has_accounting=True)
    for node in _mappings(facts.get("node")):
        _add(node, host=node.get("name"))


def _stalls_of_1_1(jobs: Data, queues: Any) -> list[Data]:
    """Release 1.1 knew of a stall only while nothing ran on the whole cluster."""
    counts, eligible = (next(_mappings(jobs.get(key)), {}) for key in ("counts", "eligible"))
    if counts.get("running") or counts.get("transit") or not eligible.get("count") or eligible.get("oldest_s") is None:
        return []
    named = [(name, queue) for name, queue in next(_mappings(queues), {}).items() if isinstance(queue, dict)]
    waits: dict[Any, int] = {name: queue["oldest_eligible_s"] for name, queue in named if queue["oldest_eligible_s"]}
    longest_s = eligible["oldest_s"] if jobs.get("since_last_end_s") is None else jobs["since_last_end_s"]
    shared = {key: eligible.get(key) for key in ("count", "users", "reason", "example")}
    return [
        {**shared, "queue": name, "seconds": min(wait_s, longest_s), "stops_ordinary_jobs": (shared["users"] or 0) > 1}
        for name, wait_s in (waits or {None: eligible["oldest_s"]}).items()
    ]


def upgraded_host(host: Data) -> Data:
    """Release 1.1 did not look at the hardware."""
    if "faults" in host or not isinstance(host.get("skipped"), dict):
        return host
    unseen = dict.fromkeys(("gpu", "fabric", "kernel", "processes", "command"), "These facts are of an older release.")
    return {**host, "faults": [], "gpu_driver_error": None, "profile": None, "skipped": {**host["skipped"], **unseen}}


def _add_keys_of_1_2(facts: Data) -> None:
    """Null conditions are not known, so no advice rests on them."""
    for host in _mappings(facts.get("host")):
        facts["host"] = upgraded_host(host)
    for queue in _rows(facts.get("queues")):
        _add(queue, refusal=None, settings=None)
    for jobs in _mappings(facts.get("jobs")):
        for row in _rows(jobs.get("problems")):
            _add(row, user=None, reason=None)
        if "stalls" not in jobs:
            stalls = _stalls_of_1_1(jobs, facts.get("queues"))
            _add(jobs, stalls=stalls, stalls_count=len(stalls), quick_failures=None, quick_failures_count=None)
    for node in _mappings(facts.get("node")):
        _add(node, conditions=None, out_by=None, claim=None, used_memory_bytes=None)
    for nodes in _mappings(facts.get("nodes")):
        _add(nodes, by_condition=None, machine_count=nodes.get("total"))
        for row in _rows(nodes.get("unavailable")):
            _add(row, reason_times=[], parts={}, conditions=None, out_by=None, claim=None, drained_queues=[])


def upgraded_snapshot(facts: Data) -> snapshot.Snapshot:
    """A section that is not as it was gathered becomes null, with the cause in `errors`."""
    if facts["schema"] > snapshot.SCHEMA:
        raise InputError(f"These facts have schema {facts['schema']}; this release reads {snapshot.SCHEMA}. Upgrade.")
    facts = {"errors": {}, **facts}
    _add_keys_of_1_1(facts)
    _add_keys_of_1_2(facts)
    for section, kind in _fields_of(snapshot.Snapshot).items():
        is_optional = typing.get_origin(kind) is typing.Union
        fault = next(_faults(facts.get(section), kind, section), None)
        if not is_optional and (fault or facts[section] is None):
            raise InputError(f"These facts are damaged: {fault or f'{section} is null'}. Gather them again.")
        if fault:
            error = {"kind": "parse", "message": f"The facts are incomplete: {fault}. Gather them again."}
            facts[section], facts["errors"] = None, {**(facts["errors"] or {}), section: error}
    return cast(snapshot.Snapshot, facts)


def upgraded_verdict(verdict: Any) -> snapshot.Verdict:
    for health in _mappings(verdict):
        _add(health, notes=[])
        for row in (*_rows(health.get("findings")), *_rows(health.get("waived"))):
            _add(row, hostlist=None, remedy=None)
    fault = next(_faults(verdict, snapshot.Verdict, "health"), None)
    if fault:
        raise InputError(f"This is not a whole verdict: {fault}. Pass what the filter health or hpc_diag returned.")
    return cast(snapshot.Verdict, verdict)
