"""The manual's CI example, the roles and the inventory through real Ansible, on a host without Slurm."""

import json
import re
import shlex
import sys

import pytest
import yaml

from harness.web import CLIENT_ENVIRONMENT, TOKEN_HEADER, WebServer, from_captures, unsigned_token
from lab.sandbox import CHECKOUT

MANUAL = (CHECKOUT / "docs/slurmrestd.md").read_text()
TOKEN = unsigned_token()


@pytest.fixture
def server(monkeypatch):
    for name, value in CLIENT_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with WebServer(from_captures("26.05.5")) as started:
        yield started
        assert {headers.get(TOKEN_HEADER) for _path, headers in started.requests} == {TOKEN}


def test_the_ci_example_needs_only_an_address_and_a_token(ansible, server):
    (job,) = (yaml.safe_load(text) for text in re.findall(r"(?s)```yaml\n(.*?)```", MANUAL) if "script:" in text)
    env = {"SLURMRESTD_URL": server.url, "SLURM_JWT": TOKEN, "ANSIBLE_PYTHON_INTERPRETER": sys.executable}
    run = ansible.command(*shlex.split(job["cluster-health"]["script"][-1]), env=env)
    assert run.returncode == 2 and run.results()[-1]["msg"].startswith("CRITICAL: nodes_unavailable"), run
    (report,) = ansible.scratch.glob(f"*/{job['cluster-health']['artifacts']['reports']['junit']}")
    assert "3 of 8 nodes" in report.read_text()


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_the_token_reaches_no_output_fact_or_report(request, core, server, tmp_path):
    options = {"backend": "rest", "rest_url": server.url, "rest_token": f"SLURM_JWT={TOKEN}\n", "rest_max_jobs": 5}
    play = {
        "hosts": "all",
        "gather_facts": False,
        "vars": {"facts_options": options, "health_check_report_dir": str(tmp_path), "health_check_canary": True},
        "roles": [{"role": "hpc.scheduler.health_check", "health_check_fail_on": "never"}],
    }
    env = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(tmp_path)}
    run = request.getfixturevalue(core).playbook([play], "-vvvv", env=env)
    assert run.returncode == 0 and "3 of 8 nodes" in run.stdout and "`backend: rest` only reads" in run.stdout, run
    assert json.loads((tmp_path / "lab.json").read_text())["facts"]["jobs"]["only_counted"]
    assert TOKEN not in run.stdout + run.stderr + "".join(file.read_text() for file in tmp_path.iterdir())


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_the_inventory_of_the_manual(request, core, server, tmp_path):
    (source,) = (text for text in re.findall(r"(?s)```yaml\n(.*?)```", MANUAL) if "plugin:" in text)
    (tmp_path / "cluster.yml").write_text(source.replace("https://head.example.org:6820", server.url))
    env = {"CLUSTER_TOKEN": TOKEN, "SLURMRESTD_MAX_JOBS": "5"}
    run = request.getfixturevalue(core).command("ansible-inventory", "-i", str(tmp_path), "--list", env=env)
    assert json.loads(run.stdout)["state_down"]["hosts"] == ["n5"] and "allows listing 5" in " ".join(
        run.stderr.split()
    )
