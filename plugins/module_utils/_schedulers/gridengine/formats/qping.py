# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads `qping -info`."""

import re

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat

_FIGURES = {
    "start_time": r"start time:.*\(([0-9]{1,18})\)",
    "run_time": r"run time \[s\]: *([0-9]{1,18})",
    "messages_in_read_buffer": r"messages in read buffer: *([0-9]{1,18})",
    "messages_in_write_buffer": r"messages in write buffer: *([0-9]{1,18})",
    "connected_clients": r"n[or]\. of connected clients: *([0-9]{1,18})",
    "status": r"status: *([0-9]{1,18})",
}
_THREAD = re.compile(r"([\w-]+): (\w) \(([0-9.]+)\)")
_MONITOR = re.compile(r"(?m)^[^|\n]+ \| ([\w-]+): (runs: .*)")

NO_ANSWER: records.Data = dict.fromkeys((*_FIGURES, "info", "threads"))


def read_info(text: str, label: str) -> records.Data:
    matches = {name: re.search(f"(?m)^{pattern}", text) for name, pattern in _FIGURES.items()}
    info = re.search(r"(?m)^info: *(.*)\n", text)
    if not matches["status"] or not info:
        raise errors.ParseError(f"{label} tells no status. It printed {errors.excerpt(text)}.")
    monitor = dict(_MONITOR.findall(text))
    threads = [
        {"name": name, "state": state, "silent_for": values.number(age), "monitor": monitor.get(name)}
        for name, state, age in _THREAD.findall(info.group(1))
    ]
    return {
        **{name: int(match.group(1)) if match else None for name, match in matches.items()},
        "start_time": qstat.moment(matches["start_time"].group(1)) if matches["start_time"] else None,
        "info": info.group(1).rpartition("|")[2].strip()[:200],
        # The longest silent first, so that they survive a cap.
        "threads": sorted(threads, key=lambda row: (is_dormant(row), -(row["silent_for"] or 0))),
    }


def is_dormant(thread: records.Data) -> bool:
    return str(thread["name"]).lower().startswith(("main", "signal"))
