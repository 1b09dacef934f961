"""Saved output as facts. A test that edits a capture says what the edit stands for."""

import json

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats.job_details import (
    without_secrets,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping.jobs import state_of
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.options import arguments
from harness.direct import facts_of, run_module


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_summaries_derived_from_instances_equal_qstats(by_hand, capture):
    derived = facts_of(**by_hand({"qstat.xml": capture("qstat_full.xml")}))["queues"]
    told = facts_of(**by_hand({"queues.xml": capture("qstat_gc.xml")}))["queues"]
    assert told.keys() - derived.keys() == {"nohosts.q"}
    for name, queue in derived.items():
        assert (queue["slots"], queue["native"]) == (told[name]["slots"], told[name]["native"])
        assert queue["load"] == pytest.approx(told[name]["load"], abs=0.001)


def test_a_parallel_job_counts_once_in_every_form_of_listing(by_hand, capture):
    forms = ("qstat_full.xml", "qstat_full_gt.xml", "qstat_jobs.xml")
    counts = {facts_of(**by_hand({"qstat.xml": capture(name)}))["jobs"]["counts"]["running"] for name in forms}
    assert len(counts) == 1
    usages = [run_module("job_info", ids="3", **by_hand({"qstat.xml": capture(name)}))["jobs"] for name in forms[::2]]
    assert [(job["slots"], job["usage"]["cpu"]) for (job,) in usages] == [(6, 13), (6, 13)]


def test_what_a_file_cannot_tell_is_null(by_hand, capture):
    jobs_only = facts_of(**by_hand({"qstat.xml": capture("qstat_empty.xml")}))
    assert (jobs_only["jobs"]["counts"]["total"], jobs_only["nodes"], jobs_only["queues"]) == (0, None, None)
    summaries_only = facts_of(**by_hand({"qstat.xml": capture("qstat_gc.xml")}))
    assert (summaries_only["jobs"], len(summaries_only["queues"])) == (None, 16)


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.9, 0.9999])
def test_a_cut_off_listing_is_an_error(by_hand, capture, share):
    whole = capture("qstat_full.xml")
    facts = facts_of(**by_hand({"qstat.xml": whole[: int(len(whole) * share)]}))
    assert (facts["nodes"], facts["jobs"], facts["errors"]["jobs"]["kind"]) == (None, None, "parse")


def test_banners_and_windows_line_ends_change_nothing(by_hand, capture):
    whole = capture("qstat_full.xml")
    dressed = (b"\xef\xbb\xbfWelcome!\n$ qstat -f -xml\n" + whole + b"logout\n").replace(b"\n", b"\r\n")
    plain, saved = (run_module("job_info", **by_hand({"qstat.xml": content})) for content in (whole, dressed))
    assert plain["jobs"] and plain == saved


def test_control_bytes_do_not_break_the_listing(by_hand, capture):
    files = {"qstat.xml": capture("qstat_invalid_chars.xml"), "jobs.xml": capture("qstat_j_invalid_chars.xml")}
    result = run_module("job_info", **by_hand(files))
    assert ([job["account"] for job in result["jobs"]], result["warnings"]) == (["sge"], [])


def test_a_communication_error_with_exit_code_0_is_a_failure(by_hand, capture):
    dead = capture("qstat_j_master_dead.xml")
    for files in ({"qstat.xml": dead}, {"qstat.xml": capture("qstat_jobs.xml"), "jobs.xml": dead}):
        result = run_module("job_info", **by_hand(files))
        assert (result["failed"], result["kind"]) == (True, "unreachable")


def test_a_job_that_ends_between_two_calls_keeps_its_row(by_hand, capture):
    files = {"qstat.xml": capture("qstat_jobs.xml"), "jobs.xml": capture("qstat_j_unknown.xml")}
    (job,) = run_module("job_info", ids="1", **by_hand(files))["jobs"]
    assert (job["name"], job["account"], job["native"]["sub_tasks"]) == ("running", None, None)


@pytest.mark.parametrize("size", [1, 7, 100, 10**6])
def test_environments_are_removed_wherever_a_chunk_ends(capture, size):
    whole = capture("qstat_j_invalid_chars.xml")
    kept = b"".join(without_secrets(whole[at : at + size] for at in range(0, len(whole), size)))
    assert b"VA_value" in whole and b"VA_value" not in kept
    assert b"<JB_account>sge</JB_account>" in kept and kept.endswith(whole[-60:])


@pytest.mark.parametrize(
    ("state", "spellings"),
    [
        ("queued", "qw Rq"),
        ("held", "hqw hRq Eqw Ehqw EhRqw"),
        ("transit", "t Rt ht"),
        ("running", "r Rr hr"),
        ("suspended", "s S T ts RS hs"),
        ("exiting", "dr dt dRr ds dS dEqw"),
        ("unknown", "?"),
    ],
)
def test_letters_rank(state, spellings):
    assert {state_of(letters) for letters in spellings.split()} == {state}


def test_the_recording_serves_every_module(recording):
    jobs = run_module("job_info", replay=recording, queues="disabled.q", states="queued")["jobs"]
    assert [job["name"] for job in jobs] == ["waiting", "deadline"]
    (node,) = run_module("node_info", replay=recording, names="node2")["nodes"]
    assert (node["native"]["usage_scaling"]["cpu"], node["job_count"]) == (10, 5)
    options = {"names": "load_alarm.q", "instances": True, "show_resources": "rack", "explain": "E"}
    (instance,) = run_module("queue_info", replay=recording, **options)["queues"][0]["instances"]
    assert instance["native"]["resources"] == [{"name": "rack", "value": "r1", "dominance": "hf"}]
    assert instance["native"]["load_alarm_reason"] is None
    assert facts_of(replay=recording, gather_subset="min", node_name="node4")["node"]["state"] == "down"


@pytest.mark.parametrize("module", ["job_info", "node_info", "queue_info"])
def test_a_filter_that_was_not_recorded_is_an_error(recording, module):
    assert "can't answer" in run_module(module, replay=recording, resources="rack=r1")["msg"]


@pytest.mark.parametrize(
    "options",
    [
        {"resources": "-help"},
        {"resources": "a=1 -u x"},
        {"queue_users": ["a;b"]},
        {"parallel_environments": ["-f"]},
        {"queue_states": "Z"},
        {"native_states": "x"},
        {"expand": "everything"},
    ],
)
def test_values_that_are_no_plain_argument_are_refused(recording, options):
    assert f"`{next(iter(options))}` holds" in run_module("job_info", replay=recording, **options)["msg"]


def test_states_in_a_list_do_not_run_together():
    assert arguments({"native_states": ["h", "s"]}, "native_states") == ["-s", "sh"]


def test_gpus_are_a_hosts_consumable(recording):
    """Edited: node1 has four GPUs, of which one is left."""
    edit(recording / "hosts.txt", "rack=r1", "gpu=4(0 1 2 3),rack=r1")
    edit(recording / "instances.xml", 'name="rack" type="hf">r1', 'name="gpu" type="hc">1.000000')
    assert facts_of(replay=recording)["nodes"]["gpus"] == {"total": 4, "used": 3, "by_type": {}}


def test_a_host_that_refuses_qconf_leaves_unknowns(recording):
    """Edited: qconf -se fails."""
    manifest = json.loads((recording / "recording.json").read_text())
    next(call for call in manifest["calls"] if call["file"] == "hosts.txt").update(exit_code=1, stderr="denied")
    (recording / "recording.json").write_text(json.dumps(manifest))
    result = run_module("node_info", replay=recording)
    assert [node["native"]["usage_scaling"] for node in result["nodes"]] == [None] * 4
    assert "denied" in result["warnings"][0]
