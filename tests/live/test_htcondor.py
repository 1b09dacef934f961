"""Every module on a real pool with two schedds."""

import json
import shutil
import time
from contextlib import contextmanager

import pytest

from harness.direct import run_module, statuses
from harness.drill import inside, messages
from lab import htcondor_scenario
from lab.htcondor import HtcondorLab

HEAD, SUB2 = "head.pool.test", "sub2.pool.test"


@pytest.fixture(scope="module")
def mixed_pool():
    with HtcondorLab() as lab:
        htcondor_scenario.make_mixed(lab)
        yield lab


@pytest.fixture(scope="module")
def drill_pool():
    with HtcondorLab() as lab:
        yield lab


def ask(lab, module, host="head", **options):
    return inside(lab, module, host=host, **options)


def done(lab, module, **options):
    result = ask(lab, module, **options)
    assert not result.get("failed"), result["msg"]
    return result


def test_slots_and_jobs_of_every_kind_count_once(mixed_pool):
    facts = done(mixed_pool, "hpc_diag", gather_subset=["all"])
    assert (facts["scheduler"]["type"], facts["scheduler"]["cluster"], facts["errors"]) == ("htcondor", "lab", {})
    nodes = {node["name"][:2]: node for node in done(mixed_pool, "node_info")["nodes"]}
    assert {name: (node["state"], *node["cpus"].values()) for name, node in nodes.items()} == {
        "n1": ("allocated", 8, 8),
        "n2": ("mixed", 4, 3),
        "g1": ("mixed", 8, 1),
    }
    assert (facts["nodes"]["gpus"]["total"], facts["nodes"]["gpus"]["used"]) == (3, 2)
    counts = {state: count for state, count in facts["jobs"]["counts"].items() if count}
    assert counts == {"running": 4, "suspended": 1, "queued": 3, "held": 4, "waiting": 99, "unknown": 1, "total": 112}
    assert {name: queue["jobs"]["running"] for name, queue in facts["queues"].items()} == {HEAD: 3, SUB2: 1}
    assert statuses(facts["health"]) == {"htcondor_system_holds": "warning"}, messages(facts["health"])


def test_why_jobs_wait_and_how_they_ended(mixed_pool):
    expected = {
        "behind": ("resources", "It waits for room"),
        "huge": ("resources", "suits its requirements"),
        "second_licence": ("license", "0 of 1 are free"),
        "on_hold": ("hold", "condor_release -name head.pool.test"),
        "no_program": ("hold", "/nowhere"),
        "later": ("begin_time", "not to start before"),
        "exits": ("exit_status", "status 3"),
        "segfaults": ("signal", "SIGSEGV"),
        "removed": ("cancelled", "by condor"),
        "slow": ("time_limit", "time limit of 1 s"),
    }
    jobs = done(mixed_pool, "job_info", ids=[mixed_pool.jobs[name] for name in expected], why=True)["jobs"]
    found = {job["name"]: job["why"] for job in jobs}
    assert {name: why["cause"] for name, why in found.items()} == {name: cause for name, (cause, _) in expected.items()}
    assert {name: why["summary"] for name, why in found.items() if expected[name][1] not in why["summary"]} == {}
    assert {name for name, why in found.items() if why["never_starts"]} == {"huge", "on_hold", "no_program"}


def test_a_bare_id_that_two_schedds_have_is_an_error(mixed_pool):
    for module, option in (("job_info", "ids"), ("scheduler_wait", "job_ids")):
        assert f"2.0.{HEAD} or 2.0.{SUB2}" in ask(mixed_pool, module, **{option: ["2"]})["msg"]
    assert f"1.0.{HEAD} or 1.0.{SUB2}" in ask(mixed_pool, "job_info", ids=["1.0"], source="accounting")["msg"]
    (job,) = done(mixed_pool, "scheduler_wait", job_ids=["1.0.sub2"])["jobs"]
    assert (job["outcome"], job["exit_status"]) == ("failed", 139)


def test_what_an_owner_sets_forges_nothing(mixed_pool):
    (job,) = done(mixed_pool, "job_info", ids=[mixed_pool.jobs["forged"]])["jobs"]
    assert (job["state"], job["user"], job["submitted_at"], job["slots"]) == ("unknown", "bob", None, 1)


def test_usage_counts_both_schedds_and_tells_where_the_history_begins(mixed_pool):
    usage = done(mixed_pool, "usage_info", start_time="7d", group_by=["queue"])
    assert {group["queue"]: group["jobs"] for group in usage["groups"]} == {HEAD: 3, SUB2: 1}
    assert f"history of {HEAD} begins only at" in usage["caveats"][0]
    assert done(mixed_pool, "usage_info", start_time="1s")["caveats"] == []
    running = done(mixed_pool, "usage_info", source="running")["total"]
    assert running["jobs"] == 5 and running["raw"]["gpu_seconds"] > 0


def test_a_recording_gives_what_the_pool_gave(mixed_pool, tmp_path):
    live = done(mixed_pool, "hpc_diag", gather_subset=["all"], record="/var/tmp/recording")
    folder = shutil.copytree(mixed_pool.path("/var/tmp/recording"), tmp_path / "recording")
    again = run_module("hpc_diag", replay=folder, gather_subset=["all"])
    assert [again[key] for key in ("nodes", "jobs", "queues")] == [live[key] for key in ("nodes", "jobs", "queues")]
    assert len(run_module("job_info", replay=folder, why=True)["jobs"]) == len(done(mixed_pool, "job_info")["jobs"])
    assert not any(b"hunter2" in file.read_bytes() for file in folder.iterdir())


def test_the_inventory_has_the_machines(mixed_pool, ansible, tmp_path):
    (tmp_path / "pool.hpc.yml").write_text("plugin: hpc.scheduler.cluster\nscheduler: htcondor\n")
    run = ansible.command(
        "ansible-inventory", "-i", str(tmp_path / "pool.hpc.yml"), "--list", env=mixed_pool.host_environment()
    )
    assert {"n1.pool.test", "n2.pool.test", "g1.pool.test"} <= set(json.loads(run.stdout)["_meta"]["hostvars"]), run


def test_test_jobs(drill_pool):
    hostile = """test "$(echo '$$(X) $(Y) "')" = '$$(X) $(Y) "' && test -n "$_CONDOR_AssignedGPUs" """
    (job,) = done(drill_pool, "canary_job", user="alice", gpus=1, command=hostile)["jobs"]
    assert job["outcome"] == "success"
    result = ask(drill_pool, "canary_job", user="alice", nodes=["n[1-2]"], queues=[SUB2], command="exit 3")
    assert [(row["hostlist"], row["outcome"]) for row in result["outcomes"]] == [("n[1-2].pool.test", "failed")], result
    assert ask(drill_pool, "canary_job")["jobs"][0]["outcome"] == "refused"
    assert done(drill_pool, "job_info", states=["queued", "running", "completed"])["jobs"] == []


def test_a_drain_evicts_no_job_and_lets_none_in(drill_pool):
    lab, drain = drill_pool, {"nodes": ["n1"], "reason": 'fan "2" $(X) #7'}
    on_n1 = 'requirements = TARGET.Machine == "n1.pool.test"'
    lab.submit("stays", on_n1, command="until [ -e /var/tmp/go ]; do sleep 0.3; done")
    lab.wait_for_job("stays", 2)
    assert [done(lab, "node_state", state="drained", **drain)["changed"] for _ in range(2)] == [True, False]
    lab.submit("next", on_n1, command="true")
    (node,) = done(lab, "node_info", names=["n1"])["nodes"]
    assert (node["state"], node["reason"]) == ("draining", drain["reason"])
    lab.write("/var/tmp/go", "")
    assert done(lab, "scheduler_wait", job_ids=[lab.jobs["stays"]], sleep=1)["jobs"][0]["outcome"] == "success"
    done(lab, "scheduler_wait", nodes=["n1"], empty=True, sleep=1)
    assert not done(lab, "node_state", state="resumed", nodes=["n1"], reason="another")["changed"]
    assert done(lab, "job_info", ids=[lab.jobs["next"]], why=True)["jobs"][0]["why"]["cause"] == "nodes"
    done(lab, "node_state", state="resumed", **drain)
    lab.wait_for_end("next")
    assert lab.about("stays", "condor_history", "-af", "NumShadowStarts").split() == ["1"]


def test_a_pool_without_the_settings_refuses_a_drain_and_prints_them(drill_pool):
    with contextmanager(settings)(drill_pool, "START = true"):
        drill_pool.wait_for(lambda: "HpcDrain" not in drill_pool.run("condor_status", "-af:r", "Start"))
        result = ask(drill_pool, "node_state", nodes=["n1"], state="drained", reason="fan")
    assert result["failed"] and not result["changed"] and "STARTD_ATTRS = $(STARTD_ATTRS) HpcDrain" in result["msg"]
    assert "no reservations" in ask(drill_pool, "maintenance_window", name="a", start_time="now", duration="1h")["msg"]


def test_the_shipped_playbooks_run_unchanged(drill_pool, ansible, tmp_path):
    lab = drill_pool
    lab.wait_for(lambda: lab.run("condor_status", "-af:r", "Start").count("HpcDrain") >= 6)
    lab.submit("at_work", 'requirements = TARGET.Machine == "n2.pool.test"', command="sleep 12")
    lab.wait_for_job("at_work", 2)
    (tmp_path / "patch.yml").write_text(
        '- ansible.builtin.shell: test -z "$(pgrep --ns $$ --nslist uts condor_starter)"'
    )
    variables = {
        "hpc_query_host": "head",
        "rolling_maintenance_tasks": str(tmp_path / "patch.yml"),
        "rolling_maintenance_sleep": 1,
        "rolling_maintenance_batch_size": 2,
        "health_check_hosts": True,
        "health_check_policy": {"skip": ["host_outlier", "host_processes"]},
        "usage_report_dir": str(tmp_path),
    }
    hosts = {name: lab.local_vars(host=name) for name in ("head", "n1", "n2")}
    for playbook, words in (
        ("rolling_maintenance", "Done: n[1-2]"),
        ("health_check", '"OK '),
        ("usage_report", ".csv"),
    ):
        run = ansible.playbook(f"hpc.scheduler.{playbook}", "-e", json.dumps(variables), hosts=hosts)
        assert run.returncode == 0 and words in run.stdout, run.stdout[-3000:]
    assert lab.about("at_work", "condor_history", "-af", "NumShadowStarts", "ExitCode").split() == ["1", "0"]


def settings(lab, *lines):
    lab.reconfigure(*lines)
    yield
    lab.reconfigure()


def waiting_jobs(lab):
    for user in ("alice", "bob"):
        lab.submit(f"of_{user}", user=user)


def hung_schedd(lab):
    lab.signal("sub2", "schedd", "STOP")
    yield "schedd sub2.pool.test does not answer"
    lab.signal("sub2", "schedd", "CONT")


def hung_negotiator(lab):
    lab.signal("head", "negotiator", "STOP")
    yield "starts no jobs"
    lab.signal("head", "negotiator", "CONT")


def no_node_starts_jobs(lab):
    with contextmanager(settings)(lab, "START = false"):
        yield "3 of 3 nodes are unavailable"


def nobody_may_submit(lab):
    with contextmanager(settings)(lab, "MAX_JOBS_PER_OWNER = 0"):
        yield "MAX_JOBS_PER_OWNER"


def nodes_want_another_user(lab):
    with contextmanager(settings)(lab, 'START = TARGET.Owner == "nobody"'):
        lab.wait_for(lambda: lab.run("condor_status", "-af:r", "Start").count("nobody") >= 6)
        waiting_jobs(lab)
        yield "jobs_stalled"


def dead_schedd(lab):
    lab.signal("sub2", "schedd", "KILL")
    listed = ask(lab, "job_info")
    assert listed["partial_view"] and "does not answer" in str(listed["warnings"])
    assert done(lab, "hpc_diag")["queues"][SUB2]["jobs"] is None
    assert "does not answer" in ask(lab, "scheduler_wait", job_ids=["7.0.sub2"], wait_timeout=1)["msg"]
    yield "schedd sub2.pool.test does not answer"
    lab.restart("sub2")


def dead_node(lab):
    lab.signal("g1", "", "KILL")
    assert done(lab, "host_info", host="g1")["host"]["daemons"][0]["state"] == "dead"
    yield "g1.pool.test (no report to the collector"
    lab.restart("g1")


def verdict(lab):
    """Waits count in seconds here, because a clock that is set ahead would make each node's ad stale."""
    return done(lab, "hpc_diag", policy={"thresholds": {"jobs_stalled": {"warning": 8}}})["health"]


def clear(lab):
    lab.attempt("condor_rm", "-all")
    lab.wait_until_whole()
    lab.wait_for(
        lambda: not lab.run("condor_status", "-claimed", "-af", "Name") and verdict(lab)["status"] == "ok",
        "a healthy pool",
    )


@pytest.mark.parametrize(
    "fault",
    [
        hung_schedd,
        hung_negotiator,
        no_node_starts_jobs,
        nobody_may_submit,
        nodes_want_another_user,
        dead_schedd,
        dead_node,
    ],
)
def test_a_fault_is_found_beside_a_running_job(drill_pool, fault):
    lab = drill_pool
    lab.submit("old", 'requirements = TARGET.Machine == "n1.pool.test"')
    lab.wait_for_job("old", 2)
    with contextmanager(fault)(lab) as words:
        lab.wait_for(lambda: words in messages(verdict(lab)), words, timeout=50)
    clear(lab)


def test_healthy_twins_are_ok(drill_pool):
    """They add up: held and deferred jobs, a limit, a user's failures, a full pool, and a plain user who asks."""
    lab = drill_pool
    with contextmanager(settings)(lab, "MATLAB_LIMIT = 1"):
        lab.submit("held", "hold = true")
        lab.submit("later", f"deferral_time = {int(time.time()) + 9000}")
        lab.submit("failing", command="exit 1", count=6)
        lab.submit("licensed", "concurrency_limits = matlab", count=3)
        time.sleep(12)
        assert verdict(lab)["status"] == "ok", messages(verdict(lab))
        for user in ("alice", "bob"):
            lab.submit(f"many_{user}", "request_cpus = 4", user=user, count=4)
        time.sleep(16)
        assert verdict(lab)["status"] == "ok", messages(verdict(lab))
        assert done(lab, "hpc_diag", user="bob")["health"]["status"] == "ok"
    clear(lab)
