"""What other variants and sick cells print, on small inputs that were edited to show one trap each."""

import json
import re
import shutil

import pytest

from harness.direct import FAULTS, facts_of, run_module, statuses


def saved(name):
    return {"scheduler": "gridengine", "replay": FAULTS / f"gridengine-{name}"}


def with_file(recording, name, file):
    shutil.copyfile(FAULTS / f"gridengine-{name}" / file, recording / file)
    return with_call(recording, file, lines=0)


def with_call(recording, file, **changes):
    manifest = json.loads((recording / "recording.json").read_text())
    next(call for call in manifest["calls"] if call["file"] == file).update(changes)
    (recording / "recording.json").write_text(json.dumps(manifest))
    return {"replay": recording}


def test_a_number_that_is_used_again_is_another_job():
    total = run_module("usage_info", **saved("reused-job-number"), start_time="2026-01-01", end_time="2026-04-01")[
        "total"
    ]
    assert (total["jobs"], total["failed_jobs"], total["raw"]["wallclock"]) == (3, 1, 350)


@pytest.mark.parametrize("order", [1, -1])
def test_a_sub_task_with_its_own_submission_time_is_no_job_of_its_own(by_hand, order):
    master = (FAULTS / "gridengine-reused-job-number/accounting").read_text().splitlines()[0].split(":")
    master[34] = "4"
    sub_task = [*master[:8], "1768000020", "1768000020", *master[10:41], "1.n2", *master[42:]]
    lines = "".join(":".join(fields) + "\n" for fields in [sub_task, master][::order])
    total = run_module("usage_info", **by_hand({"accounting": lines.encode()}), start_time="2026-01-01")["total"]
    assert (total["jobs"], total["failed_jobs"]) == (1, 1)


@pytest.mark.parametrize("dropped", [b"", b'name="load_avg"'])
def test_the_load_is_found_without_its_element(by_hand, dropped):
    listing = (FAULTS / "gridengine-load-without-a-load-avg-element/qstat.xml").read_bytes()
    listing = listing.replace(dropped, b'name="other"') if dropped else listing
    assert run_module("node_info", **by_hand({"qstat.xml": listing}))["nodes"][0]["load"] == 5


def test_free_slots_that_wrapped_are_negative():
    assert facts_of(**saved("available-wraps"))["queues"]["all.q"]["slots"]["available"] == -8


def test_a_scoped_gpu_request_is_not_none():
    assert run_module("job_info", **saved("scoped-gpu-request"))["jobs"][0]["gpus"] is None


def test_a_start_time_in_microseconds(recording):
    assert (
        facts_of(**with_file(recording, "start-time-in-microseconds", "qping.txt"))["diag"]["start_time"] == 1798206163
    )


def test_a_hung_thread_is_critical_whatever_the_overall_status(recording):
    health = run_module("hpc_diag", **with_file(recording, "scheduler-thread-hung", "qping.txt"))["health"]
    assert statuses(health)["gridengine_qmaster"] == "critical"


def test_the_hosts_of_a_reservation_as_elements(recording):
    (reservation,) = facts_of(**with_file(recording, "9.1-reservation-hosts", "reservation-hosts.xml"))["reservations"]
    assert reservation["hostlist"] == "node2"


@pytest.mark.parametrize(("file", "section"), [("clients.txt", "scheduler"), ("queues.xml", "queues")])
def test_a_refusal_with_exit_code_0_is_no_answer(recording, file, section):
    (recording / file).write_text("")
    refusal = "denied: client (head/qconf/1) uses GDI version 9.0.8 while qmaster uses version 9.1.4\n"
    assert "denied" in facts_of(**with_call(recording, file, stderr=refusal, lines=0))["errors"][section]["message"]


@pytest.mark.parametrize(("version", "factor"), [(b"SGE 8.1.9", 1), (b"OCS 9.0.8", 10)])
def test_a_factor_for_wallclock_applies_only_where_there_is_such_a_value(recording, version, factor):
    for file, old, new in (
        ("hosts.txt", rb"usage_scaling +\S+", b"usage_scaling wallclock=10"),
        ("version.txt", rb"SGE 8.1.9", version),
        ("accounting", rb"(?m)^((?:[^:]*:){13})0:", rb"\g<1>8:"),
    ):
        (recording / file).write_bytes(re.sub(old, new, (recording / file).read_bytes()))
    total = run_module("usage_info", replay=recording, start_time="1d")["total"]
    assert total["scaled"]["wallclock"] == factor * total["raw"]["wallclock"] > 0
