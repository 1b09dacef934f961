# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Single runs of jobs from accounting, through slurmrestd. Only job_info carries this file."""

from typing import Collection, Iterable, Iterator, Optional, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import (
    interface,
    rest as rest_backend,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    rest_jobs,
    rest_replies as rest,
    sacct_jobs,
)

_TEXT_COLUMNS = {
    "JobName": "name",
    "User": "user",
    "Account": "account",
    "QOS": "qos",
    "WCKey": "wckey.wckey",
    "Reservation": "reservation.name",
    "Comment": "comment.job",
    "Partition": "partition",
    "NodeList": "nodes",
}
_NUMBER_COLUMNS = {
    "JobIDRaw": "job_id",
    "Priority": "priority",
    "ElapsedRaw": "time.elapsed",
    "TimelimitRaw": "time.limit",
}
_TIME_COLUMNS = {"Submit": "time.submission", "Start": "time.start"}


def _tres(row: records.Data, path: str) -> str:
    resources = sorted(rest.resources(row, path).items())
    return ",".join(f"{name}={count}{'M' * (name == 'mem')}" for name, count in resources)


def _job(row: records.Data) -> Optional[records.Job]:
    """In the words of sacct, so that one parser gives it its meaning."""
    return sacct_jobs.job_of(
        {
            **{column: rest.text(row, path) for column, path in _TEXT_COLUMNS.items()},
            **{column: str(rest.number(row, path)) for column, path in _NUMBER_COLUMNS.items()},
            **{column: str(rest.moment(row, path)) for column, path in _TIME_COLUMNS.items()},
            "End": str(rest_jobs.accounted_end(row)),
            "JobID": rest_jobs.accounted_id(row),
            "State": rest_jobs.accounted_state(row),
            "ExitCode": "{}:{}".format(*rest_jobs.exit_code(row)),
            "ReqTRES": _tres(row, "tres.requested"),
            "AllocTRES": _tres(row, "tres.allocated"),
        }
    )


def _runs(replies: Iterable[records.Data]) -> Iterator[records.Job]:
    """Two replies may share a run."""
    seen = set()
    for found in replies:
        for key, run in rest.read_rows(
            found, "jobs", lambda row: (rest_jobs.run_key(row), rest.needed(_job(row), "id"))
        ):
            if key not in seen:
                seen.add(key)
                yield run


def numbered_runs(backend: interface.Backend, numbers: Collection[str]) -> Iterator[records.Job]:
    return _runs(cast(rest_backend.RestBackend, backend).of_ids("db-finished.json", numbers))


def ended_runs(backend: interface.Backend, window: records.Window) -> Iterator[records.Job]:
    return _runs(found for _start_at, found in cast(rest_backend.RestBackend, backend).ended_within(window))
