"""Files as streams of bytes."""

import codecs
import io
import os
import re
import stat
import zlib
from typing import Iterator, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import ParseError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import CHUNK_BYTES, MAX_RECORD_BYTES

_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,20}[mK]")
_UNFINISHED = re.compile(rb"(?:\r|\xc2|\x1b\[?[0-9;]*)\Z")


def file_chunks(path: str, tail_bytes: Optional[int] = None) -> Iterator[bytes]:
    """The file's content, gunzipped if need be. `tail_bytes` skips to a line near the end of a plain file."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise SchedulerError("config", f"{path} is not a regular file. Name the file itself.")
        with open(path, "rb") as file:
            stream: io.BufferedIOBase = file
            if file.peek(2)[:2] == b"\x1f\x8b":
                import gzip

                stream = gzip.GzipFile(fileobj=file)
            elif tail_bytes is not None and status.st_size > tail_bytes:
                file.seek(-tail_bytes, os.SEEK_END)
                file.readline(MAX_RECORD_BYTES)
            yield from iter(lambda: stream.read(CHUNK_BYTES), b"")
    except FileNotFoundError as error:
        raise SchedulerError("absent", f"{path} does not exist.") from error
    except PermissionError as error:
        raise SchedulerError("permission", f"{path} can't be read by this user. Use `become: true`.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise ParseError(f"{path} is damaged or cut off: {error}.") from error


def as_saved_by_hand(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Undo what editors, terminals and mail do: byte order marks, UTF-16, line ends, colours and hard spaces."""
    first = next(chunks, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        decoder = codecs.getincrementaldecoder("utf-16")("replace")
        first = decoder.decode(first).encode()
        chunks = (decoder.decode(chunk).encode() for chunk in chunks)
    line_end = b"\r\n" if b"\n" in first else b"\r"

    def undone(data: bytes) -> bytes:
        return _COLOUR.sub(b"", data).replace(b"\r\n", b"\n").replace(line_end, b"\n").replace(b"\xc2\xa0", b" ")

    held = first[len(codecs.BOM_UTF8) :] if first.startswith(codecs.BOM_UTF8) else first
    for chunk in chunks:
        begun = _UNFINISHED.search(held, max(0, len(held) - 32))
        cut = begun.start() if begun else len(held)
        yield undone(held[:cut])
        held = held[cut:] + chunk
    held = undone(held)
    yield held + b"\n" if held and not held.endswith(b"\n") else held
