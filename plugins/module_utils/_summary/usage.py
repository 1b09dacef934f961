"""The nodes on which jobs have just failed quickly."""

import collections
from typing import Counter, Dict, Iterable, List, Optional, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data, Run

QUICK_S = 60


def quick_failures(runs: Iterable[Run], since_at: int) -> List[Data]:
    ended: Counter[str] = collections.Counter()
    failed: Counter[str] = collections.Counter()
    users: Dict[str, Set[Optional[str]]] = collections.defaultdict(set)
    for run in runs:
        if run.ended_at and run.ended_at >= since_at:
            for node, _slots in run.nodes:
                ended[node] += 1
                if run.failed and run.ended_at - (run.started_at or run.ended_at) <= QUICK_S:
                    failed[node] += 1
                    users[node].add(run.user)
    rows = [{"node": node, "jobs": ended[node], "failed": failed[node], "users": len(users[node])} for node in failed]
    return sorted(rows, key=lambda row: (-len(users[str(row["node"])]), -failed[str(row["node"])], row["node"]))
