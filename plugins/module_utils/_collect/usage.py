"""The snapshot's `usage`: the running jobs' totals, and the nodes on which jobs have just failed quickly."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Adapter
from ansible_collections.hpc.scheduler.plugins.module_utils._model.caps import capped
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data, Window
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.ledger import Ledger
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.usage import quick_failures

RECENT_S = 3600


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
