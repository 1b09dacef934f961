# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run tells people: its plan, its progress and its final account."""

import heapq
import itertools
import time
from collections.abc import Callable, Mapping, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.maintenance import MachineView
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import duration, listed, plural
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.hosts import OUTCOMES, Host
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.window import Window

_LONGEST_MESSAGE = 300
_TITLES = dict(zip(OUTCOMES, ("Done", "Left alone", "Failed", "Not started"), strict=True))


def _moment(epoch: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(epoch + 59))


def _folded(hosts: Sequence[Host]) -> str:
    return hostlists.fold(host.name for host in hosts)


def _cause(host: Host) -> str:
    message = " ".join(host.message.split())
    message = message[:_LONGEST_MESSAGE] + ("..." if len(message) > _LONGEST_MESSAGE else "")
    return f"{host.step}: {message}" if host.phase == "failed" else message


def _outcome_lines(window: Window) -> list[str]:
    lines = []
    for outcome, title in _TITLES.items():
        groups: dict[str, list[Host]] = {}
        for host in window.in_phase(outcome):
            groups.setdefault(_cause(host), []).append(host)
        for cause, hosts in groups.items():
            lead = "Done, but unproved" if hosts[0].is_unproved and outcome == "done" else title
            lines.append(f"{lead}: {_folded(hosts)}" + (f" ({cause})" if cause else ""))
    return lines


def _when_empty(host: Host) -> str:
    if not host.is_busy:
        return "empty"
    return f"jobs end by {_moment(host.ends_at)}" if host.ends_at else "a job has no time limit"


def _by_end(hosts: Sequence[Host]) -> list[str]:
    return [f"{_folded(list(group))} ({when})" for when, group in itertools.groupby(hosts, _when_empty)]


def _latest_end(window: Window, order: Sequence[Host], now: float) -> float:
    """A node that gets a place later may just have started a job, and is waited for until the drain's timeout."""
    limit, places = window.settings.drain_timeout, window.settings.places
    free_at = [
        now + (min(limit, max(0, (host.ends_at or now + limit) - now)) if host.is_busy else 0)
        for host in order[:places]
    ]
    heapq.heapify(free_at)
    for host in order[places:]:
        is_out_and_empty = host.taken_up and not host.is_busy
        heapq.heapreplace(free_at, free_at[0] + (0 if is_out_and_empty else limit))
    return max(free_at)


def plan_lines(window: Window, now: float, most: int | None) -> list[str]:
    """`most` limits the lines of the order."""
    order = window.pending(window.hosts)
    if not order:
        return ["No node needs the maintenance.", *_outcome_lines(window)]
    steps = [f"{number}. {text}" for number, text in enumerate(_by_end(order), 1)]
    earlier = [host for host in order if host.taken_up is not None]
    busy = [host.ends_at for host in order if host.is_busy]
    last_end = max(filter(None, busy), default=0)
    return [
        f"{plural(len(order), 'node')} to do, with at most {window.settings.places} out of service at a time. "
        "As things stand, the order is:",
        *steps[:most],
        *(["And so on. Run with --check to see all."] if most and len(steps) > most else []),
        *([f"Picked up from an earlier run: {_folded(earlier)}"] if earlier else []),
        *([f"The jobs that run now end by {_moment(last_end)}."] if busy and None not in busy else []),
        f"The latest possible end is {_moment(_latest_end(window, order, now))}, plus the time for the work itself. "
        f"That is if new jobs keep each node busy for {duration(window.settings.drain_timeout)}, the drain's timeout.",
        *_outcome_lines(window),
    ]


def progress_line(window: Window) -> str | None:
    """One line on what the run waits for, or None while it waits for no job."""
    waiting = sorted(
        (host for host in window.in_phase("draining") if not host.is_ready),
        key=lambda host: host.ends_at or float("inf"),
    )
    if not waiting or window.is_in_transit():
        return None
    failed = len(window.in_phase("failed"))
    total = len(window.hosts) - len(window.in_phase("left_alone"))
    counts = f"{len(window.in_phase('done'))} of {plural(total, 'node')} done" + (
        f", {failed} failed" if failed else ""
    )
    return f"{counts}. Waiting for {listed(_by_end(waiting))}."


def _still_drained(
    window: Window, claimed: Mapping[str, MachineView], is_alive: Callable[[str], bool | None]
) -> list[str]:
    settings = window.settings
    return [
        name
        for name, machine in claimed.items()
        for claim in [machine.claim or machine.hold]
        if claim
        and (claim.reason == settings.reason or claim.work == settings.work)
        and not (claim.run and claim.run != window.run and is_alive(claim.run))
    ]


def final_account(
    window: Window, claimed: Mapping[str, MachineView] | str, is_alive: Callable[[str], bool | None]
) -> Data:
    """`claimed` is asked at the end, so that success rests on the scheduler's word. Text says why it could not be."""
    result: Data = {outcome: [host.name for host in window.in_phase(outcome)] for outcome in OUTCOMES}
    lines = _outcome_lines(window)
    still_out = None if isinstance(claimed, str) else _still_drained(window, claimed, is_alive)
    if still_out is None:
        lines.append(f"The scheduler could not be asked whether every node is back: {claimed}")
    elif still_out:
        lines.append(f"Still drained: {hostlists.fold(still_out)}. Fix the cause, and run the role again on them.")
    return {
        **result,
        "unproved": [host.name for host in window.in_phase("done") if host.is_unproved],
        "causes": {name: _cause(host) for name, host in window.hosts.items() if host.message},
        "still_drained": still_out,
        "succeeded": still_out == [] and not result["failed"] and not result["not_started"],
        "lines": lines,
    }
