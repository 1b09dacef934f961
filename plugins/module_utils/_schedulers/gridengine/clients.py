# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Grid Engine's commands: how each is called, and what its failures mean."""

import re
from typing import Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import Notes, asked_once
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.commands import Commands, Fault
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, unknown_name
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import cell
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Call, Reply, narrowed
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.sources import Source

EVERYONE = ("-u", "*")
NO_JOBS = ("-u", "nobody", "-s", "r")

_REFUSAL = re.compile(r"(?m)^(?:error: )?(?:denied:|commlib error|unable to (?:send|contact)|failed receiving gdi)")
_FAULTS = (
    Fault(r"neither submit nor admin", "permission", "Run this on a submit or admin host."),
    Fault(r"(not an|no) admin host", "permission", "qconf answers only there: run this on one, or `qconf -ah`."),
    Fault(r"must be (manager|operator)|[Pp]ermission denied", "permission", "Use `become: true`."),
    Fault(r"[Mm]unge|MUNGE|certificate|SSL", "auth", "Check this user's certificate, or that munged runs."),
    Fault(
        r"SGE_ROOT|SGE_CELL|SGE_QMASTER_PORT|cell directory|bootstrap|act_qmaster|could not get .*port",
        "config",
        "Name the cell with SGE_ROOT and SGE_CELL.",
    ),
    Fault(r"access denied|host name .* not equal|version", "config", "Check host_aliases and the commands' version."),
    Fault(r"timeout", "timeout", "sge_qmaster is stopped or overloaded. Check it and its messages file."),
    Fault(
        r"unable to (send|contact)|commlib error|Connection refused|can't find connection|failed receiving gdi",
        "unreachable",
        "Check that sge_qmaster runs.",
    ),
)


class Client(Commands):
    """What every part of the reader asks through."""

    def __init__(self, source: Source) -> None:
        super().__init__(source, _FAULTS)
        self.notes = Notes()

    def check(self, reply: Reply) -> None:
        """qconf and qstat can refuse with exit code 0."""
        if reply.exit_code or _REFUSAL.search(reply.stderr):
            raise self.failure(reply)

    @asked_once
    def cell(self) -> cell.Cell:
        return self.source.about_host_as("cell", cell.describe, cell.described) or cell.Cell()

    def qstat(self, name: str, *arguments: str, widest: Sequence[str] = ()) -> Call:
        def command(own: Sequence[str]) -> Sequence[str]:
            return ["qstat", "-xml", *cell.overriding(self.cell(), own, self.notes.warn)]

        return Call(name, command(arguments), widest=command(widest) if widest else ())

    def filtered(self, call: Call) -> Reply:
        """For a call with the user's filters, which qstat and qselect may refuse without a word."""

        def check(reply: Reply) -> None:
            if not reply.exit_code and not _REFUSAL.search(reply.stderr):
                return
            error = self.failure(reply)
            if error.kind != "parse":
                raise error
            value_of = dict(zip(call.argv, call.argv[1:]))
            asked = [request.partition("=")[0] for request in value_of["-l"].split(",")] if "-l" in value_of else []
            self._require("resource", asked, Call("complexes.txt", ("qconf", "-sc")), 2)
            asked = value_of["-pe"].split(",") if "-pe" in value_of else []
            self._require("parallel environment", asked, Call("environments.txt", ("qconf", "-spl")), 1)
            said = reply.stderr.strip()[:300] or "a value does not suit its resource, or no queue is left"
            raise InputError(f"Grid Engine refused `{' '.join(call.argv)[:200]}`: {said}. Correct the options.")

        return self.source.run(call._replace(has_user_filters=True)).checked(check)

    def _require(self, what: str, names: Sequence[str], call: Call, columns: int) -> None:
        if names:
            lines = self.source.run(call).text().splitlines()
            known = {word for line in lines if line[:1] != "#" for word in line.split()[:columns]}
            for name in names:
                if name not in known:
                    raise unknown_name(what, name, known)

    def selected(self, filters: Sequence[str]) -> Set[str]:
        """The queue instances that pass these filters."""
        return set(self.filtered(Call(narrowed("qselect.txt", filters), ("qselect", *filters))).lines())
