# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of usage_info."""

import re
from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import connections, sessions, usage_sums
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, periods, records, scaling
from ansible_collections.hpc.scheduler.plugins.module_utils._module import options
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import ledger, tables

_FIGURES = ("jobs", "failed_jobs", *records.USAGE_NAMES, *ledger.RATINGS)


def _request(params: options.Params) -> usage_sums.UsageRequest:
    finished = params["source"] == "finished"
    groupings = [params["group_by"] or (), *([by] for by in params["breakdowns"] or ())]
    for name in ("start_time", "end_time", "period", "timezone", "clip", "accounting_paths"):
        if params[name] and not finished:
            raise errors.InputError(f"`{name}` applies to finished jobs. Remove it, or set `source: finished`.")
    for unit in periods.CALENDAR_UNITS:
        if not finished and any(unit in by for by in groupings):
            raise errors.InputError(
                f"Running jobs can't be grouped by {unit}. Set `source: finished` and `clip: true`."
            )
    options.require_one_window(params)
    return usage_sums.UsageRequest(
        finished=finished,
        groupings=groupings,
        factors=None if params["scaling"] is None else scaling.HostFactors(params["scaling"]),
        start_time=params["start_time"],
        end_time=params["end_time"],
        period=params["period"],
        timezone=params["timezone"],
        clip=bool(params["clip"]),
        allocated_only=bool(params["allocated_only"]),
        paths=options.stripped_items(params, "accounting_paths"),
        only={
            key: options.filter_items(params, f"{key}s") for key in ("user", "account", "queue") if params[f"{key}s"]
        },
    )


def _order(sort_by: Optional[str], is_cut: bool) -> Optional[ledger.Order]:
    text = (sort_by or "").strip().lower()
    if not text:
        return ledger.Order("slot_seconds") if is_cut else None
    sided = re.fullmatch(r"(raw|scaled)[._](\w+)", text)
    if sided and sided.group(2) in records.USAGE_NAMES:
        return ledger.Order(name=sided.group(2), side=sided.group(1))
    if text not in _FIGURES:
        raise errors.unknown_name("figure in `sort_by`:", sort_by, _FIGURES)
    return ledger.Order(text)


def usage_info(source: connections.SourceOptions, params: options.Params) -> records.Data:
    request, limit = _request(params), options.row_limit(params, "limit")
    is_by_time = set(request.groupings[0]) <= set(periods.CALENDAR_UNITS)
    order = _order(params["sort_by"], bool(limit or (params["brief"] and not is_by_time)))
    with sessions.open_session(source) as session:
        usage = usage_sums.sum_usage(session, request)
    groups = usage.ledger.groups(request.groupings[0])
    result = {
        "scheduler": session.scheduler.name,
        "cluster": usage.cluster,
        "filters": {f"{key}s": list(names) for key, names in request.only.items()},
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
    }
    shown = tables.of_usage(result, groups.by) if params["brief"] else result
    return {**shown, "warnings": session.reader.notes.warnings}
