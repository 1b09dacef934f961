"""Put a fresh Grid Engine lab into a known state: mixed, or heavily loaded."""

from __future__ import annotations

import time
from xml.etree import ElementTree

from .gridengine import LOAD_REPORT_S, GridEngineLab

LONG_QUEUE_NAME = "a_name_longer_than_the_thirty_columns_of_qstat.q"

#: The letters of these queue instances once `make_mixed` returns. The others are healthy.
QUEUE_STATES = {
    "disabled.q@node1": "d",
    "suspended.q@node1": "s",
    "calendar_off.q@node1": "D",
    "calendar_suspended.q@node1": "C",
    "subordinate.q@node1": "S",
    "load_alarm.q@node1": "a",
    "suspend_alarm.q@node1": "A",
    "error.q@node1": "E",
    "ambiguous.q@node1": "c",
    "orphaned.q@node2": "o",
    "requeue.q@node3": "d",
    "all.q@node4": "u",
}

#: A state that qstat shows for each job once `make_mixed` returns.
JOB_STATES = {
    "running": "r",
    "scaled": "r",
    "tight": "r",
    "loose": "r",
    "array": "r",
    "superior": "r",
    "orphan": "r",
    "in_reservation": "r",
    "held_running": "hr",
    "suspended": "s",
    "queue_suspended": "S",
    "subordinated": "S",
    "over_threshold": "T",
    "restarted": "Rr",
    "requeued": "Rq",
    "deleting": "dr",
    "errored": "Eqw",
    "breaks_queue": "qw",
    "waiting": "qw",
    "too_wide": "qw",
    "begin": "qw",
    "deadline": "qw",
    "held": "hqw",
    "admin_held": "hqw",
    "dependent": "hqw",
    "array_dependent": "hqw",
    "completed": "z",
    "failed": "z",
    "completed_array": "z",
}

_NEVER_MET = "mem_total=1000T"
# A fixed amount of work, so that the usage does not depend on how busy the machine is. The execd takes a sample each
# second, so the work must last longer than that.
_BURN_THEN_SLEEP = "head -c 1500M /dev/zero | md5sum; sleep 86400"
_TIGHT_SCRIPT = f"""\
#!/bin/sh
qrsh -inherit -nostdin node2 'exit 3'
qrsh -inherit -nostdin node1 '{_BURN_THEN_SLEEP}' &
qrsh -inherit -nostdin node2 '{_BURN_THEN_SLEEP}' &
wait
"""
_COPY_BATCH = 1000


def make_mixed(lab: GridEngineLab) -> None:
    """Create every state of QUEUE_STATES and JOB_STATES. `lab.jobs` then gives the ids."""
    _define_policies(lab)
    _define_queues(lab)
    _start_jobs(lab)
    _queue_jobs(lab)
    _disturb(lab)
    for name, state in JOB_STATES.items():
        lab.wait_for_job(name, state)
    lab.wait_for(lambda: lab.queue_states().items() >= QUEUE_STATES.items(), "the queue states")
    _settle(lab)


def _define_policies(lab: GridEngineLab) -> None:
    resources = (
        "license lic INT <= YES YES 0 100\nscratch scr MEMORY <= YES YES 1M 0\nrack rk STRING == YES NO NONE 0\n"
    )
    lab.write("/var/tmp/complexes", lab.run("qconf", "-sc") + resources)
    lab.run("qconf", "-Mc", "/var/tmp/complexes")
    lab.run("qconf", "-mattr", "exechost", "complex_values", "license=10,scratch=100G", "global")
    lab.run("qconf", "-mattr", "exechost", "complex_values", "rack=r1", "node1")
    lab.run("qconf", "-mattr", "exechost", "usage_scaling", "cpu=10,mem=2,io=3", "node2")
    lab.configure_scheduler(weight_tickets_functional="10000", max_reservation="8")
    lab.load_object("-Aprj", {"name": "physics", "oticket": "100", "fshare": "50", "acl": "NONE", "xacl": "NONE"})
    lab.load_object("-Au", {"name": "chem", "type": "DEPT", "fshare": "10", "oticket": "0", "entries": "bob"})
    lab.run("qconf", "-au", "alice", "deadlineusers,arusers,alice_only")
    for state in ("off", "suspended"):
        lab.load_object("-Acal", {"calendar_name": state, "year": "NONE", "week": f"mon-sun={state}"})
    for name, controlled in (("tight", "TRUE"), ("loose", "FALSE")):
        unset = dict.fromkeys(("user_lists", "xuser_lists", "start_proc_args", "stop_proc_args", "qsort_args"), "NONE")
        rules = {"allocation_rule": "$round_robin", "control_slaves": controlled, "job_is_first_task": "FALSE"}
        sizes = {"slots": "99", "urgency_slots": "min", "accounting_summary": "FALSE"}
        lab.load_object("-Ap", {"pe_name": name, **unset, **rules, **sizes})
    unset = dict.fromkeys(("ckpt_command", "migr_command", "restart_command", "clean_command", "signal"), "none")
    checkpoint = {"ckpt_name": "checkpoint", "interface": "userdefined", "ckpt_dir": "/var/tmp", "when": "x"}
    lab.load_object("-Ackpt", {**checkpoint, **unset})


def _define_queues(lab: GridEngineLab) -> None:
    shared = {"pe_list": "tight loose", "ckpt_list": "checkpoint", "rerun": "TRUE"}
    lab.load_object("-Mq", {**lab.show_object("-sq", "all.q"), **shared})
    for name in ("disabled.q", "suspended.q", "subordinate.q"):
        lab.add_queue(name, "node1")
    lab.run("qmod", "-d", "disabled.q")
    lab.add_queue("superior.q", "node1", subordinate_list="subordinate.q=1", user_lists="alice_only")
    lab.add_queue("calendar_off.q", "node1", calendar="off")
    lab.add_queue("calendar_suspended.q", "node1", calendar="suspended")
    lab.add_queue("load_alarm.q", "node1", load_thresholds=_NEVER_MET)
    lab.add_queue("suspend_alarm.q", "node1", suspend_interval="00:00:01")
    lab.add_queue("error.q", "node1", prolog="/bin/false")
    lab.add_queue("orphaned.q", "node1 node2")
    lab.add_queue("requeue.q", "node3", rerun="TRUE")
    lab.add_queue("hostless.q", "NONE")
    lab.add_queue(LONG_QUEUE_NAME, "node3", qtype="BATCH")
    lab.add_host_group("@left", "node1")
    lab.add_host_group("@right", "node1")
    lab.add_queue("ambiguous.q", "node1", slots="4,[@left=2],[@right=3]")
    # `qstat -explain c` gives its reason only after the queue has been changed once.
    lab.run("qconf", "-mattr", "queue", "seq_no", "1", "ambiguous.q")


def _start_jobs(lab: GridEngineLab) -> None:
    requests = ("-P", "physics", "-l", "h_rt=86400,license=2", "-ckpt", "checkpoint", "-js", "7", "-p", "-100")
    wishes = ("-binding", "linear:1", "-soft", "-l", "rack=r1", "-q", "all.q")
    lab.submit("running", "-q", "all.q@node1", *requests, *wishes)
    lab.submit("scaled", "-q", "all.q@node2", user="bob", command=_BURN_THEN_SLEEP)
    lab.write("/usr/local/bin/tight-job", _TIGHT_SCRIPT, 0o755)
    two_nodes = ("-q", "all.q@node1,all.q@node2")
    lab.submit("tight", "-pe", "tight", "4", *two_nodes, "-masterq", "all.q@node1", command="/usr/local/bin/tight-job")
    lab.submit("loose", "-pe", "loose", "2", *two_nodes, user="bob")
    lab.submit("array", "-t", "1-100:3", "-tc", "2", "-q", "all.q@node3")
    places = {
        "held_running": "all.q@node1",
        "suspended": "all.q@node3",
        "restarted": "all.q@node3",
        "deleting": "all.q@node4",
        "queue_suspended": "suspended.q",
        "subordinated": "subordinate.q",
        "over_threshold": "suspend_alarm.q",
        "orphan": "orphaned.q@node2",
        "requeued": "requeue.q",
    }
    for name, queue in places.items():
        lab.submit(name, "-q", queue, user="bob")
    for name in lab.jobs:
        lab.wait_for_job(name, "r")


def _queue_jobs(lab: GridEngineLab) -> None:
    # The reservation comes first: qrsub makes the qmaster lose the tasks that -hold_jid_ad holds.
    lab.run("qrsub", "-N", "reserved", "-d", "48:0:0", "-q", "all.q@node2", "-pe", "loose", "2", user="alice")
    lab.submit("in_reservation", "-ar", "1", "-l", "h_rt=86400")
    healthy = ("-q", "all.q@node3")
    lab.submit("completed", *healthy, command="true")
    lab.submit("failed", *healthy, user="bob", command="exit 3")
    lab.submit("completed_array", "-t", "1-3", *healthy, command="true")
    lab.submit("errored", "-i", "/nonexistent", *healthy, user="bob")
    lab.submit("breaks_queue", "-q", "error.q", user="bob")
    lab.submit("waiting", "-q", "disabled.q", "-l", "h_vmem=1G", user="bob")
    lab.submit("too_wide", "-pe", "tight", "50-60", "-masterq", "all.q@node1")
    later = time.strftime("%Y%m%d%H%M", time.gmtime(time.time() + 7 * 86400))
    lab.submit("begin", "-a", later)
    lab.submit("deadline", "-dl", later, "-q", "disabled.q")
    lab.submit("held", "-h", user="bob")
    lab.run("qhold", "-h", "os", lab.submit("admin_held", "-q", "disabled.q", user="bob"))
    lab.submit("dependent", "-hold_jid", f"running,{lab.jobs['suspended']}")
    lab.submit("array_dependent", "-t", "1-100:3", "-hold_jid_ad", "array", "-q", "disabled.q")


def _disturb(lab: GridEngineLab) -> None:
    lab.submit("superior", "-q", "superior.q")
    lab.run("qalter", "-ot", "500", lab.jobs["running"])
    lab.run("qhold", lab.jobs["held_running"])
    lab.run("qhold", f"{lab.jobs['array']}.10-19:3")
    lab.run("qmod", "-sj", lab.jobs["suspended"])
    lab.run("qmod", "-sq", "suspended.q")
    lab.run("qconf", "-mattr", "queue", "suspend_thresholds", _NEVER_MET, "suspend_alarm.q")
    lab.run("qconf", "-dattr", "queue", "hostlist", "node2", "orphaned.q")
    lab.run("qmod", "-d", "requeue.q")
    lab.run("qmod", "-rj", lab.jobs["restarted"], lab.jobs["requeued"])
    # The qmaster would take minutes to notice an execd that was merely killed.
    lab.run("qconf", "-ke", "node4")
    lab.wait_for(lambda: "u" in lab.queue_states()["all.q@node4"], "node4 to be unknown")
    lab.run("qdel", lab.jobs["deleting"])


def _settle(lab: GridEngineLab) -> None:
    """Wait for what a job's state does not show: its tasks, its usage and its accounting record."""

    def io_usage() -> list[str]:
        rows = ElementTree.fromstring(lab.run("qstat", "-xml", "-ext", "-u", "*")).iter("job_list")
        return [row.findtext("io_usage", "0") for row in rows if row.findtext("JB_name") in ("scaled", "tight")]

    def has_cpu_usage() -> bool:
        rows = ElementTree.fromstring(lab.run("qstat", "-xml", "-ext", "-u", "*")).iter("job_list")
        scaled = next(row for row in rows if row.findtext("JB_name") == "scaled")
        return all(float(scaled.findtext(name, "0")) for name in ("cpu_usage", "mem_usage"))

    def has_steady_usage() -> bool:
        before = io_usage()
        time.sleep(2 * LOAD_REPORT_S)
        return all(map(float, before)) and before == io_usage()

    lab.wait_for(lambda: lab.job_states()["completed_array"] == {"z"}, "the last short task to end")
    lab.wait_for(lambda: lab.run("qacct", "-j", "failed"), "the accounting record")
    lab.wait_for(lambda: {"1.node1", "2.node2"} <= set(lab.run("qstat", "-t", "-u", "alice").split()), "sub-tasks")
    lab.wait_for(has_cpu_usage, "the CPU time to be reported")
    lab.wait_for(has_steady_usage, "the usage to be reported")


def load_hosts(lab: GridEngineLab, count: int = 1000) -> None:
    """Add hosts without an execd, each with an instance of short.q and of long.q."""
    names = [f"fake{number:04}" for number in range(count)]
    lab.append("/etc/hosts", [f"127.1.{index // 250}.{index % 250 + 1} {name}" for index, name in enumerate(names)])
    lab.add_host_group("@fake", " ".join(names))
    for queue in ("short.q", "long.q"):
        lab.add_queue(queue, "@fake", slots="32")


def load_jobs(lab: GridEngineLab, count: int = 20_000, *, users: int = 10) -> None:
    """Add `count` jobs of several users that wait: held, for a later time or for a queue without slots."""
    # Explaining every waiting job once a second would keep the qmaster busy.
    lab.configure_scheduler(schedd_job_info="false", schedule_interval="0:1:0")
    lab.add_queue("backlog.q", "node1", slots="0")
    names = [f"user{number:03}" for number in range(1, users + 1)]
    lab.add_users(names)
    reasons = [("-h",), ("-a", "203701010000"), ("-q", "backlog.q")]
    kinds = [(user, reason) for reason in reasons for user in names][:count]
    share, extra = divmod(count, len(kinds))
    for index, (user, reason) in enumerate(kinds):
        ids = [int(lab.submit(f"load{index}", *reason, "-l", "h_rt=3600,h_vmem=1G", user=user))]
        while missing := share + (index < extra) - len(ids):
            # One qresub copies many jobs, and the copies take the next ids. It keeps a hold only if told to.
            originals = ids[: min(missing, _COPY_BATCH)]
            hold = ("-h", "u") if "-h" in reason else ()
            lab.run("qresub", *hold, ",".join(map(str, originals)), user=user)
            ids += range(ids[-1] + 1, ids[-1] + 1 + len(originals))
