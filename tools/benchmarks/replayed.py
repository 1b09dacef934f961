"""Benchmarks on real recordings whose records are repeated under new ids."""

from __future__ import annotations

import itertools
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lab.sandbox import CHECKOUT

from .live import Row
from .measuring import Bench, cost, in_turn


class Listing(NamedTuple):
    """`record` matches one plain job, with what precedes its id and what follows it as groups."""

    recording: str
    file: str
    record: bytes


SLURM = Listing("slurm-24.11.5", "jobs.txt", rb"(?m)^()\d+(<\w+>N/A<[^\n]*\$\n)")
TORQUE = Listing("torque-6.1.3", "jobs.xml", rb"(?s)(<Job><Job_Id>)\d+(\..*?</Job>)")
OPENPBS = Listing("openpbs-23.06.06", "jobs.txt", rb"(?s)(Job Id: )\d+(\..*?\n\n)")
_ACCOUNTING = Listing("gridengine-8.1.9", "accounting", rb"(?m)^([^#:\n]*:(?:[^:\n]*:){4})\d+(:.*\n)")


def enlarged(scratch: Path, listing: Listing, count: int) -> str:
    folder = shutil.copytree(
        CHECKOUT / "tests/recordings" / listing.recording, scratch / f"{listing.recording}-{count}"
    )
    file = folder / listing.file
    data = file.read_bytes()
    matches = list(re.finditer(listing.record, data))
    with file.open("wb") as output:
        output.write(data[: matches[0].start()])
        for number, match in zip(range(1000, 1000 + count), itertools.cycle(matches)):
            output.write(b"%s%d%s" % (match[1], number, match[2]))
        output.write(data[matches[0].start() :])
    return str(folder)


def _growth(scratch: Path, rounds: int, listing: Listing, count: int, module: str, **arguments: Any) -> str:
    bench = Bench(scratch)
    small, large = (enlarged(scratch, listing, size) for size in (count, 10 * count))
    runs = {folder: bench.module(module, replay=folder, **arguments) for folder in (small, large)}
    costs = in_turn({"ping": bench.module("ping"), **runs}, rounds)
    first, second = (costs[folder].seconds - costs["ping"].seconds for folder in runs)
    peaks = " and ".join(f"{bench.module_megabytes(module, replay=folder, **arguments):.0f}" for folder in runs)
    return f"{second / first:.1f}x ({second:.1f} s against {first:.1f} s); {peaks} MB"


def growth(scratch: Path, rounds: int) -> Iterator[Row]:
    figure = _growth(scratch, rounds, SLURM, 50_000, "hpc_diag")
    yield "Slurm replayed, 500,000 jobs over 50,000: time beyond ping; memory", figure, "12x"


def usage(scratch: Path, rounds: int) -> Iterator[Row]:
    figure = _growth(scratch, min(rounds, 2), _ACCOUNTING, 100_000, "usage_info")
    yield "`usage_info`, a million Grid Engine records over 100,000: time beyond ping; memory", figure, "linear; 100 MB"


def recording(scratch: Path, rounds: int) -> Iterator[Row]:
    bench = Bench(scratch)
    replay = bench.module("hpc_diag", replay=str(CHECKOUT / "examples/troubled-cluster"))
    costs = in_turn({"setup": bench.module("setup"), "diag": replay}, 3 * rounds)
    setup, diag = costs["setup"].seconds, costs["diag"].seconds
    yield (
        "A small recording: the whole run over `setup`",
        f"{diag / setup:.2f}x ({diag:.2f} s against {setup:.2f} s)",
        "1x",
    )


def pbs(scratch: Path, rounds: int) -> Iterator[Row]:
    bench = Bench(scratch)
    for name, listing in (("Torque", TORQUE), ("OpenPBS", OPENPBS)):
        folder = enlarged(scratch, listing, 50_000)
        total = bench.result("hpc_diag", replay=folder)["jobs"]["counts"]["total"]
        costs = in_turn({"ping": bench.module("ping"), "diag": bench.module("hpc_diag", replay=folder)}, rounds)
        rate = total / (costs["diag"].seconds - costs["ping"].seconds)
        peak = bench.module_megabytes("hpc_diag", replay=folder)
        yield f"{name} replayed, 50,000 jobs: rate beyond ping; memory", f"{rate:,.0f} jobs/s; {peak:.0f} MB", ""


def gate(scratch: Path, rounds: int) -> Iterator[Row]:
    """One run of each, since CPU time varies little and these take minutes."""
    variables = {
        "facts_options": {"replay": str(CHECKOUT / "examples/troubled-cluster")},
        "health_check_fail_on": "never",
    }
    role = {"ansible.builtin.import_role": {"name": "hpc.scheduler.health_check"}, "vars": variables}
    few, many = (Bench(scratch, hosts=[f"n{number}" for number in range(1, count + 1)]) for count in (300, 2000))
    bare, small = cost(few.play({"ansible.builtin.set_fact": {"a": 1}})).cpu_s, cost(few.play(role)).cpu_s
    yield (
        "The gate on 300 hosts: CPU over one bare `set_fact`",
        f"{small / bare:.1f}x ({small:.1f} s against {bare:.1f} s)",
        "4x",
    )
    large = cost(many.play(role), limit_s=1800)
    figure = f"{large.cpu_s / 2000 / (small / 300):.2f}x ({large.cpu_s:.0f} s in all); {large.megabytes:.0f} MB"
    yield "The gate on 2,000 hosts: CPU for each host over that at 300; memory", figure, "linear"


def reports(scratch: Path, rounds: int) -> Iterator[Row]:
    options = {
        "facts_options": {"replay": str(CHECKOUT / "examples/troubled-cluster")},
        "health_check_fail_on": "never",
    }
    bench = Bench(scratch)
    with_reports = bench.playbook("health_check", health_check_report_dir=str(scratch / "reports"), **options)
    costs = in_turn({"with": with_reports, "without": bench.playbook("health_check", **options)}, rounds)
    yield "What the five reports add to the gate", f"{costs['with'].seconds - costs['without'].seconds:.1f} s", "1 s"
