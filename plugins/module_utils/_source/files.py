"""Files as streams of bytes."""

import codecs
import io
import os
import stat
import zlib
from typing import Iterator, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._errors import ParseError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._source.reply import CHUNK_BYTES, MAX_RECORD_BYTES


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
    """Undo what editors and terminals do: a byte order mark, UTF-16, CRLF and a missing last newline."""
    first = next(chunks, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        decoder = codecs.getincrementaldecoder("utf-16")("replace")
        first = decoder.decode(first).encode()
        chunks = (decoder.decode(chunk).encode() for chunk in chunks)
    held = first[len(codecs.BOM_UTF8) :] if first.startswith(codecs.BOM_UTF8) else first
    for chunk in chunks:
        cut = len(held) - held.endswith(b"\r")
        yield held[:cut].replace(b"\r\n", b"\n")
        held = held[cut:] + chunk
    if held and not held.endswith(b"\n"):
        held += b"\n"
    yield held.replace(b"\r\n", b"\n")
