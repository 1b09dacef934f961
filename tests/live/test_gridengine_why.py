"""Grid Engine's waiting jobs are explained with its own figures, whether or not it keeps scheduling messages."""

import contextlib
import re

import pytest

from harness.direct import run_module, statuses
from harness.drill import ask, inside
from lab import waiting_scenario
from lab.gridengine import GridEngineLab

RULES = ["licenses", "limits", "shares"]

# The cause, words of the sentence, the nodes, and the job in its way.
CAUSES = {
    "quota": ("limit", "Quota each/1 allows alice 1 slot", None, "has_quota"),
    "license": ("license", "1 of 3 is free", None, "has_solver"),
    "scratch": ("resources", "2.000G, on node2", "node2", "has_scratch"),
    "full": ("resources", "0 of 1 free", "node3", "has_slot"),
    "closed": ("queue", "Queue off.q is disabled", "node1", None),
    "disabled": ("nodes", "node4 (drained)", "node4", None),
    "dependent": ("dependency", "can still be met", None, "has_slot"),
    "held": ("hold", "`qrls ", None, None),
    "later": ("begin_time", "2037-01-01", None, None),
}


@pytest.fixture(scope="module")
def waiting_cell():
    with GridEngineLab("trixie") as lab:
        waiting_scenario.make_gridengine_jobs_wait(lab)
        yield lab


def answers(result):
    assert not result.get("failed"), result["msg"]
    return {job["name"]: job["why"] for job in result["jobs"] if job["why"]}


def figures(why):
    return tuple(why["limit"][key] for key in ("max", "used", "requested"))


def test_each_cause_is_named_with_the_cells_figures(waiting_cell, tmp_path):
    lab = waiting_cell
    result = ask(lab, "job_info", why=True, record=tmp_path / "all")
    why = answers(result)
    for name, (cause, words, hostlist, other) in CAUSES.items():
        assert (why[name]["cause"], why[name]["hostlist"]) == (cause, hostlist) and words in why[name]["summary"]
        assert why[name]["blocking_jobs"] == ([lab.jobs[other]] if other else [])
    assert "slots=1/1" in lab.run("qquota", "-u", "alice") and figures(why["quota"]) == (1, 1, 1)
    assert "gc:solver=1" in lab.run("qhost", "-F", "solver") and figures(why["license"]) == (3, 2, 2)
    assert figures(why["array"]) == (1, 1, 1)
    assert run_module("job_info", why=True, replay=tmp_path / "all")["jobs"] == result["jobs"]
    assert answers(ask(lab, "job_info", why=True, ids=[lab.jobs["license"]])) == {"license": why["license"]}


def test_the_answers_need_no_scheduling_messages(waiting_cell):
    lab = waiting_cell
    before = answers(ask(lab, "job_info", why=True))
    lab.configure_scheduler(schedd_job_info="false")
    lab.wait_for(lambda: "exceeds" not in lab.run("qstat", "-j", lab.jobs["quota"]), "the messages to go")
    after = answers(ask(lab, "job_info", why=True))
    lab.configure_scheduler(schedd_job_info="true")
    assert after == before


def test_off_an_admin_host_it_says_what_it_cannot_see(waiting_cell):
    lab = waiting_cell
    was_admin = "node4" in lab.run("qconf", "-sh")
    lab.attempt("qconf", "-dh", "node4")
    lab.attempt("qconf", "-as", "node4")
    why = answers(inside(lab, "job_info", host="node4", user="alice", why=True))
    health = inside(lab, "hpc_diag", host="node4", user="alice", gather_subset=["limits"])["health"]
    if was_admin:
        lab.run("qconf", "-ah", "node4")
    assert figures(why["quota"]) == (1, 1, 1)
    assert why["license"]["limit"] is None and "Only an admin host shows the total" in why["license"]["summary"]
    assert statuses(health)["limit_zero"] == "unknown"


def test_the_sections(waiting_cell):
    lab = waiting_cell
    facts = ask(lab, "hpc_diag", gather_subset=RULES)
    assert facts["licenses"] == [{"name": "solver", "total": 3, "used": 2, "free": 1, "reserved": None}]
    assert [(each["name"], each["holder"], each["used"], each["max"]) for each in facts["limits"]] == [
        ("each/1", "alice", 1, 1)
    ]
    assert (facts["shares"], facts["errors"]) == ([], {})
    nodes = (("Root", 1, "1,2"), ("alice", 30, "NONE"), ("bob", 10, "NONE"))
    lab.write(
        "/var/tmp/tree",
        "".join(
            f"id={index}\nname={name}\ntype=0\nshares={shares}\nchildnodes={children}\n"
            for index, (name, shares, children) in enumerate(nodes)
        ),
    )
    lab.run("qconf", "-Astree", "/var/tmp/tree")
    shares = ask(lab, "hpc_diag", gather_subset=["shares"])["shares"]
    lab.run("qconf", "-dstree")
    assert {each["user"]: (each["shares"], each["target_share"]) for each in shares} == {
        "alice": (30, 0.75),
        "bob": (10, 0.25),
    }


@contextlib.contextmanager
def quota(lab, enabled, *rules):
    lines = ["{", "name closed", f"enabled {enabled}", *(f"limit {rule}" for rule in rules), "}", ""]
    lab.write("/var/tmp/closed", "\n".join(lines))
    lab.run("qconf", "-Arqs", "/var/tmp/closed")
    try:
        yield
    finally:
        lab.run("qconf", "-drqs", "closed")


@pytest.mark.parametrize(
    ("enabled", "rules", "stops"),
    [
        (True, ["to slots=0"], True),
        (True, ["users {*} hosts * to slots=0"], True),
        (False, ["to slots=0"], False),
        (True, ["users bob to slots=0"], False),
        (True, ["queues off.q to slots=0"], False),
        (True, ["users alice,bob to slots=100", "to slots=0"], False),
    ],
)
def test_limit_zero_fires_where_the_cell_starts_no_job(waiting_cell, enabled, rules, stops):
    lab = waiting_cell
    with quota(lab, enabled, *rules):
        health = ask(lab, "hpc_diag", gather_subset=["limits"])["health"]
        trial = lab.attempt("qsub", "-w", "p", "-q", "all.q", "-b", "y", "true", user="alice")
    assert bool(re.search("no suitable queues", trial.stdout + trial.stderr)) is stops
    assert [(row["check"], row["status"]) for row in health["findings"]] == [("limit_zero", "critical")] * stops
