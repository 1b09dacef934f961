"""node_state and canary_job on transcripts of their runs on live clusters. Each command must be the same as then."""

import pytest

from harness import transcript
from harness.direct import run_module


@pytest.fixture
def rerun(pbs, tmp_path):
    def rerun(scheduler, name, **changed):
        data = transcript.install(pbs.path(scheduler, f"transcripts/{name}.json"), tmp_path)
        pbs.log_in(changed.pop("user", data["user"]), "head")
        return run_module(data["module"], scheduler=scheduler, bin_path=[str(tmp_path)], **data["options"] | changed)

    return rerun


@pytest.mark.parametrize(
    ("scheduler", "name", "command"),
    [
        ("torque", "drain", "pbsnodes -o -N patch n3"),
        ("torque", "resume_after_a_health_script", "pbsnodes -c -N '' n3"),
        ("openpbs", "drain_of_a_host_with_vnodes", "pbsnodes -o -C patch n3"),
    ],
)
def test_a_change_of_a_node(rerun, scheduler, name, command):
    result = rerun(scheduler, name)
    assert (result["failed"], result["changed_nodes"], result["commands"]) == (False, ["n3"], [command])


@pytest.mark.parametrize(
    ("scheduler", "name", "nodes"),
    [
        ("torque", "test_job_on_each_node", ["n1", "n2", "n3"]),
        ("openpbs", "test_job_without_history", ["n1", "n3[0]"]),
        ("openpbs", "test_job_with_history", ["n2"]),
    ],
)
def test_jobs_that_succeed(rerun, scheduler, name, nodes):
    assert [(job["node"], job["outcome"]) for job in rerun(scheduler, name)["jobs"]] == [(n, "success") for n in nodes]


def test_a_job_in_an_express_queue_waits_and_preempts_nothing(rerun, tmp_path):
    """On that cluster, the same job without `preempt_targets` suspended the job that held the node."""
    (job,) = rerun("openpbs", "test_job_in_an_express_queue", wait_timeout=2)["jobs"]
    assert (job["outcome"], job["behind_others"]) == ("not_started", True)
    assert ["qdel", job["id"]] in transcript.calls(tmp_path)


def test_a_hung_mom_is_named(rerun):
    (job,) = rerun("openpbs", "test_job_on_a_hung_mom", wait_timeout=2)["jobs"]
    assert (job["outcome"], job["behind_others"]) == ("not_started", False)
    assert "pbs_mom never took it" in job["message"] and "prolog" not in job["advice"]


def test_a_failed_start_is_not_blamed_on_the_command(rerun):
    (job,) = rerun("openpbs", "test_job_without_a_home")["jobs"]
    assert job["outcome"] == "failed" and "status -2" in job["message"]
    assert "home folder" in job["advice"] and "that node" not in job["advice"]
