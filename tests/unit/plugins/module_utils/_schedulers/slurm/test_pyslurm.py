"""What real pyslurm returned on 24.11 and 25.11, beside what the commands said on the same cluster."""

from __future__ import annotations

import json
import re
import shutil

import pytest

from harness import backends
from harness.backends import replayed
from harness.direct import RECORDINGS, run_module


@pytest.fixture(params=["24.11", "25.11"])
def recording(request):
    return RECORDINGS / f"pyslurm-{request.param}"


@pytest.fixture
def copy(recording, tmp_path):
    return shutil.copytree(recording, tmp_path / recording.name)


def replace(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


@pytest.mark.parametrize("compare", backends.COMPARISONS)
def test_both_backends_give_the(compare, recording):
    compare(recording.with_name(f"{recording.name}-cli"), recording)


def test_text_that_is_not_utf8_is_kept_with_replacements(recording):
    jobs = replayed("job_info", recording, names=["bad*"])["jobs"]
    (node,) = replayed("node_info", recording, names=["n4"])["nodes"]
    assert [job["name"] for job in jobs] == ["bad\ufffd\ufffdbytes"]
    assert (node["state"], node["reason"]) == ("drained", "{{ 6*7 }} bad\ufffd\ufffdbytes")


def test_an_exit_code_that_pyslurm_has_cut_is_not_passed_off_as_the_status(recording):
    jobs = replayed("job_info", recording, names=["from_zero"], states=["completed"])["jobs"]
    told = [(job["array"]["tasks"], job["exit_status"], job["native"]["exit_code_mod_128"]) for job in jobs]
    assert told == [("0", None, 137 - 128), ("1", None, 137 - 128)]


def test_the_recorded_backfill_ran_out_of_time_under_that_name(recording):
    exits = replayed("hpc_diag", recording)["diag"]["bf_exit"]
    assert exits["bf_max_time"] > exits["state_changed"]


def test_a_controller_of_another_release_is_named_with_pyslurm(copy):
    version = json.loads((copy / "config.jsonl").read_text().splitlines()[1])["version"]
    replace(copy / "config.jsonl", f'"version":"{version}"', '"version":"26.05.5"')
    result = run_module("node_info", replay=copy)
    assert result["kind"] == "config"
    assert f"pyslurm {version[:5]}." in result["msg"]
    assert "the controller, which runs Slurm 26.05.5" in result["msg"]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [("\nend\n", "\n", "is cut off"), ('"state":', '"status":', "can't be read"), ('{"id":', '{"id"', "can't be read")],
)
def test_a_damaged_listing_is_an_error_and_not_fewer_jobs(copy, old, new, complaint):
    replace(copy / "jobs.jsonl", old, new)
    facts = replayed("hpc_diag", copy)
    assert facts["jobs"] is None
    assert complaint in facts["errors"]["jobs"]["message"]
    assert facts["nodes"]["total"] == 8


@pytest.mark.parametrize(
    ("file", "attribute", "value", "section"),
    [
        ("ping.jsonl", "index", "[]", "scheduler"),
        ("nodes.jsonl", "cpu_load", "1e999", "nodes"),
        ("nodes.jsonl", "total_cpus", '"8"', "nodes"),
        ("diag.jsonl", "time", "[]", "diag"),
        ("jobs.jsonl", "partition", "7", "jobs"),
    ],
)
def test_an_attribute_of_another_type_is_an_error(copy, file, attribute, value, section):
    rows = copy / file
    rows.write_text(re.sub(f'"{attribute}":[^,}}]+', f'"{attribute}":{value}', rows.read_text()))
    assert "can't be read" in replayed("hpc_diag", copy)["errors"][section]["message"]


def test_a_window_beyond_the_recording_is_refused(recording):
    assert "covers only" in run_module("usage_info", replay=recording, start_time="2h")["msg"]


def test_a_recording_holds_neither_the_script_nor_the_interpreter(recording):
    manifest = (recording / "recording.json").read_text()
    assert {call["command"][0] for call in json.loads(manifest)["calls"]} == {"pyslurm"}
    assert "import " not in manifest
    assert "python" not in manifest
