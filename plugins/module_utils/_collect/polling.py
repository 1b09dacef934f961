"""Asks a scheduler again and again until every condition holds."""

import gc
import time
from typing import List, NamedTuple, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.conditions import Condition, HealthCondition
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import require_controller
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import SourceOptions, open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.recorder import discard

_LAST_POLL_S = 5
_FINAL_KINDS = ("absent", "permission")


class Wait(NamedTuple):
    conditions: Sequence[Condition]
    timeout_s: float
    sleep_s: float


class Waited(NamedTuple):
    unmet: List[str]
    polls: int
    elapsed_s: float
    warnings: List[str]


def _poll(options: SourceOptions, conditions: Sequence[Condition], warnings: List[str]) -> List[str]:
    try:
        with open_session(options) as session:
            if not all(isinstance(condition, HealthCondition) for condition in conditions):
                require_controller(session.reader)
            unmet = [missing for condition in conditions for missing in condition.unmet(session)]
    except SchedulerError as error:
        if error.kind in _FINAL_KINDS:
            raise
        return [f"an answer: {error}"]
    warnings.extend(warning for warning in session.reader.notes.warnings if warning not in warnings)
    return unmet


def wait_until(options: SourceOptions, wait: Wait) -> Waited:
    began = time.monotonic()
    warnings: List[str] = []
    polls = 0
    while True:
        unmet = _poll(options, wait.conditions, warnings)
        polls += 1
        left_s = began + wait.timeout_s - time.monotonic()
        if not unmet or options.replay or not left_s > 0:
            return Waited(unmet=unmet, polls=polls, elapsed_s=time.monotonic() - began, warnings=warnings)
        gc.collect()
        time.sleep(min(wait.sleep_s, left_s))
        options = options._replace(timeout=min(options.timeout, max(left_s - wait.sleep_s, _LAST_POLL_S)))
        if options.record:
            discard(options.record)
