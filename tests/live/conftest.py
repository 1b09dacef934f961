"""Live clusters. The session's labs are shared, so only read them; a test that breaks one takes its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import pytest

from lab import gridengine_scenario, slurm_scenario
from lab.gridengine import GridEngineLab
from lab.roots import REST_SUITES, TESTED_SUITES
from lab.sandbox import unavailable_reason
from lab.slurm import SlurmLab

_READ_ONLY_LABS = ("idle_slurm", "mixed_slurm", "idle_gridengine", "mixed_gridengine")
_TOPIC_LABS = (
    *("drill_lab", "host_lab", "waiting_slurm", "canary_slurm", "drain_slurm", "acting_slurm", "private_lab", "lab"),
    *("drill_cell", "host_cell", "waiting_cell", "canary_cell", "drain_cell"),
    *(
        "risky_slurm",
        "risky_cell",
        "maintained_slurm",
        "maintained_cell",
        "dying_slurm",
        "dying_cell",
        "planned_slurm",
        "planned_cell",
    ),
)
_GROUPS = {**dict.fromkeys(_READ_ONLY_LABS, "shared"), **{fixture: fixture for fixture in _TOPIC_LABS}}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """Keep the tests that share a lab on one worker, or each worker would start that lab."""
    for item in items:
        if group := next((group for fixture, group in _GROUPS.items() if fixture in item.fixturenames), None):
            suite = item.callspec.params["suite"] if "suite" in item.fixturenames else "once"
            item.add_marker(pytest.mark.xdist_group(f"{group}-{suite}"))


@pytest.fixture(scope="session", autouse=True)
def _require_lab() -> None:
    if reason := unavailable_reason():
        pytest.skip(reason)


@pytest.fixture(scope="session", params=TESTED_SUITES)
def suite(request: pytest.FixtureRequest) -> str:
    """Runs the test once for each Debian release."""
    return str(request.param)


@pytest.fixture(scope="session")
def idle_slurm(suite: str) -> Iterator[SlurmLab]:
    with SlurmLab(suite) as lab:
        yield lab


@pytest.fixture(scope="session")
def mixed_slurm(suite: str) -> Iterator[SlurmLab]:
    with SlurmLab(suite, rest=suite in REST_SUITES) as lab:
        slurm_scenario.make_mixed(lab)
        yield lab


@pytest.fixture
def new_slurm() -> Iterator[Callable[..., SlurmLab]]:
    """Starts labs, with SlurmLab's arguments, that end with the test."""
    with ExitStack() as labs:
        yield lambda *args, **options: labs.enter_context(SlurmLab(*args, **options))


@pytest.fixture(scope="session")
def idle_gridengine(suite: str) -> Iterator[GridEngineLab]:
    with GridEngineLab(suite) as lab:
        yield lab


@pytest.fixture(scope="session")
def mixed_gridengine(suite: str) -> Iterator[GridEngineLab]:
    with GridEngineLab(suite) as lab:
        gridengine_scenario.make_mixed(lab)
        yield lab


@pytest.fixture
def new_gridengine() -> Iterator[Callable[..., GridEngineLab]]:
    """Starts labs, with GridEngineLab's arguments, that end with the test."""
    with ExitStack() as labs:
        yield lambda *args, **options: labs.enter_context(GridEngineLab(*args, **options))
