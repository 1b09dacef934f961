"""What every lab offers: daemons to break, and three ways for Ansible on the host to reach it."""

from __future__ import annotations

import os
import shlex
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from .daemon import Daemon
from .sandbox import HEAD, Sandbox
from .ssh import configure_ssh

USERS = ("alice", "bob")


class Lab(Sandbox, ABC):
    """A scheduler in a sandbox. As a context manager it starts and stops itself."""

    scheduler: str
    nodes: tuple[str, ...]
    client_package: str
    #: The variable by which a client finds the cluster, and the path inside that it would name.
    locator: tuple[str, str]

    def __init__(self, suite: str) -> None:
        super().__init__(suite)
        self.daemons: dict[str, Daemon] = {}
        #: Ids of the jobs that were submitted through this object, by name.
        self.jobs: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Return once the cluster is healthy and idle."""
        try:
            self.boot()
            self._hide_other_schedulers()
            self.add_users(USERS)
            for node in self.nodes:
                self.add_host(node)
            self._start_scheduler()
        except BaseException:
            self.stop()
            raise
        return self

    @abstractmethod
    def _start_scheduler(self) -> None: ...

    def _add_daemon(self, name: str, argv: Sequence[str], ready: Callable[[], object], host: str = HEAD) -> Daemon:
        self.daemons[name] = Daemon(self, name, argv, ready, host)
        return self.daemons[name]

    def _commands_of(self, package: str) -> list[str]:
        listing = self.path(f"/var/lib/dpkg/info/{package}.list")
        files = listing.read_text().splitlines() if listing.exists() else []
        return [
            file
            for file in files
            if file.startswith(("/usr/bin/", "/usr/sbin/condor_")) or file.endswith("/sge_share_mon")
        ]

    def _hide_other_schedulers(self) -> None:
        """One root serves every lab, but detection should find what it would on a real head node."""
        traces = {
            "slurm-client": ["/etc/slurm"],
            "gridengine-client": ["/var/lib/gridengine", "/usr/lib/gridengine", "/etc/default/gridengine"],
        }
        traces.pop(self.client_package, None)
        for package, paths in traces.items():
            self.run("rm", "-rf", *paths, *self._commands_of(package))

    def _write_launcher(self, file: Path, program: str, entry: Sequence[str]) -> None:
        keep_folder = shlex.quote('cd "$0" 2>/dev/null; exec "$@"')
        file.write_text(f'#!/bin/sh\nexec {shlex.join(entry)} sh -c {keep_folder} "$PWD" {shlex.quote(program)} "$@"\n')
        file.chmod(0o755)

    def interpreter(self, *, user: str | None = None, host: str = HEAD, python: Path | None = None) -> Path:
        """Return an executable for ansible_python_interpreter. `python` is an installation on the host to mount."""
        program = python.resolve() if python else Path("/usr/bin/python3")
        if python and not self.path(program).exists():
            self.share(program.parents[1], writable=False)
        launcher = Path(tempfile.mkdtemp(prefix="interpreter-", dir=self.directory)) / "python"
        self._write_launcher(launcher, str(program), self.entry(user=user, host=host))
        # Ansible's async wrapper calls the interpreter again, from inside.
        self.path(launcher.parent).mkdir()
        self.path(launcher).symlink_to(program)
        return launcher

    def local_vars(self, *, user: str | None = None, host: str = HEAD, python: Path | None = None) -> dict[str, object]:
        """Return host variables that run modules inside through the local connection."""
        return {
            "ansible_connection": "local",
            "ansible_python_interpreter": str(self.interpreter(user=user, host=host, python=python)),
            # A plain user could not read a module file that root has written.
            "ansible_pipelining": True,
        }

    @cached_property
    def ssh_config(self) -> Path:
        """A file for `ssh -F` that reaches each of `hosts`, as any of `users`."""
        return configure_ssh(self)

    def ssh_vars(self, host: str = HEAD, *, user: str = "root") -> dict[str, object]:
        """Return host variables that reach one of `hosts` over real SSH."""
        return {
            "ansible_connection": "ssh",
            "ansible_host": host,
            "ansible_user": user,
            "ansible_ssh_args": f"-F {self.ssh_config}",
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    @cached_property
    def shims(self) -> Path:
        """A folder on the host with a stand-in for each of the scheduler's commands."""
        folder = self.directory / "shims"
        folder.mkdir()
        for command in (*self._commands_of(self.client_package), "/usr/bin/munge", "/usr/bin/unmunge"):
            self._write_launcher(folder / Path(command).name, command, self.entry())
        return folder

    def host_environment(self) -> dict[str, str]:
        """Return the variables with which a program on the host finds the commands and their configuration."""
        variable, inside = self.locator
        # The commands inherit the variable, so its path must lead to the same place on both sides.
        link = self.directory / Path(inside).name
        if not link.is_symlink():
            link.symlink_to(self.path(inside))
            self.path(link).symlink_to(inside)
        return {"PATH": f"{self.shims}:{os.environ['PATH']}", variable: str(link)}
