# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of node_state."""

from typing import Dict, Iterable, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import node_state as collect_node_state, sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import operator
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


def _reason(given: Optional[str], option: str) -> str:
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


def _wish(params: options.Params) -> collect_node_state.Wish:
    patterns = list(dict.fromkeys(host_names.host_patterns(options.stripped_items(params, "nodes"))))
    if not patterns:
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
    reasons = [] if params["reason"] is None else [_reason(params["reason"], "`reason`")]
    reasons += [_reason(each, "An item of `former_reasons`") for each in params["former_reasons"] or ()]
    return collect_node_state.Wish(patterns=patterns, drains=drains, reasons=reasons, force=params["force"])


def _row(machine: operator.Standing) -> _Row:
    return machine.name, f"{machine.state}: {machine.reason}" if machine.reason else machine.state


def _groups(rows: Iterable[_Row]) -> List[records.NodeGroup]:
    names: Dict[str, List[str]] = {}
    for name, text in rows:
        names.setdefault(text, []).append(name)
    return [
        records.NodeGroup(hostlist=hostlists.fold(group), size=len(group), reason=text) for text, group in names.items()
    ]


def _diff(wish: collect_node_state.Wish, changes: Sequence[collect_node_state.Change]) -> records.Data:
    foreseen = f"drained: {secrets.masked_text(wish.reasons[0])}" if wish.drains else "resumed"
    sides = {
        "before": [_row(change.before) for change in changes],
        "after": [_row(after) if after and after.is_out else (before.name, foreseen) for before, after in changes],
    }
    return {side: "".join(f"{each.hostlist} {each.reason}\n" for each in _groups(rows)) for side, rows in sides.items()}


def _folded(machines: Iterable[operator.Standing]) -> str:
    names = [machine.name for machine in machines]
    hostlist = hostlists.fold(names)
    return hostlist if len(hostlist) <= _LONGEST_HOSTLIST else wording.plural(len(names), "node")


def _summary(wish: collect_node_state.Wish, outcome: collect_node_state.Outcome, check_mode: bool) -> str:
    verb, done = ("drain", "drained") if wish.drains else ("resume", "resumed")
    sentences = []
    if outcome.missed:
        cause = outcome.error or "The scheduler gave no error. Look in its log, and for a tool that undoes the change."
        sentences.append(f"Could not {verb} {wording.named_groups(_groups(map(_row, outcome.missed)))}. {cause}")
    if outcome.changes:
        names = _folded(change.before for change in outcome.changes)
        sentences.append(f"Would {verb} {names}." if check_mode else f"{done.capitalize()} {names}.")
    if outcome.unchanged:
        sentences.append(f"Already {'drained' if wish.drains else 'in service'}: {_folded(outcome.unchanged)}.")
    if outcome.left_alone:
        sentences.append(f"Left alone: {wording.named_groups(_groups(map(_row, outcome.left_alone)))}.")
    return " ".join(sentences)


def _lost_notes(wish: collect_node_state.Wish, outcome: collect_node_state.Outcome) -> List[str]:
    """Some schedulers keep an admin's note on a node in service in the same place as a drain's reason."""
    noted = [each.before for each in outcome.changes if each.before.reason and not each.before.is_out]
    rows = [(machine.name, machine.reason or "") for machine in noted if wish.drains and not machine.own_reason]
    return [f"The drain's reason replaces the note on {wording.named_groups(_groups(rows))}."] if rows else []


def _still_out(wish: collect_node_state.Wish, outcome: collect_node_state.Outcome) -> List[str]:
    rows = [_row(after) for _before, after in outcome.changes if after and after.is_out and not wish.drains]
    return [f"The drain is lifted, but no job can start yet on {wording.named_groups(_groups(rows))}."] if rows else []


def node_state(source: sessions.SourceOptions, params: options.Params, check_mode: bool) -> records.Data:
    wish = _wish(params)
    outcome = collect_node_state.set_state(source, wish, acts=not check_mode)
    result = {
        "changed": bool(outcome.changes),
        "failed": bool(outcome.missed),
        "msg": _summary(wish, outcome, check_mode),
        "changed_nodes": [change.before.name for change in outcome.changes],
        "unchanged_nodes": [machine.name for machine in outcome.unchanged],
        "failed_nodes": [machine.name for machine in outcome.missed],
        "left_alone": [{"name": each.name, "state": each.state, "reason": each.reason} for each in outcome.left_alone],
        "warnings": [*outcome.warnings, *_lost_notes(wish, outcome), *_still_out(wish, outcome)],
    }
    if outcome.changes:
        result["diff"] = _diff(wish, outcome.changes)
    if outcome.error:
        result["kind"] = outcome.error.kind
    return result
