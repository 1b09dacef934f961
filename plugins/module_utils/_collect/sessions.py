# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""From the shared options to a reader on a live, recording or replaying source.

Each source is imported where it is chosen, since a node compiles what it imports on every run.
"""

import contextlib
import os
from typing import Iterator, NamedTuple, Optional, Sequence, Tuple, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import recording_folder, this_host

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


class Session(NamedTuple):
    scheduler: entry.Scheduler
    backend: str
    reader: readers.Reader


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
    if backend not in ("auto", found[0][1].backend):
        raise errors.InputError(f"{found[0][0].name} has no backend {backend}. Leave `backend` out.")
    return found[0]


def _with_api(wanted: str) -> entry.Scheduler:
    for scheduler in registry.SCHEDULERS.values():
        if scheduler.api and wanted in ("auto", scheduler.name):
            return scheduler
    raise errors.InputError(f"{wanted} has no backend rest. Leave `backend` out.")


def _replayed_session(folder: str, wanted: str, wants_api: bool) -> Session:
    from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replay

    recording = replay.Replay(folder)
    wanted = _with_api(wanted).name if wants_api and not recording.manifest else wanted
    name = recording.manifest.get("scheduler", wanted)
    if name == "auto":
        raise errors.InputError(
            f"{folder} has no {recording_folder.MANIFEST}. Set `scheduler` to say whose output it holds."
        )
    if name not in registry.SCHEDULERS:
        raise errors.unknown_name(f"scheduler in {recording_folder.MANIFEST}:", name, registry.SCHEDULERS)
    if wanted not in ("auto", name):
        raise errors.InputError(f"{folder} is a recording of {name}, not of {wanted}. Leave `scheduler` out.")
    scheduler = registry.SCHEDULERS[name]
    if recording.manifest:
        backend = recording.manifest["backend"]
        return Session(scheduler, backend, scheduler.reader(recording, backend))
    if scheduler.saved_files is None:
        raise errors.InputError(
            f"{folder} has no {recording_folder.MANIFEST}, and {name} can't be read without one. Make it with `record`."
        )
    saved = scheduler.saved_files()
    replies = scheduler.api.saved_names if scheduler.api else ()
    holds_replies = any(file in recording.files for file in replies)
    of_api = wants_api or (holds_replies and not any(file in recording.files for file in saved.names))
    names = replies if of_api else saved.names
    times = [int(recording.files[file].st_mtime) for file in names if file in recording.files]
    if not times:
        raise errors.InputError(f"{folder} has none of the files of a {name} recording: {', '.join(names)}.")
    recording.now = max(times)
    if of_api:
        return Session(scheduler, "rest", scheduler.reader(recording, "rest"))
    return Session(scheduler, scheduler.backends[0], saved.reader(recording))


def _live_session(options: SourceOptions) -> Session:
    host = this_host.Host([os.path.abspath(folder) for folder in options.bin_path], options.timeout)
    if options.backend == "rest":
        scheduler, backend = _with_api(options.scheduler), options.backend
        source = cast(entry.Api, scheduler.api).connect(options.api, host)
    else:
        from ansible_collections.hpc.scheduler.plugins.module_utils._transport import live

        scheduler, installation = _detect(host, options)
        source, backend = live.Live(host, installation), installation.backend
    if options.record:
        from ansible_collections.hpc.scheduler.plugins.module_utils._transport import recorder

        source = recorder.Recorder(source, options.record, scheduler.name, backend)
    session = Session(scheduler, backend, scheduler.reader(source, backend))
    if options.backend == "auto" and options.api.url:
        session.reader.notes.warn(_URL_UNUSED)
    return session


@contextlib.contextmanager
def open_session(options: SourceOptions) -> Iterator[Session]:
    """`timeout` runs from here."""
    if options.replay:
        session = _replayed_session(options.replay, options.scheduler, options.backend == "rest")
    else:
        session = _live_session(options)
    finished = False
    try:
        yield session
        if options.record:  # so that the recording serves the other modules too
            with contextlib.suppress(errors.SchedulerError):
                session.reader.ask_skipped()
        finished = True
    except errors.HpcError:
        finished = True  # a recording of a failure is worth keeping
        raise
    finally:
        session.reader.source.close(finished)
