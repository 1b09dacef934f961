# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What to do about nodes that are out of service, cause by cause. Its commands are the scheduler's plans, printed."""

from typing import Callable, Dict, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import claims, hostlists, records, snapshot, wording

_MOST_CAUSES = 5
_MOST_NAMES = 5
_LONGEST_COMMAND = 180
_LONGEST_HOSTLIST = 60


def _with_command(plan_for: Callable[[Sequence[plans.Machine]], plans.Plan], machines: Sequence[plans.Machine]) -> str:
    """The end of a sentence, such as " with `scontrol ...`". It is empty where the plan has no step."""

    def line(some: Sequence[plans.Machine]) -> str:
        return " && ".join(step.line() for step in plan_for(some).steps)

    if any(each.name.startswith("-") or "`" in each.name for each in machines):
        return ""
    whole = line(machines)
    if len(whole) > _LONGEST_COMMAND and len(machines) > _MOST_NAMES:
        return f", the first {_MOST_NAMES} with `{line(machines[:_MOST_NAMES])}`"
    return f" with `{whole}`" if whole else ""


def _cause_of(group: records.NodeGroup) -> Tuple[object, ...]:
    return group.reason, group.conditions, tuple(group.drained_queues)


def _machines(cause: Sequence[records.NodeGroup], all_out: Sequence[records.NodeGroup]) -> List[plans.Machine]:
    """A machine is named as a whole, unless another of its parts is out for another cause."""
    first = cause[0]
    shared = {
        name
        for other in all_out
        if _cause_of(other) != _cause_of(first)
        for name in (*other.hosts, *(hostlists.expand(other.hostlist) if any(each.hosts for each in cause) else ()))
    }
    host_of = {name: host for each in cause for host, parts in each.hosts.items() for name in hostlists.expand(parts)}
    named: Dict[str, bool] = {}
    for name in (name for each in cause for name in hostlists.expand(each.hostlist)):
        is_part = host_of.get(name, name) in shared
        named[name if is_part else host_of.get(name, name)] = is_part
    return [
        plans.Machine(
            name=name,
            conditions=first.conditions or frozenset(),
            has_jobs=any(each.state == "draining" for each in cause),
            is_part=is_part,
            drained_queues=first.drained_queues,
        )
        for name, is_part in named.items()
    ]


def _for_claim(claim: Mapping[str, Optional[str]], them: str) -> Optional[str]:
    """A role checks a node before it resumes it, and a command would skip that."""
    if claim["owner"] == claims.GATE:
        return f"fix the cause. The gate resumes {them} when {claim['failed_step']} passes."
    if claim["run"]:
        return f"nothing needs doing while the rolling maintenance runs. If it was stopped, run it again for {them}."
    return f"fix the cause, then run the same rolling maintenance again for {them}." if claim["work"] else None


def _for_cause(
    scheduler: Optional[entry.Scheduler], cause: Sequence[records.NodeGroup], all_out: Sequence[records.NodeGroup]
) -> str:
    conditions, claim = cause[0].conditions, cause[0].claim
    them = "it" if sum(each.size for each in cause) == 1 else "them"
    if conditions is None or scheduler is None or scheduler.planner is None:
        return f"fix the cause, then return {them} to service."
    of_role = _for_claim(claim, them) if claim else None
    if of_role:
        return of_role
    returns_by_itself = "resume_pending" in conditions or not conditions & {"drained", "failed"}
    if "reboot_pending" in conditions and returns_by_itself:
        return f"a reboot is {'under way' if 'booting' in conditions else 'pending'}, so nothing needs doing."
    if "resume_pending" in conditions:
        return f"the scheduler will resume {them} by itself, so nothing needs doing."
    command = _with_command(scheduler.planner.repair, _machines(cause, all_out))
    if conditions >= {"asleep", "not_responding"}:
        return f"the scheduler expects an answer from a node that sleeps. Clear that{command}."
    if "invalid" in conditions:
        first = f"make the hardware and the configuration agree and restart {scheduler.node_daemon}"
    elif conditions & {"not_responding", "unregistered"}:
        first = f"check that the host is up and that {scheduler.node_daemon} runs there"
    else:
        first = "wait for the reboot and fix the cause" if "reboot_pending" in conditions else "fix the cause"
    return f"{first}, then resume {them}{command}." if command else f"{first}."


def return_nodes(
    scheduler: Optional[entry.Scheduler], groups: Sequence[records.NodeGroup], all_out: Sequence[records.NodeGroup]
) -> str:
    """Whole sentences for the groups that a message names. No command covers two causes."""
    named = {_cause_of(group) for group in groups[:_MOST_CAUSES]}
    causes: Dict[Tuple[object, ...], List[records.NodeGroup]] = {}
    for group in (group for group in groups if _cause_of(group) in named):
        causes.setdefault(_cause_of(group), []).append(group)
    sentences = []
    for cause in causes.values():
        text = _for_cause(scheduler, cause, all_out)
        hostlist = hostlists.fold(name for group in cause for name in hostlists.expand(group.hostlist))
        shown = hostlist if len(hostlist) <= _LONGEST_HOSTLIST else f"{hostlist[:_LONGEST_HOSTLIST]}..."
        sentences.append(f"For {shown}, {text}" if len(causes) > 1 else text[0].upper() + text[1:])
    return " ".join(sentences)


def drain_nodes(
    scheduler: Optional[entry.Scheduler],
    names: Sequence[str],
    by_condition: Optional[Mapping[str, snapshot.NodesInCondition]],
) -> str:
    """A sentence. It has no command where the facts don't show that a drain would do no harm."""
    nodes_in = {condition: set(hostlists.expand(row["hostlist"])) for condition, row in (by_condition or {}).items()}
    is_whole = by_condition is not None and all(len(nodes_in[key]) == by_condition[key]["count"] for key in nodes_in)
    if not is_whole or scheduler is None or scheduler.planner is None:
        return f"Drain {wording.listed(names)}."
    machines = [
        plans.Machine(name, {each for each in nodes_in if name in nodes_in[each]}, has_jobs=True) for name in names
    ]
    due = [each for each in machines if not each.conditions & {"drained", "failed"}]
    if not due:
        return f"Keep {wording.listed(names)} out of service."
    planner = scheduler.planner
    command = _with_command(lambda some: planner.drain(some, None, force=False), due)
    objections = " ".join(each.why for each in planner.drain(due, None, force=False).refusals)
    return f"Drain {wording.listed([each.name for each in due])}{command}. {objections}".rstrip()
