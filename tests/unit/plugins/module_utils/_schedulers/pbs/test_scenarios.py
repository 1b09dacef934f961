"""Each captured situation, served by stand-in commands, against how it was set up."""

import json

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import JOB_STATES

BOTH = pytest.mark.parametrize("scheduler", ["torque", "openpbs"])
ONE_EACH = {"waiting": 1, "transit": 1, "exiting": 1, "unknown": 0}
COUNTS = {
    "torque": {"queued": 9, "held": 11, "running": 9, "suspended": 1, "completed": 16, "crossrun": 0, "total": 49},
    "openpbs": {"queued": 13, "held": 7, "running": 6, "suspended": 2, "completed": 13, "crossrun": 1, "total": 45},
}


def pick(record, *keys):
    return tuple(record[key] for key in keys)


@BOTH
def test_every_task_counts_once_and_no_parent(pbs, scheduler):
    facts = pbs.live(scheduler).facts()
    assert facts["errors"] == {}
    assert facts["jobs"]["counts"] == {**COUNTS[scheduler], **ONE_EACH}
    assert facts["queues"]["stopped"]["jobs"]["queued"] == 8
    assert facts["queues"]["remote"]["jobs"]["transit"] == 1
    assert facts["diag"]["state_count"]["Running"] == {"torque": 10, "openpbs": 8}[scheduler]


@pytest.mark.parametrize(
    ("scheduler", "version", "default"), [("torque", "6.1.3", "batch"), ("openpbs", "23.06.06", "workq")]
)
def test_server_and_queues(pbs, scheduler, version, default):
    facts = pbs.live(scheduler).facts()
    assert pick(facts["scheduler"], "type", "version", "scheduling", "partial_view") == (
        scheduler,
        version,
        True,
        False,
    )
    assert facts["scheduler"]["controllers"] == [{"host": "head01.example.org", "up": True}]
    assert facts["config"]["comment"] == "Example cluster, maintenance on Friday"
    queues = facts["queues"]
    assert [name for name in queues if queues[name]["default"]] == [default]
    assert pick(queues["stopped"], "accepting", "scheduling") == (True, False)
    assert pick(queues["disabled"], "accepting", "scheduling") == (False, True)
    assert pick(queues["route"], "kind", "node_count") == ("routing", 0)
    assert queues["long"]["slots"]["manual_intervention"] == 16


def test_torque_nodes(pbs):
    nodes = pbs.live("torque").nodes()
    assert {name: (node["state"], node["cpus"]["used"], node["job_count"]) for name, node in nodes.items()} == {
        "node01": ("allocated", 4, 1),
        "node02": ("allocated", 8, 3),
        "node03": ("mixed", 1, 1),
        "node04": ("draining", 1, 1),
        "node05": ("down", 0, 0),
        "gpu01": ("mixed", 8, 6),  # the suspended job holds no slot
    }
    assert nodes["node04"]["reason"] == 'Disk failure, ticket #4711: "replace sdb"'
    assert pick(nodes["gpu01"]["gpus"], "total", "used") == (4, 2)
    assert pick(nodes["gpu01"], "features", "version", "memory_bytes") == (["a100", "ib"], "6.1.3", 24681188 * 1024)
    assert pick(nodes["node05"], "memory_bytes", "load", "version") == (None, None, None)


def test_openpbs_nodes(pbs):
    nodes = pbs.live("openpbs").nodes()
    assert {name: (node["state"], node["cpus"]["used"]) for name, node in nodes.items()} == {
        "node01": ("allocated", 4),
        "node02": ("mixed", 4),
        "node03": ("mixed", 1),
        "node04": ("drained", 0),
        "node05": ("down", 0),
        "node06": ("allocated", 1),
        "gpu01": ("mixed", 8),
    }
    assert pick(nodes["node04"], "reason", "admin_disabled") == ('Disk failure, ticket #4711: "replace sdb"', True)
    assert pick(nodes["gpu01"]["gpus"], "total", "used") == (4, 2)
    assert nodes["gpu01"]["memory_bytes"] == 256 * 2**30
    assert nodes["node05"]["version"] is None


def test_a_busy_node_has_no_slot_available(pbs):
    assert pbs.live("openpbs").facts()["queues"]["workq"]["slots"] == {
        "total": 54,
        "used": 18,
        "reserved": 0,
        "available": 19,
        "temp_disabled": 1,
        "manual_intervention": 16,
    }


def test_openpbs_reservations_and_their_queues(pbs):
    facts = pbs.live("openpbs").facts()
    spans = [(each["name"], each["hostlist"], each["ends_at"] - each["starts_at"]) for each in facts["reservations"]]
    assert spans == [("course", "node02", 7200), ("weekly", None, 3600)]
    assert pick(facts["queues"]["R28"], "kind", "node_count") == ("reservation", 1)
    assert facts["queues"]["S29"]["kind"] == "reservation"


@BOTH
def test_job_details(pbs, scheduler):
    jobs = {job["name"]: job for job in pbs.live(scheduler).run("jobs", states=JOB_STATES)["jobs"]}
    ends = {name: jobs[name]["outcome"] for name in ("ok", "fails", "overtime", "sigkill", "deleted", "cancelled")}
    assert list(ends.values()) == ["success", "failed", "timeout", "failed", "cancelled", "cancelled"]
    assert [jobs[name]["exit_status"] for name in ("ok", "fails", "sigkill", "deleted")] == [0, 3, 137, None]
    assert pick(jobs["mpi"], "user", "nodes", "slots", "time_limit_s") == ("bob", ["node02", "node03"], 5, 360000)
    assert pick(jobs["train"], "gpus", "slots", "queues") == (2, 4, ["gpu"])
    assert pick(jobs["exclusive"], "account", "dependencies") == ("proj42", [])
    assert pick(jobs["dependent"], "reason", "dependencies") == ("Dependency", [jobs["exclusive"]["id"]])
    assert jobs["routed"]["queues"] == ["long"]


def test_a_queued_subjob_does_not_take_its_parents_start(pbs):
    job = pbs.live("openpbs").jobs()["15[6]"]
    assert pick(job, "state", "started_at", "exit_status", "reason") == ("queued", None, None, "Array slot limit")
    assert job["array"] == {"job_id": "15[].head01", "tasks": "6", "max_running": 2, "task_count": 1}


@pytest.mark.parametrize(
    ("ids", "selected"),
    [
        (["9"], ["9"]),
        (["9.head01"], ["9"]),
        (["6[2]"], ["6[2]"]),
        (["1[0]"], []),
        (["6"], ["6[1]", "6[2]", "6[3]"]),
        (["6[]"], ["6[1]", "6[2]", "6[3]"]),
    ],
)
@BOTH
def test_ids_as_users_write_them(pbs, scheduler, ids, selected):
    assert list(pbs.live(scheduler).jobs(ids=ids, states=JOB_STATES)) == selected


@pytest.mark.parametrize(("scheduler", "extra"), [("torque", 24), ("openpbs", 20)])
def test_awkward_names_and_variables(pbs, scheduler, extra):
    result = pbs.live(scheduler, "awkward").run("jobs")
    assert result["counts"]["held"] == COUNTS[scheduler]["held"] + extra
    assert {"12345", "007", "1e5", "nan", "inf", "1.10", "n" * 200} <= {job["name"] for job in result["jobs"]}
    assert not any(text in json.dumps(result) for text in ("fake", "WINPATH", "PBS_O_", "two words"))


def test_torque_markup_is_unescaped(pbs):
    cluster = pbs.live("torque", "awkward")
    jobs, nodes = cluster.jobs(), cluster.nodes()
    assert [jobs[number]["name"] for number in ("51", "52", "53")] == ["a<b>&c", 'quo"te', "back\\slash"]
    assert jobs["59"]["native"]["comment"] == 'see "C:\\docs"\nsecond line'
    assert (nodes["node02"]["reason"], nodes["node05"]["reason"]) == ("007", 'bad\\dimm "B2", 50% <ü> &second line')


@BOTH
def test_a_user_sees_all_jobs_where_the_server_allows(pbs, scheduler):
    pbs.log_in("bob", "login1")
    result = pbs.live(scheduler, "as-user").run("jobs")
    assert (result["partial_view"], result["counts"]["running"]) == (False, COUNTS[scheduler]["running"])


@BOTH
def test_hidden_jobs_make_a_partial_view(pbs, scheduler):
    pbs.log_in("bob", "login1")
    cluster = pbs.live(scheduler, "as-user-no-query-other-jobs")
    result = cluster.run("jobs")
    assert result["partial_view"] is True
    assert {job["user"] for job in result["jobs"]} == {"bob"}
    assert any("hides other users' jobs" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("scheduler", "host", "partial"),
    [("torque", "head01.example.org", False), ("torque", "login1", True), ("openpbs", "login1", False)],
)
def test_root_sees_all_only_where_it_is_a_manager(pbs, scheduler, host, partial):
    """The managers are root@head01.example.org on Torque, and root@* on OpenPBS."""
    pbs.log_in("root", host)
    assert pbs.live(scheduler, "as-user-no-query-other-jobs").facts("diag")["scheduler"]["partial_view"] is partial


def test_gpu_use_is_unknown_where_jobs_are_hidden(pbs):
    pbs.log_in("bob", "login1")
    assert pick(pbs.live("torque", "as-user-no-query-other-jobs").facts()["nodes"]["gpus"], "total", "used") == (
        4,
        None,
    )


@pytest.mark.parametrize(
    ("scheduler", "scenario", "queues"),
    [("torque", "empty", ["batch"]), ("torque", "empty-no-queues", []), ("openpbs", "empty", ["workq"])],
)
def test_an_empty_cluster_is_no_error(pbs, scheduler, scenario, queues):
    facts = pbs.live(scheduler, scenario).facts()
    assert (facts["errors"], facts["nodes"]["total"], facts["jobs"]["counts"]["total"]) == ({}, 0, 0)
    assert (list(facts["queues"]), facts["reservations"]) == (queues, [])


def test_vnodes(pbs):
    cluster = pbs.saved(
        "openpbs",
        server_txt="vnodes/qstat_Bf_w.txt",
        queues_txt="vnodes/qstat_Qf_w.txt",
        nodes_txt="vnodes/pbsnodes_av.txt",
        jobs_txt="vnodes/qstat_f_w.txt",
    )
    nodes, jobs = cluster.nodes(), cluster.jobs()
    assert {name: (node["state"], node["cpus"]["total"], node["job_count"]) for name, node in nodes.items()} == {
        "node01": ("idle", 0, 1),
        "node01[0]": ("allocated", 4, 1),
        "node01[1]": ("mixed", 4, 1),
        "node02": ("down", 1, 0),
    }
    assert nodes["node02"]["reason"] == 'bad\\dimm "B2" <ü>\nsecond line = x'
    assert pick(jobs["0"], "slots", "nodes") == (6, ["node01", "node01[0]", "node01[1]"])
    assert jobs["1"]["native"]["estimated"]["start_time"] > jobs["1"]["submitted_at"]
    assert cluster.facts()["nodes"]["cpus"] == {"total": 9, "used": 6}


@pytest.mark.parametrize(
    ("scheduler", "scenario", "kind", "cause"),
    [
        ("torque", "server-dead", "unreachable", "pbs_server"),
        ("torque", "trqauthd-dead", "auth", "trqauthd"),
        ("torque", "server-stopped", "timeout", "timeout"),
        ("openpbs", "server-dead", "unreachable", "pbs_server"),
        ("openpbs", "server-stopped", "timeout", "pbs_server"),
    ],
)
def test_a_failure_has_its_cause(pbs, scheduler, scenario, kind, cause):
    cluster = pbs.live(scheduler, scenario)
    facts = cluster.facts(timeout=1.5)
    assert (facts["scheduler"]["reachable"], facts["jobs"], facts["nodes"]) == (False, None, None)
    assert facts["errors"]["jobs"]["kind"] == kind
    with pytest.raises(SchedulerError, match=cause):
        cluster.run("jobs", timeout=1.5)


@pytest.mark.parametrize(("scheduler", "probe"), [("torque", "qstat -Bf -1"), ("openpbs", "qstat -Bf -w")])
def test_an_unknown_server_is_a_fault_of_the_configuration(pbs, scheduler, probe):
    cluster = pbs.live(scheduler)
    cluster.answer(probe, f"cat '{pbs.path(scheduler, 'errors/unknown_server.txt.stderr')}' >&2; exit 94")
    assert cluster.facts()["errors"]["scheduler"]["kind"] == "config"
