"""Compare what the commands and slurmrestd say of one cluster. What may differ is what docs/slurmrestd.md lists."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import JOB_STATES

Data = dict[str, Any]
#: Runs a module with these options through the commands, then through slurmrestd.
Both = Callable[..., tuple[Data, Data]]

HOST_CHECKS = {
    f"host_{part}" for part in ("daemon", "auth", "clock", "hardware", "config", "disk", "mounts", "processes")
}
NEED_SETTINGS = {
    *("scheduling", "job_limit", "slurm_dbd_queue", "slurm_main_cycle"),
    *("slurm_backfill_stalled", "slurm_backfill_limits", "slurm_rpc_user"),
}
_AGES = (
    *("oldest_queued_s", "oldest_eligible_s", "oldest_runnable_s", "oldest_fitting_s"),
    *("oldest_s", "since_last_end_s", "oldest_exiting_s"),
)
_STEADY_STATISTICS = ("req_time_start", "gettimeofday_latency", "dbd_reachable", "bf_backfilled_jobs")
_COUNTERS = ("req_time", "schedule_cycle_counter", "bf_cycle_counter", "rpc_total_time")
_ONLY_ON_THE_CONTROLLER = ("gettimeofday_latency_now", "controller_cpus")
_NOT_IN_40 = {
    *("pending_rpcs", "pending_rpcs_count", "pending_rpc_hosts", "pending_rpc_hosts_count"),
    *("schedule_cycle_sum", "schedule_cycle_depth", "bf_cycle_max", "bf_table_size_mean"),
}
_SPELLED_OTHERWISE = {
    *("CpuFreqGovernors", "EnforcePartLimits", "JobAcctGatherFrequency", "PreemptMode", "PreemptExemptTime"),
    *("PriorityFlags", "PropagatePrioProcess", "ReturnToService", "SuspendTime"),
}


def without(data: Any, *keys: str) -> Any:
    if isinstance(data, list):
        return [without(item, *keys) for item in data]
    if isinstance(data, dict):
        return {key: without(value, *keys) for key, value in data.items() if key not in keys}
    return data


def _rates(used: Data | None) -> Data | None:
    """A running job has used more by the second question."""
    return used and {name: value and value / used["wallclock"] for name, value in used.items()}


def same_snapshot_and_verdict(both: Both) -> None:
    # Only a command on the controller's host can time its clock again, after a busy start.
    policy = {"skip": ["slurm_clock_latency"]}
    expected, found = both("hpc_diag", gather_subset=["all"], max_items=0, policy=policy)
    has_settings = found["config"] is not None
    assert found["errors"] == expected["errors"] == {}
    assert set(expected["gathered"]) - set(found["gathered"]) == {"host", *["config"] * (not has_settings)}
    untold = () if has_settings else ("scheduling",)
    assert found["scheduler"] == {**expected["scheduler"], "backend": "rest", **dict.fromkeys(untold)}
    moving = (*_AGES, "load", "settings", *(() if has_settings else ("default", "limit")))
    for section in ("nodes", "queues", "jobs", "reservations", "licenses", "msg"):
        assert without(found[section], *moving) == without(expected[section], *moving), section
    since = [facts["collected_at"] - facts["jobs"]["oldest_queued_s"] for facts in (expected, found)]
    assert since[0] == since[1]
    assert without(found["usage"], "raw", "scaled") == without(expected["usage"], "raw", "scaled")
    lost = HOST_CHECKS | (set() if has_settings else NEED_SETTINGS)
    health = expected["health"]
    assert {**found["health"], "skipped": set(found["health"]["skipped"])} == {
        **health,
        "passed": [check for check in health["passed"] if check not in lost],
        "skipped": {*health["skipped"], *lost},
    }
    _same_statistics(expected["diag"], found["diag"], has_settings)
    if has_settings:
        shared = (set(expected["config"]) & set(found["config"])) - _SPELLED_OTHERWISE - {"NEXT_JOB_ID"}
        assert len(shared) > 150 and [key for key in shared if found["config"][key] != expected["config"][key]] == []


def _same_statistics(expected: Data, found: Data, is_newest: bool) -> None:
    assert found.keys() == expected.keys()
    for name in (*_STEADY_STATISTICS, *(f"jobs_{what}" for what in ("submitted", "started", "completed", "canceled"))):
        assert found[name] == expected[name] is not None, name
    for name in _COUNTERS:
        assert found[name] >= expected[name], name
    untold = {name for name in found if found[name] is None and expected[name] is not None}
    may_lack = {"parts_packed"} if is_newest else _NOT_IN_40 if found["pending_rpcs"] is None else set()
    assert untold <= {*_ONLY_ON_THE_CONTROLLER, *may_lack}
    later = {row["message_type"]: row["count"] for row in found["rpcs_by_type"]}
    assert all(later[row["message_type"]] >= row["count"] for row in expected["rpcs_by_type"])


def same_nodes(both: Both) -> None:
    expected, found = both("node_info")
    assert found["nodes"] and without(found, "load", "FreeMem") == without(expected, "load", "FreeMem")


def same_queues(both: Both) -> None:
    expected, found = (result["queues"] for result in both("queue_info", instances=True))
    for first, second in zip(expected, found, strict=True):
        first["native"] = {key: first["native"][key] for key in second["native"]}
        first["default"] = first["default"] if "Default" in second["native"] else None
    assert found and without(found, "load", *_AGES) == without(expected, "load", *_AGES)


def same_jobs(both: Both, **options: Any) -> None:
    expected, found = both("job_info", states=list(JOB_STATES), **options)
    for job in (*expected["jobs"], *found["jobs"]):
        job["usage"] = _rates(job["usage"]) if job["state"] == "running" else job["usage"]
    assert found["jobs"] and without(found, "expected_start_at") == without(expected, "expected_start_at")


def same_usage(both: Both) -> None:
    by = ["job", "user", "account", "queue", "node"]
    expected, found = (result["groups"] for result in both("usage_info", source="running", group_by=by))
    for group in (*expected, *found):
        group.update(raw=_rates(group["raw"]), scaled=_rates(group["scaled"]))
    assert found and found == expected
    expected, found = both("usage_info", start_time="50m", group_by=by)
    if expected["total"]["max_wait_s"] is None:  # the recording of the commands lacks sacct's column Eligible
        expected, found = without([expected, found], "mean_wait_s", "max_wait_s")
    assert found["groups"] and (found["groups"], found["total"]) == (expected["groups"], expected["total"])


def same_limits_and_shares(both: Both) -> None:
    """Accounting has the limits, but not their use, and so no row for each user either."""
    expected, found = both("hpc_diag", gather_subset=["limits", "shares"], max_items=0)
    rows = [
        {tuple(without(row, "used", "holder", "account").values()) for row in each["limits"]}
        for each in (expected, found)
    ]
    assert rows[1] and rows[1] == rows[0] and {row["used"] for row in found["limits"]} == {None}
    assert found["shares"] and found["shares"] == expected["shares"]


COMPARISONS = (same_snapshot_and_verdict, same_nodes, same_queues, same_jobs, same_usage, same_limits_and_shares)
