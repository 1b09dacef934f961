# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Drains and resumes the nodes that are the task's to change, and reads back what has become of them."""

from typing import Dict, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import require_controller
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.node_lookup import find_nodes
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import (
    Session,
    SourceOptions,
    open_session,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.operator import Drainer, Standing
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import (
    InputError,
    SchedulerError,
    Unsupported,
    excerpt,
    unknown_name,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import fits
from ansible_collections.hpc.scheduler.plugins.module_utils._model.patterns import is_glob
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Node, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.operators import DRAINERS


class Wish(NamedTuple):
    patterns: Sequence[str]
    drains: bool
    reasons: Sequence[str]  # those that the task owns. A drain gives the first
    force: bool

    def needs_change(self, machine: Standing) -> bool:
        if not self.drains:
            return bool(machine.own_reason) or (self.force and machine.is_resumable)
        if machine.own_reason:
            return machine.own_reason != self.reasons[0] or not machine.is_drained
        return self.force or not machine.is_out

    def is_met(self, machine: Standing) -> bool:
        if self.drains:
            return machine.own_reason == self.reasons[0] and machine.is_drained
        return not self.needs_change(machine)


class Change(NamedTuple):
    before: Standing
    after: Optional[Standing]  # None in check mode


class Outcome(NamedTuple):
    changes: Sequence[Change]
    unchanged: Sequence[Standing]  # they already were as the task wants them
    left_alone: Sequence[Standing]
    warnings: Sequence[str]
    missed: Sequence[Standing] = ()  # they were to change, and nothing shows that they have
    error: Optional[SchedulerError] = None  # why


def _require_commands(backend: str) -> None:
    if backend not in ("auto", "cli"):
        raise InputError(
            f"The backend {backend} can only read. To drain or resume nodes, use `backend: cli` "
            "on a host that has the scheduler's commands."
        )


def _drainer(session: Session, wish: Wish) -> Drainer:
    if session.scheduler.name not in DRAINERS:
        raise Unsupported("drain or resume nodes")
    return DRAINERS[session.scheduler.name](session.reader.source, wish.reasons)


def _by_machine(found: Dict[str, List[Node]]) -> Dict[str, List[Node]]:
    machines: Dict[str, Dict[str, Node]] = {}
    for nodes in found.values():
        for node in nodes:
            machines.setdefault(node.host or node.name, {})[node.name] = node
    return {name: list(machines[name].values()) for name in sorted(machines, key=hostlists.natural_key)}


def _named_machines(session: Session, patterns: Sequence[str]) -> Dict[str, List[Node]]:
    found = find_nodes(session.reader, patterns)
    absent = [pattern for pattern, nodes in found.items() if not nodes]
    if len(absent) == 1 and not is_glob(absent[0]):
        error = unknown_name("node", absent[0], (node.host or node.name for node in session.reader.nodes(Query())))
        raise InputError(f"{error} No node was changed.")
    if absent:
        names = listed([excerpt(pattern) for pattern in absent])
        raise InputError(f"No node matches {names}, so none was changed. Check `nodes`.")
    whole = {node.host for pattern, nodes in found.items() for node in nodes if node.host and fits(node.host, pattern)}
    for node in (node for nodes in found.values() for node in nodes if node.host and node.host not in whole):
        raise InputError(
            f"{node.name} is only a part of the host {node.host}, and a host is drained and resumed as a whole. "
            f"Put {node.host} in `nodes`."
        )
    return _by_machine(found)


def _read_back(options: SourceOptions, wish: Wish, names: Sequence[str]) -> Dict[str, Standing]:
    with open_session(options) as session:
        drainer = _drainer(session, wish)
        machines = _by_machine(find_nodes(session.reader, names))
        return {name: drainer.standing(name, nodes) for name, nodes in machines.items()}


def _carry_out(options: SourceOptions, wish: Wish, planned: Outcome) -> Outcome:
    """Each step has a session, and so a `timeout`, of its own: a command that hangs leaves time to read back."""
    due = [change.before for change in planned.changes]
    error: Optional[SchedulerError] = None
    after: Dict[str, Standing] = {}
    try:
        with open_session(options) as session:
            if wish.drains:
                _drainer(session, wish).drain(due)
            else:
                _drainer(session, wish).resume(due, wish.force)
    except SchedulerError as refusal:
        error = refusal
    try:
        after = _read_back(options, wish, [machine.name for machine in due])
    except SchedulerError as silence:
        error = error or SchedulerError(silence.kind, f"The commands were sent, but reading back failed: {silence}")
    done = {name for name, machine in after.items() if wish.is_met(machine)}
    missed = [after.get(machine.name, machine) for machine in due if machine.name not in done]
    return planned._replace(
        changes=[Change(machine, after[machine.name]) for machine in due if machine.name in done],
        missed=missed,
        error=error if missed else None,
    )


def set_state(options: SourceOptions, wish: Wish, acts: bool) -> Outcome:
    if options.replay and acts:
        raise InputError("A recording can't be changed, so `replay` works only in check mode. Add `--check`.")
    if not options.replay:
        _require_commands(options.backend)
    with open_session(options) as session:
        if not options.replay:
            _require_commands(session.backend)
        require_controller(session.reader)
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
