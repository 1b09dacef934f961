"""The verdict that hpc_diag prints for people, and the commands in its advice."""

import json
import shutil

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._health.advice import Advisor
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import blank_snapshot
from harness.direct import RECORDINGS, run_module
from lab.sandbox import CHECKOUT

TROUBLED = CHECKOUT / "examples/troubled-cluster"


def test_the_verdict_is_printed_last():
    result = run_module("hpc_diag", replay=TROUBLED, gather_subset=["all"])
    assert max(set(result) - {"warnings"}) == "verdict"
    assert [line.split()[0] for line in result["verdict"][-3:]] == ["nodes", "jobs", "queues"]


@pytest.mark.parametrize("recording", [TROUBLED, *sorted(RECORDINGS.iterdir())], ids=lambda path: path.name)
def test_brief_fits_on_a_screen(recording):
    result = run_module("hpc_diag", replay=recording, brief=True, fail_on="warning")
    assert set(result) == {"msg", "verdict", "health", "changed", "failed", "warnings"}
    assert result["failed"] and len(json.dumps({**result, "warnings": []}, indent=4).splitlines()) <= 40


def test_a_dead_controller_is_one_line(tmp_path):
    folder = shutil.copytree(TROUBLED, tmp_path / "dead")
    (folder / "ping.txt").write_text("Slurmctld(primary) at head is DOWN\n")
    result = run_module("hpc_diag", replay=folder)
    text, unjudged = " ".join(" ".join(result["verdict"]).split()), len(result["health"]["findings"]) - 1
    assert unjudged > 20 and f"{unjudged} checks could not be judged" in text
    assert "1 finding," in text and "UNKNOWN" not in text and "`systemctl status slurmctld munge`" in text


@pytest.mark.parametrize(
    ("kind", "purpose", "names", "expected"),
    [
        ("slurm", "show_nodes", ["n[1-2]", "n3"], "scontrol show node 'n[1-3]'"),
        ("gridengine", "open_queue", ["all.q"], None),  # these facts don't show that it lifts no drain
        ("torque", "show_nodes", ["n[1-9]"], "pbsnodes n1 n2 n3 n4 n5"),
        ("openpbs", "open_queue", ["a b;$x", "c"], "qenable 'a b;$x' && qstart 'a b;$x'"),
        ("slurm", "release_jobs", ["--me"], None),
        ("slurm", "release_jobs", [], None),
        (None, "controller", [], None),
    ],
)
def test_commands_have_the_real_names_as_text(kind, purpose, names, expected):
    facts = blank_snapshot(0)
    facts["scheduler"]["type"] = kind
    assert Advisor(facts).command(purpose, names) == expected
