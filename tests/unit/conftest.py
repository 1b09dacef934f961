"""Unit tests never see the machine's own scheduler, in this process or in those that they start."""

import os

import pytest

from harness.hidden_schedulers import sitecustomize


@pytest.fixture(autouse=True)
def _hide_own_schedulers(monkeypatch):
    for name in [name for name in os.environ if name.startswith(sitecustomize.VARIABLES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(sitecustomize.__file__))
    monkeypatch.setenv("PBS_CONF_FILE", os.devnull)
    for name, look in sitecustomize.LOOKS.items():
        monkeypatch.setattr(os.path, name, look)
