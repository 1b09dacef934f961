"""A pool with jobs in every state, on every kind of slot."""

import time

from .htcondor import DOMAIN, HtcondorLab


def _on(node: str) -> str:
    return f'requirements = TARGET.Machine == "{node}.{DOMAIN}"'


def make_mixed(lab: HtcondorLab) -> None:
    """The numbers 1 and 2 are on both schedds."""
    lab.reconfigure("MATLAB_LIMIT = 1")
    lab.submit("exits", _on("g1"), command="exit 3")
    lab.submit("segfaults", _on("g1"), host="sub2", command="kill -SEGV $$")
    lab.submit("whole", _on("n1"), "request_cpus = 8", "environment = SECRET=hunter2")
    lab.submit("on_gpus", "request_gpus = 2", "accounting_group = physics", user="bob", host="sub2")
    lab.submit("static", _on("n2"))
    lab.submit("paused", _on("n2"))
    lab.submit("licence", _on("n2"), "concurrency_limits = matlab")
    lab.submit("slow", _on("g1"), "allowed_job_duration = 1")
    lab.submit("no_program", _on("g1"), "executable = /nowhere")
    for name in ("whole", "on_gpus", "static", "paused", "licence"):
        lab.wait_for_job(name, 2)
    lab.submit("behind", _on("n1"), user="bob")
    lab.submit("huge", "request_cpus = 64")
    lab.submit("second_licence", "concurrency_limits = matlab")
    lab.submit("on_hold", "hold = true")
    lab.submit("later", f"deferral_time = {int(time.time()) + 86400}")
    lab.submit("factory", "hold = true", "max_materialize = 2", count=100)
    for name in ("removed", "forged"):
        lab.submit(name, "hold = true", user="bob")
    lab.about("removed", "condor_rm")
    forged = {
        "JobStatus": "42",
        "QDate": '"x"',
        "RequestCpus": 'real("INF")',
        "JobBatchName": r'"a\n}\n,\n{\n  \"ClusterId\": 99"',
        "RemoteHost": "[ a = [ b = 1 ] ]",
    }
    for name, value in forged.items():
        lab.run("condor_qedit", lab.jobs["forged"].partition(".")[0], name, value, user="bob")
    lab.about("paused", "condor_suspend")
    for name, status in (("paused", 7), ("no_program", 5), ("slow", 5)):
        lab.wait_for_job(name, status)
    lab.about("slow", "condor_rm")
    for name in ("exits", "segfaults", "removed", "slow"):
        lab.wait_for_end(name)
    claimed = ("condor_status", "-af", "Name", "-constraint", 'State == "Claimed"')
    lab.wait_for(lambda: len(lab.run(*claimed).split()) == 5, "the collector to know the slots")
    time.sleep(2)
