# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""When nodes were out of service, for their history and for the jobs that they lost."""

import contextlib
from typing import Dict, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._model import dates, endings, errors, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import outages as outage_summary
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import time_zones

_USUAL_START = "30d"


class HistoryRequest(NamedTuple):
    start_time: Optional[str]
    end_time: Optional[str]
    period: Optional[str]
    timezone: Optional[str]
    paths: Sequence[str]


def _window(request: HistoryRequest, now: int) -> records.Window:
    with time_zones.time_zone(request.timezone) as zone:
        if request.period:
            return records.Window(*dates.read_period(request.period, zone, now), paths=request.paths)
        if request.start_time or not request.end_time:
            return dates.read_window(request.start_time or _USUAL_START, request.end_time, request.paths, now, zone)
        end_at = dates.read_moment(request.end_time, "`end_time`", now, zone)
        return dates.read_window(_USUAL_START, str(end_at), request.paths, end_at, zone)


def add_history(session: sessions.Session, request: HistoryRequest, rows: Sequence[records.Data]) -> records.Window:
    """What the scheduler does not keep is null, with a warning. It fails if neither part can be read."""
    accounting, notes, now = session.accounting, session.reader.notes, session.reader.source.now
    window, outages, lost = _window(request, now), None, None
    try:
        outages = outage_summary.merged(accounting.outages(window))
    except errors.Unsupported as error:
        notes.warn(f"{error} So `outages` and `out_s` are null.")
    try:
        lost, unplaced = outage_summary.lost_jobs(accounting.lost_runs(window), window, outages or {})
        if unplaced:
            notes.warn(f"{wording.plural(unplaced, 'job')} failed on one of several nodes. No `lost_jobs` counts them.")
    except errors.SchedulerError as error:
        if outages is None:
            raise
        notes.warn(f"Could not read the jobs that nodes lost: {error}")
    notes.warn_of_malformed()
    for row in rows:
        own_lost = None if lost is None else lost.get(row["name"], 0)
        own = None if outages is None else outages.get(row["name"], ())
        row["history"] = outage_summary.history_record(own, own_lost, window, now)
    return window


def outages_at(session: sessions.Session, times: Sequence[int]) -> Dict[str, List[endings.Outage]]:
    """Where no history is kept, a node that is still out tells its own outage."""
    if not times:
        return {}
    with contextlib.suppress(errors.SchedulerError):
        return outage_summary.merged(session.accounting.outages(records.Window(min(times), max(times) + 1)))
    with contextlib.suppress(errors.SchedulerError):
        session.reader.require_controller()
        return {
            node.name: [endings.Outage(node.name, node.reason_at, None, node.state, node.reason, node.reason_by)]
            for node in session.reader.nodes(records.Query())
            if node.reason_at and node.state in records.NEEDS_A_PERSON_STATES
        }
    return {}
