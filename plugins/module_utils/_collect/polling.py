# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Asks a scheduler again and again until every condition holds."""

import gc
import time
from typing import List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    condition as collect_condition,
    connections,
    sessions,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import recording_folder

_LAST_POLL_S = 5  # the most that is set aside for it
_LEAST_POLL_S = 1


class Wait(NamedTuple):
    conditions: Sequence[collect_condition.Condition]
    timeout_s: float  # 0 asks once
    sleep_s: float


class Waited(NamedTuple):
    unmet: List[str]
    polls: int
    elapsed_s: float
    warnings: List[str]


def _is_final(error: errors.SchedulerError, has_answered: bool) -> bool:
    """A restart can look like a fault of the configuration, but only to a wait that has had an answer before."""
    return error.kind in ("absent", "permission") or (error.kind == "config" and not has_answered)


def wait_until(options: connections.SourceOptions, wait: Wait) -> Waited:
    began = time.monotonic()
    deadline = began + wait.timeout_s
    warnings: List[str] = []
    answer: Optional[List[str]] = None
    polls, is_last = 0, not wait.timeout_s or bool(options.replay)
    while True:
        asked_at, polls = time.monotonic(), polls + 1
        timeout = min(options.timeout, max(deadline - asked_at, _LEAST_POLL_S)) if wait.timeout_s else options.timeout
        for condition in wait.conditions:
            condition.is_last_poll = is_last
        try:
            with sessions.open_session(options._replace(timeout=timeout)) as session:
                unmet = answer = [missing for condition in wait.conditions for missing in condition.unmet(session)]
            warnings.extend(warning for warning in session.reader.notes.warnings if warning not in warnings)
        except errors.SchedulerError as error:
            is_bad_token = error.kind == "auth" and options.api_backend  # no restart fixes that
            if is_bad_token or _is_final(error, answer is not None):
                raise
            unmet = [*(answer or ()), f"an answer: {error}"]
        now = time.monotonic()
        if not unmet or is_last or now >= deadline:
            return Waited(unmet=unmet, polls=polls, elapsed_s=now - began, warnings=warnings)
        spare_s = deadline - now - min(2 * (now - asked_at), _LAST_POLL_S)
        is_last = spare_s <= wait.sleep_s
        gc.collect()
        time.sleep(max(0, min(wait.sleep_s, spare_s)))
        if options.record:
            recording_folder.discard(options.record)
