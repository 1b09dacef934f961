"""Sections, caps and host names."""

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Node, Use
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.caps import capped_snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import nodes_section
from harness.direct import RECORDINGS, facts_of, run_module

SLURM = RECORDINGS / "slurm-24.11.5"


@pytest.mark.parametrize(
    ("subset", "gathered"),
    [
        (["min"], "scheduler node"),
        (["!all"], "scheduler node"),
        (["!all", "!min", "diag"], "scheduler diag"),
        (["!config", "!diag"], "scheduler queues nodes jobs reservations node blocking_limits"),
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
    (group,) = capped_snapshot({"nodes": nodes_section(nodes)}, 20)["nodes"]["unavailable"]
    assert group["count"] == 5000 and len(group["hostlist"]) <= 2000
    assert len(hostlists.expand(nodes_section(nodes)["hostlist"])) == 5000


def test_all_means_every_section_in_hpc_diag_too():
    result = run_module("hpc_diag", replay=SLURM, gather_subset="all, !usage")
    assert result["config"]["ClusterName"] == "lab" and "node" in result
