"""Run hpc_diag and its rivals in turn, and print the ratios as a Markdown table. Most parts need the lab."""

from __future__ import annotations

import argparse
import os
import tempfile
from pathlib import Path

from lab.sandbox import unavailable_reason

from . import hardware, history, htcondor, live, maintenance, replayed, tenfold, usage

LIVE = {
    "slurm": live.large_slurm,
    "associations": live.many_associations,
    "small": live.small_slurm,
    "gridengine": live.grid_engine,
    "usage-gridengine": usage.grid_engine,
    "usage-slurm": usage.slurm,
    "htcondor": htcondor.many_jobs,
    "history": history.slurm,
    "tenfold-slurm": tenfold.slurm,
    "tenfold-gridengine": tenfold.grid_engine,
    "maintenance-live": maintenance.live,
}
PARTS = {
    **LIVE,
    "recording": replayed.recording,
    "reports": replayed.reports,
    "hardware": hardware.one_host,
    "fleet": hardware.fleet,
    "pbs": replayed.pbs,
    "tenfold-replayed": tenfold.recordings,
    "growth": replayed.growth,
    "usage": replayed.usage,
    "maintenance-model": maintenance.model,
    "gate": replayed.gate,
    "gate-hosts": hardware.controller,
    "maintenance-controller": maintenance.controller,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each command (default: %(default)s)")
    options = parser.parse_args()
    parts = options.parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    if set(parts) & set(LIVE) and (reason := unavailable_reason()):
        parser.error(f"{reason}; without it there are only: {' '.join(part for part in PARTS if part not in LIVE)}")
    os.environ["LC_ALL"] = "C.UTF-8"
    # A local run would inherit it, and Python would then read each pipelined module a byte at a time. SSH drops it.
    os.environ.pop("PYTHONUNBUFFERED", None)
    print("| Work | Measured | Target |\n|---|---|---|")
    for part in parts:
        with tempfile.TemporaryDirectory(prefix="hpc-benchmark-") as scratch:
            for row in PARTS[part](Path(scratch), options.rounds):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
