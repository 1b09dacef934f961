"""Compare two recordings of one Slurm cluster: one taken through the commands, then one through pyslurm.

Everything must be equal, except what moves between the two and what docs/pyslurm.md lists as different.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import JOB_STATES
from harness.direct import run_module

Data = dict[str, Any]

#: The RPC tables count the questions themselves.
MOVING_STATISTICS = ("req_time", "server_thread_count", "schedule_cycle_per_minute", "rpc_total_time", "rpcs_by_")
_WAITS = ("oldest_queued_s", "oldest_eligible_s", "oldest_runnable_s", "oldest_fitting_s")
_ONLY_OLDER_API = ("parts_packed", "schedule_cycle_depth", "job_states_ts")
_READ_BY_CHECKS = (
    *("AccountingStorageType", "BOOT_TIME", "MaxDBDMsgs", "MaxJobCount"),
    *("PrivateData", "SchedulerParameters", "SchedulerType", "SlurmUser"),
)


def replayed(module: str, folder: Path, **options: Any) -> Data:
    result = run_module(module, replay=folder, **options)
    assert not result["failed"], result["msg"]
    return result


def steady(statistics: Data) -> Data:
    return {
        name: value
        for name, value in statistics.items()
        if name == "req_time_start" or not name.startswith(MOVING_STATISTICS)
    }


def _without(data: Any, *keys: str) -> Any:
    if isinstance(data, list):
        return [_without(item, *keys) for item in data]
    if isinstance(data, dict):
        return {key: _without(value, *keys) for key, value in data.items() if key not in keys}
    return data


def _is_24(folder: Path) -> bool:
    return str(json.loads((folder / "ping.jsonl").read_text().splitlines()[0])["pyslurm"]).startswith("24.")


def _both(module: str, cli: Path, pyslurm: Path, **options: Any) -> tuple[Data, Data]:
    return replayed(module, cli, **options), replayed(module, pyslurm, **options)


def _pairs(expected: Iterable[Data], found: Iterable[Data], key: str) -> list[tuple[Data, Data]]:
    pairs = list(zip(expected, found, strict=True))
    assert pairs
    assert [first[key] for first, _ in pairs] == [second[key] for _, second in pairs]
    return pairs


def _assert_same_record(expected: Data, found: Data, *moving: str) -> None:
    """pyslurm has fewer `native` keys, and tells no job's TRES, licences or the state of a dependency."""
    found = {**found, "native": _without(found["native"], "tres", "licenses", "dependency")}
    narrowed = {**expected, "native": {key: expected["native"][key] for key in found["native"]}}
    assert _without(found, *moving) == _without(narrowed, *moving)


def same_summary_and_verdict(cli: Path, pyslurm: Path) -> None:
    expected, found = _both("hpc_diag", cli, pyslurm, gather_subset=["all", "!usage"])
    assert found["errors"] == expected["errors"] == {}
    assert found["scheduler"] == {**expected["scheduler"], "backend": "pyslurm"}
    for facts in (expected, found):  # pyslurm tells neither the controller's time, the hash of slurm.conf nor limits
        for key in ("passed", "skipped"):
            facts["health"][key] = [
                check for check in facts["health"][key] if check not in ("host_clock", "host_config", "limit_zero")
            ]
    assert "a limit of 0" in found["warnings"].pop()
    ages = (*_WAITS, "oldest_exiting_s", "oldest_s", "since_last_end_s")
    for section in ("nodes", "queues", "jobs", "reservations", "health", "msg", "warnings"):
        moving = (*ages, "load", "example", "settings")
        assert _without(found[section], *moving) == _without(expected[section], *moving), section
    since = [facts["collected_at"] - facts["jobs"]["oldest_queued_s"] for facts in (expected, found)]
    assert since[0] == since[1]


def same_statistics(cli: Path, pyslurm: Path) -> None:
    expected, found = (facts["diag"] for facts in _both("hpc_diag", cli, pyslurm, gather_subset=["diag"], max_items=0))
    assert found.keys() == expected.keys()
    untold = dict.fromkeys(() if _is_24(pyslurm) else _ONLY_OLDER_API)
    assert steady(found) == {**steady(expected), **untold}
    for table, key in (("rpcs_by_type", "message_type"), ("rpcs_by_user", "user")):
        later = {row[key]: row for row in found[table]}
        for row in expected[table]:
            assert later[row[key]]["total_time"] >= row["total_time"]
            assert later[row[key]]["count"] > row["count"] or later[row[key]] == row


def same_settings(cli: Path, pyslurm: Path) -> None:
    expected, found = (facts["config"] for facts in _both("hpc_diag", cli, pyslurm, gather_subset=["config"]))
    assert all(found[name] for name in _READ_BY_CHECKS)
    assert found == {name: expected[name] for name in found}


def same_nodes(cli: Path, pyslurm: Path) -> None:
    expected, found = _both("node_info", cli, pyslurm)
    for first, second in _pairs(expected["nodes"], found["nodes"], "name"):
        _assert_same_record(first, second, "load", "FreeMem")
        assert (first["load"] is None) == (second["load"] is None)


def same_queues(cli: Path, pyslurm: Path) -> None:
    expected, found = _both("queue_info", cli, pyslurm, instances=True)
    for first, second in _pairs(expected["queues"], found["queues"], "name"):
        _assert_same_record(first, second, "load", *_WAITS, "example")


def _rates(used: Data | None) -> Data | None:
    """A running job has used more by the second recording."""
    return used and {name: value and value / used["wallclock"] for name, value in used.items()}


def same_jobs(cli: Path, pyslurm: Path) -> None:
    expected, found = _both("job_info", cli, pyslurm, states=list(JOB_STATES))
    assert found["counts"] == expected["counts"]
    for first, second in _pairs(expected["jobs"], found["jobs"], "id"):
        if code := second["native"].pop("exit_code_mod_128"):
            assert code == first["exit_status"] % 128
            first["exit_status"] = None
        if _is_24(pyslurm) and first["state"] not in ("running", "suspended"):
            first["gpus"] = None
            if first["usage"] and first["usage"]["wallclock"]:
                del first["usage"]["gpu_seconds"]
        if first["state"] == "running":
            assert 0 <= second["usage"]["wallclock"] - first["usage"]["wallclock"] < 60
            first["usage"], second["usage"] = _rates(first["usage"]), _rates(second["usage"])
        _assert_same_record(first, second)


def same_running_usage(cli: Path, pyslurm: Path) -> None:
    expected, found = _both("usage_info", cli, pyslurm, source="running", group_by=["job", "user", "node"])
    for first, second in _pairs(expected["groups"], found["groups"], "job"):
        for group in (first, second):
            group.update(raw=_rates(group["raw"]), scaled=_rates(group["scaled"]))
        assert second == first


def same_finished_usage(cli: Path, pyslurm: Path) -> None:
    """The cluster has one job that was requeued, the only one in the partition `long`."""
    by = ["job", "user", "account", "queue", "node"]
    expected, found = _both("usage_info", cli, pyslurm, source="finished", start_time="1h", group_by=by)
    (warning,) = found["warnings"]
    assert ("can't tell which were requeued" if _is_24(pyslurm) else "1 of these were requeued") in warning
    for first, second in _pairs(expected["groups"], found["groups"], "job"):
        if first["queue"] == "long":
            assert second["raw"]["wallclock"] < first["raw"]["wallclock"]
            continue
        for side in ("raw", "scaled"):
            untold = ["gpu_seconds", *["billing"] * (side == "scaled")] if _is_24(pyslurm) else []
            untold = untold if first[side]["wallclock"] else []
            untold += ["maxvmem"] * (first[side]["maxvmem"] == 0)
            first[side].update(dict.fromkeys(untold), cpu=pytest.approx(first[side]["cpu"], abs=1))
            first["missing"][side].update(dict.fromkeys(untold, 1))
        # pyslurm tells CPU time in whole seconds, and no memory that is summed over a step's tasks.
        held = first["raw"]["slot_seconds"]
        efficiency = pytest.approx(first["cpu_efficiency"], abs=1 / held) if second["raw"]["cpu"] and held else None
        first.update(cpu_efficiency=efficiency, memory_efficiency=None)
        assert second == first


COMPARISONS = (
    same_summary_and_verdict,
    same_statistics,
    same_settings,
    same_nodes,
    same_queues,
    same_jobs,
    same_running_usage,
    same_finished_usage,
)
