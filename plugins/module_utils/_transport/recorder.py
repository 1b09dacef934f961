"""Saves what a live source says, for `Replay`."""

import contextlib
import json
import os
from typing import IO, Any, Callable, Dict, Iterator, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import Call, Reply, Scrub
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source

MANIFEST = "recording.json"
FORMAT = 1


def require_empty(folder: str) -> None:
    try:
        taken = os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder))
    except OSError as error:
        raise InputError(f"`record` can't use {folder}: {error.strerror}. Name another folder.") from error
    if taken:
        raise InputError(f"`record` needs a new or empty folder, and {folder} is neither. Name another.")


def discard(folder: str) -> None:
    """Remove the files of a recording that this process made, so that a later one can take its place."""
    with contextlib.suppress(OSError):
        with open(os.path.join(folder, MANIFEST), encoding="utf-8") as file:
            names = [entry["file"] for entry in json.load(file)["calls"] if "bytes" in entry]
        for name in [*names, MANIFEST]:
            os.remove(os.path.join(folder, name))


def _widened(call: Call) -> Call:
    return call._replace(argv=call.widest or call.argv)


class Recorder(Source):
    def __init__(self, live: Source, folder: str, scheduler: str, backend: str) -> None:
        self.now = live.now
        self._live = live
        self._folder = folder
        self._calls: Dict[str, Data] = {}
        self._host: Data = {}
        self._streams: List[Iterator[bytes]] = []
        self._header = {"format": FORMAT, "scheduler": scheduler, "backend": backend, "collected_at": self.now}
        with self._writing():
            os.makedirs(folder, exist_ok=True)
            os.chmod(folder, 0o700)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"`record` can't write to {self._folder}: {error.strerror}. Name another folder."
            ) from error

    def _create(self, name: str) -> IO[bytes]:
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
        return os.fdopen(os.open(os.path.join(self._folder, name), flags, 0o600), "wb")

    def _keep(self, call: Call, ask: Callable[[], Reply]) -> Reply:
        entry: Data = {"file": call.name, "command": list(call.argv), "exit_code": None, "stderr": ""}
        self._calls[call.name] = entry
        try:
            reply = ask()
        except SchedulerError as error:
            entry["error"] = {"kind": error.kind, "message": str(error)}
            raise
        entry.update(label=reply.label, bytes=0, lines=0)

        def tee(chunks: Iterator[bytes]) -> Iterator[bytes]:
            try:
                with self._writing(), self._create(call.name) as file:
                    for chunk in chunks:
                        file.write(chunk)
                        entry["bytes"] += len(chunk)
                        entry["lines"] += chunk.count(b"\n")
                        yield chunk
            except SchedulerError as error:
                entry["error"] = {"kind": error.kind, "message": str(error)}
                raise
            entry.update(exit_code=reply.exit_code, stderr=reply.stderr)

        stream = tee(call.scrub(reply.chunks) if call.scrub else reply.chunks)
        self._streams.append(stream)
        # A reader that gives up must not close the stream: `close` saves the rest.
        reply.chunks = iter(lambda: next(stream, None), None)
        return reply

    def run(self, call: Call) -> Reply:
        widest = _widened(call)
        return self._keep(widest, lambda: self._live.run(widest))

    def read(self, name: str, path: str, tail_bytes: Optional[int] = None, scrub: Optional[Scrub] = None) -> Reply:
        return self._keep(Call(name, (), scrub), lambda: self._live.read(name, path, tail_bytes))

    def about_host(self, key: str, ask: Callable[[Any], Any]) -> Any:
        self._host[key] = self._live.about_host(key, ask)
        return self._host[key]

    def start(self, calls: Sequence[Call]) -> None:
        self._live.start(list(map(_widened, calls)))

    def close(self) -> None:
        try:
            for stream in self._streams:
                with contextlib.suppress(SchedulerError):
                    for _chunk in stream:
                        pass
        finally:
            self._live.close()
        manifest = {**self._header, "host": self._host, "calls": list(self._calls.values())}
        with self._writing(), self._create(MANIFEST) as file:
            file.write(json.dumps(manifest, indent=1).encode() + b"\n")
