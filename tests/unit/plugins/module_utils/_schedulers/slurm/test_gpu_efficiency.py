"""No lab has a GPU that Slurm can measure, so these rows are composed."""

import shutil

from harness.direct import FAULTS, run_module


def test_a_steps_gpu_load_counts_against_the_gpus_that_its_job_held(tmp_path):
    folder = shutil.copytree(FAULTS / "slurm-jobs-moved-to-last-month", tmp_path / "month")
    window = {"replay": folder, "period": "2026-11", "timezone": "Europe/Berlin"}
    assert run_module("usage_info", **window)["total"]["gpu_efficiency"] is None
    header, *rows = (folder / "accounting.txt").read_text().splitlines()
    mark = header[len("JobID") : header.index(">") + 1]
    place = header.split(mark).index("TRESUsageInTot")
    cells = [row.split(mark) for row in rows]
    for own in cells:
        own[place] += ",gres/gpuutil=40" * ("." in own[0])
    (folder / "accounting.txt").write_text("".join(f"{line}\n" for line in (header, *map(mark.join, cells))))
    groups = run_module("usage_info", **window)["groups"]
    assert {group["user"]: group["gpu_efficiency"] for group in groups} == {"alice": None, "bob": 0.4}
