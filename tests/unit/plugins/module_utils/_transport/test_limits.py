"""Input past a stated limit is refused by a process that has little memory."""

import json
import subprocess
import sys

import pytest

from lab.sandbox import CHECKOUT

RUNNER = """
import json, resource, sys
sys.path[:0] = json.loads(sys.argv[1])
from harness.direct import run_module
resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
print(json.dumps(run_module(sys.argv[2], **json.loads(sys.argv[3]))))
"""
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
RESERVATION = (CHECKOUT / "tests/recordings/slurm-24.11.5/reservations.txt").read_text()


@pytest.mark.parametrize(
    ("scheduler", "name", "text", "padding", "refusal"),
    [
        ("slurm", "nodes.txt", "NodeName=n1 ", 2 << 30, "limit of 128 MiB"),
        (
            "slurm",
            "reservations.txt",
            RESERVATION.replace("Nodes=n6", "Nodes=n[1-9999]x[1-9999]"),
            0,
            "1,000,000 names",
        ),
        ("openpbs", "jobs.txt", "Job Id: 1.s\n    comment = ", 2 << 30, "limit of 16 MiB"),
        ("torque", "jobs.xml", "<Data><Job><comment>", 2 << 30, "limit of 16 MiB"),
        ("gridengine", "qstat.xml", "<job_info>" + "<a>" * 100000, 0, "limit of 64 levels"),
        (
            "gridengine",
            "qstat.xml",
            f'<!DOCTYPE x [<!ENTITY e0 "x">{ENTITIES}]><job_info>&e10;</job_info>',
            0,
            "entities",
        ),
    ],
    ids=["output", "hostlist", "line", "element", "nesting", "entities"],
)
def test_refusal(tmp_path, scheduler, name, text, padding, refusal):
    with (tmp_path / name).open("w") as file:
        file.write(text)
        file.truncate(len(text) + padding)
    arguments = json.dumps({"scheduler": scheduler, "replay": str(tmp_path)})
    output = subprocess.check_output([sys.executable, "-c", RUNNER, json.dumps(sys.path), "hpc_facts", arguments])
    assert any(refusal in error["message"] for error in json.loads(output)["ansible_facts"]["hpc"]["errors"].values())
