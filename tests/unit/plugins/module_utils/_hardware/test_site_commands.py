"""The policy's host_commands, really run."""

import pytest

from harness.direct import run_module


def look(*commands, **options):
    policy = {"host_commands": [{"name": f"c{at}", **each} for at, each in enumerate(commands)]}
    return run_module("host_info", policy=policy, **options)


def found(result):
    return [(row["status"], row["message"].partition(", the command ")[2]) for row in result["health"]["findings"]]


def test_failures_are_found_and_replayed(tmp_path):
    commands = [
        {"command": "true"},
        {"command": "sleep 99", "timeout": 0.2, "severity": "critical"},
        {"command": "seq 99999; exit 3", "shell": True},
        {"command": "no-such-program"},
    ]
    result = look(*commands, record=tmp_path / "r")
    hung, absent, failed = found(result)
    assert hung == ("critical", "c1 did not end within 0.2 s") and absent[0] == "unknown"
    assert failed[1].startswith("c2 failed with exit status 3") and failed[1].endswith("99998 99999")
    assert max(file.stat().st_size for file in (tmp_path / "r").glob("command*")) == 200
    assert look(*commands, replay=tmp_path / "r")["health"] == result["health"]


def test_they_run_side_by_side_and_without_a_shell(tmp_path):
    waits = {"command": f"until [ -e '{tmp_path}/$HOME' ]; do sleep 0.01; done", "shell": True, "timeout": 20}
    assert look(waits, {"command": f"touch {tmp_path}/$HOME"})["health"]["passed"] == ["host_command"]


def test_check_mode_runs_none(tmp_path):
    result = look({"command": ["touch", str(tmp_path / "ran")]}, check_mode=True)
    assert "host_command" in result["health"]["skipped"] and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ({"command": "a | b"}, "needs a shell"),
        ({"command": "'a"}, "quotes"),
        ({"command": "a", "timeout": 0}, "above 0"),
    ],
)
def test_a_wrong_command_is_an_error(command, cause):
    assert cause in look(command)["msg"]
