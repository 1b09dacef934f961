# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Why jobs wait, from the scheduler's messages. They exist only with `schedd_job_info true`."""

import re
from typing import Dict, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies


class Reason(NamedTuple):
    name: Optional[str]
    limited: bool = False
    problem: Optional[str] = None


# A job gets a message for each queue that refuses it. The first of these that any of them matches is its reason.
_RANKED = (
    (r"ckpt object not found|no matching pe", Reason("MissingEnvironment", False, "never_runnable")),
    (r"user limitations", Reason("UserJobLimit", True)),
    (r"max_aj_instances|task concurrency", Reason("ArrayTaskLimit", True)),
    (r"exceed(s|ing)? limit|dynamical limit", Reason("ResourceQuota", True)),
    (r"advance reservation", Reason("Reservation", True)),
    (r"calendar", Reason("Calendar", True)),
    (r"globally", Reason("GlobalResources", True)),  # licences, say: a free slot does not help
    (r"resource requirements|resources requested|slots|overloaded|alarm|is full", Reason("Resources")),
    (r"permission|no access|project|forced|requestable", Reason("QueueAccess")),
    (r"hold state|error state|dependencies|execution time", Reason(None)),  # the job's state tells these
    (r"", Reason("NoFreeQueue")),  # all that is said is why the other queues don't suit it
)


def read_reasons(reply: replies.Reply) -> Dict[str, Reason]:
    rank_of: Dict[str, int] = {}
    ranks: Dict[str, int] = {}
    for element, parent in qstat.blocks(reply, ("message",), ("MES_message",)):
        text = element.text or ""
        if text not in rank_of:
            rank_of[text] = next(rank for rank, (pattern, _reason) in enumerate(_RANKED) if re.search(pattern, text))
        for job in parent.iter("ULNG_value"):
            ranks[job.text or ""] = min(rank_of[text], ranks.get(job.text or "", len(_RANKED)))
        parent[0].clear()  # the list of jobs
    return {job: _RANKED[rank][1] for job, rank in ranks.items()}
