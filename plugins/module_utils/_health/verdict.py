"""The verdict: a pure function of a snapshot and a policy."""

from typing import Callable, Iterable, List

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import (
    STATUSES,
    Check,
    Evidence,
    Finding,
    NotApplicable,
    Unknown,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._health.catalogue import checks_for
from ansible_collections.hpc.scheduler.plugins.module_utils._health.waivers import Waivers, finding_record
from ansible_collections.hpc.scheduler.plugins.module_utils._model.policy import CustomCheck, Policy
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import Snapshot, Verdict
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed

FAIL_ON = ("never", "warning", "unknown", "critical")

_NOT_KNOWN = "Mend what keeps the data from being read, or list the check under `skip` in the policy."


def _left_to_controller(custom: CustomCheck, evidence: Evidence) -> Iterable[Finding]:
    raise Unknown("Custom checks are judged on the controller: use the role health_check or the filter health.")


def _run(check: Check, evidence: Evidence) -> List[Finding]:
    findings: List[Finding] = []
    try:
        if check.sections and evidence.scheduler["reachable"] is False:
            raise Unknown("Not judged: the controller is unreachable.")
        for section in check.sections:
            evidence.need(section)
        for finding in check.judge(evidence):
            findings.append(finding)  # one by one: what was found stands even if the rest is unknown
        if "jobs" in check.sections and not findings and evidence.scheduler["partial_view"] is not False:
            raise Unknown("Other users' jobs may be hidden from the user who gathered the facts.")
    except Unknown as cause:
        findings.append(Finding("unknown", str(cause), _NOT_KNOWN))
    return findings


def judge(
    facts: Snapshot,
    policy: Policy,
    judge_custom: Callable[[CustomCheck, Evidence], Iterable[Finding]] = _left_to_controller,
) -> Verdict:
    def as_check(custom: CustomCheck) -> Check:
        return Check(custom.name, (), lambda evidence: judge_custom(custom, evidence))

    verdict = Verdict(status="unknown", passed=[], findings=[], waived=[], skipped=[])
    for check in [*checks_for(facts["scheduler"]["type"]), *map(as_check, policy.custom)]:
        waivers = Waivers(check.id, policy.waivers, facts["collected_at"])
        evidence = Evidence(
            facts=facts,
            defaults=check.limits,
            thresholds=policy.thresholds.get(check.id, {}),
            expect=policy.expect,
            unwaived_nodes=waivers.nodes,
            unwaived_queue=waivers.queue,
        )
        try:
            if check.id in policy.skip or not set(check.sections).issubset(facts["gathered"]):
                raise NotApplicable
            findings = waivers.findings(_run(check, evidence))
        except NotApplicable:
            verdict["skipped"].append(check.id)
            continue
        verdict["findings"].extend(finding_record(check.id, finding) for finding in findings)
        verdict["waived"].extend(waivers.waived)
        if not findings and not waivers.waived:
            verdict["passed"].append(check.id)
    verdict["findings"].sort(key=lambda finding: -STATUSES.index(finding["status"]))
    nothing_found = "ok" if verdict["passed"] or verdict["waived"] else "unknown"
    verdict["status"] = verdict["findings"][0]["status"] if verdict["findings"] else nothing_found
    return verdict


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
