"""Usage of running jobs, and of the accounting logs. Records written here are examples, not captures."""

import gzip
from pathlib import Path

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats.streams import scrub_log
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import files

BOTH = pytest.mark.parametrize("scheduler", ["torque", "openpbs"])
LOG = "awkward/accounting_20261225.log"
EVER = {"start_time": "2000-01-01", "end_time": "2030-01-01"}
NOON = 1798200000


def record(job, end, kind="E", owner="", status=0):
    return (
        f"12/25/2026 13:00:00;{kind};{job}.s;user=ann group=g {owner}jobname=j queue=q start={end - 10} "
        f"exec_host=n1/0-2+n2/0 end={end} Exit_status={status} resources_used.cput=7 resources_used.walltime=00:00:20\n"
    ).encode()


def by(result, key):
    return {group[key]: group for group in result["groups"]}


@pytest.mark.parametrize(("scheduler", "cpu", "wall"), [("torque", 3, 14), ("openpbs", 4, 16)])
def test_the_twins_are_as_the_server_reports_them(pbs, scheduler, cpu, wall):
    """Job 4 ran under $cputmult 2 and $wallmult 3, and job 5 did the same work without."""
    jobs = by(pbs.saved(scheduler, accounting=LOG).run("usage", group_by=["job"], **EVER), "job")
    scaled, plain = (next(group for job, group in jobs.items() if job.startswith(number)) for number in ("4.", "5."))
    assert (plain["scaled"]["cpu"], plain["scaled"]["wallclock"]) == (cpu, wall)
    assert (scaled["scaled"]["cpu"], scaled["scaled"]["wallclock"]) == (2 * cpu, 3 * wall)
    assert scaled["raw"]["cpu"] is None
    assert wall <= scaled["raw"]["wallclock"] <= wall + 2  # from start to end, with the job's set-up


@BOTH
def test_parents_do_not_count_and_a_qdel_is_no_failure(pbs, scheduler):
    result = pbs.saved(scheduler, accounting=LOG).run("usage", group_by=["job"], **EVER)
    failed = [job.split(".")[0] for job, group in by(result, "job").items() if group["failed_jobs"]]
    assert failed == ["1", "2", "3", "6[2]"]
    assert not any("[]" in job for job in by(result, "job"))
    assert result["malformed"] == 0


@BOTH
def test_an_account_with_spaces_and_quotes(pbs, scheduler):
    result = pbs.saved(scheduler, accounting=LOG).run("usage", group_by=["account"], **EVER)
    assert by(result, "account")['R&D "lab" a=b;c']["jobs"] == 1


def test_an_account_cannot_forge_fields(pbs):
    log = record(1, NOON, owner="account=x user=root jobname=k end=5 resources_used.cput=0 ")
    assert (
        by(pbs.saved("torque", accounting=log).run("usage", group_by=["user"], **EVER), "user")["ann"]["scaled"]["cpu"]
        == 7
    )


def test_a_requeued_job_is_one_job_with_all_its_runs(pbs):
    log = record(1, NOON, "R", status=-11) + record(1, NOON + 60)
    result = pbs.saved("openpbs", accounting=log).run("usage", group_by=["node"], **EVER)
    assert (result["total"]["jobs"], result["total"]["failed_jobs"], result["total"]["scaled"]["cpu"]) == (1, 0, 14)
    assert {node: group["raw"]["slot_seconds"] for node, group in by(result, "node").items()} == {"n1": 60, "n2": 20}


def test_the_users_factors_apply_to_raw_values_only(pbs):
    cluster = pbs.saved("torque", accounting=record(1, NOON))
    assert cluster.run("usage", scaling={"n[1-2]": {"wallclock": 5}}, **EVER)["total"]["scaled"]["wallclock"] == 50
    with pytest.raises(InputError, match="raw values"):
        cluster.run("usage", scaling={"n[1-2]": {"cpu": 5}}, **EVER)


def test_malformed_records_are_counted(pbs):
    result = pbs.saved("torque", accounting=record(1, NOON) + b"junk\n" + record(2, NOON)[:70]).run("usage", **EVER)
    assert (result["total"]["jobs"], result["malformed"]) == (1, 2)
    assert "accounting line 2" in result["warnings"][-1]


def test_another_kind_of_file_is_an_error(pbs):
    with pytest.raises(SchedulerError, match="not a PBS accounting log"):
        pbs.saved("torque", accounting="qstat.txt").run("usage", **EVER)


@BOTH
def test_the_windows_days_are_read_once_each(pbs, scheduler, tmp_path):
    (pbs.accounting / "20261101").write_bytes(b"far from the window, so never opened\n")
    (pbs.accounting / "20261224.gz").write_bytes(gzip.compress(record(1, NOON - 86400)))
    (pbs.accounting / "20261225").write_bytes(record(2, NOON) + record(3, NOON + 1))
    (tmp_path / "20261225.gz").write_bytes(gzip.compress(record(2, NOON)))
    (tmp_path / "old.gz").write_bytes(gzip.compress(record(4, NOON - 9)))
    window = {"start_time": NOON - 86400, "end_time": NOON + 1, "accounting_paths": [f"{tmp_path}/*.gz"]}
    result = pbs.live(scheduler).run("usage", record=str(tmp_path / "kept"), **window)
    assert (result["total"]["jobs"], result["total"]["scaled"]["cpu"]) == (3, 21)
    assert result["covered_from_at"] == 1793491200
    assert pbs.replay(tmp_path / "kept").run("usage", **window) == {**result, "changed": False}


@BOTH
def test_missing_logs_are_an_error(pbs, scheduler):
    cluster = pbs.live(scheduler)
    with pytest.raises(SchedulerError, match="no accounting logs"):
        cluster.run("usage")
    with pytest.raises(SchedulerError, match="matches no file"):
        cluster.run("usage", accounting_paths=["/nowhere/*"])


def test_forbidden_logs_are_an_error(pbs, monkeypatch):
    def forbidden(path, _tail):
        raise SchedulerError("permission", f"{path} can't be read")

    monkeypatch.setattr(files, "file_chunks", forbidden)  # tests may run as root, whom no mode stops
    with pytest.raises(SchedulerError, match="can't be read"):
        pbs.live("openpbs").run("usage")


def test_a_snapshot_reads_only_the_end_of_the_current_log(pbs):
    pbs.stop_clock()
    filler = b"12/25/2026 13:00:00;Q;2.s;" + b"x" * 1000 + b"\n"
    (pbs.accounting / "20261225").write_bytes(record(1, NOON, status=1) + filler * 5000 + record(3, NOON, status=1))
    usage = pbs.live("torque").facts("all")["usage"]
    assert usage["quick_failures"][0] == {"node": "n1", "jobs": 1, "failed": 1, "users": 1}


@pytest.mark.parametrize(("scheduler", "jobs"), [("torque", 10), ("openpbs", 8)])
def test_running_jobs(pbs, scheduler, jobs):
    result = pbs.live(scheduler).run("usage", source="running", group_by=["queue"])
    gpu = by(result, "queue")["gpu"]["scaled"]
    assert (result["total"]["jobs"], result["total"]["raw"]["cpu"]) == (jobs, None)
    assert gpu["slot_seconds"] == 2 * gpu["gpu_seconds"] == 4 * gpu["wallclock"] > 0


def test_a_real_qrerun_and_qdel(pbs):
    """One job ran for 3 s, was requeued, ran for 3 s more and was deleted."""
    total = pbs.saved("openpbs", accounting="small/accounting_20261225.log").run("usage", **EVER)["total"]
    assert (total["jobs"], total["failed_jobs"], total["raw"]["wallclock"]) == (1, 0, 6)


def test_altered_variables_are_not_recorded():
    kept = b"12/25/2026 12:00:01;E;1.s;user=ann end=5\n"
    log = b"12/25/2026 12:00:00;a;1.s;Variable_List=KEY=secret\nmore secret\n" + kept
    assert b"".join(scrub_log(iter([log[:40], log[40:]]))) == b"12/25/2026 12:00:00;a;1.s;\n\n" + kept


def test_torques_logs_are_sought_in_the_home_that_it_was_built_with(pbs, monkeypatch):
    monkeypatch.delenv("PBS_SERVER_HOME")
    with pytest.raises(SchedulerError, match="no accounting logs in /srv/torque/server_priv/accounting"):
        pbs.live("torque", "about").run("usage")


def note(kind, job):
    return f"12/25/2026 12:59:00;{kind};{job}.s;requestor=ann@h\n".encode()


def total(pbs, scheduler, log):
    return pbs.saved(scheduler, accounting=log).run("usage", **EVER)["total"]


def released_nodes(pbs):
    """Job 53 gave back 4 of its 5 CPUs, those on node02 and node03, after 5 of its 27 s."""
    log = Path(pbs.fault("openpbs-node-refuses-every-job").options["replay"], "accounting-recent").read_bytes()
    return [line for line in log.splitlines(keepends=True) if b";53." in line]


def test_released_nodes_count_until_their_release(pbs):
    result = pbs.saved("openpbs", accounting=b"".join(released_nodes(pbs))).run("usage", group_by=["node"], **EVER)
    assert (result["total"]["raw"]["slot_seconds"], result["total"]["raw"]["wallclock"]) == (47, 27)
    by_host = {node: group["raw"]["slot_seconds"] for node, group in by(result, "node").items()}
    assert by_host == {"node01": 27, "node02": 10, "node03": 10}


def test_a_release_before_the_logs_leaves_the_slots_unknown(pbs):
    raw = total(pbs, "openpbs", b"".join(released_nodes(pbs)[-2:]))["raw"]
    assert (raw["slot_seconds"], raw["wallclock"]) == (None, 27)


def test_a_node_that_refuses_every_job_is_a_black_hole(pbs):
    findings = pbs.fault("openpbs-node-refuses-every-job").run("diag", gather_subset=["all"])["health"]["findings"]
    assert ["node01" in each["message"] for each in findings if each["check"] == "black_hole"] == [True]


@pytest.mark.parametrize(("status", "nodes"), [(-3, 2), (-16, 2), (-11, 0)])
def test_a_rerun_is_no_refusal(pbs, status, nodes):
    pbs.stop_clock()
    (pbs.accounting / "20261225").write_bytes(record(1, NOON, "R", status=status))
    assert pbs.live("openpbs").facts("all")["usage"]["quick_failures_count"] == nodes


@BOTH
def test_the_last_hour_spans_the_servers_midnight(pbs, scheduler, tmp_path):
    pbs.stop_clock()
    (pbs.accounting / "20261225").write_bytes(record(1, NOON, status=1))
    (pbs.accounting / "20261226").write_bytes(record(2, NOON + 60, status=1))
    usage = pbs.live(scheduler).facts("all", record=str(tmp_path / "kept"))["usage"]
    assert usage["quick_failures"][0]["failed"] == 2
    assert pbs.replay(tmp_path / "kept").facts("all")["usage"] == usage


@BOTH
def test_an_id_that_is_used_again_is_another_job(pbs, scheduler):
    first, second = (
        record(1, at, status=271).replace(b" start=", b" ctime=%d start=" % at) for at in (NOON, NOON + 99)
    )
    totals = total(pbs, scheduler, note("D", 1) + first + note("Q", 1) + second)
    assert (totals["jobs"], totals["failed_jobs"]) == (2, 1)


@pytest.mark.parametrize(
    ("scheduler", "log", "failed"),
    [
        ("openpbs", record(1, NOON, status=265), 1),
        ("openpbs", note("D", "1[1-3]") + record("1[2]", NOON, status=271), 0),
        ("torque", note("S", 1) + record(1, NOON, status=265), 1),
        ("torque", note("S", "1[2]") + record("1[2]", NOON, status=271), 0),
        ("torque", record(1, NOON, status=271), 0),
    ],
)
def test_a_signal_is_a_failure_where_the_log_would_show_a_qdel(pbs, scheduler, log, failed):
    assert total(pbs, scheduler, log)["failed_jobs"] == failed


def test_the_gpus_of_an_l_request(pbs):
    raw = pbs.fault("torque-gpus-of-an-L-request").run("usage", **EVER)["total"]["raw"]
    assert (raw["slot_seconds"], raw["gpu_seconds"]) == (800, 200)


@pytest.mark.parametrize(
    ("asked", "gpu_seconds"),
    [("-L tasks=2:gpus=2:exclusive_process -L tasks=1:gpus=1", 50), ("-L tasks=2:lprocs=all", 0), ("-L", None)],
)
def test_an_l_request_of_several_parts_or_none(pbs, asked, gpu_seconds):
    log = record(1, NOON).replace(b" end=", f" Resource_Request_2.0={asked} end=".encode())
    assert total(pbs, "torque", log)["raw"]["gpu_seconds"] == gpu_seconds


@BOTH
def test_clipped_windows_add_up_and_keep_the_moms_factors(pbs, scheduler):
    cluster = pbs.saved(scheduler, accounting=record(1, NOON))
    early, late = (
        cluster.run("usage", clip=True, start_time=str(start), end_time=str(end))["total"]
        for start, end in ((NOON - 60, NOON - 7), (NOON - 7, NOON + 60))
    )
    assert [(part["raw"]["slot_seconds"], part["scaled"]["slot_seconds"]) for part in (early, late)] == [
        (12, 24),
        (28, 56),
    ]
    assert (early["scaled"]["cpu"], late["scaled"]["cpu"], late["raw"]["cpu"]) == (2.1, 4.9, None)


@BOTH
def test_clipping_reads_later_logs_and_running_jobs(pbs, scheduler, monkeypatch):
    monkeypatch.setattr("time.time", lambda: NOON + 86400)
    began = NOON - 9 * 86400
    log = record(999, NOON).replace(f"start={NOON - 10}".encode(), f"start={began}".encode())
    (pbs.accounting / "20261225").write_bytes(log)
    cluster = pbs.live(scheduler)
    past = cluster.run("usage", clip=True, period="2026-12-17")
    assert (past["total"]["jobs"], past["total"]["raw"]["slot_seconds"]) == (1, 4 * 86400)
    cpus = sum(node["cpus"]["total"] for node in cluster.nodes().values())
    assert (past["capacity"]["slot_seconds"], past["capacity"]["down_slot_seconds"]) == (cpus * 86400, None)
    assert "today's nodes" in past["capacity"]["note"]
    running = cluster.run("usage", source="running")["total"]["raw"]["slot_seconds"]
    assert running > 0
    assert cluster.run("usage", clip=True, **EVER)["total"]["raw"]["slot_seconds"] == running + 4 * 9 * 86400


def test_waits_and_efficiency(pbs):
    told = f"queue=q ctime={NOON - 99} etime={NOON - 40} Resource_List.mem=4gb resources_used.mem=1gb".encode()
    log = record(1, NOON).replace(b"queue=q", told)
    scaled, plain = (
        pbs.saved("openpbs", accounting=each).run("usage", **EVER)["total"]
        for each in (log, log.replace(b"walltime=00:00:20", b"walltime=00:00:10"))
    )
    assert (plain["mean_wait_s"], plain["cpu_efficiency"], plain["memory_efficiency"]) == (30, 0.175, 0.25)
    assert scaled["cpu_efficiency"] is None
