"""Usage on a live Slurm equals what sacct says."""

import calendar
import csv
import itertools
import re
import shlex
import subprocess
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from harness.direct import statuses
from lab import usage_scenario
from lab.sandbox import CHECKOUT
from lab.slurm import SlurmLab
from lab.usage_scenario import DAY, HOUR, RUNAWAY, SUMMER_TIME_ENDS, accounted, last_month

pytestmark = pytest.mark.xdist_group("usage")


@pytest.fixture(scope="module")
def lab(suite):
    with SlurmLab(suite) as lab:
        usage_scenario.make_past(lab)
        yield lab


def usage(ansible, lab, *calls):
    results = ansible.tasks([{"hpc.scheduler.usage_info": options} for options in calls], on=lab)
    assert [result["msg"] for result in results if result["failed"]] == []
    return results


def slot_seconds(result, key="job"):
    return {group[key]: group["raw"]["slot_seconds"] for group in result["groups"] if group["raw"]["slot_seconds"]}


def started_at(lab, name):
    ((start,),) = accounted(lab, "Start", "-X", "-j", lab.jobs[name])
    return calendar.timegm(time.strptime(start, "%Y-%m-%dT%H:%M:%S"))


def truncated(lab, start_at, end_at):
    """Each job's slot seconds, as `sacct -T` tells them."""
    start, end = (time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(at)) for at in (start_at, end_at))
    sums = {}
    for job, seconds in accounted(lab, "JobID,CPUTimeRAW", "-XT", "-S", start, "-E", end):
        sums[job] = sums.get(job, 0) + int(seconds)
    return {job: seconds for job, seconds in sums.items() if seconds}


@pytest.mark.parametrize("clip", [False, True])
def test_two_halves_give_what_one_call_gives_and_so_do_the_allocations(ansible, lab, tmp_path, clip):
    """A recording keeps the whole window, so it is asked for in one call."""
    now = int(time.time())
    options = {"start_time": str(now - 100 * DAY), "end_time": str(now - 60), "group_by": ["job"], "clip": clip}
    calls = (options, {**options, "record": str(tmp_path / "saved")}, {**options, "allocated_only": True})
    halves, whole, allocated = usage(ansible, lab, *calls)
    assert len(halves["groups"]) > 3 and halves["groups"] == whole["groups"]
    assert slot_seconds(allocated) == slot_seconds(whole)
    assert whole["total"]["raw"]["cpu"] and allocated["total"]["raw"]["cpu"] is None
    assert allocated["total"]["cpu_efficiency"] is None


def test_finished_and_running_usage(ansible, lab, tmp_path):
    since = str(started_at(lab, "billed") - 5)
    finished, by_node, running, own = ansible.tasks(
        [
            {"hpc.scheduler.usage_info": {"start_time": since, "group_by": ["job"]}},
            {"hpc.scheduler.usage_info": {"start_time": since, "group_by": ["node"]}},
            {"hpc.scheduler.usage_info": {"source": "running", "group_by": ["job"]}},
            {
                "hpc.scheduler.usage_info": {
                    "start_time": since,
                    "group_by": ["job"],
                    "scaling": {"g[1-2]": {"billing": 3}},
                }
            },
        ],
        on=lab,
    )
    rows = accounted(lab, "JobID,End,ElapsedRaw,CPUTimeRAW,TotalCPU", "-S", "now-1hour")
    rows = [row for row in rows if re.fullmatch(r"[0-9]{1,3}(_[0-9])?", row[0]) and row[1] != "Unknown"]
    total = finished["total"]
    assert (total["jobs"], total["failed_jobs"]) == (7, 3)
    assert total["raw"]["wallclock"] == sum(int(row[2]) for row in rows)
    assert total["raw"]["slot_seconds"] == sum(int(row[3]) for row in rows)
    assert total["raw"]["cpu"] == pytest.approx(sum(float(row[4].rpartition(":")[2]) for row in rows))
    job, mine = ({group["job"]: group for group in r["groups"]}[lab.jobs["billed"]] for r in (finished, own))
    elapsed = job["raw"]["wallclock"]
    assert elapsed >= 2 and (job["scaled"]["billing"], job["raw"]["gpu_seconds"]) == (13 * elapsed, elapsed)
    assert (own["scaled_by"], mine["scaled"]["billing"]) == ("user", 3 * 2 * elapsed)
    (current,) = (group for group in running["groups"] if group["job"] == lab.jobs["running"])
    assert current["scaled"]["billing"] == 13 * current["raw"]["wallclock"] > 0
    nodes = {group["node"]: group["raw"]["slot_seconds"] for group in by_node["groups"]}
    assert nodes["n1"] == nodes["n2"] > 0 and sum(nodes.values()) == total["raw"]["slot_seconds"]

    variables = ("-e", f"usage_report_dir={tmp_path} usage_report_start_time={since}")
    run = ansible.playbook("hpc.scheduler.usage_report", *variables, hosts={"head": lab})
    assert run.returncode == 0, run
    users = {row["user"]: row for row in csv.DictReader(next(tmp_path.glob("usage-lab-*.csv")).open())}
    assert float(users["bob"]["scaled_billing"]) == 13 * elapsed and users["alice"]["jobs"] == "9"
    page = next(tmp_path.glob("usage-lab-*.html")).read_text()
    assert "Utilisation over time" in page and f"1 runaway job: {RUNAWAY}" in page


def test_clipped_usage_is_that_of_sacct_and_adds_up(ansible, lab):
    """The edges cut a past suspension, jobs that ran for seconds, and jobs that run or are suspended now."""
    first = last_month()[0]
    edges = [first - 3 * DAY, first, first + 20 * HOUR, started_at(lab, "wide") + 1, int(time.time()) - 1]
    windows = [*itertools.pairwise(edges), (edges[0], edges[-1])]
    options = {"clip": True, "group_by": ["job"], "scaling": {"n5": {"slot_seconds": 3}}}
    *parts, whole = results = usage(ansible, lab, *({**options, "start_time": a, "end_time": b} for a, b in windows))
    assert [slot_seconds(result) for result in results] == [truncated(lab, *window) for window in windows]
    assert {lab.jobs["running"], lab.jobs["suspended"], "9005"} <= set(slot_seconds(whole))
    for side, name in itertools.product(("raw", "scaled"), ("slot_seconds", "billing", "gpu_seconds", "cpu")):
        assert sum(part["total"][side][name] for part in parts) == pytest.approx(whole["total"][side][name], abs=1e-3)
    (weighted,) = (group for group in parts[1]["groups"] if group["job"] == "9001")
    assert weighted["scaled"]["slot_seconds"] == 3 * weighted["raw"]["slot_seconds"] == 3 * 8 * 20 * HOUR
    assert [len(result["caveats"]) for result in parts[:2]] == [0, 0]
    (warning,) = whole["caveats"]
    assert f"1 runaway job: {RUNAWAY}." in warning


def test_periods_capacity_and_efficiency(ansible, lab):
    berlin = {"clip": True, "timezone": "Europe/Berlin"}
    month, autumn = usage(
        ansible,
        lab,
        {**berlin, "period": "last_month", "group_by": ["qos", "user"], "breakdowns": ["day"]},
        {**berlin, "period": "2025-10", "group_by": ["day"]},
    )
    first, last = last_month()
    held, cpus = sum(truncated(lab, first, last).values()), int(lab.run("sinfo", "-aho", "%C").split("/")[3])
    assert sum(day["raw"]["slot_seconds"] for day in month["breakdowns"]["day"]) == held
    capacity = month["capacity"]
    assert (capacity["basis"], capacity["note"]) == ("history", None)
    assert (capacity["slot_seconds"], capacity["down_slot_seconds"]) == (cpus * (last - first), 8 * 3 * DAY)
    assert capacity["utilization"] == round(held / capacity["slot_seconds"], 6)
    ratings = ("qos", "user", "mean_wait_s", "max_wait_s", "cpu_efficiency", "memory_efficiency")
    assert [tuple(group[name] for name in ratings) for group in month["groups"]] == [
        ("normal", "alice", 6 * HOUR, 6 * HOUR, 0.75, 0.5),
        ("normal", "bob", 900, 1200, 0.25, 0.25),
    ]
    long_day = truncated(lab, SUMMER_TIME_ENDS, SUMMER_TIME_ENDS + 25 * HOUR)
    assert slot_seconds(autumn, "day")["2025-10-26"] == long_day["9006"] == 8 * 25 * HOUR


@pytest.mark.parametrize("suite", ["bookworm"], indirect=True)
def test_the_manuals_recipe_prints_what_it_shows(ansible, lab, tmp_path):
    recipe = re.search(r"(?s)```console\n(.*?)```", (CHECKOUT / "docs/usage.md").read_text()).group(1)
    last_month = datetime.now(ZoneInfo("Europe/Berlin")).replace(day=1) - timedelta(days=1)
    recipe = recipe.replace("2026-11", f"{last_month:%Y-%m}")
    (report, said), (show, shown) = re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", recipe.replace("\\\n", ""))
    env = {"ANSIBLE_TRANSPORT": "local", "ANSIBLE_PYTHON_INTERPRETER": str(lab.interpreter())}
    run = ansible.command(*shlex.split(report), "-e", f"usage_report_dir={tmp_path}", env=env)
    assert run.returncode == 0, run
    lines = [line.strip().replace("/home/alice", str(tmp_path)) for line in said.splitlines() if line != "..."]
    assert lines and [line for line in lines if line not in run.stdout] == []
    assert subprocess.check_output(shlex.split(show), cwd=tmp_path, text=True) == shown


def test_a_node_that_fails_everyones_jobs_is_a_black_hole(ansible, new_slurm):
    lab = new_slurm("trixie")
    for user in ("root", "alice", "bob"):
        lab.submit(user, "--array=1-4", "-w", "n2", user=user, command="false")
    lab.wait_for(lambda: lab.run("sacct", "-aXn", "-o", "State").split().count("FAILED") == 12, "twelve failures")
    result = ansible.module("hpc_diag", {"gather_subset": ["all"]}, on=lab)
    assert statuses(result["health"]) == {"black_hole": "critical"}
    assert result["usage"]["quick_failures"] == [{"node": "n2", "jobs": 12, "failed": 12, "users": 3}]
