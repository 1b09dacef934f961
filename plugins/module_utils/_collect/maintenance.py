# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The query host's part in a rolling maintenance: it reads the cluster, carries out orders, and waits for changes."""

import gc
import hashlib
import json
import time
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    connections,
    drain_status,
    maintenance_view,
    node_state,
    sessions,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, maintenance, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import maintenance_folder

_PASSING_FAULTS = ("timeout", "unreachable", "auth")
_RIVAL_S = 1  # more than another run needs from reading a node to draining it


class Memory(NamedTuple):
    """Where the finished machines are kept."""

    folder: maintenance_folder.MaintenanceFolder
    work: Optional[str]  # None for a maintenance without a name, which remembers nothing
    digest: str

    def name(self, session: sessions.Session) -> str:
        return ".".join(filter(None, (session.scheduler.name, session.reader.identity().cluster, self.work)))


class Poll(NamedTuple):
    machines: maintenance_view.Machines
    orders: Sequence[maintenance.Order]
    finished: Sequence[str]  # machines to remember
    lists_jobs: bool
    awaited: Sequence[str]  # machines whose jobs are awaited
    fingerprint: Optional[str]  # the fingerprint of the last poll
    wait_s: float  # how long it may wait for that to change
    sleep_s: float


def _closed_to_tests(
    session: sessions.Session, machines: Mapping[str, Sequence[records.Node]], wanted: Sequence[str]
) -> List[str]:
    """The machines in service that have no open queue among the wanted ones."""
    queues = session.reader.queues(records.Query())
    usable = [
        each
        for each in queues
        if False not in (each.accepting, each.scheduling) and each.name in (wanted or [each.name])
    ]
    if any(each.kind == "routing" or each.has_unseen_nodes for each in usable):
        return []
    names = {each.name for each in usable}
    return [
        name
        for name, nodes in machines.items()
        if not any(node.drain_reasons or names.intersection(node.queues) for node in nodes)
    ]


def layout(
    options: connections.SourceOptions,
    reason: str,
    memory: Memory,
    hosts: Sequence[str],
    test_queues: Optional[Sequence[str]],
    writes: bool,
) -> records.Data:
    """Which machine each of `hosts` is, how those stand, and what would make work on them unsafe."""
    with node_state.acting_session(options) as session:
        reader = session.reader
        viewer, nodes = maintenance_view.Viewer(session, reason), reader.nodes(records.Query())
        units, machines = drain_status.by_machine(nodes), maintenance_view.machines_of(nodes)
        index = maintenance_view.machine_index(machines)
        found = {host: index.find([host]) for host in hosts}
        own = {name: [node for unit in machines[name] for node in units[unit]] for name in found.values() if name}
        if not own:
            raise errors.InputError(
                f"No host of the play is one of the scheduler's nodes, which are {wording.listed(list(units))}. "
                "Choose other hosts, or give each its node's name in hpc_node_name."
            )
        hazards = [
            plans.Objection([str(index.find([name])) for name in each.nodes], each.why)
            for each in viewer.control.drainer.unsafe_for_work([node for each in own.values() for node in each])
        ]
        untestable = [] if test_queues is None else _closed_to_tests(session, own, test_queues)
        if memory.work and writes:
            memory.folder.add(memory.name(session), (), memory.digest)
        return {
            "machine_of": found,
            "nodes": {name: machines[name] for name in own},
            "addresses": {name: maintenance_view.addresses_of(own[name], reader.source.host_names()) for name in own},
            "views": {name: view._asdict() for name, view in viewer.views(own, lists_jobs=True).items()},
            "hazards": hazards,
            "untestable": untestable,
            "done": memory.folder.done(memory.name(session)) if memory.work else {},
            "now": reader.source.now,
            "scheduler": session.scheduler.name,
            "longest_reason": viewer.control.planner.longest_reason,
            "can_hold": viewer.control.drainer.can_hold,
            "warnings": reader.notes.warnings,
        }


def claimed(options: connections.SourceOptions, reason: str) -> records.Data:
    """Every machine of the cluster that has the claim or the hold of any maintenance."""
    with sessions.open_session(options) as session:
        session.reader.require_controller()
        nodes = session.reader.nodes(records.Query())
        views = maintenance_view.Viewer(session, reason).views(drain_status.by_machine(nodes), lists_jobs=False)
    return {"views": {name: view._asdict() for name, view in views.items() if view.claim or view.hold}}


class _OrderRunner:
    """Carries out orders. A failure that may pass is raised, so that the role sends all of them again."""

    def __init__(self, options: connections.SourceOptions, machines: maintenance_view.Machines) -> None:
        self._options = options
        self._machines = machines
        self.errors: Dict[str, str] = {}

    def _units(self, names: Sequence[str]) -> List[str]:
        return [unit for name in names if name not in self.errors for unit in self._machines[name]]

    def _blame(self, names: Sequence[str], units: Sequence[str], why: str) -> None:
        self.errors.update({name: why for name in names if set(self._machines[name]).intersection(units)})

    def _change_holds(self, order: maintenance.Order, names: Sequence[str], makes: bool) -> None:
        units = self._units(names)
        with sessions.open_session(self._options) as session:
            viewer = maintenance_view.Viewer(session, "")
            drainer = viewer.control.drainer
            holds = drainer.holds([node for nodes in viewer.nodes_of({"": units}).values() for node in nodes])
            own = {unit: holds[unit] for unit in units if holds.get(unit, "").startswith(str(order.hold))}
            user = order.user or session.reader.source.user() or ""
            lacking = [unit for unit in units if unit not in own]
            drainer.run(drainer.hold(lacking, str(order.hold), user) if makes else drainer.release(own))

    def _change_state(self, order: maintenance.Order, names: Sequence[str]) -> None:
        reasons = [order.reason, *filter(None, [order.former_reason])]
        desired = node_state.DesiredState(self._units(names), order.action == "drain", reasons, order.force)
        outcome = node_state.set_state(self._options, desired, acts=True)
        if outcome.error and outcome.error.kind in _PASSING_FAULTS:
            raise outcome.error
        cause = str(outcome.error or "The scheduler gave no error, but does not show the change.")
        self._blame(names, [status.name for status in outcome.missed], cause)
        for refusal in outcome.plan.refusals:
            self._blame(names, refusal.nodes, refusal.why)

    def _clear_errors(self, names: Sequence[str]) -> None:
        with sessions.open_session(self._options) as session:
            viewer = maintenance_view.Viewer(session, "")
            nodes = [node for own in viewer.nodes_of({"": self._units(names)}).values() for node in own]
            machines = [each.machine() for each in viewer.control.statuses(nodes, ())]
            failed = [each for each in machines if "failed" in each.conditions]
            viewer.control.drainer.run(viewer.control.planner.repair(failed).steps)

    def carry_out(self, order: maintenance.Order, names: Sequence[str]) -> None:
        try:
            opens = order.action in ("resume", "repair")
            if order.hold and opens:
                self._change_holds(order, names, makes=True)
            if order.action != "release":
                self._change_state(order, names)
            if order.action == "repair":
                self._clear_errors(names)
            if order.hold and not opens:
                self._change_holds(order, names, makes=False)
        except errors.HpcError as error:
            if isinstance(error, errors.SchedulerError) and error.kind in _PASSING_FAULTS:
                raise
            self._blame(names, self._units(names), str(error))


def _carry_out(options: connections.SourceOptions, memory: Memory, request: Poll) -> Dict[str, str]:
    runner = _OrderRunner(options, request.machines)
    alike: Dict[maintenance.Order, List[str]] = {}
    for order in request.orders:
        alike.setdefault(order._replace(machine=""), []).append(order.machine)
    with memory.folder.locked():
        for order, names in alike.items():
            runner.carry_out(order, names)
    if any(order.action == "drain" for order in alike):
        time.sleep(_RIVAL_S)  # a reason can't be set only if it is still empty, so a rival's must get time to show
    return runner.errors


def _fingerprint(views: Mapping[str, maintenance.MachineView]) -> str:
    rows = {name: view._replace(ends_at=None) for name, view in views.items()}
    return hashlib.sha256(json.dumps(rows, sort_keys=True).encode()).hexdigest()


def poll(options: connections.SourceOptions, reason: str, memory: Memory, request: Poll) -> records.Data:
    """It only reads while it waits, because it goes on for that long if the run is killed."""
    deadline = time.monotonic() + request.wait_s
    failures = _carry_out(options, memory, request) if request.orders else {}
    while True:
        with sessions.open_session(options) as session:
            session.reader.require_controller()
            viewer = maintenance_view.Viewer(session, reason)
            views = viewer.views(viewer.nodes_of(request.machines), request.lists_jobs, request.awaited)
            if _fingerprint(views) != request.fingerprint or time.monotonic() >= deadline:
                if memory.work and request.finished:
                    memory.folder.add(memory.name(session), request.finished, memory.digest)
                return {
                    "views": {name: view._asdict() for name, view in views.items()},
                    "errors": failures,
                    "done": sorted(memory.folder.done(memory.name(session))) if memory.work else [],
                    "fingerprint": _fingerprint(views),
                }
        gc.collect()
        time.sleep(max(0, min(request.sleep_s, deadline - time.monotonic())))
