"""Recordings as people really save, edit and damage them."""

import json
import os
import shutil

import pytest

from harness.direct import RECORDINGS, facts_of, run_module

RECORDING = RECORDINGS / "slurm-24.11.5"
BY_HAND = ("sdiag.json", "sdiag.txt", "nodes.txt", "partitions.txt", "config.txt")
SAVED = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "hard spaces": lambda data: data.replace(b" ", "\xa0".encode()),
    "colours": lambda data: data.replace(b"State=", b"\x1b[01;31m\x1b[KState\x1b[m\x1b[K="),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "utf-16": lambda data: data.decode("utf-8", "replace").encode("utf-16"),
    "blank lines": lambda data: b"\n\n" + data + b"\n\n",
    "no last newline": lambda data: data.rstrip(b"\n"),
    "prompt": lambda data: b"[root@head ~]# scontrol show it\n" + data + b"[root@head ~]# ",
}


def fill(folder, change=lambda data: data, names=BY_HAND):
    folder.mkdir()
    for name in names:
        (folder / name).write_bytes(change((RECORDING / name).read_bytes()))
        os.utime(folder / name, (1800000000, 1800000000))
    return {"scheduler": "slurm", "replay": folder}


@pytest.mark.parametrize("how", SAVED)
def test_files_saved_by_hand_give_the_same_facts(tmp_path, how):
    assert facts_of(**fill(tmp_path / "saved", SAVED[how])) == facts_of(**fill(tmp_path / "clean"))


def test_a_hand_filled_folder_tells_only_what_its_files_can(tmp_path):
    result = run_module("hpc_diag", **fill(tmp_path / "r", names=["nodes.txt"]), policy={"skip": ["nodes_unavailable"]})
    assert (result["collected_at"], result["nodes"]["total"], result["jobs"]) == (1800000000, 8, None)
    assert (result["errors"]["jobs"]["kind"], result["health"]["status"]) == ("absent", "unknown")
    assert "jobs.txt" in run_module("job_info", scheduler="slurm", replay=tmp_path / "r")["msg"]


@pytest.mark.parametrize(
    ("name", "section"), [("nodes.txt", "nodes"), ("partitions.txt", "queues"), ("config.txt", "config")]
)
def test_a_hand_filled_file_that_is_cut_off_is_an_error(tmp_path, name, section):
    facts = facts_of(
        **fill(tmp_path / "r", lambda data: data[: len(data.rstrip()) - (2000 if section == "config" else 330)], [name])
    )
    assert facts[section] is None and "cut off" in facts["errors"][section]["message"]


def test_a_recording_that_lost_whole_lines_is_an_error(tmp_path):
    folder = shutil.copytree(RECORDING, tmp_path / "r")
    (folder / "jobs.txt").write_bytes(b"".join((folder / "jobs.txt").read_bytes().splitlines(True)[:5]))
    assert "cut off" in facts_of(replay=folder)["errors"]["jobs"]["message"]


def test_an_anonymised_recording_with_crlf_still_opens(tmp_path):
    folder = shutil.copytree(RECORDING, tmp_path / "r")
    for file in folder.iterdir():
        file.write_bytes(file.read_bytes().replace(b"alice", b"u1").replace(b"\n", b"\r\n"))
    assert facts_of(replay=folder)["jobs"] == facts_of(replay=RECORDING)["jobs"]


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("{", "not valid JSON"),
        ("[]", "not a manifest"),
        ("[" * 100000, "not valid JSON"),
        (json.dumps({"format": 2}), "Upgrade"),
    ],
    ids=["cut", "list", "deep", "newer"],
)
def test_a_bad_manifest_is_named(tmp_path, manifest, cause):
    (tmp_path / "recording.json").write_text(manifest)
    assert cause in run_module("hpc_facts", replay=tmp_path)["msg"]


def test_a_lone_surrogate_is_replaced(tmp_path):
    facts = facts_of(**fill(tmp_path / "r", lambda data: data.replace(b'"alice"', b'"a\\ud800"'), ["sdiag.json"]))
    assert "a\ufffd" in [row["user"] for row in facts["diag"]["rpcs_by_user"]]


def test_a_wrong_folder_is_named(tmp_path):
    assert "managed host" in run_module("hpc_facts", replay=tmp_path / "none")["msg"]
    assert "Set `scheduler`" in run_module("hpc_facts", replay=tmp_path)["msg"]
    assert "nodes.txt" in run_module("hpc_facts", replay=tmp_path, scheduler="slurm")["msg"]
    assert "not of torque" in run_module("hpc_facts", replay=RECORDING, scheduler="torque")["msg"]


@pytest.mark.parametrize(
    ("recording", "change"),
    [
        ("gridengine-8.1.9", lambda manifest: manifest["host"]["cell"].update(defaults=[[1]])),
        ("gridengine-8.1.9", lambda manifest: manifest["host"].update(accounting=[[]])),
        ("pyslurm-24.11", lambda manifest: manifest["host"].update(controllers=1.5)),
        ("torque-6.1.3", lambda manifest: manifest.update(collected_at=10**400)),
    ],
)
def test_a_manifest_that_was_edited_out_of_shape_is_refused(tmp_path, recording, change):
    file = shutil.copytree(RECORDINGS / recording, tmp_path / "copy") / "recording.json"
    manifest = json.loads(file.read_text())
    change(manifest)
    file.write_text(json.dumps(manifest))
    result = run_module("hpc_diag", replay=file.parent, gather_subset=["all"])
    assert result["failed"] and "`record` wrote" in result["msg"]
