"""A real slurmrestd beside the commands. Most modules run in this process, and reach it through a relay."""

import functools

import pytest

from harness import rest_parity
from harness.direct import run_module, statuses
from harness.web import CLIENT_ENVIRONMENT, Answer, WebServer, from_lab
from lab import waiting_scenario
from lab.slurm import SlurmLab

LISTING = r"/slurm/[^/]+/jobs(\?|$)"

on_the_mixed_cluster = pytest.mark.parametrize("suite", ["trixie"], indirect=True)
on_the_private_cluster = pytest.mark.xdist_group("rest")


class Cluster:
    def __init__(self, lab, relay):
        self.lab, self.relay, self.token = lab, relay, functools.cache(lab.token)

    def rest(self, module, user="root", **options):
        return run_module(
            module, **{"backend": "rest", "rest_url": self.relay.url, "rest_token": self.token(user), **options}
        )

    def both(self, module, **options):
        results = run_module(module, scheduler="slurm", **options), self.rest(module, **options)
        assert [result.get("msg") for result in results if result["failed"]] == []
        return results

    def offer_up_to(self, version):
        self.relay.faults = {rf"v0\.0\.{newer}": Answer(404) for newer in range(version + 1, 46)}


def reached(lab, monkeypatch):
    for name, value in {**lab.host_environment(), **CLIENT_ENVIRONMENT}.items():
        monkeypatch.setenv(name, value)
    with WebServer(from_lab(lab)) as relay:
        yield Cluster(lab, relay)


@pytest.fixture
def mixed(mixed_slurm, monkeypatch):
    yield from reached(mixed_slurm, monkeypatch)


@pytest.fixture(scope="module")
def private_lab():
    """Jobs wait for many causes, and users see only their own. The last test kills its daemons."""
    settings = (*waiting_scenario.SLURM_SETTINGS, "PrivateData=jobs", "MessageTimeout=2")
    with SlurmLab("trixie", extra_config=settings, rest=True) as lab:
        waiting_scenario.make_slurm_jobs_wait(lab)
        yield lab


@pytest.fixture
def private(private_lab, monkeypatch):
    yield from reached(private_lab, monkeypatch)


@on_the_mixed_cluster
@pytest.mark.parametrize("version", [42, 41, 40])
def test_facts_and_verdict_equal_those_of_the_commands(mixed, version):
    mixed.offer_up_to(version)
    for compare in rest_parity.COMPARISONS:
        compare(mixed.both)
    ids = [mixed.lab.jobs[name] for name in ("throttled_array", "heterogeneous", "failed")]
    mixed.relay.requests.clear()
    rest_parity.same_jobs(mixed.both, ids=ids)
    assert mixed.relay.asked(f"{version}/job/") and not mixed.relay.asked(LISTING)


@on_the_mixed_cluster
def test_from_a_node_with_the_oldest_ansible_and_python(oldest_ansible, python36, mixed_slurm):
    env = {"SLURMRESTD_URL": mixed_slurm.rest_url, "SLURM_JWT": mixed_slurm.token("alice"), "no_proxy": "head"}
    node = mixed_slurm.local_vars(host="n1", python=python36)
    tasks = [{"hpc_facts": {"backend": "rest"}}, {"hpc_diag": {"backend": "rest"}}]
    facts, diagnosis = oldest_ansible.tasks(tasks, on=node, env=env)
    facts = facts["ansible_facts"]["hpc"]
    assert (facts["gathered"], facts["node"]["name"], facts["errors"]) == (["scheduler", "node"], "n1", {})
    assert "3 of 8 nodes" in diagnosis["msg"] and diagnosis["scheduler"]["partial_view"] is False


@on_the_mixed_cluster
def test_a_missing_wrong_or_expired_token(mixed):
    lab = mixed.lab
    expired = lab.token(lifespan_s=1)
    lab.wait_for(lambda: mixed.rest("queue_info", rest_token=expired)["failed"], "the token to expire")
    for token, words in (("", "No token"), (lab.token()[:-4] + "AAAA", "token is wrong"), (expired, "token expired")):
        result = mixed.rest("hpc_diag", rest_token=token)
        assert (result["health"]["status"], result["errors"]["scheduler"]["kind"]) == ("unknown", "auth")
        usage = mixed.rest("usage_info", rest_token=token)
        assert usage["kind"] == "auth" and words in usage["msg"] and words in result["msg"]


@on_the_mixed_cluster
def test_above_the_limit_waits_still_need_evidence(mixed):
    def unmet(**condition):
        return mixed.rest("scheduler_wait", "alice", rest_max_jobs=5, check_mode=True, **condition)["waiting_for"]

    # n2 holds only a suspended job, which its own record does not show.
    assert unmet(nodes="n[1-2],g2", empty=True) == ["n[1-2]: has jobs"]
    assert unmet(nodes="n[3-4]", node_states=["drained"]) == ["n3: draining"]
    held, failed = (mixed.lab.jobs[name] for name in ("held", "failed"))
    assert unmet(job_ids=[held, failed]) == [f"job {held}: held"]
    assert not mixed.relay.asked(LISTING)


@on_the_private_cluster
def test_limits_licences_and_why_jobs_wait(private):
    rest_parity.same_limits_and_shares(private.both)
    expected, found = private.both("hpc_diag", gather_subset=["licenses"])
    assert found["licenses"] == expected["licenses"] != []
    expected, found = (
        {job["name"]: rest_parity.without(job["why"], "expected_start_at") for job in result["jobs"]}
        for result in private.both("job_info", why=True, states=["queued", "held", "waiting"])
    )
    assert found.pop("budget")["limit"] == {**expected.pop("budget")["limit"], "used": None}
    assert found == expected


@on_the_private_cluster
def test_a_limit_of_zero_that_may_not_be_enforced_is_unknown(private):
    def verdicts():
        return [statuses(each["health"]).get("limit_zero") for each in private.both("hpc_diag", gather_subset="limits")]

    assert verdicts() == [None, None]
    private.lab.run("sacctmgr", "-i", "modify", "account", "root", "set", "GrpSubmitJobs=0")
    private.lab.wait_for(lambda: verdicts() == ["critical", "unknown"], "the limit")
    private.lab.run("sacctmgr", "-i", "modify", "account", "root", "set", "GrpSubmitJobs=-1")
    private.lab.wait_for(lambda: verdicts() == [None, None], "the limit to go")


@on_the_private_cluster
@pytest.mark.parametrize("version", [42, 40])
def test_hidden_jobs_satisfy_no_wait(private, version):
    private.offer_up_to(version)
    of_bob = private.lab.jobs["has_node"]
    for asker in ({"user": "alice"}, {"user": "root", "rest_user": "alice"}):
        assert private.rest("hpc_diag", **asker)["scheduler"]["partial_view"] is True
        for condition in ({"job_ids": [of_bob]}, {"nodes": "g2", "empty": True}, {"health": "warning"}):
            result = private.rest("scheduler_wait", wait_timeout=0, **asker, **condition)
            assert result["failed"] and "token of an operator" in result["msg"]
    assert private.rest("scheduler_wait", "alice", job_ids=[private.lab.jobs["failed"]])["jobs"][0]["exit_status"] == 3
    assert private.rest("hpc_diag")["scheduler"]["partial_view"] is False


@on_the_private_cluster
def test_a_long_list_of_tasks_is_counted_whole(private):
    tasks = ",".join(str(number * number) for number in range(40))
    job = private.lab.submit("squares", "--hold", f"--array={tasks}%3")
    expected, found = (result["jobs"] for result in private.both("job_info", names=["squares"], fields="id,array"))
    assert found == expected and found[0]["id"] == f"{job}_[0-1{tasks[3:]}%3]"
    private.lab.run("scancel", job)


@on_the_private_cluster
def test_accounting_over_many_replies(private, tmp_path):
    lab, requeued = private.lab, private.lab.jobs["has_gpu"]
    work = "srun --acctg-freq=task=1 timeout 1.5 sha1sum /dev/zero; true"
    job = lab.submit("steps", "-w", "n3", "-t1", command=work)
    lab.run("scancel", lab.jobs["gpus"])
    lab.run("scontrol", "requeue", requeued)
    lab.wait_for(lambda: "COMPLETED" in lab.run("sacct", "-Xn", "-oState", "-j", job), "the job's end")
    lab.wait_for(lambda: "REQUEUED" in lab.run("sacct", "-XDn", "-oState", "-j", requeued), "the requeue")
    lab.run("scancel", requeued)
    lab.wait_for(lambda: "CANCELLED" in lab.run("sacct", "-Xn", "-oState", "-j", requeued), "accounting")
    # The job now began ten days ago, and its step ended then too, many replies before the job did.
    earlier = "time_start = time_start - 864000, time_{0} = time_{0} - 864000"
    for change in (
        f"lab_job_table set {earlier.format('submit')}, time_eligible = time_submit where id_job = {job}",
        f"lab_step_table set {earlier.format('end')} where id_step = 0",
    ):
        lab.run("mariadb", "--skip-ssl", "slurm_acct_db", "-e", f"update {change}")
    for start_time in ("1h", "30d"):
        expected, found = private.both("usage_info", start_time=start_time, group_by=["job", "node", "qos"])
        assert (found["groups"], found["total"]) == (expected["groups"], expected["total"])
        assert found["total"]["raw"]["cpu"] > 0.05 and found["total"]["raw"]["maxvmem"]
        assert found["total"]["memory_efficiency"] > 0
    for options in ({"start_time": "30d"}, {"ids": [job, requeued]}):
        expected, found = private.both("job_info", source="accounting", **options)
        assert found["jobs"] and rest_parity.without(found, "tres") == rest_parity.without(expected, "tres")
    recorded = private.rest("usage_info", start_time="30d", record=tmp_path)
    assert run_module("usage_info", start_time="30d", replay=tmp_path) == {**recorded, "changed": False}
    assert run_module("usage_info", start_time="2d", replay=tmp_path)["total"] == recorded["total"]
    assert run_module("usage_info", start_time="40d", replay=tmp_path)["kind"] == "absent"


@on_the_private_cluster
def test_the_verdict_as_daemons_die(private):
    private.token("root")
    private.lab.daemons["slurmdbd"].kill()
    expected, found = private.both("hpc_diag", policy={"skip": ["slurm_clock_latency"]})
    assert set(found["errors"]) == {"blocking_limits"}
    # This API does not tell whether the partition that is closed is the default one.
    untold = dict.fromkeys(("limit_zero", "queues_unavailable"), "unknown")
    assert statuses(found["health"]) == {**statuses(expected["health"]), **untold}
    assert statuses(found["health"])["slurm_dbd_reachable"] == "warning"
    for fault in (private.lab.daemons["slurmctld"].pause, private.lab.daemons["slurmctld"].kill):
        fault()
        result = private.rest("hpc_diag")
        assert (statuses(result["health"])["controller"], result["errors"]["scheduler"]["kind"]) == (
            "critical",
            "unreachable",
        )
