# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The nodes on which jobs have just failed quickly."""

import collections
import itertools
from typing import Dict, Iterable, List, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, snapshot

QUICK_S = 60
_RECOVERED_AFTER = 3  # jobs in a row that did not fail quickly


def _latest(node: str, ends: List[Tuple[int, bool, str]]) -> Optional[snapshot.QuickFailures]:
    """The node's jobs since it seems to have broken: those back to where failures outnumber the others by most."""
    failures = [has_failed for _at, has_failed, _user in sorted(ends, reverse=True)]
    if not any(failures[:_RECOVERED_AFTER]):
        return None
    leads = list(itertools.accumulate(1 if has_failed else -1 for has_failed in failures))
    jobs = leads.index(max(leads)) + 1
    users = {user for _at, has_failed, user in sorted(ends)[-jobs:] if has_failed}
    return (
        snapshot.QuickFailures(node=node, jobs=jobs, failed=sum(failures[:jobs]), users=len(users)) if users else None
    )


def quick_failures(runs: Iterable[records.Run], since_at: int) -> List[snapshot.QuickFailures]:
    ends: Dict[str, List[Tuple[int, bool, str]]] = collections.defaultdict(list)
    for run in runs:
        if run.ended_at and run.ended_at >= since_at and run.outcome != "cancelled":
            is_quick = run.ended_at - (run.started_at or run.ended_at) <= QUICK_S
            has_failed = is_quick and (run.failed or run.cause == "launch_failure")
            for node, _slots in run.nodes:
                ends[node].append((run.ended_at, has_failed, run.user or ""))
    rows = filter(None, itertools.starmap(_latest, ends.items()))
    return sorted(rows, key=lambda row: (-row["users"], -row["failed"], row["node"]))
