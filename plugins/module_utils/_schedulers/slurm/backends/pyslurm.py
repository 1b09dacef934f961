# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Slurm through pyslurm: which child process answers what."""

import contextlib
from typing import Collection, Iterable, Iterator, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, job_ids, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import local_conf
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import (
    faults,
    interface,
    pyslurm_commands,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    pyslurm_controller,
    pyslurm_jobs,
    rows,
    sacct,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_NO_FINISHED_JOBS = "pyslurm can't list finished jobs from accounting. Set `backend: cli`."
_MAX_NAMED = 8  # each costs two requests, as many as all nodes together


def _call(subject: str, names: Iterable[str], *arguments: str, limit_s: Optional[float] = None) -> replies.Call:
    return replies.Call(f"{subject}.jsonl", ("pyslurm", subject, *arguments, ",".join(names)), limit_s=limit_s)


CONFIG = _call("config", pyslurm_controller.SETTINGS.values())
DIAG = _call("diag", pyslurm_controller.STATISTICS.values())
DBD = _call("dbd", ("id",), limit_s=interface.DBD_S)
NODES = _call("nodes", pyslurm_controller.NODE)
PARTITIONS = _call("partitions", pyslurm_controller.PARTITION.values())
RESERVATIONS = _call("reservations", pyslurm_controller.RESERVATION)

_CALLS = {"diag": (DIAG, DBD), "nodes": (NODES,), "queues": (PARTITIONS,), "reservations": (RESERVATIONS,)}


def _jobs_call(detail: bool) -> replies.Call:
    widest = _call("jobs", pyslurm_jobs.DETAIL)
    return widest if detail else _call("jobs", pyslurm_jobs.SUMMARY)._replace(widest=widest.argv)


class _Database(interface.Database):
    def __init__(self, child: pyslurm_commands.PyslurmCommands, notes: asking.Notes) -> None:
        self._child = child
        self._notes = notes

    def ping(self) -> None:
        self._child.all_rows(DBD, dict)

    def numbered_runs(self, numbers: Sequence[str]) -> Iterator[rows.JobRow]:
        raise errors.InputError(_NO_FINISHED_JOBS)

    def ended_runs(self, window: records.Window, query: records.Query) -> Iterator[rows.JobRow]:
        raise errors.InputError(_NO_FINISHED_JOBS)

    def runs(self, window: records.Window) -> Iterator[rows.JobRow]:
        start, end = (f"{at:010}" for at in sacct.bounds(window))
        reply = self._child.ask(_call("accounting", pyslurm_jobs.RUN, start, end))
        made = reply.argv[2:4]
        if len(made) < 2 or made[0] > start or made[1] < end:
            covers = " to ".join(made) or "an unknown window"
            raise errors.SchedulerError("absent", f"The recording covers only {covers}. Ask for a window within it.")
        requeued = untold = 0
        for run, count in self._child.rows(
            reply, lambda row: (pyslurm_jobs.accounted_run(row), row.get("requeue_count"))
        ):
            requeued += bool(count)
            untold += count is None
            yield run
        if requeued or untold:
            which = f"pyslurm {self._child.version} can't tell which were" if untold else f"{requeued} of these were"
            self._notes.warn(
                f"pyslurm gives only the last run of a requeued job, so usage may be too low: {which} requeued. "
                "`backend: cli` counts every run."
            )

    def runs_with_all_steps(self, ids: Sequence[str], batch: int) -> Iterator[rows.JobRow]:
        numbers = ",".join(sorted({wanted.number for wanted in map(job_ids.parse, ids) if wanted}))
        call = _call("runs", pyslurm_jobs.RUN, numbers)._replace(name=f"accounting-steps-{batch}.jsonl")
        return self._child.rows(self._child.ask(call), pyslurm_jobs.accounted_run)

    def ends(self, numbers: Collection[str]) -> List[rows.JobRow]:
        ids = sorted(numbers)
        call = _call("runs", pyslurm_jobs.END, ",".join(ids), limit_s=interface.DBD_S)
        return self._child.all_rows(call._replace(name=replies.narrowed("ends.jsonl", ids)), pyslurm_jobs.accounted_run)

    def hides_jobs(self) -> bool:
        self._notes.warn("pyslurm can't tell whether slurmdbd hides other users' finished jobs. Use `become: true`.")
        return False


class PyslurmBackend(interface.Backend):
    def __init__(self, source: sources.Source, notes: asking.Notes) -> None:
        super().__init__(source, notes)
        self._child = pyslurm_commands.PyslurmCommands(source)
        self.database = _Database(self._child, notes)

    def ping(self) -> readers.Probe:
        # pyslurm counts and names the controllers only while one answers.
        listed = self._source.about_host_as("controllers", local_conf.controllers, sources.texts) or []
        ping = _call("ping", ("index", "hostname"), str(len(listed)), limit_s=readers.PROBE_S)
        self._source.start([ping, CONFIG])
        reply = self._child.ask(ping)
        up = dict(self._child.rows(reply, lambda row: (row["index"], row["hostname"])))
        settings: records.Data = {}
        if up:
            with contextlib.suppress(errors.SchedulerError):
                settings = self.config()
        hosts = [host for key, host in settings.items() if key.startswith("SlurmctldHost[")]
        known = {**dict(enumerate(map(str, hosts or listed))), **up}
        controllers = [records.Controller(known[index], index in up) for index in sorted(known)]
        version = str(settings.get("SLURM_VERSION") or "")
        if self._child.differs(version):
            return readers.Probe(controllers, self._child.mismatch(f"the controller, which runs Slurm {version}"))
        if up:
            return readers.Probe(controllers)
        error = self._child.failure(reply)
        return readers.Probe(
            controllers, error if error.kind in ("auth", "config") else faults.no_answer(known.values())
        )

    def prepare(self, needs: Collection[str]) -> None:
        listing = [_jobs_call(detail=False)] if "jobs" in needs else []
        self._source.start([*listing, *(call for need in _CALLS if need in needs for call in _CALLS[need])])

    @asking.asked_once
    def config(self) -> records.Data:
        found = self._child.all_rows(CONFIG, dict)
        return pyslurm_controller.config({key: value for row in found for key, value in row.items()})

    def statistics(self) -> List[records.Data]:
        return self._child.all_rows(DIAG, lambda row: pyslurm_controller.statistics(row, self._child.version))

    @asking.asked_once
    def partitions(self) -> List[rows.PartitionRow]:
        return self._child.all_rows(PARTITIONS, pyslurm_controller.partition)

    def _nodes(self, call: replies.Call) -> List[rows.NodeRow]:
        tracked = None
        with contextlib.suppress(errors.SchedulerError):
            tracked = self.config()["AccountingStorageTRES"]
        return self._child.all_rows(call, lambda row: pyslurm_controller.node(row, tracked))

    def nodes(self) -> List[rows.NodeRow]:
        return self._nodes(NODES)

    def named_nodes(self, names: Sequence[str]) -> List[rows.NodeRow]:
        if len(names) > _MAX_NAMED:
            return self.nodes()
        return self._nodes(
            _call("node", pyslurm_controller.NODE, *names)._replace(name=replies.narrowed(NODES.name, names))
        )

    def reservations(self) -> List[records.Reservation]:
        return self._child.all_rows(RESERVATIONS, pyslurm_controller.reservation)

    def jobs(self, query: records.Query) -> Iterator[rows.JobRow]:
        reply = self._child.ask(_jobs_call(query.detail))
        return self._child.rows(reply, pyslurm_jobs.listed_job)
