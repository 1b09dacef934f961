# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Slurm's own health checks. Their limits come from the cluster's configuration where it has one."""

import re
from typing import Iterable, Iterator, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import versions
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import scontrol
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import nodes as node_mapping

_LACKS_NODES = re.compile(r"Nodes required for job|ReqNodeNotAvail|NodeDown")
_OLD_POOL = 256
_OWN_REQUESTS = 8
_WRAP_US = 2**32
_BOTH = ("warning", "critical")
_BACKFILL_PARAMETERS = {"state_changed": "bf_continue"}


def _pool_size(evidence: check.Evidence) -> Optional[int]:
    """Since 24.11 a fixed number of threads serves requests. None before, or where it can't be told."""
    release = str(evidence.scheduler["version"] or "")[:5]
    if release < "24.11":
        return None
    chosen = scontrol.parameter(evidence.get("config", {}), "conmgr_threads", "SlurmctldParameters")
    cpus = evidence.get("diag.controller_cpus")
    if chosen or release == "24.11":
        return chosen or 64
    return (cpus and 2 * cpus) if release == "25.05" else min(32, 2 * (cpus or 16))


def _server_threads(evidence: check.Evidence) -> Iterable[check.Finding]:
    threads, settings = evidence.need("diag.server_thread_count"), evidence.get("config", {})
    limit, pool = (
        scontrol.parameter(settings, "max_rpc_cnt") or scontrol.parameter(settings, "max_rpc_count"),
        _pool_size(evidence),
    )
    message = f"slurmctld is serving {wording.plural(threads, 'request')} at once"
    limits = {"warning": limit} if limit else {}
    if pool and pool < _OLD_POOL:
        # The same shares as of the old limit, but above what one snapshot of ours asks for at once.
        warning, critical = (-(-pool * int(evidence.defaults[level] or 0) // _OLD_POOL) for level in _BOTH)
        warning = limit if limit and limit <= pool else max(warning, _OWN_REQUESTS)
        limits = {"warning": warning, "critical": max(critical, warning, _OWN_REQUESTS + 4)}
        message += f", and has {pool} threads for that"
    message += f"; from max_rpc_cnt={limit} on it defers scheduling" if limit else ""
    advice = "Find the busiest user with `sdiag`, and slow them down; rl_enable limits each user's rate."
    return evidence.defaulting(**limits).grade(threads, message, advice)


def _agent_queue(evidence: check.Evidence) -> Iterable[check.Finding]:
    size = evidence.need("diag.agent_queue_size")
    hosts = list(dict.fromkeys(row["hostlist"] for row in evidence.get("diag.pending_rpc_hosts", ())))
    return evidence.grade(
        size,
        f"{wording.plural(size, 'message')} from slurmctld wait to be sent"
        + (f" to {wording.listed(hosts)}" if hosts else ""),
        "List the nodes that don't answer with `sinfo --dead`, and check their network and slurmd.",
    )


def _require_dbd(evidence: check.Evidence) -> None:
    if "slurmdbd" not in str(evidence.need("config").get("AccountingStorageType")):
        raise check.NotApplicable


def _dbd_queue(evidence: check.Evidence) -> Iterable[check.Finding]:
    _require_dbd(evidence)
    size, limit = evidence.need("diag.dbd_agent_queue_size"), evidence.need("config.MaxDBDMsgs")
    if not isinstance(limit, int) or limit <= 0:
        raise check.Unknown("MaxDBDMsgs is not a positive number.")
    return evidence.grade(
        size / limit,
        f"{wording.plural(size, 'accounting record')} wait for slurmdbd, and past MaxDBDMsgs={limit} they are lost",
        "Check slurmdbd and its database with `systemctl status slurmdbd`, before the queue is full.",
    )


def _dbd_reachable(evidence: check.Evidence) -> Iterator[check.Finding]:
    """It needs `config`, except through slurmrestd, which says itself whether there is a slurmdbd to ask."""
    host, is_rest = "its host", evidence.scheduler["backend"] == "rest"
    if is_rest and evidence.get("diag.dbd_reachable") is None:
        if evidence.get("diag.dbd_error"):
            raise check.Unknown(evidence.get("diag.dbd_error"))
        raise check.NotApplicable  # slurmrestd may be set up without accounting's paths
    if "config" in evidence.facts["gathered"]:
        _require_dbd(evidence)
        host = evidence.get("config.AccountingStorageHost", host)
    elif not is_rest:
        raise check.LeftOut
    if not evidence.need("diag.dbd_reachable"):
        yield check.Finding(
            "warning",
            f"slurmdbd is unreachable: {evidence.get('diag.dbd_error')}",
            f"Run `systemctl status slurmdbd` on {host}. "
            "Jobs still run, and slurmctld queues their records for a while.",
            False,
        )


def _backup_controller(evidence: check.Evidence) -> Iterator[check.Finding]:
    controllers = evidence.scheduler["controllers"]
    down = [controller["host"] for controller in controllers if controller["up"] is False]
    if len(controllers) < 2:
        raise check.NotApplicable
    if down:
        yield check.Finding(
            "warning",
            f"slurmctld is down on {wording.listed(down)}: {len(controllers) - len(down)} of {len(controllers)} remain",
            "Run `systemctl start slurmctld` there, so that the cluster survives the next failure.",
            len(down),
            1,
        )
    elif not all(controller["up"] for controller in controllers):
        raise check.Unknown(
            "slurmctld limits the rate of this user's requests, so a ping proves nothing. Use `become: true`."
        )


def _mean_cycle_us(evidence: check.Evidence) -> float:
    """Before 25.11 the sum of the cycles has 32 bits. Of the means that it allows, take that nearest the last cycle."""
    mean, cycles = evidence.need("diag.schedule_cycle_mean"), evidence.need("diag.schedule_cycle_counter")
    exits = evidence.get("diag.schedule_exit", {})
    seldom_cut_off = 2 * sum(exits.values()) >= cycles and 10 * exits.get("max_sched_time", 0) < sum(exits.values())
    if seldom_cut_off or str(evidence.scheduler["version"] or "") >= "25.11":
        return float(mean)
    highest = evidence.get("diag.schedule_cycle_max", 0)
    elapsed_us = 1e6 * (evidence.get("diag.req_time", 0) - evidence.get("diag.req_time_start", 0))
    if elapsed_us >= mean * cycles:
        highest = min(highest, elapsed_us / cycles)
    step = _WRAP_US / cycles
    wraps = min(round((evidence.get("diag.schedule_cycle_last", 0) - mean) / step), int((highest + 1 - mean) / step))
    return float(mean + max(0, wraps) * step)


def _main_cycle(evidence: check.Evidence) -> Iterable[check.Finding]:
    if evidence.need("diag.schedule_cycle_counter") < max(evidence.limit("min_cycles"), 1):
        raise check.NotApplicable
    mean_s, settings = _mean_cycle_us(evidence) / 1e6, evidence.need("config")
    most_s, chosen_s = (
        evidence.get("config.MessageTimeout", 10) // 2,
        scontrol.parameter(settings, "max_sched_time") or 0,
    )
    limit_s = chosen_s if 0 < chosen_s <= most_s else min(max(most_s, 1), 2)  # Slurm ignores any other value
    return evidence.grade(
        mean_s / limit_s,
        f"A scheduling cycle takes {mean_s:.2f} s on average, and max_sched_time cuts it off at {limit_s} s",
        "slurmctld answers nobody meanwhile. Lower default_queue_depth or partition_job_depth, or set defer.",
    )


def _require_backfill(evidence: check.Evidence) -> int:
    interval = scontrol.parameter(evidence.need("config"), "bf_interval")
    if evidence.get("config.SchedulerType") != "sched/backfill" or interval == -1:
        raise check.NotApplicable
    return interval or 30


def _backfill_stalled(evidence: check.Evidence) -> Iterable[check.Finding]:
    cycle_s = max(_require_backfill(evidence), scontrol.parameter(evidence.need("config"), "bf_max_time") or 0)
    quiet_s = evidence.need("diag.req_time") - max(
        evidence.get("diag.bf_when_last_cycle", 0), evidence.need("diag.req_time_start")
    )
    waits = [queue["oldest_runnable_s"] or 0 for queue in evidence.queues.values() if queue["scheduling"]]
    if not any(waits):
        return []
    return evidence.defaulting(warning=max(evidence.defaults["warning"] or 0, 10 * cycle_s)).grade(
        min(quiet_s, max(waits)),
        f"No backfill cycle has ended for {wording.duration(quiet_s)}, though jobs are waiting",
        "Look in slurmctld's log; it skips backfill while it has more than max_rpc_cnt requests.",
    )


def _backfill_limits(evidence: check.Evidence) -> Iterable[check.Finding]:
    _require_backfill(evidence)
    exits = evidence.get("diag.bf_exit", {})  # Slurm counts them since 23.11
    cycles = sum(exits.values())
    cut = {name: count for name, count in exits.items() if name != "end_job_queue"}
    if cycles < max(evidence.limit("min_cycles"), 1) or not cut:
        raise check.NotApplicable
    worst = max(cut, key=lambda name: cut[name])
    name = _BACKFILL_PARAMETERS.get(worst, worst)
    return evidence.grade(
        sum(cut.values()) / cycles,
        f"{sum(cut.values())} of {cycles} backfill cycles ended before the queue did, most on {name}",
        f"{'Set' if worst in _BACKFILL_PARAMETERS else 'Raise'} {name} in SchedulerParameters, "
        "or jobs further back are never considered.",
    )


def _rpc_user(evidence: check.Evidence) -> Iterable[check.Finding]:
    own = ("root", str(evidence.get("config.SlurmUser")).partition("(")[0])
    top = next((row for row in evidence.need("diag.rpcs_by_user") if row["user"] not in own), None)
    if top is None and evidence.get("diag.rpcs_by_user_count", 0) > len(evidence.need("diag.rpcs_by_user")):
        raise check.Unknown("diag.rpcs_by_user is cut short. Gather with a larger `max_items`.")
    if top is None:
        return []
    # These counters run since the daemon started, so a quiet cluster's largest user also adds up in time.
    used_s, up_s = top["total_time"] / 1e6, evidence.need("diag.req_time") - evidence.need("config.BOOT_TIME")
    if not used_s or used_s < max(evidence.limit("min_seconds"), evidence.limit("min_uptime_share") * up_s):
        return []
    share = top["total_time"] / evidence.need("diag.rpc_total_time")
    return evidence.grade(
        share,
        f"{top['user']} accounts for {share:.0%} of the time that slurmctld spends on requests "
        f"({wording.duration(used_s)})",
        "Ask them to poll less often, or set rl_enable in SlurmctldParameters.",
    )


def _clock_latency(evidence: check.Evidence) -> Iterable[check.Finding]:
    latency = evidence.need("diag.gettimeofday_latency")
    return evidence.grade(
        min(latency, evidence.get("diag.gettimeofday_latency_now", latency)),
        f"1000 calls of gettimeofday took {latency} microseconds when slurmctld started",
        "Give slurmctld's host a clock source that the vDSO can read, such as tsc, then restart slurmctld.",
    )


def _launch_failures(evidence: check.Evidence) -> Iterable[check.Finding]:
    held, failed = evidence.jobs["problems"]["launch_failed"], evidence.need("diag.jobs_failed")
    parts = [
        f"{wording.plural(held['count'], 'job')} held after a failed launch ({wording.some_of(held['ids'])})"
    ] * bool(held["count"])
    parts += [f"{wording.plural(failed, 'job')} failed in slurmd since the counters were reset"] * bool(failed)
    advice = "Read slurmd's log on their nodes, check the prolog, then release the jobs"
    advice += f"{evidence.with_command('release_jobs', held['ids'])}."
    return evidence.grade(held["count"] + failed, "; ".join(parts), advice) if parts else []


def _self_drained(evidence: check.Evidence) -> Iterable[check.Finding]:
    listed_groups = evidence.unavailable_nodes
    groups = evidence.unwaived_nodes(group for group in listed_groups if node_mapping.is_own(group.reason))
    count = sum(group.size for group in groups)
    # Such groups come first, so a cut hides one only if the last that is listed is one too.
    cut = evidence.nodes["unavailable_count"] > len(listed_groups)
    if not count and cut and all(node_mapping.is_own(group.reason) for group in listed_groups):
        raise check.Unknown("nodes.unavailable is cut short. Gather with a larger `max_items`.")
    advice = f"No admin did this, so read slurmd's log there. {evidence.advisor.return_nodes(groups, listed_groups)}"
    message = f"Slurm itself took {wording.plural(count, 'node')} out of service: {wording.named_groups(groups)}"
    return evidence.grade(count, message, advice) if count else []


def _hidden_nodes(evidence: check.Evidence) -> Iterator[check.Finding]:
    """Without accounting, a hidden cloud node that has failed looks asleep. Only the jobs that need it show that."""
    settings = evidence.need("config")
    if not versions.hides_nodes(settings) or "slurmdbd" in str(settings.get("AccountingStorageType")):
        raise check.NotApplicable
    for name, queue in evidence.queues.items():
        rows = [row for row in queue["pending_reasons"] or () if _LACKS_NODES.match(row["reason"])]
        if (
            rows
            and (queue["nodes_by_state"] or {}).get("powered_down")
            and evidence.unwaived_queue(name, rows[0]["reason"])
        ):
            yield check.Finding(
                "warning",
                f"Job {rows[0]['example']} finds no node in {name}, whose cloud nodes may have failed to boot",
                "Add `cloud` to PrivateData in slurm.conf to see those nodes, and look for ResumeTimeout in the log.",
                rows[0]["count"],
            )


def _version_skew(evidence: check.Evidence) -> Iterator[check.Finding]:
    version, rows = evidence.known(evidence.scheduler["version"], "scheduler.version"), evidence.nodes["versions"]
    own = versions.release_number(version)
    if not rows:  # no slurmd has registered
        raise check.NotApplicable
    for row in rows:
        theirs = versions.release_number(row["version"])
        if own is None or theirs is None:
            raise check.Unknown(f"The versions {version} and {row['version']} can't be compared.")
        window = 3 if version >= "24.11" else 2
        nodes = records.NodeGroup(hostlist=row["hostlist"], size=row["count"], reason=f"slurmd {row['version']}")
        for group in evidence.unwaived_nodes([nodes] if theirs != own else []):
            supported = 0 < own - theirs <= window
            yield check.Finding(
                "warning" if supported else "critical",
                f"slurmctld {version} serves {wording.named_groups([group])}"
                + ("" if supported else ", which it does not support"),
                "Upgrade in the order slurmdbd, slurmctld, slurmd, and finish with every node on one release.",
                own - theirs,
                window,
            )
    if evidence.nodes["versions_count"] > len(rows):
        raise check.Unknown("nodes.versions is cut short. Gather with a larger `max_items`.")


CHECKS = (
    check.Check("slurm_server_threads", ("diag",), _server_threads, {"warning": 150, "critical": 240}),
    check.Check("slurm_agent_queue", ("diag",), _agent_queue, {"warning": 200, "critical": 2000}),
    check.Check("slurm_dbd_queue", ("diag", "config"), _dbd_queue, {"warning": 0.1, "critical": 0.5}, _BOTH),
    check.Check("slurm_dbd_reachable", ("diag",), _dbd_reachable),
    check.Check("slurm_backup_controller", ("scheduler",), _backup_controller),
    check.Check(
        "slurm_main_cycle", ("diag", "config"), _main_cycle, {"warning": 0.75, "critical": None, "min_cycles": 20}
    ),
    check.Check(
        "slurm_backfill_stalled",
        ("diag", "config", "queues", "jobs"),
        _backfill_stalled,
        {"warning": 1800, "critical": None},
    ),
    check.Check(
        "slurm_backfill_limits",
        ("diag", "config"),
        _backfill_limits,
        {"warning": 0.5, "critical": None, "min_cycles": 20},
        _BOTH,
    ),
    check.Check(
        "slurm_rpc_user",
        ("diag", "config"),
        _rpc_user,
        {"warning": 0.5, "critical": None, "min_seconds": 60, "min_uptime_share": 0.05},
        (*_BOTH, "min_uptime_share"),
    ),
    check.Check("slurm_clock_latency", ("diag",), _clock_latency, {"warning": 201, "critical": None}),
    check.Check("slurm_launch_failures", ("diag", "jobs"), _launch_failures, {"warning": 1, "critical": None}),
    check.Check("slurm_self_drained", ("nodes",), _self_drained, {"warning": 1, "critical": None}),
    check.Check("slurm_hidden_nodes", ("config", "queues", "jobs"), _hidden_nodes),
    check.Check("slurm_version_skew", ("nodes",), _version_skew),
)
