"""What the modules return on the recordings. The samples in their documentation are taken from these results."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from harness.direct import CAPTURES, FAULTS, RECORDINGS, run_module

_POLICY = {
    "expect": {"mounts": ["/proc"]},
    "waivers": [
        {"check": "jobs_never_runnable", "expires": "2030-01-31", "comment": "The owners have been told"},
        {"queues": ["debug"], "expires": "2026-01-31"},
    ],
}
_ALL_STATES = ["queued", "held", "waiting", "running", "suspended", "exiting", "completed"]
_CALLS: dict[str, list[dict[str, Any]]] = {
    "hpc_diag": [{"gather_subset": ["all"]}, {"gather_subset": ["all"], "policy": _POLICY, "max_items": 2}],
    "hpc_facts": [{"hosts": ["n3"]}],
    "node_info": [{"states": ["drained", "draining", "down"]}, {}],
    "queue_info": [{"instances": True}],
    "job_info": [{"why": True, "names": ["user_cpus"]}, {"why": True, "states": _ALL_STATES}],
    "scheduler_wait": [
        {"nodes": ["n[1-2]"], "empty": True, "check_mode": True},
        {"job_ids": ["9"], "check_mode": True},
    ],
    "usage_info": [
        {"start_time": "50m", "clip": True},
        {"period": "last_month", "timezone": "Europe/Berlin", "clip": True, "breakdowns": ["day", "queue"]},
    ],
}
_FIRST = ("slurm-24.11.5-limits", "slurm-24.11.5")
_A_WHOLE_MONTH = FAULTS / "slurm-jobs-moved-to-last-month"
_OF_THEIR_OWN = {
    "node_info": [{"replay": CAPTURES / "slurm/24.11.5/node-history", "history": True}],
    "job_info": [
        {"replay": CAPTURES / "slurm/24.11.5/dead-jobs", "source": "accounting", "start_time": "1h", "why": True}
    ],
}


@cache
def results_of(module: str) -> list[dict[str, Any]]:
    names = dict.fromkeys([*_FIRST, *sorted(folder.name for folder in RECORDINGS.iterdir())])
    folders = [*(RECORDINGS / name for name in names), *([_A_WHOLE_MONTH] if module == "usage_info" else [])]
    results = (run_module(module, replay=folder, **call) for folder in folders for call in _CALLS[module])
    results = [*results, *(run_module(module, **call) for call in _OF_THEIR_OWN.get(module, ()))]
    return [result for result in results if not result["failed"]]


def values_at(values: list[Any], key: str) -> list[Any]:
    """Return what the given mappings, or the mappings in the given lists, hold under the key."""
    rows = (row for value in values for row in (value if isinstance(value, list) else [value]))
    return [row[key] for row in rows if isinstance(row, dict) and key in row]


def documented_keys(documentation: dict[str, Any], values: list[Any], path: str) -> Iterator[tuple[str, Any, list]]:
    """Yield the path of each key that has no keys of its own, with its entry and the values that were seen there."""
    for key, entry in documentation.items():
        if "contains" in entry:
            yield from documented_keys(entry["contains"], values_at(values, key), f"{path}.{key}")
        else:
            yield f"{path}.{key}", entry, values_at(values, key)


def is_part_of(sample: Any, value: Any) -> bool:
    """A sample may leave out some keys of a mapping, and the end of a list."""
    if isinstance(sample, dict) and isinstance(value, dict):
        return all(key in value and is_part_of(item, value[key]) for key, item in sample.items())
    if isinstance(sample, list) and isinstance(value, list):
        return len(sample) <= len(value) and all(map(is_part_of, sample, value))
    return bool(sample == value) and isinstance(sample, bool) == isinstance(value, bool)
