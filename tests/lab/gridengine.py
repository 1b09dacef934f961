"""A Grid Engine cell, where Debian's packages put it: a qmaster, and an execd on each node."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from xml.etree import ElementTree

from .cluster import Lab
from .sandbox import HEAD

SGE_ROOT = "/var/lib/gridengine"
LOAD_REPORT_S = 2

_GLOBAL_SETTINGS = {
    "min_uid": "0",
    "min_gid": "0",
    "mailer": "/bin/true",
    "load_report_time": f"00:00:{LOAD_REPORT_S:02}",
    "reporting_params": "accounting=true reporting=false flush_time=00:00:01 accounting_flush_time=00:00:00",
}
_SCHEDULER_SETTINGS = {
    "schedule_interval": "0:0:1",
    "schedd_job_info": "true",
    "job_load_adjustments": "NONE",
    "load_adjustment_decay_time": "0:0:0",
}
# The default load threshold would put queues in alarm whenever the test machine is busy.
_QUEUE_SETTINGS = {"slots": "4", "load_thresholds": "NONE", "pe_list": "NONE", "shell": "/bin/sh", "tmpdir": "/var/tmp"}


class GridEngineLab(Lab):
    """Daemons: qmaster and execd-NODE. The queue all.q has ten slots on each node."""

    scheduler = "gridengine"
    nodes = ("node1", "node2", "node3", "node4")
    client_package = "gridengine-client"
    locator = ("SGE_ROOT", SGE_ROOT)

    def __init__(self, suite: str = "bookworm") -> None:
        super().__init__(suite)

    def submit(self, name: str, *options: str, user: str = "alice", command: str = "sleep 86400") -> str:
        """Submit a shell command as a job and return its id."""
        fixed = ("-terse", "-b", "y", "-j", "y", "-o", "/dev/null", "-N", name)
        self.jobs[name] = self.run("qsub", *fixed, *options, command, user=user).strip().partition(".")[0]
        return self.jobs[name]

    def job_states(self) -> dict[str, set[str]]:
        """Return the state letters of each job's rows, by job name. Finished jobs have `z`."""
        states: dict[str, set[str]] = {}
        for row in ElementTree.fromstring(self.run("qstat", "-xml", "-u", "*", "-s", "az")).iter("job_list"):
            state = "z" if row.get("state") == "zombie" else row.findtext("state", "")
            states.setdefault(row.findtext("JB_name", ""), set()).add(state)
        return states

    def wait_for_job(self, name: str, state: str) -> None:
        self.wait_for(lambda: state in self.job_states().get(name, ()), f"{name} to be {state}")

    def queue_states(self) -> dict[str, str]:
        """Return the state letters of each queue instance; a healthy one has none."""
        listing = ElementTree.fromstring(self.run("qstat", "-xml", "-f", "-u", "nobody", "-s", "r"))
        return {row.findtext("name", ""): row.findtext("state", "") for row in listing.iter("Queue-List")}

    def load_object(self, option: str, attributes: Mapping[str, str], file_name: str = "object") -> None:
        """Hand attributes to a qconf option that reads a file, such as -Ap. -Aconf takes the host from its name."""
        file = f"/var/tmp/{file_name}"
        self.write(file, "".join(f"{key} {value}\n" for key, value in attributes.items()))
        self.run("qconf", option, file)

    def show_object(self, *options: str) -> dict[str, str]:
        """Return the attributes that a qconf option such as -ssconf shows."""
        lines = self.run("qconf", *options, env={"SGE_SINGLE_LINE": "1"}).splitlines()
        return dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))

    def configure(self, **settings: str) -> None:
        """Change the global configuration."""
        self.load_object("-Mconf", {**self.show_object("-sconf"), **settings}, "global")

    def configure_scheduler(self, **settings: str) -> None:
        self.load_object("-Msconf", {**self.show_object("-ssconf"), **settings})

    def add_queue(self, name: str, hosts: str, **settings: str) -> None:
        template = self.show_object("-sq")
        self.load_object("-Aq", {**template, **_QUEUE_SETTINGS, "qname": name, "hostlist": hosts, **settings})

    def add_host_group(self, name: str, hosts: str) -> None:
        self.load_object("-Ahgrp", {"group_name": name, "hostlist": hosts})

    def _start_scheduler(self) -> None:
        self.write(f"{SGE_ROOT}/default/common/act_qmaster", f"{HEAD}\n")
        # SGE_ND keeps a daemon in the foreground.
        self._add_daemon("qmaster", ["env", "SGE_ND=1", "sge_qmaster"], lambda: self.run("qconf", "-sss")).start()
        self.configure(**_GLOBAL_SETTINGS)
        self.configure_scheduler(**_SCHEDULER_SETTINGS)
        self.run("qconf", "-ah", ",".join(self.nodes))
        self.run("qconf", "-as", ",".join(self.hosts))
        self.add_host_group("@allhosts", " ".join(self.nodes))
        # An execd removes a job's folder when its own tasks end, so the nodes of a parallel job can't share one.
        self.run("install", "-d", "-m", "1777", *(f"/var/tmp/of-{node}" for node in self.nodes))
        folders = ",".join(f"[{node}=/var/tmp/of-{node}]" for node in self.nodes)
        self.add_queue("all.q", "@allhosts", slots="10", tmpdir=f"/var/tmp,{folders}")
        for number, node in enumerate(self.nodes):
            # An execd knows a job's processes by a group id, and these nodes share one process table.
            self.load_object("-Aconf", {"gid_range": f"2{number}000-2{number}999"}, node)
            execd = ["env", "SGE_ND=1", "sge_execd"]
            self._add_daemon(f"execd-{node}", execd, partial(self._reports_load, node), node).launch()
        for node in self.nodes:
            self.daemons[f"execd-{node}"].wait_until_ready()

    def _reports_load(self, node: str) -> bool:
        self.run("qping", "-info", node, "6445", "execd", "1")
        return "load_avg=" in self.show_object("-se", node)["load_values"]
