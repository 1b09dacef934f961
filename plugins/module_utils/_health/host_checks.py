# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Checks of what only a host itself can see. A message holds no figure of one host, so that many hosts can share it."""

import shlex
from typing import Callable, Iterable, Iterator, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check
from ansible_collections.hpc.scheduler.plugins.module_utils._model import policy, records, snapshot, wording

_DAEMON_STATES = {"dead": "is not running", "hung": "runs but does not answer"}
_FOLDER_STATES = {
    "full": ("is full", "See it with `df -h {}`, and free some space."),
    "out_of_inodes": ("has no inodes left", "See it with `df -i {}`, and remove files that are no longer needed."),
    "read_only": ("is read-only", "Look for disk errors with `dmesg`, then make it writable again."),
    "hung": ("does not answer", "Check its file server and the network to it."),
    "broken": ("gives an error", "Look for disk errors with `dmesg`, or mount it again."),
}
_MOUNT_STATES = {
    "not_mounted": ("is not mounted", "Run `mount {}`. If it is only a folder within a mount, expect that mount."),
    "hung": _FOLDER_STATES["hung"],
    "broken": ("gives an error", "Unmount it and mount it again."),
}

_Judge = Callable[[check.Evidence, snapshot.HostSection], Iterable[check.Finding]]


def _daemon(evidence: check.Evidence, host: snapshot.HostSection) -> Iterator[check.Finding]:
    for daemon in host["daemons"]:
        if daemon["state"] != "up":
            name = daemon["name"] + (f" of {daemon['node']}" if len(host["daemons"]) > 1 else "")
            advice = (
                f"Read the log of {daemon['name']} there, then restart it{evidence.with_command('restart_daemon')}."
            )
            yield check.Finding("critical", f"{name} {_DAEMON_STATES[daemon['state']]}", advice, daemon["state"])


def _auth(evidence: check.Evidence, host: snapshot.HostSection) -> Iterator[check.Finding]:
    auth = host["auth"]
    if auth and auth["error"]:
        advice = f"Check that {auth['service']} runs there with the cluster's key, and that the host's clock is right."
        yield check.Finding("critical", f"credentials fail: {auth['error']}", advice, False)


def _clock(evidence: check.Evidence, host: snapshot.HostSection) -> Iterator[check.Finding]:
    clock = host["clock"]
    if clock:
        limited = evidence.defaulting(warning=clock["limit_s"] / 2, critical=clock["limit_s"])
        for finding in limited.grade(abs(clock["offset_s"]), "", "Start its time service, such as chronyd."):
            side = "ahead of" if clock["offset_s"] > 0 else "behind"
            yield finding._replace(
                message=f"the clock is at least {wording.duration(finding.threshold or 0)} {side} the scheduler's. "
                f"Credentials fail from {wording.duration(clock['limit_s'])}"
            )


def _hardware(evidence: check.Evidence, host: snapshot.HostSection) -> Iterator[check.Finding]:
    real = host["hardware"]
    if not real:
        return
    advice = "Repair the hardware, or correct the node's configuration."
    if real["missing_gpus"]:
        yield check.Finding(
            "critical",
            f"the GPU devices {wording.listed(real['missing_gpus'])} are missing",
            advice,
            len(real["missing_gpus"]),
        )
    node = None if real["overridden"] else evidence.get("node")
    if not node or not any(daemon["node"] == node["name"] for daemon in host["daemons"]):
        if real["missing_gpus"] is None:
            raise check.NotApplicable
        return
    cpus, memory = node["cpus"]["total"], node["memory_bytes"]
    if cpus and real["cpus"] and real["cpus"] < cpus:
        yield check.Finding(
            "critical", f"only {real['cpus']} of the {cpus} configured CPUs are there", advice, real["cpus"], cpus
        )
    if memory and real["memory_bytes"] and real["memory_bytes"] < memory * real["least_memory_share"]:
        yield check.Finding(
            "critical",
            f"there is less memory than the configured {memory >> 20} MiB",
            advice,
            real["memory_bytes"],
            memory,
        )


def _config(evidence: check.Evidence, host: snapshot.HostSection) -> Iterator[check.Finding]:
    if host["config_matches"] is False:
        advice = "Copy the file there from the scheduler's controller. If that one has changed, reconfigure it."
        yield check.Finding("warning", "the configuration file differs from the scheduler's own copy", advice, False)


def _disk(evidence: check.Evidence, host: snapshot.HostSection) -> Iterator[check.Finding]:
    for folder in host["folders"]:
        if folder["state"] != "ok":
            predicate, advice = _FOLDER_STATES[folder["state"]]
            status = "warning" if folder["purpose"] == "log" and folder["state"] != "hung" else "critical"
            message = f"the scheduler's {folder['purpose']} folder {folder['path']} {predicate}"
            yield check.Finding(status, message, advice.format(shlex.quote(folder["path"])), folder["state"])


def _mounts(evidence: check.Evidence, host: snapshot.HostSection) -> Iterator[check.Finding]:
    for mount in host["mounts"]:
        if mount["state"] in _MOUNT_STATES:
            predicate, advice = _MOUNT_STATES[str(mount["state"])]
            cause = f": {mount['error']}" if mount["state"] == "broken" else ""
            yield check.Finding(
                "critical",
                f"{mount['path']} {predicate}{cause}",
                advice.format(shlex.quote(mount["path"])),
                mount["state"],
                remedy="remount",
            )
    is_barred = "mounts" in host["skipped"]
    seen = {mount["path"] for mount in host["mounts"] if mount["state"] or is_barred}
    unseen = [path for path in (*evidence.expect.mounts, *(row["path"] for row in host["mounts"])) if path not in seen]
    if unseen:
        advice = "Gather the facts again on that host, and name the paths in `mounts` of hpc_facts."
        yield check.Finding("unknown", f"nothing was learned of {wording.listed(list(dict.fromkeys(unseen)))}", advice)


def _gpu(evidence: check.Evidence, host: snapshot.HostSection) -> Iterator[check.Finding]:
    """A driver that is missing breaks only a node on which the scheduler hands out GPUs."""
    node, real = evidence.facts.get("node"), host["hardware"]
    if host["gpu_driver_error"] and (node["gpus"]["total"] if node else real and real["missing_gpus"] is not None):
        message = f"nvidia-smi finds none of the node's GPUs: {host['gpu_driver_error']}"
        advice = "Load or install the driver, and read its complaints with `dmesg`."
        yield check.Finding("critical", message, advice, remedy="install")


def _finding_of(fault: snapshot.FaultFacts) -> check.Finding:
    message = f"{fault['part']} {fault['problem']}" + (f": {fault['evidence']}" if fault["evidence"] else "")
    return check.Finding(fault["status"], message, fault["advice"], fault["part"], remedy=fault["remedy"])


def on_host(evidence: check.Evidence, name: str, findings: Iterable[check.Finding]) -> List[check.Finding]:
    """The findings with the host's name in front, unless the policy waives that host."""
    node = evidence.facts.get("node")
    reason = node["reason"] if node and "old_reason" not in (node["conditions"] or ()) else None
    return [
        finding._replace(message=f"On {name}, {finding.message}", hostlist=name)
        for finding in findings
        if evidence.unwaived_nodes([records.NodeGroup(hostlist=name, size=1, reason=reason or finding.message)])
    ]


def _host_check(part: str, judge: Optional[_Judge] = None, limits: Optional[policy.Thresholds] = None) -> check.Check:
    """It names no section, since it is judged even when the controller is dead."""

    def judge_host(evidence: check.Evidence) -> List[check.Finding]:
        if "host" not in evidence.facts["gathered"] or not (evidence.facts["host"] or evidence.get("errors.host")):
            raise check.NotApplicable
        host = evidence.known(evidence.facts["host"], "host")
        findings = list(judge(evidence, host)) if judge else []
        told = {finding.remedy for finding in findings} & {"install"}
        findings += [
            _finding_of(row) for row in host["faults"] if row["check"] == f"host_{part}" and row["remedy"] not in told
        ]
        if not findings and part in host["skipped"]:
            raise check.NotApplicable
        return on_host(evidence, host["name"], findings)

    return check.Check(f"host_{part}", (), judge_host, limits or {})


HOST_CHECKS = (
    _host_check("daemon", _daemon),
    _host_check("auth", _auth),
    _host_check("clock", _clock, {"warning": 150, "critical": 300}),
    _host_check("hardware", _hardware),
    _host_check("config", _config),
    _host_check("disk", _disk),
    _host_check("mounts", _mounts),
    _host_check("gpu", _gpu),
    *map(_host_check, ("fabric", "kernel", "processes", "command")),
)
