"""The facts of a live Slurm equal what was set up, and what Slurm's own commands say."""

import json
import re

import pytest

from harness.direct import statuses
from lab.slurm_scenario import HOSTILE_JOB_NAMES, NODE_REASONS


def readable(text):
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def call(module, **arguments):
    return {f"hpc.scheduler.{module}": arguments}


def rpc_count(lab):
    return sum(map(int, re.findall(r"count:(\d+)", lab.run("sdiag").partition("statistics by user")[2])))


@pytest.fixture(scope="module")
def answers(ansible, mixed_slurm, tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("recording"))
    every_state = ["queued", "held", "waiting", "running", "suspended", "completed"]
    noise = {
        "SQUEUE_STATES": "R",
        "SQUEUE_USERS": "bob",
        "SQUEUE_ARRAY": "1",
        "SLURM_CLUSTERS": "x",
        "TZ": "Asia/Tokyo",
    }
    tasks = {
        "facts": call("hpc_facts", node_name="n3"),
        "noisy": {**call("hpc_facts"), "environment": noise},
        "recorded": call("hpc_diag", record=folder, gather_subset=["all"]),
        "replayed": call("hpc_diag", replay=folder, gather_subset=["all"]),
        "nodes": call("node_info"),
        "queues": call("queue_info", names=["b*"], instances=True),
        "jobs": call("job_info", states=every_state),
        "bobs": call("job_info", users=["bob"], queues=["gpu"], nodes=["g[1-2]"]),
        "task": call("job_info", ids=[f"{mixed_slurm.jobs['stepped_array']}_28"]),
        "no_job": call("job_info", ids=["999999"]),
        "no_user": call("job_info", users=["--help; $(x)"]),
        "unknown_user": call("job_info", users=["nosuchuser"]),
        "templated": {"ansible.builtin.debug": {"msg": "{{ ansible_facts.hpc.nodes.unavailable[1].reason }}"}},
    }
    return dict(zip(tasks, ansible.tasks(list(tasks.values()), on=mixed_slurm), strict=True))


@pytest.fixture(scope="module")
def facts(answers):
    return answers["noisy"]["ansible_facts"]["hpc"]


def test_the_scheduler_is_identified(facts, mixed_slurm):
    assert facts["errors"] == {}
    assert facts["scheduler"] == {
        "type": "slurm",
        "version": mixed_slurm.version,
        "cluster": "lab",
        "backend": "cli",
        "reachable": True,
        "scheduling": True,
        "partial_view": False,
        "controllers": [{"host": "head", "up": True}],
    }
    assert (facts["config"]["MaxJobCount"], facts["config"]["KillWait"]) == (200000, 30)
    assert facts["diag"]["jobs_submitted"] == int(re.search(r"Jobs submitted: (\d+)", mixed_slurm.run("sdiag"))[1])


def test_jobs_are_counted_as_submitted_whatever_the_environment(answers, facts):
    counts = {"queued": 9, "held": 17, "waiting": 1, "running": 5, "suspended": 1, "completed": 3, "total": 36}
    assert {state: n for state, n in facts["jobs"]["counts"].items() if n} == counts
    assert answers["facts"]["ansible_facts"]["hpc"]["jobs"]["counts"] == facts["jobs"]["counts"]
    assert answers["jobs"]["counts"] == facts["jobs"]["counts"]
    assert [facts["queues"][name]["jobs"]["queued"] for name in ("batch", "debug")] == [9, 1]


def test_each_job_has_its_state(answers, facts, mixed_slurm):
    states = {}
    for job in answers["jobs"]["jobs"]:
        states.setdefault(job["name"], set()).add((job["state"], job["task_count"], job["outcome"]))
    held = ("held", "admin_held", "dependent", "never", "heterogeneous", *map(readable, HOSTILE_JOB_NAMES))
    assert states == {
        **{name: {("held", 1, None)} for name in held},
        **{name: {("running", 1, None)} for name in ("running", "on_draining", "gpu")},
        "completed": {("completed", 1, "success")},
        "failed": {("completed", 1, "failed")},
        "cancelled": {("completed", 1, "cancelled")},
        "suspended": {("suspended", 1, None)},
        "throttled_array": {("running", 1, None), ("queued", 8, None)},
        "stepped_array": {("held", 6, None)},
        "begin": {("waiting", 1, None)},
        "multi_partition": {("queued", 1, None)},
    }
    assert facts["jobs"]["problems"]["never_runnable"] == {
        "count": 1,
        "ids": [mixed_slurm.jobs["never"]],
        "user": "bob",
        "reason": "DependencyNeverSatisfied",
    }


def test_job_filters_select(answers, mixed_slurm):
    (job,) = answers["bobs"]["jobs"]
    assert (job["id"], job["slots"], job["gpus"], job["account"]) == (mixed_slurm.jobs["gpu"], 2, 1, "chem")
    assert [job["name"] for job in answers["task"]["jobs"]] == ["stepped_array"]
    assert [answers[name]["jobs"] for name in ("no_job", "no_user", "unknown_user")] == [[], [], []]


def test_nodes_have_their_states_reasons_and_gpus(answers, facts):
    nodes = {node["name"]: node for node in answers["nodes"]["nodes"]}
    expected = {"n1": "mixed", "n3": "draining", "n4": "drained", "n5": "down", "n6": "reserved", "g2": "idle"}
    assert {name: nodes[name]["state"] for name in expected} == expected
    assert {name: nodes[name]["reason"] for name in NODE_REASONS} == {n: readable(r) for n, r in NODE_REASONS.items()}
    assert [nodes[name]["job_count"] for name in ("n1", "n2", "n3", "n4")] == [3, 1, 1, 0]
    assert (facts["nodes"]["total"], facts["nodes"]["cpus"]) == (8, {"total": 64, "used": 7})
    assert facts["nodes"]["gpus"] == {
        "total": 6,
        "used": 1,
        "by_type": {
            "a100": {"total": 2, "used": 1},
            "t4": {"total": 1, "used": 0},
            "a100_1g.5gb": {"total": 2, "used": 0},
            "a100_3g.20gb": {"total": 1, "used": 0},
        },
    }
    assert [(r["name"], r["hostlist"], r["maintenance"]) for r in facts["reservations"]] == [
        ("maintenance", "n6", True)
    ]
    assert answers["templated"]["msg"] == readable(NODE_REASONS["n4"])


def test_a_queues_slots_are_those_of_sinfo(answers, mixed_slurm):
    (queue,) = answers["queues"]["queues"]
    used, idle, _other, total = map(int, mixed_slurm.run("sinfo", "-hp", "batch", "-o", "%C").split("/"))
    assert [queue["slots"][key] for key in ("used", "available", "total")] == [used, idle, total]
    assert queue["slots"]["manual_intervention"] == 16
    assert {i["name"]: i["jobs"] for i in queue["instances"]}["batch@n3"] == [mixed_slurm.jobs["on_draining"]]


def test_a_compute_node_gathers_only_itself_in_few_calls(ansible, answers, mixed_slurm):
    assert answers["facts"]["ansible_facts"]["hpc"]["node"]["job_count"] == 1  # a controller gathers all
    before = rpc_count(mixed_slurm)
    play = {"hosts": "all", "tasks": [{"ansible.builtin.debug": {"var": "ansible_facts.hpc"}}]}
    env = {"ANSIBLE_FACTS_MODULES": "hpc.scheduler.hpc_facts"}
    run = ansible.playbook([play], hosts={"n3": mixed_slurm.local_vars(host="n3")}, env=env)
    facts = run.results()[-1]["ansible_facts.hpc"]
    assert (facts["gathered"], facts["node"]["name"], facts["node"]["state"]) == (
        ["scheduler", "node", "host"],
        "n3",
        "draining",
    )
    assert (facts["scheduler"]["version"], facts["scheduler"]["cluster"]) == (mixed_slurm.version, "lab")
    assert rpc_count(mixed_slurm) - before - 1 <= 4 + 2  # less our own sdiag. Two are for `host`


def test_a_snapshot_costs_at_most_15_rpcs(ansible, mixed_slurm):
    before = rpc_count(mixed_slurm)
    result = ansible.module("hpc_diag", on=mixed_slurm)
    assert statuses(result["health"]) == {"nodes_unavailable": "critical", "jobs_never_runnable": "warning"}
    assert rpc_count(mixed_slurm) - before - 1 <= 15


def test_a_recording_replays_to_the_same_result(answers):
    assert answers["recorded"]["changed"] and not answers["replayed"]["changed"]
    assert {**answers["recorded"], "changed": False} == answers["replayed"]


def test_the_modules_run_on_python_36_under_the_oldest_ansible(oldest_ansible, python36, mixed_slurm, facts):
    tasks = [
        call("hpc_diag"),
        call("node_info", names=["n4"]),
        call("queue_info"),
        call("job_info"),
        call("usage_info", source="running"),
        call("usage_info"),
        call("scheduler_wait", nodes=["n4"], empty=True),
        call("hpc_facts"),
        {"ansible.builtin.debug": {"msg": "{{ (ansible_facts.hpc | hpc.scheduler.health).findings[0].message }}"}},
    ]
    results = oldest_ansible.tasks(tasks, on=mixed_slurm.local_vars(python=python36))
    assert [result.get("msg") for result in results if result["failed"]] == []
    assert results[0]["jobs"]["counts"] == facts["jobs"]["counts"]
    assert results[0]["nodes"]["by_state"] == facts["nodes"]["by_state"]
    assert "{{ 6*7 }}" in results[-1]["msg"]
    assert "42" not in json.dumps(results[1]["nodes"][0]["reason"])


def test_tasks_that_squeue_merges_and_gpus_that_accounting_does_not_track(ansible, new_slurm, suite):
    lab = new_slurm(suite, extra_config=["AccountingStorageTRES=cpu"])
    array = lab.submit("array", "--begin=now+1day", "--array=3-28:5")
    lab.run("scontrol", "hold", f"{array}_[8,13]")
    lab.submit("whole", "--hold", "-p", "gpu", "--gpus=2")
    lab.submit("by_task", "--hold", "-p", "gpu", "-n3", "--gpus-per-task=1")
    lab.submit("used", "-p", "gpu", "--gres=gpu:t4:1", command="true")
    lab.wait_for(lambda: "COMPLETED" in lab.run("sacct", "-aXn", "-o", "State"), "accounting")
    jobs, facts, usage = ansible.tasks([call("job_info"), call("hpc_facts"), call("usage_info")], on=lab)
    assert [(job["state"], job["array"] and job["array"]["tasks"], job["gpus"]) for job in jobs["jobs"]] == [
        ("waiting", "3,18,23,28", 0),
        ("held", "8,13", 0),
        ("held", None, 2),
        ("held", None, 3),
    ]
    counts = facts["ansible_facts"]["hpc"]["jobs"]["counts"]
    assert (counts["waiting"], counts["held"], counts["total"]) == (4, 4, 9)
    assert (usage["total"]["raw"]["gpu_seconds"], usage["total"]["missing"]["raw"]["gpu_seconds"]) == (None, 1)
