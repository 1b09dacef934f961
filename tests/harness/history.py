"""Ask for finished jobs as job_info does, without Ansible."""

from __future__ import annotations

from typing import Any, NamedTuple

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.connections import SourceOptions
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.finished_jobs import finished_jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Job, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.job_listing import job_filter

EVER = {"start_time": "2000-01-01", "end_time": "2035-01-01"}


class Found(NamedTuple):
    jobs: list[Job]
    warnings: list[str]

    @property
    def endings(self) -> list[tuple[str, str | None, int | None]]:
        return sorted((job.id, job.outcome, job.exit_status) for job in self.jobs)


def find(source: dict[str, Any], start_time: str | None = None, end_time: str | None = None, **filters: Any) -> Found:
    options = SourceOptions(**{name: value if name == "bin_path" else str(value) for name, value in source.items()})
    query = Query(detail=True, **filters)
    with open_session(options) as session:
        jobs = list(filter(job_filter(query), finished_jobs(session, query, start_time, end_time)))
        return Found(jobs, session.reader.notes.warnings)
