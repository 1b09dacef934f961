"""Usage on a live Slurm equals what sacct says."""

import csv

import pytest

from harness.direct import statuses


def test_finished_and_running_usage(ansible, new_slurm, suite, tmp_path):
    lab = new_slurm(suite)
    billed = ("-p", "gpu", "-c2", "--mem=4G", "--gres=gpu:a100:1", "-A", "chem")
    lab.submit("billed", *billed, user="bob", command="srun sleep 1; srun sleep 1")
    lab.submit("wide", "-N2", "-w", "n[1-2]", command="timeout 2 sha256sum /dev/zero; true")
    lab.submit("array", "--array=1-3", "-w", "n3", command="sleep 1; exit 1")
    lab.submit("running", *billed)
    lab.submit("requeued", "-w", "n4", command='[ -n "$SLURM_RESTART_COUNT" ] || sleep 600')
    lab.wait_for_job("requeued", "RUNNING")
    lab.wait_for_job("wide", "COMPLETED")
    lab.run("scontrol", "requeue", lab.jobs["requeued"])
    lab.wait_for_job("requeued", "PENDING")
    lab.run("scancel", lab.jobs["requeued"])

    def ended():
        columns = "JobID,End,ElapsedRaw,CPUTimeRAW,TotalCPU"
        rows = [row.split("|") for row in lab.run("sacct", "-aDnP", "-S", "now-1hour", "-o", columns).splitlines()]
        rows = [row for row in rows if not row[0].startswith(lab.jobs["running"])]
        return all(row[1] != "Unknown" for row in rows) and len(rows) >= 14 and [r for r in rows if "." not in r[0]]

    lab.wait_for(ended, "accounting")
    finished, by_node, running, own = ansible.tasks(
        [
            {"hpc.scheduler.usage_info": {"group_by": ["job"]}},
            {"hpc.scheduler.usage_info": {"group_by": ["node"]}},
            {"hpc.scheduler.usage_info": {"source": "running"}},
            {"hpc.scheduler.usage_info": {"group_by": ["job"], "scaling": {"g[1-2]": {"billing": 3}}}},
        ],
        on=lab,
    )
    rows = ended()
    total = finished["total"]
    assert (total["jobs"], total["failed_jobs"]) == (6, 3)
    assert total["raw"]["wallclock"] == sum(int(row[2]) for row in rows)
    assert total["raw"]["slot_seconds"] == sum(int(row[3]) for row in rows)
    assert total["raw"]["cpu"] == pytest.approx(sum(float(row[4].rpartition(":")[2]) for row in rows))
    job, mine = ({group["job"]: group for group in r["groups"]}[lab.jobs["billed"]] for r in (finished, own))
    elapsed = job["raw"]["wallclock"]
    assert elapsed >= 2 and (job["scaled"]["billing"], job["raw"]["gpu_seconds"]) == (13 * elapsed, elapsed)
    assert (own["scaled_by"], mine["scaled"]["billing"]) == ("user", 3 * 2 * elapsed)
    assert running["total"]["scaled"]["billing"] == 13 * running["total"]["raw"]["wallclock"] > 0
    nodes = {group["node"]: group["raw"]["slot_seconds"] for group in by_node["groups"]}
    assert nodes["n1"] == nodes["n2"] > 0 and sum(nodes.values()) == total["raw"]["slot_seconds"]

    run = ansible.playbook("hpc.scheduler.usage_report", "-e", f"usage_report_dir={tmp_path}", hosts={"head": lab})
    assert run.returncode == 0, run
    users = {row["user"]: row for row in csv.DictReader((tmp_path / "usage-head.csv").open())}
    assert float(users["bob"]["scaled_billing"]) == 13 * elapsed


def test_a_node_that_fails_everyones_jobs_is_a_black_hole(ansible, new_slurm):
    lab = new_slurm("trixie")
    for user in ("root", "alice", "bob"):
        lab.submit(user, "--array=1-4", "-w", "n2", user=user, command="false")
    lab.wait_for(lambda: lab.run("sacct", "-aXn", "-o", "State").split().count("FAILED") == 12, "twelve failures")
    result = ansible.module("hpc_diag", {"gather_subset": ["all"]}, on=lab)
    assert statuses(result["health"]) == {"black_hole": "critical"}
    assert result["usage"]["quick_failures"] == [{"node": "n2", "jobs": 12, "failed": 12, "users": 3}]
