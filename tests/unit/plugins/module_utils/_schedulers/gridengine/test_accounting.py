"""Accounting. Other vendors' layouts are made from a captured 8.1.9 record, as their manuals describe them."""

import gzip
import json

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats.accounting import (
    without_command_lines,
)
from harness.direct import run_module

ALWAYS = {"source": "finished", "start_time": "2000-01-01", "end_time": "2100-01-01"}
UNIVA_52 = ["NONE", "NONE", "1", "1", "head", "/home/bob", "qsub -l h_rt=1:0:0 job.sh"]


@pytest.fixture
def fields(capture):
    """A job that succeeded on node2, where cpu counts tenfold, after 60 s."""
    line = next(line for line in capture("accounting.txt").decode().splitlines() if ":zombie:" in line)
    found = line.split(":")
    found[1], found[13] = "node2", "60"
    return found


@pytest.fixture
def usage(by_hand, capture):
    def read(*lines, hosts=None, **options):
        text = "".join(f"{line if isinstance(line, str) else ':'.join(line)}\n" for line in lines)
        files = {"accounting": text.encode(), "hosts.txt": hosts or capture("qconf_se_all.txt")}
        return run_module("usage_info", **ALWAYS, **by_hand(files), **options)

    return read


@pytest.mark.parametrize("category", ["-q all.q", "-l h_rt=1:00:00,s_rt=0:59:0", "-binding striding:2:4:0,0"])
@pytest.mark.parametrize("extra", [[], UNIVA_52, [*UNIVA_52, *["0"] * 22]], ids=["45", "52", "74"])
def test_layouts_give_the_same_usage(usage, fields, category, extra):
    expected = usage(fields)
    assert (expected["total"]["raw"]["cpu"], expected["total"]["scaled"]["cpu"]) == (0.025708, 0.25708)
    fields[39] = category
    if extra:
        fields[8:11] = [f"{moment}250" for moment in fields[8:11]]
    assert usage([*fields, *extra]) == expected


@pytest.mark.parametrize("group", ["eusage", "usage"])
def test_json_lines_give_the_same_usage(usage, fields, group):
    record = {
        "job_number": 17,
        "task_number": 0,
        "owner": "bob",
        "account": "sge",
        "slots": 1,
        "qname": "all.q",
        "hostname": "node2",
        "failed": 0,
        "exit_status": 0,
        "category": "-q all.q",
        **dict.fromkeys(("start_time", "end_time"), int(fields[10]) * 10**6 + 5),
        "submission_time": int(fields[8]) * 10**6,
        "usage": {"rusage": {"ru_wallclock": 60}, group: {"cpu": 0.025708, "mem": 0, "io": 0, "iow": 0, "maxvmem": 0}},
    }
    assert usage(json.dumps(record)) == usage(fields)


def test_malformed_records_are_counted_and_placed(usage, fields):
    shifted = [*fields[:4], "x", "y", "z", *fields[4:]]
    bad_numbers = [[*fields[:36], value, *fields[37:]] for value in ("nan", "inf", "-1", "")]
    result = usage("# comment", fields, shifted, fields[:20], '{"usage": 1}', "{", *bad_numbers)
    assert (result["total"]["jobs"], result["malformed"]) == (1, 8)
    assert "accounting line 3" in result["warnings"][-1]


def test_sub_tasks_add_cpu_but_no_job_and_no_time(usage, fields):
    fields[34] = "4"
    master = [*fields[:12], "1", *fields[13:]]
    total = usage(master, [*fields[:41], "1.node2", *fields[42:]])["total"]
    assert (total["jobs"], total["failed_jobs"]) == (1, 1)
    assert (total["raw"]["cpu"], total["raw"]["wallclock"], total["raw"]["slot_seconds"]) == (0.051416, 60, 240)


def test_a_value_that_was_accounted_scaled_is_not_scaled_again(usage, fields, capture):
    hosts = capture("qconf_se_all.txt").replace(b"mem=2.000000", b"acct_cpu=4.000000")
    total = usage(fields, hosts=hosts)["total"]
    assert (total["raw"]["cpu"], total["scaled"]["cpu"]) == (0.006427, 0.025708)


def test_without_the_hosts_factors_scaled_values_are_unknown(by_hand, capture):
    result = run_module("usage_info", **ALWAYS, **by_hand({"accounting": capture("accounting.txt")}))
    assert (result["total"]["jobs"], result["total"]["raw"]["cpu"]) == (5, 0.104557)
    assert result["total"]["scaled"]["cpu"] is None and "usage_scaling" in result["warnings"][0]


def test_a_gzipped_rotation_adds_up_and_a_cut_one_fails(by_hand, capture, fields):
    fields[5] = "99"
    packed = gzip.compress(capture("accounting.txt"))

    def read(rotated):
        files = {"accounting": ":".join(fields).encode(), "accounting.0.gz": rotated}
        return run_module("usage_info", **ALWAYS, **by_hand(files), accounting_paths="accounting.0.gz")

    assert read(packed)["total"]["jobs"] == 6
    assert "cut off" in read(packed[:-30])["msg"]


def test_no_accounting_is_an_error(by_hand, capture):
    result = run_module("usage_info", **ALWAYS, **by_hand({"qstat.xml": capture("qstat_empty.xml")}))
    assert result["failed"] and "accounting" in result["msg"]


def test_qsubs_command_line_is_not_recorded(usage, fields):
    lines = [
        ":".join([*fields, *UNIVA_52[:-1], "qsub -v KEY=secret x"]),
        '{"submit_cmd_line":"qsub -v K=\\"secret\\""}',
    ]
    scrubbed = b"".join(without_command_lines(iter(["\n".join([*lines, ""]).encode()]))).decode().splitlines()
    assert "secret" not in "".join(scrubbed) and json.loads(scrubbed[1]) == {"submit_cmd_line": ""}
    assert usage(scrubbed[0])["total"] == usage(lines[0])["total"]


def test_a_file_of_sub_tasks_alone_is_read(usage, fields):
    total = usage([*fields[:41], "1.node2", *fields[42:]])["total"]
    assert (total["jobs"], total["raw"]["cpu"], total["raw"]["slot_seconds"]) == (1, 0.025708, 0)


def test_waits_and_efficiency(usage, fields):
    fields[8], fields[34], fields[36] = str(int(fields[9]) - 90), "2", "30"
    fields[39], fields[42] = "-l h_vmem=1G", str(2**29)
    total = usage(fields)["total"]
    assert (total["max_wait_s"], total["cpu_efficiency"], total["memory_efficiency"]) == (90, 0.25, 0.25)


def test_a_record_that_is_written_years_late_counts(by_hand, fields):
    first = 1700000000
    ends = [first + 30000 * number for number in range(3000)]
    ends.insert(2500, first + 100)
    lines = (
        ":".join([*fields[:5], str(job), *fields[6:8], *map(str, (end - 9, end - 9, end)), *fields[11:]])
        for job, end in enumerate(ends, 1)
    )
    files = by_hand({"accounting": "\n".join(lines).encode()})
    assert run_module("usage_info", start_time=str(first + 1), end_time=str(first + 200), **files)["total"]["jobs"] == 1


@pytest.mark.parametrize("clip", [False, True])
def test_skipping_pieces_outside_the_window_loses_nothing(by_hand, capture, fields, clip):
    """The last job to end began first, so with clipping the end of the file still matters."""
    first = 1700000000
    times = [(first + 10 * number, first + 10 * number + 25) for number in range(3000)] + [(first, first + 40000)]
    lines = (
        ":".join([*fields[:5], str(job), *fields[6:8], *map(str, (start, start, end, 0, 0, end - start)), *fields[14:]])
        for job, (start, end) in enumerate(times, 1)
    )
    files = {"accounting": "\n".join(lines).encode(), "hosts.txt": capture("qconf_se_all.txt")}
    since, until = first + 12003, first + 15007
    result = run_module("usage_info", start_time=str(since), end_time=str(until), clip=clip, **by_hand(files))
    inside = sum(max(0, min(end, until) - max(start, since)) for start, end in times)
    ended = sum(end - start for start, end in times if since <= end < until)
    assert result["total"]["raw"]["slot_seconds"] == (inside if clip else ended)
    assert result["total"]["scaled"]["cpu"] == pytest.approx(10 * result["total"]["raw"]["cpu"], abs=1e-4)
    assert result["covered_from_at"] == first + 25
