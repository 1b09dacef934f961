"""Each common and Slurm check fires and stays quiet, on a real snapshot with single facts changed."""

import copy

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._health.catalogue import checks_for
from ansible_collections.hpc.scheduler.plugins.module_utils._health.host_checks import HOST_CHECKS
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import FAIL_ON, fails
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Node
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.caps import capped_snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import nodes_section
from ansible_collections.hpc.scheduler.plugins.plugin_utils._judging import health
from harness.direct import RECORDINGS, facts_of, run_module, statuses
from lab.sandbox import CHECKOUT

SLURM = RECORDINGS / "slurm-24.11.5"
TROUBLED = facts_of(replay=SLURM, gather_subset=["all"])
NOW = TROUBLED["diag"]["req_time"]
UP, DOWN = {"host": "a", "up": True}, {"host": "b", "up": False}
JOB = {"count": 1, "ids": ["9"]}


def changed(facts, changes):
    facts = copy.deepcopy(facts)
    for path, value in changes.items():
        *parents, key = path.split(".")
        holder = facts
        for parent in parents:
            holder = holder[parent]
        assert key in holder, path
        holder[key] = value
    return facts


HEALTHY = changed(
    TROUBLED,
    {
        **{f"nodes.by_state.{state}": 0 for state in ("down", "drained", "draining")},
        "nodes.unavailable": [],
        "nodes.unavailable_count": 0,
        "jobs.problems.never_runnable": {"count": 0, "ids": []},
        "scheduler.controllers": [UP, UP],
        "diag.schedule_cycle_counter": 100,
        "diag.bf_exit": {"end_job_queue": 90, "bf_max_job_test": 10},
    },
)


def out(reason, count=1):
    group = {
        "hostlist": "n1",
        "count": count,
        "state": "drained",
        "reason": reason,
        "reason_by": "root",
        "reason_at": None,
    }
    return {"nodes.unavailable": [group], "nodes.unavailable_count": 1, "nodes.by_state.drained": count}


def slurmd(version):
    return {"nodes.versions": [{"version": version, "hostlist": "n1", "count": 1}]}


def threads(count, version, parameters=None):
    return {"diag.server_thread_count": count, "scheduler.version": version, "config.SlurmctldParameters": parameters}


def hog(seconds):
    row = {"user": "ann", "total_time": seconds * 10**6}
    return {"diag.rpcs_by_user": [row], "diag.rpc_total_time": 1000 * 10**6, "config.BOOT_TIME": NOW - 5000}


def failures(users):
    return {"usage.quick_failures": [{"node": "n1", "jobs": 20, "failed": 19, "users": users}]}


def zero(stops_default_jobs):
    return {"limits": [{**TROUBLED["limits"][0], "max": 0, "stops_default_jobs": stops_default_jobs}]}


WAITING = {"queues.gpu.oldest_runnable_s": 7 * 3600, "queues.gpu.oldest_fitting_s": 7 * 3600}


def stalled(seconds, users=1, **more):
    stall = {"queue": "gpu", "count": 3, "users": users, "seconds": seconds, "reason": "Licenses", "example": "9"}
    return {"jobs.stalls": [{**stall, "stops_ordinary_jobs": users > 1}], "jobs.stalls_count": 1, **more}


def cloud(reason):
    return {
        "config.SLURM_VERSION": "22.05.8",
        "config.SuspendProgram": "/bin/true",
        "config.AccountingStorageType": "accounting_storage/none",
        "queues.gpu.nodes_by_state.powered_down": 2,
        "queues.gpu.pending_reasons": [{"reason": reason, "count": 1, "example": "9"}],
    }


# The check, the status with which it fires, what makes it fire, and a near miss.
CASES = [
    ("controller", "critical", {"scheduler.reachable": False}, {"scheduler.controllers": [DOWN, UP]}),
    ("scheduling", "critical", {"scheduler.scheduling": False}, {"queues.gpu.scheduling": False}),
    ("nodes_unavailable", "warning", out("fan"), {"nodes.by_state.powered_down": 7}),
    ("nodes_unavailable", "critical", out("fan", 2), {"nodes.by_state.reserved": 7}),
    (
        "queues_unavailable",
        "warning",
        {"queues.gpu.slots.manual_intervention": 16},
        {"queues.gpu.slots.temp_disabled": 16},
    ),
    ("queues_unavailable", "critical", {"queues.batch.accepting": False}, {"queues.gpu.slots.total": 0}),
    ("jobs_never_runnable", "warning", {"jobs.problems.never_runnable": JOB}, {"jobs.problems.in_error": JOB}),
    ("jobs_in_error", "warning", {"jobs.problems.in_error": JOB}, {"jobs.problems.never_runnable": JOB}),
    ("jobs_stuck_exiting", "warning", {"jobs.oldest_exiting_s": 300}, {"jobs.oldest_exiting_s": 299}),
    (
        "jobs_stuck_exiting",
        "warning",
        {"jobs.problems.stuck_exiting": JOB},
        {"jobs.counts.exiting": 1, "jobs.oldest_exiting_s": 5},
    ),
    ("starvation", "warning", WAITING, {**WAITING, "queues.gpu.gpus.used": 6}),
    ("starvation", "warning", WAITING, {**WAITING, "queues.gpu.slots.available": 1}),
    ("starvation", "warning", WAITING, {**WAITING, "queues.gpu.oldest_fitting_s": None}),
    ("jobs_stalled", "warning", stalled(600), stalled(599)),
    ("jobs_stalled", "warning", stalled(9000), stalled(1)),
    ("jobs_stalled", "critical", stalled(3600, 2), stalled(599, 2)),
    ("slurm_hidden_nodes", "warning", cloud("ReqNodeNotAvail"), cloud("Priority")),
    ("queues_unavailable", "critical", {"queues.batch.refusal": "RootOnly=YES"}, {"queues.batch.slots.available": 0}),
    ("queues_unavailable", "critical", {"queues.batch.blocked_by": "no_nodes"}, {"queues.batch.slots.available": 0}),
    ("queues_unavailable", "warning", {"queues.gpu.blocked_by": "future_nodes"}, {"queues.gpu.slots.available": 0}),
    ("queues_unavailable", "warning", {"queues.batch.blocked_by": "calendar"}, {"queues.batch.slots.reserved": 24}),
    ("limit_zero", "critical", zero(True), zero(False)),
    ("limit_zero", "unknown", zero(None), {"limits": []}),
    ("job_limit", "critical", {"jobs.limit.used": 190000}, {"jobs.limit.used": 159999}),
    ("black_hole", "critical", failures(3), failures(1)),
    ("slurm_server_threads", "critical", {"diag.server_thread_count": 60}, {"diag.server_thread_count": 37}),
    ("slurm_server_threads", "warning", threads(150, "22.05.8"), threads(149, "22.05.8")),
    ("slurm_server_threads", "warning", threads(19, "26.05.5"), threads(18, "26.05.5")),
    ("slurm_server_threads", "critical", threads(16, "25.05.1", "conmgr_threads=16"), threads(16, "25.05.1")),
    (
        "slurm_server_threads",
        "warning",
        {"diag.server_thread_count": 9, "config.SchedulerParameters": "max_rpc_count=9"},
        {"diag.server_thread_count": 9},
    ),
    (
        "slurm_server_threads",
        "warning",
        {"diag.server_thread_count": 40, "config.SchedulerParameters": "max_rpc_cnt=40"},
        {"diag.server_thread_count": 45, "config.SchedulerParameters": "max_rpc_cnt=50"},
    ),
    ("slurm_agent_queue", "warning", {"diag.agent_queue_size": 200}, {"diag.agent_queue_size": 199}),
    (
        "slurm_dbd_queue",
        "critical",
        {"diag.dbd_agent_queue_size": 5000, "config.MaxDBDMsgs": 10000},
        {"diag.dbd_agent_queue_size": 5000},
    ),
    ("slurm_dbd_reachable", "warning", {"diag.dbd_reachable": False}, {"diag.dbd_agent_queue_size": 50}),
    (
        "slurm_backup_controller",
        "warning",
        {"scheduler.controllers": [UP, DOWN]},
        {"scheduler.controllers": [UP, UP, UP]},
    ),
    (
        "slurm_main_cycle",
        "warning",
        {"diag.schedule_cycle_mean": 1900000},
        {"diag.schedule_cycle_mean": 1900000, "config.SchedulerParameters": "max_sched_time=4"},
    ),
    ("slurm_backfill_stalled", "warning", {**WAITING, "diag.req_time": NOW + 3600}, {"diag.req_time": NOW + 3600}),
    ("slurm_backfill_limits", "warning", {"diag.bf_exit.bf_max_job_test": 90}, {"diag.bf_exit.bf_max_job_test": 89}),
    ("slurm_rpc_user", "warning", hog(600), hog(400)),
    ("slurm_clock_latency", "warning", {"diag.gettimeofday_latency": 201}, {"diag.gettimeofday_latency": 200}),
    (
        "slurm_clock_latency",
        "warning",
        {"diag.gettimeofday_latency": 900, "diag.gettimeofday_latency_now": 800},
        {"diag.gettimeofday_latency": 900, "diag.gettimeofday_latency_now": 50},
    ),
    (
        "slurm_launch_failures",
        "warning",
        {"diag.jobs_failed": 1},
        {"diag.jobs_canceled": 9, "jobs.problems.in_error": JOB},
    ),
    ("slurm_self_drained", "warning", out("Kill task failed"), out("fan")),
    ("slurm_version_skew", "critical", slurmd("25.05.1"), slurmd("24.11.1")),
    ("slurm_version_skew", "critical", slurmd("22.05.8"), slurmd("24.11.0")),
    ("slurm_version_skew", "warning", slurmd("24.05.8"), slurmd("24.11.9")),
    ("slurm_version_skew", "warning", slurmd("23.02.8"), slurmd("24.11.5-rc1")),
]


@pytest.mark.parametrize(("check", "status", "fault", "near_miss"), CASES, ids=[case[0] for case in CASES])
def test_a_check_fires_and_stays_quiet(check, status, fault, near_miss):
    assert statuses(health(changed(HEALTHY, fault)))[check] == status
    assert changed(HEALTHY, near_miss) != HEALTHY
    assert check in health(changed(HEALTHY, near_miss))["passed"]


def test_no_check_lacks_a_case():
    """The host checks have theirs in tests/live/test_host.py."""
    assert {case[0] for case in CASES} | {"expectations"} == {
        check.id for check in checks_for("slurm") if check not in HOST_CHECKS
    }
    assert (health(HEALTHY)["status"], health(HEALTHY)["skipped"]) == (
        "ok",
        ["expectations", "slurm_hidden_nodes", *(check.id for check in HOST_CHECKS)],
    )


@pytest.mark.parametrize(
    ("met", "unmet"),
    [
        ({"nodes": 8}, {"nodes": 9}),
        ({"nodes": "n[1-6]"}, {"nodes": ["n1", "n7"]}),
        ({"cpus": 64, "gpus": 6}, {"gpus": 7}),
        ({"queues": ["gpu"]}, {"queues": "gpu,fat"}),
        ({"version": "24.11"}, {"version": "24.1"}),
    ],
)
def test_expectations(met, unmet):
    assert "expectations" in health(HEALTHY, {"expect": met})["passed"]
    assert statuses(health(HEALTHY, {"expect": unmet})) == {"expectations": "critical"}


def test_the_backfill_finding_names_the_parameter():
    (finding,) = health(changed(HEALTHY, {"diag.bf_exit.bf_max_job_test": 200}))["findings"]
    assert "Raise bf_max_job_test" in finding["advice"]


def test_many_drains_by_admins_do_not_hide_those_by_slurm():
    nodes = [Node(f"n{number}", "down", reason=f"ticket {number}") for number in range(200)]
    assert (
        "slurm_self_drained" in health(capped_snapshot(changed(HEALTHY, {"nodes": nodes_section(nodes)}), 20))["passed"]
    )
    nodes.append(Node("x", "draining", reason="Kill task failed", urgent=True))
    verdict = health(capped_snapshot(changed(HEALTHY, {"nodes": nodes_section(nodes)}), 20))
    assert statuses(verdict)["slurm_self_drained"] == "warning" and "and 196 more" in verdict["findings"][0]["message"]


def test_a_small_sample_is_not_judged():
    verdict = health(changed(HEALTHY, {"diag.schedule_cycle_counter": 3, "diag.schedule_cycle_mean": 9 * 10**6}))
    assert verdict["status"] == "ok" and "slurm_main_cycle" in verdict["skipped"]


@pytest.mark.parametrize(
    "blindness",
    [{section: None} for section in ("diag", "config", "queues", "nodes", "jobs", "usage")]
    + [{"scheduler.partial_view": True}, {"nodes.unavailable_count": 30}, {"usage.quick_failures": None}],
    ids=str,
)
def test_missing_cut_or_partial_data_is_never_ok(blindness):
    assert health(changed(HEALTHY, blindness))["status"] == "unknown"


def test_a_verdict_in_which_no_check_ran_is_unknown():
    assert health(HEALTHY, {"skip": [check.id for check in checks_for("slurm")]})["status"] == "unknown"


def test_the_filter_and_the_module_agree():
    policy = {"thresholds": {"nodes_unavailable": {"critical": 0.5}}}
    result = run_module("hpc_diag", replay=SLURM, gather_subset=["all"], policy=policy, fail_on="warning")
    assert result["health"] == health(TROUBLED, policy)
    assert (result["health"]["status"], result["failed"]) == ("warning", True)


def test_fail_on():
    failing = {level: [s for s in ("ok", "warning", "unknown", "critical") if fails(s, level)] for level in FAIL_ON}
    assert failing == {
        "never": [],
        "warning": ["warning", "unknown", "critical"],
        "unknown": ["unknown", "critical"],
        "critical": ["unknown", "critical"],
    }


@pytest.mark.parametrize(
    ("waiver", "share", "waived"),
    [
        ({"nodes": "n[3-4]"}, 0.125, 2),
        ({"reason": "^power"}, 0.25, 1),
        ({"nodes": "n[3-5]", "reason": "dimm", "check": "nodes_unavailable"}, 0.25, 1),
        ({"check": "nodes_unavailable", "expires": "2099-01-01"}, None, 1),
        ({"check": "nodes_unavailable", "expires": "2020-01-01"}, 0.375, 0),
        ({"check": "starvation", "nodes": "n[3-5]"}, 0.375, 0),
        ({"queues": "batch"}, 0.375, 0),
        ({"nodes": ["n3.example.org", "*4"]}, 0.125, 2),
        ({"nodes": "n[3,5]"}, 0.125, 2),
        ({"nodes": []}, 0.375, 0),
        ({"check": "nodes_unavailable", "nodes": []}, 0.375, 0),
        ({"check": "nodes_unavailable", "nodes": None}, 0.375, 0),
        ({"check": "nodes_unavailable", "reason": ""}, 0.375, 0),
        ({"reason": "^power", "nodes": ""}, 0.375, 0),
        ({"reason": "^power", "queues": []}, 0.375, 0),
    ],
)
def test_waivers(waiver, share, waived):
    verdict = health(TROUBLED, {"waivers": [waiver]})
    assert {finding["check"]: finding["value"] for finding in verdict["findings"]}.get("nodes_unavailable") == share
    assert len(verdict["waived"]) == waived


def test_a_waived_queue():
    verdict = health(changed(HEALTHY, {"queues.debug.scheduling": False}), {"waivers": [{"queues": ["deb*"]}]})
    assert (verdict["status"], verdict["waived"][0]["message"]) == ("ok", "debug (not scheduling)")


@pytest.mark.parametrize(
    ("expression", "status"),
    [
        ("nodes.gpus.total >= `6`", "ok"),
        ("nodes.gpus.total >= `7`", "critical"),
        ("nodes.gpus.totl != `0`", "unknown"),
        ("!queues.fat.accepting", "unknown"),
        ("length(queues.*.slots | [?availble < `1`]) == `0`", "unknown"),
        ("jobs.oldest_exiting_s != `5`", "unknown"),
        ("not_null(jobs.oldest_exiting_s, `0`) < `5`", "ok"),
        ("jobs.oldest_exiting_s == `null`", "ok"),
        ("length(reservations[?name == 'x']) == `0`", "ok"),
        ("reservations[9]", "unknown"),
        ("length(nodes.total) > `0`", "unknown"),
    ],
)
def test_custom_checks(expression, status):
    assert (
        health(HEALTHY, {"custom": [{"name": "mine", "expression": expression, "severity": "critical"}]})["status"]
        == status
    )


def test_a_custom_check_is_unknown_on_the_node():
    result = run_module("hpc_diag", replay=SLURM, policy={"custom": [{"name": "mine", "expression": "`true`"}]})
    assert statuses(result["health"])["mine"] == "unknown"


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ({"threshold": {}}, "Did you mean 'thresholds'"),
        ({"thresholds": {"node_unavailable": {}}}, "Did you mean 'nodes_unavailable'"),
        ({"thresholds": {"job_limit": {"warnig": 0.5}}}, "Did you mean 'warning'"),
        ({"thresholds": {"job_limit": {"warning": 80}}}, "share from 0 to 1"),
        ({"thresholds": {"job_limit": {"warning": "80%"}}}, "Give a number"),
        ({"thresholds": {"job_limit": 0.5}}, "Give a mapping"),
        ({"thresholds": {"controller": {"warning": 1}}}, "no thresholds"),
        ({"skip": ["slurm_dbd_que"]}, "Did you mean 'slurm_dbd_queue'"),
        ({"expect": {"version": 24.1}}, "quotes"),
        ({"waivers": [{"expires": "2027-01-01"}]}, "would waive everything"),
        ({"waivers": [{"check": "nodes_unavailable", "reason": False}]}, "in quotes"),
        ({"waivers": [{"nodes": "n1", "expires": "next week"}]}, "such as 2027-01-31"),
        ({"custom": [{"name": "a", "expression": "b", "severity": "WARNING"}]}, "Did you mean 'warning'"),
        ({"waivers": [{"reason": "*dimm"}]}, "regular expression"),
        ({"waivers": [{"nodes": "n1", "expires": "7d"}]}, "fixed time"),
        ({"custom": [{"name": "x", "expression": "nodes.total > 4"}]}, "backticks"),
        ({"custom": [{"name": "x", "expression": "lenght(queues) > `0`"}]}, "Did you mean 'length'"),
        ({"waivers": [{"nodes": "n1"}, {"node": "n2"}]}, r"waivers\[1\]: 'node'. Did you mean 'nodes'"),
        ({"waivers": ["n1"]}, "Give a mapping"),
        ({"expect": {"cpu": 4}}, "Did you mean 'cpus'"),
        ({"skip": {"starvation": True}}, "policy is not valid: .*skip"),
        ({7: "x"}, "Unknown key in policy: '7'"),
        ({"custom": [{"name": "x"}]}, r"custom\[0\] is not valid: .*expression"),
        ({"custom": [{"name": "controller", "expression": "`true`"}]}, "Rename"),
    ],
)
def test_a_bad_policy_is_an_error_with_the_fix(policy, cause):
    with pytest.raises(InputError, match=cause):
        health(HEALTHY, policy)


def test_one_node_satisfies_only_one_expected_name():
    (finding,) = health(HEALTHY, {"expect": {"nodes": "n1.rack[1-4],N2"}})["findings"]
    assert "3 nodes missing: n1.rack[2-4]" in finding["message"]


def test_the_user_is_told_of_an_expired_waiver_and_of_a_warning_that_is_never_reached():
    policy = {
        "waivers": [{"nodes": "n[3-5]", "expires": "2020-01-01"}],
        "thresholds": {"nodes_unavailable": {"warning": 0.5}},
    }
    result = run_module("hpc_diag", replay=SLURM, policy=policy)
    above, expired = result["warnings"]
    assert "above the default `critical` of 0.25" in above and "nodes n[3-5] expired on 2020-01-01" in expired
    assert (result["health"]["status"], result["health"]["notes"]) == ("critical", result["warnings"])


def test_jobs_that_wait_only_in_a_waived_queue_are_no_stall():
    facts = changed(HEALTHY, stalled(900))
    assert [health(facts, {"waivers": [{"queues": name}]})["status"] for name in ("gpu", "debug")] == ["ok", "warning"]


def test_own_jobs_that_wait_prove_no_stall_where_others_jobs_are_hidden():
    facts = changed(HEALTHY, stalled(9000, **{"scheduler.partial_view": True}))
    assert statuses(health(facts))["jobs_stalled"] == "unknown"
    assert statuses(health(changed(facts, {"nodes.cpus.used": 0})))["jobs_stalled"] == "warning"


def test_an_exiting_job_without_an_age_does_not_pass():
    assert statuses(health(changed(HEALTHY, {"jobs.counts.exiting": 1}))) == {"jobs_stuck_exiting": "unknown"}


def test_a_window_for_one_node_does_not_explain_a_stopped_queue_of_others():
    findings = run_module("hpc_diag", replay=CHECKOUT / "examples/troubled-cluster")["health"]["findings"]
    (finding,) = (each for each in findings if each["check"] == "queues_unavailable")
    assert "window" not in finding["message"] and finding["advice"].startswith("Open debug with `scontrol")
