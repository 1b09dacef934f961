"""Every scheduler returns the same neutral keys with the same types, and they are the documented ones."""

import importlib

import pytest
import yaml

from harness.direct import RECORDINGS, facts_of, run_module

RECORDED = (
    "slurm-24.11.5",
    "slurmrestd-26.05.5",
    "gridengine-8.1.9",
    "torque-6.1.3",
    "openpbs-23.06.06",
    "htcondor-23.9.6",
)
TYPES = {"str": str, "int": int, "float": (int, float), "bool": bool, "list": list, "dict": dict, "raw": object}
OWN_KEYS = ("diag", "config", "native", "settings", "errors", "by_type")
CALLS = {
    "hpc_diag": {"gather_subset": ["all", "config", "node"]},
    "node_info": {},
    "queue_info": {"instances": True},
    "job_info": {"states": ["queued", "held", "waiting", "running", "suspended", "exiting", "completed"], "why": True},
    "usage_info": {"start_time": "50m"},
    "scheduler_wait": {"health": "ok", "check_mode": True},
}


def result_of(module, recording):
    arguments = CALLS[module]
    if module == "usage_info" and (RECORDINGS / recording / "accounting-recent").exists():
        arguments = {"source": "running"}  # of PBS's daily logs a snapshot keeps only the end
    result = run_module(module, replay=RECORDINGS / recording, **arguments)
    assert not result["failed"], result["msg"]
    return {key: value for key, value in result.items() if key not in ("changed", "failed", "warnings")}


def assert_documented(value, documentation, path):
    always = {key for key, entry in documentation.items() if not entry.get("returned", "").startswith("on ")}
    assert always <= set(value) <= set(documentation), path
    for key, entry in documentation.items():
        if value.get(key) is not None:
            assert isinstance(value[key], TYPES[entry["type"]]), f"{path}.{key}"
            for item in value[key] if entry["type"] == "list" else [value[key]]:
                assert isinstance(item, TYPES[entry.get("elements", entry["type"])]), f"{path}.{key}"
                if "contains" in entry:
                    assert_documented(item, entry["contains"], f"{path}.{key}")


@pytest.mark.parametrize("recording", RECORDED)
@pytest.mark.parametrize("module", CALLS)
def test_results_match_return(module, recording):
    source = importlib.import_module(f"ansible_collections.hpc.scheduler.plugins.modules.{module}")
    assert_documented(result_of(module, recording), yaml.safe_load(source.RETURN), module)


def collect_shapes(value, path, shapes):
    """Gathers for each path the kinds of value seen there: a type, or a mapping's set of keys."""
    name = path.rpartition(".")[2]
    if (
        value is None
        or name in OWN_KEYS
        or path.endswith(("job_info.jobs.usage", "findings.value", "findings.threshold"))
    ):
        return
    if isinstance(value, list) or path in ("hpc_diag.queues", "hpc_diag.nodes.by_condition"):
        for item in value if isinstance(value, list) else value.values():
            collect_shapes(item, f"{path}.*" if isinstance(value, dict) else path, shapes)
    elif isinstance(value, dict):
        shapes.setdefault(path, set()).add(frozenset(value))
        for key, item in value.items():
            collect_shapes(item, f"{path}.{key}", shapes)
    else:
        whole = name.endswith(("_at", "_s", "_bytes", "count"))
        shapes.setdefault(path, set()).add(float if type(value) is int and not whole else type(value))


def test_all_schedulers_have_the_same_keys_and_types_at_every_depth():
    shapes = {}
    for module in CALLS:
        for recording in RECORDED:
            collect_shapes(result_of(module, recording), module, shapes)
    assert len(shapes) > 200
    assert {path: kinds for path, kinds in shapes.items() if len(kinds) > 1} == {}


@pytest.mark.parametrize("recording", RECORDED)
def test_the_facts_are_the_diagnosis_without_its_verdict(recording):
    diagnosis = result_of("hpc_diag", recording)
    facts = facts_of(replay=RECORDINGS / recording, gather_subset=["all"])
    assert set(diagnosis) - set(facts) == {"health", "msg", "verdict"}
    assert all(facts[key] == diagnosis[key] for key in facts if key != "diag")
