# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The snapshot's section `usage`."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import accounting as accounting_contract
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, run_columns, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import totals as totals_summary, usage

RECENT_S = 3600


def usage_section(accounting: accounting_contract.Accounting) -> snapshot.UsageSection:
    reader, totals = accounting.reader, totals_summary.Totals()
    for runs in run_columns.in_columns(accounting.running_runs()):
        totals.add(totals_summary.entries_of(runs))
    section = snapshot.UsageSection(
        **totals.record(), scaled_by="scheduler", has_accounting=True, quick_failures=None, quick_failures_count=None
    )
    window = records.Window(start_at=reader.source.now - RECENT_S, end_at=reader.source.now + 1, recent=True)
    try:
        rows = usage.quick_failures(accounting.finished_runs(window), window.start_at)
    except errors.NoAccounting:
        section["has_accounting"] = False
        return section
    except errors.SchedulerError as error:
        reader.notes.warn(f"Could not read the last hour's finished jobs: {error}")
        return section
    section["quick_failures"], section["quick_failures_count"] = rows, len(rows)
    return section
