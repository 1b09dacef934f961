"""Benchmarks on loaded labs. Each yields rows of work, figure and target."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from lab import gridengine_scenario, slurm_scenario
from lab.gridengine import GridEngineLab
from lab.slurm import SlurmLab

from .measuring import Bench, Cost, cost, in_turn, ratio, with_release_1_1

Row = tuple[str, str, str]

_RIVAL_S = 120
SLURM_PROGRAMS = {name: f"/usr/bin/{name}" for name in ("scontrol", "squeue", "sdiag", "sacctmgr")}
_GRID_ENGINE = {
    name: f"/usr/lib/gridengine/{name}" for name in ("qstat", "qconf", "qhost", "qping", "qrstat", "qselect")
}


def _beyond_ping(costs: dict[str, Cost]) -> str:
    extra, bare = costs["diag"].seconds - costs["ping"].seconds, costs["bare"].seconds
    return f"{extra / bare:.2f}x ({extra:.2f} s against {bare:.2f} s)"


def _rpcs(lab: SlurmLab, argv: Sequence[str]) -> int:
    def total() -> int:
        return sum(map(int, re.findall(r"count:(\d+)", lab.run("sdiag").partition("statistics by user")[2])))

    before = total()
    cost(argv)
    return total() - before - 1  # less our own sdiag


def _few_jobs(bench: Bench, rounds: int) -> Iterator[Row]:
    """One id without `why` costs only the start of the module, which is taken off."""
    old, job = with_release_1_1(bench.scratch), bench.result("job_info", limit=1)["jobs"][0]["id"]
    questions = {"start": {"ids": job}, "`limit: 1`": {"limit": 1}, "one id and `why`": {"ids": job, "why": True}}
    new = {name: bench.module("hpc.scheduler.job_info", **options) for name, options in questions.items()}
    costs = in_turn({**new, **{f"old {name}": [*old, *argv] for name, argv in new.items()}}, rounds)
    for name in list(questions)[1:]:
        ours, theirs = (costs[f"{age}{name}"].seconds - costs[f"{age}start"].seconds for age in ("", "old "))
        yield f"`job_info` with {name}: time beyond its start over release 1.1.0", ratio(ours, theirs), "0.5x"


def _inventory(scratch: Path, lab: SlurmLab, rounds: int) -> Iterator[Row]:
    expressions = {
        "compose": {"cpus": "hpc_node.cpus.total"},
        "groups": {"in_service": "hpc_node.available"},
        "keyed_groups": [{"key": "hpc_node.state", "prefix": "is"}],
    }
    cache = {"cache": True, "cache_plugin": "ansible.builtin.jsonfile"}
    cases = (("three expressions", expressions, "0.67x"), ("a warm cache", cache, "0.5x"))
    in_lab = ["env", *(f"{name}={value}" for name, value in lab.host_environment().items())]
    for title, options, target in cases:
        commands = {}
        for age, prefix in (("new", []), ("old", with_release_1_1(scratch))):
            source = {"plugin": "hpc.scheduler.cluster", "cache_connection": str(scratch / f"cache-{age}"), **options}
            (scratch / f"{age}.yml").write_text(json.dumps(source))
            program = str(Path(sys.executable).with_name("ansible"))
            commands[age] = [*in_lab, *prefix, program, "all", "--list-hosts", "-i", str(scratch / f"{age}.yml")]
        for argv in commands.values() if options is cache else ():
            cost(argv)
        costs = in_turn(commands, rounds)
        figure = ratio(costs["new"].seconds, costs["old"].seconds)
        yield f"The inventory of those nodes with {title}: the whole run over release 1.1.0", figure, target


def _wait_for_a_busy_node(lab: SlurmLab, bench: Bench) -> Row:
    def listings() -> int:
        return sum(map(int, re.findall(r"REQUEST_JOB_INFO +\(.*count:(\d+)", lab.run("sdiag"))))

    lab.submit("busy", "-p", "long", "-w", "n1", "--priority=TOP")
    lab.wait_for_job("busy", "RUNNING")
    before = listings()
    wait = {"nodes": "n1", "empty": True, "wait_timeout": 3, "sleep": 1}
    cost(bench.play({"hpc.scheduler.scheduler_wait": wait, "ignore_errors": True}))
    return "Job listings during a wait for a busy node to be empty", str(listings() - before), "0"


def large_slurm(scratch: Path, rounds: int) -> Iterator[Row]:
    with SlurmLab("trixie", fake_nodes=5000) as lab:
        slurm_scenario.load_jobs(lab, 50_000)
        bench = Bench(scratch, lab)
        result = bench.result("hpc_diag")
        if result["errors"] or result["jobs"]["counts"]["total"] < 50_000:
            raise SystemExit(f"the snapshot is not whole: {result['errors']}")
        commands = {
            "ping": bench.module("ping"),
            "diag": bench.module("hpc_diag"),
            "bare": bench.bare_commands(SLURM_PROGRAMS, "SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0 TZ=UTC0"),
            "idiom": bench.module("command", cmd="squeue -h -o %T"),
        }
        costs = in_turn(commands, rounds)
        diag, idiom = costs["diag"], costs["idiom"]
        yield "Slurm, 5,000 nodes, 50,000 jobs: time beyond ping over the bare commands", _beyond_ping(costs), "2x"
        yield "The whole run over `command: squeue -h -o %T`", ratio(diag.seconds, idiom.seconds), ""
        yield "Size of the result", f"{len(json.dumps(result)) / 1024:.1f} KB", "64 KB"
        yield "The module's own memory", f"{bench.module_megabytes('hpc_diag'):.0f} MB", "100 MB"
        role = {"ansible.builtin.import_role": {"name": "hpc.scheduler.facts"}}
        fifty = Bench(scratch, lab, [f"f{number:05}" for number in range(1, 51)])
        yield "RPCs of a snapshot", str(_rpcs(lab, commands["diag"])), "15"
        yield "RPCs of `min`", str(_rpcs(lab, bench.module("hpc_facts", gather_subset=["min"]))), "4, and 2 for `host`"
        counts = f"{_rpcs(lab, bench.play(role))} and {_rpcs(lab, fifty.play(role))}"
        yield "RPCs of the role for 1 and for 50 hosts", counts, "the same"
        jobs = in_turn({"list": bench.module("job_info"), "why": bench.module("job_info", why=True)}, rounds)
        listed, explained = jobs["list"].seconds, jobs["why"].seconds
        yield "Explaining 1,000 of those jobs over listing them", ratio(explained, listed), "2x"
        yield from _few_jobs(bench, rounds)
        yield from _inventory(scratch, lab, rounds)
        yield _wait_for_a_busy_node(lab, bench)
        listing = {"ansible.builtin.command": "squeue --json", "register": "out"}
        count = {"ansible.builtin.debug": {"msg": "{{ (out.stdout | from_json).jobs | length }}"}}
        rival = cost(bench.play(listing, count), _RIVAL_S)
        more = "" if rival.finished else "over "
        speed = f"{more}{rival.seconds / diag.seconds:.0f}x ({more}{rival.seconds:.0f} s)"
        yield "Speed over `command: squeue --json` with `from_json`", speed, "at least 20x"
        # A killed rival tells no peak, but its squeue alone is a lower bound.
        peak = (rival if rival.finished else cost([*lab.entry(), "squeue", "--json"])).megabytes
        share = f"1/{peak / diag.megabytes:.0f} ({diag.megabytes:.0f} MB against {peak:.0f} MB)"
        yield "Memory of the largest process over that rival's", share, "1/10"


def many_associations(scratch: Path, rounds: int) -> Iterator[Row]:
    enforced = ["AccountingStorageEnforce=associations,limits,qos"]
    with SlurmLab("trixie", fake_nodes=5000, extra_config=enforced) as lab:
        slurm_scenario.load_associations(lab, accounts=100, users=100)
        slurm_scenario.load_jobs(lab, 50_000)
        bench = Bench(scratch, lab)
        result = bench.result("hpc_diag")
        if result["errors"] or result["blocking_limits"] is None or result["jobs"]["counts"]["total"] < 50_000:
            raise SystemExit(f"the snapshot is not whole: {result['errors']}")
        command = bench.module("hpc.scheduler.hpc_diag")
        costs = in_turn({"new": command, "old": [*with_release_1_1(scratch), *command]}, rounds)
        new, old = costs["new"].seconds, costs["old"].seconds
        work = "Slurm, 5,000 nodes, 50,000 jobs, 10,000 associations"
        yield f"{work}: the whole run over release 1.1.0", f"{new / old:.2f}x ({new:.2f} s against {old:.2f} s)", "1.2x"
        yield f"{work}: RPCs of a snapshot", str(_rpcs(lab, command)), "15"


def small_slurm(scratch: Path, rounds: int) -> Iterator[Row]:
    with SlurmLab("trixie") as lab:
        slurm_scenario.make_mixed(lab)
        bench = Bench(scratch, lab)
        # A host without the scheduler asks nothing, so this is the cost of packing and compiling the module.
        idle = bench.module("hpc_facts", scheduler="torque")
        costs = in_turn({"ping": bench.module("ping"), "diag": bench.module("hpc_diag"), "idle": idle}, 3 * rounds)
        yield (
            "A module of ours that asks nothing, over ping",
            f"{costs['idle'].seconds / costs['ping'].seconds:.2f}x",
            "",
        )
        ping, diag = costs["ping"].seconds, costs["diag"].seconds
        yield (
            "Slurm, 8 nodes: the whole run over ping",
            f"{diag / ping:.2f}x ({diag:.2f} s against {ping:.2f} s)",
            "",
        )


def grid_engine(scratch: Path, rounds: int) -> Iterator[Row]:
    with GridEngineLab("bookworm") as lab:
        gridengine_scenario.load_hosts(lab, 1000)
        gridengine_scenario.load_jobs(lab, 20_000)
        bench = Bench(scratch, lab)
        result = bench.result("hpc_diag")
        if result["errors"] or result["jobs"]["counts"]["total"] < 20_000:
            raise SystemExit(f"the snapshot is not whole: {result['errors']}")
        bare = bench.bare_commands(_GRID_ENGINE, "SGE_ROOT=/var/lib/gridengine SGE_CELL=default TZ=UTC0")
        costs = in_turn({"ping": bench.module("ping"), "diag": bench.module("hpc_diag"), "bare": bare}, rounds)
        yield (
            "Grid Engine, 1,000 hosts, 20,000 jobs: time beyond ping over the bare commands",
            _beyond_ping(costs),
            "2.5x",
        )
