# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The snapshot's section `usage`, and the nodes on which jobs have just failed."""

import contextlib
from typing import List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import accounting as accounting_contract
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, run_columns, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import totals as totals_summary, usage

RECENT_S = 3600


def _recent_failures(accounting: accounting_contract.Accounting) -> List[snapshot.QuickFailures]:
    now = accounting.reader.source.now
    window = records.Window(start_at=now - RECENT_S, end_at=now + 1, recent=True)
    return usage.quick_failures(accounting.finished_runs(window), window.start_at)


def latest_failures(
    accounting: accounting_contract.Accounting, listed: Sequence[records.Run]
) -> Optional[List[snapshot.QuickFailures]]:
    """The quick failures, without a question to a database. None where nothing shows how jobs have ended."""
    if accounting.is_in_files:
        with contextlib.suppress(errors.SchedulerError):  # most users and most hosts don't see the files
            return _recent_failures(accounting)
        if not listed:
            return None
    return usage.quick_failures(listed, accounting.reader.source.now - RECENT_S)


def usage_section(accounting: accounting_contract.Accounting) -> snapshot.UsageSection:
    reader, totals = accounting.reader, totals_summary.Totals()
    for runs in run_columns.in_columns(accounting.running_runs()):
        totals.add(totals_summary.entries_of(runs))
    section = snapshot.UsageSection(
        **totals.record(), scaled_by="scheduler", has_accounting=True, quick_failures=None, quick_failures_count=None
    )
    try:
        rows = _recent_failures(accounting)
    except errors.NoAccounting:
        section["has_accounting"] = False
        return section
    except errors.SchedulerError as error:
        reader.notes.warn(f"Could not read the last hour's finished jobs: {error}")
        return section
    section["quick_failures"], section["quick_failures_count"] = rows, len(rows)
    return section
