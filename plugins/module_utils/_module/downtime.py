# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the results of queue_state and maintenance_window."""

import functools
import re
from typing import Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import connections, downtime
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import downtime as contract
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    amounts,
    dates,
    errors,
    hostlists,
    records,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._module import options
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import time_zones

QUEUE_SPEC: options.Spec = {
    "queues": options.string_list_option(required=True),
    "accepting": {"type": "bool"},
    "scheduling": {"type": "bool"},
}
WINDOW_SPEC: options.Spec = {
    "name": {"type": "str", "required": True},
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    **{name: {"type": "str"} for name in ("start_time", "duration", "timezone")},
    **{name: options.string_list_option() for name in ("nodes", "users")},
}
_SHORTEST_S, _LONGEST_S = 60, 60 * 86400


def _states(switches: Sequence[contract.Switch]) -> str:
    words = {True: "", False: "not "}
    return "".join(
        f"{each.name}: {words[bool(each.accepting)]}accepting, {words[bool(each.scheduling)]}scheduling\n"
        for each in switches
    )


def queue_state(source: connections.SourceOptions, params: options.Params, check_mode: bool) -> records.Data:
    if params["accepting"] is None and params["scheduling"] is None:
        raise errors.InputError("There is nothing to change. Give `accepting`, `scheduling` or both.")
    queues = options.stripped_items(params, "queues")
    changes = downtime.switch_queues(source, queues, params["accepting"], params["scheduling"], not check_mode)
    before, after = (
        [each for each in side if each.name not in changes.missed] for side in (changes.before, changes.wanted)
    )
    changed = [each.name for each in after]
    cause = changes.error or "The scheduler gave no error, but does not show the change. Look at the queue's nodes."
    sentences = [
        f"Could not change {wording.listed(changes.missed)}. {cause}" if changes.missed else None,
        f"{'Would change' if check_mode else 'Changed'} {wording.listed(changed)}." if changed else None,
        f"Already so: {wording.listed(changes.unchanged)}." if changes.unchanged else None,
    ]
    return {
        "changed": bool(changed),
        "failed": bool(changes.missed),
        "msg": " ".join(filter(None, sentences)) or "No queue was named.",
        "changed_queues": changed,
        "unchanged_queues": list(changes.unchanged),
        "failed_queues": list(changes.missed),
        "changes": [
            {"name": old.name, "setting": key, "old": getattr(old, key), "new": getattr(new, key)}
            for old, new in zip(before, after)
            for key in ("accepting", "scheduling")
            if getattr(old, key) != getattr(new, key)
        ],
        "commands": [step.line() for step in changes.steps],
        "diff": {"before": _states(before), "after": _states(after)},
        "warnings": list(changes.warnings),
        **({"kind": changes.error.kind} if changes.error and changes.missed else {}),
    }


def _read_start(text: str, timezone: Optional[str], now: int) -> Optional[int]:
    with time_zones.time_zone(timezone) as zone:
        return None if text.strip().lower() == "now" else dates.read_moment(text, "`start_time`", now, zone)


def _request(params: options.Params) -> downtime.WindowRequest:
    name = params["name"].strip()
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,39}", name, re.ASCII):
        raise errors.InputError(
            f"`name` is {errors.excerpt(name)}. Give up to 40 letters, digits, dots, dashes and underscores, "
            "which begin with a letter or a digit."
        )
    if params["state"] == "absent":
        return downtime.WindowRequest(name, None)
    for key in (key for key in ("start_time", "duration") if not params[key]):
        raise errors.InputError(f"`{key}` is missing. A window needs `start_time` and `duration`.")
    duration_s, users = amounts.read_length(params["duration"], "`duration`"), options.filter_items(params, "users")
    if not _SHORTEST_S <= duration_s <= _LONGEST_S:
        raise errors.InputError(f"`duration` is {wording.duration(duration_s)}. Give from one minute to 60 days.")
    for user in (user for user in users if not re.fullmatch(r"\w[\w.-]*", user)):
        raise errors.InputError(f"{errors.excerpt(user)} in `users` can't be the name of a user. Correct it.")
    start = functools.partial(_read_start, params["start_time"], params["timezone"])
    return downtime.WindowRequest(name, start, duration_s, options.filter_items(params, "nodes"), users)


def _described(window: Optional[contract.Window]) -> str:
    if not window:
        return ""
    times = f"from {wording.moment(window.starts_at)} to {wording.moment(window.ends_at)}"
    return f"{window.name} on {hostlists.fold(window.machines)[:200]} {times}"


def maintenance_window(source: connections.SourceOptions, params: options.Params, check_mode: bool) -> records.Data:
    request = _request(params)
    change = downtime.set_window(source, request, not check_mode)
    window, jobs = change.after, change.overlapping_jobs
    verb, done = ("change", "Changed") if change.before else ("make", "Made")
    verb, done = (verb, done) if window else ("remove", "Removed")
    lead = f"Would {verb}" if check_mode else done
    if change.steps:
        msg = f"{lead} the window {_described(window) or request.name}."
    else:
        msg = f"There is already the window {_described(window)}." if window else f"There is no window {request.name}."
    return {
        "changed": bool(change.steps),
        "msg": msg + (f" {wording.plural(len(jobs), 'job')} may run into it: {wording.listed(jobs)}." if jobs else ""),
        "start_at": window and window.starts_at,
        "end_at": window and window.ends_at,
        "hostlist": window and hostlists.fold(window.machines),
        "active": bool(window and window.starts_at <= change.now < window.ends_at),
        "overlapping_jobs": list(jobs),
        "commands": [step.line() for step in change.steps],
        "diff": {
            side: f"{_described(each)}\n" if each and change.steps else ""
            for side, each in (("before", change.before), ("after", window))
        },
        "warnings": list(change.warnings),
    }
