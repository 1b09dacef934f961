# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""StateCounts: the nine job states, `unknown`, and their `total`."""

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, snapshot


def no_jobs() -> snapshot.StateCounts:
    return dict.fromkeys((*records.JOB_STATES, "total"), 0)


def add_jobs(counts: snapshot.StateCounts, state: str, number: int) -> None:
    counts[state] += number
    counts["total"] += number
