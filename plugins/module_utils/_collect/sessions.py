# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A scheduler's parts on its source."""

import contextlib
from typing import Iterator, NamedTuple

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import connections
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import (
    accounting as accounting_contract,
    entry,
    explainer as explainer_contract,
    readers,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import reading_registry


class Session(NamedTuple):
    scheduler: entry.Scheduler
    backend: entry.Backend
    reader: readers.Reader
    accounting: accounting_contract.Accounting
    explainer: explainer_contract.Explainer


def _connect(options: connections.SourceOptions) -> connections.Connection:
    api = None if options.replay else options.api_backend
    if api:
        scheduler = connections.with_backend(options.scheduler, api)
        connect = reading_registry.READING[scheduler.name].connect
        if connect:
            source = connect(options.api, connections.own_host(options))
            return connections.recorded(options, connections.Connection(scheduler, api, source))
    return connections.without_http(options)


@contextlib.contextmanager
def open_session(options: connections.SourceOptions) -> Iterator[Session]:
    """`timeout` runs from here. A recording also gets what the other modules need."""
    scheduler, backend, source, is_saved_output = _connect(options)
    with connections.closing(source):
        parts = reading_registry.READING[scheduler.name].parts(
            source, entry.BY_HAND if is_saved_output else backend.name
        )
        if options.backend == "auto" and options.api.url and not options.replay:
            parts.reader.notes.warn(connections.URL_UNUSED)
        yield Session(scheduler, backend, *parts)
        if options.record:
            with contextlib.suppress(errors.SchedulerError):
                parts.reader.ask_skipped()
