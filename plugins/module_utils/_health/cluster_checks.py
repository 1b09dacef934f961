# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Checks of the controller and the nodes that hold on every scheduler."""

from typing import Iterator, List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check
from ansible_collections.hpc.scheduler.plugins.module_utils._health import expectations, queue_checks
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, records, rules, snapshot, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry


def _controller(evidence: check.Evidence) -> Iterator[check.Finding]:
    if evidence.facts["gathered"] == ["host"]:
        raise check.NotApplicable
    if evidence.scheduler["type"] is None and evidence.get("errors.scheduler"):  # no controller was asked
        advice = "Ask on a head or login node that Ansible can reach. For the roles, name it in `hpc_query_host`."
        status = "critical" if evidence.scheduler["reachable"] is False else "unknown"
        yield check.Finding(status, evidence.get("errors.scheduler.message"), advice, evidence.scheduler["reachable"])
    elif evidence.known(evidence.scheduler["reachable"], "scheduler.reachable") is False:
        cause = evidence.get("errors.scheduler.message", "It gave no answer.")
        yield check.Finding(
            "critical",
            f"The scheduler's controller is unreachable: {cause}",
            f"Check on {wording.listed([each['host'] for each in evidence.scheduler['controllers']]) or 'its host'} "
            f"that it runs{evidence.with_command('controller')}, then read its log.",
            False,
        )


def _scheduling(evidence: check.Evidence) -> Iterator[check.Finding]:
    queues = [queue for queue in (evidence.facts.get("queues") or {}).values() if queue["kind"] == "execution"]
    is_on = evidence.scheduler["scheduling"]
    # An API that shows no settings can't tell. That is no fault, unlike an answer that was lost.
    backend = registry.BACKENDS.get(evidence.scheduler["backend"] or "")
    is_untold = is_on is None and backend and not backend.tells_scheduling and not evidence.get("errors.scheduler")
    if not is_untold and evidence.known(is_on, "scheduler.scheduling") is False:
        yield check.Finding(
            "critical",
            "The scheduler starts no jobs",
            f"Look at it{evidence.with_command('scheduler')}, then start it or turn scheduling on.",
            False,
        )
    elif queues and all(queue["scheduling"] is False for queue in queues):
        yield check.Finding(
            "critical",
            "No queue starts jobs",
            f"Open at least one queue{evidence.with_command('open_queue', list(evidence.queues))}.",
            False,
        )
    elif is_untold:
        raise check.NotApplicable


def _further_parts(groups: Sequence[records.NodeGroup]) -> int:
    """How many of these nodes are parts of a machine that is among them already."""
    if not any(group.hosts for group in groups):
        return 0
    host_of = {
        name: host for group in groups for host, parts in group.hosts.items() for name in hostlists.expand(parts)
    }
    names = [name for group in groups for name in hostlists.expand(group.hostlist)]
    return len(names) - len({host_of.get(name, name) for name in names})


def _nodes_unavailable(evidence: check.Evidence) -> Iterator[check.Finding]:
    nodes = evidence.nodes
    if not evidence.known(nodes["total"], "nodes.total"):
        yield check.Finding(
            "warning", "The cluster has no nodes", "Add nodes to the scheduler's configuration.", value=0
        )
        return
    groups = evidence.unwaived_nodes(evidence.unavailable_nodes)
    waived = sum(row["count"] for row in nodes["unavailable"]) - sum(group.size for group in groups)
    count = sum(nodes["by_state"][state] for state in records.NEEDS_A_PERSON_STATES) - waived

    # A machine counts once, however many of its parts are out.
    total, further_parts = nodes["machine_count"], _further_parts(groups)
    is_one_drain = total > 1 and all(group.by_admin for group in groups) and "critical" not in evidence.thresholds

    def graded(parts_out: int) -> List[check.Finding]:
        out = max(parts_out - further_parts, min(parts_out, 1))
        unlisted = nodes["unavailable_count"] - len(nodes["unavailable"])
        message = f"{out} of {wording.plural(total, 'node')} {'is' if out == 1 else 'are'} unavailable: "
        message += wording.named_groups(groups, unlisted, with_times=True) or "raise `max_items` to see which"
        names = [group.hostlist for group in groups]
        them, those = ("it", "if it is") if out == 1 else ("them", "for those that are")
        advice = " ".join(
            [
                f"Look at {them}{evidence.with_command('show_nodes', names)}.",
                *([evidence.advisor.return_nodes(groups, evidence.unavailable_nodes)] if groups else []),
                f"Add a waiver {those} out on purpose.",
            ]
        )
        link = evidence.advisor.command("node_link", ())
        if link and out >= total and all("not_responding" in (group.conditions or ()) for group in groups):
            advice = f"No node responds, so first check the daemon that connects them with `{link}`. {advice}"
        findings = evidence.grade(out / total, message, advice) if out > 0 else []
        return [each._replace(status="warning") for each in findings] if out == 1 and is_one_drain else findings

    def status(out: int) -> str:
        return next((finding.status for finding in graded(out)), "ok")

    named = sum(len(hostlists.expand(group.hostlist)) for group in groups)
    if evidence.may_waive_nodes and named < count and status(named) != status(count):
        yield from graded(named)
        raise check.Unknown(
            "nodes.unavailable is cut short, so the waivers can't be applied. Gather with `max_items: 0`."
        )
    unheard = min(count, nodes["by_state"]["unknown"])
    if status(count) == "critical" != status(count - unheard):
        yield from graded(count - unheard)
        raise check.Unknown(
            f"The state of {unheard} of {wording.plural(nodes['total'], 'node')} is not known. "
            "After a restart of the scheduler's controller, that lasts until they have registered."
        )
    yield from graded(count)


def _limit_zero(evidence: check.Evidence) -> Iterator[check.Finding]:
    gathered = evidence.facts["gathered"]
    if "blocking_limits" not in gathered and "limits" not in gathered:
        raise check.LeftOut
    evidence.require_controller()
    limits: List[snapshot.LimitFacts] = evidence.need("limits" if "limits" in gathered else "blocking_limits")
    for limit in limits:
        allowed = rules.amount(limit["max"], limit["unit"])
        verb = "has used up its" if limit["max"] else "allows"
        what = f"{rules.owner_of(limit['scope'], limit['name'])} {verb} {allowed} ({limit['setting']})"
        if limit["stops_default_jobs"] is None:
            raise check.Unknown(f"{what}, and the facts don't tell whether ordinary jobs fall under that limit.")
        if limit["stops_default_jobs"]:
            command = f" with `{limit['fix']}`" if limit["fix"] else ""
            advice = f"Lift the limit{command}. Waive this check while the cluster is closed on purpose."
            yield check.Finding("critical", f"{what}, so an ordinary job can't run", advice, value=0)


CLUSTER_CHECKS = (
    check.Check("controller", (), _controller),
    check.Check("scheduling", ("scheduler",), _scheduling),
    check.Check(
        "nodes_unavailable", ("nodes",), _nodes_unavailable, {"warning": 0, "critical": 0.25}, ("warning", "critical")
    ),
    check.Check("queues_unavailable", ("queues",), queue_checks.unavailable_queues),
    check.Check("limit_zero", (), _limit_zero),
    check.Check("expectations", ("scheduler",), expectations.unmet_expectations),
)
