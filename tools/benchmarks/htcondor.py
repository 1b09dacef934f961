"""A pool with many waiting jobs."""

from collections.abc import Iterator
from pathlib import Path

from lab.htcondor import HtcondorLab

from .live import Row
from .measuring import Bench, in_turn

_JOBS = 20_000


def many_jobs(scratch: Path, rounds: int) -> Iterator[Row]:
    with HtcondorLab() as lab:
        lab.submit("load", "request_cpus = 64", count=_JOBS)
        bench = Bench(scratch, lab)
        if (jobs := bench.result("hpc_diag")["jobs"]["counts"]["total"]) != _JOBS:
            raise SystemExit(f"hpc_diag counted {jobs} jobs")
        programs = {
            name: f"/usr/bin/{name}" for name in ("condor_status", "condor_q", "condor_history", "condor_config_val")
        }
        by_hand = (
            {"ansible.builtin.command": "condor_q -allusers -json", "register": "listed"},
            {
                "ansible.builtin.debug": {
                    "msg": "{{ listed.stdout | from_json | selectattr('JobStatus', 'eq', 1) | list | length }}"
                }
            },
        )
        commands = {
            "ping": bench.module("ping"),
            "bare": bench.bare_commands(programs, "TZ=UTC0"),
            "hpc_diag": bench.module("hpc_diag"),
            "by hand": bench.play(*by_hand),
        }
        took = {name: each.seconds for name, each in in_turn(commands, rounds).items()}
        megabytes = bench.module_megabytes("hpc_diag")
    extra, work = took["hpc_diag"] - took["ping"], "`hpc_diag`, 20,000 HTCondor jobs"
    yield (
        f"{work}: time beyond ping over the bare commands",
        f"{extra / took['bare']:.2f}x ({extra:.1f} s against {took['bare']:.1f} s)",
        "1.5x",
    )
    yield f"{work}: speed against `condor_q -json` with `from_json`", f"{took['by hand'] / took['hpc_diag']:.1f}x", "2x"
    yield f"{work}: the module's memory", f"{megabytes:.0f} MB", "100 MB"
