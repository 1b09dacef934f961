"""The checks of the hardware: on one host against `setup`, and across a fleet. The hardware is made up."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness.made_up_hardware import element, nvidia_xml
from lab.sandbox import CHECKOUT

from .live import Row
from .measuring import Bench, cost, in_turn, ratio

_STAND_IN = """#!/bin/sh
name=$(grep -oE 'modules[.](setup|host_info|hpc_facts)' | head -1)
exec cat {folder}/"${{name#*.}}"
"""
_COMPARE = """
import json, sys, time
from ansible_collections.hpc.scheduler.plugins.plugin_utils._judging import health
result = json.load(sys.stdin)
hosts = {f"n{at}": json.loads(json.dumps({"host": result["host"]})) for at in range(5000)}
hosts["n17"]["host"]["profile"]["versions"]["kernel"] = "another"
began = time.monotonic()
assert "host_outlier" in {row["check"] for row in health({"failed": True}, None, hosts)["findings"]}
print(time.monotonic() - began)
"""


def _shipped(scratch: Path, command: list[str]) -> Path:
    """The file that Ansible makes of a module."""
    folder = scratch / command[-1 if "-a" not in command else -3]
    keep = {"ANSIBLE_KEEP_REMOTE_FILES": "1", "ANSIBLE_REMOTE_TMP": str(folder)}
    subprocess.run(
        [*command, "-e", "ansible_pipelining=false"], env={**os.environ, **keep}, capture_output=True, check=True
    )
    return next(folder.rglob("AnsiballZ_*.py"))


def one_host(scratch: Path, rounds: int) -> Iterator[Row]:
    """The XML and the log are replayed from files, so a second run gives the cost of all that is read live."""
    saved = scratch / "saved"
    saved.mkdir()
    clocks = element("supported_clocks", element("supported_graphics_clock", "1980 MHz") * 700)
    (saved / "nvidia-smi.xml").write_text(nvidia_xml(*[clocks] * 8))
    lines = ("NVRM: Xid (PCI:0000:1a:00): 13, pid=7, Graphics Exception", *["audit: type=1400 apparmor=STATUS"] * 9)
    (saved / "dmesg.txt").write_text("".join(f"4,{at},{at},-;{lines[at % 10]}\n" for at in range(100_000)))
    bench = Bench(scratch)
    files = {
        "setup": _shipped(scratch, bench.module("setup")),
        "live": _shipped(scratch, bench.module("hpc.scheduler.host_info")),
        "saved": _shipped(scratch, bench.module("host_info", replay=str(saved))),
    }
    costs = in_turn({name: [sys.executable, str(file)] for name, file in files.items()}, rounds)
    setup = costs["setup"].cpu_s
    for name, title in (("live", "on a host without a GPU"), ("saved", "with 8 GPUs' XML and 100,000 lines of log")):
        own = costs[name].cpu_s
        yield (
            f"`host_info` {title}: CPU on the node over `setup`",
            f"{own / setup:.2f}x ({own:.2f} s against {setup:.2f} s)",
            "1x",
        )
    size, rival = (files[name].stat().st_size / 1024 for name in ("live", "setup"))
    yield (
        "`host_info`: size as Ansible ships it over `setup`",
        f"{size / rival:.2f}x ({size:.0f} KB against {rival:.0f} KB)",
        "1x",
    )


def fleet(scratch: Path, rounds: int) -> Iterator[Row]:
    result = json.dumps(Bench(scratch).result("host_info"))
    times = [
        float(subprocess.check_output([sys.executable, "-c", _COMPARE], input=result, text=True))
        for _round in range(rounds)
    ]
    yield "Judging and comparing the results of 5,000 hosts", f"{statistics.median(times):.1f} s", "5 s"


def controller(scratch: Path, _rounds: int) -> Iterator[Row]:
    """The hosts' Python is a stand-in that prints a saved result, so nearly all CPU time is the controller's."""
    hosts, here = [f"n{number}" for number in range(1, 301)], Bench(scratch)
    cluster = str(CHECKOUT / "examples/troubled-cluster")
    for name, options in (("setup", {}), ("host_info", {}), ("hpc_facts", {"replay": cluster, "hosts": hosts})):
        (scratch / name).write_text(json.dumps(here.result(name, **options)))
    python = scratch / "python"
    python.write_text(_STAND_IN.format(folder=scratch))
    python.chmod(0o755)
    bench = Bench(scratch, hosts=hosts, ansible_python_interpreter=str(python))
    gate = bench.playbook("health_check", health_check_hosts=True, health_check_fail_on="never")
    figure = ratio(cost(gate).cpu_s, cost(bench.play({"ansible.builtin.setup": {}})).cpu_s)
    yield "The gate with `health_check_hosts` on 300 hosts: the Ansible controller's CPU over `setup`", figure, "1.3x"
