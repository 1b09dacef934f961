# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The snapshot's sections. A new one is a function, a row of the table and a key of `Snapshot`."""

import contextlib
from typing import Callable, Iterator, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    gathering as collect_gathering,
    listings,
    usage,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import (
    caps,
    jobs as job_summary,
    nodes as node_summary,
    queues,
    reservations as reservation_summary,
    rules,
    stalls,
)


class Section(NamedTuple):
    name: str
    make: Callable[[collect_gathering.Gathering], None]  # sets its keys in the facts, or raises SchedulerError
    needs: Sequence[str] = ()  # the listings of other sections that complete it
    in_min: bool = False
    in_default: bool = True
    needs_controller: bool = True


def _scheduler(gathering: collect_gathering.Gathering) -> None:
    identity, section = gathering.reader.identity(), gathering.facts["scheduler"]
    section["version"], section["cluster"] = identity.version, identity.cluster
    section["partial_view"], section["scheduling"] = identity.partial_view, identity.scheduling


def _config(gathering: collect_gathering.Gathering) -> None:
    gathering.facts["config"] = gathering.reader.config()


def _diag(gathering: collect_gathering.Gathering) -> None:
    gathering.facts["diag"] = caps.with_table_lengths(gathering.reader.diag())


def _reservations(gathering: collect_gathering.Gathering) -> None:
    reservations = gathering.reader.reservations()
    gathering.facts["reservations"] = reservation_summary.reservation_records(reservations)
    gathering.facts["reservations_count"] = len(reservations)


def _node(gathering: collect_gathering.Gathering) -> None:
    request, nodes = gathering.request, gathering.listed_nodes()
    if nodes is None:
        nodes = gathering.named_nodes()
    else:
        gathering.errors.pop("node", None)  # the question that chose the subset may have failed
    index = node_summary.node_index(nodes or ())

    def record(names: Sequence[str]) -> Optional[snapshot.NodeFacts]:
        node = index.find(names)
        return node_summary.node_record(gathering.counted([node])[0]) if node else None

    gathering.facts["node"] = record(gathering.own_names)
    gathering.host_nodes = {host: record([host]) for host in request.other_hosts}
    if request.node_name and not gathering.facts["node"] and nodes is not None:
        gathering.reader.notes.warn(f"The scheduler has no node {errors.excerpt(request.node_name)} (`node_name`).")


def _nodes(gathering: collect_gathering.Gathering) -> None:
    nodes = gathering.nodes()
    if nodes is not None:
        gathering.facts["nodes"] = node_summary.nodes_section(nodes)


def _queues(gathering: collect_gathering.Gathering) -> None:
    nodes, jobs = gathering.nodes(), gathering.jobs()
    members = None if nodes is None else queues.members_by_queue(nodes)
    found = gathering.queues()
    refusals = listings.ordinary_refusals(gathering.reader, found, members or {})
    gathering.facts["queues"] = {
        queue.name: queues.queue_record(
            queue, None if members is None else members[queue.name], jobs, refusals.get(queue.name)
        )
        for queue in found
    }
    settings = gathering.reader.settings_of(found) if "config" in gathering.needs else {}
    for name, record in (gathering.facts["queues"] or {}).items():
        record["settings"] = dict(settings.get(name) or {}) or None


def _jobs_section(gathering: collect_gathering.Gathering, jobs: job_summary.JobTally) -> snapshot.JobsSection:
    reader, facts = gathering.reader, gathering.facts
    if jobs.seems_stalled() and not jobs.last_end_at:
        jobs.last_end_at = reader.last_end_at() or 0
    section, blocking = jobs.section(reader.job_limit(jobs.census())), facts["blocking_limits"]
    is_told = blocking is not None and all(limit["stops_default_jobs"] for limit in blocking)
    cluster = stalls.Cluster(
        now=reader.source.now,
        queues=gathering.queues() if facts["queues"] else None,
        nodes=gathering.listed_nodes(),
        has_blocking_limit=bool(blocking) if is_told else None,
    )
    found = section["stalls"] = stalls.stalls(jobs, cluster)
    section["stalls_count"] = len(found)
    rows = section["quick_failures"] = usage.latest_failures(gathering.accounting, jobs.ended)
    section["quick_failures_count"] = None if rows is None else len(rows)
    return section


def _jobs(gathering: collect_gathering.Gathering) -> None:
    jobs = gathering.jobs()
    if jobs:
        gathering.facts["jobs"] = _jobs_section(gathering, jobs)
    refusal = gathering.errors.get("jobs")
    if isinstance(refusal, errors.TooManyJobs) and refusal.counted:
        del gathering.errors["jobs"]
        jobs = job_summary.JobTally(refusal.counted, gathering.reader.source.now)
        gathering.facts["jobs"] = jobs.counts_section(gathering.reader.job_limit(jobs.census()))


def _host(gathering: collect_gathering.Gathering) -> None:
    gathering.facts["host"] = gathering.host().section(gathering.controller_error)


def _usage(gathering: collect_gathering.Gathering) -> None:
    gathering.facts["usage"] = usage.usage_section(gathering.accounting)


@contextlib.contextmanager
def _if_present() -> Iterator[None]:
    """A section that is newer than a recording is left out, and so is one whose command this host lacks."""
    try:
        yield
    except errors.SchedulerError as error:
        raise errors.Unsupported("give this section here") if error.kind == "absent" else error from None


@_if_present()
def _licenses(gathering: collect_gathering.Gathering) -> None:
    rows = rules.license_records(gathering.reader.rules().licenses())
    gathering.facts["licenses"], gathering.facts["licenses_count"] = rows, len(rows)


@_if_present()
def _limits(gathering: collect_gathering.Gathering) -> None:
    rows = rules.limit_records(gathering.reader.rules().limits())
    gathering.facts["limits"], gathering.facts["limits_count"] = rows, len(rows)


@_if_present()
def _blocking_limits(gathering: collect_gathering.Gathering) -> None:
    try:
        found = list(gathering.reader.rules().blocking_limits())
    except errors.Unsupported as error:
        gathering.reader.notes.warn(f"{error} So a limit of 0 is found only once jobs wait for it.")
        raise
    gathering.facts["blocking_limits"] = rules.limit_records(
        limit for limit in found if limit.stops_default_jobs is not False
    )


@_if_present()
def _shares(gathering: collect_gathering.Gathering) -> None:
    rows = rules.share_records(gathering.reader.rules().shares())
    gathering.facts["shares"], gathering.facts["shares_count"] = rows, len(rows)


# In the order of reading. Small answers come first, since the long listings are still being made meanwhile.
SECTIONS = (
    Section("scheduler", _scheduler, in_min=True),
    Section("config", _config),
    Section("diag", _diag),
    Section("reservations", _reservations),
    Section("blocking_limits", _blocking_limits),
    Section("node", _node, in_min=True),
    Section("nodes", _nodes),
    Section("queues", _queues, needs=("nodes", "jobs")),
    Section("jobs", _jobs),
    Section("licenses", _licenses, in_default=False),
    Section("limits", _limits, in_default=False),
    Section("shares", _shares, in_default=False),
    Section("usage", _usage, in_default=False),
    Section("host", _host, in_min=True, needs_controller=False),  # last, since a hung mount may take all the time left
)
