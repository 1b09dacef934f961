"""The unit tests need neither Ansible's command line nor a lab."""

import os

import pytest


@pytest.fixture
def ansible():
    pytest.fail("A test that runs Ansible belongs in tests/integration.")


oldest_ansible = ansible


@pytest.fixture(autouse=True)
def _ignore_own_pbs_conf(monkeypatch):
    """A stand-in for OpenPBS would otherwise get the settings in the machine's /etc/pbs.conf."""
    monkeypatch.setenv("PBS_CONF_FILE", os.devnull)
