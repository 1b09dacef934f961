"""Real SSH into a sandbox. It has no uplink, so each connection starts its own sshd on a pipe."""

from __future__ import annotations

import shlex
from pathlib import Path

from .sandbox import Sandbox

_SERVER = """\
HostKey /etc/ssh/lab_host
AuthorizedKeysFile /etc/ssh/lab_user.pub
PasswordAuthentication no
Subsystem sftp internal-sftp
"""

_CLIENT = """\
Host *
  IdentityFile {directory}/ssh_key
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile {directory}/known_hosts
  BatchMode yes
  ControlMaster auto
  ControlPath {directory}/ssh-%r@%h
  ControlPersist 60
"""


def configure_ssh(sandbox: Sandbox) -> Path:
    """Make keys for this sandbox alone, and return the client's configuration file."""
    for key in ("lab_host", "lab_user"):
        sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", f"/etc/ssh/{key}")
    sandbox.write("/etc/ssh/sshd_config", _SERVER)
    sandbox.path("/run/sshd").mkdir(exist_ok=True)

    directory = sandbox.directory
    (directory / "ssh_key").touch(mode=0o600)
    (directory / "ssh_key").write_text(sandbox.path("/etc/ssh/lab_user").read_text())
    (directory / "known_hosts").write_text("* " + sandbox.path("/etc/ssh/lab_host.pub").read_text())
    routes = "".join(
        f"Host {host}\n  ProxyCommand {shlex.join(sandbox.entry(host=host))} /usr/sbin/sshd -i\n"
        for host in sandbox.hosts
    )
    config = directory / "ssh_config"
    config.write_text(routes + _CLIENT.format(directory=directory))
    return config
