"""The tally of a job listing."""

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Array, Job, JobCensus, JobLimit
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.jobs import JobTally


def test_ages_problems_and_the_job_limit():
    jobs = [
        Job("1", "queued", "Q", ["a", "b"], task_count=10, since_at=100, limited=True, array=Array("1", "1-10")),
        Job("2", "queued", "Q", ["a"], since_at=700),
        Job("3", "exiting", "E", ["a"], ["n1"], since_at=500),
        Job("4", "completed", "C", ["a"]),
    ]
    tally = JobTally(jobs, 1000)
    section = tally.section(JobLimit("max_jobs", 9, tally.census().unfinished_submissions))
    assert (section["counts"]["total"], section["limit"]["used"], section["oldest_exiting_s"]) == (13, 3, 500)
    assert section["problems"]["stuck_exiting"] == {"count": 1, "ids": ["3"], "user": None, "reason": None}
    assert (tally.of_queue("a").oldest_queued_s, tally.of_queue("a").oldest_runnable_s) == (900, 300)
    assert tally.of_queue("b").counts["total"] == 10
    assert tally.census() == JobCensus(listed=13, unfinished=12, unfinished_submissions=3)
