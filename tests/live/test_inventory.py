"""The inventory plugin and the hostlist filters against a live Slurm."""

import json

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists


def test_the_graph_shows_the_groups_and_a_play_can_be_limited_to_one(ansible, mixed_slurm, tmp_path):
    source = tmp_path / "cluster.yml"
    source.write_text("plugin: hpc.scheduler.cluster\nscheduler: slurm\ncompose:\n  ansible_connection: \"'local'\"\n")
    env = mixed_slurm.host_environment()
    graph = ansible.command("ansible-inventory", "-i", str(source), "--graph", env=env).stdout
    for group, host in (("queue_gpu", "g1"), ("state_down", "n5"), ("feature_ib", "n1"), ("gpu_a100_1g_5gb", "g2")):
        assert f"@{group}:\n  |  |--{host}\n" in graph
    play = tmp_path / "play.json"
    play.write_text(
        json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [{"debug": {"var": "hpc_node.name"}}]}])
    )
    run = ansible.command("ansible-playbook", "-i", str(source), "-l", "state_draining", str(play), env=env)
    assert [result["hpc_node.name"] for result in run.results()] == ["n3"]


def test_hostlists_agree_with_scontrol(mixed_slurm):
    for hostlist in ("n[1-4]", "n[08-11,099-101],login", "r[1-2]n[01-03]", "a[9-11],b,c[007]", "x[1-2]-y[3,5]"):
        names = mixed_slurm.run("scontrol", "show", "hostnames", hostlist).split()
        assert hostlists.expand(hostlist) == names
        assert sorted(mixed_slurm.run("scontrol", "show", "hostnames", hostlists.fold(names)).split()) == sorted(names)
