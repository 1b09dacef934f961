"""Mutated recordings give a sane result or a message, never a traceback. `--hypothesis-profile=long` runs far more."""

import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    AVAILABLE_STATES,
    NEEDS_A_PERSON_STATES,
    NODE_STATES,
    PENDING_STATES,
)
from harness.direct import CAPTURES, RECORDINGS, run_module

SPLINTERS = (
    *(b"", b"\n", b"\n\n", b" ", b"\t", b"=", b":", b",", b"-", b"[", b"]", b"(", b"/", b"+", b"*", b"%", b"@", b"."),
    *(b"<", b">", b"&", b'"', b"\\", b"{", b"\x00", b"\xff", b"0", b"-1", b"nan", b"inf", b"1e999", b"9" * 30),
    *(b"9" * 5000, b"null", b"[]", b"{}", b"true", b"1.5", b"(null)", "²".encode(), "٣".encode(), b"\\ud800"),
)
CALLS = (
    ("hpc_diag", {"gather_subset": ["all"]}),
    ("node_info", {}),
    ("queue_info", {"instances": True}),
    ("job_info", {"states": ["queued", "held", "running", "suspended", "completed", "unknown"]}),
    ("usage_info", {"group_by": ["node", "user"], "start_time": "50m"}),
)
BY_HAND = {
    "slurm/26.05.5": {"nodes.txt": "scontrol_node_o.txt"},
    "gridengine/8.1.9": {"qstat.xml": "qstat_full.xml", "queues.xml": "qstat_gc.xml", "accounting": "accounting.txt"},
    "torque/6.1.3": {"server.txt": "qstat_Bf.txt", "jobs.txt": "qstat_f.txt", "nodes.txt": "pbsnodes_a.txt"},
    "openpbs/23.06.06": {"server.txt": "qstat_Bf.txt", "queues.txt": "qstat_Qf.txt", "jobs.txt": "qstat_f.txt"},
}
_TOKEN = re.compile(rb"[\w.]+|.", re.DOTALL)


def mutated(data, random):
    tokens = _TOKEN.findall(data) or [b""]
    for _ in range(random.choice((1, 1, 3, 10, 40))):
        at = random.randrange(len(tokens))
        kind = random.random()
        if kind < 0.75:
            tokens[at] = random.choice(SPLINTERS)
        elif kind < 0.9:
            tokens[at] = random.choice(tokens)
        elif kind < 0.97:
            tokens[at : at + random.randrange(1, 60)] = [b""]
        else:
            del tokens[at + 1 :]
    return b"".join(tokens)


def sane_counts(counts):
    assert min(counts.values()) >= 0 and sum(counts.values()) == 2 * counts["total"]


def sane_snapshot(result):
    lost = [name for name in result["gathered"] if result[name] is None and name != "node"]
    assert set(lost) <= set(result["errors"])
    assert not (lost and result["health"]["status"] == "ok")
    if result["nodes"]:
        by_state = result["nodes"]["by_state"]
        assert sum(by_state.values()) == result["nodes"]["total"]
        assert sum(row["count"] for row in result["nodes"]["unavailable"]) <= sum(
            map(by_state.get, NEEDS_A_PERSON_STATES)
        )
    if result["jobs"]:
        counts = result["jobs"]["counts"]
        sane_counts(counts)
        assert sum(row["count"] for row in result["jobs"]["pending_reasons"]) <= sum(map(counts.get, PENDING_STATES))
        answering = (queue for queue in (result["queues"] or {}).values() if not queue["native"].get("error"))
        assert all(queue["jobs"]["total"] <= counts["total"] for queue in answering)


def sane_nodes(result):
    assert all(node["state"] in NODE_STATES for node in result["nodes"])
    assert all(node["available"] == (node["state"] in AVAILABLE_STATES) for node in result["nodes"])


def sane_queues(result):
    for queue in result["queues"]:
        assert all(instance["queue"] == queue["name"] for instance in queue["instances"])
        if queue["jobs"]:
            sane_counts(queue["jobs"])


def sane_jobs(result):
    sane_counts(result["counts"])
    assert sum(job["task_count"] for job in result["jobs"]) == result["counts"]["total"]


def sane_usage(result):
    total = result["total"]
    assert 0 <= total["failed_jobs"] <= total["jobs"] <= sum(group["jobs"] for group in result["groups"])
    by_group = sum(group["raw"]["slot_seconds"] or 0 for group in result["groups"])
    assert by_group == pytest.approx(total["raw"]["slot_seconds"] or 0, abs=0.01, rel=1e-6)


SANITY = {
    "hpc_diag": sane_snapshot,
    "node_info": sane_nodes,
    "queue_info": sane_queues,
    "job_info": sane_jobs,
    "usage_info": sane_usage,
}


def damage_and_read(folder, random, **options):
    files = sorted(folder.iterdir())
    for file in random.sample(files, min(len(files), random.choice((1, 1, 3)))):
        file.write_bytes(mutated(file.read_bytes(), random))
    for module, arguments in CALLS:
        result = run_module(module, replay=folder, **arguments, **options)
        if result["failed"]:
            assert len(result["msg"].split()) > 3
        else:
            SANITY[module](result)


@pytest.mark.parametrize("recording", sorted(RECORDINGS.iterdir()), ids=lambda path: path.name)
@settings(max_examples=settings().max_examples // 3)
@given(random=st.randoms(use_true_random=True))
def test_no_mutation_of_a_recording_raises(recording, random):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(recording, Path(scratch, "recording"))
        manifest = json.loads((folder / "recording.json").read_text())
        for call in manifest["calls"]:  # else lost lines would be caught before any parser sees them
            call["lines"] = 0
        (folder / "recording.json").write_text(json.dumps(manifest))
        damage_and_read(folder, random)


@pytest.mark.parametrize("capture", BY_HAND)
@settings(max_examples=settings().max_examples // 3)
@given(random=st.randoms(use_true_random=True))
def test_no_mutation_of_files_saved_by_hand_raises(capture, random):
    with tempfile.TemporaryDirectory() as scratch:
        for name, source in BY_HAND[capture].items():
            shutil.copyfile(CAPTURES / capture / source, Path(scratch, name))
        damage_and_read(Path(scratch), random, scheduler=capture.partition("/")[0])
