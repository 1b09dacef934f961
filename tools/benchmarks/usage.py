"""usage_info against the schedulers' own accounting commands. The records are those of real jobs, multiplied."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator
from pathlib import Path

from lab.gridengine import SGE_ROOT, GridEngineLab
from lab.slurm import SlurmLab

from .live import Row
from .measuring import Bench, in_turn, ratio, with_release_1_1

_MONTH_S = 30 * 86400
_ACCOUNTING = f"{SGE_ROOT}/default/common/accounting"
_USERS = 200


def multiplied_records(record: str, count: int, now: int, span_s: int = _MONTH_S) -> Iterator[str]:
    """A month of jobs in the order of their ends, with other users, hosts, times, sizes and requests."""
    fields, chance = record.split(":"), random.Random(1)
    for number in range(1, count + 1):
        end, wall, slots = (
            now - span_s + span_s * number // count,
            chance.randrange(1, 7200),
            chance.choice((1, 1, 4)),
        )
        start = end - wall
        fields[1], fields[3], fields[5] = f"node{chance.randint(1, 4)}", f"user{chance.randrange(_USERS)}", str(number)
        fields[8:14] = map(str, (start - chance.randrange(600), start, end, 0, int(chance.random() < 0.05), wall))
        fields[34], fields[36] = str(slots), f"{wall * slots * chance.random():.6f}"
        fields[39], fields[42] = f"-l h_rt=7200,h_vmem={chance.randint(1, 8)}G", f"{chance.randrange(2**30)}.000000"
        yield ":".join(fields) + "\n"


def _three_years(lab: GridEngineLab, bench: Bench, records: Path, record: str, rounds: int) -> Iterator[Row]:
    now = int(time.time())
    start, end = str(now - 18 * _MONTH_S), str(now - 17 * _MONTH_S)
    month, whole = bench.module("usage_info", start_time=start, end_time=end), {"start_time": "1100d"}
    records.write_text("")
    empty_s = in_turn({"empty": month}, rounds)["empty"].seconds
    with records.open("w") as output:
        output.writelines(multiplied_records(record, 3_000_000, now, 36 * _MONTH_S))
    if (jobs := bench.result("usage_info", **whole)["total"]["jobs"]) != 3_000_000:
        raise SystemExit(f"usage_info counted {jobs} jobs")
    begin, until = (time.strftime("%Y%m%d%H%M", time.gmtime(int(at))) for at in (start, end))
    window = {"usage_report_start_time": start, "usage_report_end_time": end}
    report = bench.playbook("usage_report", usage_report_dir=str(bench.scratch), **window)
    commands = {
        "qacct": [*lab.entry(), "qacct", "-o"],
        "whole": bench.module("usage_info", **whole),
        "qacct, month": [*lab.entry(), "qacct", "-o", "-b", begin, "-e", until],
        "month": month,
        "report": report,
        "old report": [*with_release_1_1(bench.scratch), *report],
    }
    took = {name: each.seconds for name, each in in_turn(commands, rounds).items()}
    yield (
        "`usage_info`, 3 million Grid Engine records: the whole run over `qacct -o`; the larger process",
        f"{ratio(took['whole'], took['qacct'])}; {bench.module_megabytes('usage_info', **whole):.0f} MB",
        "1x; 150 MB",
    )
    figure = ratio(took["month"] - empty_s, took["qacct, month"])
    yield "One month of those three years: time beyond an empty file over `qacct -o -b -e`", figure, "0.5x"
    yield "`usage_report` for that month, over release 1.1.0", ratio(took["report"], took["old report"]), "0.5x"


def grid_engine(scratch: Path, rounds: int) -> Iterator[Row]:
    with GridEngineLab("bookworm") as lab:
        lab.submit("sample", "-sync", "y", command="/bin/true")
        file = lab.path(_ACCOUNTING)
        lab.wait_for(lambda: file.exists() and ":sample:" in file.read_text(), "accounting")
        record = file.read_text().splitlines()[-1]
        records = scratch / "accounting"  # not in the lab's layer, which is in memory
        lab.run("ln", "-sf", str(records), _ACCOUNTING)
        yield from _three_years(lab, Bench(scratch, lab), records, record, rounds)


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
        earlier = {f"time_{name}": f"time_{name} - 125 * seq" for name in ("submit", "eligible", "start", "end")}
        copy = {**earlier, "job_db_inx": "1000 + seq"}
        multiply(lab, "lab_job_table", 19_999, {**copy, "id_job": "200000 - seq"})
        multiply(lab, "lab_step_table", 19_999, copy)
        bench = Bench(scratch, lab)
        if (jobs := bench.result("usage_info", start_time="31d")["total"]["jobs"]) != 20_000:
            raise SystemExit(f"usage_info counted {jobs} jobs")
        commands = {
            "ping": bench.module("ping"),
            "bare": [
                *lab.entry(),
                "sacct",
                "-aDP",
                "--starttime=now-31days",
                "--format=JobID,User,ElapsedRaw,TotalCPU",
            ],
            "only allocated time": bench.module("usage_info", start_time="31d", allocated_only=True),
            "by user": bench.module("usage_info", start_time="31d"),
            "clipped": bench.module("usage_info", start_time="31d", clip=True),
        }
        costs = in_turn(commands, rounds)
        for name in ("by user", "clipped", "only allocated time"):
            extra, bare = costs[name].seconds - costs["ping"].seconds, costs["bare"].seconds
            yield (
                f"`usage_info`, 20,000 Slurm jobs, {name}: time beyond ping over bare `sacct`",
                ratio(extra, bare),
                "0.25x" if name == "only allocated time" else "0.6x",
            )
