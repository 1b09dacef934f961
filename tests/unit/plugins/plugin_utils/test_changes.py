"""What has changed between two looks at a cluster, and how the reports say so."""

import copy
import json

import pytest

from ansible_collections.hpc.scheduler.plugins.filter.filters import health_report
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.plugin_utils._judging import changes, health
from harness.direct import facts_of
from lab.sandbox import CHECKOUT


@pytest.fixture
def before():
    return facts_of(replay=CHECKOUT / "examples/troubled-cluster", gather_subset=["all", "!usage"])


@pytest.fixture
def now(before):
    later = copy.deepcopy(before)
    later["collected_at"] += 100
    later["diag"]["req_time"] += 100
    return later


def checks(rows):
    return [row["check"] for row in rows]


def test_drifting_figures_are_no_change_in_any_form_of_the_baseline(now, before):
    now["jobs"]["problems"]["never_runnable"] = {"count": 2, "ids": ["7", "8"]}
    report = health_report(before, "json")
    for baseline in (before, report, json.loads(report), "\ufeff" + report):
        found = changes(now, baseline)
        assert (found["changed"], len(found["lasting"])) == (False, 4)
    assert "Nothing has changed since" in health_report(now, "text", health(now, baseline=report))


def test_every_report_leads_with_what_is_new(now, before):
    now["diag"]["dbd_reachable"], now["diag"]["agent_queue_size"] = True, 500
    next(row for row in now["nodes"]["unavailable"] if row["hostlist"] == "n3")["hostlist"] = "n2"
    now["queues"]["debug"]["scheduling"], now["queues"]["long"]["accepting"] = True, False
    verdict = health(now, baseline=before)
    found = verdict["changes"]
    assert (checks(found["new"]), checks(found["gone"])) == (["slurm_agent_queue"], ["slurm_dbd_reachable"])
    assert [found[key] for key in ("nodes_out", "nodes_back", "queues_out", "queues_back")] == [
        "n2",
        "n3",
        ["long"],
        ["debug"],
    ]
    for form in ("text", "markdown", "html", "junit"):
        text = health_report(now, form, verdict)
        assert text.index("500 messages") < text.index("nodes are unavailable"), form
    assert 'hpc_findings_changed{cluster="lab",change="new"} 1' in health_report(now, "prometheus", verdict)


def test_what_could_not_be_seen_is_neither_gone_nor_back(now, before):
    now.update(nodes=None, queues=None, jobs=None, diag=None)
    now["scheduler"]["reachable"] = False
    found = changes(now, before)
    assert (found["gone"], found["nodes_back"], found["queues_back"], found["rates"]) == ([], None, None, {})
    assert checks(found["new"])[0] == "controller"


def test_a_cut_list_names_no_node_as_back(now, before):
    del now["nodes"]["unavailable"][1:]
    assert changes(now, before)["nodes_back"] is None


def test_rates_allow_for_a_reset(now, before):
    now["diag"]["jobs_submitted"] += 50
    assert changes(now, before)["rates"]["jobs_submitted"] == 0.5
    now["diag"]["req_time_start"] = now["diag"]["req_time"] - 10
    assert changes(now, before)["rates"]["jobs_submitted"] == 17.8  # more than before, and still all of it new


def test_a_first_run_and_wrong_baselines(now, before):
    first = changes(now, "")
    assert (first["changed"], first["since_at"], len(first["new"]), first["nodes_out"]) == (True, None, 4, None)
    other = {**before, "scheduler": {**before["scheduler"], "cluster": "other"}}
    for arguments, words in (
        ((now, "<html>"), "is not JSON"),
        ((now, other), "its own baseline"),
        ((before, now), "newer"),
    ):
        with pytest.raises(InputError, match=words):
            changes(*arguments)


def test_an_expired_waiver_is_mentioned(before):
    verdict = health(before, {"waivers": [{"nodes": "n3", "expires": "2020-01-01"}]})
    for form in ("text", "markdown", "html", "junit", "json"):
        assert "expired on 2020-01-0" in health_report(before, form, verdict), form


def test_the_metrics_of_an_exporter(before):
    lines = (
        health_report(before, "prometheus")
        .replace('cluster="lab"', "")
        .replace("{,", "{")
        .replace("{}", "")
        .splitlines()
    )
    assert {
        "# TYPE hpc_slurm_jobs_submitted_total counter",
        "hpc_slurm_jobs_submitted_total 128",
        "hpc_slurm_schedule_cycle_last_seconds 0.000184",
        'hpc_slurm_rpcs_total{type="REQUEST_SUBMIT_BATCH_JOB"} 9',
        'hpc_slurm_user_rpc_seconds_total{user="root"} 0.026033',
        'hpc_gpu_type_configured{type="a100"} 2',
        'hpc_queue_nodes{queue="long",state="down"} 2',
        'hpc_reservation_maintenance{reservation="firmware"} 1',
    } <= set(lines)
    before["jobs"]["pending_reasons"] = [{"reason": f"r{n}", "count": 1, "example": "1"} for n in range(999)]
    assert health_report(before, "prometheus").count("hpc_jobs_pending{") == 50
