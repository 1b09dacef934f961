"""The collection as users get it: installed from an archive or from git, documented, and by its short name."""

import json
import os
import re
import shutil
import subprocess
import tarfile

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._health.catalogue import every_check
from lab.sandbox import CHECKOUT

RECORDING = CHECKOUT / "examples/troubled-cluster"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("delivery") / "clone"
    shutil.copytree(CHECKOUT, folder, ignore=shutil.ignore_patterns(".[a-z]*", "__pycache__", "captures", "recordings"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "All"]):
        subprocess.run(["git", *words], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("origin", ["archive", "git", "clone"])
def test_an_installed_collection_works_outside_the_checkout(ansible, clone, tmp_path, origin):
    env = {"HOME": str(tmp_path), "ANSIBLE_COLLECTIONS_PATH": str(tmp_path / ".ansible/collections")}
    env["ANSIBLE_LIBRARY"] = str(
        tmp_path / ".ansible/plugins/modules"
    )  # Ansible's default, which the fixture overrides
    source = f"git+file://{clone}"
    if origin == "archive":
        ansible.command("ansible-galaxy", "collection", "build", str(clone), "--output-path", str(tmp_path), env=env)
        (archive,) = tmp_path.glob("*.tar.gz")
        source = str(archive)
        with tarfile.open(archive) as packed:
            top = {name.partition("/")[0] for name in packed.getnames()}
        assert top - {"MANIFEST.json", "FILES.json", "README.md", "CHANGELOG.md", "LICENSE"} == {
            *("docs", "examples", "meta", "playbooks", "plugins", "roles")
        }
    install, link = re.findall(r"(?m)^.*~/\.ansible/.*", (CHECKOUT / "README.md").read_text())
    shell = {"PATH": f"{ansible.bin_directory}:{os.environ['PATH']}", "HOME": str(tmp_path), "LC_ALL": "C.UTF-8"}
    if origin == "clone":
        subprocess.run(["sh", "-ec", f"tools/link-collection; {install}"], cwd=clone, env=shell, check=True)
    else:
        installed = ansible.command("ansible-galaxy", "collection", "install", source, env=env)
        assert installed.returncode == 0, installed
    subprocess.run(["sh", "-c", link], env=shell, check=True)

    diagnosis = ansible.module("hpc_diag", {"replay": str(RECORDING)}, env=env)
    assert diagnosis["msg"].startswith("CRITICAL: lab (slurm 24.11.5): 3 of 8 nodes are unavailable")
    variables = json.dumps({"facts_options": {"replay": str(RECORDING)}})
    gate = ansible.playbook("hpc.scheduler.health_check", "-e", variables, env=env)
    assert gate.results()[-1]["msg"].startswith("CRITICAL: 3 of 8 nodes")
    assert str(CHECKOUT / "roles") not in gate.stdout


def test_the_demo_falls_back_on_the_recording_and_ends_with_the_verdict(ansible, clone):
    (clone / ".venv").symlink_to(ansible.bin_directory.parent)  # spares the download
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    output = subprocess.check_output([clone / "tools/demo"], env=environment, text=True)
    assert output.startswith("This host has no scheduler")
    screen = output.partition("localhost | SUCCESS")[2].splitlines()
    assert len(screen) <= 40
    assert "PDU 2 tripped" in output and "scontrol update nodename='n[3-5]' state=resume" in output


def test_ansible_doc_documents_every_plugin_and_role(ansible):
    dump = ansible.command("ansible-doc", "--metadata-dump", "hpc.scheduler")
    documented = {
        kind: sorted(plugins) for kind, plugins in json.loads(dump.stdout)["all"].items() if kind != "keyword"
    }
    for kind, pattern in (("module", "plugins/modules/*.py"), ("filter", "plugins/filter/*.yml"), ("role", "roles/*")):
        assert documented[kind] == sorted(f"hpc.scheduler.{path.stem}" for path in CHECKOUT.glob(pattern))
    assert documented["inventory"] == ["hpc.scheduler.cluster"]


def test_the_manual_lists_each_check_with_its_defaults():
    rows = dict(
        re.findall(r"(?m)^\| `(\w+)` \|(.*)", (CHECKOUT / "docs/checks.md").read_text().partition("## The policy")[0])
    )
    assert set(rows) == set(every_check())
    for name, check in every_check().items():
        for key, limit in check.limits.items():
            assert limit is None or re.search(rf"`{key}` [^|;]*?\b{limit}\b", rows[name]), (name, key)
