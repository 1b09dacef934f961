"""Every report is well-formed, and keeps users' text as text."""

import csv
import io
import json
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from ansible_collections.hpc.scheduler.plugins.filter.filters import FilterModule
from harness.direct import RECORDINGS, facts_of, run_module
from harness.web import CLIENT_ENVIRONMENT, WebServer, from_captures, unsigned_token

FILTERS = FilterModule().filters()
HOSTILE = '<script>a</script> {{ 6*7 }} "q" \\ [x](y) | \x1b[31m\x00\nnext'
FORMS = ("text", "junit", "json", "markdown", "prometheus", "html")
RECORDED = sorted(path.name for path in RECORDINGS.iterdir())


@pytest.fixture(scope="module")
def reports():
    facts = facts_of(replay=RECORDINGS / "slurm-24.11.5")
    facts["nodes"]["unavailable"][0]["reason"] = facts["jobs"]["pending_reasons"][0]["reason"] = HOSTILE
    facts["queues"][HOSTILE] = facts["queues"]["gpu"]
    return {form: FILTERS["health_report"](facts, form, name=HOSTILE) for form in FORMS}


def test_no_report_holds_a_control_character(reports):
    assert [form for form, text in reports.items() if "\x1b" in text or "\x00" in text] == []


def test_the_terminal_summary_is_aligned_with_the_worst_first():
    lines = FILTERS["health_report"](facts_of(replay=RECORDINGS / "slurm-24.11.5")).splitlines()
    rows = [line for line in lines[1:] if line[0] != " "]
    assert [row[:31] for row in rows] == ["CRITICAL  nodes_unavailable    ", "WARNING   jobs_never_runnable  "]
    assert len(lines) < 18 and max(map(len, lines)) <= 100


def test_junit_has_a_case_for_each_check(reports):
    suite = ElementTree.fromstring(reports["junit"]).find("testsuite")
    health = json.loads(reports["json"])["health"]
    assert len(suite) == int(suite.get("tests")) == 2 + len(health["passed"]) + len(health["skipped"])
    assert suite.get("failures") == "2"
    assert "<script>a</script> {{ 6*7 }}" in suite.find("testcase/failure").get("message")


def test_markdown_keeps_its_table_and_makes_no_link_or_tag(reports):
    row = next(line for line in reports["markdown"].splitlines() if "nodes_unavailable" in line)
    assert row.replace("\\\\", "").replace("\\|", "").count("|") == 5
    assert "<" not in reports["markdown"] and "[x](y)" not in reports["markdown"]


def test_the_page_has_no_script_and_loads_nothing(reports):
    tags, text = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = text.append
    parser.feed(reports["html"])
    assert not {"script", "src", "href"} & set(tags)
    assert "<script>a</script> {{ 6*7 }}" in "".join(text)
    assert " with <code>scontrol show node &#39;n[3-5]&#39;</code>. For" in reports["html"]
    assert reports["html"].partition('class="map"')[2].partition("</div>")[0].count("<i ") == 8


def test_promtool_accepts_the_metrics(reports, promtool):
    subprocess.run([promtool, "check", "metrics"], input=reports["prometheus"], text=True, check=True)
    assert 'state="held"} 17\n' in reports["prometheus"]


@pytest.mark.parametrize("form", FORMS)
def test_every_scheduler_and_an_unreachable_host_can_be_reported(form):
    for recording in RECORDED:
        result = run_module("hpc_diag", replay=RECORDINGS / recording)
        assert result["health"]["findings"][0]["check"] in FILTERS["health_report"](result, form)
    lost = FILTERS["health_report"]({"unreachable": True, "msg": "No route"}, form, name="head")
    assert ('hpc_health_status{cluster="head"} 3' if form == "prometheus" else "No route") in lost


def test_a_name_that_looks_like_a_formula_stays_text_in_csv():
    usage = run_module("usage_info", replay=RECORDINGS / "slurm-24.11.5", start_time="10m", group_by=["account"])
    usage["groups"][0]["account"] = '=HYPERLINK("x"),\n1'
    rows = list(csv.DictReader(io.StringIO(FILTERS["usage_csv"](usage))))
    assert [(row["account"], row["jobs"], row["raw_io"]) for row in rows] == [
        ('\'=HYPERLINK("x"),\n1', "1", ""),
        ("physics", "1", ""),
    ]


@pytest.mark.parametrize("form", ["markdown", "html", "prometheus"])
def test_licences_limits_and_fair_share_appear_as_text(form, promtool):
    facts = facts_of(replay=RECORDINGS / "slurm-24.11.5-limits", gather_subset=["all"])
    facts["licenses"][1]["name"] = facts["limits"][0]["name"] = facts["shares"][0]["account"] = HOSTILE
    report = FILTERS["health_report"](facts, form)
    assert "\x1b" not in report
    if form == "prometheus":
        subprocess.run([promtool, "check", "metrics"], input=report, text=True, check=True)
        assert 'license="solver"} 2\n' in report and 'name="capped"' in report and "hpc_share_target_ratio{" in report
    else:
        assert all(words in report for words in ("2 of 3", "1024 MB of memory", "700", "Is entitled to"))
        assert "<script" not in report


def test_jobs_that_were_only_counted_are_shown_as_that(monkeypatch):
    for name, value in CLIENT_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with WebServer(from_captures("26.05.5")) as server:
        source = {"backend": "rest", "rest_url": server.url, "rest_token": unsigned_token()}
        listed, counted = (run_module("hpc_diag", rest_max_jobs=most, **source) for most in (24, 23))
    assert FILTERS["health"](counted) == counted["health"]
    reports = {form: FILTERS["health_report"](counted, form) for form in FORMS}
    assert "27 pending, 5 running" in reports["text"] and "only counted" in reports["html"]
    assert 'state="running"} 5' in reports["prometheus"] and 'state="queued"' not in reports["prometheus"]
    assert FILTERS["changes"](counted, listed)["gone"] == []
