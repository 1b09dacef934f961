"""The order of the unit tests, and what they share."""

import os
from pathlib import Path

import pytest


def pytest_collection_modifyitems(items):
    """Those that start Ansible take longest. If they come first, the workers end together."""
    items.sort(key=lambda item: item.path.is_relative_to(Path(__file__).with_name("plugins")))


@pytest.fixture(autouse=True)
def _ignore_own_pbs_conf(monkeypatch):
    """A stand-in for OpenPBS would otherwise get the settings in the machine's /etc/pbs.conf."""
    monkeypatch.setenv("PBS_CONF_FILE", os.devnull)
