"""Many hosts and a test job, in one verdict."""

import pytest

from ansible_collections.hpc.scheduler.plugins.filter.filters import health_report
from ansible_collections.hpc.scheduler.plugins.plugin_utils._judging import health
from harness.direct import RECORDINGS, facts_of, run_module, statuses

QUIET = {"skip": ["nodes_unavailable", "jobs_never_runnable"]}


@pytest.fixture(scope="module")
def facts():
    return facts_of(replay=RECORDINGS / "slurm-24.11.5", gather_subset=["all", "!usage"])


def seen(name, daemon="up", folder="ok", offset_s=0):
    return {
        "host": {
            "name": name,
            "roles": ["node"],
            "daemons": [{"name": "slurmd", "node": name, "state": daemon, "error": None}],
            "auth": None,
            "clock": {"offset_s": offset_s, "limit_s": 300},
            "hardware": None,
            "config_matches": True,
            "folders": [{"purpose": "spool", "path": f"/spool/{name}", "state": folder, "free_bytes": 0}],
            "mounts": [],
            "skipped": dict.fromkeys(["auth", "hardware", "mounts"], "It does not apply."),
        }
    }


def rows(verdict):
    return [(row["check"], row["status"], row["hostlist"], row["message"]) for row in verdict["findings"]]


def test_hosts_with_one_fault_share_a_finding_in_every_report(facts):
    hosts = {f"c{n:03}": seen(f"c{n:03}", "dead", "full", 400 + n) for n in range(1, 201)}
    hosts |= {"c300": seen("c300", "hung"), "c301": seen("c301")}
    hosts |= {name: {"unreachable": True, "msg": f"ssh: connect to host {name}"} for name in ("d1", "d2")}
    verdict = health(facts, QUIET, hosts)
    assert [row[:3] for row in rows(verdict)] == [
        ("host_daemon", "critical", "c[001-200]"),
        ("host_clock", "critical", "c[001-200]"),
        ("host_disk", "critical", "c[001-200]"),
        ("host_daemon", "critical", "c300"),
        ("host_unreachable", "unknown", "d[1-2]"),
    ]
    assert verdict["findings"][2]["message"] == "On c[001-200], the scheduler's spool folder /spool/HOST is full"
    assert "host_config" in verdict["passed"] and "host_auth" in verdict["skipped"]
    assert not {"host_daemon", "host_unreachable"} & {*verdict["passed"], *verdict["skipped"]}
    for form in ("text", "junit", "json", "markdown", "html"):
        assert "001-200" in health_report(facts, form, verdict), form
    assert 'check="host_daemon"' in health_report(facts, "prometheus", verdict)


def test_the_query_host_is_told_of_once_and_waivers_hold(facts):
    hosts = {"first": seen("n1", "dead"), "n2": seen("n2", "dead"), "n3": {"unreachable": True}}
    asked = {**facts, **hosts["first"], "gathered": [*facts["gathered"], "host"]}
    verdict = health(asked, {**QUIET, "waivers": [{"nodes": "n[2-3]"}]}, hosts)
    assert rows(verdict) == [("host_daemon", "critical", "first", "On first, slurmd is not running")]
    assert [row["hostlist"] for row in verdict["waived"]] == ["n2", "n3"]


def test_a_host_without_the_commands_matters_only_if_it_is_a_node(facts):
    look = run_module("hpc_diag")
    hosts = {"n1": look, "storage": {**look, "msg": "In other words"}, "other": {"failed": True, "msg": look["msg"]}}
    verdict = health(
        {"ansible_facts": {"hpc": facts}, "host_nodes": {"n1": {"name": "n1", "reason": None, "conditions": []}}},
        QUIET,
        hosts,
    )
    assert [row[:3] for row in rows(verdict)] == [("host_unreachable", "unknown", "n1,other")]


def test_a_mount_that_was_not_looked_at_is_unknown(facts):
    asked = {**facts, **seen("n1"), "gathered": [*facts["gathered"], "host"]}
    assert statuses(health(asked, {**QUIET, "expect": {"mounts": "/home"}})) == {"host_mounts": "unknown"}


def job(outcome, behind_others=False):
    return {"jobs": [{"outcome": outcome, "behind_others": behind_others, "node": None, "message": "m", "advice": "a"}]}


@pytest.mark.parametrize(
    ("result", "status", "place"),
    [
        (job("success"), "ok", "passed"),
        ({"jobs": []}, "ok", "skipped"),
        (job("refused"), "critical", None),
        (job("not_started"), "critical", None),
        (job("not_started", behind_others=True), "unknown", None),
        ({"failed": True, "msg": "Unknown queue"}, "unknown", None),
    ],
)
def test_the_test_job(facts, result, status, place):
    verdict = health(facts, QUIET, canary=result)
    assert verdict["status"] == status
    assert [key for key in ("passed", "skipped") if "canary" in verdict[key]] == [place] * bool(place)
