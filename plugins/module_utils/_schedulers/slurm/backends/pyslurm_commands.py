# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the pyslurm child: its rows, and what its failures say about versions that don't match."""

import itertools
import json
import re
from typing import Callable, Iterator, List, Optional, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import commands
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import installation
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import faults, pyslurm_child
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import pyslurm_rows
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_Record = TypeVar("_Record")

_REFUSED = re.compile(r"Zero Bytes|Insane message|Incompatible version|[Pp]rotocol.(version|authentication)")
_BROKEN = re.compile(r"^(Import|ModuleNotFound|Attribute)Error", re.MULTILINE)
_FAULTS = (
    commands.Fault(r"^(Import|ModuleNotFound)Error", "config", "Build pyslurm again, for this Python and this Slurm."),
    commands.Fault(r"^AttributeError", "config", "Use pyslurm 25.11 or the head of its branch 24.11.x."),
    *faults.FAULTS,
    commands.Fault(r"from slurmdbd|to slurmdbd", "config", "Finished jobs need slurmdbd. Check AccountingStorageType."),
)


class PyslurmCommands(commands.Commands):
    def __init__(self, source: sources.Source) -> None:
        super().__init__(source, _FAULTS)
        self.version = "of unknown version"
        self._library: Optional[str] = None

    def mismatch(self, other: str) -> errors.CommandFailed:
        advice = "Install the pyslurm of that Slurm release, or set `backend: cli`."
        return errors.CommandFailed(
            "config", f"pyslurm {self.version} does not match {other}. {advice}", "", explained=True
        )

    def differs(self, version: Optional[str]) -> bool:
        return bool(version and self.version[0].isdecimal() and version[:5] != self.version[:5])

    def failure(self, reply: replies.Reply) -> errors.CommandFailed:
        if self.differs(self._library):
            return self.mismatch(f"the library that it loads, which is of Slurm {self._library}")
        error = super().failure(reply)
        refused = _REFUSED.search(reply.stderr) and "Munge" not in reply.stderr
        if not (refused or reply.exit_code < 0 or _BROKEN.search(reply.stderr)):
            return error
        # A daemon that refuses a client does not tell its version, but commands on this host are likely to share it.
        own = self.source.about_host("slurm", installation.local_version)
        if refused and self.differs(str(own or "")):
            return self.mismatch(f"the daemon, which refuses it; this host's commands are of Slurm {own}")
        message = f"{error} This is pyslurm {self.version}, with Slurm {own or self._library or 'of unknown version'}."
        message += " A daemon of an older release refuses it too." if refused else ""
        return errors.CommandFailed(error.kind, message, error.complaint, error.explained)

    def rows(self, reply: replies.Reply, make: Callable[[records.Data], _Record]) -> Iterator[_Record]:
        begun = ended = False
        # Not `lines`, which would hold the versions back until after a failure that must name them.
        for line in filter(None, itertools.chain.from_iterable(reply.split("\n"))):
            try:
                if not begun:  # a site's start-up code may print first
                    begun = line.startswith('{"pyslurm":')
                    if begun:
                        versions = json.loads(line)
                        self.version = str(versions["pyslurm"] or self.version)
                        self._library = str(versions["library"] or "") or None
                elif line == pyslurm_child.END:
                    ended = True
                else:
                    yield make(pyslurm_rows.read_row(line))
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
                raise errors.ParseError(
                    f"{reply.label} gave a row that can't be read ({error!r}): {errors.excerpt(line)}."
                ) from error
        if not ended:
            raise reply.cut_off()

    def all_rows(self, call: replies.Call, make: Callable[[records.Data], _Record]) -> List[_Record]:
        return list(self.rows(self.ask(call), make))
