# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""usage_info's groups as CSV."""

import csv
import io
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import USAGE_NAMES
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.ledger import GROUPINGS, RATINGS

_HOURS = {
    "cpu": "cpu_hours",
    "wallclock": "wallclock_hours",
    "slot_seconds": "slot_hours",
    "gpu_seconds": "gpu_hours",
    "billing": "billing_hours",
}


def _name(value: str | None) -> str | None:
    """A spreadsheet would run a cell that starts with one of these as a formula."""
    return f"'{value}" if value and (value[0] in "\t\r\n" or value.lstrip()[:1] in tuple("=+-@")) else value


def _hours(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds / 3600:.4f}"


def render(usage: Any) -> str:
    if not isinstance(usage, dict) or not {"groups", "total"} <= set(usage):
        raise InputError(f"{excerpt(str(usage))} is not a result of usage_info. Pass its registered result.")
    groups = usage["groups"]
    keys = [key for key in GROUPINGS if groups and key in groups[0]]
    values = [(side, name) for side in ("raw", "scaled") for name in USAGE_NAMES]
    times = [(side, name) for side in ("raw", "scaled") for name in _HOURS]
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(
        [
            *(*keys, "jobs", "failed_jobs"),
            *(f"{side}_{_HOURS[name]}" for side, name in times),
            *RATINGS,
            *(f"{side}_{name}" for side, name in values),
        ]
    )
    for group in groups or [usage["total"]]:
        writer.writerow(
            [
                *(_name(group[key]) for key in keys),
                *(group["jobs"], group["failed_jobs"]),
                *(_hours(group[side][name]) for side, name in times),
                *map(group.get, RATINGS),  # a result of an older release lacks some
                *(group[side][name] for side, name in values),
            ]
        )
    return output.getvalue()
