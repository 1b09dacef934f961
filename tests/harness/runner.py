"""Run modules and playbooks through real Ansible, and return their results as plain data."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.cluster import Lab

Result = dict[str, Any]
Variables = Mapping[str, Any]
#: Where a module runs: a lab's head node, a host with these variables, or (None) this machine.
Target = Lab | Variables | None

_LOCALHOST = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}


@dataclass(frozen=True)
class Run:
    """A finished Ansible program. Each event has the keys host, task and result."""

    returncode: int
    stdout: str
    stderr: str
    events: list[dict[str, Any]]

    def results(self, *, host: str | None = None, task: str | None = None) -> list[Result]:
        """Return results in the order in which they came. `failed` is always among their keys."""
        return [e["result"] for e in self.events if host in (None, e["host"]) and task in (None, e["task"])]

    def __str__(self) -> str:
        return f"exit status {self.returncode}\n{self.stdout}\n{self.stderr}"


@dataclass(frozen=True)
class Ansible:
    """One installation of ansible-core, blind to the user's configuration, with the checkout as its collection."""

    bin_directory: Path
    collections: Path
    scratch: Path

    def module(
        self,
        name: str,
        args: Variables | None = None,
        *,
        on: Target = None,
        env: Mapping[str, str] | None = None,
        check_mode: bool = False,
    ) -> Result:
        """Run `ansible -m NAME`. The collection's modules go by their short names too. A failure is returned."""
        options = ["-i", self._inventory({"target": on}), "-m", name, *(["--check"] if check_mode else [])]
        run = self.command("ansible", "target", *options, *(["-a", json.dumps(args)] if args else []), env=env)
        assert len(run.events) == 1, str(run)
        return run.results()[0]

    def tasks(
        self, tasks: Sequence[Variables], *, on: Target = None, env: Mapping[str, str] | None = None
    ) -> list[Result]:
        """Run tasks in one play, which is far quicker than a run for each. A failure is returned and stops nothing."""
        play = {"hosts": "all", "gather_facts": False, "ignore_errors": True, "tasks": list(tasks)}
        run = self.playbook([play], hosts={"target": on}, env=env)
        assert run.returncode == 0, str(run)
        return run.results()

    def playbook(
        self,
        plays: Sequence[Variables] | Path | str,
        *options: str,
        hosts: Mapping[str, Target] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Run:
        """Run plays, a playbook file or a collection's playbook, by default on localhost."""
        playbook = str(plays) if isinstance(plays, Path | str) else self._save(list(plays))
        inventory = self._inventory(hosts or {"localhost": None})
        return self.command("ansible-playbook", "-i", inventory, playbook, *options, env=env)

    def command(
        self, program: str, *arguments: str, env: Mapping[str, str] | None = None, cwd: Path | None = None
    ) -> Run:
        """Run any of Ansible's programs. With the local connection, `env` reaches the modules."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        log, config = folder / "results.jsonl", folder / "ansible.cfg"
        log.touch()
        config.touch()
        environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")},
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_CONFIG": str(config),
            "ANSIBLE_COLLECTIONS_PATH": str(self.collections),
            "ANSIBLE_LIBRARY": str(self.collections / "ansible_collections/hpc/scheduler/plugins/modules"),
            "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("callback_plugins")),
            "ANSIBLE_LOAD_CALLBACK_PLUGINS": "1",
            "ANSIBLE_PIPELINING": "1",
            "HPC_RESULT_LOG": str(log),
            **(env or {}),
        }
        if environment["ANSIBLE_COLLECTIONS_PATH"] == str(self.collections):
            environment["HPC_PACKED_MODULES"] = str(self.scratch / "packed")
        done = subprocess.run(
            [str(self.bin_directory / program), *arguments],
            cwd=cwd or folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=600,
            check=False,
        )
        events = [json.loads(line) for line in log.read_text().splitlines()]
        return Run(done.returncode, done.stdout, done.stderr, events)

    def _inventory(self, hosts: Mapping[str, Target]) -> str:
        variables = {
            name: target.local_vars() if isinstance(target, Lab) else dict(target or _LOCALHOST)
            for name, target in hosts.items()
        }
        return self._save({"all": {"hosts": variables}})

    def _save(self, data: object) -> str:
        with tempfile.NamedTemporaryFile("w", dir=self.scratch, suffix=".json", delete=False) as file:
            json.dump(data, file)
        return file.name
