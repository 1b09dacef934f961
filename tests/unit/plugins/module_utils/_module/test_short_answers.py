import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model import amounts, errors
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import tables
from harness.direct import RECORDINGS, run_module

SLURM = RECORDINGS / "slurm-24.11.5"


@pytest.mark.parametrize("recording", ["slurm-24.11.5", "gridengine-8.1.9", "openpbs-23.06.06", "torque-6.1.3"])
@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("node_info", {}),
        ("queue_info", {}),
        ("job_info", {}),
        ("job_info", {"why": True}),
        ("usage_info", {"source": "running"}),
    ],
)
def test_brief_is_a_sentence_and_a_short_table(recording, module, options):
    result = run_module(module, replay=RECORDINGS / recording, brief=True, **options)
    assert set(result) - {"changed", "failed", "warnings"} == {"msg", "lines"}, result
    assert 2 <= len(result["lines"]) <= 20 and max(map(len, result["lines"])) <= 140
    assert all(line.isprintable() for line in result["lines"])


def test_rows_that_do_not_fit_are_counted():
    node = run_module("node_info", replay=SLURM)["nodes"][0]
    lines = tables.of_nodes([{**node, "name": f"n{i}", "reason": f"ticket {i % 50}"} for i in range(100)])["lines"]
    assert (len(lines), lines[-1][:18]) == (20, "And 64 more nodes.")


@pytest.mark.parametrize(("module", "key"), [("node_info", "nodes"), ("queue_info", "queues")])
def test_fields(module, key):
    assert {tuple(row) for row in run_module(module, replay=SLURM, fields="name, gpus")[key]} == {("name", "gpus")}
    assert "name" in run_module(module, replay=SLURM, fields=["nmae"])["msg"]


def test_sizes_and_lengths_as_people_type_them():
    assert {amounts.read_size(text, "it") for text in ("2G", "2 GiB", "2gb", "2048M")} == {2 << 30}
    assert {amounts.read_length(text, "it") for text in ("90m", "1h30m", "1.5 Hours", "1:30:00")} == {5400}
    for read in (amounts.read_size, amounts.read_length):
        with pytest.raises(errors.InputError, match="with its unit"):
            read(90, "it")
