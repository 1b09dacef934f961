"""Real accounting logs of jobs that died in each way."""

import shutil

import pytest

from harness.direct import CAPTURES, run_module

DEATHS = {
    "openpbs/23.06.06": {
        "walltime": ("time_limit", "time limit of 5 s"),
        "memory": ("out_of_memory", "used up to 299 MiB and asked for 50 MiB"),
        "qdel": ("cancelled", "by alice"),
        "nodefail": ("node_failure", "node n2 failed"),
        "nodefail_rerun": ("exit_status", "Before that it ran on n2"),
        "sisterfail": ("signal", "lost one of the job's other nodes"),
    },
    "torque/6.1.3": {
        "walltime": ("time_limit", "time limit of 5 s"),
        "memory": ("out_of_memory", "used up to 303 MiB and asked for 50 MiB"),
        "memory1": ("exit_status", "status 1"),
        "vmem": ("out_of_memory", "asked for 200 MiB"),
        "qdel": ("cancelled", "by alice"),
        "nodefail": ("exit_status", "its node was lost and came back"),
    },
}


@pytest.mark.parametrize("release", DEATHS)
def test_each_death_is_explained(release, tmp_path):
    shutil.copy(CAPTURES / release / "actions/finished-accounting.txt", tmp_path / "accounting")
    window = {"source": "accounting", "start_time": "2026-12-01", "end_time": "2030-01-01"}
    jobs = run_module("job_info", replay=tmp_path, scheduler=release.partition("/")[0], why=True, **window)["jobs"]
    assert {job["name"] for job in jobs} == set(DEATHS[release])
    for job in jobs:
        cause, words = DEATHS[release][job["name"]]
        assert job["why"]["cause"] == cause and words in job["why"]["summary"], job["why"]
