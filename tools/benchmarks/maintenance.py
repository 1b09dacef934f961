"""The role rolling_maintenance: how soon it finishes, and what it costs the Ansible controller."""

from __future__ import annotations

import json
import math
import random
import re
import statistics
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.direct import CAPTURES
from harness.maintenance_model import days_with_a_window, days_with_fixed_batches
from harness.toy_torque import ToyTorque
from lab.sandbox import CHECKOUT
from lab.slurm import SlurmLab

from .live import Row
from .measuring import Bench, cost, with_release_1_1

_JOB_LENGTHS_S = (20, 40, 60, 120, 240)
_TIMED_PYTHON = "#!/bin/sh\n'{python}' \"$@\"\nstatus=$?\ntimes >> '{log}'\nexit $status\n"


def model(_scratch: Path, rounds: int) -> Iterator[Row]:
    for places, title, target in ((50, "10% at a time", "at least 4x"), (1, "one node at a time", "at least 10x")):
        window, batches = (
            statistics.median(days(500, places, seed) for seed in range(rounds))
            for days in (days_with_a_window, days_with_fixed_batches)
        )
        figure = f"{batches / window:.1f}x ({window:.1f} days against {batches:.1f})"
        yield f"Maintenance on a model of 500 busy nodes, {title}: speed over fixed batches", figure, target


def _command(scratch: Path, hosts: Mapping[str, object], **variables: object) -> list[str]:
    """The tasks do nothing, so that only the role is measured."""
    (scratch / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": {"hpc_query_host": "head"}}}))
    (scratch / "tasks.yml").write_text("- ansible.builtin.debug: {msg: done}\n")
    given = {"tasks": str(scratch / "tasks.yml"), **variables}
    return [
        *(str(Path(sys.executable).with_name("ansible-playbook")), "-i", str(scratch / "hosts.json")),
        *("-e", json.dumps({f"rolling_maintenance_{name}": value for name, value in given.items()})),
        "hpc.scheduler.rolling_maintenance",
    ]


def _seconds_on_a_busy_lab(scratch: Path, prefix: list[str]) -> float:
    """Each node has a row of jobs that wait for it. The seed gives both releases the same ones."""
    scratch.mkdir()
    chance = random.Random(1)
    with SlurmLab("trixie", accounting=False, extra_config=["PartitionName=every Nodes=ALL"]) as lab:
        for _turn in range(24):
            for node in lab.nodes:
                length = chance.choice(_JOB_LENGTHS_S)
                limit = str(math.ceil(length / 60))
                lab.submit("work", "-p", "every", "-w", node, "--exclusive", "-t", limit, command=f"sleep {length}")
        lab.wait_for(lambda: set(lab.node_states().values()) == {"allocated"}, "busy nodes")
        hosts = {name: lab.local_vars(host=name) for name in ("head", *lab.nodes)}
        return cost([*prefix, *_command(scratch, hosts)], limit_s=3600).seconds


def live(scratch: Path, _rounds: int) -> Iterator[Row]:
    """The two releases run side by side, since both mostly wait."""
    with ThreadPoolExecutor() as pool:
        prefixes: list[list[str]] = [[], with_release_1_1(scratch)]
        new, old = pool.map(_seconds_on_a_busy_lab, [scratch / "new", scratch / "old"], prefixes)
    figure = f"{old / new:.1f}x ({new:.0f} s against {old:.0f} s)"
    yield "Maintenance of 8 busy Slurm nodes, with the defaults: speed over release 1.1.0", figure, "at least 2x"


def _controller_cpu_s(scratch: Path, count: int, *options: str) -> float:
    """The hosts' modules run on this machine too, so their CPU time is taken off."""
    scratch = scratch / str(count)
    scratch.mkdir()
    names = [f"n{number}" for number in range(1, count + 1)]
    toy, python, log = ToyTorque(scratch / "toy", CAPTURES, dict.fromkeys(names)), scratch / "python", scratch / "times"
    python.write_text(_TIMED_PYTHON.format(python=sys.executable, log=log))
    python.chmod(0o755)
    hosts = {name: toy.host(name, python, hpc_query_host="n1", ansible_pipelining=True) for name in names}
    named_hosts = ["env", f"PYTHONPATH={CHECKOUT}/tests/harness/hidden_schedulers"]
    whole = cost([*named_hosts, *_command(scratch, hosts, batch_size=5), *options], limit_s=3600).cpu_s
    return whole - sum(
        int(minutes) * 60 + float(rest) for minutes, rest in re.findall(r"(\d+)m([\d.]+)s", log.read_text())
    )


def controller(scratch: Path, _rounds: int) -> Iterator[Row]:
    """One run of each, since CPU time varies little and these take minutes."""
    many = Bench(scratch, hosts=[f"n{number}" for number in range(1, 301)])
    bare = cost(many.play({"ansible.builtin.set_fact": {"a": 1}})).cpu_s
    check = _controller_cpu_s(scratch, 300, "--check")
    figure = f"{check / bare:.1f}x ({check:.1f} s against {bare:.1f} s)"
    yield "Maintenance with `--check` on 300 hosts: CPU over one bare `set_fact`", figure, "4x"
    few, more = (_controller_cpu_s(scratch, count) / count for count in (50, 200))
    figure = f"{more / few:.2f}x ({more:.1f} s against {few:.1f} s)"
    yield "Maintenance of 200 hosts: the Ansible controller's CPU for each over that at 50", figure, "2x"
