# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What can be true of a node, in words that hold on every scheduler, and the state that follows from it.

Only a scheduler's mapping reads the scheduler's own flags. All other code reads these conditions.
"""

from typing import AbstractSet, FrozenSet, Optional

Conditions = FrozenSet[str]

CONDITIONS = (
    "not_responding",  # its daemon does not answer the scheduler
    "failed",  # it is marked as broken, and stays so until somebody clears that
    "invalid",  # it is not what the configuration says
    "unregistered",  # the scheduler has not heard from it since the scheduler started
    "drained",  # it takes no new job
    "suspended",  # its jobs were stopped by hand, and it takes no new one
    "reserved",  # a reservation or a calendar keeps ordinary jobs away
    "future",  # it is only planned
    "booting",
    "asleep",
    "may_sleep",  # power saving may switch it off when it is empty, even if it is drained
    "sleep_pending",  # it is switched off as soon as it is empty
    "reboot_pending",
    "resume_pending",  # the scheduler will lift its drain by itself
    "old_reason",  # it is down, and its reason is only a note from before
    "marked",  # node_state keeps the drain's reason in a mark on the host
    "stale_mark",  # the drain was lifted by hand, and that mark was left behind
)


def named(**holds: object) -> Conditions:
    """The conditions whose value is true."""
    return frozenset(name for name, value in holds.items() if value)


def state_of(conditions: AbstractSet[str], occupancy: str, has_jobs: bool) -> str:
    """`occupancy` is the state that the node would have without any condition: idle, mixed, allocated or unknown."""
    if conditions & {"not_responding", "failed"} or conditions >= {"reboot_pending", "booting"}:
        return "down"
    if conditions >= {"drained", "sleep_pending"}:  # nobody needs to lift this drain
        return "powered_down"
    if conditions & {"drained", "suspended"}:
        return "draining" if has_jobs else "drained"
    if "invalid" in conditions:
        return "down"
    if conditions & {"asleep", "future"} or ("booting" in conditions and occupancy == "idle"):
        return "powered_down"
    if "unregistered" in conditions:
        return "unknown"
    return "reserved" if "reserved" in conditions and occupancy == "idle" else occupancy


def out_by(state: str, by_admin: bool) -> Optional[str]:
    """Who took a node out of service. None for one that needs nobody."""
    if state not in ("draining", "drained", "down", "unknown"):
        return None
    return "admin" if by_admin else "scheduler"
