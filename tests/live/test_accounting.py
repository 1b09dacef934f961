"""Finished jobs and usage from accounting equal what the scheduler itself says."""

import pytest

from harness.direct import run_module
from harness.history import find

SAME = (
    *("state", "native_state", "name", "user", "account", "task_count", "submitted_at", "started_at", "ended_at"),
    *("outcome", "exit_status", "usage"),
)


@pytest.fixture
def reach(monkeypatch):
    """Let this process run a lab's commands, which is far quicker than Ansible."""

    def use(lab):
        for name, value in lab.host_environment().items():
            monkeypatch.setenv(name, value)
        return {"scheduler": lab.scheduler}

    return use


def sql(lab, statements):
    return lab.run("mariadb", "--skip-ssl", "-N", "slurm_acct_db", "-e", statements)


def test_slurms_finished_jobs_are_those_of_the_listing(new_slurm, suite, reach, tmp_path):
    lab = new_slurm(suite)
    source, jobs = reach(lab), lab.jobs
    lab.submit("a|b\nc", "--array=1-2", "-t5", "-A", "chem", user="bob", command="exit $((SLURM_ARRAY_TASK_ID - 1))")
    lab.submit("parts", "-n1", ":", "-n1", "-p", "gpu", "--gres=gpu:1", command="kill -TERM $$")
    lab.submit("lost node", "-p", "long", "-w", "n5", "--no-requeue")
    lab.submit("requeued", "-p", "long", "-w", "n5")
    lab.run("scancel", lab.submit("held", "--hold"), lab.submit("range", "--array=1-4,9", "--begin=now+1day"))
    for name, state in (("lost node", "RUNNING"), ("requeued", "RUNNING"), ("parts", "FAILED"), ("a|b\nc", "FAILED")):
        lab.wait_for_job(name, state)
    lab.run("scontrol", "update", "nodename=n5", "state=down", "reason=lost")
    lab.wait_for_job("requeued", "PENDING")
    lab.wait_for(lambda: lab.run("sacct", "-aXDn", "-o", "State").split().count("NODE_FAIL") == 2, "accounting")
    lab.wait_for(lambda: not lab.run("squeue", "-h", "-t", "R,CG"), "the jobs to end")
    listed = {job["id"]: job for job in run_module("job_info", states="completed", **source)["jobs"]}
    lab.daemons["slurmctld"].kill()

    found = find({**source, "record": tmp_path / "window"})
    by_name = {job.name: job for job in found.jobs}
    assert sorted(job.id for job in found.jobs) == sorted(listed) and "requeued" not in by_name
    for job in found.jobs:
        if job.nodes and job.name != "lost node":  # the controller forgets the nodes that a job has lost
            assert {key: getattr(job, key) for key in SAME} == {key: listed[job.id][key] for key in SAME}
    assert (by_name["range"].task_count, by_name["held"].started_at, by_name["held"].qos) == (5, None, "normal")
    assert find({"replay": tmp_path / "window"}) == found
    assert find({"replay": tmp_path / "window"}, users=["bob"]) == find(
        source, users=["bob", "gone"], accounts=["chem"]
    )

    array = jobs["a|b\nc"]
    ids = [f"{array}_2", f"{jobs['parts']}+1", jobs["requeued"], "77777777777"]
    by_id = find({**source, "record": tmp_path / "ids"}, ids=ids)
    assert sorted((job.name, job.gpus) for job in by_id.jobs) == [("a|b\nc", 0), ("parts", 1)] and not by_id.warnings
    assert find({"replay": tmp_path / "ids"}, ids=ids) == by_id

    earlier = ", ".join(f"time_{name} = time_{name} - 864000" for name in ("submit", "eligible", "start", "end"))
    sql(lab, f"update lab_job_table set id_job = {jobs['held']}, {earlier} where id_job = {jobs['lost node']}")
    reused = find(source, ids=[jobs["held"]])
    assert [job.name for job in reused.jobs] == ["held"] and "Earlier jobs" in reused.warnings[0]
    assert [job.name for job in find(source, "11d", ids=[jobs["held"]]).jobs] == ["held", "lost node"]
