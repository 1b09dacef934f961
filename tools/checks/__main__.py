"""Run the linters and tests, and sum up. With HPC_NO_SKIPS=1, whatever can't run is a failure."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack

from harness.toolchain import Unavailable
from lab.sandbox import CHECKOUT, unavailable_reason

from .stages import LINTERS, QUICK, STAGES, TESTS, development_tools


def _chosen_stages() -> list[str]:
    parser = argparse.ArgumentParser(prog="tools/test", description=__doc__)
    parser.add_argument(
        "stages",
        nargs="*",
        metavar="STAGE",
        help=f"{', '.join(STAGES)} (default: all), or quick for {', '.join(QUICK)}",
    )
    parser.add_argument("--bin", action="store_true", help="only print the folder that holds pytest and the rest")
    options = parser.parse_args()
    stages = [stage for name in options.stages for stage in (QUICK if name == "quick" else [name])]
    if unknown := set(stages) - set(STAGES):
        parser.error(f"no such stage: {', '.join(sorted(unknown))}; choose from {', '.join(STAGES)}")
    if options.bin:
        print(development_tools())
        parser.exit()
    return stages or list(STAGES)


def _outcome(stage: str) -> str:
    try:
        STAGES[stage]()
    except subprocess.CalledProcessError:
        return "FAILED"
    except Unavailable as reason:
        return f"FAILED, no skips allowed: {reason}" if os.environ.get("HPC_NO_SKIPS") == "1" else f"skipped: {reason}"
    return "passed"


def _run_in_turn(stages: list[str]) -> bool:
    """Return whether none of them failed."""
    summary = []
    for stage in stages:
        print(f"\n== {stage}", flush=True)
        start = time.monotonic()
        outcome = _outcome(stage)
        summary.append((stage, time.monotonic() - start, outcome))
    print()
    for stage, seconds, outcome in summary:
        print(f"{stage:<15}{seconds:5.0f} s  {outcome}", flush=True)
    return not any(outcome.startswith("FAILED") for _, _, outcome in summary)


def _beside(work: Callable[[], bool], stages: list[str], niceness: int) -> bool:
    """Run `stages` in another process during `work`, and show their output after it. Return whether both passed."""
    if not stages:
        return work()
    with tempfile.TemporaryFile("w+") as log:
        command = ["nice", f"-n{niceness}", sys.executable, "-P", "-m", "checks", *stages]
        with subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT) as other:
            passed = work()
        log.seek(0)
        print(log.read(), end="")
    return passed and other.returncode == 0


def _run_tests(stages: list[str]) -> bool:
    """The stages on labs spend much of their time waiting for daemons, so they run side by side."""
    if not {"live", "molecule"} <= set(stages):
        return _run_in_turn(stages)
    passed = _run_in_turn([stage for stage in stages if stage not in ("live", "molecule")])
    return _beside(lambda: _run_in_turn(["live"]), ["molecule"], niceness=0) and passed


def main() -> int:
    stages = _chosen_stages()
    began = time.monotonic()
    linters, tests = [name for name in stages if name in LINTERS], [name for name in stages if name in TESTS]
    with ExitStack() as background:
        if {"live", "molecule"} & set(stages) and not unavailable_reason():
            # The roots are built while the unit tests run. A lab that needs one sooner waits on its lock.
            background.enter_context(subprocess.Popen([CHECKOUT / "tools/lab", "build"], stdout=subprocess.DEVNULL))
        subprocess.run([CHECKOUT / "tools/link-collection"], check=True)
        try:
            development_tools()
        except subprocess.CalledProcessError:
            sys.exit("tools/test: could not install the tools (on Debian, Python needs the package python3-venv)")
        passed = _beside(lambda: _run_tests(tests), linters, niceness=19) if tests else _run_in_turn(linters)
    print(f"{'total':<15}{time.monotonic() - began:5.0f} s  {'passed' if passed else 'FAILED'}")
    return not passed


if __name__ == "__main__":
    sys.exit(main())
