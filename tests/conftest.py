"""Makes the checkout importable as hpc.scheduler, hides the machine's own scheduler, and offers real Ansible."""

from __future__ import annotations

import atexit
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

sys.path.insert(0, str(Path(__file__).parent))

from harness import toolchain
from harness.hidden_schedulers import sitecustomize
from harness.runner import Ansible
from lab.sandbox import CHECKOUT

pytest.register_assert_rewrite("harness.backends", "harness.rest_parity")

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=50,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("long", max_examples=3000, deadline=None)
settings.load_profile("quick")


def _link_collection() -> Path:
    """Return a collections path that leads to the checkout, whatever that is called."""
    path = Path(tempfile.mkdtemp(prefix="hpc-collections-"))
    atexit.register(shutil.rmtree, path)
    (path / "ansible_collections/hpc").mkdir(parents=True)
    (path / "ansible_collections/hpc/scheduler").symlink_to(CHECKOUT)
    return path


COLLECTIONS = _link_collection()
sys.path.insert(0, str(COLLECTIONS))


def _forbid_skip(report: pytest.TestReport | pytest.CollectReport) -> None:
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("HPC_NO_SKIPS") == "1":
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
        report.outcome = "failed"
        report.longrepr = f"HPC_NO_SKIPS=1 allows no skip. {reason}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if not item.get_closest_marker("pyslurm"):
        _forbid_skip(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    _forbid_skip(report)
    return report


@pytest.fixture(scope="session", autouse=True)
def _hide_own_schedulers() -> Iterator[None]:
    """From this process and from those that it starts."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(sitecustomize.VARIABLES)]:
            patch.delenv(name)
        patch.setenv("PYTHONPATH", os.path.dirname(sitecustomize.__file__))
        for name, look in sitecustomize.LOOKS.items():
            patch.setattr(os.path, name, look)
        yield


@pytest.fixture(scope="session")
def ansible(tmp_path_factory: pytest.TempPathFactory) -> Ansible:
    """The newest ansible-core."""
    return Ansible(Path(sys.executable).parent, COLLECTIONS, tmp_path_factory.mktemp("ansible"))


def _or_skip(find: Callable[[], Path]) -> Path:
    try:
        return find()
    except toolchain.Unavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def oldest_ansible(tmp_path_factory: pytest.TempPathFactory) -> Ansible:
    """ansible-core 2.16, the last that supports Python 3.6 on a node."""
    return Ansible(_or_skip(toolchain.oldest_core), COLLECTIONS, tmp_path_factory.mktemp("ansible"))


@pytest.fixture(scope="session")
def python36() -> Path:
    """A Python 3.6, for `lab.local_vars(python=...)` or ansible_python_interpreter."""
    return _or_skip(toolchain.oldest_node_python)


@pytest.fixture(scope="session")
def promtool() -> Path:
    return _or_skip(toolchain.promtool)
