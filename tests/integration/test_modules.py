"""What only a real run of Ansible shows of the modules: their packing, the oldest Python, and many runs at once."""

import os

import pytest

from harness import transcript
from harness.direct import CAPTURES, RECORDINGS
from harness.toy_torque import ToyTorque


@pytest.mark.parametrize("recording", ["torque-6.1.3", "openpbs-23.06.06", "gridengine-8.1.9", "slurm-24.11.5"])
def test_each_schedulers_code_is_packed_and_runs_on_the_oldest_python(oldest_ansible, python36, recording):
    node = {"ansible_connection": "local", "ansible_python_interpreter": str(python36)}
    replay = {"replay": str(RECORDINGS / recording)}
    tasks = [{"hpc.scheduler.hpc_diag": replay}, {"hpc.scheduler.job_info": {**replay, "why": True}}]
    diag, jobs = oldest_ansible.tasks(tasks, on=node)
    assert (diag["scheduler"]["type"], diag["errors"]) == (recording.partition("-")[0], {})
    assert any(job["why"] for job in jobs["jobs"])


def test_an_action_runs_the_schedulers_commands(ansible, tmp_path):
    options = transcript.install(CAPTURES / "torque/6.1.3/transcripts/drain.json", tmp_path)["options"]
    result = ansible.module("node_state", {**options, "scheduler": "torque", "bin_path": [str(tmp_path)]})
    assert result["changed_nodes"] == ["n3"]


def test_a_failed_import_of_pyslurm_is_explained_although_its_script_is_in_a_zip(
    oldest_ansible, python36, tmp_path, monkeypatch
):
    (tmp_path / "pyslurm").mkdir()
    (tmp_path / "pyslurm/__init__.py").write_text("import pyslurm.api")
    (tmp_path / "pyslurm/version.py").write_text('__version__ = "25.11.2"\n')
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    node = {"ansible_connection": "local", "ansible_python_interpreter": str(python36)}
    result = oldest_ansible.module("node_info", {"scheduler": "slurm", "backend": "pyslurm"}, on=node)
    assert result["kind"] == "config"
    assert "No module named 'pyslurm.api'" in result["msg"] and "This is pyslurm 25.11.2" in result["msg"]


def test_twenty_runs_at_once_agree(ansible, tmp_path):
    toy = ToyTorque(tmp_path / "toy", CAPTURES, {"n1": "bad dimm", "n2": None})
    task = {"hpc.scheduler.hpc_diag": {**toy.host()["facts_options"], "gather_subset": ["queues", "nodes", "!jobs"]}}
    play = {"hosts": "all", "gather_facts": False, "tasks": [task]}
    run = ansible.playbook([play], "--forks=20", hosts={f"host{number}": None for number in range(20)})
    results = [{**result, "collected_at": 0} for result in run.results()]
    assert results == [results[0]] * 20 and results[0]["nodes"]["total"] == 2
