# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The verdict: a pure function of a snapshot and a policy."""

import functools
from typing import Callable, Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import (
    STATUSES,
    Check,
    Evidence,
    Finding,
    LeftOut,
    NotApplicable,
    Unknown,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._health.advice import command
from ansible_collections.hpc.scheduler.plugins.module_utils._health.catalogue import checks_for
from ansible_collections.hpc.scheduler.plugins.module_utils._health.waivers import (
    Waivers,
    expired_waivers,
    finding_of,
    finding_record,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.policy import CustomCheck, Policy
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    FindingFacts,
    Snapshot,
    Verdict,
    WaivedFacts,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed

FAIL_ON = ("never", "warning", "unknown", "critical")

NOT_JUDGED = "This was not judged, because the scheduler's controller is unreachable."
_NOT_KNOWN = "Fix what keeps the data from being read, or list the check under `skip` in the policy."


def _left_to_controller(custom: CustomCheck, evidence: Evidence) -> Iterable[Finding]:
    raise Unknown("Custom checks run on the Ansible controller. Use the role health_check or the filter health.")


def _only_counted(facts: Snapshot) -> bool:
    jobs = facts.get("jobs")
    return isinstance(jobs, dict) and jobs.get("only_counted") is True


def _run(check: Check, evidence: Evidence) -> List[Finding]:
    findings: List[Finding] = []
    try:
        if check.sections and evidence.scheduler["reachable"] is False:
            raise Unknown(
                NOT_JUDGED if evidence.scheduler["type"] else evidence.get("errors.scheduler.message", NOT_JUDGED)
            )
        for section in check.sections:
            evidence.need(section)
        if "jobs" in check.sections and _only_counted(evidence.facts) and not check.judges_counts:
            raise NotApplicable
        for finding in check.judge(evidence):
            findings.append(finding)  # one by one: what was found stands even if the rest is unknown
        if "jobs" in check.sections and not findings and evidence.scheduler["partial_view"] is not False:
            raise Unknown("Other users' jobs may be hidden from the user who gathered the facts.")
    except LeftOut:
        raise
    except Unknown as cause:
        findings.append(Finding("unknown", str(cause), _NOT_KNOWN))
    except (LookupError, TypeError, AttributeError) as error:  # stored facts may have been trimmed or edited
        message = f"The facts are incomplete ({type(error).__name__}: {error})."
        findings.append(Finding("unknown", message, "Gather them again."))
    return findings


def _worst(findings: Iterable[FindingFacts]) -> int:
    return max((STATUSES.index(finding["status"]) for finding in findings), default=0)


class Earlier(NamedTuple):
    """The verdict that came with the facts. hpc_diag judges more than it returns, so that verdict knew more."""

    verdict: Verdict
    same_policy: bool

    def findings(self, check: str) -> List[FindingFacts]:
        return [finding for finding in self.verdict["findings"] if finding["check"] == check]


def _judged(
    check: Check, facts: Snapshot, policy: Policy, earlier: Optional[Earlier]
) -> Tuple[List[FindingFacts], List[WaivedFacts]]:
    """The findings, and what waivers held back. Raises NotApplicable."""
    waivers = Waivers(check.id, policy.waivers, facts["collected_at"])
    evidence = Evidence(
        facts=facts,
        defaults=check.limits,
        thresholds=policy.thresholds.get(check.id, {}),
        expect=policy.expect,
        unwaived_nodes=waivers.nodes,
        unwaived_queue=waivers.queue,
        may_waive_nodes=waivers.may_hold_nodes,
        command=functools.partial(command, facts["scheduler"]["type"]),
    )
    before = [finding_of(record) for record in earlier.findings(check.id)] if earlier else []
    try:
        if not set(check.sections).issubset(facts["gathered"]):
            raise LeftOut
        findings = _run(check, evidence)
    except LeftOut as cause:
        if not (earlier and (before or check.id in earlier.verdict["passed"])):
            raise NotApplicable from cause
        findings = before
    except NotApplicable:
        if not (earlier and earlier.same_policy and before):
            raise
        findings = []
    if earlier and (earlier.same_policy or any(finding.status == "unknown" for finding in findings)):
        now = max((STATUSES.index(finding.status) for finding in findings), default=0)
        findings = before if _worst(earlier.findings(check.id)) > now else findings
    return [finding_record(check.id, finding) for finding in waivers.findings(findings)], waivers.waived


def judge(
    facts: Snapshot,
    policy: Policy,
    judge_custom: Callable[[CustomCheck, Evidence], Iterable[Finding]] = _left_to_controller,
    earlier: Optional[Earlier] = None,
    only: Optional[Sequence[Check]] = None,
) -> Verdict:
    def as_check(custom: CustomCheck) -> Check:
        return Check(custom.name, (), lambda evidence: judge_custom(custom, evidence))

    notes = [*policy.notes, *expired_waivers(policy.waivers, facts["collected_at"])]
    if _only_counted(facts):
        notes.append("There are more jobs than `rest_max_jobs`, so the checks that look at single jobs were skipped.")
    verdict = Verdict(status="unknown", passed=[], findings=[], waived=[], skipped=[], notes=notes)
    checks = only or [*checks_for(facts["scheduler"]["type"]), *map(as_check, policy.custom)]
    for check in checks:
        try:
            if check.id in policy.skip:
                raise NotApplicable
            findings, waived = _judged(check, facts, policy, earlier)
        except NotApplicable:
            verdict["skipped"].append(check.id)
            continue
        verdict["findings"].extend(findings)
        verdict["waived"].extend(waived)
        if not findings and not waived:
            verdict["passed"].append(check.id)
    if earlier and earlier.same_policy:  # its custom checks
        known = {check.id for check in checks}
        verdict["findings"].extend(row for row in earlier.verdict["findings"] if row["check"] not in known)
    conclude(verdict)
    if verdict["status"] == "ok" and earlier and earlier.same_policy and earlier.verdict["status"] == "unknown":
        verdict["status"] = "unknown"  # no check ran then
    return verdict


def conclude(verdict: Verdict) -> None:
    """Put the worst finding first, and set the status."""
    verdict["findings"].sort(key=lambda finding: -STATUSES.index(finding["status"]))
    if verdict["findings"]:
        verdict["status"] = verdict["findings"][0]["status"]
    else:
        verdict["status"] = "ok" if verdict["passed"] or verdict["waived"] else "unknown"


def fails(status: str, fail_on: str) -> bool:
    """`critical` also fails on `unknown`: a gate must not open on a cluster that it could not see."""
    return fail_on != "never" and STATUSES.index(status) >= min(STATUSES.index(fail_on), STATUSES.index("unknown"))


def cluster_title(facts: Snapshot) -> str:
    scheduler = facts["scheduler"]
    kind = " ".join(filter(None, (scheduler["type"] or "no scheduler", scheduler["version"])))
    return f"{scheduler['cluster']} ({kind})" if scheduler["cluster"] else kind


def headline(facts: Snapshot, health: Verdict) -> str:
    findings = health["findings"]
    if findings:
        others = list(dict.fromkeys(finding["check"] for finding in findings[1:] if finding["status"] != "unknown"))
        summary = findings[0]["message"].rstrip(".") + (f"; also {listed(others, most=3)}" if others else "")
    else:
        summary = f"{len(health['passed'])} checks passed" if health["status"] == "ok" else "no check ran"
    return " ".join(f"{health['status'].upper()}: {cluster_title(facts)}: {summary}".split())
