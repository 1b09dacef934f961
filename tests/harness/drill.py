"""Puts a lab through one situation after another, and collects the verdict on each."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from ansible import module_utils

from ansible_collections.hpc.scheduler.plugins.module_utils._transport import live
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Host
from harness.direct import run_module, statuses
from lab.cluster import Lab
from lab.sandbox import CHECKOUT

# Waits that count in minutes and hours count in seconds here. The clock of a busy test machine is not the subject.
HASTY = {
    "thresholds": {"jobs_stalled": {"warning": 1}, "starvation": {"warning": 1}, "jobs_stuck_exiting": {"warning": 2}},
    "skip": ["slurm_clock_latency"],
}

Situation = Callable[[Any], Iterator[None]]  # sets up, yields, and puts the lab back


def ask(lab: Lab, module: str, **arguments: Any) -> dict[str, Any]:
    """Run a module in this process, on the lab's commands. That is several times as quick as through Ansible."""
    # A port that is open on this machine would be that of its own scheduler.
    with mock.patch.dict("os.environ", lab.host_environment()), mock.patch.object(Host, "listens", return_value=False):
        return run_module(module, scheduler=lab.scheduler, **arguments)


def inside(
    lab: Lab, module: str, *, host: str, user: str | None = None, before: str = "", **arguments: Any
) -> dict[str, Any]:
    """Run a module on one of the lab's hosts, without Ansible's packing. `before` is Python that runs first."""
    library = lab.path("/var/tmp/library")
    if not library.exists():
        shutil.copytree(CHECKOUT / "plugins", library / "ansible_collections/hpc/scheduler/plugins")
        shutil.copytree(Path(module_utils.__file__).parent, library / "ansible/module_utils")
        (library / "ansible/__init__.py").touch()
        lab.run("python3", "-m", "compileall", "-q", "/var/tmp/library")
    script = f"{before}\nfrom ansible_collections.hpc.scheduler.plugins.modules.{module} import main; main()"
    given = json.dumps({"ANSIBLE_MODULE_ARGS": arguments})
    done = lab.attempt(
        "python3", "-c", script, host=host, user=user or "root", stdin=given, env={"PYTHONPATH": "/var/tmp/library"}
    )
    assert done.stdout.strip(), done.stderr
    return dict(json.loads(done.stdout))


def verdict_later(lab: Lab) -> dict[str, Any]:
    """With the default thresholds, as if the lab had stayed as it is for eleven minutes."""
    clock = mock.Mock(wraps=time, time=lambda: time.time() + 660)
    with mock.patch.object(live, "time", clock):
        return dict(ask(lab, "hpc_diag", policy={"skip": HASTY["skip"]})["health"])


def hasty_verdict(lab: Lab) -> dict[str, Any]:
    return dict(ask(lab, "hpc_diag", policy=HASTY)["health"])


def verdict_within(
    lab: Lab,
    seconds: float,
    is_final: Callable[[dict[str, Any]], object],
    judge: Callable[[Lab], dict[str, Any]] = hasty_verdict,
) -> dict[str, Any]:
    deadline = time.monotonic() + seconds
    while True:
        health = judge(lab)
        if is_final(health) or time.monotonic() > deadline:
            return dict(health)
        time.sleep(0.3)


def messages(health: dict[str, Any]) -> str:
    return "\n".join(f"{row['status']} {row['check']}: {row['message']}" for row in health["findings"])


def missed_faults(lab: Lab, faults: Mapping[Situation, str], clear: Callable[[], None]) -> dict[str, str]:
    """Each fault comes with words that the default verdict must hold. The lab must be `ok` again after each."""
    missed = {}
    for fault, words in faults.items():
        with contextmanager(fault)(lab):
            found = messages(
                verdict_within(lab, 20, lambda health, words=words: words in messages(health), verdict_later)
            )
            clear()
        after = verdict_within(lab, 20, lambda health: health["status"] == "ok")
        if words not in found or after["status"] != "ok":
            missed[fault.__name__] = f"{found or 'ok'}; afterwards {statuses(after)}"
    return missed


def false_alarms(lab: Lab, situations: list[Situation], clear: Callable[[], None]) -> dict[str, str]:
    alarms = {}
    for situation in situations:
        with contextmanager(situation)(lab):
            time.sleep(2.1)  # past every threshold of HASTY
            health = verdict_within(lab, 0, bool)
            clear()
        if health["status"] != "ok":
            alarms[situation.__name__] = messages(health)
    return alarms
