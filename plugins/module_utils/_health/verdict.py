# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The verdict: a pure function of a snapshot and a policy."""

from typing import Callable, Iterable, List, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check as check_contract
from ansible_collections.hpc.scheduler.plugins.module_utils._health import advice, catalogue, waivers as health_waivers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    policy as policy_model,
    snapshot,
    wording,
)

FAIL_ON = ("never", "warning", "unknown", "critical")

_NOT_KNOWN = "Fix what keeps the data from being read, or list the check under `skip` in the policy."


def _left_to_controller(
    custom: policy_model.CustomCheck, evidence: check_contract.Evidence
) -> Iterable[check_contract.Finding]:
    raise check_contract.Unknown(
        "Custom checks run on the Ansible controller. Use the role health_check or the filter health."
    )


def _only_counted(facts: snapshot.Snapshot) -> bool:
    jobs = facts.get("jobs")
    return isinstance(jobs, dict) and jobs.get("only_counted") is True


def _run(check: check_contract.Check, evidence: check_contract.Evidence) -> List[check_contract.Finding]:
    findings: List[check_contract.Finding] = []
    try:
        if check.sections:
            evidence.require_controller()
        for section in check.sections:
            evidence.need(section)
        if "jobs" in check.sections and _only_counted(evidence.facts) and not check.judges_counts:
            raise check_contract.Unknown(check_contract.ONLY_COUNTED)
        for finding in check.judge(evidence):
            findings.append(finding)  # one by one: what was found stands even if the rest is unknown
        if "jobs" in check.sections and not findings and evidence.scheduler["partial_view"] is not False:
            raise check_contract.Unknown(check_contract.HIDDEN_JOBS)
    except (check_contract.LeftOut, check_contract.NotApplicable, errors.InputError):
        raise
    except check_contract.Unknown as cause:
        findings.append(check_contract.Finding("unknown", str(cause), _NOT_KNOWN))
    except Exception as error:  # one check that breaks must neither pass nor take the whole verdict with it
        message = f"This check broke ({type(error).__name__}: {error})."
        findings.append(check_contract.Finding("unknown", message, "Report this, with a recording of the cluster."))
    return findings


def _worst(findings: Iterable[snapshot.FindingFacts]) -> int:
    return max((check_contract.STATUSES.index(finding["status"]) for finding in findings), default=0)


class Earlier(NamedTuple):
    """The verdict that came with the facts. hpc_diag judges more than it returns, so that verdict knew more."""

    verdict: snapshot.Verdict
    same_policy: bool

    def findings(self, check: str) -> List[snapshot.FindingFacts]:
        return [finding for finding in self.verdict["findings"] if finding["check"] == check]


def _judged(
    check: check_contract.Check, facts: snapshot.Snapshot, policy: policy_model.Policy, earlier: Optional[Earlier]
) -> Tuple[List[snapshot.FindingFacts], List[snapshot.WaivedFacts]]:
    """The findings, and what waivers held back. Raises NotApplicable."""
    waivers = health_waivers.Waivers(check.id, policy.waivers, facts)
    evidence = check_contract.Evidence(
        facts=facts,
        defaults=check.limits,
        thresholds=policy.thresholds.get(check.id, {}),
        expect=policy.expect,
        unwaived_nodes=waivers.nodes,
        unwaived_queue=waivers.queue,
        may_waive_nodes=waivers.may_hold_nodes,
        advisor=advice.Advisor(facts),
    )
    before = [health_waivers.finding_of(record) for record in earlier.findings(check.id)] if earlier else []
    try:
        if not set(check.sections).issubset(facts["gathered"]):
            raise check_contract.LeftOut
        findings = _run(check, evidence)
    except check_contract.LeftOut as cause:
        if not (earlier and (before or check.id in earlier.verdict["passed"])):
            raise check_contract.NotApplicable from cause
        findings = before
    except check_contract.NotApplicable:
        if not (earlier and earlier.same_policy and before):
            raise
        findings = []
    if earlier and (earlier.same_policy or any(finding.status == "unknown" for finding in findings)):
        now = max((check_contract.STATUSES.index(finding.status) for finding in findings), default=0)
        findings = before if _worst(earlier.findings(check.id)) > now else findings
    return [health_waivers.finding_record(check.id, finding) for finding in waivers.findings(findings)], waivers.waived


def judge(
    facts: snapshot.Snapshot,
    policy: policy_model.Policy,
    judge_custom: Callable[
        [policy_model.CustomCheck, check_contract.Evidence], Iterable[check_contract.Finding]
    ] = _left_to_controller,
    earlier: Optional[Earlier] = None,
    only: Optional[Sequence[check_contract.Check]] = None,
) -> snapshot.Verdict:
    def as_check(custom: policy_model.CustomCheck) -> check_contract.Check:
        return check_contract.Check(custom.name, (), lambda evidence: judge_custom(custom, evidence))

    notes = [*policy.notes, *health_waivers.expired_waivers(policy.waivers, facts["collected_at"])]
    notes += health_waivers.unmatched_waivers(policy.waivers, facts)
    verdict = snapshot.Verdict(status="unknown", passed=[], findings=[], waived=[], skipped=[], notes=notes)
    checks = only or [*catalogue.checks_for(facts["scheduler"]["type"]), *map(as_check, policy.custom)]
    for check in checks:
        try:
            if check.id in policy.skip:
                raise check_contract.NotApplicable
            findings, waived = _judged(check, facts, policy, earlier)
        except check_contract.NotApplicable:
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


def conclude(verdict: snapshot.Verdict) -> None:
    """Put the worst finding first, and set the status."""
    verdict["findings"].sort(key=lambda finding: -check_contract.STATUSES.index(finding["status"]))
    if verdict["findings"]:
        verdict["status"] = verdict["findings"][0]["status"]
    else:
        verdict["status"] = "ok" if verdict["passed"] or verdict["waived"] else "unknown"


def fails(status: str, fail_on: str) -> bool:
    """`critical` also fails on `unknown`: a gate must not open on a cluster that it could not see."""
    return fail_on != "never" and check_contract.STATUSES.index(status) >= min(
        check_contract.STATUSES.index(fail_on), check_contract.STATUSES.index("unknown")
    )


def cluster_title(facts: snapshot.Snapshot) -> str:
    scheduler = facts["scheduler"]
    kind = " ".join(filter(None, (scheduler["type"] or "no scheduler", scheduler["version"])))
    return f"{scheduler['cluster']} ({kind})" if scheduler["cluster"] else kind


def headline(title: str, health: snapshot.Verdict) -> str:
    findings = health["findings"]
    if findings:
        others = list(dict.fromkeys(finding["check"] for finding in findings[1:] if finding["status"] != "unknown"))
        summary = findings[0]["message"].rstrip(".") + (f"; also {wording.listed(others, most=3)}" if others else "")
    else:
        summary = f"{len(health['passed'])} checks passed" if health["status"] == "ok" else "no check ran"
    return " ".join(f"{health['status'].upper()}: {title}: {summary}".split())
