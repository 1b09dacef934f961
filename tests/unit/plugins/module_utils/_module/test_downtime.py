"""What the modules would do, on the recordings of each scheduler."""

import pytest

from harness.direct import RECORDINGS, run_module

WINDOW = {"name": "spring", "start_time": "2035-03-01 08:00", "timezone": "+01:00", "duration": "1h30m"}


def trial(module, recording, **options):
    return run_module(module, check_mode=True, replay=RECORDINGS / recording, **options)


@pytest.mark.parametrize(
    ("recording", "commands"),
    [
        ("slurm-24.11.5", ["scontrol update partitionname=batch state=inactive"]),
        ("torque-6.1.3", ["qdisable batch", "qstop batch"]),
    ],
)
def test_closing_a_queue(recording, commands):
    result = trial("queue_state", recording, queues=["batch"], accepting=False, scheduling=False)
    assert (result["commands"], result["changed_queues"]) == (commands, ["batch"])
    assert result["diff"]["after"] == "batch: not accepting, not scheduling\n"


def test_no_queues_are_no_change():
    assert not trial("queue_state", "slurm-24.11.5", queues=[], scheduling=True)["changed"]


def test_openpbs_reserves_whole_hosts_with_the_date():
    (command,) = trial("maintenance_window", "openpbs-23.06.06", **WINDOW)["commands"]
    assert command.startswith("pbs_rsub -N hpc_window_spring -R 203503010700.00 -E 203503010830.00 -U ")
    assert "[" not in command.partition("--hosts")[2]


def test_only_jobs_that_may_reach_the_window_overlap_it():
    soon = trial("maintenance_window", "slurm-24.11.5", **{**WINDOW, "start_time": "now"})["overlapping_jobs"]
    late = trial("maintenance_window", "slurm-24.11.5", **WINDOW)["overlapping_jobs"]
    assert set(late) < set(soon)


@pytest.mark.parametrize(
    ("recording", "options", "words"),
    [
        ("torque-6.1.3", {}, "Torque has no reservations"),
        ("slurm-24.11.5", {"duration": "240"}, "with its unit"),
        ("slurm-24.11.5", {"duration": None}, "`duration` is missing"),
        ("slurm-24.11.5", {"start_time": "2h"}, "has passed"),
        ("slurm-24.11.5", {"name": "a b"}, "`name` is"),
        ("slurm-24.11.5", {"users": ["-bob"]}, "name of a user"),
        ("slurm-24.11.5", {"nodes": []}, "`nodes`"),
    ],
)
def test_a_window_that_is_refused(recording, options, words):
    result = trial("maintenance_window", recording, **{**WINDOW, **options})
    assert result["failed"] and words in result["msg"]


def test_a_recording_is_never_changed():
    result = run_module("maintenance_window", replay=RECORDINGS / "slurm-24.11.5", **WINDOW)
    assert result["failed"] and "--check" in result["msg"]
