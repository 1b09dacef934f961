"""Why jobs wait, and whether they would fit. Bytes written here are examples, with model-labelled answers."""

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import JOB_STATES

FORMS = pytest.mark.parametrize("form", ["torque-xml", "torque-text", "openpbs-text"])
TORQUE = pytest.mark.parametrize("form", ["torque-xml", "torque-text"])
SERVER = b"Server: s\n    server_state = Active\n    scheduling = True\n    query_other_jobs = True\n\n"
QUEUE = "Queue: {}\n    queue_type = Execution\n    {}\n    enabled = True\n    started = {}\n\n"
NODES = {
    "torque": "{name}\n     state = free\n     np = 8\n     properties = ib\n     status = physmem=16gb\n"
    "     gpus = 1\n\n",
    "openpbs": "{name}\n     state = free\n     resources_available.ncpus = 8\n     resources_available.mem = 16gb\n"
    "     resources_available.ngpus = 1\n     resources_assigned.mem = 8gb\n\n",
}
LONG_AGO = "Mon Mar  4 10:00:00 2024"


def as_text(number, job):
    return f"Job Id: {number}.s\n" + "".join(f"    {name} = {value}\n" for name, value in job.items()) + "\n"


def as_xml(number, job):
    groups = {}
    for key, value in job.items():
        group, _dot, name = key.partition(".")
        groups[group] = groups.get(group, "") + (f"<{name}>{value}</{name}>" if name else str(value))
    return f"<Job><Job_Id>{number}.s</Job_Id>" + "".join(f"<{k}>{v}</{k}>" for k, v in groups.items()) + "</Job>"


def asking(**resources):
    return {f"Resource_List.{name}": value for name, value in resources.items()}


def cluster(pbs, form, *jobs, queues="", node=""):
    scheduler, _dash, kind = form.partition("-")
    rows = [{"Job_Owner": "ann@h", "job_state": "Q", "queue": "q", "etime": LONG_AGO, **job} for job in jobs]
    listing = "".join((as_xml if kind == "xml" else as_text)(*row) for row in enumerate(rows, 1))
    files = {"jobs_xml": f"<Data>{listing}</Data>".encode()} if kind == "xml" else {"jobs_txt": listing.encode()}
    nodes = "".join(NODES[scheduler].format(name=name)[:-1] + node + "\n" for name in ("n1", "n2"))
    queues += QUEUE.format("q", "total_jobs = 1", True)
    return pbs.saved(scheduler, server_txt=SERVER, queues_txt=queues.encode(), nodes_txt=nodes.encode(), **files)


@FORMS
def test_two_users_waiting_on_an_empty_cluster_are_stalled(pbs, form):
    assert cluster(pbs, form, {}, {"Job_Owner": "bob@h"}).findings()["jobs_stalled"] == "critical"
    assert cluster(pbs, form, {}, {}).findings()["jobs_stalled"] == "warning"


@FORMS
def test_held_dependent_and_delayed_jobs_are_not_stalled(pbs, form):
    dependent = {"job_state": "H", "Hold_Types": "s", "depend": "afterok:1.s"}
    waiting = cluster(pbs, form, {"job_state": "H", "Hold_Types": "u"}, dependent, {"job_state": "W"})
    assert "jobs_stalled" in waiting.run("diag")["health"]["passed"]


@pytest.mark.parametrize(
    ("name", "started", "stalled"), [("R7", False, False), ("S7", False, False), ("R7", True, True), ("r", False, True)]
)
def test_a_job_is_deferred_until_its_reservation_begins(pbs, name, started, stalled):
    queue = QUEUE.format(name, "state_count = Begun:0\n    acl_users = ann@h", started)
    assert ("jobs_stalled" in cluster(pbs, "openpbs-text", {"queue": name}, queues=queue).findings()) is stalled


@FORMS
@pytest.mark.parametrize(
    ("end", "stalled"),
    [({"exec_host": "n1/0", "exit_status": 0}, False), ({"exec_host": "n1/0", "exit_status": -1}, True), ({}, True)],
)
def test_only_the_end_of_a_job_that_ran_shows_life(pbs, form, end, stalled):
    state, time = ("C", "comp_time") if form.startswith("torque") else ("F", "history_timestamp")
    findings = cluster(pbs, form, {}, {"job_state": state, time: 4102444800, **end}).findings()
    assert ("jobs_stalled" in findings) is stalled


@pytest.mark.parametrize(("used", "stalled"), [("Fri Jan  1 00:00:00 2100", False), (LONG_AGO, True)])
def test_without_history_the_vnodes_tell_when_a_job_last_ended(pbs, used, stalled):
    findings = cluster(pbs, "openpbs-text", {}, node=f"     last_used_time = {used}\n").findings()
    assert ("jobs_stalled" in findings) is stalled


@pytest.mark.parametrize(
    ("request_", "fits"),
    [
        (asking(select="2:ncpus=8:mem=8gb:ngpus=1"), True),
        (asking(select="3:ncpus=8"), False),
        (asking(select="1:ncpus=1:mem=9gb"), False),
        (asking(select="1:ncpus=1:ngpus=2"), False),
        (asking(select="1:ncpus=1+1:ncpus=9"), False),
        (asking(select="4:ncpus=2", place="pack"), True),
        (asking(select="1:host=n2"), True),
        (asking(select="1:host=n3"), False),
        (asking(select="1:ncpus=1:model=x"), False),
    ],
)
def test_an_openpbs_job_starves_only_if_it_fits(pbs, request_, fits):
    assert ("starvation" in cluster(pbs, "openpbs-text", request_).findings()) is fits


@TORQUE
@pytest.mark.parametrize(
    ("request_", "fits"),
    [
        (asking(nodes="2:ppn=8:gpus=1:ib", mem="32gb"), True),
        (asking(nodes="3:ppn=8"), False),
        (asking(nodes="1:ppn=4", pmem="5gb"), False),
        (asking(nodes="1:gpus=2"), False),
        (asking(nodes="1:big"), False),
        (asking(nodes="n2:ppn=2"), True),
        (asking(procs=16), True),
        (asking(procs=17), False),
        (asking(nodes=1, software="abaqus"), False),
        ({"request_version": 2}, False),
        ({"comment": "Not Running: Not enough of the right type of nodes are available"}, False),
    ],
)
def test_a_torque_job_starves_only_if_it_fits(pbs, form, request_, fits):
    assert ("starvation" in cluster(pbs, form, request_).findings()) is fits


def test_the_rest_of_a_begun_array_does_not_starve(pbs):
    policy = {"thresholds": {"starvation": {"warning": 1}}}
    assert "starvation" in pbs.fault("openpbs-array-behind-a-limit").run("diag", policy=policy)["health"]["passed"]


@pytest.mark.parametrize(
    ("comment", "reason"),
    [
        ("Job is requesting an exclusive node and node is in use", None),
        ("Node has reached user run limit", None),
        ("Node can't satisfy a multi-node job", None),
        ("Node not eligible for advance reservation", None),
        ("Queue a100 per-user limit reached on resource l2cache", None),
        ("Insufficient amount of resource: rack0 ", "Insufficient amount of resource: rack0"),
        ("Insufficient amount of resource: a100 (R: 8 A: 2 T: 9)", "Insufficient amount of resource: a100"),
        ("Queue q2 job limit reached for user ann", "Queue q2 job limit reached for user"),
        ("Server job limit reached for project two words", "Server job limit reached for project"),
        (
            "would exceed group g1's limit on resource mem in queue q",
            "would exceed group limit on resource mem in queue q",
        ),
        ("Project has reached queue q's running limit.", "Project has reached queue q's running limit"),
        ("node n17 is down since 10:05", "node is down since"),
    ],
)
def test_a_reason_loses_only_names_and_figures(pbs, comment, reason):
    jobs = cluster(pbs, "openpbs-text", {"comment": f"Not Running: {comment}"}).facts("jobs")["jobs"]
    assert jobs["pending_reasons"][0]["reason"] == (reason or comment)


@TORQUE
@pytest.mark.parametrize(
    ("job", "refused"),
    [
        ({"comment": "Not Running - PBS Error: Unknown node-attribute "}, True),
        ({"comment": "Not Running - PBS Error: Resource temporarily unavailable MSG=no free node"}, False),
        ({"exit_status": -3, "start_count": 9}, True),
        ({"exit_status": -13, "start_count": 2}, True),
        ({"exit_status": -3, "start_count": 1}, False),
        ({"exit_status": 271, "start_count": 9}, False),
    ],
)
def test_a_refused_start_is_a_problem_but_a_full_cluster_is_not(pbs, form, job, refused):
    assert ("torque_launch_failures" in cluster(pbs, form, job).findings()) is refused


def test_a_job_that_bounces_on_torque(pbs):
    result = pbs.fault("torque-job-bounces").run("diag")
    assert result["jobs"]["problems"]["launch_failed"]["ids"] == ["36.head01"]
    assert result["health"]["status"] == "warning"


@pytest.mark.parametrize(("status", "count"), [(-3, 1), (-11, 0)])
def test_a_job_that_bounces_on_openpbs(pbs, status, count):
    jobs = cluster(pbs, "openpbs-text", {"Exit_status": status, "run_count": 9}).facts("jobs")["jobs"]
    assert jobs["problems"]["launch_failed"]["count"] == count


@TORQUE
@pytest.mark.parametrize(
    ("request_", "slots", "gpus"),
    [
        (asking(ncpus=1, nodes="1:ppn=12"), 12, 0),
        (asking(ncpus=64, nodes="2:ppn=2+n1:ppn=3:gpus=1"), 7, 1),
        (asking(ncpus=8, nodes=1), 8, 0),
        (asking(ncpus=1, nodes=4), 4, 0),
        (asking(ncpus=1, procs=6), 6, 0),
        ({"request_version": 2}, None, None),
        (
            {"request_version": 2, **{f"req_information.{name}.0": 3 for name in ("task_count", "lprocs", "gpus")}},
            9,
            9,
        ),
    ],
)
def test_the_size_of_a_queued_torque_job(pbs, form, request_, slots, gpus):
    job = cluster(pbs, form, request_).jobs(states=JOB_STATES)["1"]
    assert (job["slots"], job["gpus"]) == (slots, gpus)
