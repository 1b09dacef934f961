"""Times commands in turn, and Ansible's runs among them."""

from __future__ import annotations

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lab.cluster import Lab
from lab.sandbox import CHECKOUT

_NOTE_PEAK = """
import atexit, os
def note():
    peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
    open(os.environ["HPC_PEAK_FILE"], "w").write(peak)
atexit.register(note)
"""
_NOTE_COMMAND = '#!/bin/sh\n{{ printf "%s\\0" "${{0##*/}}" "$@"; }} > {folder}/call.$$\nexec {program} "$@"\n'


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # of the largest process
    finished: bool = True
    cpu_s: float = 0


def cost(argv: Sequence[str], limit_s: int = 600) -> Cost:
    began = time.monotonic()
    with tempfile.TemporaryFile() as output:
        command = ["timeout", "--signal=KILL", str(limit_s), *argv]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=CHECKOUT)
        _pid, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        if status and seconds < limit_s:
            output.seek(0)
            raise SystemExit(f"{shlex.join(argv)[:300]} failed:\n{output.read(2000).decode(errors='replace')}")
    return Cost(seconds, usage.ru_maxrss / 1024, not status, usage.ru_utime + usage.ru_stime)


def in_turn(commands: Mapping[str, Sequence[str]], rounds: int) -> dict[str, Cost]:
    """Medians. The commands alternate, so that a change in the machine's load hits all alike."""
    costs = [{name: cost(argv) for name, argv in commands.items()} for _ in range(rounds)]
    return {
        name: Cost(
            seconds=statistics.median(c[name].seconds for c in costs),
            megabytes=max(c[name].megabytes for c in costs),
            cpu_s=statistics.median(c[name].cpu_s for c in costs),
        )
        for name in commands
    }


def ratio(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f}x ({ours:.1f} s against {theirs:.1f} s)"


def with_release_1_1(scratch: Path) -> list[str]:
    """The words that make one of Ansible's command lines use release 1.1.0 instead of the checkout."""
    archive = subprocess.check_output(
        ["git", "archive", "--prefix=ansible_collections/hpc/scheduler/", "26dd52a"], cwd=CHECKOUT
    )
    subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
    return ["env", f"ANSIBLE_COLLECTIONS_PATH={scratch}"]


class Bench:
    """Builds Ansible's command lines, for a lab or for this machine."""

    def __init__(
        self, scratch: Path, lab: Lab | None = None, hosts: Sequence[str] = ("head",), **variables: object
    ) -> None:
        self.scratch = scratch
        self.lab = lab
        local = {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "ansible_pipelining": True,
        }
        self._inventory = self._save(
            {"all": {"hosts": dict.fromkeys(hosts), "vars": {**(lab.local_vars() if lab else local), **variables}}}
        )

    def _save(self, data: object) -> str:
        with tempfile.NamedTemporaryFile("w", dir=self.scratch, suffix=".json", delete=False) as file:
            json.dump(data, file)
        return file.name

    def _program(self, name: str) -> list[str]:
        return [str(Path(sys.executable).with_name(name)), "-i", self._inventory]

    def module(self, name: str, /, **arguments: Any) -> list[str]:
        return [*self._program("ansible"), "all", "-m", name, *(["-a", json.dumps(arguments)] if arguments else [])]

    def play(self, *tasks: Mapping[str, Any]) -> list[str]:
        return [
            *self._program("ansible-playbook"),
            self._save([{"hosts": "all", "gather_facts": False, "tasks": tasks}]),
        ]

    def playbook(self, name: str, **variables: object) -> list[str]:
        return [*self._program("ansible-playbook"), f"hpc.scheduler.{name}", "-e", json.dumps(variables)]

    def result(self, name: str, **arguments: Any) -> dict[str, Any]:
        environment = {**os.environ, "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
        output = subprocess.check_output(self.module(name, **arguments), env=environment, cwd=CHECKOUT, text=True)
        return dict(json.loads(output.partition(" => ")[2]))

    def module_megabytes(self, name: str, **arguments: Any) -> float:
        """The peak of the module's own process, without the commands that it runs."""
        (self.scratch / "sitecustomize.py").write_text(_NOTE_PEAK)
        variables = {"PYTHONPATH": str(self.scratch), "HPC_PEAK_FILE": str(self.scratch / "peak")}
        cost(self.play({f"hpc.scheduler.{name}": arguments, "environment": variables}))
        return int((self.scratch / "peak").read_text()) / 1024

    def bare_commands(
        self, programs: Mapping[str, str], variables: str, module: str = "hpc_diag", **arguments: Any
    ) -> list[str]:
        """One shell line of exactly what the module runs, as wrappers of `programs` (name to path) see it."""
        assert self.lab
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for name, program in programs.items():
            (folder / name).write_text(_NOTE_COMMAND.format(folder=folder, program=program))
            (folder / name).chmod(0o755)
        cost(self.module(module, bin_path=[str(folder)], **arguments))
        calls = [file.read_text().split("\0")[:-1] for file in folder.glob("call.*")]
        if not calls:
            raise SystemExit(f"{module} ran none of the wrapped commands: {', '.join(programs)}")
        lines = [f"{shlex.join([programs[name], *words])} >/dev/null 2>&1" for name, *words in calls]
        return [*self.lab.entry(), "sh", "-c", "; ".join([f"export {variables}", *lines, "true"])]
