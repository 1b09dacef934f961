# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What every reader delivers. None means unknown. The docs' facts reference explains each field."""

from typing import Any, Collection, Dict, FrozenSet, Mapping, NamedTuple, Optional, Sequence, Tuple

Data = Dict[str, Any]

NODE_STATES = ("idle", "mixed", "allocated", "draining", "drained", "down", "reserved", "powered_down", "unknown")
AVAILABLE_STATES = frozenset(("idle", "mixed", "allocated"))
NEEDS_A_PERSON_STATES = frozenset(("draining", "drained", "down", "unknown"))

# Why a queue that is open can start nothing on its nodes.
QUEUE_BLOCKS = ("no_nodes", "future_nodes", "unknown_nodes", "reservation", "calendar")

JOB_STATES = (
    "queued",
    "held",
    "waiting",
    "transit",
    "running",
    "suspended",
    "exiting",
    "completed",
    "crossrun",
    "unknown",
)
PENDING_STATES = frozenset(("queued", "held", "waiting"))
ON_NODE_STATES = frozenset(("transit", "running", "suspended", "exiting"))
JOB_PROBLEMS = ("never_runnable", "in_error", "stuck_exiting", "launch_failed", "too_many_attempts")

FAILURES = ("failed", "timeout")  # the outcomes of a job that ended badly, and not because somebody cancelled it

# cpu, iow, wallclock and *_seconds in seconds; mem in GB seconds; io in GB; vmem and maxvmem in bytes.
USAGE_NAMES = ("cpu", "mem", "io", "iow", "vmem", "maxvmem", "wallclock", "slot_seconds", "gpu_seconds", "billing")


class Controller(NamedTuple):
    host: str
    up: Optional[bool]


class Identity(NamedTuple):
    version: Optional[str] = None
    cluster: Optional[str] = None
    partial_view: Optional[bool] = None
    scheduling: Optional[bool] = None


class Use(NamedTuple):
    total: Optional[int]
    used: Optional[int]


class Node(NamedTuple):
    name: str
    state: str
    native_state: Optional[str] = None
    flags: Sequence[str] = ()  # the scheduler's own words, which only its mapping reads
    conditions: FrozenSet[str] = frozenset()
    out_by: Optional[str] = None  # admin or scheduler
    drain_reasons: Sequence[str] = ()  # its drain's reason as shown, then without each thing that the scheduler added
    admin_disabled: bool = False
    job_count: Optional[int] = None  # left None, it is filled from the job listing
    queues: Sequence[str] = ()
    cpus: Use = Use(None, None)
    gpus: Use = Use(None, None)
    gpu_types: Mapping[str, Use] = {}
    memory_bytes: Optional[int] = None
    load: Optional[float] = None  # the plain load average, not per CPU
    features: Sequence[str] = ()
    reason: Optional[str] = None
    reason_by: Optional[str] = None
    reason_at: Optional[int] = None
    boot_at: Optional[int] = None
    daemon_started_at: Optional[int] = None
    version: Optional[str] = None
    native: Mapping[str, Any] = {}
    urgent: bool = False  # nobody may know of its fault yet, so a summary lists it first
    host: Optional[str] = None  # the machine, where the node is only a part of one
    slots: Optional[int] = None  # only where jobs get slots, of which it may have more or fewer than CPUs
    free_cpus: Optional[int] = None  # only where that is not the total less those used
    used_memory_bytes: Optional[int] = None
    free_memory_bytes: Optional[int] = None  # what is left for jobs to ask for
    addresses: Sequence[str] = ()  # further names by which the scheduler reaches its machine, the host's own first
    has_own_port: bool = False  # its daemon does not listen on the usual port, so its machine may have others
    sleeps_after_s: Optional[float] = None  # infinite for never. None unless the node itself tells
    hold: Optional[str] = None  # the name of what keeps all jobs but a test job off it
    # These three are for a scheduler that drains a node queue by queue. `plans.Machine` explains them.
    open_queues: Sequence[str] = ()
    closed_queues: Sequence[str] = ()
    drained_queues: Sequence[str] = ()
    hides_its_mark: bool = False  # this host can't see who closed those queues


class Slots(NamedTuple):
    total: Optional[int] = None
    used: Optional[int] = None
    reserved: Optional[int] = None
    available: Optional[int] = None
    temp_disabled: Optional[int] = None
    manual_intervention: Optional[int] = None


class Queue(NamedTuple):
    """Its members are the nodes that name it in `queues`. Figures left None are derived from them."""

    name: str
    kind: str = "execution"  # or routing, or reservation
    accepting: Optional[bool] = None
    scheduling: Optional[bool] = None  # False only where a person must act: a calendar does not count
    default: Optional[bool] = None
    node_count: Optional[int] = None
    load: Optional[float] = None
    slots: Slots = Slots()
    native: Mapping[str, Any] = {}
    blocked_by: Optional[str] = None  # one of QUEUE_BLOCKS
    max_time_s: Optional[int] = None  # the longest that a job may ask for
    settings: Optional[Mapping[str, Any]] = None  # those that only a person changes
    has_unseen_jobs: bool = False  # what holds its jobs does not answer
    has_unseen_nodes: bool = False  # this user can't see which nodes it has, so its figures stay unknown


class Instance(NamedTuple):
    """A node within a queue."""

    queue: str
    node: str
    state: str  # one of NODE_STATES
    native_state: Optional[str]
    slots: Slots
    load: Optional[float]
    jobs: Optional[Sequence[str]]
    native: Mapping[str, Any] = {}


class Array(NamedTuple):
    job_id: str
    tasks: str  # in the notation of task_ranges
    max_running: Optional[int] = None


class Demand(NamedTuple):
    """What a queued job asks for, over all of its nodes."""

    cpus: int = 1
    nodes: int = 1
    memory_bytes: int = 0
    gpus: int = 0
    gpu_type: Optional[str] = None
    exclusive: bool = False
    features: Tuple[Tuple[str, ...], ...] = ()  # a node needs one of each of these
    hosts: Tuple[str, ...] = ()  # it must have these among its nodes
    excluded: Tuple[str, ...] = ()  # it must have none of these


class Job(NamedTuple):
    """One job, one array task or one range of pending tasks. Never an array's parent.

    A summary needs only the fields up to `outcome`.
    """

    id: str
    state: str
    native_state: str
    queues: Sequence[str] = ()
    nodes: Sequence[str] = ()
    task_count: int = 1  # what the row adds to counts: 0 for a further row of a job already counted
    waits_for: Optional[str] = None  # the reason without node names, times or users' text
    limited: bool = False  # queued behind a limit or a reservation, so that free slots would not start it
    problem: Optional[str] = None  # one of JOB_PROBLEMS
    since_at: Optional[int] = (
        None  # when it became eligible, was sent to its nodes, began to exit, or ended after a run
    )
    array: Optional[Array] = None
    deferred: bool = False  # queued for a reservation that has not begun, so that it is not eligible yet
    demand: Optional[Demand] = None  # None where it can't be told whether the job would fit, or it is known not to
    user: Optional[str] = None
    at_limit: Optional[str] = None  # `count` for a limit on what runs at once, `budget` for one on what was used
    was_requeued: bool = False  # it waits for a moment after each of its starts was undone, the first at `since_at`
    started_at: Optional[int] = None
    outcome: Optional[str] = None  # success, failed, cancelled or timeout
    aliases: Sequence[str] = ()  # other ids that select it
    name: Optional[str] = None
    account: Optional[str] = None
    qos: Optional[str] = None
    reason: Optional[str] = None
    priority: Optional[float] = None
    slots: Optional[int] = None
    gpus: Optional[int] = None
    dependencies: Sequence[str] = ()  # job ids
    submitted_at: Optional[int] = None
    ended_at: Optional[int] = None
    time_limit_s: Optional[int] = None
    exit_status: Optional[int] = None
    usage: Optional[Mapping[str, float]] = None  # by USAGE_NAMES, as the scheduler reports it
    native: Mapping[str, Any] = {}  # only for users. No code reads it
    details: Any = None  # what else its scheduler's package needs to know of it, in that package's own type


class JobCensus(NamedTuple):
    """The ways to count a listing's jobs. Each scheduler knows which one its limit applies to."""

    listed: int  # each array task, finished or not
    unfinished: int
    unfinished_submissions: int  # an array counts once


class JobLimit(NamedTuple):
    """The number of jobs at which the scheduler refuses more."""

    setting: str
    maximum: Optional[int]
    used: int


class NodeGroup(NamedTuple):
    """Nodes that a check blames for one cause."""

    hostlist: str
    size: int  # the hostlist may be cut short
    reason: Optional[str] = None
    state: Optional[str] = None
    hosts: Mapping[str, str] = {}  # by machine, the hostlist of those that are its parts
    conditions: Optional[FrozenSet[str]] = None  # None where the facts don't tell
    claim: Optional[Mapping[str, Optional[str]]] = None  # as in the facts
    by_admin: bool = False
    drained_queues: Sequence[str] = ()
    since_at: Optional[int] = None


class Reservation(NamedTuple):
    name: str
    nodes: Optional[Sequence[str]]
    starts_at: Optional[int]
    ends_at: Optional[int]
    maintenance: bool
    key: Optional[str] = None  # its id, where that is not its name
    flags: Sequence[str] = ()
    users: Sequence[str] = ()


class Run(NamedTuple):
    """One run of a job. Runs that share `job_id` and `submitted_at` add up, and the last one decides the outcome."""

    job_id: str
    aliases: Sequence[str] = ()  # other ids that select it
    user: Optional[str] = None
    account: Optional[str] = None
    project: Optional[str] = None
    queue: Optional[str] = None
    qos: Optional[str] = None
    nodes: Sequence[Tuple[str, float]] = ()  # each with its slots
    submitted_at: Optional[int] = None  # where ids are used again, this tells such jobs apart
    eligible_at: Optional[int] = None  # when it began to wait for this run
    started_at: Optional[int] = None
    ended_at: Optional[int] = None
    outcome: Optional[str] = None  # as for a job. None while it runs, and if its job went back to wait
    cause: Optional[str] = None  # time_limit, out_of_memory, preempted, node_failure or launch_failure, if it is told
    exit_status: Optional[int] = None
    raw: Mapping[str, float] = {}  # by USAGE_NAMES; a value that can't be known is left out
    scaled: Mapping[str, float] = {}  # with the scheduler's own factors, applied once
    cpu_use: Optional[Tuple[float, float]] = None  # CPU seconds used and held, where the two can be compared
    memory_use: Optional[Tuple[float, float]] = None  # its peak and its request, in bytes times seconds
    gpu_use: Optional[Tuple[float, float]] = None  # GPU seconds used and held
    paused: bool = False  # it is or was suspended, so its values are not spread evenly from its start to its end

    @property
    def failed(self) -> bool:
        return self.outcome in FAILURES


class Query(NamedTuple):
    """What a caller wants. A reader may narrow its commands by the neutral filters: they are applied again later.

    It must apply the `native` options, which are those that its scheduler declares, itself.
    """

    detail: bool = False  # every field, not only those of a summary
    ids: Sequence[str] = ()
    names: Sequence[str] = ()
    states: Sequence[str] = ()
    queues: Sequence[str] = ()
    nodes: Sequence[str] = ()
    users: Sequence[str] = ()
    accounts: Sequence[str] = ()
    qos: Sequence[str] = ()
    outcomes: Sequence[str] = ()
    native: Mapping[str, Any] = {}
    # Until `detailed` is called, jobs in these states need only a summary, the filters' fields, their priority and
    # their dependencies.
    lean_states: Collection[str] = ()


class Window(NamedTuple):
    """Which accounting records are wanted. A reader may deliver more."""

    start_at: int
    end_at: int
    paths: Sequence[str] = ()  # further files or globs
    recent: bool = False  # the end of the current log is enough
    clip: bool = False  # also the runs that go on past its end
    allocated_only: bool = False  # what jobs have really used may be left out
