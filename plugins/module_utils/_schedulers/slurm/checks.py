"""Slurm's own health checks. Their limits come from the cluster's configuration where it has one."""

import re
from typing import Iterable, Iterator, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import (
    Case,
    Check,
    Finding,
    NotApplicable,
    Unknown,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import duration, listed, named_groups, plural
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats.scontrol import parameter
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping.nodes import is_own

_BOTH = ("warning", "critical")
_BACKFILL_PARAMETERS = {"state_changed": "bf_continue"}
_IRREGULAR_RELEASES = ((17, 2), (17, 11), (18, 8), (19, 5), (20, 2), (20, 11), (21, 8), (22, 5), (23, 2), (23, 11))


def _server_threads(case: Case) -> Iterable[Finding]:
    threads = case.need("diag.server_thread_count")
    limit = parameter(case.get("config", {}), "max_rpc_cnt")
    deferred = f"; from max_rpc_cnt={limit} on it defers scheduling" if limit else ""
    return (case.defaulting(warning=limit) if limit else case).grade(
        threads,
        f"slurmctld is serving {plural(threads, 'request')} at once{deferred}",
        "Find the busiest client in diag.rpcs_by_user and slow it down; rl_enable limits each user's rate.",
    )


def _agent_queue(case: Case) -> Iterable[Finding]:
    size = case.need("diag.agent_queue_size")
    hosts = list(dict.fromkeys(row["hostlist"] for row in case.get("diag.pending_rpc_hosts", ())))
    return case.grade(
        size,
        f"{plural(size, 'message')} from slurmctld await delivery" + (f" to {listed(hosts)}" if hosts else ""),
        "Check the network and slurmd on the nodes that don't answer.",
    )


def _require_dbd(case: Case) -> None:
    if "slurmdbd" not in str(case.get("config.AccountingStorageType")):
        raise NotApplicable


def _dbd_queue(case: Case) -> Iterable[Finding]:
    _require_dbd(case)
    size, limit = case.need("diag.dbd_agent_queue_size"), case.need("config.MaxDBDMsgs")
    if not isinstance(limit, int) or limit <= 0:
        raise Unknown("MaxDBDMsgs is not a positive number.")
    return case.grade(
        size / limit,
        f"{plural(size, 'accounting record')} await slurmdbd; past MaxDBDMsgs={limit} they are lost",
        "Restore slurmdbd and its database before the queue is full.",
    )


def _dbd_reachable(case: Case) -> Iterator[Finding]:
    _require_dbd(case)
    if not case.need("diag.dbd_reachable"):
        yield Finding(
            "warning",
            f"slurmdbd is unreachable: {case.get('diag.dbd_error')}",
            "Restore slurmdbd and its database. Jobs still run, and slurmctld queues their records for a while.",
            False,
        )


def _backup_controller(case: Case) -> Iterator[Finding]:
    controllers = case.get("scheduler.controllers", ())
    down = [controller["host"] for controller in controllers if not controller["up"]]
    if len(controllers) < 2:
        raise NotApplicable
    if down:
        yield Finding(
            "warning",
            f"slurmctld is down on {listed(down)}: {len(controllers) - len(down)} of {len(controllers)} remain",
            "Start it again, so that the cluster survives the next failure.",
            len(down),
            1,
        )


def _main_cycle(case: Case) -> Iterable[Finding]:
    if case.need("diag.schedule_cycle_counter") < max(case.limits["min_cycles"], 1):
        raise NotApplicable
    mean_s = case.need("diag.schedule_cycle_mean") / 1e6
    limit_s = parameter(case.need("config"), "max_sched_time") or 2
    return case.grade(
        mean_s / limit_s,
        f"A scheduling cycle takes {mean_s:.2f} s on average, and max_sched_time cuts it off at {limit_s} s",
        "slurmctld answers nobody meanwhile. Lower default_queue_depth or partition_job_depth, or set defer.",
    )


def _require_backfill(case: Case) -> int:
    interval = parameter(case.need("config"), "bf_interval")
    if case.get("config.SchedulerType") != "sched/backfill" or interval == -1:
        raise NotApplicable
    return interval or 30


def _backfill_stalled(case: Case) -> Iterable[Finding]:
    cycle_s = max(_require_backfill(case), parameter(case.need("config"), "bf_max_time") or 0)
    quiet_s = case.need("diag.req_time") - max(case.get("diag.bf_when_last_cycle", 0), case.need("diag.req_time_start"))
    waits = [queue["oldest_runnable_s"] or 0 for queue in case.need("queues").values() if queue["scheduling"]]
    if not any(waits):
        return []
    return case.defaulting(warning=max(case.defaults["warning"], 10 * cycle_s)).grade(
        min(quiet_s, max(waits)),
        f"No backfill cycle has ended for {duration(quiet_s)}, though jobs are waiting",
        "Look in slurmctld's log; it skips backfill while it has more than max_rpc_cnt requests.",
    )


def _backfill_limits(case: Case) -> Iterable[Finding]:
    _require_backfill(case)
    exits = case.get("diag.bf_exit", {})  # Slurm counts them since 23.11
    cycles = sum(exits.values())
    cut = {name: count for name, count in exits.items() if name != "end_job_queue"}
    if cycles < max(case.limits["min_cycles"], 1) or not cut:
        raise NotApplicable
    worst = max(cut, key=lambda name: cut[name])
    name = _BACKFILL_PARAMETERS.get(worst, worst)
    return case.grade(
        sum(cut.values()) / cycles,
        f"{sum(cut.values())} of {cycles} backfill cycles ended before the queue did, most on {name}",
        f"{'Set' if worst in _BACKFILL_PARAMETERS else 'Raise'} {name} in SchedulerParameters, "
        "or jobs further back are never considered.",
    )


def _rpc_user(case: Case) -> Iterable[Finding]:
    own = ("root", str(case.get("config.SlurmUser")).partition("(")[0])
    top = next((row for row in case.need("diag.rpcs_by_user") if row["user"] not in own), None)
    if top is None:
        return []
    # These counters run since the daemon started, so a quiet cluster's largest user also adds up in time.
    used_s, up_s = top["total_time"] / 1e6, case.need("diag.req_time") - case.need("config.BOOT_TIME")
    if not used_s or used_s < max(case.limits["min_seconds"], case.limits["min_uptime_share"] * up_s):
        return []
    share = top["total_time"] / case.need("diag.rpc_total_time")
    return case.grade(
        share,
        f"{top['user']} accounts for {share:.0%} of the time that slurmctld spends on requests ({duration(used_s)})",
        "Ask them to poll less often, or set rl_enable in SlurmctldParameters.",
    )


def _clock_latency(case: Case) -> Iterable[Finding]:
    latency = case.need("diag.gettimeofday_latency")
    return case.grade(
        min(latency, case.get("diag.gettimeofday_latency_now", latency)),
        f"1000 calls of gettimeofday took {latency} microseconds when slurmctld started",
        "Give the controller's host a clock source that the vDSO can read, such as tsc, then restart slurmctld.",
    )


def _launch_failures(case: Case) -> Iterable[Finding]:
    held, failed = case.need("jobs.problems.launch_failed"), case.need("diag.jobs_failed")
    parts = [f"{plural(held['count'], 'job')} held after a failed launch ({listed(held['ids'])})"] * bool(held["count"])
    parts += [f"{plural(failed, 'job')} failed in slurmd since the counters were reset"] * bool(failed)
    advice = "Read slurmd's log on their nodes, check the prolog, then `scontrol release` the jobs."
    return case.grade(held["count"] + failed, "; ".join(parts), advice) if parts else []


def _self_drained(case: Case) -> Iterable[Finding]:
    listed_groups = case.need("nodes.unavailable")
    groups = case.unwaived_nodes(group for group in listed_groups if is_own(group["reason"]))
    count = sum(group["count"] for group in groups)
    # Such groups come first, so a cut hides one only if the last that is listed is one too.
    cut = case.need("nodes.unavailable_count") > len(listed_groups)
    if not count and cut and all(is_own(group["reason"]) for group in listed_groups):
        raise Unknown("nodes.unavailable is cut short. Gather with a larger `max_items`.")
    advice = "No admin did this. Read slurmd's log there, mend the cause, then resume the node."
    message = f"Slurm itself took {plural(count, 'node')} out of service: {named_groups(groups)}"
    return case.grade(count, message, advice) if count else []


def _release(version: str) -> Optional[int]:
    """Counts major releases. Since 23.11 there is one each May and November."""
    match = re.match(r"([0-9]{2})\.([0-9]{2})", version)
    if not match:
        return None
    year, month = int(match.group(1)), int(match.group(2))
    irregular = sum(release <= (year, month) for release in _IRREGULAR_RELEASES)
    return irregular + (2 * (year - 24) + 1 + (month > 5) if year >= 24 else 0)


def _version_skew(case: Case) -> Iterator[Finding]:
    version, rows = case.need("scheduler.version"), case.need("nodes.versions")
    own = _release(version)
    if not rows:  # no slurmd has registered
        raise NotApplicable
    for row in rows:
        theirs = _release(row["version"])
        if own is None or theirs is None:
            raise Unknown(f"The versions {version} and {row['version']} can't be compared.")
        window = 3 if version >= "24.11" else 2
        for group in case.unwaived_nodes([{**row, "reason": f"slurmd {row['version']}"}] if theirs != own else []):
            supported = 0 < own - theirs <= window
            yield Finding(
                "warning" if supported else "critical",
                f"slurmctld {version} serves {named_groups([group])}"
                + ("" if supported else ", which it does not support"),
                "Upgrade in the order slurmdbd, slurmctld, slurmd, and finish with every node on one release.",
                own - theirs,
                window,
            )
    if case.need("nodes.versions_count") > len(rows):
        raise Unknown("nodes.versions is cut short. Gather with a larger `max_items`.")


CHECKS = (
    Check("slurm_server_threads", ("diag",), _server_threads, {"warning": 150, "critical": 240}),
    Check("slurm_agent_queue", ("diag",), _agent_queue, {"warning": 200, "critical": 2000}),
    Check("slurm_dbd_queue", ("diag", "config"), _dbd_queue, {"warning": 0.1, "critical": 0.5}, _BOTH),
    Check("slurm_dbd_reachable", ("diag", "config"), _dbd_reachable),
    Check("slurm_backup_controller", ("scheduler",), _backup_controller),
    Check("slurm_main_cycle", ("diag", "config"), _main_cycle, {"warning": 0.75, "critical": None, "min_cycles": 20}),
    Check(
        "slurm_backfill_stalled",
        ("diag", "config", "queues", "jobs"),
        _backfill_stalled,
        {"warning": 1800, "critical": None},
    ),
    Check(
        "slurm_backfill_limits",
        ("diag", "config"),
        _backfill_limits,
        {"warning": 0.5, "critical": None, "min_cycles": 20},
        _BOTH,
    ),
    Check(
        "slurm_rpc_user",
        ("diag", "config"),
        _rpc_user,
        {"warning": 0.5, "critical": None, "min_seconds": 60, "min_uptime_share": 0.05},
        (*_BOTH, "min_uptime_share"),
    ),
    Check("slurm_clock_latency", ("diag",), _clock_latency, {"warning": 201, "critical": None}),
    Check("slurm_launch_failures", ("diag", "jobs"), _launch_failures, {"warning": 1, "critical": None}),
    Check("slurm_self_drained", ("nodes",), _self_drained, {"warning": 1, "critical": None}),
    Check("slurm_version_skew", ("nodes",), _version_skew),
)
