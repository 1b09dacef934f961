"""The collection as users get it: installed from an archive or from git, documented, and by its short name."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from harness.direct import CAPTURES, RECORDINGS
from harness.toy_torque import ToyTorque
from lab.sandbox import CHECKOUT

README = (CHECKOUT / "README.md").read_text()
RECORDING = CHECKOUT / "examples/troubled-cluster"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("delivery") / "clone"
    shutil.copytree(CHECKOUT, folder, ignore=shutil.ignore_patterns(".[a-z]*", "__pycache__", "captures", "recordings"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "All"]):
        subprocess.run(["git", *words], cwd=folder, check=True)
    return folder


def install(ansible, clone, home, origin):
    """Return the environment that the README's two lines give."""
    from_clone, short_names = re.findall(r"(?m)^.*~/\.ansible/.*", README)
    requirements = re.search(r"(?s)```yaml\n(collections:.*?)```", README)[1]
    (home / "requirements.yml").write_text(requirements.replace("/path/to/the/clone", str(clone)))
    commands = {
        "archive": f"ansible-galaxy collection build {clone}; ansible-galaxy collection install *.tar.gz",
        "git": "ansible-galaxy collection install -r requirements.yml",
        "clone": f"cd {clone}; tools/link-collection; {from_clone}",
    }
    script = f"({commands[origin]}) >&2; {short_names}; printenv ANSIBLE_LIBRARY"
    shell = {"PATH": f"{ansible.bin_directory}:{os.environ['PATH']}", "HOME": str(home), "LC_ALL": "C.UTF-8"}
    library = subprocess.check_output(["bash", "-ec", script], cwd=home, env=shell, text=True).strip()
    return {"HOME": str(home), "ANSIBLE_COLLECTIONS_PATH": f"{home}/.ansible/collections", "ANSIBLE_LIBRARY": library}


def test_the_readme_installs_a_clone_and_gives_the_short_name(ansible, clone, tmp_path):
    env = install(ansible, clone, tmp_path, "clone")
    diagnosis = ansible.module("hpc_diag", {"replay": str(RECORDING)}, env=env)
    assert diagnosis["msg"].startswith("CRITICAL: lab (slurm 24.11.5): 3 of 8 nodes are unavailable")
    shown = re.search(r"(?s)```text\n(.*?)```", README)[1].splitlines()
    assert diagnosis["verdict"][: len(shown)] == shown


@pytest.mark.parametrize(("origin", "core"), [("archive", "oldest_ansible"), ("git", "ansible")])
def test_modules_roles_and_templates_work_when_installed(request, clone, tmp_path, origin, core):
    ansible = request.getfixturevalue(core)
    python = request.getfixturevalue("python36") if core == "oldest_ansible" else sys.executable
    env = install(ansible, clone, tmp_path, origin)
    installed = tmp_path / ".ansible/collections/ansible_collections/hpc/scheduler"
    shipped = {"changelogs", "docs", "examples", "meta", "playbooks", "plugins", "roles"}
    assert {folder.name for folder in installed.iterdir() if folder.is_dir()} == shipped

    toy = ToyTorque(tmp_path / "toy", CAPTURES, {"n1": None})
    (tmp_path / "patch.yml").write_text("- ansible.builtin.ping:")
    recorded = {"replay": str(RECORDINGS / "slurm-24.11.5")}
    variables = {
        "rolling_maintenance_tasks": str(tmp_path / "patch.yml"),
        "health_check_report_dir": str(tmp_path),
        "health_check_fail_on": "never",
        "usage_report_dir": str(tmp_path),
        "usage_report_start_time": "50m",
    }
    tasks = [
        {"hpc.scheduler.job_info": {**recorded, "why": True}},
        {"hpc.scheduler.canary_job": "{{ facts_options }}", "check_mode": True},
        {"hpc.scheduler.host_info": {}},
        {"hpc.scheduler.hpc_diag": {"replay": str(RECORDINGS / "htcondor-23.9.6")}},
        {"hpc.scheduler.node_info": {**recorded, "fits": {"cpus": 1}, "brief": True}},
    ]
    plays = [
        {"hosts": "n1", "gather_facts": False, "tasks": tasks},
        {"hosts": "n1", "gather_facts": False, "roles": ["hpc.scheduler.rolling_maintenance"]},
        {"import_playbook": "hpc.scheduler.health_check", "vars": {"facts_options": recorded}},
        {"import_playbook": "hpc.scheduler.usage_report", "vars": {"facts_options": recorded}},
    ]
    host = toy.host("n1", python, hpc_query_host="n1")
    run = ansible.playbook(plays, "-v", "-e", json.dumps(variables), hosts={"n1": host}, env=env)
    assert run.returncode == 0, run
    explained, canary, host, pool, fitting = run.results()[:5]
    assert "host_disk" in str(host["health"]) and pool["scheduler"]["type"] == "htcondor" and fitting["lines"]
    assert any(job["why"] for job in explained["jobs"]) and canary["msg"] == "Would submit 1 test job."
    assert toy.log() == ["drain n1", "resume n1"]
    assert "{{ 6*7 }} bad" in (tmp_path / "lab.html").read_text()
    assert "<svg" in next(tmp_path.glob("usage-lab-*.html")).read_text()


def test_every_shipped_python_file_has_the_same_licence_header():
    files = [file for file in (CHECKOUT / "plugins").rglob("*.py") if file.stat().st_size]
    (header,) = {tuple(file.read_text().removeprefix("#!/usr/bin/python\n").splitlines()[:3]) for file in files}
    assert header[-1] == "# SPDX-License-Identifier: GPL-3.0-or-later"


@pytest.mark.parametrize(
    ("words", "complaint", "greeting"),
    [
        ([], None, "This host has no scheduler"),
        ([], "fetch_config: DNS SRV lookup failed", "This host's scheduler is not configured"),
        (["--recording"], "Unable to contact slurm controller", "Here is a recording"),
    ],
)
def test_the_demo_shows_the_recording_and_ends_with_the_verdict(ansible, clone, tmp_path, words, complaint, greeting):
    (clone / ".venv").unlink(missing_ok=True)
    (clone / ".venv").symlink_to(ansible.bin_directory.parent)  # spares the download
    for command in ("scontrol", "squeue") if complaint else ():
        (tmp_path / command).write_text(f"#!/bin/sh\necho '{command}: error: {complaint}' >&2; exit 1\n")
        (tmp_path / command).chmod(0o755)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    environment["PATH"] = f"{tmp_path}:{environment['PATH']}"
    output = subprocess.check_output([clone / "tools/demo", *words], env=environment, text=True)
    assert output.startswith(greeting)
    screen = output.partition("localhost | SUCCESS")[2].splitlines()
    assert len(screen) <= 40
    assert "PDU 2 tripped" in output and "scontrol update nodename=n3 state=resume" in output


def test_ansible_doc_documents_every_plugin_and_role(ansible):
    dump = ansible.command("ansible-doc", "--metadata-dump", "hpc.scheduler")
    documented = {
        kind: sorted(plugins) for kind, plugins in json.loads(dump.stdout)["all"].items() if kind != "keyword"
    }
    for kind, pattern in (
        ("module", "plugins/modules/*.py"),
        ("filter", "plugins/filter/*.yml"),
        ("role", "roles/*"),
    ):
        assert documented[kind] == sorted(f"hpc.scheduler.{path.stem}" for path in CHECKOUT.glob(pattern))
    assert documented["inventory"] == ["hpc.scheduler.cluster"]
