# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Closes and opens queues, makes and removes maintenance windows, and reads back what has become of them."""

import contextlib
import time
from typing import Callable, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    connections,
    listings,
    node_lookup,
    node_state,
    sessions,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import downtime, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, patterns, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import acting_registry

_SLACK_S = 30  # a window that was to begin now begins a moment later


class QueueChanges(NamedTuple):
    before: Sequence[downtime.Switch]  # of those that were to change
    wanted: Sequence[downtime.Switch]
    unchanged: Sequence[str]
    steps: Sequence[plans.Step]
    warnings: Sequence[str]
    missed: Sequence[str] = ()
    error: Optional[errors.SchedulerError] = None


class WindowRequest(NamedTuple):
    name: str
    start: Optional[Callable[[int], Optional[int]]]  # from the present to the start, or to None for now
    duration_s: int = 0
    nodes: Sequence[str] = ()
    users: Sequence[str] = ()


class WindowChange(NamedTuple):
    before: Optional[downtime.Window]
    after: Optional[downtime.Window]
    steps: Sequence[plans.Step]
    overlapping_jobs: Sequence[str]
    now: int
    warnings: Sequence[str]


def _downtime(session: sessions.Session) -> downtime.Downtime:
    actions = acting_registry.ACTIONS.get(session.scheduler.name)
    if not (actions and actions.downtime):
        raise errors.Unsupported("close queues or keep a window free")
    return actions.downtime(session.reader)


def _run(options: connections.SourceOptions, steps: Sequence[plans.Step]) -> None:
    """In a session, and so with a `timeout`, of its own: a command that hangs leaves time to read back."""
    with sessions.open_session(options) as session:
        node_state.NodeControl(session).drainer.run(steps)


def _switch_of(queue: records.Queue) -> downtime.Switch:
    return downtime.Switch(queue.name, queue.accepting, queue.scheduling)


def _chosen_queues(session: sessions.Session, given: Sequence[str]) -> List[records.Queue]:
    """A reservation opens and closes its own queue, so no glob takes that."""
    queues = session.reader.queues(records.Query())
    patterns.require_queues(given, [queue.name for queue in queues])
    for pattern in given:
        if not any(map(patterns.matcher([pattern]), (queue.name for queue in queues))):
            raise errors.InputError(f"No queue matches {errors.excerpt(pattern)}, so none was changed. Check `queues`.")
    named = patterns.matcher(given)
    return [
        each for each in queues if each.name in given or (given and named(each.name) and each.kind != "reservation")
    ]


def switch_queues(
    options: connections.SourceOptions,
    given: Sequence[str],
    accepting: Optional[bool],
    scheduling: Optional[bool],
    acts: bool,
) -> QueueChanges:
    node_state.require_live(options, acts)
    asked = {key: value for key, value in (("accepting", accepting), ("scheduling", scheduling)) if value is not None}
    with node_state.acting_session(options) as session:
        queues, planner = _chosen_queues(session, given), _downtime(session)
        for queue in (queue for queue in queues if None in _switch_of(queue)):
            raise errors.SchedulerError("parse", f"The state of queue {queue.name} can't be read, so none was changed.")
        pairs = [(each, downtime.Switch(**{**_switch_of(each)._asdict(), **asked})) for each in queues]
        due = [(queue, wanted) for queue, wanted in pairs if wanted != _switch_of(queue)]
        changes = QueueChanges(
            before=[_switch_of(queue) for queue, _wanted in due],
            wanted=[wanted for _queue, wanted in due],
            unchanged=[queue.name for queue, wanted in pairs if wanted == _switch_of(queue)],
            steps=[step for pair in due for step in planner.switch(*pair)],
            warnings=session.reader.notes.warnings,
        )
    if not (acts and due):
        return changes
    options, after = options._replace(scheduler=session.scheduler.name), set()
    try:
        _run(options, changes.steps)
    except errors.SchedulerError as error:
        changes = changes._replace(error=error)
    try:
        with sessions.open_session(options) as session:
            after = set(map(_switch_of, session.reader.queues(records.Query())))
    except errors.SchedulerError as error:
        changes = changes._replace(error=changes.error or error)
    return changes._replace(missed=[each.name for each in changes.wanted if each not in after])


def _start(request: WindowRequest, existing: Optional[downtime.Window], now: int) -> int:
    """A second run finds the window that the first has made, also once that has begun."""
    starts_at = request.start(now) if request.start else None
    is_active = existing and existing.starts_at <= now + _SLACK_S and now < existing.ends_at
    if existing and (is_active if starts_at is None else starts_at == existing.starts_at):
        return existing.starts_at
    if existing and existing.starts_at <= now < existing.ends_at:
        began = wording.moment(existing.starts_at)
        raise errors.InputError(
            f"The window began at {began}, so its start can't be moved. Remove it, or keep that start."
        )
    if starts_at is not None and starts_at < now:
        raise errors.InputError(
            f"`start_time` is {wording.moment(starts_at)}, which has passed. Give a later time, or `now`."
        )
    return now if starts_at is None else starts_at


def _wanted(session: sessions.Session, request: WindowRequest, existing: Optional[downtime.Window]) -> downtime.Window:
    reader = session.reader
    found = node_lookup.among(reader.nodes(records.Query()), request.nodes or ["*"])
    absent = [errors.excerpt(pattern) for pattern, nodes in found.items() if not nodes]
    if absent:
        raise errors.InputError(f"No node matches {wording.listed(absent)}, so nothing was changed. Check `nodes`.")
    machines = list(dict.fromkeys(node.host or node.name for nodes in found.values() for node in nodes))
    starts_at = _start(request, existing, reader.source.now)
    if starts_at + request.duration_s <= reader.source.now and not (existing and existing.ends_at <= reader.source.now):
        raise errors.InputError(
            "With this `duration` the window would have ended already. Use `state: absent` to end it."
        )
    users = request.users or [reader.source.user() or "root"]
    return downtime.Window(request.name, starts_at, starts_at + request.duration_s, machines, users, not request.nodes)


def _is_met(wanted: Optional[downtime.Window], found: Optional[downtime.Window], slack_s: int = 0) -> bool:
    """A window for all nodes may also hold some that are not listed, such as those of a cloud."""
    if not (wanted and found):
        return wanted is found
    machines, has = set(wanted.machines), set(found.machines)
    return (
        found.is_whole
        and max(abs(wanted.starts_at - found.starts_at), abs(wanted.ends_at - found.ends_at)) <= slack_s
        and (machines <= has if wanted.is_for_all else machines == has)
        and set(wanted.users) <= set(found.users)
    )


def _only_extends(wanted: Optional[downtime.Window], found: downtime.Window) -> bool:
    return bool(wanted and wanted.ends_at >= found.ends_at and _is_met(wanted._replace(ends_at=found.ends_at), found))


def _overlapping(session: sessions.Session, jobs: Sequence[records.Job], window: downtime.Window) -> List[str]:
    """A job without a limit may run for ever, and the time of a suspended one stands still."""
    machines, now = set(window.machines), session.reader.source.now
    nodes = {node.name for node in session.reader.nodes(records.Query()) if (node.host or node.name) in machines}
    return [
        job.id
        for job in jobs
        if job.state in records.ON_NODE_STATES and not (job.nodes and nodes.union(machines).isdisjoint(job.nodes))
        if job.state == "suspended"
        or not job.time_limit_s
        or max(now + 1, (job.started_at or now) + job.time_limit_s) > window.starts_at
    ]


def _try(options: connections.SourceOptions, wanted: downtime.Window) -> None:
    with sessions.open_session(options) as session:
        trial = _downtime(session).trial(wanted)
        if not trial:
            return
        try:
            _run(options, trial.steps)
            trial.check()
        finally:
            for step in trial.undo:
                with contextlib.suppress(errors.SchedulerError):
                    _run(options, [step])


def set_window(options: connections.SourceOptions, request: WindowRequest, acts: bool) -> WindowChange:
    """A request without a duration removes the window."""
    node_state.require_live(options, acts)
    with node_state.acting_session(options) as session:
        reader, planner = session.reader, _downtime(session)
        before = planner.window(request.name)
        wanted = _wanted(session, request, before) if request.duration_s else None
        states = (*records.PENDING_STATES, *records.ON_NODE_STATES) if before else tuple(records.ON_NODE_STATES)
        jobs = list(reader.jobs(records.Query(detail=True, states=states))) if wanted or before else []
        inside = [job.id for job in jobs if before and job.state != "completed" and planner.is_inside(job, before)]
        if before and inside and not _only_extends(wanted, before):
            raise errors.InputError(
                f"That could end the jobs that were submitted into the window: {wording.listed(inside)}. "
                "Wait for them, or cancel them."
            )
        if wanted and not listings.sees_all_jobs(reader):
            reader.notes.warn(reader.why_partial)
        caveat = planner.late_starts() if wanted and wanted.starts_at > reader.source.now else None
        if caveat:
            reader.notes.warn(caveat)
        steps: Sequence[plans.Step] = ()
        if not _is_met(wanted, before):
            steps = planner.make(wanted, before) if wanted else planner.remove(before) if before else ()
        overlapping = _overlapping(session, [job for job in jobs if job.id not in inside], wanted) if wanted else []
    change = WindowChange(before, wanted, steps, overlapping, reader.source.now, reader.notes.warnings)
    if not (acts and steps):
        return change
    options = options._replace(scheduler=session.scheduler.name)
    if wanted:
        _try(options, wanted)
    _run(options, steps)
    for pause_s in (0, 1, 2, 4, 8):  # a scheduler may have to confirm the change
        time.sleep(pause_s)
        with sessions.open_session(options) as session:
            after = _downtime(session).window(request.name)
        if _is_met(wanted, after, _SLACK_S):
            return change._replace(after=after, now=session.reader.source.now)
    raise errors.SchedulerError("parse", "The scheduler gave no error, but does not show the change. Look in its log.")
