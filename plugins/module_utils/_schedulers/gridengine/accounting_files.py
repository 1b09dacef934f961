# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the cell's accounting files, and reads their records."""

import contextlib
from typing import Callable, Collection, Dict, Iterator, List, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import cell, clients
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import accounting
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

ACCOUNTING = "accounting"

_TAIL_BYTES = 8 * replies.MIB


class AccountingFiles:
    def __init__(self, client: clients.Client) -> None:
        self._client = client

    def sizes(self, patterns: Sequence[str]) -> List[Tuple[str, int]]:
        own = self._client.cell()
        files = self._client.source.about_host_as(
            replies.narrowed(ACCOUNTING, patterns) if patterns else ACCOUNTING,
            lambda host: cell.accounting_files(host, own, patterns),
            lambda answer: [(str(path), int(size)) for path, size in answer],
        )
        if files is None:
            raise errors.SchedulerError(
                "absent", "The recording lacks these accounting files. Record with the same options."
            )
        if not files:
            raise errors.SchedulerError(
                "absent",
                f"{own.folder}/common/accounting does not exist. No job has ended yet, or this host does not share "
                "the qmaster's folder, or the file was rotated: see `accounting_paths`.",
            )
        return files

    def files(self, patterns: Sequence[str], recent: bool) -> Iterator[replies.Reply]:
        files = self.sizes(patterns)
        for path, size in files:
            tail = _TAIL_BYTES if recent and size > _TAIL_BYTES else None
            name = replies.narrowed(ACCOUNTING, [path]) if len(files) > 1 else ACCOUNTING
            yield self._client.source.read(
                f"{name}-tail" if tail else name, path, tail, accounting.without_command_lines
            )

    def records(
        self, patterns: Sequence[str] = (), recent: bool = False, is_wanted: Callable[[str], bool] = bool
    ) -> Iterator[accounting.Record]:
        for reply in self.files(patterns, recent):
            yield from accounting.read_records(reply, self._client.notes.skip_malformed, is_wanted)

    def latest_of(self, ids: Collection[str]) -> Dict[str, List[accounting.Record]]:
        found: Dict[str, List[accounting.Record]] = {}
        # most submit hosts don't see the file, and the fields stay null
        with contextlib.suppress(errors.SchedulerError):
            for record in self.records(recent=True) if ids else ():
                if record.job_id in ids:
                    found.setdefault(record.job_id, []).append(record)
        return found
