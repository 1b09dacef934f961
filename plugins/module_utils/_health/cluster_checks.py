"""Checks of the controller, nodes and queues that hold on every scheduler."""

from typing import Iterable, Iterator, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import Check, Evidence, Finding, Unknown
from ansible_collections.hpc.scheduler.plugins.module_utils._health.expectations import unmet_expectations
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import NEEDS_A_PERSON_STATES
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import QueueFacts
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed, named_groups, plural


def _controller(evidence: Evidence) -> Iterator[Finding]:
    if evidence.known(evidence.scheduler["reachable"], "scheduler.reachable") is False:
        cause = evidence.get("errors.scheduler.message", "It gave no answer.")
        yield Finding(
            "critical",
            f"The controller is unreachable: {cause}",
            "Check that its daemon and the authentication service run, then read its log.",
            False,
        )


def _scheduling(evidence: Evidence) -> Iterator[Finding]:
    queues = [queue for queue in (evidence.facts.get("queues") or {}).values() if queue["kind"] == "execution"]
    if evidence.known(evidence.scheduler["scheduling"], "scheduler.scheduling") is False:
        yield Finding("critical", "The scheduler starts no jobs", "Start the scheduler, or turn scheduling on.", False)
    elif queues and all(queue["scheduling"] is False for queue in queues):
        yield Finding("critical", "No queue starts jobs", "Start or enable at least one queue.", False)


def _nodes_unavailable(evidence: Evidence) -> Iterable[Finding]:
    nodes = evidence.nodes
    if not nodes["total"]:
        return [Finding("warning", "The cluster has no nodes", "Add nodes to the scheduler's configuration.", 0)]
    groups = evidence.unwaived_nodes(evidence.unavailable_nodes)
    waived = sum(row["count"] for row in nodes["unavailable"]) - sum(group.size for group in groups)
    count = sum(nodes["by_state"][state] for state in NEEDS_A_PERSON_STATES) - waived
    if not count:
        return []
    return evidence.grade(
        count / nodes["total"],
        f"{count} of {plural(nodes['total'], 'node')} {'is' if count == 1 else 'are'} unavailable: "
        + (
            named_groups(groups, nodes["unavailable_count"] - len(nodes["unavailable"]))
            or "raise `max_items` to see which"
        ),
        "Mend each node's cause and return it to service, or waive the nodes that are out on purpose.",
    )


def _why_unavailable(queue: QueueFacts) -> Optional[str]:
    slots = queue["slots"]
    if queue["kind"] == "reservation":
        return None  # it opens and closes with its reservation
    closed = ["not accepting"] * (queue["accepting"] is False) + ["not scheduling"] * (queue["scheduling"] is False)
    if slots["total"] and slots["manual_intervention"] == slots["total"]:
        closed.append("no node in service")
    return ", ".join(closed) or None


def _queues_unavailable(evidence: Evidence) -> Iterator[Finding]:
    queues = evidence.queues
    reasons = {name: _why_unavailable(queue) for name, queue in queues.items()}
    out = [name for name, reason in reasons.items() if reason and evidence.unwaived_queue(name, reason)]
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


CLUSTER_CHECKS = (
    Check("controller", (), _controller),
    Check("scheduling", ("scheduler",), _scheduling),
    Check(
        "nodes_unavailable", ("nodes",), _nodes_unavailable, {"warning": 0, "critical": 0.25}, ("warning", "critical")
    ),
    Check("queues_unavailable", ("queues",), _queues_unavailable),
    Check("expectations", ("scheduler",), unmet_expectations),
)
