# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a job ended, from its records in accounting."""

import re
from typing import NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import accounting, qstat

# The values of `failed` for a job that never ran, with what it was that failed.
_LAUNCH_FAILURES = {
    **dict.fromkeys((1, 3, 4, 5, 6, 7, 11), "The execd could not set it up"),
    8: "The prolog failed",
    **dict.fromkeys((9, 10), "The start of its parallel environment failed"),
    26: "Its input or output file could not be opened",
    27: "Its shell was not found",
    28: "Its working directory could not be entered",
    **dict.fromkeys((29, 31, 32, 34, 35, 36, 38), "The node could not prepare its user or its files"),
}
_NODE_FAILURES = (19, 20, 21)  # its shepherd left no result, or the execd no longer knew it
_KILLED = 137
_NEAR = 0.95


class Runs(NamedTuple):
    """The `details` of a job from accounting."""

    last: accounting.Record
    earlier: Sequence[accounting.Record] = ()


def _request(record: accounting.Record, *names: str) -> Optional[str]:
    found = (re.search(rf"(?:-l |,){name}=([^,\s]+)", record.category) for name in names)
    return next((match.group(1) for match in found if match), None)


def time_limit_s(record: accounting.Record) -> Optional[int]:
    return values.whole_seconds(_request(record, "h_rt"))


def _memory_limit(record: accounting.Record) -> Optional[int]:
    each = qstat.size(_request(record, "h_vmem", "s_vmem"))
    return each and each * record.slots


def cause_of(record: accounting.Record) -> Optional[str]:
    """The code for a limit does not tell which, and often is not even set, so the figures decide."""
    if record.failed in _LAUNCH_FAILURES:
        return "launch_failure"
    if record.failed in _NODE_FAILURES:
        return "node_failure"
    if record.outcome not in ("failed", "timeout") or not (record.failed or record.exit_status == _KILLED):
        return None
    memory, seconds = _memory_limit(record), time_limit_s(record)
    was_killed = record.exit_status == _KILLED or record.failed == accounting.OVER_LIMIT
    if was_killed and seconds and record.usage["wallclock"] >= seconds:
        return "time_limit"
    is_over = memory and record.usage.get("maxvmem", 0) >= _NEAR * memory
    if (was_killed and is_over) or (record.deleted_by or "").startswith("oom-killer@"):
        return "out_of_memory"
    return "time_limit" if record.failed == accounting.OVER_LIMIT else None


def _remark(record: accounting.Record, cause: Optional[str]) -> Optional[str]:
    if cause == "launch_failure":
        return f"{_LAUNCH_FAILURES[record.failed]} (failed={record.failed})."
    if cause == "time_limit" and record.usage["wallclock"] < (time_limit_s(record) or float("inf")):
        return "Grid Engine records the same for a limit on CPU time or memory."
    if not cause and record.exit_status == _KILLED and record.deleted_by is None:
        return "This Grid Engine records the same for a job that somebody has deleted with qdel."
    return None


def ending_of(runs: Runs) -> endings.Ending:
    record, cause = runs.last, cause_of(runs.last)
    return endings.Ending(
        cause=cause,
        cancelled_by=(record.deleted_by or "").partition("@")[0] or None,
        peak_memory_bytes=record.usage.get("maxvmem"),
        requested_memory_bytes=_memory_limit(record),
        cpu_s=record.usage.get("cpu"),
        remark=_remark(record, cause),
        earlier_runs=[
            endings.EarlierRun(each.started_at, each.ended_at, [each.host], cause_of(each)) for each in runs.earlier
        ],
    )
