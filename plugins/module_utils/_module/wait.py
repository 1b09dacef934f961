"""The work of scheduler_wait."""

import gc
import time
from typing import Callable, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.conditions import JobCondition, NodeCondition
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import require_controller
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import Session, open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.snapshot import Request, take_snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.subset import read_subset
from ansible_collections.hpc.scheduler.plugins.module_utils._health.policy import Policy, read_policy
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import fails, judge
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.moments import read_moment
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.recorder import discard

_LAST_POLL_S = 5
_FINAL_KINDS = ("absent", "permission")

_Condition = Callable[[Session], List[str]]


def _health(worst_allowed: str, policy: Policy) -> _Condition:
    if policy.custom:
        raise InputError("Custom checks are judged on the controller, so they can't be waited for. Remove `custom`.")

    def unmet(session: Session) -> List[str]:
        facts = take_snapshot(session, Request(read_subset([]))).facts
        for error in facts["errors"].values():
            if error["kind"] == "permission":
                raise SchedulerError(error["kind"], error["message"])
        if facts["scheduler"]["partial_view"]:
            raise InputError("Health can't be known here: other users' jobs are hidden. Use `become: true`.")
        health = judge(facts, policy)
        fail_on = "warning" if worst_allowed == "ok" else "critical"
        found = [f"{each['check']}: {each['message']}" for each in health["findings"] if fails(each["status"], fail_on)]
        return found or ["no check ran"] * fails(health["status"], fail_on)

    return unmet


def _conditions(options: Data) -> List[_Condition]:
    of_nodes = options["node_states"] or options["empty"] or options["booted_after"]
    if (options["nodes"] is not None) != bool(of_nodes):
        raise InputError("`nodes` goes with `node_states`, `empty` or `booted_after`. Give both sides.")
    conditions: List[_Condition] = []
    if of_nodes:
        moment = options["booted_after"]
        booted_after: Optional[int] = read_moment(moment, "`booted_after`", int(time.time())) if moment else None
        nodes = NodeCondition(options["nodes"], options["node_states"] or (), options["empty"], booted_after)
        conditions.append(lambda session: nodes.unmet(session.adapter))
    if options["job_ids"] is not None:
        if not options["job_ids"] or not all(options["job_ids"]):
            raise InputError("`job_ids` is empty or holds an empty id. Give at least one job.")
        jobs = JobCondition(options["job_ids"], options["job_states"] or ())
        conditions.append(lambda session: jobs.unmet(session.adapter))
    if options["health"]:
        conditions.append(_health(options["health"], read_policy(options["policy"])))
    return conditions


def _poll(options: Data, conditions: List[_Condition], warnings: List[str]) -> List[str]:
    try:
        with open_session(options) as session:
            if options["nodes"] or options["job_ids"]:
                require_controller(session.adapter)
            unmet = [missing for condition in conditions for missing in condition(session)]
    except SchedulerError as error:
        if error.kind in _FINAL_KINDS:
            raise
        return [f"an answer: {error}"]
    warnings.extend(warning for warning in session.adapter.warnings if warning not in warnings)
    return unmet


def wait(options: Data, check_mode: bool) -> Data:
    if options["wait_timeout"] < 0 or not options["sleep"] > 0:
        raise InputError("`wait_timeout` must be 0 or more, and `sleep` above 0. Both are seconds.")
    conditions = _conditions(options)
    began = time.monotonic()
    warnings: List[str] = []
    polls = 0
    while True:
        unmet = _poll(options, conditions, warnings)
        polls += 1
        left_s = began + options["wait_timeout"] - time.monotonic()
        if not unmet or check_mode or options["replay"] or not left_s > 0:
            break
        gc.collect()
        time.sleep(min(options["sleep"], left_s))
        options = {**options, "timeout": min(options["timeout"], max(left_s - options["sleep"], _LAST_POLL_S))}
        if options["record"]:
            discard(options["record"])
    elapsed_s = round(time.monotonic() - began)
    result = {
        "satisfied": not unmet,
        "waiting_for": unmet,
        "polls": polls,
        "elapsed_s": elapsed_s,
        "warnings": warnings,
    }
    if unmet and not check_mode:
        result.update(failed=True, msg=f"Gave up after {elapsed_s} s, still waiting for {'; '.join(unmet)[:1000]}")
    return result
