"""Sections, caps and host names."""

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import NodeIndex
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Array, Job, JobLimit, Node, Use
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.jobs import JobTally
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import nodes_section
from harness.direct import RECORDINGS, facts_of, run_module

SLURM = RECORDINGS / "slurm-24.11.5"


@pytest.mark.parametrize(
    ("subset", "gathered"),
    [
        (["min"], "scheduler node"),
        (["!all"], "scheduler node"),
        (["!all", "!min", "diag"], "scheduler diag"),
        (["!config", "!diag"], "scheduler queues nodes jobs reservations node"),
        (["usage", "jobs", "!jobs"], "scheduler node usage"),
    ],
)
def test_gather_subset(subset, gathered):
    assert facts_of(replay=SLURM, gather_subset=subset)["gathered"] == gathered.split()


def test_a_mistyped_section_is_named():
    assert "Did you mean 'nodes'" in run_module("hpc_facts", replay=SLURM, gather_subset=["!noeds"])["msg"]


def test_queues_have_job_counts_unless_jobs_are_refused():
    assert facts_of(replay=SLURM, gather_subset=["queues"])["queues"]["gpu"]["jobs"]["total"] == 2
    assert facts_of(replay=SLURM, gather_subset=["!jobs"])["queues"]["gpu"]["jobs"] is None


def test_lists_are_capped_with_their_count_beside_them():
    facts = facts_of(replay=SLURM, max_items=2)
    for section, name, count in (
        ("nodes", "unavailable", 3),
        ("jobs", "pending_reasons", 7),
        ("diag", "rpcs_by_user", 3),
    ):
        assert (len(facts[section][name]), facts[section][f"{name}_count"]) == (2, count)


def test_hpc_diag_is_short_unless_asked():
    short, named = run_module("hpc_diag", replay=SLURM), run_module("hpc_diag", replay=SLURM, gather_subset=["config"])
    assert "config" not in short and "node" not in short and named["config"]["ClusterName"] == "lab"
    assert len(short["diag"]["rpcs_by_type"]) == 5 < short["diag"]["rpcs_by_type_count"]
    assert "slurm_dbd_queue" in short["health"]["passed"]


def test_names_that_fold_badly_do_not_grow_the_snapshot():
    nodes = [Node(f"ip-10-{n}-7", "down", cpus=Use(1, 0)) for n in range(5000)]
    (group,) = nodes_section(nodes, 20)["unavailable"]
    assert group["count"] == 5000 and len(group["hostlist"]) <= 2000
    assert len(hostlists.expand(nodes_section(nodes, 0)["hostlist"])) == 5000


def test_a_host_finds_its_node_by_short_or_full_name():
    index = NodeIndex(Node(name, "idle") for name in ("n1", "n10", "g1.a.org", "x.a.org", "x.b.org"))
    found = [index.find([name]) for name in ("n1.a.org", "G1", "g1.b.org", "x", "x.b.org", "n")]
    assert [node and node.name for node in found] == ["n1", "g1.a.org", None, None, "x.b.org", None]


def test_ages_problems_and_the_job_limit():
    jobs = [
        Job("1", "queued", "Q", ["a", "b"], task_count=10, since_at=100, limited=True, array=Array("1", "1-10")),
        Job("2", "queued", "Q", ["a"], since_at=700),
        Job("3", "exiting", "E", ["a"], ["n1"], since_at=500),
        Job("4", "completed", "C", ["a"]),
    ]
    tally = JobTally(jobs, 1000, 20)
    section = tally.section(JobLimit("max_jobs", 9, counts_tasks=False, counts_finished=False))
    assert (section["counts"]["total"], section["limit"]["used"], section["oldest_exiting_s"]) == (13, 3, 500)
    assert section["problems"]["stuck_exiting"] == {"count": 1, "ids": ["3"]}
    assert [tally.of_queue("a")[key] for key in ("oldest_queued_s", "oldest_runnable_s")] == [900, 300]
    assert tally.of_queue("b")["jobs"]["total"] == 10
