"""Two processes that each read half of the accounting files give what one gives."""

import gzip
import os
import random
from unittest import mock

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import run_log
from harness.direct import run_module

FIRST, JOBS = 1700000000, 3000


@pytest.fixture
def lines(capture):
    """Jobs that are requeued much later, sub-tasks far before and just after their masters, and damaged lines."""
    sample = next(line for line in capture("accounting.txt").decode().splitlines() if ":zombie:" in line).split(":")
    chance, placed = random.Random(1), []

    def add(place, job, start, end, submitted, status=0, sub_task="NONE"):
        fields = [*sample[:8], *map(str, (submitted, start, end, 0, status, end - start)), *sample[14:]]
        fields[1], fields[3], fields[5] = f"node{1 + place * 2 // JOBS}", f"user{job % 7}", str(job)
        fields[36], fields[41], fields[42] = str(job), sub_task, str(chance.randrange(10**6))
        placed.append((place, ":".join(fields)))

    for job in range(1, JOBS):
        start = FIRST + 100 * job
        add(job, job, start, start + 50, start - job, status=job % 2)
        if job % 5 == 0:
            add(max(0, job - chance.randrange(2000)), job, start, start + 40, start, sub_task="1.node2")
            add(job + chance.randrange(20), job, start, start + 45, start, sub_task="2.node2")
        elif job % 11 == 0:
            add(job + JOBS // 2, job, start + 60, start + 90, start - job, status=1 - job % 2)
    placed += [(JOBS // 4, "damaged"), (JOBS, "damaged")]
    return [f"{line}\n" for _place, line in sorted(placed, key=lambda pair: pair[0])]


@pytest.fixture
def usage(tmp_path, monkeypatch):
    """The cell's commands all fail, as they do while its qmaster is dead."""
    (tmp_path / "default/common").mkdir(parents=True)
    (tmp_path / "default/common/act_qmaster").write_text("head\n")
    for command in ("qconf", "qstat", "qhost", "qping"):
        (tmp_path / command).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / command).chmod(0o755)
    monkeypatch.setenv("SGE_ROOT", str(tmp_path))

    def read(lines, is_divided, **options):
        (tmp_path / "default/common/accounting").write_text("".join(lines))
        monkeypatch.setattr(run_log, "SMALLEST_HALF", 1 if is_divided else 10**9)
        window = {"start_time": str(FIRST + 20000), "end_time": str(FIRST + 280000)}
        with mock.patch("os.fork", wraps=os.fork) as fork:
            result = run_module("usage_info", scheduler="gridengine", bin_path=[str(tmp_path)], **window, **options)
        assert fork.call_count == is_divided
        return {key: value for key, value in result.items() if key != "collected_at"}

    return read


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize(
    "options",
    [
        {"group_by": ["user"]},
        {"group_by": ["job"], "clip": True, "breakdowns": ["day", "node"]},
        {"group_by": ["queue"], "scaling": {"node1": {"cpu": 2}, "node2": {"cpu": 3}, "node9": {"cpu": 4}}},
    ],
)
def test_halves_add_up_to_the_whole(usage, lines, options):
    whole = usage(lines, False, **options)
    assert (whole["total"]["jobs"], whole["malformed"]) == (2600, 2)
    assert usage(lines, True, **options) == whole


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_an_error_in_the_first_half_is_told(usage, lines, tmp_path):
    (tmp_path / "old.gz").write_bytes(gzip.compress("".join(lines).encode())[:2000])
    result = usage(lines, True, accounting_paths=[str(tmp_path / "old.gz")])
    assert result["failed"] and "damaged or cut off" in result["msg"]
