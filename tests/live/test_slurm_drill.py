"""Many ways to stop every job, none of which is `ok`, and unusual but healthy clusters, none of which has a finding."""

import threading

import pytest

from harness.direct import statuses
from harness.drill import HASTY, ask, false_alarms, inside, messages, missed_faults, verdict_later, verdict_within
from lab.slurm import SlurmLab

CONFIG = [
    "AccountingStorageEnforce=associations,limits,qos",
    "Licenses=solver:1",
    "PrologSlurmctld=/etc/slurm/prolog",
    "Epilog=/etc/slurm/epilog",
    *("SuspendProgram=/bin/true", "ResumeProgram=/bin/true", "ResumeTimeout=12", "SuspendTimeout=1"),
    *(
        "NodeName=c[1-6] State=CLOUD",
        "NodeName=f[1-2] State=FUTURE",
        "PartitionName=cloud Nodes=c[1-6] SuspendTime=600",
    ),
]


class DrillLab(SlurmLab):
    def _write_config(self):
        super()._write_config()
        self.write("/etc/slurm/prolog", "#!/bin/sh\nwhile [ -e /etc/slurm/hang ]; do sleep 0.2; done\n", 0o755)
        self.append("/etc/slurm/prolog", ["[ ! -e /etc/slurm/refuse ]"])
        self.write("/etc/slurm/epilog", "#!/bin/sh\nwhile [ -e /etc/slurm/block ]; do sleep 0.2; done\n", 0o755)

    def clear(self):
        self.run("scancel", "--user=alice")
        self.run("scancel", "--user=bob")
        self.wait_for(lambda: not self.run("squeue", "-ah", "--user=alice,bob"), "the jobs to end")

    def modify(self, *words):
        self.run("sacctmgr", "-i", "modify", *words)

    def start_job(self, name, *options, state="RUNNING", **more):
        job = self.submit(name, *options, **more)
        self.wait_for_job(name, state)
        return job


@pytest.fixture(scope="module")
def drill_lab(suite):
    with DrillLab(suite, extra_config=CONFIG) as lab:
        yield lab


@pytest.fixture(params=["idle", "beside a running job"])
def either_lab(request, drill_lab):
    if request.param != "idle":
        drill_lab.start_job("old", "-p", "gpu", "-w", "g2", user="root")
    yield drill_lab
    drill_lab.run("scancel", "--user=root")
    drill_lab.wait_for(lambda: not drill_lab.run("squeue", "-ah"), "the old job to end")


def partition(name="batch", submit=False, **changes):
    def fault(lab):
        ((key, (value, usual)),) = changes.items()
        lab.run("scontrol", "update", f"partitionname={name}", f"{key}={value}")
        if submit:
            lab.attempt("sbatch", "-o", "/dev/null", "--wrap", "sleep 999", user="alice")
        yield
        lab.run("scontrol", "update", f"partitionname={name}", f"{key}={usual}")

    fault.__name__ = f"partition {name} {changes}"
    return fault


def limit(*owner, setting, zero="0", lifted="-1", submit=False):
    def fault(lab):
        lab.modify(*owner, "set", f"{setting}={zero}")
        if submit:
            lab.submit("waits")
        yield
        lab.modify(*owner, "set", f"{setting}={lifted}")

    fault.__name__ = f"{' '.join(owner)} {setting}={zero}"
    return fault


def reservation(*settings, job=()):
    def fault(lab):
        lab.run(
            "scontrol", "create", "res", "reservationname=r", "start=now", "duration=infinite", "users=root", *settings
        )
        lab.submit("waits", *job)
        yield
        lab.run("scontrol", "delete", "reservationname=r")

    fault.__name__ = f"reservation {settings}"
    return fault


def a_prolog_that_hangs(lab):
    lab.write("/etc/slurm/hang", "")
    lab.submit("hangs")
    threading.Timer(4, lab.run, ("rm", "/etc/slurm/hang")).start()  # the job can't be cancelled before that
    yield


def a_prolog_that_fails(lab):
    lab.write("/etc/slurm/refuse", "")
    lab.submit("bounces")
    yield
    lab.run("rm", "/etc/slurm/refuse")


def a_default_time_above_the_maximum(lab):
    lab.run("scontrol", "update", "partitionname=batch", "defaulttime=2-00:00:00")
    lab.run("scontrol", "update", "partitionname=batch", "maxtime=60")
    yield
    lab.run("scontrol", "update", "partitionname=batch", "maxtime=2-00:00:00")


# Most need no waiting job.
FAULTS = {
    partition(nodes=("", "n[1-4]")): "critical queues_unavailable: 1 of 5 queues can't run jobs: batch (no nodes)",
    partition(
        nodes=("f[1-2]", "n[1-4]")
    ): "critical queues_unavailable: 1 of 5 queues can't run jobs: batch (only future",
    partition(state=("down", "up")): "batch (not scheduling)",
    partition(state=("drain", "up")): "critical queues_unavailable",
    partition(rootonly=("yes", "no")): "batch (RootOnly=YES",
    partition(reqresv=("yes", "no")): "batch (ReqResv=YES",
    partition(minnodes=("9", "0")): "batch (MinNodes=9",
    partition(defmempernode=("999999", "0")): "batch (DefMemPerNode=999999",
    partition(allowgroups=("nosuch", "ALL")): "batch (AllowGroups=nosuch",
    partition(denyqos=("normal", "")): "batch (DenyQos has the default QOS normal",
    partition(maxnodes=("0", "unlimited"), submit=True): "jobs_never_runnable",
    limit("qos", "normal", setting="GrpJobs"): "critical limit_zero",
    limit("qos", "normal", setting="MaxJobsPerUser"): "critical limit_zero",
    limit("qos", "normal", setting="MaxSubmitJobsPerUser"): "critical limit_zero",
    limit("account", "root", setting="GrpSubmitJobs"): "critical limit_zero",
    limit("account", "root", setting="GrpTRES", zero="node=0", lifted="node=-1"): "critical limit_zero",
    reservation("nodes=n[1-6]"): "batch (all nodes reserved)",
    a_prolog_that_hangs: "jobs_stalled",
    a_prolog_that_fails: "most for a requeue after each start",
    a_default_time_above_the_maximum: "batch (its DefaultTime is above its MaxTime",
}
# While jobs run, these look like an account at its limit, or like a licence that is in use.
WHILE_NOTHING_RUNS = {
    limit("account", "physics", setting="GrpJobs", submit=True): "most for AssocGrpJobsLimit",
    limit("qos", "normal", setting="GrpTRES", zero="mem=1", lifted="mem=-1", submit=True): "most for QOSGrpMem",
    reservation("licenses=solver:1", "flags=license_only", job=("-L", "solver")): "most for Licenses",
}


def test_no_way_to_stop_all_jobs_is_ok(either_lab):
    assert missed_faults(either_lab, FAULTS, either_lab.clear) == {}


def test_a_job_that_waits_while_nothing_runs_is_found(drill_lab):
    assert missed_faults(drill_lab, WHILE_NOTHING_RUNS, drill_lab.clear) == {}


def partitions_for_admins_and_for_one_project(lab):
    lab.run("scontrol", "update", "partitionname=debug", "rootonly=yes")
    lab.run("scontrol", "update", "partitionname=long", "allowaccounts=physics")
    yield
    lab.run("scontrol", "update", "partitionname=debug", "rootonly=no")
    lab.run("scontrol", "update", "partitionname=long", "allowaccounts=ALL")


def an_account_at_its_limit(lab):
    lab.modify("account", "physics", "set", "GrpJobs=1")
    lab.start_job("first")
    lab.start_job("second", state="PENDING/AssocGrpJobsLimit")
    yield
    lab.modify("account", "physics", "set", "GrpJobs=-1")


def one_users_failing_jobs_and_a_plain_user_who_asks(lab):
    lab.submit("fails", "-w", "n2", "-a", "1-12", "--mem=100", command="false")
    lab.wait_for(lambda: not lab.run("squeue", "-h"), "the jobs to fail")
    facts = inside(lab, "hpc_diag", host="n1", user="bob", policy=HASTY)
    assert facts["jobs"]["quick_failures"] == [{"node": "n2", "jobs": 12, "failed": 12, "users": 1}]
    assert messages(facts["health"]) == ""
    yield


def cloud_nodes_asleep_and_future_nodes_planned(lab):
    assert ask(lab, "hpc_diag")["nodes"]["by_state"]["powered_down"] == 6
    assert ask(lab, "queue_info", names=["cloud"])["queues"][0]["slots"]["total"] == 48
    yield


def memory_full(lab):
    for number in range(4):
        lab.start_job(f"big{number}", "--mem=15500")
    lab.start_job("waits", "--mem=15500", state="PENDING/Resources")
    yield


def one_gpu_type_busy(lab):
    lab.start_job("first", "-p", "gpu", "--gres=gpu:t4:1")
    lab.start_job("second", "-p", "gpu", "--gres=gpu:t4:1", state="PENDING/Resources")
    yield


def an_exclusive_job_waits_for_partly_used_nodes(lab):
    lab.start_job("small", "-N4")
    lab.start_job("whole", "--exclusive", state="PENDING/Resources")
    yield


def a_user_at_her_limit(lab):
    lab.modify("user", "alice", "set", "MaxJobs=1")
    lab.start_job("first")
    lab.start_job("second", state="PENDING/AssocMaxJobsLimit")
    yield
    lab.modify("user", "alice", "set", "MaxJobs=-1")


def only_held_deferred_and_dependent_jobs(lab):
    lab.run(
        "scontrol", "create", "res", "reservationname=later", "start=now+1day", "duration=60", "users=alice", "nodes=n6"
    )
    lab.submit("after", f"--dependency=afterok:{lab.submit('held', '--hold')}")
    lab.submit("tomorrow", "--begin=now+1day")
    lab.start_job("reserved", "-p", "long", "--reservation=later", state="PENDING/Reservation")
    yield
    lab.run("scontrol", "delete", "reservationname=later")


def a_full_cluster_and_a_job_that_suits_one_of_its_two_partitions(lab):
    lab.start_job("everything", "-p", "long", "-N6", "--exclusive")
    lab.start_job("either", "-p", "long,debug", "-t", "120", state="PENDING")
    yield


def test_no_healthy_cluster_has_a_finding(drill_lab):
    situations = [
        cloud_nodes_asleep_and_future_nodes_planned,
        partitions_for_admins_and_for_one_project,
        an_account_at_its_limit,
        one_users_failing_jobs_and_a_plain_user_who_asks,
        memory_full,
        one_gpu_type_busy,
        an_exclusive_job_waits_for_partly_used_nodes,
        a_user_at_her_limit,
        only_held_deferred_and_dependent_jobs,
        a_full_cluster_and_a_job_that_suits_one_of_its_two_partitions,
    ]
    assert false_alarms(drill_lab, situations, drill_lab.clear) == {}


def test_a_job_that_would_fit_starves_behind_one_that_does_not(drill_lab):
    lab = drill_lab
    lab.start_job("long", "-w", "n1", "--exclusive", "-t", "60")
    lab.start_job("wide", "-N4", "--exclusive", state="PENDING/Resources")
    lab.start_job("fits", "--nice=1000", "-t", "120", state="PENDING/Priority")
    found = messages(verdict_within(lab, 10, messages))
    lab.clear()
    assert "starvation: Jobs that would fit have waited" in found


def test_two_users_are_critical_unless_maintenance_with_an_end_explains_it(drill_lab):
    lab, policy = drill_lab, {"thresholds": {"jobs_stalled": {"warning": 0, "critical": 0}}}
    found = {}
    for duration in ("60", "infinite"):
        settings = ("reservationname=m", "start=now", f"duration={duration}", "users=root", "flags=maint", "nodes=ALL")
        lab.run("scontrol", "create", "res", *settings)
        for user in ("alice", "bob"):
            lab.start_job(user, user=user, state="PENDING/ReqNodeNotAvail")
        found[duration] = statuses(ask(lab, "hpc_diag", policy=policy)["health"])["jobs_stalled"]
        lab.clear()
        lab.run("scontrol", "delete", "reservationname=m")
    assert found == {"60": "warning", "infinite": "critical"}


def test_waits_take_ids_as_sbatch_prints_them_and_tell_the_outcome(drill_lab):
    lab = drill_lab
    runs = lab.start_job("runs")
    array = lab.start_job("array", "-a", "3-10%2")
    lab.run("scancel", f"{array}_3")
    for given in ([f"{runs};lab"], [f"{runs}\n"], f"999, {runs}", f"Submitted batch job {runs}", [f"{array}_[3-10%2]"]):
        assert ask(lab, "scheduler_wait", job_ids=given, wait_timeout=0)["satisfied"] is False, given
    assert "cluster other" in ask(lab, "scheduler_wait", job_ids=[f"{runs};other"])["msg"]
    fails, passes = lab.submit("fails", command="exit 3"), lab.submit("passes", command="true")
    result = ask(lab, "scheduler_wait", job_ids=[fails, passes], sleep=0.3, wait_timeout=60)
    lab.clear()
    assert [(job["outcome"], job["exit_status"]) for job in result["jobs"]] == [("failed", 3), ("success", 0)]


def test_the_epilog_of_a_requeued_task_keeps_its_node_busy_and_is_found(drill_lab):
    lab = drill_lab
    array = lab.start_job("array", "-w", "n1", "--exclusive", "-a", "1-6%1")
    lab.write("/etc/slurm/block", "")
    try:
        lab.run("scontrol", "requeue", f"{array}_1")
        assert ask(lab, "scheduler_wait", nodes=["N1"], empty=True, wait_timeout=0)["waiting_for"] == ["n1: has jobs"]
        stuck = "warning jobs_stuck_exiting"
        assert stuck in messages(verdict_within(lab, 20, lambda health: stuck in messages(health)))
    finally:
        lab.run("rm", "/etc/slurm/block")
        lab.clear()
    assert ask(lab, "scheduler_wait", nodes=["n1"], empty=True, sleep=0.3, wait_timeout=30)["satisfied"]


def test_a_run_counts_wholly_though_its_steps_ended_before_the_window(drill_lab):
    lab = drill_lab
    busy = "import time\nwhile time.process_time() < 1: pass"
    job = lab.submit("steps", command=f"srun python3 -c '{busy}'; sleep 4")
    lab.wait_for(lambda: "COMPLETED" in lab.run("sacct", "-nXj", job), "the job's record")
    ended_at = int(lab.run("sacct", "-nXj", job, "-o", "end", env={"SLURM_TIME_FORMAT": "%s"}))
    groups = ask(lab, "usage_info", start_time=str(ended_at - 1), group_by=["job"])["groups"]
    assert next(group for group in groups if group["job"] == job)["raw"]["cpu"] >= 0.9


def test_cloud_nodes_that_boot_are_not_available_and_those_that_fail_are_found(drill_lab):
    """It leaves two nodes down, so it comes last."""
    lab = drill_lab
    lab.start_job("boots", "-p", "cloud", "-w", "c[1-2]", state="CONFIGURING")
    waited = ask(lab, "scheduler_wait", nodes=["c1"], node_states=["idle", "mixed", "allocated"], wait_timeout=0)
    assert waited["waiting_for"] in (["c1: powering up"], ["c1: powered_down"])
    failed = "c[1-2] (ResumeTimeout reached)"
    assert failed in messages(verdict_within(lab, 60, lambda health: failed in messages(health)))
    assert ask(lab, "hpc_diag")["nodes"]["total"] == 14


def test_a_rate_limited_user_on_a_cluster_without_accounting_has_no_finding(ansible, new_slurm):
    limits = "SlurmctldParameters=rl_enable,rl_bucket_size=4,rl_refill_rate=4"
    lab = new_slurm("trixie", accounting=False, extra_config=[limits, "JobCompParams=url=https://ann:hunter2@db/x"])
    # Just before each ping, bob uses up his requests.
    script = '[ "$1" = ping ] && for i in $(seq 12); do /usr/bin/scontrol ping; done >/dev/null'
    lab.write("/usr/local/bin/scontrol", f'#!/bin/sh\n{script}\nexec /usr/bin/scontrol "$@"\n', 0o755)
    result = ansible.module("hpc_diag", {"gather_subset": ["all"], "policy": HASTY}, on=lab.local_vars(user="bob"))
    assert messages(result["health"]) == "" and "black_hole" in result["health"]["passed"]
    assert result["config"]["JobCompParams"] == "url=https://ann:********@db/x"
    lab.daemons["slurmctld"].kill()
    assert statuses(ansible.module("hpc_diag", on=lab.local_vars(user="bob"))["health"])["controller"] == "critical"


def test_without_accounting_nothing_that_slurm_22_05_hides_passes_for_fine(new_slurm):
    cloud = [line.replace("ResumeTimeout=12", "ResumeTimeout=2") for line in CONFIG[4:]]
    lab = new_slurm("bookworm", accounting=False, extra_config=cloud)
    lab.submit("boots", "-p", "cloud", "-N6")

    by_ratio, plain = lab.submit("ratio", "-p", "gpu", "-n2", "--ntasks-per-gpu=1"), lab.submit("plain", "--exclusive")
    lab.wait_for_job("plain", "RUNNING")
    lab.wait_for_job("ratio", "RUNNING")
    assert [job["gpus"] for job in ask(lab, "job_info", ids=[by_ratio, plain])["jobs"]] == [None, 0]
    excludes = lab.submit("excludes", "-x", "n[2-4]", "--exclusive")
    lab.wait_for_job("excludes", "PENDING/Resources")
    assert ask(lab, "job_info", ids=[excludes], why=True)["jobs"][0]["why"]["hostlist"] == "n1"

    lab.add_users(["carol"])
    for user in ("alice", "bob", "carol"):
        lab.submit("fails", "-w", "n2", "-a", "1-4", user=user, command="false")
    found = ("critical black_hole: Jobs fail within a minute on n2", "slurm_hidden_nodes")

    def has_both(health):
        return all(words in messages(health) for words in found)

    health = verdict_within(lab, 150, has_both, verdict_later)
    assert has_both(health), messages(health)
