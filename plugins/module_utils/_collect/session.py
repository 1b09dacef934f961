"""From the shared options to an adapter on a live, recording or replaying source."""

import contextlib
import os
from typing import Any, Iterator, Mapping, NamedTuple, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.entry import Scheduler
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.reader import Adapter
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError, InputError, unknown_name
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.host import Host, Installation
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.live import Live
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.recorder import MANIFEST, Recorder, require_empty
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replay import Replay
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source


class NoScheduler(HpcError):
    """None is installed here. Fact gathering takes that as an answer."""


class Session(NamedTuple):
    scheduler: Scheduler
    backend: str
    adapter: Adapter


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
    if len(found) > 1:
        names = " and ".join(scheduler.name for scheduler, _site in found)
        raise InputError(f"This host has {names}. Say which to ask with `scheduler`.")
    if backend not in ("auto", found[0][1].backend):
        raise InputError(f"{found[0][0].name} has no backend {backend}. Leave `backend` out.")
    return found[0]


def _replayed(replay: Replay, folder: str, wanted: str) -> Scheduler:
    name = replay.manifest.get("scheduler", wanted)
    if name == "auto":
        raise InputError(f"{folder} has no {MANIFEST}. Set `scheduler` to say whose output it holds.")
    if name not in SCHEDULERS:
        raise unknown_name(f"scheduler in {MANIFEST}:", name, SCHEDULERS)
    if wanted not in ("auto", name):
        raise InputError(f"{folder} is a recording of {name}, not of {wanted}. Leave `scheduler` out.")
    scheduler = SCHEDULERS[name]
    if replay.by_hand:
        times = [int(replay.files[file].st_mtime) for file in scheduler.files if file in replay.files]
        if not times:
            raise InputError(f"{folder} has none of the files of a {name} recording: {', '.join(scheduler.files)}.")
        replay.now = max(times)
    return scheduler


def check_options(options: Mapping[str, Any]) -> None:
    if not 0 < options["timeout"] <= 86400:
        raise InputError(f"`timeout` is {options['timeout']:g}. Give seconds, above 0 and up to 86400.")
    if options.get("record"):
        require_empty(options["record"])


@contextlib.contextmanager
def open_session(options: Mapping[str, Any]) -> Iterator[Session]:
    """`timeout` runs from here."""
    source: Source
    if options.get("replay"):
        source = replay = Replay(options["replay"])
        scheduler = _replayed(replay, options["replay"], options["scheduler"])
        backend = replay.manifest.get("backend", "cli")
    else:
        host = Host([os.path.abspath(folder) for folder in options.get("bin_path") or ()], options["timeout"])
        scheduler, installation = _detect(host, options["scheduler"], options["backend"])
        backend = installation.backend
        source = Live(host, installation)
        if options.get("record"):
            source = Recorder(source, options["record"], scheduler.name, backend)
    try:
        yield Session(scheduler, backend, scheduler.adapter(source, backend))
    finally:
        source.close()
