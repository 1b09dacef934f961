"""Jobs really die in each way that the labs allow, and nodes really fail."""

import time

import pytest

from harness.drill import inside
from lab import dying_scenario
from lab.gridengine import GridEngineLab
from lab.roots import REST_SUITES
from lab.slurm import SlurmLab


@pytest.fixture(scope="module")
def dying_slurm(suite):
    with SlurmLab(suite, rest=suite in REST_SUITES, extra_config=dying_scenario.SLURM_CONFIG) as lab:
        dying_scenario.on_slurm(lab)
        yield lab


@pytest.fixture(scope="module")
def dying_cell():
    with GridEngineLab() as lab:
        dying_scenario.on_gridengine(lab)
        yield lab


def backends(lab):
    rest = {"backend": "rest", "rest_url": lab.rest_url}
    return [{}, {**rest, "rest_token": lab.token()}] if lab.rest else [{}]


def answer(lab, module, **options):
    result = inside(lab, module, host="head", **options)
    assert not result.get("failed"), result["msg"]
    return result


def assert_explained(lab, expected, **options):
    jobs = answer(lab, "job_info", ids=[lab.jobs[name] for name in expected], why=True, **options)["jobs"]
    found = {job["name"]: job["why"] for job in jobs}
    assert {name: why["cause"] for name, why in found.items()} == {name: cause for name, (cause, _) in expected.items()}
    assert {name: why["summary"] for name, why in found.items() if expected[name][1] not in why["summary"]} == {}
    return found


@pytest.mark.parametrize("source", ["controller", "accounting"])
def test_each_death_on_slurm_is_explained(dying_slurm, source):
    expected = {
        "exits": ("exit_status", "status 3"),
        "segfaults": ("signal", "SIGSEGV"),
        "greedy": ("out_of_memory", "asked for 50 MiB"),
        "slow": ("time_limit", "time limit of 60 s"),
        "unwanted": ("cancelled", "by root"),
        "regretted": ("cancelled", "by alice"),
        "preempted": ("preempted", "preempted"),
        "lost": ("node_failure", "node n2 failed (PDU tripped)"),
        "homeless": ("launch_failure", "could not be started"),
        "survivor": ("exit_status", "on n3 until a node failed"),
    }
    for options in backends(dying_slurm):
        found = assert_explained(dying_slurm, expected, source=source, **options)
        assert found["greedy"]["peak_memory_bytes"] > found["greedy"]["requested_memory_bytes"] == 50 << 20
        assert found["lost"]["hostlist"] == "n2"
        assert [run["hostlist"] for run in found["survivor"]["earlier_runs"]] == ["n3"]


def test_ids_find_a_job_wherever_it_is(dying_slurm):
    ids = [dying_slurm.jobs[name] for name in ("exits", "runs", "later")]
    result = answer(dying_slurm, "job_info", ids=[*ids, "99999"], why=True)
    assert [job["why"] and job["why"]["cause"] for job in result["jobs"]] == ["exit_status", None, "begin_time"]
    assert " UTC" in result["jobs"][2]["why"]["summary"]
    assert "Found no job 99999." in str(result["warnings"])


def test_outcomes_choose_finished_jobs(dying_slurm):
    jobs = answer(dying_slurm, "job_info", source="accounting", outcomes=["timeout"])["jobs"]
    assert [job["name"] for job in jobs] == ["slow"]


def test_a_nodes_history_has_its_outages_and_only_the_jobs_that_it_lost(dying_slurm):
    history = {node["name"]: node["history"] for node in answer(dying_slurm, "node_info", history=True)["nodes"]}
    told = {
        name: [(each["reason"], each["by"], each["end_at"] is None) for each in own["outages"]]
        for name, own in history.items()
    }
    assert {name: own for name, own in told.items() if own} == {
        "n2": [("PDU tripped", "root", True)],  # a reservation has split its rows
        "n3": [("bad | cable", "root", False), ("fan", "root", False)],
    }
    assert {name: own["lost_jobs"] for name, own in history.items() if own["lost_jobs"]} == {"n2": 1, "n3": 1}
    assert abs(history["n2"]["out_s"] - (time.time() - history["n2"]["outages"][0]["start_at"])) < 30
    lines = answer(dying_slurm, "node_info", history=True, brief=True)["lines"]
    assert [line.split()[:2] for line in lines] == [["NODES", "OUTAGES"], ["n3", "2"], ["n2", "1"]]
    for options in backends(dying_slurm)[1:]:
        result = answer(dying_slurm, "node_info", history=True, names=["n2"], **options)
        assert result["nodes"][0]["history"] == {"outages": None, "out_s": None, "lost_jobs": 1}
        assert "backend: cli" in str(result["warnings"])


def test_fits_names_the_nodes_on_which_slurm_would_start_the_job_now(dying_slurm):
    def fitting(options, **wanted):
        return {node["name"] for node in answer(dying_slurm, "node_info", fits=wanted, **options)["nodes"]}

    for options in backends(dying_slurm):
        assert fitting(options, gpus=1, time="1h") == {"g1", "g2"}
        assert fitting(options, gpus=64) == fitting(options, memory="9T") == set()
        assert "n1" in fitting(options, cpus=1, time="10m") - fitting(options, cpus=8, time="10m")
        assert fitting(options, time="10m") - fitting(options, time="3h") >= {"n4"}  # which is reserved in two hours
        assert "n2" not in fitting(options, time="10m")


def test_gpus_have_a_capacity_and_filters_choose_what_counts(dying_slurm):
    window = {"start_time": "10m", "clip": True}
    usage = answer(dying_slurm, "usage_info", **window)
    capacity, held = usage["capacity"], usage["total"]["raw"]["gpu_seconds"]
    assert held > 0 and capacity["gpu_seconds"] == 6 * 600 == capacity["idle_gpu_seconds"] + held
    own = answer(dying_slurm, "usage_info", queues=["gpu"], users=["bob"], **window)
    assert (own["total"]["jobs"], own["total"]["raw"]["gpu_seconds"], own["cluster"]) == (1, held, "lab")
    assert own["capacity"]["slot_seconds"] < capacity["slot_seconds"] and own["capacity"]["idle_gpu_seconds"] is None


@pytest.mark.parametrize("source", ["controller", "accounting"])
def test_each_death_on_gridengine_is_explained(dying_cell, source):
    expected = {
        "exits": ("exit_status", "status 3"),
        "segfaults": ("signal", "SIGSEGV"),
        "greedy": ("out_of_memory", "asked for 100 MiB"),
        "slow": ("time_limit", "time limit of 2 s"),
        "unwanted": ("signal", "deleted with qdel"),
        "homeless": ("launch_failure", "working directory"),
        "lost": ("node_failure", "node node2 failed"),
        "survivor": ("exit_status", "Before that it ran on node3"),
    }
    assert_explained(dying_cell, expected, source=source)


def test_gridengine_counts_lost_jobs_and_says_that_it_keeps_no_outages(dying_cell):
    result = answer(dying_cell, "node_info", history=True)
    assert [node["history"]["lost_jobs"] for node in result["nodes"]] == [0, 1, 0, 0]
    assert result["nodes"][1]["history"]["outages"] is None and "no such record" in str(result["warnings"])
