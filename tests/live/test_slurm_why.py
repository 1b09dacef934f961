"""Slurm's waiting jobs are explained with Slurm's own figures, and a limit of 0 is found before any job waits."""

import contextlib
import re

import pytest

from harness.direct import run_module, statuses
from harness.drill import ask, inside
from lab import waiting_scenario
from lab.slurm import SlurmLab

RULES = ["licenses", "limits", "shares"]

# For each job: the limit's scope, name and setting; its maximum, use and request; the job that holds it; Slurm's text.
LIMITS = {
    "user_cpus": (("qos", "few", "MaxTRESPerUser"), (3, 2, 2), "has_cpus", r"QOS=few\(.*MaxTRESPU=cpu=3\(2\)"),
    "parent_jobs": (("account", "science", "GrpJobs"), (1, 1, 1), "has_science", r"Account=science .*GrpJobs=1\(1\)"),
    "inherited_jobs": (
        ("account", "teaching", "MaxJobs"),
        (1, 1, 1),
        "has_course",
        r"Account=course UserName=alice.* MaxJobs=1\(1\)",
    ),
    "partition_qos": (("qos", "capped", "GrpTRES"), (1024, 700, 500), "has_memory", r"QOS=capped\(.*mem=1024\(700\)"),
    "gpus": (("qos", "onegpu", "MaxTRESPerUser"), (1, 1, 1), "has_gpu", r"QOS=onegpu\(.*gres/gpu=1\(1\)"),
    "too_long": (("qos", "brief", "MaxWall"), (10, None, 30), None, r"QOS=brief\(.*MaxWallPJ=10 "),
    "budget": (("account", "budget", "GrpTRESRunMins"), (100, 0, 120), None, r"GrpTRESRunMins=cpu=100\(0\)"),
    "debug_time": (("queue", "debug", "MaxTime"), (30, None, 60), None, r"PartitionName=debug .*MaxTime=00:30:00"),
    "license": (("license", "solver", "Licenses"), (3, 2, 2), "has_solver", r"LicenseName=solver Total=3 Used=2"),
}
# The cause, words of the sentence, the nodes, and the job in its way.
OTHERS = {
    "drained": ("nodes", "n5 (drained: bad dimm)", "n5", None),
    "maintenance": ("reservation", "Reservation upgrade holds n6", "n6", None),
    "reserved": ("reservation", "reservation course, which begins", "g2", None),
    "first": ("resources", "0 of 8 CPUs", "n4", "has_node"),
    "second": ("priority", "1 job is ahead", None, "first"),
    "dependent": ("dependency", "can still be met", None, "has_cpus"),
    "never": ("dependency", "can no longer be met", None, "failed"),
    "held": ("hold", "its owner can release it", None, None),
    "admin_held": ("hold", "An administrator", None, None),
    "later": ("begin_time", "not to start before", None, None),
    "closed": ("queue", "closed is DOWN", None, None),
}


@pytest.fixture(scope="module")
def waiting_slurm(suite):
    with SlurmLab(suite, extra_config=waiting_scenario.SLURM_SETTINGS) as lab:
        waiting_scenario.make_slurm_jobs_wait(lab)
        yield lab


def answers(result):
    assert not result.get("failed"), result["msg"]
    return {job["name"]: job["why"] for job in result["jobs"] if job["why"]}


def test_each_cause_is_named_with_slurms_figures(waiting_slurm):
    lab = waiting_slurm
    why = answers(ask(lab, "job_info", why=True))
    own = "".join(lab.run("scontrol", "-o", "show", what) for what in ("assoc_mgr", "licenses", "partitions"))
    assert why.keys() == waiting_scenario.SLURM_REASONS.keys()
    for name, (owner, figures, holder, pattern) in LIMITS.items():
        limit = why[name]["limit"]
        assert re.search(pattern, own), name
        assert why[name]["cause"] == ("license" if name == "license" else "limit")
        assert (limit["scope"], limit["name"], limit["setting"]) == owner
        assert (limit["max"], limit["used"], limit["requested"]) == figures
        assert why[name]["blocking_jobs"] == ([lab.jobs[holder]] if holder else [])
    for name, (cause, words, hostlist, other) in OTHERS.items():
        assert (why[name]["cause"], why[name]["hostlist"]) == (cause, hostlist) and words in why[name]["summary"]
        others = [other, "has_node"] if name == "second" else [other] if other else []  # it would not fit either
        assert why[name]["blocking_jobs"] == [lab.jobs[each] for each in others]
    assert why["array"]["blocking_jobs"] == [f"{lab.jobs['array']}_1"]
    assert {name for name in why if why[name]["never_starts"]} == {
        "too_long",
        "budget",
        "debug_time",
        "never",
        "held",
        "admin_held",
    }


def test_filters_leave_the_answer_whole_and_a_recording_replays_it(waiting_slurm, tmp_path):
    lab = waiting_slurm
    recorded = ask(lab, "job_info", why=True, record=tmp_path / "all")
    assert run_module("job_info", why=True, replay=tmp_path / "all")["jobs"] == recorded["jobs"]
    why = answers(recorded)
    for filters, names in (
        ({"ids": [lab.jobs["license"]]}, {"license"}),
        ({"qos": ["few", "one*"]}, {"user_cpus", "gpus"}),
        ({"accounts": ["optics"], "users": ["alice"]}, {"parent_jobs"}),
        ({"queues": ["capped"]}, {"partition_qos"}),
    ):
        assert answers(ask(lab, "job_info", why=True, **filters)) == {name: why[name] for name in names}


def test_the_calls_do_not_grow_with_the_jobs(waiting_slurm, tmp_path):
    def calls(folder):
        ask(waiting_slurm, "job_info", why=True, record=tmp_path / folder)
        return sorted(file.name for file in (tmp_path / folder).iterdir())

    before = calls("before")
    more = [
        waiting_slurm.submit("more", "-t30", *options) for options in [("-q", "few", "-c2"), ("-L", "solver:2")] * 5
    ]
    after = calls("after")
    waiting_slurm.run("scancel", *more)
    assert after == before


def test_the_sections_have_the_fullest_first(waiting_slurm):
    facts = ask(waiting_slurm, "hpc_diag", gather_subset=RULES, max_items=5)
    assert [(each["name"], each["used"], each["total"]) for each in facts["licenses"]] == [
        ("solver", 2, 3),
        ("viewer", 1, 10),
    ]
    fullness = [each["used"] / each["max"] for each in facts["limits"]]
    assert fullness == [1, 1, 1, 700 / 1024, 2 / 3] and facts["limits_count"] == 10
    own = waiting_slurm.run("sshare", "-anP", "-o", "Account,User,RawShares").splitlines()[1:]
    shares = ask(waiting_slurm, "hpc_diag", gather_subset=["shares"], max_items=0)["shares"]
    assert sorted(f"{each['account']}|{each['user'] or ''}|{each['shares']}" for each in shares) == sorted(
        map(str.strip, own)
    )


def test_a_finished_job_is_found_in_accounting(waiting_slurm):
    ids = [waiting_slurm.jobs["failed"], "9999"]
    listed = ask(waiting_slurm, "job_info", ids=ids)
    assert listed["jobs"] == [] and "`source: accounting`" in listed["warnings"][0]
    found = ask(waiting_slurm, "job_info", ids=ids, source="accounting")
    assert [(job["name"], job["outcome"], job["exit_status"]) for job in found["jobs"]] == [("failed", "failed", 3)]
    assert found["warnings"] == ["Accounting has no finished job 9999."]
    assert (
        ask(waiting_slurm, "job_info", source="accounting", start_time="1h", names=["failed"])["jobs"] == found["jobs"]
    )


ZEROS = [
    ("account root", "GrpJobs=0", True),
    ("cluster lab", "MaxJobs=0", True),
    ("account root", "MaxSubmitJobs=0", True),
    ("qos normal", "GrpTRES=cpu=0", True),
    ("qos normal", "MaxJobsPerUser=0", True),
    ("qos normal", "GrpTRES=gres/gpu=0", False),
    ("qos brief", "GrpJobs=0", False),
    ("user bob", "MaxJobs=0", False),
    ("account budget", "GrpJobs=0", False),
]


def ordinary_job_starts(lab):
    """srun gives up at once on a job that Slurm can't start. Limits hold for root too, who may go first."""
    return lab.attempt("srun", "--immediate=1", "--nice=-9999", "-wn3", "-t1", "true").returncode == 0


def test_limit_zero_fires_where_slurm_starts_no_job(waiting_slurm):
    lab = waiting_slurm

    def health():
        return ask(lab, "hpc_diag", gather_subset=["limits"])["health"]

    def zeros():
        return re.findall(r"[=,](?:[a-z/]+=)?0\(", lab.run("scontrol", "-o", "show", "assoc_mgr", "flags=assoc,qos"))

    for owner, setting, stops in ZEROS:
        before = zeros()
        lab.run("sacctmgr", "-i", "modify", *owner.split(), "set", setting)
        lab.wait_for(lambda before=before: zeros() != before, "the controller to learn the limit")
        found = health()
        assert ordinary_job_starts(lab) is not stops, setting
        findings = [(row["check"], row["status"]) for row in found["findings"]]
        assert findings == [("limit_zero", "critical")] * stops, setting
        if stops:
            lab.run(*re.search("`(.*)`", found["findings"][0]["advice"])[1].replace("mgr", "mgr -i").split())
        else:
            lab.run("sacctmgr", "-i", "modify", *owner.split(), "set", setting[:-1] + "-1")
        lab.wait_for(lambda before=before: zeros() == before, "the controller to drop the limit")


@contextlib.contextmanager
def configured(lab, line):
    file = lab.path("/etc/slurm/slurm.conf")
    before = file.read_text()
    file.write_text(f"{before}\n{line}\n")
    lab.run("scontrol", "reconfigure")
    try:
        yield
    finally:
        file.write_text(before)
        lab.run("scontrol", "reconfigure")


def test_what_cannot_be_seen_is_said_and_not_guessed(waiting_slurm):
    lab = waiting_slurm
    lab.daemons["slurmdbd"].kill()
    assert answers(ask(lab, "job_info", why=True))["parent_jobs"]["limit"]["name"] == "science"
    lab.daemons["slurmdbd"].start()
    with configured(lab, "PrivateData=jobs,usage,users"):
        lab.wait_for_job("parent_jobs", "PENDING/AssocGrpJobsLimit")
        why = answers(inside(lab, "job_info", host="head", user="alice", why=True))
        health = inside(lab, "hpc_diag", host="head", user="alice", gather_subset=["limits"])["health"]
    assert (why["parent_jobs"]["limit"], why["parent_jobs"]["blocking_jobs"]) == (None, [])
    assert re.match("The scheduler's reason is: AssocGrpJobsLimit. PrivateData hides", why["parent_jobs"]["summary"])
    assert why["license"]["blocking_jobs"] == [] and "hidden from this user" in why["license"]["summary"]
    assert statuses(health)["limit_zero"] == "unknown"


def test_a_cluster_without_accounting_or_licences_is_ok(new_slurm, suite):
    facts = ask(new_slurm(suite, accounting=False), "hpc_diag", gather_subset=RULES)
    assert (facts["licenses"], facts["shares"], facts["errors"], facts["warnings"]) == ([], [], {}, [])
    assert facts["health"]["status"] == "ok" and "limit_zero" in facts["health"]["passed"]
