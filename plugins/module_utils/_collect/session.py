"""From the shared options to a reader on a live, recording or replaying source."""

import contextlib
import os
from typing import Iterator, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.entry import Scheduler
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import (
    HpcError,
    InputError,
    SchedulerError,
    unknown_name,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.host import Host, Installation
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.live import Live
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.recorder import MANIFEST, Recorder
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replay import Replay
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source


class NoScheduler(HpcError):
    """None is installed here. Fact gathering takes that as an answer."""


class SourceOptions(NamedTuple):
    """Which scheduler to ask, and how."""

    scheduler: str = "auto"
    backend: str = "auto"
    bin_path: Sequence[str] = ()
    timeout: float = 60
    record: Optional[str] = None
    replay: Optional[str] = None


class Session(NamedTuple):
    scheduler: Scheduler
    backend: str
    reader: Reader


def _detect(host: Host, wanted: str, backend: str) -> Tuple[Scheduler, Installation]:
    candidates = [scheduler for scheduler in SCHEDULERS.values() if wanted in ("auto", scheduler.name)]
    found = [(scheduler, site) for scheduler in candidates for site in [scheduler.detect(host, backend)] if site]
    if not found:
        raise NoScheduler(
            f"No scheduler found on this host. Looked for the commands of {', '.join(s.name for s in candidates)} "
            f"in {', '.join(host.searched)}. Run this on a head or login node, or set `bin_path`."
        )
    found = [(scheduler, site) for scheduler, site in found if site.configured] or found
    found = [(scheduler, site) for scheduler, site in found if set(site.folders[:1]) & set(host.bin_path)] or found
    found = [(scheduler, site) for scheduler, site in found if any(map(host.env.get, scheduler.variables))] or found
    if len(found) > 1:
        names = " and ".join(scheduler.name for scheduler, _site in found)
        raise InputError(f"This host has {names}. Say which to ask with `scheduler`.")
    if backend not in ("auto", found[0][1].backend):
        raise InputError(f"{found[0][0].name} has no backend {backend}. Leave `backend` out.")
    return found[0]


def _replayed_session(folder: str, wanted: str) -> Session:
    replay = Replay(folder)
    name = replay.manifest.get("scheduler", wanted)
    if name == "auto":
        raise InputError(f"{folder} has no {MANIFEST}. Set `scheduler` to say whose output it holds.")
    if name not in SCHEDULERS:
        raise unknown_name(f"scheduler in {MANIFEST}:", name, SCHEDULERS)
    if wanted not in ("auto", name):
        raise InputError(f"{folder} is a recording of {name}, not of {wanted}. Leave `scheduler` out.")
    scheduler = SCHEDULERS[name]
    if replay.manifest:
        backend = replay.manifest["backend"]
        return Session(scheduler, backend, scheduler.reader(replay, backend))
    if scheduler.saved_files is None:
        raise InputError(f"{folder} has no {MANIFEST}, and {name} can't be read without one. Make it with `record`.")
    saved = scheduler.saved_files()
    times = [int(replay.files[file].st_mtime) for file in saved.names if file in replay.files]
    if not times:
        raise InputError(f"{folder} has none of the files of a {name} recording: {', '.join(saved.names)}.")
    replay.now = max(times)
    return Session(scheduler, scheduler.backends[0], saved.reader(replay))


def _live_session(options: SourceOptions) -> Session:
    host = Host([os.path.abspath(folder) for folder in options.bin_path], options.timeout)
    scheduler, installation = _detect(host, options.scheduler, options.backend)
    source: Source = Live(host, installation)
    if options.record:
        source = Recorder(source, options.record, scheduler.name, installation.backend)
    return Session(scheduler, installation.backend, scheduler.reader(source, installation.backend))


@contextlib.contextmanager
def open_session(options: SourceOptions) -> Iterator[Session]:
    """`timeout` runs from here."""
    session = _replayed_session(options.replay, options.scheduler) if options.replay else _live_session(options)
    finished = False
    try:
        yield session
        if options.record:  # so that the recording serves the other modules too
            with contextlib.suppress(SchedulerError):
                session.reader.ask_skipped()
        finished = True
    except HpcError:
        finished = True  # a recording of a failure is worth keeping
        raise
    finally:
        session.reader.source.close(finished)
