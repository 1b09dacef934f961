"""A cluster keeps its name in the report folder, and its files are replaced together."""

import os
import stat

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.plugin_utils._report_folder import Cluster, ReportFolder

EAST = Cluster("slurm linux", "e[1-4]", "east", "hosts")
WEST = Cluster("slurm linux", "w[1-4]", "west", "hosts")


def report(folder, cluster, text="ok", chosen="", query_host=None):
    reports = ReportFolder(str(folder))
    with reports.locked():
        own_name = cluster.scheduler.partition(" ")[2] or None
        name = reports.name_for(cluster, chosen, own_name, query_host or cluster.hosts)
        reports.write(name, cluster, {"json": text, "md": text})
    return name


def test_two_clusters_of_one_name_keep_apart_whichever_host_asks(tmp_path):
    assert [report(tmp_path, each) for each in (EAST, WEST)] == ["linux", "linux-west"]
    assert [report(tmp_path, each, query_host="other") for each in (WEST, EAST)] == ["linux-west", "linux"]


def test_a_cluster_that_is_down_replaces_its_own_reports(tmp_path):
    report(tmp_path, EAST), report(tmp_path, WEST)
    assert report(tmp_path, WEST._replace(scheduler="", machines=""), "critical") == "linux-west"
    assert [(tmp_path / name).read_text() for name in ("linux.md", "linux-west.md")] == ["ok", "critical"]


def test_a_chosen_name_that_another_cluster_has_is_refused(tmp_path):
    report(tmp_path, EAST, chosen="main")
    with pytest.raises(InputError, match="those of another cluster"):
        report(tmp_path, WEST, "critical", chosen="main")
    assert (tmp_path / "main.md").read_text() == "ok"


def test_no_file_is_replaced_if_one_can_not_be(tmp_path):
    report(tmp_path, EAST)
    (tmp_path / "linux.md").unlink()
    (tmp_path / "linux.md").mkdir()
    with pytest.raises(IsADirectoryError):
        report(tmp_path, EAST, "critical")
    assert (tmp_path / "linux.json").read_text() == "ok" and not list(tmp_path.glob(".*.new"))


def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(tmp_path):
    usual = os.umask(0o077)
    try:
        report(tmp_path, EAST)
        (tmp_path / "linux.md").chmod(0o640)
        report(tmp_path, EAST)
    finally:
        os.umask(usual)
    assert [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("linux.json", "linux.md")] == [0o600, 0o640]
