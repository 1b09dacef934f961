# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a scheduler tells of how a job ended, and of the times when a node was out of service."""

from typing import NamedTuple, Optional, Sequence

CAUSES = (
    *("exit_status", "signal", "out_of_memory", "time_limit", "cancelled", "preempted"),
    *("node_failure", "launch_failure", "unknown"),
)
OUTCOMES = ("success", "failed", "cancelled", "timeout")


class EarlierRun(NamedTuple):
    """A run after which the job went back to wait."""

    started_at: Optional[int]
    ended_at: Optional[int]
    nodes: Sequence[str]
    cause: Optional[str] = None


class Ending(NamedTuple):
    cause: Optional[str] = None  # None where it follows from the job's outcome, the signal and the exit status
    signal: Optional[int] = None
    cancelled_by: Optional[str] = None
    failed_nodes: Sequence[str] = ()  # empty where the scheduler does not tell which of the job's nodes failed
    peak_memory_bytes: Optional[float] = None
    requested_memory_bytes: Optional[float] = None
    cpu_s: Optional[float] = None
    remark: Optional[str] = None  # a whole sentence that only this scheduler needs
    earlier_runs: Sequence[EarlierRun] = ()


class Outage(NamedTuple):
    node: str
    start_at: int
    end_at: Optional[int]  # None while it lasts
    state: str  # down or drained
    reason: Optional[str]
    by: Optional[str]
