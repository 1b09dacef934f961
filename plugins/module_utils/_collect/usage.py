# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The snapshot's section `usage`."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import NoAccounting, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Window
from ansible_collections.hpc.scheduler.plugins.module_utils._model.run_columns import in_columns
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import UsageSection
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.totals import Totals, entries_of
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.usage import quick_failures

RECENT_S = 3600


def usage_section(reader: Reader) -> UsageSection:
    totals = Totals()
    for runs in in_columns(reader.running_usage()):
        totals.add(entries_of(runs))
    section = UsageSection(
        **totals.record(), scaled_by="scheduler", has_accounting=True, quick_failures=None, quick_failures_count=None
    )
    window = Window(start_at=reader.source.now - RECENT_S, end_at=reader.source.now + 1, recent=True)
    try:
        rows = quick_failures(reader.recent_runs(window), window.start_at)
    except NoAccounting:
        section["has_accounting"] = False
        return section
    except SchedulerError as error:
        reader.notes.warn(f"Could not read the last hour's finished jobs: {error}")
        return section
    section["quick_failures"], section["quick_failures_count"] = rows, len(rows)
    return section
