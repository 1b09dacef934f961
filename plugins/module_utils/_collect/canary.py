# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Submits test jobs, follows them to their end, and leaves none behind."""

import contextlib
import os
import time
from typing import Dict, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import canary_targets, connections, sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import (
    check,
    entry,
    operator as operator_contract,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._health import node_advice
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import acting_registry
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import nodes as node_summary

_AT_ONCE = 50

_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 5
_LATE_START_S = 60  # how long a job gets that had to wait for room before it was submitted
_VANISH_S = 10  # how long cancelled jobs get to leave the queue
_NO_DEADLINE_S = 30 * 86400  # each of the operator's calls has its own limit, so the clean-up always has time
_UNDER_WAY = ("waiting", "running")


class Tested(NamedTuple):
    """One test job as the module returns it."""

    id: Optional[str]
    queue: Optional[str]
    node: Optional[str]
    outcome: str
    wait_s: Optional[int] = None
    reason: Optional[str] = None
    message: Optional[str] = None
    advice: Optional[str] = None
    behind_others: bool = False


class CanaryResult(NamedTuple):
    targets: Sequence[operator_contract.Target]
    jobs: Sequence[Tested] = ()
    left_behind: Optional[str] = None  # a sentence, if the clean-up failed
    certain_refusal: Optional[str] = None  # a sentence, if it is clear without a try that this user can't submit
    warnings: Sequence[str] = ()


class _TestJob:
    """What is known of one test job so far."""

    def __init__(self, target: operator_contract.Target) -> None:
        self.target = target
        self.id: Optional[str] = None
        self.unconfirmed = False  # its submission began, and gave neither an id nor a refusal
        self.lacks_room = False  # it is not submitted, because it could displace a running job
        self.error: Optional[errors.SchedulerError] = None  # of the submission, or of the last poll
        self.status = operator_contract.TestJobStatus("waiting", queue=target.queue, node=target.node)
        self.submitted_at = time.monotonic()
        self.wait_s = 0

    def note(self, status: operator_contract.TestJobStatus) -> None:
        if self.status.phase == "waiting":
            self.wait_s = round(time.monotonic() - self.submitted_at)
        if status.wait_s is not None:
            self.wait_s = status.wait_s
        self.status = status._replace(queue=status.queue or self.status.queue, node=self.status.node or status.node)
        self.error = None


def _is_refusal(error: errors.SchedulerError) -> bool:
    return isinstance(error, errors.CommandFailed) and error.kind not in ("timeout", "unreachable")


def _submit(operator: operator_contract.Operator, tests: Sequence[_TestJob]) -> None:
    for index, test in enumerate(tests):
        try:
            test.lacks_room = False
            if operator.would_displace(test.target):
                test.lacks_room = True
                continue
            test.unconfirmed = True
            test.id = operator.submit(test.target)
            operator.cancel_if_killed(test.id)
        except errors.SchedulerError as error:
            test.error = error
            if error.kind == "absent" and not index:  # this host has no command to submit with
                test.unconfirmed = False
                raise
            if not _is_refusal(error):  # each further one would take as long to fail
                for other in tests[index + 1 :]:
                    other.error, other.lacks_room = error, False
                return
        test.unconfirmed, test.submitted_at = False, time.monotonic()


def _under_way(tests: Sequence[_TestJob]) -> Dict[str, _TestJob]:
    return {test.id: test for test in tests if test.id and test.status.phase in _UNDER_WAY}


def _follow(operator: operator_contract.Operator, tests: Sequence[_TestJob], wait_s: float) -> None:
    deadline = last_submission = time.monotonic() + wait_s
    pause_s = _FIRST_PAUSE_S
    while _under_way(tests) or (any(test.lacks_room for test in tests) and time.monotonic() < last_submission):
        time.sleep(max(0, min(pause_s, deadline - time.monotonic())))
        pause_s = min(1.5 * pause_s, _LONGEST_PAUSE_S)
        under_way = _under_way(tests)
        try:
            for job_id, status in operator.statuses(list(under_way)).items() if under_way else ():
                under_way[job_id].note(status)
        except errors.SchedulerError as error:
            for test in under_way.values():
                test.error = error
        outside = [test for test in tests if test.lacks_room and time.monotonic() < last_submission]
        _submit(operator, outside)
        if any(test.id for test in outside):
            deadline = max(deadline, time.monotonic() + min(wait_s, _LATE_START_S))
        if time.monotonic() >= deadline:
            break
    with contextlib.suppress(errors.SchedulerError):
        for job_id, test in _under_way(tests).items():
            if test.status.phase == "waiting" and not test.error:
                test.status = operator.explained(job_id, test.status)


def _is_in_queue(status: operator_contract.TestJobStatus) -> bool:
    return status.phase in _UNDER_WAY or status.listed


def _clean_up(operator: operator_contract.Operator, tests: Sequence[_TestJob]) -> Optional[str]:
    """Returns a sentence if a job may be left."""
    ids = [test.id for test in tests if test.id and _is_in_queue(test.status)]
    unconfirmed = any(test.unconfirmed for test in tests)
    if not ids and not unconfirmed:
        return None
    try:
        operator.cancel(ids, unconfirmed)
        deadline, pause_s = time.monotonic() + _VANISH_S, _FIRST_PAUSE_S
        while ids and time.monotonic() < deadline:
            time.sleep(pause_s)
            pause_s *= 1.5
            ids = [job_id for job_id, status in operator.statuses(ids).items() if _is_in_queue(status)]
    except errors.SchedulerError as error:
        return f"Test jobs named {operator.order.name} may be left, so cancel them by hand. {error}"
    return (
        f"The scheduler still lists the cancelled test jobs {wording.listed(ids)}. Check their nodes." if ids else None
    )


def _work_through(operator: operator_contract.Operator, tests: Sequence[_TestJob], wait_s: float) -> Optional[str]:
    """Some at a time, and the next only when those have left the queue. Returns a sentence if a job may be left."""
    for first in range(0, len(tests), _AT_ONCE):
        own = tests[first : first + _AT_ONCE]
        try:
            _submit(operator, own)
            _follow(operator, own, wait_s)
            left_behind = _clean_up(operator, own)
        except BaseException:  # a signal, which may also come during the clean-up
            _clean_up(operator, own)
            raise
        silence = next((test.error for test in own if test.error and not _is_refusal(test.error)), None)
        if left_behind or silence:
            for test in tests[first + _AT_ONCE :]:
                test.error = silence or errors.SchedulerError("timeout", "Earlier test jobs had not left the queue.")
            return left_behind
    return None


def _is_behind_others(status: operator_contract.TestJobStatus, cluster: canary_targets.Cluster) -> bool:
    """Schedulers also report a lack of room where the nodes are out of service, so the nodes must confirm it."""
    queue = cluster.queues.get(status.queue or "")
    if status.for_room is False or queue is None or queue.scheduling is False or queue.blocked_by:
        return False
    nodes = cluster.named(status.node) if status.node else [node for node in cluster.nodes if queue.name in node.queues]
    states = {node.state for node in nodes} & records.AVAILABLE_STATES
    return bool(states - {"idle"}) if status.for_room else states == {"allocated"}


def _out_of_service(cluster: canary_targets.Cluster, name: Optional[str]) -> Optional[records.Node]:
    return (
        next((node for node in cluster.named(name) if node.state in records.NEEDS_A_PERSON_STATES), None)
        if name
        else None
    )


def _node_advice(scheduler: entry.Scheduler, node: records.Node, cluster: canary_targets.Cluster) -> str:
    why = f" ({wording.one_line(node.reason)[:500]})" if node.reason else ""
    rows = node_summary.nodes_section(cluster.named(node.host or node.name))["unavailable"]
    groups = [check.node_group(row) for row in rows]
    return f"{node.name} is {node.state}{why}. {node_advice.return_nodes(scheduler, groups, groups)}"


def _place(status: operator_contract.TestJobStatus) -> str:
    return (f" in {status.queue}" if status.queue else "") + (f" on {status.node}" if status.node else "")


def _unsubmitted(test: _TestJob, error: errors.SchedulerError) -> Tested:
    job = Tested(id=None, queue=test.status.queue, node=test.status.node, outcome="unknown")
    if isinstance(error, errors.CommandFailed) and _is_refusal(error):
        return job._replace(
            outcome="refused",
            reason=error.complaint,
            message=f"The test job{_place(test.status)} was refused: {error.complaint or 'no reason was given'}.",
            advice="Check that the queue accepts jobs from this user and account, and check their limits. "
            "If only root is refused, run the task as a plain user.",
        )
    return job._replace(
        reason=error.complaint if isinstance(error, errors.CommandFailed) else None,
        message=f"The submission of the test job{_place(test.status)} got no answer: {error}",
        advice="Check the scheduler's controller and its log.",
    )


def _held_back(test: _TestJob, wait_s: float) -> Tested:
    return Tested(
        id=None,
        queue=test.status.queue,
        node=test.status.node,
        outcome="not_started",
        message=f"The test job{_place(test.status)} was not submitted within {wait_s:g} s, "
        "because it could have preempted a running job.",
        advice="Raise `wait_timeout`, or test a queue that has room.",
        behind_others=True,
    )


def _judged(test: _TestJob, scheduler: entry.Scheduler, wait_s: float, after: canary_targets.Cluster) -> Tested:
    if test.lacks_room:
        return _held_back(test, wait_s)
    if test.error and not test.id:
        return _unsubmitted(test, test.error)
    status = test.status
    job = Tested(id=test.id, queue=status.queue, node=status.node, outcome="success", wait_s=test.wait_s)
    if status.phase == "success":
        return job
    subject, why = f"Test job {test.id}{_place(status)}", f": {status.reason}" if status.reason else ""
    behind_others = False
    if test.error:
        outcome, message = "unknown", f"{subject} could not be followed to its end: {test.error}"
        advice = "Check the scheduler's controller and its log."
    elif status.phase == "waiting":
        behind_others = _is_behind_others(status, after)
        outcome = "not_started"
        if behind_others:
            message = f"{subject} waited behind other jobs and did not start within {wait_s:g} s{why}."
            advice = "Raise `wait_timeout`, or test a queue that has room."
        else:
            message = f"{subject} did not start within {wait_s:g} s{why or ', and the scheduler gave no reason'}."
            advice = "Check the state of the queue and its nodes, this user's limits, and that jobs are scheduled."
    elif status.phase == "running":
        outcome, message = "not_finished", f"{subject} started, but did not finish within {wait_s:g} s{why}."
        advice = "Check the node for a prolog, an epilog or a file system that hangs, or raise `wait_timeout`."
    elif status.phase == "failed":
        with_status = f" with exit status {status.exit_status}" if status.exit_status else ""
        outcome, message = "failed", f"{subject} failed{with_status}{why}."
        by_hand = f"Run `command` by hand{f' on {status.node}' if status.node else ''}."
        advice = by_hand if with_status else "Read the scheduler's log for this job."
    else:
        outcome, message = "unknown", f"{subject} left the queue, and the scheduler did not say how it ended{why}."
        advice = "Read the scheduler's log for this job."
    node = _out_of_service(after, status.node)
    if node:
        advice = _node_advice(scheduler, node, after)
    elif outcome == "not_started" and any(each.state == "reserved" for each in after.named(status.node or "")):
        advice = f"{status.node} is reserved. Test it within its reservation, or when that has ended."
    return job._replace(
        outcome=outcome,
        reason=status.reason,
        message=message,
        advice=status.advice or advice,
        behind_others=behind_others,
    )


def _afterwards(options: connections.SourceOptions, tests: Sequence[_TestJob]) -> canary_targets.Cluster:
    """The queues and nodes, where they can explain a failure."""
    if any(test.id and not test.error and test.status.phase != "success" for test in tests):
        with contextlib.suppress(errors.SchedulerError), sessions.open_session(options) as session:
            return canary_targets.read_cluster(session.reader)
    return canary_targets.Cluster(queues={}, nodes=[])


def run_canary(options: connections.SourceOptions, canary: canary_targets.Canary, submits: bool) -> CanaryResult:
    with sessions.open_session(options) as session:
        session.reader.require_controller()
        reservation = canary_targets.reservation_key(session.reader, canary.reservation) if canary.reservation else None
        warnings: List[str] = []
        targets = canary_targets.targets_of(
            canary_targets.read_cluster(session.reader, with_nodes=bool(canary.nodes or canary.gpus)),
            canary,
            warnings.append,
        )
    options = options._replace(scheduler=session.scheduler.name)
    order = operator_contract.Order(
        name=f"canary{os.urandom(4).hex()}",  # some schedulers allow only 15 characters
        command=canary.command,
        account=canary.account,
        call_s=options.timeout,
        lifetime_s=canary.wait_s + options.timeout,
        reservation=reservation,
        gpus=canary.gpus,
        qos=canary.qos,
        hold=canary.hold,
    )
    with sessions.open_session(options._replace(timeout=_NO_DEADLINE_S)) as session:
        if options.scheduler not in acting_registry.ACTIONS:
            raise errors.Unsupported("run a test job")
        operator = acting_registry.ACTIONS[options.scheduler].operator(session.reader.source, order)
        if canary.qos and not operator.takes_qos:
            raise errors.InputError(f"{session.scheduler.title} has no QOS. Remove `qos`.")
        targets = operator.placed(targets)
        if not submits:
            return CanaryResult(targets, certain_refusal=operator.certain_refusal(), warnings=warnings)
        tests = [_TestJob(target) for target in targets]
        left_behind = _work_through(operator, tests, canary.wait_s)
    after = _afterwards(options, tests)
    return CanaryResult(
        targets,
        [_judged(test, session.scheduler, canary.wait_s, after) for test in tests],
        left_behind,
        warnings=warnings,
    )
