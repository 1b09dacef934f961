"""scheduler_wait on live clusters."""

import re
from concurrent.futures import ThreadPoolExecutor


def test_a_wait_outlasts_a_restart_and_ends_with_the_job(ansible, new_slurm):
    lab = new_slurm("trixie", accounting=False)
    job = lab.submit("long", "-w", "n1", command="until [ -e /run/done ]; do sleep 0.2; done")
    lab.wait_for_job("long", "RUNNING")
    lab.run("scontrol", "update", "nodename=n1", "state=drain", "reason=test")
    typo, late, future, checked = ansible.tasks(
        [
            {"hpc.scheduler.scheduler_wait": {"nodes": ["n1", "m2"], "empty": True}},
            {"hpc.scheduler.scheduler_wait": {"job_ids": [job], "wait_timeout": 1, "sleep": 0.3}},
            {"hpc.scheduler.scheduler_wait": {"nodes": "n[1,2]", "booted_after": "2099-01-01", "wait_timeout": 0}},
            {"hpc.scheduler.scheduler_wait": {"health": "ok"}, "check_mode": True},
        ],
        on=lab,
    )
    assert typo["failed"] and "no node m2" in typo["msg"] and "polls" not in typo
    assert late["failed"] and late["waiting_for"] == [f"job {job}: running"]
    assert future["waiting_for"] == ["n[1-2]: not rebooted"]
    assert (checked["failed"], checked["satisfied"], checked["polls"]) == (False, False, 1)

    def pings():
        return int(re.search(r"REQUEST_PING.*?count:(\d+)|$", lab.run("sdiag"))[1] or 0)

    arguments = {"nodes": ["n[1-2]"], "empty": True, "sleep": 0.2, "timeout": 2, "wait_timeout": 120}
    with ThreadPoolExecutor() as pool:
        before = pings()
        waiting = pool.submit(ansible.module, "scheduler_wait", arguments, on=lab)
        lab.wait_for(lambda: pings() > before + 2, "the first polls")
        lab.daemons["slurmctld"].restart()
        before = pings()
        lab.wait_for(lambda: pings() > before + 2, "polls after the restart")
        assert not waiting.done()
        lab.write("/run/done", "")
        assert waiting.result()["satisfied"]
    assert lab.job_states("long") == ["COMPLETED/None"]


def test_no_jobs_are_listed_while_the_nodes_own_record_shows_that_it_is_busy(ansible, mixed_slurm, tmp_path):
    (tmp_path / "squeue").write_text(f"#!/bin/sh\ntouch {tmp_path}/listed\n")
    (tmp_path / "squeue").chmod(0o755)
    options = {"nodes": ["n1"], "empty": True, "wait_timeout": 0, "bin_path": [str(tmp_path)]}
    result = ansible.module("scheduler_wait", options, on=mixed_slurm)
    assert result["failed"] and "n1" in result["msg"] and not (tmp_path / "listed").exists()


def test_a_suspended_job_keeps_its_node_from_being_empty(ansible, mixed_slurm):
    result = ansible.module("scheduler_wait", {"nodes": ["n2", "n4"], "empty": True, "wait_timeout": 0}, on=mixed_slurm)
    assert result["waiting_for"] == ["n2: has jobs"]


def test_a_wait_on_grid_engine_ends_with_the_job(ansible, new_gridengine):
    lab = new_gridengine("bookworm")
    job = lab.submit("short", "-q", "all.q@node1", command="until [ -e /run/done ]; do sleep 1; done; sleep 3")
    results = ansible.tasks(
        [
            {"hpc.scheduler.scheduler_wait": {"job_ids": [job], "job_states": ["running"], "sleep": 0.2}},
            {"ansible.builtin.command": "touch /run/done"},
            {"hpc.scheduler.scheduler_wait": {"nodes": ["node[1-2]"], "empty": True, "sleep": 0.5}},
            {"hpc.scheduler.job_info": {}},
            {"hpc.scheduler.scheduler_wait": {"job_ids": [job]}},
            {"hpc.scheduler.scheduler_wait": {"nodes": ["node1"], "booted_after": "2026-01-01"}},
            {"hpc.scheduler.scheduler_wait": {"nodes": ["node9"], "empty": True}},
        ],
        on=lab,
    )
    assert [result["failed"] for result in results] == [False] * 5 + [True] * 2
    assert results[3]["jobs"] == []
    assert "booted" in results[5]["msg"] and "node9" in results[6]["msg"]
