# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The state letters and exit statuses, which differ between Torque and OpenPBS."""

from typing import Mapping, NamedTuple, Tuple


class JobCodes(NamedTuple):
    states: Mapping[str, str]
    timeouts: Tuple[int, ...]  # the exit statuses for too much wall or CPU time
    refusals: Tuple[int, ...]  # those of a start that the node refused, after which the job is queued again
    logs_every_qdel: bool
    memory_limits: Tuple[int, ...]
    node_failures: Tuple[int, ...]


_LETTERS = {
    "Q": "queued",
    "H": "held",
    "W": "waiting",
    "T": "transit",
    "R": "running",
    "S": "suspended",
    "E": "exiting",
}
TORQUE_CODES = JobCodes(
    states={**_LETTERS, "C": "completed", "X": "crossrun"},
    timeouts=(-11, -12),
    refusals=(-3, -13, -14),  # the mom, its cgroups, the prologue
    logs_every_qdel=False,  # not that of an array's tasks
    memory_limits=(-10,),
    node_failures=(-4, -5, -6),  # the mom found the job aborted when it started again
)
OPENPBS_CODES = JobCodes(
    states={**_LETTERS, "U": "suspended", "F": "completed", "X": "completed", "M": "crossrun"},
    timeouts=(-28, -29),
    refusals=(-3, -10, -13, -16, -18, -21, -22, -23, -30),  # the mom, the user's account, hooks, a sister mom
    logs_every_qdel=True,
    memory_limits=(-26, -27),
    node_failures=(-4, -5, -6, -14, -20),  # a restart of the mom, a sister mom, the first mom
)
