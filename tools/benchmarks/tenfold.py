"""Whole runs at a usual size and at ten times that, to show what grows too fast. Each runs once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lab import gridengine_scenario, slurm_scenario
from lab.gridengine import GridEngineLab
from lab.slurm import SlurmLab

from . import replayed
from .live import Row
from .measuring import Bench, cost

_Times = dict[str, float]
_RUNNING = replayed.SLURM._replace(record=rb"(?m)^()\d+(<\w+>N/A<\w+>RUNNING<[^\n]*\$\n)")


def _times(commands: Mapping[str, Sequence[str]]) -> _Times:
    return {name: cost(argv).seconds for name, argv in commands.items()}


def _rows(sizes: str, small: _Times, large: _Times) -> Iterator[Row]:
    for name in small:
        yield f"{sizes}: {name}", f"{small[name]:.1f} s and {large[name]:.1f} s", ""


def _listings(bench: Bench, *modules: str, **options: object) -> dict[str, list[str]]:
    return {f"`{name}`": bench.module(name, **options) for name in modules}


def _on_slurm(scratch: Path, nodes: int) -> _Times:
    with SlurmLab("trixie", fake_nodes=nodes, rest=True) as lab:
        slurm_scenario.load_jobs(lab, nodes * 2 // 5)
        bench, rest = Bench(scratch, lab), {"backend": "rest", "rest_url": lab.rest_url, "rest_token": lab.token()}
        over_ssh = Bench(scratch, lab, ansible_pipelining=True, **lab.ssh_vars())  # type: ignore[arg-type]
        window = {"name": "trial", "start_time": "2100-01-01", "duration": "4h"}
        return _times(
            {
                "`ping` over SSH": over_ssh.module("ping"),
                "`hpc_diag` over SSH": over_ssh.module("hpc_diag"),
                "`hpc_diag` through slurmrestd": bench.module("hpc_diag", **rest),
                "`job_info` through slurmrestd": bench.module("job_info", **rest),
                "`node_info`": bench.module("node_info"),
                "`node_info` with `fits` and `brief`": bench.module("node_info", fits={"cpus": 2}, brief=True),
                "`queue_state`": bench.module("queue_state", queues="*", scheduling=False),
                "`maintenance_window`": bench.module("maintenance_window", **window),
            }
        )


def slurm(scratch: Path, _rounds: int) -> Iterator[Row]:
    yield from _rows("Slurm, 500 and 5,000 nodes, 200 and 2,000 jobs", *(_on_slurm(scratch, n) for n in (500, 5000)))


def _on_grid_engine(scratch: Path, hosts: int) -> _Times:
    with GridEngineLab("bookworm") as lab:
        gridengine_scenario.load_hosts(lab, hosts)
        gridengine_scenario.load_jobs(lab, 10 * hosts)
        bench = Bench(scratch, lab)
        listings = _listings(bench, "node_info", "queue_info", "job_info")
        return _times({**listings, "`job_info` with `why`": bench.module("job_info", why=True)})


def grid_engine(scratch: Path, _rounds: int) -> Iterator[Row]:
    sizes = "Grid Engine, 100 and 1,000 hosts, 1,000 and 10,000 jobs"
    yield from _rows(sizes, *(_on_grid_engine(scratch, hosts) for hosts in (100, 1000)))


def recordings(scratch: Path, _rounds: int) -> Iterator[Row]:
    bench = Bench(scratch)
    listings = (("running Slurm", _RUNNING), ("Torque", replayed.TORQUE), ("OpenPBS", replayed.OPENPBS))
    for title, listing in listings:
        folders = [replayed.enlarged(scratch, listing, count) for count in (2000, 20_000)]
        times = (_times(_listings(bench, "hpc_diag", "job_info", replay=folder)) for folder in folders)
        yield from _rows(f"2,000 and 20,000 {title} jobs, replayed", *times)
