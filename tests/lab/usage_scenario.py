"""A Slurm cluster with a past. Real jobs run, and their rows in accounting are copied to earlier times."""

from __future__ import annotations

import datetime
import time
from pathlib import Path
from zoneinfo import ZoneInfo

from .slurm import SlurmLab

ZONE = ZoneInfo("Europe/Berlin")
HOUR, DAY = 3600, 86400
SUMMER_TIME_ENDS = int(datetime.datetime(2025, 10, 26, tzinfo=ZONE).timestamp())  # the start of a day of 25 hours
RUNAWAY = "9099"

_CLIENT = ("mariadb", "--skip-ssl", "-N", "slurm_acct_db", "-e")


def last_month() -> tuple[int, int]:
    this = datetime.datetime.now(ZONE).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return int((this - datetime.timedelta(days=1)).replace(day=1).timestamp()), int(this.timestamp())


def accounted(lab: SlurmLab, columns: str, *options: str) -> list[list[str]]:
    return [row.split("|") for row in lab.run("env", "TZ=UTC", "sacct", "-aDnP", "-o", columns, *options).splitlines()]


class _Past:
    def __init__(self, lab: SlurmLab) -> None:
        self._lab = lab
        self._columns = {
            table: [line.split()[0] for line in lab.run(*_CLIENT, f"show columns from {table}").splitlines()]
            for table in ("lab_job_table", "lab_step_table")
        }
        self.statements: list[str] = []

    def _copy(self, table: str, where: str, **changed: object) -> None:
        values = ", ".join(str(changed.get(name, f"`{name}`")) for name in self._columns[table])
        self.statements.append(f"insert into {table} select {values} from {table} where {where} limit 1")

    def job(self, number: int, like: str, start: int, end: int, *, wait: int = 0, cpu_s: int = 0) -> None:
        """Without an end, accounting believes that it still runs."""
        original = f"id_job = {self._lab.jobs[like]}"
        times = {"job_db_inx": number, "time_start": start, "time_end": end, **({} if end else {"state": 1})}
        waited = {"time_submit": start - wait, "time_eligible": start - wait}
        self._copy("lab_job_table", original, id_job=number, **times, **waited)
        step = f"id_step < 0 and job_db_inx = (select job_db_inx from lab_job_table where {original})"
        used = {"user_sec": cpu_s, "user_usec": 0, "sys_sec": 0, "sys_usec": 0, "tres_usage_in_tot": f"'2={2**30}'"}
        self._copy("lab_step_table", step, **times, **used)

    def suspension(self, number: int, start: int, end: int) -> None:
        self.statements += [
            f"update lab_job_table set time_suspended = {end - start} where id_job = {number}",
            "insert into lab_suspend_table (job_db_inx, id_assoc, time_start, time_end) "
            f"select job_db_inx, id_assoc, {start}, {end} from lab_job_table where id_job = {number}",
        ]


def _run_jobs(lab: SlurmLab) -> None:
    billed = ("-p", "gpu", "-c2", "--mem=4G", "--gres=gpu:a100:1", "-A", "chem")
    lab.submit("billed", *billed, user="bob", command="srun sleep 1; srun sleep 1")
    lab.submit("wide", "-N2", "-w", "n[1-2]", command="timeout 2 sha256sum /dev/zero; true")
    lab.submit("array", "--array=1-3", "-w", "n3", command="sleep 1; exit 1")
    lab.submit("large", "-p", "long", "-c8", "--mem=2G", "-w", "n5", command="true")
    lab.submit("running", *billed)
    lab.submit("suspended", "-w", "n3")
    lab.submit("requeued", "-w", "n4", command='[ -n "$SLURM_RESTART_COUNT" ] || sleep 600')
    lab.wait_for_job("requeued", "RUNNING")
    lab.wait_for_job("wide", "COMPLETED")
    lab.run("scontrol", "suspend", lab.jobs["suspended"])
    lab.run("scontrol", "requeue", lab.jobs["requeued"])
    lab.wait_for_job("requeued", "PENDING")
    lab.run("scancel", lab.jobs["requeued"])
    lab.run("scontrol", "update", "nodename=n1", "state=drain", "reason=disk")

    def is_accounted() -> bool:
        rows = accounted(lab, "JobID,End,State", "-S", "now-1hour")
        ends = [end for job, end, _ in rows if job.split(".")[0] not in (lab.jobs["running"], lab.jobs["suspended"])]
        is_drained = "n1" in lab.run("sacctmgr", "-n", "list", "event", "event=node", "format=nodename")
        return "Unknown" not in ends and len(ends) >= 16 and "SUSPENDED" in str(rows) and is_drained

    lab.wait_for(is_accounted, "accounting")


def make_past(lab: SlurmLab) -> None:
    """The jobs of last month lie at fixed distances from its edges, so its sums are the same in every month."""
    before = int(time.time()) - 60
    lab.share(Path("/usr/share/zoneinfo"), writable=False)  # a lab's own root has no tzdata
    _run_jobs(lab)
    (first, last), past = last_month(), _Past(lab)
    past.job(9001, "large", first - 2 * DAY, first + 10 * DAY, wait=HOUR, cpu_s=8 * 9 * DAY)
    past.job(9002, "large", first + 5 * DAY, first + 20 * DAY, wait=6 * HOUR, cpu_s=6 * 15 * DAY)
    past.job(9003, "billed", first + 12 * DAY, first + 24 * DAY, wait=600, cpu_s=6 * DAY)
    past.job(9004, "billed", last - 3 * DAY, min(last + 3 * HOUR, max(last, before)), wait=1200)
    past.job(9005, "large", first - DAY, first + 2 * DAY, cpu_s=6 * 2 * DAY)
    past.suspension(9005, first - 6 * HOUR, first + 18 * HOUR)
    past.job(9006, "large", SUMMER_TIME_ENDS - DAY, SUMMER_TIME_ENDS + 2 * DAY, cpu_s=DAY)
    past.job(int(RUNAWAY), "large", max(last, int(time.time()) - HOUR), 0)
    past.statements += [
        f"update lab_event_table set time_start = {SUMMER_TIME_ENDS - 30 * DAY} where node_name = '' "
        "order by time_start limit 1",
        "insert into lab_event_table (node_name, time_start, time_end, state, reason, cluster_nodes, tres) "
        f"select node_name, {first + 3 * DAY}, {first + 6 * DAY}, state, reason, cluster_nodes, tres "
        "from lab_event_table where node_name = 'n1' order by time_start desc limit 1",
    ]
    lab.run(*_CLIENT, "; ".join(past.statements))
