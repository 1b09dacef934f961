# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of node_state."""

from typing import Dict, Iterable, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    connections,
    drain_status,
    node_state as collect_node_state,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    host_names,
    hostlists,
    records,
    secrets,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._module import options

_LONGEST_REASON = 1000
_LONGEST_HOSTLIST = 200

_Row = Tuple[str, str]  # a node's name, and how it stands


def read_reason(given: Optional[str], option: str) -> str:
    """On one line, since the schedulers' listings would not give a line break or a control character back."""
    reason = " ".join("".join(each if each.isprintable() else " " for each in given or "").split())
    if not reason:
        raise errors.InputError(
            f"{option} is empty. Say why the nodes are drained, because that tells whose drain it is."
        )
    if len(reason) > _LONGEST_REASON:
        raise errors.InputError(
            f"{option} has {len(reason)} characters, and the limit is {_LONGEST_REASON}. Shorten it."
        )
    return reason


def _desired_state(params: options.Params) -> collect_node_state.DesiredState:
    nodes = options.stripped_items(params, "nodes")
    if not host_names.host_patterns(nodes):
        raise errors.InputError("`nodes` names no node. Give at least one.")
    drains = params["state"] == "drained"
    if params["reason"] is None and drains:
        raise errors.InputError(
            "`reason` is missing. Say why the nodes are drained, because that tells whose drain it is."
        )
    if params["reason"] is None and not params["force"]:
        raise errors.InputError(
            "`reason` is missing. Give the one that drained the nodes, or `force: true` to resume any."
        )
    reasons = [] if params["reason"] is None else [read_reason(params["reason"], "`reason`")]
    reasons += [read_reason(each, "An item of `former_reasons`") for each in params["former_reasons"] or ()]
    return collect_node_state.DesiredState(nodes=nodes, drains=drains, reasons=reasons, force=params["force"])


def _row(machine: drain_status.DrainStatus) -> _Row:
    return machine.name, f"{machine.state}: {machine.reason}" if machine.reason else machine.state


def _groups(rows: Iterable[_Row]) -> List[records.NodeGroup]:
    names: Dict[str, List[str]] = {}
    for name, text in rows:
        names.setdefault(text, []).append(name)
    return [
        records.NodeGroup(hostlist=hostlists.fold(group), size=len(group), reason=text) for text, group in names.items()
    ]


def _diff(desired: collect_node_state.DesiredState, changes: Sequence[collect_node_state.Change]) -> records.Data:
    foreseen = f"drained: {secrets.masked_text(desired.reasons[0])}" if desired.drains else "resumed"
    sides = {
        "before": [_row(change.before) for change in changes],
        "after": [_row(after) if after and after.is_out else (before.name, foreseen) for before, after in changes],
    }
    return {side: "".join(f"{each.hostlist} {each.reason}\n" for each in _groups(rows)) for side, rows in sides.items()}


def _named(names: Sequence[str]) -> str:
    hostlist = hostlists.fold(names)
    return hostlist if len(hostlist) <= _LONGEST_HOSTLIST else wording.plural(len(names), "node")


def _folded(machines: Iterable[drain_status.DrainStatus]) -> str:
    return _named([machine.name for machine in machines])


def _summary(desired: collect_node_state.DesiredState, outcome: collect_node_state.Outcome, check_mode: bool) -> str:
    verb, done = ("drain", "drained") if desired.drains else ("resume", "resumed")
    sentences = []
    if outcome.missed:
        cause = outcome.error or "The scheduler gave no error. Look in its log, and for a tool that undoes the change."
        sentences.append(f"Could not {verb} {wording.named_groups(_groups(map(_row, outcome.missed)))}. {cause}")
    sentences += [f"Did not {verb} {_named(each.nodes)}. {each.why}" for each in outcome.plan.refusals]
    if outcome.changes:
        names = _folded(change.before for change in outcome.changes)
        sentences.append(f"Would {verb} {names}." if check_mode else f"{done.capitalize()} {names}.")
    if outcome.unchanged:
        sentences.append(f"Already {'drained' if desired.drains else 'in service'}: {_folded(outcome.unchanged)}.")
    if outcome.left_alone:
        sentences.append(f"Left alone: {wording.named_groups(_groups(map(_row, outcome.left_alone)))}.")
    return " ".join(sentences)


def _lost_notes(desired: collect_node_state.DesiredState, outcome: collect_node_state.Outcome) -> List[str]:
    """Some schedulers keep an admin's note on a node in service in the same place as a drain's reason."""
    noted = [each.before for each in outcome.changes if each.before.reason and not each.before.is_out]
    rows = [(machine.name, machine.reason or "") for machine in noted if desired.drains and not machine.own_reason]
    return [f"The drain's reason replaces the note on {wording.named_groups(_groups(rows))}."] if rows else []


def _still_out(outcome: collect_node_state.Outcome) -> List[str]:
    resumed = [after for _before, after in outcome.changes if after]
    silent = [each for each in resumed if "not_responding" in each.conditions]
    rows = [_row(each) for each in resumed if each.is_out and "not_responding" not in each.conditions]
    rows += [(each.name, "not responding") for each in silent]
    return [f"The drain is lifted, but no job can start yet on {wording.named_groups(_groups(rows))}."] if rows else []


def _may_take_jobs(source: connections.SourceOptions, outcome: collect_node_state.Outcome) -> List[str]:
    """Warnings for the nodes that the scheduler may return to service without being asked."""
    ours = [*(change.after or change.before for change in outcome.changes), *outcome.unchanged]
    at_reboot = [each.name for each in ours if each.conditions >= {"resume_pending", "reboot_pending"}]
    at_sleep = [each.name for each in ours if "sleep_pending" in each.conditions]
    alone = [each.name for each in outcome.left_alone if not each.stays_out() and not each.takes_jobs]
    doubts = [
        plans.Objection(at_reboot, "The reboot that somebody has asked for lifts the drain. Drain again after it."),
        plans.Objection(at_sleep, "The power-down that somebody has asked for lifts the drain. Drain again after it."),
        plans.Objection(alone, "It was left alone, and it can come back by itself. `force: true` drains it."),
    ]
    try:
        doubts += collect_node_state.lifted_drains(source, ours)
    except errors.SchedulerError as error:
        doubts.append(plans.Objection([each.name for each in ours], f"Its settings could not be read: {error}"))
    return [f"{_named(each.nodes)} may take jobs again. {each.why}" for each in doubts if each.nodes]


def node_state(source: connections.SourceOptions, params: options.Params, check_mode: bool) -> records.Data:
    desired = _desired_state(params)
    outcome = collect_node_state.set_state(source, desired, acts=not check_mode)
    refused = [name for refusal in outcome.plan.refusals for name in refusal.nodes]
    result = {
        "changed": bool(outcome.changes),
        "failed": bool(outcome.missed or refused),
        "msg": _summary(desired, outcome, check_mode),
        "changed_nodes": [change.before.name for change in outcome.changes],
        "unchanged_nodes": [machine.name for machine in outcome.unchanged],
        "failed_nodes": [*(machine.name for machine in outcome.missed), *refused],
        "left_alone": [{"name": each.name, "state": each.state, "reason": each.reason} for each in outcome.left_alone],
        "commands": [step.line() for step in outcome.plan.steps],
        "warnings": [
            *outcome.warnings,
            *(f"{_named(each.nodes)}: {each.why}" for each in outcome.plan.warnings),
            *_lost_notes(desired, outcome),
            *(_may_take_jobs(source, outcome) if desired.drains else _still_out(outcome)),
        ],
    }
    if outcome.changes:
        result["diff"] = _diff(desired, outcome.changes)
    if outcome.error:
        result["kind"] = outcome.error.kind
    return result
