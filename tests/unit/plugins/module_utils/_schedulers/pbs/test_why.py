"""Waiting jobs and limits of Torque and OpenPBS, on captures."""

import pytest

from harness.direct import statuses


def explained(cluster):
    return {job["name"]: job["why"] for job in cluster.run("jobs", why=True)["jobs"] if job["why"]}


@pytest.mark.parametrize("scheduler", ["torque", "openpbs"])
def test_the_busy_clusters_waiting_jobs(pbs, scheduler):
    why = {name.partition("-")[0]: each for name, each in explained(pbs.live(scheduler)).items()}
    causes = {"sweep": "limit", "q_array": "queue", "syshold": "hold", "dependent": "dependency", "later": "begin_time"}
    assert {name: why[name]["cause"] for name in causes} == causes
    assert len(why["sweep"]["blocking_jobs"]) == 2
    assert why["dependent"]["blocking_jobs"][0].startswith("9.")
    assert "`qrls -h sou 2" in why["syshold"]["summary"]
    never = {name for name in why if why[name]["never_starts"]}
    held = {name for name in why if why[name]["cause"] == "hold"}
    assert (never - held, held - never) == ({"too_big"} if scheduler == "openpbs" else set(), set())


def test_a_limit_that_is_not_reached_is_not_passed_off_as_the_cause(pbs):
    """The job and the server's settings were captured at different times."""
    cluster = pbs.saved(
        "openpbs",
        jobs_txt="actions/qstat_xf_max_run_server_user.txt",
        server_txt="qstat_Bf.txt",
        queues_txt="qstat_Qf.txt",
    )
    (why,) = explained(cluster).values()
    assert (why["limit"]["max"], why["limit"]["used"]) == (50, 0) and "may be out of date" in why["summary"]


def test_a_limit_that_cannot_be_seen_leaves_the_schedulers_comment(pbs):
    cluster = pbs.saved(
        "torque", jobs_xml="actions/qstat_x_max_run_server.txt", server_txt="qstat_Bf.txt", queues_txt="qstat_Qf.txt"
    )
    (why,) = explained(cluster).values()
    assert (why["cause"], why["limit"]) == ("limit", None)
    assert "Server job limit has been reached. No such limit can be seen" in why["summary"]


def test_limits_count_each_holders_running_jobs(pbs):
    cluster = pbs.live("openpbs")
    running = [job["user"] for job in cluster.run("jobs", states=["running", "exiting"])["jobs"]]
    limits = cluster.facts("limits", max_items=0)["limits"]
    of_server = {each["holder"]: (each["used"], each["max"]) for each in limits if each["scope"] == "cluster"}
    assert of_server == {user: (running.count(user), 20 if user == "bob" else 50) for user in running}


@pytest.mark.parametrize(
    ("lines", "stops"),
    [
        (["max_run = [o:PBS_ALL=0]"], True),
        (["max_run = [u:PBS_GENERIC=0]"], True),
        (["max_run_res.ncpus = [o:PBS_ALL=0]"], True),
        (["max_run = [u:bob=0]"], False),
        (["max_run = [u:PBS_GENERIC=0]", "max_run = [u:bob=20]"], False),
        (["max_run_res.ngpus = [o:PBS_ALL=0]"], False),
    ],
)
def test_limit_zero_on_an_edited_server(pbs, lines, stops):
    server = pbs.path("openpbs", "qstat_Bf.txt").read_text()
    own = "    max_run = [u:PBS_GENERIC=50]\n    max_run = [u:bob=20]\n"
    edited = server.replace(own, "".join(f"    {line}\n" for line in lines))
    cluster = pbs.saved("openpbs", server_txt=edited.encode(), queues_txt="qstat_Qf.txt", jobs_txt="qstat_f_w_t.txt")
    health = cluster.run("diag", gather_subset=["limits"])["health"]
    assert edited != server and statuses(health).get("limit_zero") == ("critical" if stops else None)
