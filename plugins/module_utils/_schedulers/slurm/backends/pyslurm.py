"""Slurm through pyslurm: which child answers what. All that is not a call is the command adapter's."""

import contextlib
import itertools
import json
import re
from typing import Callable, Collection, Iterable, Iterator, List, Optional, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import PROBE_S, Fault, Probe, once
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import ParseError, SchedulerError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    Controller,
    Data,
    Job,
    Node,
    Query,
    Queue,
    Reservation,
    Run,
    Window,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import local_conf
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends.pyslurm_child import END
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.entry import local_version
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    pyslurm_controller,
    pyslurm_jobs,
    sacct,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats.pyslurm_rows import read_row
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.reader import SlurmAdapter, no_answer
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import Call, Reply, narrowed
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import texts

_Record = TypeVar("_Record")

_MAX_NAMED = 8  # each costs two requests, as many as all nodes together
_REFUSED = re.compile(r"Zero Bytes|Insane message|Incompatible version|[Pp]rotocol.(version|authentication)")
_BROKEN = re.compile(r"^(Import|ModuleNotFound|Attribute)Error", re.MULTILINE)


def _call(subject: str, names: Iterable[str], *arguments: str, limit_s: Optional[float] = None) -> Call:
    return Call(f"{subject}.jsonl", ("pyslurm", subject, *arguments, ",".join(names)), limit_s=limit_s)


CONFIG = _call("config", pyslurm_controller.SETTINGS.values())
DIAG = _call("diag", pyslurm_controller.STATISTICS.values())
DBD = _call("dbd", ("id",), limit_s=10)
NODES = _call("nodes", pyslurm_controller.NODE)
PARTITIONS = _call("partitions", pyslurm_controller.PARTITION.values())
RESERVATIONS = _call("reservations", pyslurm_controller.RESERVATION)

_CALLS = {"diag": (DIAG, DBD), "nodes": (NODES,), "queues": (PARTITIONS,), "reservations": (RESERVATIONS,)}


class PyslurmAdapter(SlurmAdapter):
    faults: Sequence[Fault] = (
        Fault(r"^(Import|ModuleNotFound)Error", "config", "Build pyslurm again, for this Python and this Slurm."),
        Fault(r"^AttributeError", "config", "Use pyslurm 25.11 or the head of its branch 24.11.x."),
        *SlurmAdapter.faults,
        Fault(r"from slurmdbd|to slurmdbd", "config", "Finished jobs need slurmdbd. Check AccountingStorageType."),
    )

    _version = "of unknown version"
    _library: Optional[str] = None

    def _mismatch(self, other: str) -> SchedulerError:
        return SchedulerError(
            "config",
            f"pyslurm {self._version} does not match {other}. "
            "Install the pyslurm of that Slurm release, or set `backend: cli`.",
        )

    def _differs(self, version: Optional[str]) -> bool:
        return bool(version and self._version[0].isdecimal() and version[:5] != self._version[:5])

    def failure(self, reply: Reply) -> SchedulerError:
        if self._differs(self._library):
            return self._mismatch(f"the library that it loads, which is of Slurm {self._library}")
        error = super().failure(reply)
        refused = _REFUSED.search(reply.stderr) and "Munge" not in reply.stderr
        if not (refused or reply.exit_code < 0 or _BROKEN.search(reply.stderr)):
            return error
        # A daemon that refuses a client does not tell its version, but commands on this host are likely to share it.
        own = self.source.about_host("slurm", local_version)
        if refused and self._differs(str(own or "")):
            return self._mismatch(f"the daemon, which refuses it; this host's commands are of Slurm {own}")
        told = f"{error} This is pyslurm {self._version}, with Slurm {own or self._library or 'of unknown version'}."
        return SchedulerError(error.kind, told + (" A daemon of an older release refuses it too." if refused else ""))

    def _read(self, reply: Reply, make: Callable[[Data], _Record]) -> Iterator[_Record]:
        begun = ended = False
        # Not `lines`, which would hold the versions back until after a failure that must name them.
        for line in filter(None, itertools.chain.from_iterable(reply.split("\n"))):
            try:
                if not begun:  # a site's start-up code may print first
                    begun = line.startswith('{"pyslurm":')
                    if begun:
                        versions = json.loads(line)
                        self._version = str(versions["pyslurm"] or self._version)
                        self._library = str(versions["library"] or "") or None
                elif line == END:
                    ended = True
                else:
                    yield make(read_row(line))
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
                raise ParseError(
                    f"{reply.label} gave a row that can't be read ({error!r}): {excerpt(line)}."
                ) from error
        if not ended:
            raise reply.cut_off()

    def _all(self, call: Call, make: Callable[[Data], _Record]) -> List[_Record]:
        return list(self._read(self.ask(call), make))

    def ping(self) -> Probe:
        # pyslurm counts and names the controllers only while one answers.
        listed = self.source.about_host_as("controllers", local_conf.controllers, texts) or []
        ping = _call("ping", ("index", "hostname"), str(len(listed)), limit_s=PROBE_S)
        self.source.start([ping, CONFIG])
        reply = self.ask(ping)
        up = dict(self._read(reply, lambda row: (row["index"], row["hostname"])))
        settings: Data = {}
        if up:
            with contextlib.suppress(SchedulerError):
                settings = self.config()
        hosts = [host for key, host in settings.items() if key.startswith("SlurmctldHost[")]
        known = {**dict(enumerate(map(str, hosts or listed))), **up}
        controllers = [Controller(known[index], index in up) for index in sorted(known)]
        version = str(settings.get("SLURM_VERSION") or "")
        if self._differs(version):
            return Probe(controllers, self._mismatch(f"the controller, which runs Slurm {version}"))
        if up:
            return Probe(controllers)
        error = self.failure(reply)
        return Probe(controllers, error if error.kind in ("auth", "config") else no_answer(known.values()))

    def prepare(self, needs: Collection[str]) -> None:
        listing = [self._jobs_call(Query())] if "jobs" in needs else []
        self.source.start([*listing, *(call for need in _CALLS if need in needs for call in _CALLS[need])])

    @once
    def config(self) -> Data:
        rows = self._all(CONFIG, dict)
        return pyslurm_controller.config({key: value for row in rows for key, value in row.items()})

    def _settings(self) -> Data:
        return self.config()

    def _is_privileged(self) -> bool:
        """pyslurm can't tell an operator from a plain user."""
        return self.source.user() in ("root", self.config()["SlurmUser"].partition("(")[0])

    def statistics(self) -> List[Data]:
        return self._all(DIAG, lambda row: pyslurm_controller.statistics(row, self._version))

    def ask_dbd(self) -> None:
        self._all(DBD, dict)

    def queues(self, query: Query) -> List[Queue]:
        return self._all(PARTITIONS, lambda row: pyslurm_controller.partition(row, query.detail))

    def _nodes(self, call: Call) -> List[Node]:
        tracked = None
        with contextlib.suppress(SchedulerError):
            tracked = self.config()["AccountingStorageTRES"]
        return self._all(call, lambda row: pyslurm_controller.node(row, tracked))

    def nodes(self, query: Query) -> List[Node]:
        return self._nodes(NODES)

    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        if self.source.holds(NODES.name) or len(names) > _MAX_NAMED:
            return self._nodes(NODES)
        return self._nodes(_call("node", pyslurm_controller.NODE, *names)._replace(name=narrowed(NODES.name, names)))

    def listed_reservations(self) -> List[Reservation]:
        return self._all(RESERVATIONS, pyslurm_controller.reservation)

    def _jobs_call(self, query: Query) -> Call:
        return _call("jobs", pyslurm_jobs.DETAIL if query.detail or self.source.recording else pyslurm_jobs.SUMMARY)

    def jobs(self, query: Query) -> Iterator[Job]:
        return self._read(self.ask(self._jobs_call(query)), lambda row: pyslurm_jobs.job(row, query.detail))

    def _tracks_gpus(self) -> bool:
        return "gres/gpu" in str(
            (self.optional("what accounting tracks", self.config) or {}).get("AccountingStorageTRES")
        )

    def accounted_runs(self, window: Window) -> Iterator[Run]:
        start, end = (f"{at:010}" for at in sacct.bounds(window))
        reply = self.ask(_call("accounting", pyslurm_jobs.RUN, start, end))
        made = reply.argv[2:4]
        if len(made) < 2 or made[0] > start or made[1] < end:
            covers = " to ".join(made) or "an unknown window"
            raise SchedulerError("absent", f"The recording covers only {covers}. Ask for a window within it.")
        requeued = untold = 0
        for run, count in self._read(reply, lambda row: (pyslurm_jobs.run(row), row.get("requeue_count"))):
            requeued += bool(count)
            untold += count is None
            yield run
        if requeued or untold:
            which = f"pyslurm {self._version} can't tell which were" if untold else f"{requeued} of these were"
            self.warnings.append(
                f"pyslurm gives only the last run of a requeued job, so usage may be too low: {which} requeued. "
                "`backend: cli` counts every run."
            )
        if self.source.user() != "root":
            self.warnings.append(
                "pyslurm can't tell whether slurmdbd hides other users' finished jobs. Use `become: true`."
            )
