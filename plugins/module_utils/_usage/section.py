"""The snapshot's `usage`: the running jobs' totals, and the nodes on which jobs have just failed quickly."""

import collections
from typing import Counter, Dict, Iterable, List, Optional, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._errors import SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._records import Data, Run, Window
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.adapter import Adapter
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.caps import capped
from ansible_collections.hpc.scheduler.plugins.module_utils._usage.ledger import Ledger

RECENT_S = 3600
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


def usage_section(adapter: Adapter, max_items: int) -> Data:
    ledger = Ledger(())
    for run in adapter.running_usage():
        ledger.add(run)
    section = {**ledger.total(), "scaled_by": "scheduler", "quick_failures": None, "quick_failures_count": None}
    window = Window(adapter.source.now - RECENT_S, adapter.source.now + 1, recent=True)
    try:
        rows = quick_failures(adapter.finished_usage(window), window.start_at)
    except SchedulerError as error:
        adapter.warnings.append(f"Could not read the last hour's finished jobs: {error}")
        return section
    return {**section, "quick_failures": capped(rows, max_items), "quick_failures_count": len(rows)}
