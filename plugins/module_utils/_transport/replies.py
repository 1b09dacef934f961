# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A question to a scheduler and its streamed answer: the terms that live and recorded sources share."""

import codecs
import hashlib
import os
from typing import Callable, Iterator, List, Mapping, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, secrets

MIB = 1024 * 1024
CHUNK_BYTES = 64 * 1024
MAX_STREAM_BYTES = 4096 * MIB
MAX_TEXT_BYTES = 128 * MIB
MAX_RECORD_BYTES = 16 * MIB
_LONGEST_URL = 4096

Scrub = Callable[[Iterator[bytes]], Iterator[bytes]]  # removes secrets from what is recorded


class Call(NamedTuple):
    """`name` is the answer's file in a recording and its only identity there, so commands may change later."""

    name: str
    argv: Sequence[str]
    scrub: Optional[Scrub] = None
    limit_s: Optional[float] = None
    widest: Sequence[str] = ()  # the same question without filters and with every field: what a recording keeps
    has_user_filters: bool = False  # only a recording that was made with the same options can answer it
    env: Mapping[str, str] = {}
    is_local: bool = False  # it asks no controller, so it gets a moment even after a hung one has used up the time
    stdin: bytes = b""  # no more than a pipe holds


def narrowed(name: str, values: Sequence[str]) -> str:
    """The file name for an answer that holds only for these filter values."""
    stem, extension = os.path.splitext(name)
    digest = hashlib.sha256("\0".join(values).encode("utf-8", "replace")).hexdigest()
    return f"{stem}-{digest[:12]}{extension}"


def in_whole_records(chunks: Iterator[bytes], ending: bytes, edit: Callable[[bytes], bytes]) -> Iterator[bytes]:
    """Edit a stream in pieces that each end where a record does."""
    held = b""
    for chunk in chunks:
        whole, found, held = (held + chunk).rpartition(ending)
        if len(held) > MAX_RECORD_BYTES:
            raise errors.ParseError(
                f"One record is past the limit of {MAX_RECORD_BYTES // MIB} MiB. Check what produced it."
            )
        yield edit(whole + found)
    yield edit(held)


class Reply:
    """Can be read once. `exit_code` and `stderr` are set when the output has ended."""

    def __init__(self, name: str, argv: Sequence[str], label: str) -> None:
        self.name = name
        self.argv = argv
        self.label = label
        self.exit_code = 0
        self.stderr = ""
        self.chunks: Iterator[bytes] = iter(())

    @property
    def verbatim(self) -> bool:
        """Whether this is what a known command line printed. People save files with other options, and trim them."""
        return bool(self.argv)

    def checked(self, check: Callable[["Reply"], None]) -> "Reply":
        """Have `check` judge the exit code before any reader sees the end of the output."""

        def then_check(chunks: Iterator[bytes]) -> Iterator[bytes]:
            yield from chunks
            check(self)

        self.chunks = then_check(self.chunks)
        return self

    def too_large(self, what: str, limit: int) -> errors.ParseError:
        return errors.ParseError(
            f"{what} of {self.label} is past the limit of {limit // MIB} MiB. Check what produced it."
        )

    def cut_off(self) -> errors.ParseError:
        return errors.ParseError(f"The output of {self.label} is cut off. Run it again, or save all of it again.")

    def decoded(self) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        for chunk in self.chunks:
            yield decoder.decode(chunk)
        yield decoder.decode(b"", True)

    def text(self) -> str:
        pieces: List[bytes] = []
        size = 0
        for chunk in self.chunks:
            size += len(chunk)
            if size > MAX_TEXT_BYTES:
                raise self.too_large("The output", MAX_TEXT_BYTES)
            pieces.append(chunk)
        return b"".join(pieces).decode("utf-8", "replace")

    def split(self, terminator: str) -> Iterator[List[str]]:
        """Batches of terminated records, then a last batch that holds only what follows the last terminator."""
        rest = ""
        for piece in self.decoded():
            records = (rest + piece).split(terminator)
            rest = records.pop()
            if len(rest) > MAX_RECORD_BYTES:
                raise self.too_large("One record", MAX_RECORD_BYTES)
            yield records
        yield [rest]

    def lines(self) -> Iterator[str]:
        """Split on LF alone. Output that stops within a line is an error."""
        held: List[str] = []
        for batch in self.split("\n"):
            yield from held
            held = batch
        if held != [""]:
            raise self.cut_off()


def without_passwords(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A word at the end of a chunk is held back, since it may be half of a URL."""

    def masked(data: bytes) -> bytes:
        return secrets.masked_text(data.decode("latin-1")).encode("latin-1") if b"://" in data else data

    held = b""
    for chunk in chunks:
        data = held + chunk
        cut = max(data.rfind(b"\n"), data.rfind(b" "), data.rfind(b"<"), len(data) - _LONGEST_URL) + 1
        held = data[cut:]
        yield masked(data[:cut])
    yield masked(held)
