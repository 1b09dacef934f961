"""Explaining finished jobs, and the history of many nodes."""

from collections.abc import Iterator
from pathlib import Path

from lab.slurm import SlurmLab

from .live import SLURM_PROGRAMS, Row
from .measuring import Bench, in_turn
from .usage import multiply

_NODES = 5000


def _fill(lab: SlurmLab) -> None:
    """A thousand failed jobs, and two outages of each node within a month."""
    lab.submit("sample", command="exit 3")
    lab.run("scontrol", "update", "nodename=n6", "state=drain", "reason=fan")
    lab.wait_for(lambda: lab.run("sacct", "-an", "-o", "State").split() == ["FAILED"] * 2, "accounting")
    lab.wait_for(lambda: "fan" in lab.run("sacctmgr", "list", "event"), "the outage")
    copy = {f"time_{name}": f"time_{name} - 25 * seq" for name in ("submit", "eligible", "start", "end")}
    multiply(lab, "lab_job_table", 999, {**copy, "job_db_inx": "1000 + seq", "id_job": "2000 - seq"})
    multiply(lab, "lab_step_table", 999, {**copy, "job_db_inx": "1000 + seq"})
    lab.run("mariadb", "--skip-ssl", "slurm_acct_db", "-e", "delete from lab_event_table where node_name != 'n6'")
    outage = {"time_start": "time_start - 250 * seq", "time_end": "time_start - 250 * seq + 3600"}
    multiply(
        lab, "lab_event_table", 2 * _NODES, {**outage, "node_name": f"concat('f', lpad(1 + seq % {_NODES}, 5, 0))"}
    )


def slurm(scratch: Path, rounds: int) -> Iterator[Row]:
    with SlurmLab("trixie", fake_nodes=_NODES) as lab:
        _fill(lab)
        bench, history = Bench(scratch, lab), {"history": True, "brief": True}
        if not (told := bench.result("node_info", **history)["msg"]).startswith(f"{_NODES + 1} of"):
            raise SystemExit(f"node_info said: {told}")
        programs = {**SLURM_PROGRAMS, **{name: f"/usr/bin/{name}" for name in ("sacct", "sacctmgr")}}
        commands = {
            "ping": bench.module("ping"),
            "listed": bench.module("job_info", source="accounting"),
            "explained": bench.module("job_info", source="accounting", why=True),
            "bare": bench.bare_commands(programs, "SLURM_TIME_FORMAT=%s TZ=UTC0", "node_info", **history),
            "history": bench.module("node_info", **history),
        }
        took = {name: each.seconds for name, each in in_turn(commands, rounds).items()}
    yield (
        "`job_info`, 1,000 finished Slurm jobs: with `why` over without",
        f"{took['explained'] / took['listed']:.2f}x ({took['explained']:.2f} s against {took['listed']:.2f} s)",
        "1.3x",
    )
    extra = took["history"] - took["ping"]
    yield (
        "`node_info` with `brief`, a month's history of 5,000 nodes: time beyond ping over the bare commands",
        f"{extra / took['bare']:.2f}x ({extra:.2f} s against {took['bare']:.2f} s)",
        "1.5x",
    )
