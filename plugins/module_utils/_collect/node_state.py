# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Drains and resumes the nodes that are the task's to change, and reads back what has become of them."""

from typing import Dict, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import listings, node_lookup, sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import operator
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    host_names,
    hostlists,
    patterns,
    records,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import operators


class Wish(NamedTuple):
    patterns: Sequence[str]
    drains: bool
    reasons: Sequence[str]  # those that the task owns. A drain gives the first
    force: bool

    def needs_change(self, machine: operator.Standing) -> bool:
        if not self.drains:
            return bool(machine.own_reason) or (self.force and machine.is_resumable)
        if machine.own_reason:
            return machine.own_reason != self.reasons[0] or not machine.is_drained
        return self.force or not machine.is_out

    def is_met(self, machine: operator.Standing) -> bool:
        if self.drains:
            return machine.own_reason == self.reasons[0] and machine.is_drained
        return not self.needs_change(machine)


class Change(NamedTuple):
    before: operator.Standing
    after: Optional[operator.Standing]  # None in check mode


class Outcome(NamedTuple):
    changes: Sequence[Change]
    unchanged: Sequence[operator.Standing]  # they already were as the task wants them
    left_alone: Sequence[operator.Standing]
    warnings: Sequence[str]
    missed: Sequence[operator.Standing] = ()  # they were to change, and nothing shows that they have
    error: Optional[errors.SchedulerError] = None  # why


def _require_commands(backend: str) -> None:
    if backend not in ("auto", "cli"):
        raise errors.InputError(
            f"The backend {backend} can only read. To drain or resume nodes, use `backend: cli` "
            "on a host that has the scheduler's commands."
        )


def _drainer(session: sessions.Session, wish: Wish) -> operator.Drainer:
    if session.scheduler.name not in operators.DRAINERS:
        raise errors.Unsupported("drain or resume nodes")
    return operators.DRAINERS[session.scheduler.name](session.reader.source, wish.reasons)


def _by_machine(found: Dict[str, List[records.Node]]) -> Dict[str, List[records.Node]]:
    machines: Dict[str, Dict[str, records.Node]] = {}
    for nodes in found.values():
        for node in nodes:
            machines.setdefault(node.host or node.name, {})[node.name] = node
    return {name: list(machines[name].values()) for name in sorted(machines, key=hostlists.natural_key)}


def _named_machines(session: sessions.Session, given: Sequence[str]) -> Dict[str, List[records.Node]]:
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
    return _by_machine(found)


def _read_back(options: sessions.SourceOptions, wish: Wish, names: Sequence[str]) -> Dict[str, operator.Standing]:
    with sessions.open_session(options) as session:
        drainer = _drainer(session, wish)
        machines = _by_machine(node_lookup.find_nodes(session.reader, names))
        return {name: drainer.standing(name, nodes) for name, nodes in machines.items()}


def _carry_out(options: sessions.SourceOptions, wish: Wish, planned: Outcome) -> Outcome:
    """Each step has a session, and so a `timeout`, of its own: a command that hangs leaves time to read back."""
    due = [change.before for change in planned.changes]
    error: Optional[errors.SchedulerError] = None
    after: Dict[str, operator.Standing] = {}
    try:
        with sessions.open_session(options) as session:
            if wish.drains:
                _drainer(session, wish).drain(due)
            else:
                _drainer(session, wish).resume(due, wish.force)
    except errors.SchedulerError as refusal:
        error = refusal
    try:
        after = _read_back(options, wish, [machine.name for machine in due])
    except errors.SchedulerError as silence:
        error = error or errors.SchedulerError(
            silence.kind, f"The commands were sent, but reading back failed: {silence}"
        )
    done = {name for name, machine in after.items() if wish.is_met(machine)}
    missed = [after.get(machine.name, machine) for machine in due if machine.name not in done]
    return planned._replace(
        changes=[Change(machine, after[machine.name]) for machine in due if machine.name in done],
        missed=missed,
        error=error if missed else None,
    )


def set_state(options: sessions.SourceOptions, wish: Wish, acts: bool) -> Outcome:
    if options.replay and acts:
        raise errors.InputError("A recording can't be changed, so `replay` works only in check mode. Add `--check`.")
    if not options.replay:
        _require_commands(options.backend)
    with sessions.open_session(options) as session:
        if not options.replay:
            _require_commands(session.backend)
        listings.require_controller(session.reader)
        drainer = _drainer(session, wish)
        machines = [drainer.standing(name, nodes) for name, nodes in _named_machines(session, wish.patterns).items()]
    staying = [machine for machine in machines if not wish.needs_change(machine)]
    planned = Outcome(
        changes=[Change(machine, None) for machine in machines if wish.needs_change(machine)],
        unchanged=[machine for machine in staying if machine.own_reason or not machine.is_out],
        left_alone=[machine for machine in staying if machine.is_out and not machine.own_reason],
        warnings=session.reader.notes.warnings,
    )
    if not acts or not planned.changes:
        return planned
    return _carry_out(options._replace(scheduler=session.scheduler.name), wish, planned)
