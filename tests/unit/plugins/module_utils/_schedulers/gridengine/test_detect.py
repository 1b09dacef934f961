"""Finding the cell without a login shell. The commands are empty stand-ins that are never run."""

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.entry import GRIDENGINE
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Host


@pytest.fixture
def root(tmp_path):
    (tmp_path / "bin/lx-amd64").mkdir(parents=True)
    for command in ("qconf", "qstat"):
        (tmp_path / "bin/lx-amd64" / command).touch(0o755)
    return tmp_path


def add_cell(root, name):
    (root / name / "common").mkdir(parents=True)
    (root / name / "common/act_qmaster").write_text("head\n")
    (root / name / "common/settings.sh").write_text("SGE_QMASTER_PORT=701; export SGE_QMASTER_PORT\n")


def detect(bin_path=(), **env):
    host = Host([str(folder) for folder in bin_path], 10)
    host.env = env
    return GRIDENGINE.detect(host, "auto")


def test_the_commands_folder_leads_to_the_cell_and_its_port(root):
    add_cell(root, "physics")
    found = detect([root / "bin/lx-amd64"], SGE_LOAD_AVG="mem_free", TZ="Asia/Tokyo")
    assert [found.env[name] for name in ("SGE_ROOT", "SGE_CELL", "SGE_QMASTER_PORT")] == [str(root), "physics", "701"]
    assert (found.configured, found.env["TZ"], "SGE_LOAD_AVG" in found.env) == (True, "UTC0", False)


def test_sge_root_leads_to_the_commands_and_the_callers_port_wins(root):
    add_cell(root, "default")
    add_cell(root, "test")
    found = detect(SGE_ROOT=str(root), SGE_QMASTER_PORT="6444")
    assert str(root / "bin/lx-amd64") in found.folders
    assert (found.env["SGE_CELL"], found.env["SGE_QMASTER_PORT"], found.fault) == ("default", "6444", None)


def test_several_cells_need_a_choice(root):
    add_cell(root, "one")
    add_cell(root, "two")
    assert "SGE_CELL" in str(detect(SGE_ROOT=str(root)).fault)
    assert detect(SGE_ROOT=str(root), SGE_CELL="two").fault is None
