# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The snapshot and the verdict, as users get and store them. At run time each of these types is a plain dict."""

from typing import TYPE_CHECKING, Any, Dict, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records

if TYPE_CHECKING:
    from typing import TypedDict
else:

    class TypedDict:
        """Python 3.6 has none."""

        def __new__(cls, **fields: Any) -> Any:
            return fields


SCHEMA = 1
IN_TRANSIT = "transit"  # the reason of a stall in which jobs were sent to their nodes, and never began

StateCounts = Dict[str, int]


class ControllerFacts(TypedDict):
    host: str
    up: Optional[bool]


class SchedulerSection(TypedDict):
    type: Optional[str]
    backend: Optional[str]
    reachable: Optional[bool]
    version: Optional[str]
    cluster: Optional[str]
    partial_view: Optional[bool]
    scheduling: Optional[bool]
    controllers: List[ControllerFacts]


class UseFacts(TypedDict):
    total: Optional[int]
    used: Optional[int]


class GpuFacts(UseFacts):
    by_type: Dict[str, UseFacts]


class ClaimFacts(TypedDict):
    owner: str
    work: Optional[str]
    run: Optional[str]
    failed_step: Optional[str]


class NodeFacts(TypedDict):
    name: str
    host: str
    state: str
    native_state: Optional[str]
    flags: List[str]
    conditions: Optional[List[str]]  # only facts of an older release lack them
    out_by: Optional[str]
    claim: Optional[ClaimFacts]
    available: bool
    admin_disabled: bool
    job_count: Optional[int]
    queues: List[str]
    cpus: UseFacts
    gpus: GpuFacts
    memory_bytes: Optional[int]
    used_memory_bytes: Optional[int]
    load: Optional[float]
    features: List[str]
    reason: Optional[str]
    reason_by: Optional[str]
    reason_at: Optional[int]
    boot_at: Optional[int]
    daemon_started_at: Optional[int]
    version: Optional[str]
    native: records.Data


class NodesSince(TypedDict):
    hostlist: str
    at: Optional[int]


class UnavailableNodes(TypedDict):
    hostlist: str
    count: int
    state: str
    reason: Optional[str]
    reason_by: Optional[str]
    reason_at: Optional[int]
    reason_times: List[NodesSince]  # empty where all have the same time
    parts: Dict[str, str]
    conditions: Optional[List[str]]  # only facts of an older release lack them
    out_by: Optional[str]
    claim: Optional[ClaimFacts]
    drained_queues: List[str]


class NodesInCondition(TypedDict):
    hostlist: str
    count: int


class NodesOfVersion(TypedDict):
    version: str
    hostlist: str
    count: int


class NodesSection(TypedDict):
    total: int
    machine_count: int
    hostlist: str
    by_state: StateCounts
    by_condition: Optional[Dict[str, NodesInCondition]]
    cpus: UseFacts
    gpus: GpuFacts
    unavailable: List[UnavailableNodes]
    unavailable_count: int
    versions: List[NodesOfVersion]
    versions_count: int


class PendingReason(TypedDict):
    reason: str
    count: int
    example: str


class SlotFacts(TypedDict):
    total: Optional[int]
    used: Optional[int]
    reserved: Optional[int]
    available: Optional[int]
    temp_disabled: Optional[int]
    manual_intervention: Optional[int]


class QueueFacts(TypedDict):
    kind: str
    accepting: Optional[bool]
    scheduling: Optional[bool]
    default: Optional[bool]
    blocked_by: Optional[str]
    refusal: Optional[str]
    settings: Optional[records.Data]
    node_count: Optional[int]
    nodes_by_state: Optional[StateCounts]
    load: Optional[float]
    slots: SlotFacts
    native: records.Data
    gpus: UseFacts
    jobs: Optional[StateCounts]
    pending_reasons: Optional[List[PendingReason]]
    pending_reasons_count: Optional[int]
    oldest_queued_s: Optional[int]
    oldest_eligible_s: Optional[int]
    oldest_runnable_s: Optional[int]
    oldest_fitting_s: Optional[int]


class ProblemJobs(TypedDict):
    count: int
    ids: List[str]
    user: Optional[str]  # of the first
    reason: Optional[str]


class JobLimitFacts(TypedDict):
    setting: str
    max: Optional[int]
    used: int


class EligibleJobs(TypedDict):
    count: int
    users: Optional[int]
    oldest_s: Optional[int]
    reason: Optional[str]
    example: Optional[str]


class Stall(TypedDict):
    queue: Optional[str]
    count: int
    users: Optional[int]
    seconds: int
    reason: Optional[str]
    example: Optional[str]
    stops_ordinary_jobs: bool


class QuickFailures(TypedDict):
    node: str
    jobs: int
    failed: int
    users: int


class JobsSection(TypedDict):
    counts: StateCounts
    pending_reasons: List[PendingReason]
    pending_reasons_count: int
    oldest_queued_s: Optional[int]
    oldest_exiting_s: Optional[int]
    exiting_untimed: bool
    eligible: EligibleJobs
    since_last_end_s: Optional[int]
    stalls: Optional[List[Stall]]
    stalls_count: Optional[int]
    quick_failures: Optional[List[QuickFailures]]
    quick_failures_count: Optional[int]
    problems: Dict[str, ProblemJobs]
    limit: Optional[JobLimitFacts]
    only_counted: bool  # then all is null but `limit` and the counts of the states that a bare job tells


class ReservationFacts(TypedDict):
    name: str
    hostlist: Optional[str]
    node_count: Optional[int]
    starts_at: Optional[int]
    ends_at: Optional[int]
    maintenance: bool


class LicenseFacts(TypedDict):
    name: str
    total: Optional[float]
    used: Optional[float]
    free: Optional[float]
    reserved: Optional[float]


class LimitFacts(TypedDict):
    scope: str
    name: Optional[str]
    setting: str
    resource: str
    unit: str
    max: float
    used: Optional[float]
    per: str
    holder: Optional[str]
    account: Optional[str]
    stops_default_jobs: Optional[bool]
    fix: Optional[str]


class ShareFacts(TypedDict):
    account: Optional[str]
    user: Optional[str]
    queue: Optional[str]
    shares: Optional[float]
    target_share: Optional[float]
    used_share: Optional[float]
    factor: Optional[float]


class UsageTotals(TypedDict):
    jobs: int
    failed_jobs: int
    missing: Dict[str, Dict[str, int]]
    raw: Dict[str, Optional[float]]
    scaled: Dict[str, Optional[float]]


class UsageSection(UsageTotals):
    scaled_by: str
    has_accounting: bool
    quick_failures: Optional[List[QuickFailures]]
    quick_failures_count: Optional[int]


class DaemonFacts(TypedDict):
    name: str
    node: str
    state: str  # up, dead or hung
    error: Optional[str]


class AuthFacts(TypedDict):
    service: str
    error: Optional[str]


class ClockFacts(TypedDict):
    offset_s: int  # positive where this host is ahead
    limit_s: int  # from here on credentials fail


class HardwareFacts(TypedDict):
    cpus: Optional[int]
    memory_bytes: Optional[int]
    missing_gpus: Optional[List[str]]  # device files
    overridden: bool  # the site lets nodes claim CPUs and memory that they don't have
    least_memory_share: float


class FolderFacts(TypedDict):
    purpose: str  # state, spool or log
    path: str
    state: str  # ok, full, out_of_inodes, read_only, hung or broken
    free_bytes: Optional[int]


class MountFacts(TypedDict):
    path: str
    state: Optional[str]  # mounted, not_mounted, hung or broken. None where this user can't tell
    error: Optional[str]


class FaultFacts(TypedDict):
    check: str
    status: str
    part: str
    problem: str
    evidence: str
    remedy: str
    advice: str


class ProfileFacts(TypedDict):
    model: str  # what no fault changes
    amounts: Dict[str, int]
    versions: Dict[str, str]


class HostSection(TypedDict):
    name: str
    roles: List[str]
    daemons: List[DaemonFacts]
    auth: Optional[AuthFacts]
    clock: Optional[ClockFacts]
    hardware: Optional[HardwareFacts]
    config_matches: Optional[bool]
    folders: List[FolderFacts]
    mounts: List[MountFacts]
    faults: List[FaultFacts]
    gpu_driver_error: Optional[str]
    profile: Optional[ProfileFacts]
    skipped: Dict[str, str]  # why a part was not read, by the id of its check without `host_`


class ErrorFacts(TypedDict):
    kind: str
    message: str


class Snapshot(TypedDict):
    schema: int
    collected_at: int
    gathered: List[str]
    scheduler: SchedulerSection
    diag: Optional[records.Data]  # these two are in the scheduler's own names
    config: Optional[records.Data]
    queues: Optional[Dict[str, QueueFacts]]
    nodes: Optional[NodesSection]
    jobs: Optional[JobsSection]
    reservations: Optional[List[ReservationFacts]]
    reservations_count: Optional[int]
    node: Optional[NodeFacts]
    host: Optional[HostSection]
    usage: Optional[UsageSection]
    licenses: Optional[List[LicenseFacts]]
    licenses_count: Optional[int]
    limits: Optional[List[LimitFacts]]
    limits_count: Optional[int]
    blocking_limits: Optional[List[LimitFacts]]
    shares: Optional[List[ShareFacts]]
    shares_count: Optional[int]
    errors: Dict[str, ErrorFacts]


class FindingFacts(TypedDict):
    check: str
    status: str
    message: str
    advice: str
    value: object
    threshold: Optional[float]
    hostlist: Optional[str]  # the hosts on which a host check found it
    remedy: Optional[str]


class WaivedFacts(FindingFacts):
    expires_at: Optional[int]
    comment: Optional[str]


class Verdict(TypedDict):
    status: str
    passed: List[str]
    findings: List[FindingFacts]
    waived: List[WaivedFacts]
    skipped: List[str]
    notes: List[str]


def blank_snapshot(now: int) -> Snapshot:
    """That of a host without a scheduler."""
    return Snapshot(
        schema=SCHEMA,
        collected_at=now,
        gathered=["scheduler"],
        scheduler=SchedulerSection(
            type=None,
            backend=None,
            reachable=None,
            version=None,
            cluster=None,
            partial_view=None,
            scheduling=None,
            controllers=[],
        ),
        diag=None,
        config=None,
        queues=None,
        nodes=None,
        jobs=None,
        reservations=None,
        reservations_count=None,
        node=None,
        host=None,
        usage=None,
        licenses=None,
        licenses_count=None,
        limits=None,
        limits_count=None,
        blocking_limits=None,
        shares=None,
        shares_count=None,
        errors={},
    )
