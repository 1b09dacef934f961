# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Answers from a folder that `record` wrote or an admin filled by hand."""

import json
import os
from typing import Any, Callable, Dict, Iterator, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import files, recording_folder, replies, sources

_HEADER = {"scheduler": str, "backend": str, "collected_at": int, "host": dict, "calls": list}
_ENTRY = {"file": str, "command": list, "stderr": str}
_LATEST_AT = 10**11


def _has(data: Any, shape: Dict[str, Any]) -> bool:
    return isinstance(data, dict) and all(isinstance(data.get(key), kind) for key, kind in shape.items())


def _is_entry(entry: Any) -> bool:
    if not _has(entry, _ENTRY) or not all(isinstance(word, str) for word in entry["command"]):
        return False
    if "error" in entry:
        return _has(entry["error"], {"kind": str, "message": str})
    return _has(entry, {"exit_code": int, "label": str, "bytes": int, "lines": int})


def _manifest(path: str) -> records.Data:
    fix = "Restore it, or remove it and name the `scheduler`."
    reply = replies.Reply(recording_folder.MANIFEST, (), path)
    reply.chunks = files.as_saved_by_hand(path)
    try:
        manifest = json.loads(reply.text())
    except (ValueError, RecursionError) as error:
        raise errors.InputError(f"{path} is not valid JSON ({error}). {fix}") from error
    if _has(manifest, {"format": int}) and manifest["format"] > recording_folder.FORMAT:
        raise errors.InputError(
            f"{path} has format {manifest['format']}; this release reads up to {recording_folder.FORMAT}. Upgrade."
        )
    has_header = _has(manifest, {"format": int, **_HEADER}) and 0 <= manifest["collected_at"] < _LATEST_AT
    if not has_header or not all(map(_is_entry, manifest["calls"])):
        raise errors.InputError(f"{path} is not a manifest that `record` wrote. {fix}")
    return dict(manifest)


class Replay(sources.Source):
    def __init__(self, folder: str) -> None:
        self._folder = folder
        try:
            paths = {name: os.path.join(folder, name) for name in os.listdir(folder)}
            self.files = {name: os.stat(path) for name, path in paths.items() if os.path.isfile(path)}
        except OSError as error:
            raise errors.InputError(
                f"`replay` can't read the folder {folder}: {error.strerror}. It must be on the managed host."
            ) from error
        self.manifest = _manifest(paths[recording_folder.MANIFEST]) if recording_folder.MANIFEST in self.files else {}
        self._calls = {entry["file"]: entry for entry in self.manifest.get("calls", ())}
        newest = max((int(status.st_mtime) for status in self.files.values()), default=0)
        self.now = self.manifest.get("collected_at", newest)

    def run(self, call: replies.Call) -> replies.Reply:
        reply = self._answer(call)
        reply.chunks = replies.without_passwords(reply.chunks)  # earlier releases recorded them
        return reply

    def _answer(self, call: replies.Call) -> replies.Reply:
        entry = self._calls.get(call.name)
        path = os.path.join(self._folder, call.name)
        if entry and "error" in entry and call.name not in self.files:
            raise errors.SchedulerError(entry["error"]["kind"], entry["error"]["message"])
        if call.name not in self.files and call.has_user_filters:
            command = " ".join(call.argv)
            raise errors.SchedulerError(
                "absent", f"The recording can't answer `{command}`. Record with the same options."
            )
        if call.name not in self.files:
            raise errors.NotRecorded(f"The recording has no {call.name}.")
        if entry is None:
            reply = replies.Reply(call.name, (), call.name)
            reply.chunks = files.as_saved_by_hand(path)
        else:
            reply = replies.Reply(call.name, entry["command"], entry.get("label", call.name))
            reply.chunks = self._recorded(path, entry, reply)
        return reply

    def _recorded(self, path: str, entry: records.Data, reply: replies.Reply) -> Iterator[bytes]:
        """People anonymise recordings, so only lost lines count as damage."""
        size = self.files[reply.name].st_size
        lines = 0
        for chunk in files.file_chunks(path) if size == entry.get("bytes") else files.as_saved_by_hand(path):
            lines += chunk.count(b"\n")
            yield chunk
        if "error" in entry:
            raise errors.SchedulerError(entry["error"]["kind"], entry["error"]["message"])
        if lines < entry["lines"]:
            raise errors.SchedulerError(
                "parse", f"{path} is cut off: {lines} of {entry['lines']} lines. Copy it again."
            )
        reply.exit_code = entry["exit_code"]
        reply.stderr = entry["stderr"]

    def read(
        self, name: str, path: str, tail_bytes: Optional[int] = None, scrub: Optional[replies.Scrub] = None
    ) -> replies.Reply:
        return self._answer(replies.Call(name, ()))

    def has(self, name: str) -> bool:
        return name in self.files

    def about_host(self, key: str, ask: Callable[[Any], Any]) -> Any:
        return self.manifest.get("host", {}).get(key)

    def start(self, calls: Sequence[replies.Call]) -> None:
        """Files need no head start."""

    def close(self, finished: bool = True) -> None:
        """Each file closes with its reader."""
