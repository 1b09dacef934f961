"""The filters of the detail modules."""

import shutil

import pytest

from harness.direct import RECORDINGS, run_module

SLURM = RECORDINGS / "slurm-24.11.5"


@pytest.mark.parametrize(
    ("module", "filters", "selected"),
    [
        ("node_info", {"names": "n[1,3],g*"}, "g1 g2 n1 n3"),
        ("node_info", {"names": ["n1.example.org"]}, "n1"),
        ("node_info", {"states": ["drained", "down"], "queues": ["batch"]}, "n4"),
        ("queue_info", {"nodes": ["n6", "g1"]}, "gpu long"),
        ("queue_info", {"states": ["drained"]}, "batch long"),
        ("job_info", {"ids": ["7"]}, "7_1 7_2 7_[3-10%2]"),
        ("job_info", {"ids": ["7_5", "16+1"]}, "7_[3-10%2] 17"),
        ("job_info", {"ids": ["1", "2"]}, ""),
        ("job_info", {"nodes": ["n[2-3]"]}, "4 6"),
        ("job_info", {"users": ["b*"], "queues": ["debug"]}, "18"),
        ("job_info", {"names": ["*held"]}, "10 11"),
    ],
)
def test_filters(module, filters, selected):
    rows = run_module(module, replay=SLURM, **filters)[module.replace("_info", "s")]
    assert [row.get("id", row["name"]) for row in rows] == selected.split()


def test_a_limit_cuts_the_rows_but_not_the_counts():
    result = run_module("job_info", replay=SLURM, limit=2, fields=["id"])
    assert (result["jobs"], result["truncated"], result["counts"]["total"]) == ([{"id": "3"}, {"id": "4"}], True, 33)
    assert not run_module("job_info", replay=SLURM, limit=0)["truncated"]


@pytest.mark.parametrize("module", ["hpc_facts", "queue_info", "job_info"])
def test_a_job_state_that_is_not_known_is_warned_about(module, tmp_path):
    listing = shutil.copytree(SLURM, tmp_path / "recording") / "jobs.txt"
    listing.write_bytes(listing.read_bytes().replace(b"SUSPENDED", b"NEW_STATE"))
    assert run_module(module, replay=listing.parent)["warnings"] == [
        "Jobs in the state 'NEW_STATE' are counted as unknown."
    ]


def test_a_node_that_does_not_exist_is_warned_about():
    assert run_module("node_info", replay=SLURM, names=["n[6-8]"])["warnings"] == ["The scheduler has no node n[7-8]."]


@pytest.mark.parametrize(
    ("module", "options", "cause"),
    [
        ("job_info", {"queues": ["bacth"]}, "Did you mean 'batch'"),
        ("queue_info", {"names": ["gpus"]}, "Did you mean 'gpu'"),
        ("job_info", {"fields": ["usr"]}, "Did you mean 'user'"),
        ("job_info", {"limit": -1}, "`limit`"),
        ("job_info", {"users": [""]}, "empty value"),
        ("job_info", {"parallel_environments": ["mpi"]}, "not on slurm"),
        ("node_info", {"names": ["n[1-"]}, "brackets"),
        ("node_info", {"timeout": 0}, "`timeout`"),
        ("scheduler_wait", {"nodes": ["n1"]}, "goes with"),
        ("scheduler_wait", {"nodes": [], "empty": True}, "names no node"),
        ("scheduler_wait", {"nodes": ["-n1"], "empty": True}, "no node -n1"),
        ("scheduler_wait", {"job_ids": ["1"], "job_states": ["running"]}, "never"),
    ],
)
def test_bad_options_are_named(module, options, cause):
    result = run_module(module, replay=SLURM, **options)
    assert result["failed"] and cause in result["msg"]


@pytest.mark.parametrize("recording", sorted(path.name for path in RECORDINGS.iterdir()))
def test_a_wait_for_empty_nodes_sees_the_running_jobs(recording):
    replay = RECORDINGS / recording
    job = run_module("job_info", replay=replay, states=["running"])["jobs"][0]
    nodes = run_module("scheduler_wait", replay=replay, nodes=job["nodes"][:1], empty=True)
    assert nodes["failed"] and nodes["waiting_for"] == [f"{job['nodes'][0]}: has jobs"]
    assert run_module("scheduler_wait", replay=replay, job_ids=[job["id"]], job_states=["running"])["satisfied"]
    assert not run_module("scheduler_wait", replay=replay, job_ids=[job["id"]], check_mode=True)["satisfied"]


@pytest.mark.parametrize(
    ("module", "option", "typed", "clean"),
    [
        ("job_info", "users", "alice, bob", ["alice", "bob"]),
        ("job_info", "ids", "3, 7_[3,4]\n", ["3", "7_3"]),
        ("job_info", "ids", "Submitted batch job 3 on cluster lab\n", ["3"]),
        ("job_info", "ids", [3], ["3"]),
        ("job_info", "queues", "batch, gpu,", ["batch", "gpu"]),
        ("job_info", "nodes", "N1", ["n1"]),
        ("job_info", "fields", "id, user", ["id", "user"]),
        ("node_info", "names", "N1, G[1-2]", ["n1", "g1", "g2"]),
        ("queue_info", "names", " batch , gpu", ["batch", "gpu"]),
    ],
)
def test_options_as_people_type_them(module, option, typed, clean):
    result = run_module(module, replay=SLURM, **{option: typed})
    assert result == run_module(module, replay=SLURM, **{option: clean}) and result[module.replace("_info", "s")]


@pytest.mark.parametrize("module", ["job_info", "scheduler_wait"])
@pytest.mark.parametrize(
    "text", ["", " ", "job7", "7_[3", "sbatch: error: Batch job submission failed", "7_x", "-1", "1.5.2"]
)
def test_text_that_is_no_job_id_is_an_error(module, text):
    result = run_module(module, replay=SLURM, **{"ids" if module == "job_info" else "job_ids": [text]})
    assert result["failed"] and "job id" in result["msg"]


def test_a_wait_tells_each_outcome_and_warns_of_a_job_that_was_never_seen():
    result = run_module("scheduler_wait", replay=SLURM, job_ids=["1", "2", "999"])
    assert [list(job.values()) for job in result["jobs"]] == [
        ["1", "completed", "success", 0],
        ["2", "completed", "failed", 3],
        ["999", "completed", None, None],
    ]
    assert result["warnings"] == [
        "The scheduler does not know job 999, and accounting can't tell. It is taken as completed."
    ]
