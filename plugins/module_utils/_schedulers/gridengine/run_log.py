# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The runs in the accounting files, as columns: all of them, or one half for each of two processes."""

import collections
from typing import Any, Collection, Iterable, Iterator, List

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, run_columns
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import accounting_files
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import accounting_columns
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import (
    accounted_runs,
    sub_tasks,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

SMALLEST_HALF = 8 * replies.MIB
_LOOK_BACK = 4 * replies.MIB  # for the master of a sub-task that is written just after it

_Batches = Iterable[accounting_columns.Records]


def _in_large_batches(pieces: _Batches) -> Iterator[accounting_columns.Records]:
    columns: List[List[Any]] = [[] for _field in accounting_columns.Records._fields]
    for piece in pieces:
        for column, more in zip(columns, piece):
            column.extend(more)
        if len(columns[0]) >= run_columns.RUNS_AT_ONCE:
            yield accounting_columns.Records._make(columns)
            columns = [[] for _field in accounting_columns.Records._fields]
    if columns[0]:
        yield accounting_columns.Records._make(columns)


class RunLog:
    """A parallel job may have records on both sides of a cut, so each half looks into the other for its masters."""

    def __init__(
        self,
        files: accounting_files.AccountingFiles,
        window: records.Window,
        keys: Collection[str],
        scaling: accounted_runs.HostScaling,
        running: Collection[str],
    ) -> None:
        self._files = files
        self._window = window
        self._keys = keys
        self._scaling = scaling
        self._running = running

    def _pieces(self) -> Iterator[accounting_columns.Piece]:
        return accounting_columns.pieces_of(self._files.files(self._window.paths, recent=False))

    def _records(self, pieces: Iterable[accounting_columns.Piece], notes: asking.Notes) -> _Batches:
        names = {*self._keys, "node"} if self._scaling.differs_by_host else self._keys
        return _in_large_batches(accounting_columns.read_columns(pieces, self._window, names, notes))

    def _runs(self, own: _Batches, earlier: _Batches = (), later: _Batches = ()) -> Iterator[run_columns.Runs]:
        for batch in sub_tasks.with_masters(own, self._window.end_at, self._running, earlier, later):
            yield accounted_runs.runs_of(batch, self._scaling, "node" in self._keys)

    def whole(self, notes: asking.Notes) -> Iterator[run_columns.Runs]:
        return self._runs(self._records(self._pieces(), notes))

    def before(self, cut: int, notes: asking.Notes) -> Iterator[run_columns.Runs]:
        pieces = self._pieces()
        own = self._records(accounting_columns.up_to(pieces, cut), notes)
        return self._runs(own, later=self._records(pieces, asking.Notes()))

    def after(self, cut: int, notes: asking.Notes) -> Iterator[run_columns.Runs]:
        pieces = self._pieces()
        last = collections.deque(accounting_columns.up_to(pieces, cut), maxlen=_LOOK_BACK // replies.CHUNK_BYTES)
        yield from self._runs(self._records(pieces, notes), earlier=self._records(last, asking.Notes()))
