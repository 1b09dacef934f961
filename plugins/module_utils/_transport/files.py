# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Files as streams of bytes."""

import codecs
import contextlib
import gzip
import io
import os
import re
import stat
import zlib
from typing import Any, Iterator, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")
_HALF_A_COLOUR = re.compile(r"\x1b\[?[0-9;]{0,20}\Z")


@contextlib.contextmanager
def _opened(path: str, tail_bytes: Optional[int] = None) -> Iterator[io.BufferedReader]:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise errors.SchedulerError("config", f"{path} is not a regular file. Name the file itself.")
        with open(path, "rb", buffering=0) as raw, io.BufferedReader(raw, replies.CHUNK_BYTES) as file:
            stream: Any = file
            if file.peek(2)[:2] == b"\x1f\x8b":
                stream = io.BufferedReader(gzip.GzipFile(fileobj=file), replies.CHUNK_BYTES)
            elif tail_bytes is not None and status.st_size > tail_bytes:
                file.seek(-tail_bytes, os.SEEK_END)
                file.readline(replies.MAX_RECORD_BYTES)
            yield stream
    except FileNotFoundError as error:
        raise errors.SchedulerError("absent", f"{path} does not exist.") from error
    except PermissionError as error:
        raise errors.SchedulerError("permission", f"{path} can't be read by this user. Use `become: true`.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise errors.ParseError(f"{path} is damaged or cut off: {error}.") from error


def file_chunks(path: str, tail_bytes: Optional[int] = None) -> Iterator[bytes]:
    """The file's content, gunzipped if need be. `tail_bytes` skips to a line near the end of a plain file."""
    with _opened(path, tail_bytes) as stream:
        yield from iter(lambda: stream.read(replies.CHUNK_BYTES), b"")


def _as_text(stream: io.BufferedReader) -> io.TextIOWrapper:
    """In a file whose lines end in LF alone, a CR is part of a user's text."""
    head = stream.peek(replies.CHUNK_BYTES)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return io.TextIOWrapper(stream, "utf-16", "replace")
    plain_lf = b"\n" in head and b"\r\n" not in head
    return io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="\n" if plain_lf else None)


def as_saved_by_hand(path: str) -> Iterator[bytes]:
    """The file without what editors, terminals and mail do to it: UTF-16, line ends, colours and hard spaces."""
    with _opened(path) as stream, _as_text(stream) as text:
        last = "\n"
        for piece in iter(lambda: text.read(replies.CHUNK_BYTES), ""):
            whole = piece
            while _HALF_A_COLOUR.search(whole[-24:]) and len(whole) < 2 * replies.CHUNK_BYTES:
                whole += text.read(1) or "\n"
            whole = _COLOUR.sub("", whole).replace("\xa0", " ")
            last = whole[-1:] or last
            yield whole.encode("utf-8", "surrogateescape")
        if last != "\n":
            yield b"\n"
