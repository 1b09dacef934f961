# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The nodes on which jobs have just failed quickly."""

import collections
from typing import Counter, Dict, Iterable, List, Optional, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, snapshot

QUICK_S = 60


def quick_failures(runs: Iterable[records.Run], since_at: int) -> List[snapshot.QuickFailures]:
    ended: Counter[str] = collections.Counter()
    failed: Counter[str] = collections.Counter()
    users: Dict[str, Set[Optional[str]]] = collections.defaultdict(set)
    for run in runs:
        if run.ended_at and run.ended_at >= since_at:
            has_failed = run.failed or run.cause == "launch_failure"
            for node, _slots in run.nodes:
                ended[node] += 1
                if has_failed and run.ended_at - (run.started_at or run.ended_at) <= QUICK_S:
                    failed[node] += 1
                    users[node].add(run.user)
    rows = [
        snapshot.QuickFailures(node=node, jobs=ended[node], failed=failed[node], users=len(users[node]))
        for node in failed
    ]
    return sorted(rows, key=lambda row: (-row["users"], -row["failed"], row["node"]))
