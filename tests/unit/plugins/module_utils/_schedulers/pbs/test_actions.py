"""Test jobs. The answers are real captures, but they are served whatever the command line is."""

import csv
import re
import subprocess

import pytest

from harness.direct import run_module

BOTH = pytest.mark.parametrize("scheduler", ["torque", "openpbs"])
LISTING = {"torque": "qstat_x", "openpbs": "qstat_xf"}


class Actions:
    """The busy cluster's stand-ins, with captures from `actions` for the commands about one job."""

    def __init__(self, pbs, scheduler, history=True):
        self._captures = pbs.path(scheduler, "actions")
        self._scheduler = scheduler
        self.cluster = pbs.live(scheduler)
        self.folder = self.cluster.folder
        if not history:
            self.cluster.answer("qstat -Bf -w", f"grep -v job_history '{pbs.path(scheduler, 'qstat_Bf_w.txt')}'")
        (self.folder / "qstat").rename(self.folder / "qstat-of-cluster")

    def _served(self, name):
        with (self._captures / "COMMANDS.tsv").open() as table:
            row = next(row for row in csv.DictReader(table, delimiter="\t") if row["file"] == f"{name}.txt")
        stderr = "/dev/null" if row["stderr_file"] == "-" else self._captures / row["stderr_file"]
        return f"cat '{self._captures / row['file']}'; cat '{stderr}' >&2; exit {row['exit_code']}"

    def write(self, program, script):
        (self.folder / program).write_text(f"#!/bin/sh\ncd '{self.folder}'\necho {program} \"$@\" >> calls\n{script}\n")
        (self.folder / program).chmod(0o755)

    def serve(self, qsub, qstat=None, qdel="qdel_running"):
        """Without a capture for qsub, it prints the id of the job in that of qstat."""
        listing = LISTING[self._scheduler]
        qstat = qstat if qstat == "qstat_f_gone" else f"{listing}_{qstat or 'finished'}"
        listed = re.search(r"\d+\.head01", (self._captures / f"{qstat}.txt").read_text())
        self.write("qsub", "cat > script; " + (self._served(qsub) if qsub else f"echo {listed.group()}"))
        self.write("qdel", f"touch deleted; {self._served(qdel)}")
        about_job = f"if [ -e deleted ]; then {self._served(f'{listing}_deleted')}; fi; {self._served(qstat)}"
        self.write("qstat", f'case "$*" in *.head01) {about_job};; esac\nexec ./qstat-of-cluster "$@"')
        return self

    def run(self, **options):
        return run_module("canary_job", bin_path=[str(self.folder)], **{"wait_timeout": 0.01, **options})

    def job(self, **options):
        result = self.run(**options)
        (job,) = result["jobs"]
        assert result["failed"] == (job["outcome"] != "success")
        return job

    def calls(self, program):
        return [call for call in self.cluster.calls if call.startswith(program)]


@pytest.mark.parametrize(
    ("scheduler", "node", "request_"),
    [("torque", "node02", "-l nodes=node02"), ("openpbs", "node01", "-l select=1:ncpus=1:host=node01")],
)
def test_a_job_that_succeeds(pbs, scheduler, node, request_):
    actions = Actions(pbs, scheduler).serve("qsub_host", "finished")
    job = actions.job(nodes=[node.upper()])
    assert (job["outcome"], job["node"], job["message"], job["advice"]) == ("success", node, None, None)
    assert request_ in actions.calls("qsub")[0]
    assert actions.calls("qdel") == []


@BOTH
def test_a_failing_command(pbs, scheduler):
    job = Actions(pbs, scheduler).serve(None, "exit3").job()
    assert job["outcome"] == "failed"
    assert "on node01 failed with exit status 3" in job["message"]


@BOTH
def test_a_job_that_somebody_deleted_is_no_success(pbs, scheduler):
    job = Actions(pbs, scheduler).serve("qsub_sleep", "deleted").job()
    assert job["outcome"] == "failed"
    assert "exit status 271" in job["reason"]


@pytest.mark.parametrize(
    ("scheduler", "capture", "words"),
    [
        ("torque", "qsub_root", "can not be run as root"),
        ("torque", "qsub_queue_disabled", "Queue is not enabled"),
        ("openpbs", "qsub_root", "Bad UID for job execution"),
        ("openpbs", "qsub_queue_disabled", "Queue is not enabled"),
    ],
)
def test_a_refusal(pbs, scheduler, capture, words):
    job = Actions(pbs, scheduler).serve(capture).job()
    assert (job["id"], job["outcome"]) == (None, "refused")
    assert words in job["reason"]


@pytest.mark.parametrize(
    ("scheduler", "capture", "node", "outcome", "words"),
    [
        ("torque", "max_run_server", None, "not_started", "Server job limit has been reached"),
        ("torque", "down_host", "node04", "not_started", "Not enough of the right type of nodes"),
        ("torque", "running", None, "not_finished", "Job started"),
        ("openpbs", "max_run_server_user", None, "not_started", "User has reached server running job limit"),
        ("openpbs", "down_host", "node04", "not_started", "Insufficient amount of resource: host"),
        ("openpbs", "running", None, "not_finished", "Job run at"),
    ],
)
def test_a_late_job_is_explained_and_cancelled(pbs, scheduler, capture, node, outcome, words):
    actions = Actions(pbs, scheduler).serve(None, capture)
    job = actions.job(nodes=[node] if node else [])
    assert (job["outcome"], job["behind_others"]) == (outcome, False)
    assert words in job["reason"]
    assert actions.calls("qdel") == [f"qdel {job['id']}"]


@BOTH
def test_a_job_that_cannot_be_cancelled_is_named(pbs, scheduler):
    result = Actions(pbs, scheduler).serve("qsub_sleep", "running", qdel="qdel_other_user").run()
    assert re.search(r"Test jobs named canary\w+ may be left.*Unauthorized", result["msg"])


def test_torque_without_finished_jobs_proves_nothing(pbs):
    job = Actions(pbs, "torque").serve("qsub_not_kept", "not_kept").job()
    assert job["outcome"] == "unknown"
    assert "keep_completed" in job["advice"]


@pytest.mark.parametrize(("capture", "outcome"), [("qsub_block_ok", "success"), ("qsub_block_exit3", "failed")])
def test_openpbs_without_history_blocks(pbs, capture, outcome):
    actions = Actions(pbs, "openpbs", history=False).serve(capture, "qstat_f_gone")
    assert actions.job()["outcome"] == outcome
    assert "-W block=true" in actions.calls("qsub")[0]


@BOTH
def test_a_submission_that_hangs_is_cancelled_by_name(pbs, scheduler):
    actions = Actions(pbs, scheduler).serve("qsub_sleep", "running")
    actions.write("qsub", "exec sleep 60")
    actions.write("qselect", "echo 7.head01")
    jobs = actions.run(nodes=["node[01-02]"], timeout=2)["jobs"]
    assert [job["outcome"] for job in jobs] == ["unknown", "unknown"]
    (submission,) = actions.calls("qsub")
    assert actions.calls("qselect") == [f"qselect -N {submission.split()[2]}"]
    assert actions.calls("qdel") == ["qdel 7.head01"]


@BOTH
def test_the_command_stays_text_until_the_job_runs(pbs, scheduler, tmp_path):
    actions = Actions(pbs, scheduler).serve("qsub_host")
    actions.job(command=f'#PBS -h\necho "it\'s $((1 + 1))" > {tmp_path}/ran')
    assert not (tmp_path / "ran").exists()
    assert (actions.folder / "script").read_text().splitlines()[1].startswith("exec ")
    subprocess.run(["sh", actions.folder / "script"], check=True)
    assert (tmp_path / "ran").read_text() == "it's 2\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"queues": ["workk"]}, "Did you mean 'workq'?"),
        ({"nodes": ["node01", "nod02"]}, "Did you mean 'node02'?"),
        ({"nodes": ["-x;id"]}, "Unknown node"),
        ({"nodes": ["n[1-20001]"]}, "the limit is 20000"),
        ({"account": "-h"}, "`account`"),
        ({"account": "a\nb"}, "`account`"),
        ({"command": " "}, "`command`"),
        ({"wait_timeout": 0}, "`wait_timeout`"),
    ],
)
def test_a_mistake_submits_nothing(pbs, options, words):
    actions = Actions(pbs, "openpbs").serve("qsub_host")
    result = actions.run(**options)
    assert result["failed"]
    assert words in result["msg"]
    assert "jobs" not in result
    assert not (actions.folder / "script").exists()


@BOTH
def test_check_mode_submits_nothing(pbs, scheduler):
    actions = Actions(pbs, scheduler).serve("qsub_host")
    result = actions.run(check_mode=True)
    assert (result["failed"], result["changed"], result["jobs"]) == (False, False, [])
    assert actions.calls("qsub") == []


@BOTH
def test_a_dead_server_is_an_error_with_its_kind(pbs, scheduler):
    result = run_module("canary_job", bin_path=[str(pbs.live(scheduler, "server-dead").folder)])
    assert (result["failed"], result["kind"], "jobs" in result) == (True, "unreachable", False)
