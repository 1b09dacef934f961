# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The jobs that pass a query's filters, as job_info returns them."""

import heapq
from typing import Any, Callable, Iterable, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    host_names,
    hostlists,
    job_ids,
    patterns,
    records,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import states

JOB_FIELDS = (
    *("id", "state", "native_state", "queues", "nodes", "task_count", "problem", "array", "name", "user", "account"),
    *("reason", "priority", "slots", "gpus", "dependencies", "submitted_at", "started_at", "ended_at", "time_limit_s"),
    *("qos", "outcome", "exit_status", "usage", "native"),
)
UNFINISHED_STATES = tuple(state for state in records.JOB_STATES if state not in ("completed", "crossrun"))


def job_filter(query: records.Query, known_nodes: Iterable[str] = ()) -> Callable[[records.Job], bool]:
    ids, named, owned = job_ids.Selection(query.ids), patterns.matcher(query.names), patterns.matcher(query.users)
    in_queue, on_node = patterns.matcher(query.queues), host_names.host_matcher(query.nodes, known_nodes)
    charged, served = patterns.matcher(query.accounts), patterns.matcher(query.qos)
    return lambda job: (
        (not query.states or job.state in query.states)
        and (not query.ids or bool(ids.selecting(job)))
        and (not query.outcomes or job.outcome in query.outcomes)
        and named(job.name or "")
        and owned(job.user or "")
        and (not query.accounts or charged(job.account or ""))
        and (not query.qos or served(job.qos or ""))
        and (not query.queues or any(map(in_queue, job.queues)))
        and (not query.nodes or any(map(on_node, job.nodes)))
    )


class FirstJobs:
    """The first `limit` jobs by id, or all for 0, with the counts of all."""

    def __init__(self, jobs: Iterable[records.Job], limit: int) -> None:
        self.counts = states.no_jobs()
        self.unknown_states: Set[str] = set()
        counted = map(self._count, jobs)
        rows = heapq.nsmallest(limit + 1, counted, key=_order) if limit else sorted(counted, key=_order)
        self.rows = rows[: limit or None]
        self.truncated = len(self.rows) < len(rows)

    def _count(self, job: records.Job) -> records.Job:
        states.add_jobs(self.counts, job.state, job.task_count)
        if job.state == "unknown":
            self.unknown_states.add(job.native_state)
        return job


def _order(job: records.Job) -> Any:
    return hostlists.natural_key(job.id)


def job_record(job: records.Job, fields: Sequence[str]) -> records.Data:
    record = dict(
        job._asdict(),
        queues=list(job.queues),
        nodes=list(job.nodes),
        dependencies=list(job.dependencies),
        array=job.array and {**job.array._asdict(), "task_count": job.task_count},
        usage=None if job.usage is None else dict(job.usage),
        native=dict(job.native),
    )
    return {field: record[field] for field in fields}
