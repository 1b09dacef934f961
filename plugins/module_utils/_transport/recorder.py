# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Saves what a live source says, for `Replay`."""

import contextlib
import json
import os
from typing import IO, Any, Callable, Dict, Iterator, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, secrets
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import files, recording_folder, replies, sources


def _widened(call: replies.Call) -> replies.Call:
    return call._replace(argv=call.widest or call.argv)


class Recorder(sources.Source):
    def __init__(self, live: sources.Source, folder: str, scheduler: str, backend: str) -> None:
        self.now = live.now
        self._live = live
        self._folder = folder
        self._calls: Dict[str, records.Data] = {}
        self._host: records.Data = {}
        self._streams: Dict[str, Iterator[bytes]] = {}
        self._made_folder = not os.path.isdir(folder)
        self._write_error: Optional[errors.InputError] = None
        self._header = {
            "format": recording_folder.FORMAT,
            "scheduler": scheduler,
            "backend": backend,
            "collected_at": self.now,
        }
        with self._writing():
            os.makedirs(folder, mode=0o700, exist_ok=True)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._write_error = errors.InputError(
                f"`record` can't write to {self._folder}: {error.strerror}. Name another folder."
            )
            raise self._write_error from error

    def _create(self, name: str) -> IO[bytes]:
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
        return os.fdopen(os.open(os.path.join(self._folder, name), flags, 0o600), "wb")

    def _keep(self, call: replies.Call, ask: Callable[[], replies.Reply]) -> replies.Reply:
        entry: records.Data = {"file": call.name, "command": list(call.argv), "exit_code": None, "stderr": ""}
        self._calls[call.name] = entry
        try:
            reply = ask()
        except errors.SchedulerError as error:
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
            except errors.SchedulerError as error:
                entry["error"] = {"kind": error.kind, "message": str(error)}
                raise
            entry.update(exit_code=reply.exit_code, stderr=reply.stderr)

        stream = tee(call.scrub(reply.chunks) if call.scrub else reply.chunks)
        self._streams[call.name] = stream
        # A reader that gives up must not close the stream: `close` saves the rest.
        reply.chunks = iter(lambda: next(stream, None), None)
        return reply

    def _has_asked(self, call: replies.Call) -> bool:
        return call.name in self._streams and self._calls[call.name]["command"] == list(call.argv)

    def _save_rest(self, name: str) -> None:
        with contextlib.suppress(errors.SchedulerError):
            for _chunk in self._streams[name]:
                if self._calls[name]["bytes"] > replies.MAX_TEXT_BYTES:  # its reader has refused it, and it may not end
                    self._calls[name]["error"] = {"kind": "parse", "message": f"{name} was too large to be saved."}
                    self._streams[name] = iter(())
                    return

    def _again(self, call: replies.Call) -> replies.Reply:
        """A recording has one answer under each name. Asking again could give the task another than its replay."""
        self._save_rest(call.name)
        entry = self._calls[call.name]
        if "error" in entry:
            raise errors.SchedulerError(entry["error"]["kind"], entry["error"]["message"])
        reply = replies.Reply(call.name, call.argv, entry["label"])
        reply.exit_code, reply.stderr = entry["exit_code"], entry["stderr"]
        reply.chunks = files.file_chunks(os.path.join(self._folder, call.name))
        return reply

    def run(self, call: replies.Call) -> replies.Reply:
        widest = _widened(call)
        if self._has_asked(widest):
            return self._again(widest)
        return self._keep(widest, lambda: self._live.run(widest))

    def read(
        self, name: str, path: str, tail_bytes: Optional[int] = None, scrub: Optional[replies.Scrub] = None
    ) -> replies.Reply:
        return self._keep(replies.Call(name, (), scrub), lambda: self._live.read(name, path, tail_bytes))

    def about_host(self, key: str, ask: Callable[[Any], Any]) -> Any:
        self._host[key] = self._live.about_host(key, ask)
        return self._host[key]

    def start(self, calls: Sequence[replies.Call]) -> None:
        self._live.start([call for call in map(_widened, calls) if not self._has_asked(call)])

    def _finish(self) -> None:
        for name in self._streams:
            self._save_rest(name)
        manifest = {**self._header, "host": self._host, "calls": list(self._calls.values())}
        with self._writing(), self._create(recording_folder.MANIFEST) as file:
            file.write(secrets.masked_text(json.dumps(manifest, indent=1)).encode() + b"\n")

    def _remove(self) -> None:
        for name in (*self._streams, recording_folder.MANIFEST):
            with contextlib.suppress(OSError):
                os.remove(os.path.join(self._folder, name))
        if self._made_folder:
            with contextlib.suppress(OSError):
                os.rmdir(self._folder)

    def close(self, finished: bool = True) -> None:
        """Half a recording is of no use, and would keep the next try from using the folder."""
        whole = False
        try:
            if finished and not self._write_error:
                self._finish()
                whole = True
        finally:
            self._live.close()
            if not whole:
                self._remove()
