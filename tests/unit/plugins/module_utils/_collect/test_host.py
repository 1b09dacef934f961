"""The section `host` where no lab can show it: on PBS, and with a mount that hangs."""

import socket

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.host import HostGathering
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import host as pbs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import paths
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.live import Live
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Host, Installation
from harness.direct import run_module


class Files(Host):
    """A host with these files, and with no process."""

    def __init__(self, files):
        super().__init__([], 5)
        self.env, self.files = {}, files

    def text(self, path):
        return super().text(path) if path.startswith("/proc/net") else self.files.get(path)

    def exists(self, path):
        return path in self.files


def pbs_section(host, scheduler="openpbs", mounts=()):
    source = Live(host, Installation(host.bin_path, {}, True))
    try:
        return HostGathering(source, lambda name: pbs.PbsHost(scheduler, source, name), None, mounts).section(None)
    finally:
        source.close()


def test_openpbs_knows_its_daemons_from_pbs_conf(tmp_path):
    (tmp_path / "mom_priv").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as mom:
        host = Files({"/etc/pbs.conf": f"PBS_START_MOM=1\nPBS_MOM_SERVICE_PORT={mom.getsockname()[1]}\n"})
        host.env["PBS_HOME"] = str(tmp_path)
        up = pbs_section(host)
    dead = pbs_section(host)
    assert (up["roles"], up["daemons"][0]["state"], dead["daemons"][0]["state"]) == (["node"], "up", "dead")
    assert [(row["path"], row["state"]) for row in up["folders"]] == [(f"{tmp_path}/mom_priv", "ok")]
    assert set(up["skipped"]) > {"auth", "clock", "hardware", "config", "disk", "mounts"}


@pytest.mark.parametrize(("listed", "roles"), [(True, ["controller", "node"]), (False, ["controller"])])
def test_a_torque_host_that_was_once_a_node_is_none_now(listed, roles, monkeypatch, tmp_path):
    host = Files({"/t/server_name": f"{socket.gethostname()}:15001\n", "/t/mom_priv/mom.lock": "1"})
    monkeypatch.setattr(host, "listens", lambda port: False)
    host.env["PBS_SERVER_HOME"], host.bin_path = "/t", [str(tmp_path)]
    answer = "echo '<Data><Node><name>n</name></Node></Data>'" if listed else "echo 'Unknown node' >&2; exit 1"
    (tmp_path / "pbsnodes").write_text(f"#!/bin/sh\n{answer}\n")
    (tmp_path / "pbsnodes").chmod(0o755)
    assert pbs_section(host, "torque")["roles"] == roles


def test_mounts_that_are_there_missing_or_hung(monkeypatch, tmp_path):
    def states(host, *mounts):
        return [row["state"] for row in pbs_section(host, mounts=mounts)["mounts"]]

    (tmp_path / "a link").symlink_to("/proc")
    assert states(Files({}), f"{tmp_path}/a link", str(tmp_path), "/no/such") == [
        "mounted",
        "not_mounted",
        "not_mounted",
    ]
    monkeypatch.setitem(paths.PATH_LAUNCHERS, "statvfs", ("/bin/sh", "-c", "sleep 600"))
    assert states(Host([], 0.1), "/a", "/b") == ["hung", "hung"]


@pytest.mark.parametrize(
    ("mounts", "words"), [("home", "not a full path"), ([f"/{n}" for n in range(51)], "limit is 50")]
)
def test_wrong_mounts_are_refused(mounts, words):
    assert words in run_module("hpc_diag", policy={"expect": {"mounts": mounts}})["msg"]
