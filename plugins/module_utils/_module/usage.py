"""The work of usage_info."""

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import require_controller, sees_all_jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.snapshot import PARTIAL_VIEW
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.moments import read_window
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.scaling import HostFactors
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.ledger import Ledger


def usage_info(options: Data) -> Data:
    finished = options["source"] == "finished"
    for name in ("start_time", "end_time", "accounting_paths"):
        if options[name] and not finished:
            raise InputError(f"`{name}` applies to finished jobs. Remove it, or set `source: finished`.")
    factors = None if options["scaling"] is None else HostFactors(options["scaling"])
    ledger = Ledger(options["group_by"] or (), factors)
    result: Data = dict.fromkeys(("start_at", "end_at", "covered_from_at"))
    with open_session(options) as session:
        adapter = session.adapter
        if finished:
            window = read_window(options, adapter.source.now)
            first_at = ledger.add_finished(adapter.finished_usage(window), window)
            covered = [at for at in (first_at, adapter.covered_from_at) if at is not None]
            result.update(start_at=window.start_at, end_at=window.end_at, covered_from_at=min(covered, default=None))
        else:
            require_controller(adapter)
            for run in adapter.running_usage():
                ledger.add(run)
            if not sees_all_jobs(adapter):
                adapter.warnings.append(PARTIAL_VIEW)
    if adapter.malformed:
        adapter.warnings.append(
            f"Skipped {adapter.malformed} malformed accounting record(s). The first is at {adapter.first_malformed}."
        )
    if factors and factors.unmatched and ledger.runs:
        adapter.warnings.append(f"No job ran on the hosts of `scaling` {', '.join(sorted(factors.unmatched))[:200]}.")
    return {
        **result,
        "scheduler": session.scheduler.name,
        "source": options["source"],
        "scaled_by": "scheduler" if factors is None else "user",
        "groups": ledger.groups(),
        "total": ledger.total(),
        "malformed": adapter.malformed,
        "warnings": adapter.warnings,
    }
