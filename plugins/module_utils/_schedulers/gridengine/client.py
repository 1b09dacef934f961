"""Grid Engine's commands: how each is called, and what its failures mean."""

import os
import re
from typing import Collection, Dict, Iterator, List, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import PROBE_S, Adapter, Fault, once
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import (
    InputError,
    SchedulerError,
    unknown_name,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import cell
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import (
    accounting,
    job_details,
    qconf,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import MIB, Call, Reply, narrowed

CLIENTS = Call("clients.txt", ("qconf", "-secl"), limit_s=PROBE_S)
VERSION = Call("version.txt", ("qconf", "-help"))
CONFIG = Call("config.txt", ("qconf", "-ssconf", "-sconf"))
HOST_NAMES = Call("host-names.txt", ("qconf", "-sel"))
RESERVATIONS = Call("reservations.xml", ("qrstat", "-xml", "-u", "*"))
REASONS = Call("reasons.xml", ("qstat", "-xml", "-j"))
LISTING = "qstat.xml"
INSTANCES = "instances.xml"
DETAILS = "jobs.xml"
HOSTS = "hosts.txt"
ACCOUNTING = "accounting"

EVERYONE = ("-u", "*")
NO_JOBS = ("-u", "nobody", "-s", "r")

_TAIL_BYTES = 8 * MIB
_MOST_IDS = 1000
_MOST_UNRESOLVED_HOSTS = 100
_NO_SUCH_HOST = re.compile(r"resolv|not an execution host")


class Client(Adapter):
    faults = (
        Fault(r"neither submit nor admin", "permission", "Run this on a submit or admin host."),
        Fault(r"(not an|no) admin host", "permission", "qconf answers only there: run this on one, or `qconf -ah`."),
        Fault(r"must be (manager|operator)|[Pp]ermission denied", "permission", "Use `become: true`."),
        Fault(r"[Mm]unge|MUNGE|certificate|SSL", "auth", "Check this user's certificate, or that munged runs."),
        Fault(
            r"SGE_ROOT|SGE_CELL|SGE_QMASTER_PORT|cell directory|bootstrap|act_qmaster|could not get .*port",
            "config",
            "Name the cell with SGE_ROOT and SGE_CELL.",
        ),
        Fault(
            r"access denied|host name .* not equal|version", "config", "Check host_aliases and the commands' version."
        ),
        Fault(r"timeout", "timeout", "sge_qmaster is stopped or overloaded. Check it and its messages file."),
        Fault(
            r"unable to (send|contact)|commlib error|Connection refused|can't find connection|failed receiving gdi",
            "unreachable",
            "Check that sge_qmaster runs.",
        ),
    )

    @once
    def cell(self) -> cell.Cell:
        return self.source.about_host_as("cell", cell.describe, cell.described) or cell.Cell()

    def qstat(self, name: str, *words: str) -> Call:
        return Call(name, ("qstat", "-xml", *cell.overriding(self.cell(), words, self.warnings)))

    @once
    def event_clients(self) -> Optional[List[Data]]:
        """Raises unless the qmaster answers. None where it answers that this host may not ask."""
        try:
            reply = self.ask(CLIENTS)
            text = reply.text()
        except SchedulerError as error:
            if error.kind == "permission" and "host" in str(error):
                return None
            raise
        clients = qconf.event_clients(text)
        return clients if clients or "no event client" in text + reply.stderr else None

    @once
    def config(self) -> Data:
        return qconf.config(self.ask(CONFIG))

    def filtered(self, call: Call) -> Reply:
        """For a call with the user's filters, which qstat and qselect may refuse without a word."""
        if self.source.lacks(call.name):
            raise InputError(f"The recording can't answer `{' '.join(call.argv)}`. Record with the same options.")

        def check(reply: Reply) -> None:
            if not reply.exit_code:
                return
            error = self.failure(reply)
            if error.kind != "parse":
                raise error
            words = dict(zip(call.argv, call.argv[1:]))
            asked = [request.partition("=")[0] for request in words["-l"].split(",")] if "-l" in words else []
            self._require("resource", asked, Call("complexes.txt", ("qconf", "-sc")), 2)
            asked = words["-pe"].split(",") if "-pe" in words else []
            self._require("parallel environment", asked, Call("environments.txt", ("qconf", "-spl")), 1)
            said = reply.stderr.strip()[:300] or "a value does not suit its resource, or no queue is left"
            raise InputError(f"Grid Engine refused `{' '.join(call.argv)[:200]}`: {said}. Correct the options.")

        return self.source.run(call).checked(check)

    def _require(self, what: str, names: Sequence[str], call: Call, columns: int) -> None:
        if names:
            lines = self.source.run(call).text().splitlines()
            known = {word for line in lines if line[:1] != "#" for word in line.split()[:columns]}
            for name in names:
                if name not in known:
                    raise unknown_name(what, name, known)

    def selected(self, words: Sequence[str]) -> Set[str]:
        """The queue instances that pass these filters."""
        return set(self.filtered(Call(narrowed("qselect.txt", words), ("qselect", *words))).lines())

    def exec_hosts(self, names: Sequence[str], file: str) -> Dict[str, qconf.ExecHost]:
        """qconf stops at a host that is gone from the name service, so it is asked again for the rest."""
        hosts: Dict[str, qconf.ExecHost] = {}
        for attempt in range(_MOST_UNRESOLVED_HOSTS):
            if not names:
                break
            argv = ("qconf", *(word for name in names for word in ("-se", name)))
            reply = self.source.run(Call(narrowed(file, [str(attempt)]) if attempt else file, argv))
            found = qconf.exec_hosts(reply)
            hosts.update(found)
            if reply.exit_code and not _NO_SUCH_HOST.search(reply.stderr):
                raise self.failure(reply)
            names = names[len(found) + 1 :] if reply.exit_code else ()
        return hosts

    @once
    def all_hosts(self) -> Dict[str, Optional[qconf.ExecHost]]:
        """None for a host that qconf can't show."""
        if self.source.by_hand:
            return dict(qconf.exec_hosts(self.ask(Call(HOSTS, ()))))
        reply = self.source.run(HOST_NAMES)
        names = [line for line in reply.lines() if re.fullmatch(r"\w[\w.-]*", line)]
        if reply.exit_code and "no execution host" not in reply.stderr:
            raise self.failure(reply)
        return {**dict.fromkeys(names), **self.exec_hosts(names, HOSTS)}

    def details(self, numbers: Collection[str]) -> Dict[str, job_details.Details]:
        if not numbers or self.source.lacks(DETAILS):
            return {}
        everything = self.source.recording or len(numbers) > _MOST_IDS
        argv = ("qstat", "-xml", "-j", "*" if everything else ",".join(sorted(numbers)))
        try:
            return job_details.read_details(self.ask(Call(DETAILS, argv, job_details.without_secrets)), numbers)
        except SchedulerError as error:
            if error.kind != "parse":
                raise
            self.warnings.append(f"Could not read the jobs' details: {error}")
            return {}

    def accounting_files(self, patterns: Sequence[str], recent: bool) -> Iterator[Reply]:
        if self.source.by_hand:
            for name in dict.fromkeys((*map(os.path.basename, patterns), ACCOUNTING)):
                if name != ACCOUNTING and self.source.lacks(name):
                    raise InputError(f"The recording has no {name}. Put the files of `accounting_paths` in its folder.")
                yield self.source.read(name, name)
            return
        own = self.cell()
        key = narrowed(ACCOUNTING, patterns) if patterns else ACCOUNTING
        files = self.source.about_host_as(
            key,
            lambda host: cell.accounting_files(host, own, patterns),
            lambda told: [(str(path), int(size)) for path, size in told],
        )
        if files is None:
            raise SchedulerError("absent", "The recording lacks these accounting files. Record with the same options.")
        if not files:
            raise SchedulerError(
                "absent",
                f"{own.folder}/common/accounting does not exist. No job has ended yet, or this host does not share "
                "the qmaster's folder, or the file was rotated: see `accounting_paths`.",
            )
        for path, size in files:
            tail = _TAIL_BYTES if recent and size > _TAIL_BYTES else None
            name = narrowed(ACCOUNTING, [path]) if len(files) > 1 else ACCOUNTING
            yield self.source.read(f"{name}-tail" if tail else name, path, tail, accounting.without_command_lines)

    def records(self, patterns: Sequence[str] = (), recent: bool = False) -> Iterator[accounting.Record]:
        for reply in self.accounting_files(patterns, recent):
            yield from accounting.read_records(reply, self.skip_malformed)
