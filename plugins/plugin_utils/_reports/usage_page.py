# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""usage_info's result as one self-contained HTML page, without scripts. Its layout is usage_page.html.j2."""

import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import jinja2

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import duration
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.html_templates import html_template
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import utc

_BREAKDOWNS = ("user", "account", "queue", "day")
_TOP = 10
_MOST_QUEUES = 20
_MOST_DAYS = 92  # a longer window is shown by month
_LARGE_SHARE = 0.01  # of all slot time
_MOST_LABELS = 6
_DAY_S = 86400
_UNKNOWN = "\N{EN DASH}"


class _Period(NamedTuple):
    """A day or a month. All but its name are slot seconds."""

    name: str
    used: float | None
    capacity: float | None
    down: float | None


class _Timeline(NamedTuple):
    unit: str
    periods: list[_Period]
    is_utilization: bool  # else the chart shows slot hours
    columns: list[tuple[float, float]]  # for each period, the used and the down share of the chart's height
    top: float  # what that height stands for
    label_every: int


def _slot_seconds(group: Data) -> float:
    return group["raw"]["slot_seconds"] or 0


def _sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _months(days: Iterable[_Period]) -> list[_Period]:
    months = []
    for name, own in itertools.groupby(days, key=lambda day: day.name[:7]):
        _names, used, capacity, down = zip(*own, strict=True)
        months.append(_Period(name=name, used=_sum(used), capacity=_sum(capacity), down=_sum(down)))
    return months


def _round_up(value: float) -> float:
    """Rounds up to a figure whose half is round too."""
    size = 10.0 ** math.floor(math.log10(value))
    return next(step * size for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * size >= value)


def _timeline(usage: Data) -> _Timeline:
    used = {group["day"]: group["raw"]["slot_seconds"] for group in usage["breakdowns"]["day"]}
    days = [
        _Period(
            name=day["name"], used=used.get(day["name"], 0), capacity=day["slot_seconds"], down=day["down_slot_seconds"]
        )
        for day in usage["capacity"]["periods"]
    ]
    unit, periods = ("day", days) if len(days) <= _MOST_DAYS else ("month", _months(days))
    is_utilization = usage["capacity"]["utilization"] is not None
    if is_utilization:
        heights = [
            ((each.used or 0) / each.capacity, (each.down or 0) / each.capacity) if each.capacity else (0, 0)
            for each in periods
        ]
    else:
        heights = [((each.used or 0) / 3600, 0) for each in periods]
    # Overbooked slots, or nodes that have left since, take utilization above 100%.
    top = _round_up(max([1, *(held for held, _down in heights)]))
    return _Timeline(
        unit=unit,
        periods=periods,
        is_utilization=is_utilization,
        columns=[(held / top, min(down, top - held) / top) for held, down in heights],
        top=top,
        label_every=math.ceil(len(periods) / _MOST_LABELS) or 1,
    )


def _largest(groups: Iterable[Data]) -> list[Data]:
    return sorted(groups, key=_slot_seconds, reverse=True)


def _by_gpu_time(users: Iterable[Data]) -> list[Data]:
    holders = (user for user in users if user["raw"]["gpu_seconds"])
    return sorted(holders, key=lambda user: user["raw"]["gpu_seconds"], reverse=True)


def _longest_waiting(queues: Iterable[Data]) -> list[Data]:
    known = (queue for queue in queues if queue["mean_wait_s"] is not None)
    return sorted(known, key=lambda queue: queue["mean_wait_s"], reverse=True)


def _least_efficient(users: list[Data], total: Data) -> list[Data]:
    """On a cluster of many small users, the ten largest count as large whatever their share."""
    least = _LARGE_SHARE * _slot_seconds(total)
    large = [user for rank, user in enumerate(_largest(users)) if rank < _TOP or _slot_seconds(user) >= least]
    known = (user for user in large if user["cpu_efficiency"] is not None)
    return sorted(known, key=lambda user: user["cpu_efficiency"])[:_TOP]


def _hours(seconds: float | None) -> str:
    if seconds is None:
        return _UNKNOWN
    hours = seconds / 3600
    return f"{hours:,.0f}" if hours >= 100 or not hours else f"{hours:.1f}" if hours >= 1 else f"{hours:.3f}"


def _percent(part: float | None, whole: float | None = 1) -> str:
    return _UNKNOWN if part is None or not whole else f"{part / whole:.1%}"


@functools.cache
def _template() -> jinja2.Template:
    return html_template(
        "usage_page.html.j2",
        hours=_hours,
        percent=_percent,
        grouped=lambda number: f"{number:,}",
        wait=lambda seconds: _UNKNOWN if seconds is None else duration(seconds),
        clock=lambda text: text[:16].replace("T", " "),
        span=lambda share: f"{100 * share:.3f}%",
    )


def render(usage: Any, name: Any = None) -> str:
    if not isinstance(usage, dict) or not {"groups", "total"} <= set(usage):
        raise InputError(f"{excerpt(str(usage))} is not a result of usage_info. Pass its registered result.")
    breakdowns = usage.get("breakdowns") or {}
    if not set(_BREAKDOWNS) <= set(breakdowns):
        raise InputError(f"The page needs more sums. Run usage_info with `breakdowns: [{', '.join(_BREAKDOWNS)}]`.")
    total, covered_from_at = usage["total"], usage["covered_from_at"]
    return _template().render(
        usage=usage,
        total=total,
        name=name or usage.get("cluster") or "the cluster",
        gpu_users=_by_gpu_time(breakdowns["user"]),
        scheduler=SCHEDULERS[usage["scheduler"]].title if usage["scheduler"] in SCHEDULERS else usage["scheduler"],
        is_scaled=total["scaled"]["slot_seconds"] not in (None, total["raw"]["slot_seconds"]),
        timeline=_timeline(usage),
        users=_largest(breakdowns["user"]),
        accounts=_largest(breakdowns["account"]),
        queues=_longest_waiting(breakdowns["queue"]),
        inefficient=_least_efficient(breakdowns["user"], total),
        top=_TOP,
        most_queues=_MOST_QUEUES,
        large_share=f"{_LARGE_SHARE:.0%}",
        late_records=utc(covered_from_at) if (covered_from_at or 0) > usage["start_at"] + _DAY_S else None,
    )
