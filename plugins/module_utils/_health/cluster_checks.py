"""Checks of the controller, nodes and queues that hold on every scheduler."""

from typing import Iterable, Iterator, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import (
    Case,
    Check,
    Finding,
    NotApplicable,
    Unknown,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import NEEDS_A_PERSON_STATES, Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed, named_groups, plural


def _controller(case: Case) -> Iterator[Finding]:
    if case.need("scheduler.reachable") is False:
        cause = case.get("errors.scheduler.message", "It gave no answer.")
        yield Finding(
            "critical",
            f"The controller is unreachable: {cause}",
            "Check that its daemon and the authentication service run, then read its log.",
            False,
        )


def _scheduling(case: Case) -> Iterator[Finding]:
    queues = [queue for queue in case.get("queues", {}).values() if queue["kind"] == "execution"]
    if case.need("scheduler.scheduling") is False:
        yield Finding("critical", "The scheduler starts no jobs", "Start the scheduler, or turn scheduling on.", False)
    elif queues and all(queue["scheduling"] is False for queue in queues):
        yield Finding("critical", "No queue starts jobs", "Start or enable at least one queue.", False)


def _nodes_unavailable(case: Case) -> Iterable[Finding]:
    nodes = case.need("nodes")
    if not nodes["total"]:
        return [Finding("warning", "The cluster has no nodes", "Add nodes to the scheduler's configuration.", 0)]
    groups = case.unwaived_nodes(nodes["unavailable"])
    waived = sum(group["count"] for group in nodes["unavailable"]) - sum(group["count"] for group in groups)
    count = sum(nodes["by_state"][state] for state in NEEDS_A_PERSON_STATES) - waived
    if not count:
        return []
    return case.grade(
        count / nodes["total"],
        f"{count} of {plural(nodes['total'], 'node')} {'is' if count == 1 else 'are'} unavailable: "
        + (
            named_groups(groups, nodes["unavailable_count"] - len(nodes["unavailable"]))
            or "raise `max_items` to see which"
        ),
        "Mend each node's cause and return it to service, or waive the nodes that are out on purpose.",
    )


def _why_unavailable(queue: Data) -> Optional[str]:
    slots = queue["slots"]
    if queue["kind"] == "reservation":
        return None  # it opens and closes with its reservation
    closed = [f"not {what}" for what in ("accepting", "scheduling") if queue[what] is False]
    if slots["total"] and slots["manual_intervention"] == slots["total"]:
        closed.append("no node in service")
    return ", ".join(closed) or None


def _queues_unavailable(case: Case) -> Iterator[Finding]:
    queues = case.need("queues")
    reasons = {name: _why_unavailable(queue) for name, queue in queues.items()}
    out = [name for name, reason in reasons.items() if reason and case.unwaived_queue(name, reason)]
    if not queues:
        yield Finding("warning", "The cluster has no queues", "Create a queue.", 0)
    if out:
        vital = len(out) == len(queues) or any(queues[name]["default"] for name in out)
        out.sort(key=lambda name: not queues[name]["default"])
        yield Finding(
            "critical" if vital else "warning",
            f"{len(out)} of {plural(len(queues), 'queue')} can't run jobs: "
            + listed([f"{name} ({reasons[name]})" for name in out]),
            "Enable and start the queue or return its nodes to service, or waive a queue that is closed on purpose.",
            len(out),
            1,
        )
    for name, queue in queues.items():
        blind = queue["kind"] == "execution" and queue["slots"]["manual_intervention"] is None
        if not out and (blind or queue["accepting"] is None or queue["scheduling"] is None):
            raise Unknown(f"The facts don't tell whether queue {name} is open and has a node in service.")


def _absent_nodes(case: Case, expected: Iterable[str]) -> Iterator[str]:
    present = set(hostlists.members(case.need("nodes.hostlist")))
    complete = len(present) == case.need("nodes.total")
    present.update([name.split(".")[0] for name in present])
    absent = [name for name in expected if name not in present and name.split(".")[0] not in present]
    if absent and not complete:
        raise Unknown("nodes.hostlist is cut short. Gather with `max_items: 0` to expect nodes by name.")
    for group in case.unwaived_nodes([{"hostlist": hostlists.fold(absent), "count": len(absent)}]):
        yield f"{plural(group['count'], 'node')} missing: {named_groups([group])}"


def _unmet(case: Case, what: str, expected: Data) -> Iterator[str]:
    if what == "version":
        version = case.need("scheduler.version")
        if not f"{version}.".startswith(f"{expected[what]}."):
            yield f"version {version}, not {expected[what]}"
    elif what == "queues":
        absent = [name for name in expected[what] if name not in case.need("queues")]
        absent = [name for name in absent if case.unwaived_queue(name, "missing")]
        if absent:
            yield f"no queue {listed(absent)}"
    elif isinstance(expected[what], list):
        yield from _absent_nodes(case, expected[what])
    else:
        found = case.need("nodes.total" if what == "nodes" else f"nodes.{what}.total")
        if found < expected[what]:
            yield f"{found} {what} where {expected[what]} are expected"


def _expectations(case: Case) -> Iterator[Finding]:
    if not case.expect:
        raise NotApplicable
    for what in case.expect:
        for shortfall in _unmet(case, what, dict(case.expect)):
            yield Finding(
                "critical",
                f"The cluster is not as expected: {shortfall}",
                "Restore what is missing, or update `expect` in the policy.",
            )


CLUSTER_CHECKS = (
    Check("controller", (), _controller),
    Check("scheduling", ("scheduler",), _scheduling),
    Check(
        "nodes_unavailable", ("nodes",), _nodes_unavailable, {"warning": 0, "critical": 0.25}, ("warning", "critical")
    ),
    Check("queues_unavailable", ("queues",), _queues_unavailable),
    Check("expectations", ("scheduler",), _expectations),
)
