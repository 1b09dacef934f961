# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""From the shared options to a scheduler's parts on a live, recording or replaying source."""

import contextlib
import os
from typing import Iterator, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import (
    accounting as accounting_contract,
    entry,
    explainer as explainer_contract,
    readers,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import inspection
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import (
    live,
    recorder,
    recording_folder,
    replay,
    sources,
    this_host,
)

_URL_UNUSED = "`rest_url` is used only with `backend: rest`."


class NoScheduler(errors.HpcError):
    """None is installed here. Fact gathering takes that as an answer."""


class SourceOptions(NamedTuple):
    """Which scheduler to ask, and how."""

    scheduler: str = "auto"
    backend: str = "auto"
    bin_path: Sequence[str] = ()
    timeout: float = 60
    record: Optional[str] = None
    replay: Optional[str] = None
    api: entry.ApiOptions = entry.ApiOptions()
    check_mode: bool = False

    @property
    def api_backend(self) -> Optional[entry.Backend]:
        """The backend that was asked for, if it speaks HTTP."""
        backend = registry.BACKENDS.get(self.backend)
        return backend if backend and backend.connect else None


class Session(NamedTuple):
    scheduler: entry.Scheduler
    backend: entry.Backend
    reader: readers.Reader
    accounting: accounting_contract.Accounting
    explainer: explainer_contract.Explainer


def _detect(host: this_host.Host, options: SourceOptions) -> Tuple[entry.Scheduler, this_host.Installation]:
    wanted, backend = options.scheduler, options.backend
    candidates = [scheduler for scheduler in registry.SCHEDULERS.values() if wanted in ("auto", scheduler.name)]
    found = [(scheduler, site) for scheduler in candidates for site in [scheduler.detect(host, backend)] if site]
    if not found:
        raise NoScheduler(
            f"No scheduler found on this host. Looked for the commands of {', '.join(s.name for s in candidates)} "
            f"in {', '.join(host.searched)}. Run this on a head or login node, or set `bin_path`."
            + (f" {_URL_UNUSED}" if options.api.url else "")
        )
    found = [(scheduler, site) for scheduler, site in found if site.configured] or found
    found = [(scheduler, site) for scheduler, site in found if set(site.folders[:1]) & set(host.bin_path)] or found
    found = [(scheduler, site) for scheduler, site in found if any(map(host.env.get, scheduler.variables))] or found
    if len(found) > 1:
        names = " and ".join(scheduler.name for scheduler, _site in found)
        raise errors.InputError(f"This host has {names}. Say which to ask with `scheduler`.")
    if backend not in ("auto", found[0][0].backend(found[0][1].backend).name):
        raise errors.InputError(f"{found[0][0].name} has no backend {backend}. Leave `backend` out.")
    return found[0]


def _with_backend(wanted: str, backend: entry.Backend) -> entry.Scheduler:
    for scheduler in registry.SCHEDULERS.values():
        if backend in scheduler.backends and wanted in ("auto", scheduler.name):
            return scheduler
    raise errors.InputError(f"{wanted} has no backend {backend.name}. Leave `backend` out.")


def _filled_by_hand(
    recording: replay.Replay, folder: str, scheduler: entry.Scheduler, api: Optional[entry.Backend]
) -> Session:
    """The files' names tell the backend, and the newest file tells the time."""
    found = (each for each in scheduler.backends if any(file in recording.files for file in each.saved_files))
    backend = api or next(found, scheduler.backends[0])
    if not backend.saved_files:
        raise errors.InputError(
            f"{folder} has no {recording_folder.MANIFEST}, and {scheduler.name} can't be read without one. "
            "Make it with `record`."
        )
    saved = (*backend.saved_files, *inspection.SAVED_FILES)
    times = [int(recording.files[file].st_mtime) for file in saved if file in recording.files]
    if not times:
        raise errors.InputError(
            f"{folder} has none of the files of a {scheduler.name} recording: {', '.join(backend.saved_files)}."
        )
    recording.now = max(times)
    return Session(scheduler, backend, *scheduler.parts(recording, backend.name if backend.connect else entry.BY_HAND))


def _replayed_session(folder: str, wanted: str, api: Optional[entry.Backend]) -> Session:
    recording = replay.Replay(folder)
    wanted = _with_backend(wanted, api).name if api and not recording.manifest else wanted
    name = recording.manifest.get("scheduler", wanted)
    if name == "auto":
        raise errors.InputError(
            f"{folder} has no {recording_folder.MANIFEST}. Set `scheduler` to say whose output it holds."
        )
    if not name:
        raise errors.InputError(f"{folder} is a recording of a host without a scheduler. Replay it with host_info.")
    if name not in registry.SCHEDULERS:
        raise errors.unknown_name(f"scheduler in {recording_folder.MANIFEST}:", name, registry.SCHEDULERS)
    if wanted not in ("auto", name):
        raise errors.InputError(f"{folder} is a recording of {name}, not of {wanted}. Leave `scheduler` out.")
    scheduler = registry.SCHEDULERS[name]
    if not recording.manifest:
        return _filled_by_hand(recording, folder, scheduler, api)
    backend = scheduler.backend(recording.manifest["backend"])
    return Session(scheduler, backend, *scheduler.parts(recording, backend.name))


def _host(options: SourceOptions) -> this_host.Host:
    return this_host.Host(
        [os.path.abspath(folder) for folder in options.bin_path], options.timeout, not options.check_mode
    )


def _live_session(options: SourceOptions, api: Optional[entry.Backend]) -> Session:
    host = _host(options)
    if api and api.connect:
        scheduler, backend, source = _with_backend(options.scheduler, api), api, api.connect(options.api, host)
    else:
        scheduler, installation = _detect(host, options)
        source, backend = live.Live(host, installation), scheduler.backend(installation.backend)
    if options.record:
        source = recorder.Recorder(source, options.record, scheduler.name, backend.name)
    session = Session(scheduler, backend, *scheduler.parts(source, backend.name))
    if options.backend == "auto" and options.api.url:
        session.reader.notes.warn(_URL_UNUSED)
    return session


@contextlib.contextmanager
def open_session(options: SourceOptions, is_for_all: bool = True) -> Iterator[Session]:
    """`timeout` runs from here. With `is_for_all`, a recording gets what the other modules need too."""
    api = options.api_backend
    session = (
        _replayed_session(options.replay, options.scheduler, api) if options.replay else _live_session(options, api)
    )
    finished = False
    try:
        yield session
        if options.record and is_for_all:
            with contextlib.suppress(errors.SchedulerError):
                session.reader.ask_skipped()
        finished = True
    except errors.HpcError:
        finished = True  # a recording of a failure is worth keeping
        raise
    finally:
        session.reader.source.close(finished)


def _source_without_scheduler(options: SourceOptions) -> sources.Source:
    if options.replay:
        return replay.Replay(options.replay)
    host = _host(options)
    source = live.Live(host, this_host.Installation(folders=(), env=host.env, configured=False))
    return recorder.Recorder(source, options.record, "", "") if options.record else source


@contextlib.contextmanager
def open_host(options: SourceOptions) -> Iterator[Tuple[sources.Source, Optional[Session]]]:
    """For a look at this host, with its scheduler if it has one. A backend that speaks HTTP can't see the host."""
    own = options._replace(backend="auto" if options.api_backend else options.backend, api=entry.ApiOptions())
    with contextlib.ExitStack() as stack:
        session = None
        if not own.replay or replay.Replay(own.replay).manifest.get("scheduler"):
            with contextlib.suppress(NoScheduler):
                session = stack.enter_context(open_session(own, is_for_all=False))
        source = session.reader.source if session else _source_without_scheduler(own)
        if not session:
            stack.push(lambda kind, _error, _trace: source.close(finished=kind is None))
        yield source, session
