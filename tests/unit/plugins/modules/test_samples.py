"""Each key that a reading module returns is documented with a sentence, and with a sample that really occurred."""

import importlib

import pytest
import yaml

from harness.direct import run_module
from harness.samples import documented_keys, is_part_of, results_of

MODULES = ("hpc_diag", "hpc_facts", "node_info", "queue_info", "job_info", "scheduler_wait", "usage_info")


def keys_of(module):
    source = importlib.import_module(f"ansible_collections.hpc.scheduler.plugins.modules.{module}")
    without_a_scheduler = [run_module(module)] if module == "hpc_diag" else []
    return list(documented_keys(yaml.safe_load(source.RETURN), [*results_of(module), *without_a_scheduler], module))


@pytest.mark.parametrize("module", MODULES)
def test_every_sample_comes_from_a_recording(module):
    invented = [
        path
        for path, entry, seen in keys_of(module)
        if "sample" not in entry or not any(is_part_of(entry["sample"], value) for value in seen)
    ]
    assert invented == []


@pytest.mark.parametrize("module", MODULES)
def test_a_sample_is_null_only_where_no_recording_has_a_value(module):
    lazy = [path for path, entry, seen in keys_of(module) if entry["sample"] is None and seen != [None] * len(seen)]
    assert lazy == []
