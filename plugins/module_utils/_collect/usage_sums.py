# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""usage_info's sums: of the running jobs, or of a window."""

import contextlib
from typing import Callable, Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import listings, sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import accounting as accounting_contract, asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    dates,
    errors,
    patterns,
    periods as periods_model,
    records,
    run_columns,
    scaling,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import (
    capacity as capacity_summary,
    ledger as ledger_summary,
    totals as totals_summary,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import second_core, time_zones

_DAY_S = 86400


class UsageRequest(NamedTuple):
    finished: bool  # else the running jobs
    groupings: Sequence[Sequence[str]]
    factors: Optional[scaling.HostFactors]  # the user's own
    start_time: Optional[str] = None  # ages count from the source's present, so these stay text until then
    end_time: Optional[str] = None
    period: Optional[str] = None
    timezone: Optional[str] = None
    clip: bool = False
    allocated_only: bool = False
    paths: Sequence[str] = ()
    only: Mapping[str, Sequence[str]] = {}  # the users, accounts or queues that count, by a run's field

    def tests(self) -> Dict[str, Callable[[str], bool]]:
        return {key: patterns.matcher(names) for key, names in self.only.items()}


class LocalWindow(NamedTuple):
    """The window as the clocks of its time zone show it."""

    timezone: str
    start_time: str
    end_time: str


class Usage(NamedTuple):
    ledger: ledger_summary.Ledger
    window: Optional[records.Window] = None
    local: Optional[LocalWindow] = None
    covered_from_at: Optional[int] = None
    capacity: Optional[records.Data] = None
    cluster: Optional[str] = None


def _window(
    request: UsageRequest, units: Sequence[str], now: int
) -> Tuple[records.Window, periods_model.Timeline, LocalWindow]:
    with time_zones.time_zone(request.timezone) as zone:
        if request.period:
            start_at, end_at = dates.read_period(request.period, zone, now)
            window = records.Window(start_at=start_at, end_at=end_at, paths=request.paths)
        else:
            # The present second has not passed, so no part of a run lies in it yet.
            end_time = request.end_time or ("now" if request.clip else None)
            window = dates.read_window(request.start_time, end_time, request.paths, now, zone)
        local = LocalWindow(
            timezone=zone.name, start_time=zone.text_of(window.start_at), end_time=zone.text_of(window.end_at)
        )
        return (
            window._replace(clip=request.clip, allocated_only=request.allocated_only),
            periods_model.timeline(window.start_at, window.end_at, zone, units, now),
            local,
        )


def _fill(ledger: ledger_summary.Ledger, batches: Iterable[run_columns.Runs]) -> ledger_summary.Ledger:
    for runs in batches:
        ledger.add(runs)
    return ledger


def _side_by_side(
    halves: accounting_contract.Halves,
    summed: Callable[[Iterable[run_columns.Runs]], ledger_summary.Ledger],
    notes: asking.Notes,
    factors: Optional[scaling.HostFactors],
) -> ledger_summary.Ledger:
    def first_half() -> Tuple[ledger_summary.Sums, asking.Notes, Set[str]]:
        own_notes = asking.Notes()
        return summed(halves.first(own_notes)).sums(), own_notes, factors.unmatched if factors else set()

    with second_core.started(first_half) as result:
        ledger = summed(halves.second)
        sums, earlier_notes, unmatched = result()
    ledger.add_earlier(sums)
    notes.add_earlier(earlier_notes)
    if factors:
        factors.unmatched &= unmatched
    return ledger


def _held(totals: totals_summary.Totals) -> capacity_summary.Held:
    return capacity_summary.Held._make(totals.sum_of("raw", name) for name in capacity_summary.Held._fields)


def _capacity(
    accounting: accounting_contract.Accounting,
    request: UsageRequest,
    ledger: ledger_summary.Ledger,
    window: records.Window,
    periods: periods_model.Timeline,
    finest: Sequence[str],
) -> records.Data:
    capacity, now = None, accounting.reader.source.now
    notes: List[str] = []
    try:
        in_queue = request.tests().get("queue")
        capacity = accounting.current_capacity(window, in_queue) if in_queue else accounting.capacity(window)
    except errors.SchedulerError as error:  # accounting outlives the controller, and its sums are still of use
        notes.append(f"Capacity is not known: {error}")
    if not window.clip:
        notes.append("Utilization needs `clip: true`, because whole jobs do not fit the window.")
        return capacity_summary.capacity_record(capacity, periods, now, capacity_summary.Held(), {}, notes)
    if request.only:
        notes.append("Utilization is the share that the chosen jobs held, and other jobs may have held the rest.")
    by_period = {key[0]: _held(totals) for key, totals in ledger.groups(finest).totals.items()}
    held = _held(ledger.whole)
    return capacity_summary.capacity_record(capacity, periods, now, held, by_period, notes, not request.only)


def _of_window(session: sessions.Session, request: UsageRequest) -> Usage:
    reader, accounting = session.reader, session.accounting
    keys = (
        {key for by in request.groupings for key in by} | ({"node"} if request.factors else set()) | set(request.only)
    )
    units = [unit for unit in periods_model.CALENDAR_UNITS if unit in keys]
    window, periods, local = _window(request, units, reader.source.now)
    finest = units[-1:] if request.clip else []

    def summed(batches: Iterable[run_columns.Runs]) -> ledger_summary.Ledger:
        groupings = [*request.groupings, finest]
        return _fill(ledger_summary.Ledger(groupings, request.factors, periods, request.clip, request.tests()), batches)

    halves = accounting.halves(window, keys) if reader.source.is_shareable else None
    if halves:
        ledger = _side_by_side(halves, summed, reader.notes, request.factors)
    elif request.clip:
        ledger = summed(accounting.overlapping_columns(window, periods.edges, keys))
    else:
        ledger = summed(accounting.columns(window, keys))
    covered = [at for at in (ledger.first_end_at, reader.notes.covered_from_at) if at is not None]
    if accounting.is_in_files and not accounting.tells_own_reach and min(covered, default=0) > window.start_at + _DAY_S:
        reader.notes.warn(
            f"The accounting records begin only at {wording.moment(min(covered))}, so usage and utilization may be "
            "too low. If older logs were rotated away, name them in `accounting_paths`."
        )
    return Usage(
        ledger=ledger,
        window=window,
        local=local,
        covered_from_at=min(covered, default=None),
        capacity=_capacity(accounting, request, ledger, window, periods, finest),
    )


def sum_usage(session: sessions.Session, request: UsageRequest) -> Usage:
    reader, notes, factors = session.reader, session.reader.notes, request.factors
    if request.finished:
        usage = _of_window(session, request)
    else:
        reader.require_controller()
        usage = Usage(
            _fill(
                ledger_summary.Ledger(request.groupings, factors, only=request.tests()),
                run_columns.in_columns(session.accounting.running_runs()),
            )
        )
        if not listings.sees_all_jobs(reader):
            notes.warn(reader.why_partial)
    notes.warn_of_malformed()
    if factors and factors.unmatched and usage.ledger.runs:
        notes.warn(f"No job ran on the hosts of `scaling` {', '.join(sorted(factors.unmatched))[:200]}.")
    if request.only and not usage.ledger.runs:
        notes.warn(f"No job matches {' and '.join(f'`{key}s`' for key in request.only)}. Check the spelling.")
    with contextlib.suppress(errors.SchedulerError):  # accounting outlives the controller
        return usage._replace(cluster=reader.identity().cluster)
    return usage
