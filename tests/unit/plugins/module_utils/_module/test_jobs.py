"""job_info refuses options that don't go together, and says how to find a job that has gone."""

import pytest

from harness.direct import RECORDINGS, run_module

SLURM = RECORDINGS / "slurm-24.11.5"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"start_time": "1d"}, "set `source: accounting`"),
        ({"outcomes": ["failed"]}, "`outcomes` applies to finished jobs"),
        ({"source": "accounting", "states": ["running"]}, "Remove `states`"),
        ({"source": "accounting", "start_time": "soon"}, "`start_time` is"),
        ({"qos": ["normal"], "replay": RECORDINGS / "gridengine-8.1.9"}, "gridengine has no QOS"),
    ],
)
def test_options_that_do_not_go_together(arguments, words):
    result = run_module("job_info", **{"replay": SLURM, **arguments})
    assert result["failed"] and words in result["msg"]


@pytest.mark.parametrize(("job_id", "warns"), [("2", True), ("999", True), ("3", False), ("7_1", False), ("9*", False)])
def test_only_an_id_that_has_finished_or_is_unknown_gets_the_hint(job_id, warns):
    warnings = run_module("job_info", replay=SLURM, ids=[job_id])["warnings"]
    assert ["source: accounting" in each for each in warnings] == [True] * warns


def test_a_running_job_that_another_filter_leaves_out_gets_no_hint():
    result = run_module("job_info", replay=SLURM, ids=["3"], states=["held"])
    assert (result["jobs"], result["warnings"]) == ([], [])


def test_why_as_a_field_is_the_option():
    (job,) = run_module("job_info", replay=SLURM, ids=["13"], fields=["id", "why"])["jobs"]
    assert list(job) == ["id", "why"] and job["why"]["never_starts"]
