# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Drains and resumes the nodes that are the task's to change, and reads back what has become of them."""

import contextlib
import time
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    connections,
    drain_status,
    node_lookup,
    sessions,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, host_names, patterns, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import acting_registry, registry

_HELD_IN_PART = (
    "Somebody else has drained a part of it, and the rest still takes jobs. Set `force: true` to take that drain over."
)


class DesiredState(NamedTuple):
    nodes: Sequence[str]  # names, hostlists and globs
    drains: bool
    reasons: Sequence[str]  # those that the task owns. A drain gives the first
    force: bool = False


class Change(NamedTuple):
    before: drain_status.DrainStatus
    after: Optional[drain_status.DrainStatus]  # None in check mode


class Outcome(NamedTuple):
    changes: Sequence[Change]
    unchanged: Sequence[drain_status.DrainStatus]  # they already were as the task wants them
    left_alone: Sequence[drain_status.DrainStatus]
    plan: plans.Plan
    warnings: Sequence[str]
    missed: Sequence[drain_status.DrainStatus] = ()  # they were to change, and nothing shows that they have
    error: Optional[errors.SchedulerError] = None  # why


class NodeControl:
    """The parts of one session's scheduler that drain and resume."""

    def __init__(self, session: sessions.Session) -> None:
        if session.scheduler.name not in acting_registry.ACTIONS or session.scheduler.planner is None:
            raise errors.Unsupported("drain or resume nodes")
        self.drainer = acting_registry.ACTIONS[session.scheduler.name].drainer(session.reader)
        self.planner = session.scheduler.planner

    def statuses(self, nodes: Sequence[records.Node], reasons: Sequence[str]) -> List[drain_status.DrainStatus]:
        self.drainer.require_known_owners(nodes)
        return [
            drain_status.read_status(self.planner, name, parts, reasons, not self.drainer.response_s)
            for name, parts in drain_status.by_machine(nodes).items()
        ]


class _Goal(NamedTuple):
    """Compares machines with the desired state, and plans the change. It asks nothing."""

    desired: DesiredState
    planner: plans.Planner

    def is_met(self, status: drain_status.DrainStatus) -> bool:
        if self.desired.drains:
            return status.own_reason == self.desired.reasons[0] and status.is_drained
        return not self.needs_change(status)

    def needs_change(self, status: drain_status.DrainStatus) -> bool:
        desired = self.desired
        if not desired.drains:
            return bool(status.own_reason or desired.force) and self.planner.can_resume(status.machine())
        if status.own_reason:
            has_timer = "resume_pending" in status.conditions and "reboot_pending" not in status.conditions
            return has_timer or not self.is_met(status)
        return desired.force or not status.is_out

    def plan(self, statuses: Sequence[drain_status.DrainStatus]) -> plans.Plan:
        desired = self.desired
        due = [status.machine() for status in statuses if self.needs_change(status)]
        if not desired.drains:
            return self.planner.resume(due, desired.force)
        plan = self.planner.drain(due, desired.reasons[0], desired.force)
        in_part = [each.machine() for each in statuses if each.takes_jobs and not self.needs_change(each)]
        return plan._replace(refusals=[*plan.refusals, *plans.objections(in_part, _HELD_IN_PART)])


@contextlib.contextmanager
def acting_session(options: connections.SourceOptions) -> Iterator[sessions.Session]:
    """A session whose backend can change nodes and whose controller answers. Any recording will do for check mode."""

    def require_commands(backend: Optional[entry.Backend]) -> None:
        if backend and not backend.can_act and not options.replay:
            raise errors.InputError(
                f"The backend {backend.name} can only read. To change the cluster, use `backend: cli` "
                "on a host that has the scheduler's commands."
            )

    require_commands(registry.BACKENDS.get(options.backend))
    with contextlib.ExitStack() as stack:
        session = stack.enter_context(sessions.open_session(options))
        require_commands(session.backend)
        session.reader.require_controller()
        yield session


def require_live(options: connections.SourceOptions, acts: bool) -> None:
    if options.replay and acts:
        raise errors.InputError("A recording can't be changed, so `replay` works only in check mode. Add `--check`.")


def _named_nodes(session: sessions.Session, given: Sequence[str]) -> List[records.Node]:
    found = node_lookup.find_nodes(session.reader, given)
    absent = [pattern for pattern, nodes in found.items() if not nodes]
    if len(absent) == 1 and not patterns.is_glob(absent[0]):
        error = errors.unknown_name(
            "node", absent[0], (node.host or node.name for node in session.reader.nodes(records.Query()))
        )
        raise errors.InputError(f"{error} No node was changed.")
    if absent:
        names = wording.listed([errors.excerpt(pattern) for pattern in absent])
        raise errors.InputError(f"No node matches {names}, so none was changed. Check `nodes`.")
    whole = {
        node.host
        for pattern, nodes in found.items()
        for node in nodes
        if node.host and host_names.fits(node.host, pattern)
    }
    for node in (node for nodes in found.values() for node in nodes if node.host and node.host not in whole):
        raise errors.InputError(
            f"{node.name} is only a part of the host {node.host}, and a host is drained and resumed as a whole. "
            f"Put {node.host} in `nodes`."
        )
    return [node for nodes in found.values() for node in nodes]


def _read_back(
    options: connections.SourceOptions, desired: DesiredState, names: Sequence[str]
) -> Dict[str, drain_status.DrainStatus]:
    """A node that was just resumed gets some time to respond."""
    pause_s, waited_s = 1.0, 0.0
    while True:
        with sessions.open_session(options) as session:
            control = NodeControl(session)
            found = node_lookup.find_nodes(session.reader, names)
            statuses = control.statuses([node for nodes in found.values() for node in nodes], desired.reasons)
        is_silent = any("not_responding" in each.conditions and not each.is_out for each in statuses)
        if desired.drains or not is_silent or waited_s >= control.drainer.response_s:
            return {status.name: status for status in statuses}
        time.sleep(pause_s)
        pause_s, waited_s = 2 * pause_s, waited_s + pause_s


def _carry_out(options: connections.SourceOptions, goal: _Goal, planned: Outcome) -> Outcome:
    """Each step has a session, and so a `timeout`, of its own: a command that hangs leaves time to read back."""
    due = [change.before for change in planned.changes]
    error: Optional[errors.SchedulerError] = None
    after: Dict[str, drain_status.DrainStatus] = {}
    try:
        with sessions.open_session(options) as session:
            NodeControl(session).drainer.run(planned.plan.steps)
    except errors.SchedulerError as refusal:
        error = refusal
    try:
        after = _read_back(options, goal.desired, [status.name for status in due])
    except errors.SchedulerError as silence:
        error = error or errors.SchedulerError(
            silence.kind, f"The commands were sent, but reading back failed: {silence}"
        )
    done = {name for name, status in after.items() if goal.is_met(status)}
    missed = [after.get(status.name, status) for status in due if status.name not in done]
    return planned._replace(
        changes=[Change(status, after[status.name]) for status in due if status.name in done],
        missed=missed,
        error=error if missed else None,
    )


def set_state(options: connections.SourceOptions, desired: DesiredState, acts: bool) -> Outcome:
    require_live(options, acts)
    with acting_session(options) as session:
        control = NodeControl(session)
        nodes = _named_nodes(session, desired.nodes)
        statuses = control.statuses(nodes, desired.reasons)
        for each in control.drainer.undrainable(nodes) if desired.drains else ():
            raise errors.InputError(
                f"{wording.listed(each.nodes)} can't be drained, so no node was changed. {each.why}"
            )
    goal = _Goal(desired, control.planner)
    plan = goal.plan(statuses)
    refused = {name for refusal in plan.refusals for name in refusal.nodes}
    staying = [status for status in statuses if not goal.needs_change(status)]
    outcome = Outcome(
        changes=[Change(each, None) for each in statuses if goal.needs_change(each) and each.name not in refused],
        unchanged=[status for status in staying if status.own_reason or not status.is_out],
        left_alone=[status for status in staying if status.is_out and not status.own_reason],
        plan=plan,
        warnings=session.reader.notes.warnings,
    )
    if acts and outcome.changes:
        return _carry_out(options._replace(scheduler=session.scheduler.name), goal, outcome)
    return outcome


def lifted_drains(
    options: connections.SourceOptions, statuses: Sequence[drain_status.DrainStatus]
) -> Sequence[plans.Objection]:
    """Asked after a drain, so that nothing comes between reading the nodes and changing them."""
    with sessions.open_session(options) as session:
        return NodeControl(session).drainer.lifted_drains([node for status in statuses for node in status.nodes])
