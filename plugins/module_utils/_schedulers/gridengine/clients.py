# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Grid Engine's commands: how each is called, and what its failures mean."""

import re
from typing import Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, commands
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import cell
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

EVERYONE = ("-u", "*")
NO_JOBS = ("-u", "nobody", "-s", "r")

_REFUSAL = re.compile(r"(?m)^(?:error: )?(?:denied:|commlib error|unable to (?:send|contact)|failed receiving gdi)")
_FAULTS = (
    commands.Fault(r"neither submit nor admin", "permission", "Run this on a submit or admin host."),
    commands.Fault(
        r"(not an|no) admin host", "permission", "qconf answers only there: run this on one, or `qconf -ah`."
    ),
    commands.Fault(r"must be (manager|operator)|[Pp]ermission denied", "permission", "Use `become: true`."),
    commands.Fault(r"[Mm]unge|MUNGE|certificate|SSL", "auth", "Check this user's certificate, or that munged runs."),
    commands.Fault(
        r"SGE_ROOT|SGE_CELL|SGE_QMASTER_PORT|cell directory|bootstrap|act_qmaster|could not get .*port",
        "config",
        "Name the cell with SGE_ROOT and SGE_CELL.",
    ),
    commands.Fault(
        r"access denied|host name .* not equal|version", "config", "Check host_aliases and the commands' version."
    ),
    commands.Fault(r"timeout", "timeout", "sge_qmaster is stopped or overloaded. Check it and its messages file."),
    commands.Fault(
        r"unable to (send|contact)|commlib error|Connection refused|can't find connection|failed receiving gdi",
        "unreachable",
        "Check that sge_qmaster runs.",
    ),
)


class Client(commands.Commands):
    """What every part of the reader asks through."""

    def __init__(self, source: sources.Source) -> None:
        super().__init__(source, _FAULTS)
        self.notes = asking.Notes()

    def check(self, reply: replies.Reply) -> None:
        """qconf and qstat can refuse with exit code 0."""
        if reply.exit_code or _REFUSAL.search(reply.stderr):
            raise self.failure(reply)

    @asking.asked_once
    def cell(self) -> cell.Cell:
        return self.source.about_host_as("cell", cell.describe, cell.described) or cell.Cell()

    def qstat(self, name: str, *arguments: str, widest: Sequence[str] = ()) -> replies.Call:
        def command(own: Sequence[str]) -> Sequence[str]:
            return ["qstat", "-xml", *cell.overriding(self.cell(), own, self.notes.warn)]

        return replies.Call(name, command(arguments), widest=command(widest) if widest else ())

    def filtered(self, call: replies.Call) -> replies.Reply:
        """For a call with the user's filters, which qstat and qselect may refuse without a word."""

        def check(reply: replies.Reply) -> None:
            if not reply.exit_code and not _REFUSAL.search(reply.stderr):
                return
            error = self.failure(reply)
            if error.kind != "parse":
                raise error
            value_of = dict(zip(call.argv, call.argv[1:]))
            asked = [request.partition("=")[0] for request in value_of["-l"].split(",")] if "-l" in value_of else []
            self._require("resource", asked, replies.Call("complexes.txt", ("qconf", "-sc")), 2)
            asked = value_of["-pe"].split(",") if "-pe" in value_of else []
            self._require("parallel environment", asked, replies.Call("environments.txt", ("qconf", "-spl")), 1)
            said = reply.stderr.strip()[:300] or "a value does not suit its resource, or no queue is left"
            raise errors.InputError(f"Grid Engine refused `{' '.join(call.argv)[:200]}`: {said}. Correct the options.")

        return self.source.run(call._replace(has_user_filters=True)).checked(check)

    def _require(self, what: str, names: Sequence[str], call: replies.Call, columns: int) -> None:
        if names:
            lines = self.source.run(call).text().splitlines()
            known = {word for line in lines if line[:1] != "#" for word in line.split()[:columns]}
            for name in names:
                if name not in known:
                    raise errors.unknown_name(what, name, known)

    def selected(self, filters: Sequence[str]) -> Set[str]:
        """The queue instances that pass these filters."""
        return set(self.filtered(replies.Call(replies.narrowed("qselect.txt", filters), ("qselect", *filters))).lines())
