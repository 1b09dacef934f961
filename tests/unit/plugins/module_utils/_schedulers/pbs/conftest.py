"""Two ways to put captured output before the modules: stand-in commands, and a folder filled by hand."""

from __future__ import annotations

import csv
import json
import shlex
import tempfile
from pathlib import Path
from typing import Any

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, ParseError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Host
from harness.direct import CAPTURES, run_module

ROOTS = {"torque": CAPTURES / "torque/6.1.3", "openpbs": CAPTURES / "openpbs/23.06.06"}
CAPTURED_AT = 1798200700

_MODULES = {
    "facts": "hpc_facts",
    "diag": "hpc_diag",
    "jobs": "job_info",
    "nodes": "node_info",
    "queues": "queue_info",
    "usage": "usage_info",
}


class Cluster:
    """Runs a module's work in this process. `options` are those that reach the cluster."""

    def __init__(self, **options: Any) -> None:
        self.options = options

    def run(self, task: str, **options: Any) -> Any:
        """A task that fails raises its error."""
        result = run_module(_MODULES[task], **json.loads(json.dumps({**self.options, **options}, default=str)))
        if result.get("kind") == "parse":
            raise ParseError(result["msg"])
        if result["failed"]:
            raise SchedulerError(result["kind"], result["msg"]) if "kind" in result else InputError(result["msg"])
        return result

    def facts(self, *subset: str, **options: Any) -> Any:
        return self.run("facts", gather_subset=subset or ["all", "!usage"], **options)["ansible_facts"]["hpc"]

    def jobs(self, **options: Any) -> dict[str, Any]:
        """By id, without the server's name."""
        return {job["id"].split(".")[0]: job for job in self.run("jobs", **options)["jobs"]}

    def nodes(self, **options: Any) -> dict[str, Any]:
        return {node["name"]: node for node in self.run("nodes", **options)["nodes"]}

    def wait(self, **options: Any) -> Any:
        return run_module("scheduler_wait", wait_timeout=0, **self.options, **options)

    def findings(self, **options: Any) -> dict[str, str]:
        return {finding["check"]: finding["status"] for finding in self.run("diag", **options)["health"]["findings"]}


class StandIns(Cluster):
    """Commands that serve a capture only for the command line that produced it. Later folders override earlier."""

    def __init__(self, folder: Path, captures: list[Path]) -> None:
        super().__init__(scheduler="auto", bin_path=[str(folder)])
        self.folder = folder
        self._answers: dict[str, dict[str, str]] = {"qstat": {}, "pbsnodes": {}}
        for capture in captures:
            with (capture / "COMMANDS.tsv").open() as table:
                for row in csv.DictReader(table, delimiter="\t"):
                    stderr = "/dev/null" if row["stderr_file"] == "-" else capture / row["stderr_file"]
                    served = f"cat '{capture / row['file']}'; cat '{stderr}' >&2; exit {row['exit_code']}"
                    self.answer(row["command"], served if row["exit_code"].isdigit() else "exec sleep 600")

    def answer(self, command: str, script: str) -> None:
        program, *arguments = shlex.split(command)
        if program != "cat":
            self._answers.setdefault(Path(program).name, {})["|".join(arguments)] = script
        for name, answers in self._answers.items():
            cases = "".join(f"{shlex.quote(line)}) {answer};;\n" for line, answer in answers.items())
            (self.folder / name).write_text(
                f"#!/bin/sh\necho {name} \"$@\" >> '{self.folder}/calls'\nIFS='|'\n"
                f'case "$*" in\n{cases}*) echo "no capture for {name} $*" >&2; exit 64;;\nesac\n'
            )
            (self.folder / name).chmod(0o755)

    @property
    def calls(self) -> list[str]:
        return (self.folder / "calls").read_text().splitlines()


class Pbs:
    def __init__(self, scratch: Path, monkeypatch: pytest.MonkeyPatch) -> None:
        self._scratch = scratch
        self._monkeypatch = monkeypatch
        self.accounting = scratch / "home/server_priv/accounting"
        self.accounting.mkdir(parents=True)
        (scratch / "pbs.conf").write_text(f"PBS_SERVER=head01\nPBS_HOME={scratch}/home\n")
        self.env = {"PBS_CONF_FILE": str(scratch / "pbs.conf"), "PBS_SERVER_HOME": str(scratch / "home")}
        for name, value in {**self.env, "PBS_DEFAULT": "head01"}.items():
            monkeypatch.setenv(name, value)
        self.log_in("root", "head01.example.org")

    def log_in(self, user: str, host: str) -> None:
        self._monkeypatch.setattr(Host, "user", lambda _self: {"name": user, "home": "/"})
        self._monkeypatch.setattr(Host, "names", lambda _self: [host, host.split(".", maxsplit=1)[0]])

    def stop_clock(self) -> None:
        self._monkeypatch.setattr("time.time", lambda: CAPTURED_AT)

    def path(self, scheduler: str, name: str) -> Path:
        return ROOTS.get(scheduler, CAPTURES / scheduler) / name

    def live(self, scheduler: str, *scenarios: str) -> StandIns:
        """The busy cluster, but for what the scenarios captured."""
        folders = [self.path(scheduler, name) for name in (*(["."] if scheduler in ROOTS else []), *scenarios)]
        return StandIns(Path(tempfile.mkdtemp(dir=self._scratch)), folders)

    def replay(self, folder: Path) -> Cluster:
        return Cluster(scheduler="auto", replay=str(folder))

    def fault(self, name: str) -> Cluster:
        """An edited or composed folder of tests/faults."""
        return Cluster(scheduler=name.partition("-")[0], replay=str(CAPTURES.parent / "faults" / name))

    def saved(self, scheduler: str, **files: str | bytes) -> Cluster:
        """`jobs_txt` fills jobs.txt: with the capture that a string names, or with these bytes."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        for name, content in files.items():
            data = content if isinstance(content, bytes) else self.path(scheduler, content).read_bytes()
            (folder / name.replace("_", ".")).write_bytes(data)
        return Cluster(scheduler=scheduler, replay=str(folder))


@pytest.fixture
def pbs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Pbs:
    return Pbs(tmp_path, monkeypatch)
