"""Unit tests never see the machine's own scheduler, in this process or in those that they start."""

import os
from pathlib import Path

import pytest

from harness.hidden_schedulers import sitecustomize


def pytest_collection_modifyitems(items):
    """Those that start Ansible take longest. If they come first, the workers end together."""
    items.sort(key=lambda item: item.path.is_relative_to(Path(__file__).with_name("plugins")))


@pytest.fixture(autouse=True)
def _hide_own_schedulers(monkeypatch):
    for name in [name for name in os.environ if name.startswith(sitecustomize.VARIABLES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(sitecustomize.__file__))
    monkeypatch.setenv("PBS_CONF_FILE", os.devnull)
    for name, look in sitecustomize.LOOKS.items():
        monkeypatch.setattr(os.path, name, look)
