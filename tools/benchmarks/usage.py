"""usage_info against the schedulers' own accounting commands. The records are those of real jobs, multiplied."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator
from pathlib import Path

from lab.gridengine import SGE_ROOT, GridEngineLab
from lab.slurm import SlurmLab

from .live import SLURM_PROGRAMS, Row
from .measuring import Bench, in_turn

_MONTH_S = 30 * 86400
_ACCOUNTING = f"{SGE_ROOT}/default/common/accounting"
_USERS = 200


def multiplied_records(record: str, count: int, now: int) -> Iterator[str]:
    """A month of jobs in the order of their ends, with other users, hosts, times, sizes and requests."""
    fields, chance = record.split(":"), random.Random(1)
    for number in range(1, count + 1):
        end, wall, slots = (
            now - _MONTH_S + _MONTH_S * number // count,
            chance.randrange(1, 7200),
            chance.choice((1, 1, 4)),
        )
        start = end - wall
        fields[1], fields[3], fields[5] = f"node{chance.randint(1, 4)}", f"user{chance.randrange(_USERS)}", str(number)
        fields[8:14] = map(str, (start - chance.randrange(600), start, end, 0, int(chance.random() < 0.05), wall))
        fields[34], fields[36] = str(slots), f"{wall * slots * chance.random():.6f}"
        fields[39], fields[42] = f"-l h_rt=7200,h_vmem={chance.randint(1, 8)}G", f"{chance.randrange(2**30)}.000000"
        yield ":".join(fields) + "\n"


def grid_engine(scratch: Path, rounds: int) -> Iterator[Row]:
    with GridEngineLab("bookworm") as lab:
        lab.submit("sample", "-sync", "y", command="/bin/true")
        file = lab.path(_ACCOUNTING)
        lab.wait_for(lambda: file.exists() and ":sample:" in file.read_text(), "accounting")
        *head, record = file.read_text().splitlines()
        records = scratch / "accounting"  # not in the lab's layer, which is in memory
        with records.open("w") as output:
            output.writelines(f"{line}\n" for line in head)
            output.writelines(multiplied_records(record, 1_000_000, int(time.time()) - 60))
        lab.run("ln", "-sf", str(records), _ACCOUNTING)
        bench = Bench(scratch, lab)
        if (jobs := bench.result("usage_info", start_time="31d")["total"]["jobs"]) != 1_000_000:
            raise SystemExit(f"usage_info counted {jobs} jobs")
        variants: dict[str, dict[str, object]] = {
            "by user": {"start_time": "31d"},
            "clipped, by user and by day": {"start_time": "31d", "clip": True, "breakdowns": ["day"]},
            "the last day of the month": {"start_time": "1d"},
        }
        runs = {name: bench.module("usage_info", **arguments) for name, arguments in variants.items()}
        costs = in_turn({"qacct": [*lab.entry(), "qacct", "-o"], **runs}, rounds)
        for name, arguments in variants.items():
            ours, theirs = costs[name].seconds, costs["qacct"].seconds
            by_cpu = costs[name].cpu_s / costs["qacct"].cpu_s
            peak = bench.module_megabytes("usage_info", **arguments)
            yield (
                f"`usage_info`, a million Grid Engine records, {name}: the whole run over `qacct -o`; memory",
                f"{ours / theirs:.2f}x ({ours:.1f} s against {theirs:.1f} s; {by_cpu:.2f}x in CPU time); {peak:.0f} MB",
                "3x; 100 MB" if name == "by user" else "100 MB",
            )


def multiply(lab: SlurmLab, table: str, count: int, changed: dict[str, str]) -> None:
    """Copy a table's one row. The expressions in `changed` know the copy's number as `seq`."""
    client = ("mariadb", "--skip-ssl", "-N", "slurm_acct_db", "-e")
    names = [line.split()[0] for line in lab.run(*client, f"show columns from {table}").splitlines()]
    values = ", ".join(changed.get(name, f"`{name}`") for name in names)
    lab.run(*client, f"insert into {table} select {values} from {table}, seq_1_to_{count}")


def slurm(scratch: Path, rounds: int) -> Iterator[Row]:
    with SlurmLab("trixie") as lab:
        lab.submit("sample", command="sleep 1")
        lab.wait_for(lambda: lab.run("sacct", "-an", "-o", "State").split() == ["COMPLETED"] * 2, "accounting")
        earlier = {f"time_{name}": f"time_{name} - 25 * seq" for name in ("submit", "eligible", "start", "end")}
        copy = {**earlier, "job_db_inx": "1000 + seq"}
        multiply(lab, "lab_job_table", 99_999, {**copy, "id_job": "200000 - seq"})
        multiply(lab, "lab_step_table", 99_999, copy)
        bench = Bench(scratch, lab)
        if (jobs := bench.result("usage_info", start_time="31d")["total"]["jobs"]) != 100_000:
            raise SystemExit(f"usage_info counted {jobs} jobs")
        variables = "SLURM_TIME_FORMAT=%s TZ=UTC0"
        programs = {**SLURM_PROGRAMS, "sacct": "/usr/bin/sacct"}
        commands = {
            "ping": bench.module("ping"),
            "bare": bench.bare_commands(programs, variables, "usage_info", start_time="31d"),
            "by user": bench.module("usage_info", start_time="31d"),
            "clipped": bench.module("usage_info", start_time="31d", clip=True),
        }
        costs = in_turn(commands, rounds)
        for name in ("by user", "clipped"):
            extra, bare = costs[name].seconds - costs["ping"].seconds, costs["bare"].seconds
            yield (
                f"`usage_info`, 100,000 Slurm jobs, {name}: time beyond ping over bare `sacct`",
                f"{extra / bare:.2f}x ({extra:.1f} s against {bare:.1f} s)",
                "1.5x",
            )
