# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""From the shared options to a scheduler and its live, recording or replaying source."""

import contextlib
import os
from typing import Iterator, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry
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

URL_UNUSED = "`rest_url` is used only with `backend: rest`."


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
        return backend if backend and backend.speaks_http else None


class Connection(NamedTuple):
    scheduler: entry.Scheduler
    backend: entry.Backend
    source: sources.Source
    is_saved_output: bool = False  # the commands' output, in a folder that an admin has filled by hand


def _detect(host: this_host.Host, options: SourceOptions) -> Tuple[entry.Scheduler, this_host.Installation]:
    wanted, backend = options.scheduler, options.backend
    candidates = [scheduler for scheduler in registry.SCHEDULERS.values() if wanted in ("auto", scheduler.name)]
    found = [(scheduler, site) for scheduler in candidates for site in [scheduler.detect(host, backend)] if site]
    if not found:
        raise NoScheduler(
            f"No scheduler found on this host. Looked for the commands of {', '.join(s.name for s in candidates)} "
            f"in {', '.join(host.searched)}. Run this on a head or login node, or set `bin_path`."
            + (f" {URL_UNUSED}" if options.api.url else "")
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


def with_backend(wanted: str, backend: entry.Backend) -> entry.Scheduler:
    for scheduler in registry.SCHEDULERS.values():
        if backend in scheduler.backends and wanted in ("auto", scheduler.name):
            return scheduler
    raise errors.InputError(f"{wanted} has no backend {backend.name}. Leave `backend` out.")


def _filled_by_hand(
    recording: replay.Replay, folder: str, scheduler: entry.Scheduler, api: Optional[entry.Backend]
) -> Connection:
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
    return Connection(scheduler, backend, recording, is_saved_output=not backend.speaks_http)


def _replayed(folder: str, wanted: str, api: Optional[entry.Backend]) -> Connection:
    recording = replay.Replay(folder)
    wanted = with_backend(wanted, api).name if api and not recording.manifest else wanted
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
    return Connection(scheduler, scheduler.backend(recording.manifest["backend"]), recording)


def own_host(options: SourceOptions) -> this_host.Host:
    return this_host.Host(
        [os.path.abspath(folder) for folder in options.bin_path], options.timeout, not options.check_mode
    )


def recorded(options: SourceOptions, connection: Connection) -> Connection:
    if not options.record:
        return connection
    names = connection.scheduler.name, connection.backend.name
    return connection._replace(source=recorder.Recorder(connection.source, options.record, *names))


def without_http(options: SourceOptions) -> Connection:
    """To a recording, or to the scheduler that is installed on this host."""
    if options.replay:
        return _replayed(options.replay, options.scheduler, options.api_backend)
    host = own_host(options)
    scheduler, installation = _detect(host, options)
    return recorded(
        options, Connection(scheduler, scheduler.backend(installation.backend), live.Live(host, installation))
    )


@contextlib.contextmanager
def closing(source: sources.Source) -> Iterator[None]:
    finished = False
    try:
        yield
        finished = True
    except errors.HpcError:
        finished = True  # a recording of a failure is worth keeping
        raise
    finally:
        source.close(finished)


def _source_without_scheduler(options: SourceOptions) -> sources.Source:
    if options.replay:
        return replay.Replay(options.replay)
    host = own_host(options)
    source = live.Live(host, this_host.Installation(folders=(), env=host.env, configured=False))
    return recorder.Recorder(source, options.record, "", "") if options.record else source


def to_host(options: SourceOptions) -> Tuple[sources.Source, Optional[entry.Scheduler]]:
    """For a look at this host, with its scheduler if it has one. Only the commands can see the host."""
    own = options._replace(backend="auto", api=entry.ApiOptions())
    if not own.replay or replay.Replay(own.replay).manifest.get("scheduler"):
        with contextlib.suppress(NoScheduler):
            connection = without_http(own)
            return connection.source, connection.scheduler
    return _source_without_scheduler(own), None
