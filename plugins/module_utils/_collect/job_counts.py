# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Counts jobs for snapshots, listings and waits, and warns of what the counts leave out."""

from typing import Collection, Iterable

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import jobs as job_summary


def warn_of_unknown_states(reader: readers.Reader, states: Collection[str]) -> None:
    if states:
        reader.notes.warn(
            f"Jobs in the state {', '.join(map(errors.excerpt, sorted(states)[:5]))} are counted as unknown."
        )


def tally_jobs(reader: readers.Reader, jobs: Iterable[records.Job]) -> job_summary.JobTally:
    tally = job_summary.JobTally(jobs, reader.source.now)
    warn_of_unknown_states(reader, tally.unknown_states)
    return tally
