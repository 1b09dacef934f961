"""Usage: the snapshot's section, and usage_info's sums."""

from typing import NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import (
    PARTIAL_VIEW,
    require_controller,
    sees_all_jobs,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import NoAccounting, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.moments import read_window
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Window
from ansible_collections.hpc.scheduler.plugins.module_utils._model.scaling import HostFactors
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import UsageSection
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.ledger import Ledger
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.usage import quick_failures

RECENT_S = 3600


class UsageRequest(NamedTuple):
    finished: bool  # else the running jobs
    group_by: Sequence[str]
    factors: Optional[HostFactors]  # the user's own
    start_time: Optional[str] = None  # ages count from the source's present, so these stay text until then
    end_time: Optional[str] = None
    paths: Sequence[str] = ()


class Usage(NamedTuple):
    ledger: Ledger
    window: Optional[Window] = None
    covered_from_at: Optional[int] = None


def _running(reader: Reader, ledger: Ledger) -> Ledger:
    for run in reader.running_usage():
        ledger.add(run)
    return ledger


def usage_section(reader: Reader) -> UsageSection:
    totals = _running(reader, Ledger(())).total()
    section = UsageSection(
        **totals, scaled_by="scheduler", has_accounting=True, quick_failures=None, quick_failures_count=None
    )
    window = Window(start_at=reader.source.now - RECENT_S, end_at=reader.source.now + 1, recent=True)
    try:
        rows = quick_failures(reader.finished_usage(window), window.start_at)
    except NoAccounting:
        section["has_accounting"] = False
        return section
    except SchedulerError as error:
        reader.notes.warn(f"Could not read the last hour's finished jobs: {error}")
        return section
    section["quick_failures"], section["quick_failures_count"] = rows, len(rows)
    return section


def sum_usage(reader: Reader, request: UsageRequest) -> Usage:
    ledger, notes, factors = Ledger(request.group_by, request.factors), reader.notes, request.factors
    if request.finished:
        window = read_window(request.start_time, request.end_time, request.paths, reader.source.now)
        first_at = ledger.add_finished(reader.finished_usage(window), window)
        covered = [at for at in (first_at, notes.covered_from_at) if at is not None]
        usage = Usage(ledger, window, covered_from_at=min(covered, default=None))
    else:
        require_controller(reader)
        usage = Usage(_running(reader, ledger))
        if not sees_all_jobs(reader):
            notes.warn(PARTIAL_VIEW)
    if notes.malformed:
        notes.warn(
            f"Skipped {notes.malformed} malformed accounting record(s). The first is at {notes.first_malformed}."
        )
    if factors and factors.unmatched and ledger.runs:
        notes.warn(f"No job ran on the hosts of `scaling` {', '.join(sorted(factors.unmatched))[:200]}.")
    return usage
