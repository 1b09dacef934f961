"""Detection, the commands that are run, and recordings."""

import shutil
from pathlib import Path

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import JOB_STATES
from harness.direct import RECORDINGS, run_module

BOTH = pytest.mark.parametrize("scheduler", ["torque", "openpbs"])
LISTING = {"torque": "qstat -x -t", "openpbs": "qstat -xf -w -t"}


@BOTH
@pytest.mark.parametrize("other", ["gridengine", "gridengine-unconfigured", "slurm-wrapper"])
def test_another_qstat_is_passed_over(pbs, scheduler, other):
    foreign, own = pbs.live("other-qstat", other), pbs.live(scheduler)
    assert foreign.facts(scheduler=scheduler)["scheduler"]["type"] is None
    assert own.facts("diag", scheduler=scheduler, bin_path=[str(foreign.folder), str(own.folder)])["diag"]["total_jobs"]
    assert set(foreign.calls) == {"qstat --version"}


def test_grid_engines_folder_costs_no_call(pbs):
    foreign = pbs.live("other-qstat", "gridengine")
    (foreign.folder / "pbsnodes").rename(foreign.folder / "qconf")
    assert foreign.facts(scheduler="torque")["scheduler"]["type"] is None
    assert not (foreign.folder / "calls").exists()


def test_torque_before_6_prints_its_version_on_stderr(pbs):
    cluster = pbs.live("torque")
    cluster.answer("qstat --version", "echo 'version: 2.5.13' >&2")
    assert cluster.facts("diag")["scheduler"]["type"] == "torque"


def test_openpbs_is_found_through_its_configuration(pbs, tmp_path):
    cluster = pbs.live("openpbs")
    (tmp_path / "bin").symlink_to(cluster.folder)
    Path(pbs.env["PBS_CONF_FILE"]).write_text(f"PBS_SERVER=head01\nPBS_EXEC={tmp_path}\n")
    assert cluster.facts("diag", scheduler="openpbs", bin_path=[])["scheduler"]["version"] == "23.06.06"


def test_a_missing_configuration_is_named(pbs, monkeypatch):
    monkeypatch.setenv("PBS_CONF_FILE", "/nowhere/pbs.conf")
    assert "/nowhere/pbs.conf" in pbs.live("openpbs").facts(scheduler="openpbs")["errors"]["scheduler"]["message"]


def test_commands_run_in_utc_and_unfiltered(pbs, monkeypatch, tmp_path):
    monkeypatch.setenv("PBS_QSTAT_NO_COMPLETE", "1")
    cluster = pbs.live("torque")
    cluster.answer(LISTING["torque"], f"env > {tmp_path}/env")
    cluster.run("jobs")
    variables = (tmp_path / "env").read_text().splitlines()
    assert {"TZ=UTC0", "LC_ALL=C", "PBS_DEFAULT=head01"} <= set(variables)
    assert "PBS_QSTAT_NO_COMPLETE=1" not in variables


@BOTH
def test_no_filter_reaches_a_command(pbs, scheduler):
    cluster = pbs.live(scheduler)
    assert cluster.jobs(users=["-x;id"], names=["-x;id"]) == {}
    with pytest.raises(InputError, match="no job id"):
        cluster.jobs(ids=["-x;id"])
    assert cluster.facts("min", node_name="-x;id")["node"] is None
    assert not any(";id" in call for call in cluster.calls)


def test_history_is_asked_for_only_where_it_is_kept_and_wanted(pbs):
    busy, fresh = pbs.live("openpbs"), pbs.live("openpbs", "empty")
    busy.run("jobs")
    fresh.facts()
    for cluster in (busy, fresh):
        assert [call for call in cluster.calls if call.endswith("-t")] == ["qstat -f -w -t"]


def test_torque_lists_twice_only_while_a_job_is_in_transit(pbs):
    busy, fresh = pbs.live("torque"), pbs.live("torque", "empty")
    assert list(busy.jobs(states=["transit"])) == ["33"]
    assert fresh.jobs(states=["transit"]) == {}
    assert "qstat -x" not in fresh.calls


@BOTH
@pytest.mark.parametrize(
    ("script", "kind"),
    [("head -c 20000 {}", "parse"), ("cat {}; exit 1", "parse"), ("cat {}; exec sleep 600", "timeout")],
)
def test_a_broken_listing_loses_only_the_jobs(pbs, scheduler, script, kind):
    cluster = pbs.live(scheduler)
    capture = pbs.path(scheduler, {"torque": "qstat_x_t.xml", "openpbs": "qstat_xf_w_t.txt"}[scheduler])
    cluster.answer(LISTING[scheduler], script.format(capture))
    facts = cluster.facts(timeout=2)
    assert {section: error["kind"] for section, error in facts["errors"].items()} == {"jobs": kind}
    assert (facts["jobs"], facts["nodes"]["by_state"]["down"]) == (None, 1)


@BOTH
def test_a_banner_changes_nothing(pbs, scheduler):
    pbs.stop_clock()
    plain, greeted = pbs.live(scheduler), pbs.live(scheduler)
    for program in greeted.folder.iterdir():
        program.write_text(program.read_text().replace("\n", "\necho 'Welcome to head01'; echo old wrapper >&2\n", 1))
    assert greeted.facts() == plain.facts()


@BOTH
def test_a_recording_replays_the_same_and_holds_no_environment(pbs, scheduler, tmp_path):
    shutil.copy(pbs.path(scheduler, "awkward/accounting_20261225.log"), pbs.accounting / "20261225")
    cluster, folder = pbs.live(scheduler, "awkward"), tmp_path / "kept"
    facts = cluster.facts("all", record=str(folder))
    replay = pbs.replay(folder)
    assert (facts["errors"], replay.facts("all")) == ({}, facts)
    for task, options in (("jobs", {"states": JOB_STATES}), ("nodes", {})):
        assert replay.run(task, **options) == cluster.run(task, **options)
    kept = b"".join(file.read_bytes() for file in folder.iterdir())
    assert not any(text in kept for text in (b"Variable_List", b"PBS_O_", b"WINPATH", b"two words"))


@BOTH
def test_a_dead_server_replays_as_dead(pbs, scheduler, tmp_path):
    facts = pbs.live(scheduler, "server-dead").facts(record=str(tmp_path / "kept"))
    assert facts["scheduler"]["controllers"][0]["up"] is False
    assert pbs.replay(tmp_path / "kept").facts() == facts


@BOTH
def test_text_that_is_not_utf_8_reaches_the_result(pbs, scheduler):
    options = pbs.live(scheduler, "awkward").options
    diag, jobs = (run_module(module, **options) for module in ("hpc_diag", "job_info"))
    assert (diag["scheduler"]["type"], diag["health"]["status"], diag["errors"]) == (scheduler, "critical", {})
    assert "env_latin1" in {job["name"] for job in jobs["jobs"]}


@pytest.mark.parametrize(
    ("scheduler", "name", "state", "listing"),
    [("torque", "node01", "down", "pbsnodes -x"), ("openpbs", "head01", "idle", "pbsnodes -av")],
)
def test_min_lists_neither_jobs_nor_all_nodes(pbs, tmp_path, scheduler, name, state, listing):
    """The server knows the host's short name only, and so the command exits with 1."""
    pbs.log_in("root", f"{name}.example.org")
    cluster = pbs.live(scheduler, "small")
    facts = cluster.facts("min", record=str(tmp_path / "kept"))
    assert (facts["errors"], facts["node"]["name"], facts["node"]["state"]) == ({}, name, state)
    assert not {listing, "qstat", LISTING[scheduler]} & set(cluster.calls)
    assert pbs.replay(tmp_path / "kept").facts("min") == facts


def test_a_host_that_is_no_node_is_no_error(pbs):
    facts = pbs.live("openpbs", "small").facts("min", node_name="nosuch")
    assert (facts["errors"], facts["node"]) == ({}, None)


@pytest.mark.parametrize(("recording", "jobs"), [("torque-6.1.3", 49), ("openpbs-23.06.06", 45)])
def test_the_kept_recordings_still_replay(pbs, recording, jobs):
    facts = pbs.replay(RECORDINGS / recording).facts("all")
    assert (facts["errors"], facts["jobs"]["counts"]["total"]) == ({}, jobs)
    assert facts["usage"]["quick_failures_count"] == 1


@pytest.mark.parametrize(("code", "kind", "advice"), [(15008, "permission", "acl_hosts"), (15007, "auth", "pbs_iff")])
def test_a_host_outside_acl_hosts_is_told_so(pbs, code, kind, advice):
    """The lines are composed from OpenPBS's source."""
    cluster = pbs.live("openpbs")
    complaint = f"auth: error returned: {code}\nauth: Unable to authenticate connection (head01:15001)"
    cluster.answer("qstat -Bf -w", f"echo '{complaint}' >&2; exit 255")
    error = cluster.facts()["errors"]["scheduler"]
    assert (error["kind"], advice in error["message"]) == (kind, True)
