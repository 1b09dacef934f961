# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of usage_info."""

import re
from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import SourceOptions, open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.usage_sums import UsageRequest, sum_usage
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, unknown_name
from ansible_collections.hpc.scheduler.plugins.module_utils._model.periods import CALENDAR_UNITS
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import USAGE_NAMES, Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.scaling import HostFactors
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import Params, row_limit, stripped_items
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.ledger import RATINGS, Order

_FIGURES = ("jobs", "failed_jobs", *USAGE_NAMES, *RATINGS)


def _request(params: Params) -> UsageRequest:
    finished = params["source"] == "finished"
    groupings = [params["group_by"] or (), *([by] for by in params["breakdowns"] or ())]
    for name in ("start_time", "end_time", "period", "timezone", "clip", "accounting_paths"):
        if params[name] and not finished:
            raise InputError(f"`{name}` applies to finished jobs. Remove it, or set `source: finished`.")
    for unit in CALENDAR_UNITS:
        if not finished and any(unit in by for by in groupings):
            raise InputError(f"Running jobs can't be grouped by {unit}. Set `source: finished` and `clip: true`.")
    for name in ("start_time", "end_time"):
        if params[name] and params["period"]:
            raise InputError(f"`period` and `{name}` both set the window. Remove one of them.")
    return UsageRequest(
        finished=finished,
        groupings=groupings,
        factors=None if params["scaling"] is None else HostFactors(params["scaling"]),
        start_time=params["start_time"],
        end_time=params["end_time"],
        period=params["period"],
        timezone=params["timezone"],
        clip=bool(params["clip"]),
        paths=stripped_items(params, "accounting_paths"),
    )


def _order(sort_by: Optional[str], limit: int) -> Optional[Order]:
    text = (sort_by or "").strip().lower()
    if not text:
        return Order("slot_seconds") if limit else None
    sided = re.fullmatch(r"(raw|scaled)[._](\w+)", text)
    if sided and sided.group(2) in USAGE_NAMES:
        return Order(name=sided.group(2), side=sided.group(1))
    if text not in _FIGURES:
        raise unknown_name("figure in `sort_by`:", sort_by, _FIGURES)
    return Order(text)


def usage_info(source: SourceOptions, params: Params) -> Data:
    request, limit = _request(params), row_limit(params, "limit")
    order = _order(params["sort_by"], limit)
    with open_session(source) as session:
        usage = sum_usage(session, request)
    groups = usage.ledger.groups(request.groupings[0])
    return {
        "scheduler": session.scheduler.name,
        "source": params["source"],
        "start_at": usage.window and usage.window.start_at,
        "end_at": usage.window and usage.window.end_at,
        "period": request.period or None,
        "timezone": usage.local and usage.local.timezone,
        "start_time": usage.local and usage.local.start_time,
        "end_time": usage.local and usage.local.end_time,
        "clip": request.clip,
        "covered_from_at": usage.covered_from_at,
        "scaled_by": "scheduler" if request.factors is None else "user",
        "groups": groups.records(order, limit),
        "groups_count": len(groups.totals),
        "breakdowns": {by[0]: usage.ledger.groups(by).records() for by in request.groupings[1:]},
        "total": usage.ledger.total(),
        "capacity": usage.capacity,
        "malformed": session.reader.notes.malformed,
        "caveats": list(session.reader.notes.warnings),
        "warnings": session.reader.notes.warnings,
    }
