"""Hosts whose pyslurm is missing or can't be imported."""

from __future__ import annotations

import os
import sys

import pytest

from harness.direct import facts_of, run_module


@pytest.fixture
def broken(tmp_path, monkeypatch):
    """Return a function that installs a package which never gets past its import."""

    def install(code):
        (tmp_path / "pyslurm").mkdir()
        (tmp_path / "pyslurm/__init__.py").write_text(code)
        (tmp_path / "pyslurm/version.py").write_text('__version__ = "25.11.2"\n')
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    return install


def test_facts_succeed_on_a_host_with_neither_slurm_nor_pyslurm():
    facts = facts_of(backend="pyslurm", scheduler="slurm")
    assert facts["scheduler"]["type"] is None
    assert "pyslurm in /" in facts["errors"]["scheduler"]["message"]


def test_an_import_that_hangs_ends_at_the_timeout(broken):
    broken("import time; time.sleep(900)")
    result = run_module("hpc_diag", scheduler="slurm", backend="pyslurm", timeout=0.5)
    assert (result["health"]["status"], result["errors"]["scheduler"]["kind"]) == ("critical", "timeout")


def test_an_import_that_ends_the_interpreter_ends_only_the_child(broken):
    broken("import os; os._exit(1)")
    result = run_module("hpc_diag", scheduler="slurm", backend="pyslurm")
    assert "pyslurm" not in sys.modules
    assert result["scheduler"]["reachable"] is False
    assert "failed with exit code 1" in result["errors"]["scheduler"]["message"]
