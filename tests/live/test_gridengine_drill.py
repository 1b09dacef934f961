"""Many ways to stop every job, none of which is `ok`, and unusual but healthy cells, none of which has a finding."""

import time

import pytest

from harness.drill import ask, false_alarms, messages, missed_faults, verdict_within
from lab.gridengine import GridEngineLab


class DrillLab(GridEngineLab):
    def clear(self):
        self.attempt("qdel", "-u", "*")
        self.wait_for(lambda: not self.run("qstat", "-u", "*"), "the jobs to end")

    def quota(self, rule):
        self.write("/var/tmp/quota", f"{{\nname each\nenabled TRUE\nlimit {rule}\n}}\n")
        self.run("qconf", "-Arqs", "/var/tmp/quota")

    def calendar(self, *, week="NONE", year="NONE"):
        self.load_object("-Acal", {"calendar_name": "off", "year": year, "week": week})

    def set_queue(self, attribute, value):
        self.run("qconf", "-rattr", "queue", attribute, value, "all.q")

    def start_job(self, name, *options, **more):
        self.submit(name, *options, **more)
        self.wait_for_job(name, "r")


# Both Debian releases have the same version.
@pytest.fixture(scope="module")
def drill_cell():
    with DrillLab("trixie") as lab:
        yield lab


def queue_setting(attribute, value, usual, submit=False):
    def fault(lab):
        lab.set_queue(attribute, value)
        if submit:  # it may warn with exit code 1, and submit all the same
            lab.attempt("qsub", "-b", "y", "true", user="alice")
        yield
        lab.set_queue(attribute, usual)

    fault.__name__ = f"{attribute} {value}"
    return fault


def a_calendar_that_is_always_off(lab):
    lab.calendar(week="mon-sun=off")
    lab.set_queue("calendar", "off")
    yield
    lab.set_queue("calendar", "NONE")
    lab.run("qconf", "-dcal", "off")


def a_quota_of_nothing(lab):
    lab.quota("users {*} to slots=0")
    yield
    lab.run("qconf", "-drqs", "each")


def no_slots_on_the_global_host(lab):
    lab.run("qconf", "-rattr", "exechost", "complex_values", "slots=0", "global")
    yield
    lab.run("qconf", "-rattr", "exechost", "complex_values", "NONE", "global")


def an_access_list_without_the_users(lab):
    lab.run("qconf", "-au", "root", "staff")
    yield from queue_setting("user_lists", "staff", "NONE", submit=True)(lab)
    lab.run("qconf", "-dul", "staff")


FAULTS = {
    a_calendar_that_is_always_off: "all.q (off by calendar)",
    a_quota_of_nothing: "critical limit_zero",
    no_slots_on_the_global_host: "critical",
    an_access_list_without_the_users: "jobs_stalled",
    queue_setting("qtype", "INTERACTIVE", "BATCH INTERACTIVE"): "critical queues_unavailable",
    queue_setting("slots", "0", "10"): "critical queues_unavailable",
}


def test_no_way_to_stop_all_jobs_is_ok(drill_cell):
    assert missed_faults(drill_cell, FAULTS, drill_cell.clear) == {}


def test_a_job_that_still_runs_hides_none_of_them(drill_cell):
    lab = drill_cell
    lab.start_job("old", user="bob")
    # The calendar would suspend the old job.
    faults = {fault: words for fault, words in FAULTS.items() if fault is not a_calendar_that_is_always_off}
    missed = missed_faults(lab, faults, lambda: lab.attempt("qdel", "-u", "alice"))
    lab.clear()
    assert missed == {}


def a_user_at_her_quota(lab):
    lab.quota("users {*} to slots=1")
    lab.start_job("first")
    lab.submit("second")
    lab.wait_for(lambda: ask(lab, "job_info", names=["second"])["jobs"][0]["reason"] == "ResourceQuota", "the reason")
    yield
    lab.run("qconf", "-drqs", "each")


def a_user_at_her_quota_without_the_schedulers_messages(lab):
    lab.configure_scheduler(schedd_job_info="false")
    lab.quota("users {*} to slots=1")
    lab.start_job("first")
    lab.submit("second")
    yield
    lab.run("qconf", "-drqs", "each")
    lab.configure_scheduler(schedd_job_info="true")


def only_held_deferred_and_dependent_jobs(lab):
    lab.submit("after", "-hold_jid", lab.submit("held", "-h"))
    lab.submit("later", "-a", "203501010000")
    yield


def a_job_that_is_too_long_for_the_calendar(lab):
    lab.start_job("first", "-l", "h_rt=600")
    # A date, because Grid Engine takes a daily break that begins at midnight to have begun hours earlier.
    lab.calendar(year=time.strftime("%d.%m.%Y=off", time.gmtime(time.time() + 3 * 86400)))
    lab.configure_scheduler(max_reservation="10")
    lab.set_queue("calendar", "off")
    lab.submit("long", "-l", "h_rt=120:00:00", user="bob")
    time.sleep(2)
    assert lab.job_states()["long"] >= {"qw"}
    yield
    lab.set_queue("calendar", "NONE")
    lab.run("qconf", "-dcal", "off")


def test_no_healthy_cell_has_a_finding(drill_cell):
    situations = [
        a_user_at_her_quota,
        a_user_at_her_quota_without_the_schedulers_messages,
        only_held_deferred_and_dependent_jobs,
        a_job_that_is_too_long_for_the_calendar,
    ]
    assert false_alarms(drill_cell, situations, drill_cell.clear) == {}


def test_waits_take_ids_as_qsub_prints_them_and_tell_the_outcome(drill_cell):
    lab = drill_cell
    for options in (["-terse", "-t", "1-100:3"], ["-t", "1-3"], []):
        printed = lab.run("qsub", *options, "-h", "-b", "y", "-N", "a,b", "true", user="alice")
        assert ask(lab, "scheduler_wait", job_ids=printed, wait_timeout=0)["satisfied"] is False, printed
        assert ask(lab, "job_info", ids=printed)["jobs"], printed
    lab.clear()
    lab.configure(finished_jobs="0")  # then only accounting remembers a job
    job = lab.submit("fails", command="exit 3")
    lab.wait_for(lambda: lab.run("qacct", "-j", job), "the job's record")
    result = ask(lab, "scheduler_wait", job_ids=[job], sleep=0.3)
    assert (result["jobs"], result["warnings"]) == (
        [{"id": job, "state": "completed", "outcome": "failed", "exit_status": 3}],
        [],
    )


def test_a_job_that_would_fit_starves_while_the_scheduler_sleeps(drill_cell):
    """It leaves the scheduler asleep, so it comes last."""
    lab = drill_cell
    lab.start_job("first")
    lab.configure_scheduler(schedule_interval="1:0:0")
    time.sleep(3)
    lab.submit("fits", user="bob")
    assert "starvation: Jobs that would fit" in messages(verdict_within(lab, 10, messages))
