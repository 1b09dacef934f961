"""The inventory plugin on a recording."""

import json
import re
import shutil

import pytest

from harness.direct import RECORDINGS
from lab.sandbox import CHECKOUT

SOURCE = """
plugin: hpc.scheduler.cluster
replay: recording
cache: true
cache_plugin: ansible.builtin.jsonfile
cache_connection: {cache}
strict: true
compose:
  why: hpc_node.reason or ''
groups:
  in_service: hpc_node.available
keyed_groups:
  - key: hpc_node.version
    prefix: slurmd
"""


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_constructed_groups_the_cache_and_text(request, core, tmp_path):
    ansible = request.getfixturevalue(core)
    recording = shutil.copytree(RECORDINGS / "slurm-24.11.5", tmp_path / "recording")
    source = tmp_path / "cluster.yml"
    source.write_text(SOURCE.format(cache=tmp_path / "cache"))
    groups = json.loads(ansible.command("ansible-inventory", "-i", str(source), "--list").stdout)
    assert (groups["in_service"]["hosts"], groups["gpu_t4"]["hosts"]) == (["g1", "g2", "n1", "n2"], ["g1"])
    assert len(groups["slurmd_24_11_5"]["hosts"]) == 8

    (recording / "recording.json").unlink()
    run = ansible.command(
        "ansible", "-i", str(source), "n4", "-m", "debug", "-a", "msg='{{ why }} {{ hpc_node.reason }}'"
    )
    assert run.results()[0]["msg"].count("{{ 6*7 }}") == 2

    shutil.rmtree(tmp_path / "cache")
    assert "Set `scheduler`" in " ".join(
        ansible.command("ansible-inventory", "-i", str(source), "--list").stderr.split()
    )


def test_queues_that_share_a_group_are_warned_about(ansible, tmp_path):
    (tmp_path / "saved").mkdir()
    nodes = (RECORDINGS / "slurm-24.11.5/nodes.txt").read_bytes()
    (tmp_path / "saved/nodes.txt").write_bytes(nodes.replace(b"debug", b"a-b").replace(b"long", b"a.b"))
    (tmp_path / "cluster.yml").write_text("plugin: hpc.scheduler.cluster\nscheduler: slurm\nreplay: saved\n")
    run = ansible.command("ansible-inventory", "-i", str(tmp_path / "cluster.yml"), "--list")
    assert "a-b and a.b share the inventory group queue_a_b" in " ".join(run.stderr.split())
    assert len(json.loads(run.stdout)["queue_a_b"]["hosts"]) == 6


def test_a_failed_inventory_is_fatal_unless_another_source_works(ansible, tmp_path):
    (tmp_path / "cluster.yml").write_text("plugin: hpc.scheduler.cluster\nreplay: missing\n")
    (settings,) = re.findall(r"(?s)```ini\n(.*?)```", (CHECKOUT / "docs/inventory.md").read_text())
    (tmp_path / "ansible.cfg").write_text(settings)
    command = ("ansible", "all", "-i", str(tmp_path / "cluster.yml"), "-m", "ping")
    assert ansible.command(*command).returncode != 0
    command += ("-i", "other,", "--list-hosts")
    assert ansible.command(*command).returncode == 0
    assert ansible.command(*command, env={"ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg")}).returncode != 0


def test_an_expression_that_fails_for_every_host_is_fatal(ansible, tmp_path):
    source = {"plugin": "hpc.scheduler.cluster", "replay": str(RECORDINGS / "slurm-24.11.5")}
    (tmp_path / "cluster.yml").write_text(json.dumps({**source, "groups": {"big": "hpc_node.memroy_bytes > 1"}}))
    run = ansible.command("ansible", "all", "-i", str(tmp_path / "cluster.yml"), "--list-hosts")
    assert run.returncode and "fails for every host" in " ".join(run.stderr.split()), run


def test_an_expression_is_evaluated_anew_for_each_host(ansible, tmp_path):
    compose = {"lot": "1000000000 | random", "own": "hpc_node.name"}
    source = {"plugin": "hpc.scheduler.cluster", "replay": str(RECORDINGS / "slurm-24.11.5"), "compose": compose}
    (tmp_path / "cluster.yml").write_text(json.dumps(source))
    run = ansible.command("ansible-inventory", "-i", str(tmp_path / "cluster.yml"), "--list")
    hosts = json.loads(run.stdout)["_meta"]["hostvars"]
    assert len({each["lot"] for each in hosts.values()}) == len({str(each["own"]) for each in hosts.values()}) == 8
