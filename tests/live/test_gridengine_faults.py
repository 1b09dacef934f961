"""A fault drill and a usage experiment, each on a Grid Engine cell of its own."""

import re
import time
from xml.etree import ElementTree

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.scaling import scale_usage
from harness.direct import statuses
from lab.gridengine import SGE_ROOT

COMMON = f"{SGE_ROOT}/default/common"


def diagnose(ansible, lab, **arguments):
    result = ansible.module("hpc_diag", arguments, on=lab)
    assert not result["failed"], result["msg"]
    return result


def message(result, check):
    return next(finding["message"] for finding in result["health"]["findings"] if finding["check"] == check)


def test_healthy_cells_pass_and_each_fault_is_caught(ansible, new_gridengine):
    lab = new_gridengine()
    fresh = diagnose(ansible, lab, gather_subset="all")
    assert (fresh["health"]["findings"], fresh["nodes"]["by_state"]["idle"]) == ([], 4)
    assert {
        "gridengine_instances_broken",
        "gridengine_alarms",
        "gridengine_qmaster",
        "gridengine_scheduler_thread",
    } <= set(fresh["health"]["passed"])

    lab.run("qconf", "-mattr", "queue", "slots", "1", "all.q")
    lab.configure(max_aj_tasks="300000")
    lab.submit("flood", "-t", "1-300000")
    lab.wait_for(lambda: lab.run("qstat", "-u", "*", "-s", "r").count(" r ") == 4, "a full cell")
    lab.run("qconf", "-mattr", "queue", "load_thresholds", "mem_total=1000T", "all.q")
    full = diagnose(ansible, lab, policy={"thresholds": {"starvation": {"warning": 1}}})
    assert (full["health"]["findings"], full["nodes"]["by_state"]["allocated"]) == ([], 4)
    assert (full["jobs"]["counts"]["queued"], full["queues"]["all.q"]["native"]["load_alarm"]) == (299996, 4)

    lab.run("qmod", "-d", "all.q@node3")
    lab.add_queue("spare.q", "node1", user_lists="arusers")
    lab.add_queue("broken.q", "node2", prolog="/bin/false", user_lists="arusers")
    lab.run("qconf", "-au", "bob", "arusers")
    lab.submit("victim", "-q", "broken.q", user="bob")
    hostile = ("-hold_jid", "x\x01y", "-v", "SECRET=\x02\udcff")
    lab.submit("errored", "-q", "spare.q", "-i", "/nonexistent", *hostile, user="bob")
    lab.wait_for_job("errored", "Eqw")
    lab.wait_for(lambda: "E" in lab.queue_states()["broken.q@node2"], "the queue's error")
    lab.configure(max_jobs="3")
    lab.run("qconf", "-ke", "node4")
    lab.wait_for(lambda: "u" in lab.queue_states()["all.q@node4"], "node4 to be unknown")
    sick = diagnose(ansible, lab)
    assert statuses(sick["health"]) == {
        "nodes_unavailable": "critical",
        "job_limit": "critical",
        "queues_unavailable": "warning",
        "jobs_in_error": "warning",
        "gridengine_instances_broken": "warning",
    }
    assert re.search(r"broken.q@node2 \(E: .*QERROR.*all.q@node4 \(u: ", message(sick, "gridengine_instances_broken"))
    assert {group["hostlist"]: group["state"] for group in sick["nodes"]["unavailable"]} == {
        "node3": "draining",
        "node4": "down",
    }

    lab.run("qconf", "-dh", "node1")
    on_submit_host = ansible.module("hpc_diag", on=lab.local_vars(host="node1", user="alice"))
    assert statuses(on_submit_host["health"]) == {**statuses(sick["health"]), "job_limit": "unknown"}
    assert on_submit_host["nodes"]["cpus"] == sick["nodes"]["cpus"]

    lab.write(f"{COMMON}/sge_qstat", "# the site's habits\n-u $user -s r\n-q spare.q -l hostname=node1 -g c\n")
    overridden, listing = ansible.tasks(
        [{"hpc.scheduler.hpc_diag": {}}, {"hpc.scheduler.job_info": {"names": "errored"}}], on=lab
    )
    assert (overridden["nodes"], overridden["jobs"]["counts"]) == (sick["nodes"], sick["jobs"]["counts"])
    assert "sge_qstat" in str(overridden["warnings"])
    assert not listing["failed"], listing["msg"]
    assert "/nonexistent" in listing["jobs"][0]["reason"] and "SECRET" not in str(listing)
    lab.write(f"{COMMON}/sge_qstat", "-qs E\n")
    assert "-qs" in diagnose(ansible, lab)["errors"]["nodes"]["message"]
    lab.path(f"{COMMON}/sge_qstat").unlink()

    lab.run("qconf", "-kt", "scheduler")
    lab.wait_for(lambda: lab.attempt("qconf", "-sss").returncode, "the scheduler thread to end")
    headless = diagnose(ansible, lab)
    assert headless["errors"] == {}
    assert statuses(headless["health"]).items() >= {
        ("scheduling", "critical"),
        ("gridengine_scheduler_thread", "critical"),
    }

    for fault, kind in ((lab.daemons["qmaster"].pause, "timeout"), (lab.daemons["qmaster"].kill, "unreachable")):
        fault()
        began = time.monotonic()
        dead = diagnose(ansible, lab, timeout=2)
        assert time.monotonic() - began < 30
        assert (dead["scheduler"]["reachable"], dead["jobs"], dead["errors"]["jobs"]["kind"]) == (False, None, kind)
        assert statuses(dead["health"])["controller"] == "critical"


def shown_cpu(lab, name):
    details = ElementTree.fromstring(lab.run("qstat", "-xml", "-j", lab.jobs[name]))
    values = {
        item.findtext("UA_name"): item.findtext("UA_value") for item in details.iterfind(".//JAT_scaled_usage_list/*")
    }
    return float(values.get("cpu", 0))


def test_usage_is_scaled_exactly_once(ansible, new_gridengine):
    lab = new_gridengine()
    for node, factors in (("node1", "cpu=2"), ("node2", "cpu=10"), ("node3", "acct_cpu=100")):
        lab.run("qconf", "-mattr", "exechost", "usage_scaling", factors, node)
    # One second of CPU time, however busy this machine is.
    burn = "import sys, time\nwhile time.process_time() < 1: pass\ntime.sleep(int(sys.argv[1]))\n"
    lab.write("/usr/local/bin/burn", f"#!/usr/bin/python3\n{burn}", 0o755)
    lab.submit("moved", "-r", "y", "-q", "all.q@node2", command="/usr/local/bin/burn 86400")
    lab.submit("tenfold", "-q", "all.q@node2", "-l", "h_rt=0:10:0", command="/usr/local/bin/burn 0")
    lab.submit("prescaled", "-q", "all.q@node3", user="bob", command="/usr/local/bin/burn 0")
    lab.submit("failed", "-q", "all.q@node4", user="bob", command="exit 3")
    for name in ("tenfold", "prescaled", "failed"):
        lab.wait_for_job(name, "z")
    lab.wait_for(lambda: shown_cpu(lab, "moved") >= 9, "the job's usage")
    lab.wait_for(lambda: lab.run("qacct", "-j").count("jobnumber") == 3, "the accounting records")
    lab.run("sh", "-c", f"cd {COMMON}; head -n -1 accounting | gzip >accounting.0.gz; tail -n 1 accounting >newest")
    lab.run("sh", "-c", f"cd {COMMON}; cp accounting whole; cat newest >accounting")
    finished = {"source": "finished", "group_by": ["node"], "accounting_paths": [f"{COMMON}/accounting*"]}
    calls = ({"source": "running"}, finished, {**finished, "clip": True})
    running, ended, clipped = ansible.tasks([{"hpc.scheduler.usage_info": options} for options in calls], on=lab)
    before = shown_cpu(lab, "moved")
    assert running["total"]["scaled"]["cpu"] == pytest.approx(before, rel=0.15)
    assert running["total"]["raw"]["cpu"] == pytest.approx(before / 10, rel=0.15)

    accounted = {
        host: float(cpu)
        for host, cpu in re.findall(
            r"(?ms)^hostname +(\S+).*?^cpu +([0-9.]+)", lab.run("qacct", "-f", f"{COMMON}/whole", "-j")
        )
    }
    cpu = {group["node"]: (group["raw"]["cpu"], group["scaled"]["cpu"]) for group in ended["groups"]}
    assert cpu["node2"] == pytest.approx((accounted["node2"], 10 * accounted["node2"]), rel=0.01)
    assert cpu["node3"] == pytest.approx((accounted["node3"] / 100, accounted["node3"]), rel=0.01)
    assert cpu["node3"][0] == pytest.approx(1, abs=0.3)
    assert (ended["total"]["jobs"], ended["total"]["failed_jobs"], ended["malformed"]) == (3, 1, 0)
    (tenfold,) = (group for group in clipped["groups"] if group["node"] == "node2")
    assert (clipped["total"]["jobs"], tenfold["jobs"], clipped["capacity"]["basis"]) == (4, 2, "current_nodes")
    assert tenfold["scaled"]["cpu"] == pytest.approx(10 * tenfold["raw"]["cpu"])
    assert tenfold["scaled"]["cpu"] == pytest.approx(before + 10 * accounted["node2"], rel=0.1)

    lab.run("qalter", "-q", "all.q@node1", lab.jobs["moved"])
    lab.run("qmod", "-rj", lab.jobs["moved"])
    lab.wait_for_job("moved", "Rr")
    predicted = scale_usage({"cpu": before / 10}, {"cpu": 2}, {"cpu": before})["cpu"]
    lab.wait_for(lambda: shown_cpu(lab, "moved") == pytest.approx(predicted, abs=0.5), f"a usage of {predicted}", 40)
    lab.configure(reporting_params="accounting=false reporting=false")
    restarted, disabled = ansible.tasks(
        [{"hpc.scheduler.usage_info": {"source": "running"}}, {"hpc.scheduler.usage_info": finished}], on=lab
    )
    assert restarted["total"]["raw"]["cpu"] is None
    assert restarted["total"]["scaled"]["cpu"] == pytest.approx(predicted, abs=0.6)
    assert disabled["failed"] and "accounting=true" in disabled["msg"]
