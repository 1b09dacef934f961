"""Edits of a command's bytes, before they are recorded or decoded."""

import re
from typing import Callable, Iterator, Match

from ansible_collections.hpc.scheduler.plugins.module_utils._errors import ParseError
from ansible_collections.hpc.scheduler.plugins.module_utils._source.reply import MAX_RECORD_BYTES, MIB

# The arguments of qsub hold whatever was passed with -v.
_SECRET = rb"(Variable_List|[Ss]ubmit_arg\w+|job_arguments|argument_list|executable)"
_SECRET_LINE = re.compile(rb"(?m)^ *" + _SECRET + rb" = .*\n?(?:\t.*\n?)*")
_SECRET_ELEMENT = re.compile(rb"(?s)<" + _SECRET + rb">.*?(?:</\1>|\Z)")
_CARETS = re.compile(rb"\^[\x02-\x34](?:\^[\xc0-\xff]){1,3}")


def _edited(chunks: Iterator[bytes], ending: bytes, edit: Callable[[bytes], bytes]) -> Iterator[bytes]:
    held = b""
    for chunk in chunks:
        whole, found, held = (held + chunk).rpartition(ending)
        if len(held) > MAX_RECORD_BYTES:
            raise ParseError(f"One record is past the limit of {MAX_RECORD_BYTES // MIB} MiB. Check what produced it.")
        yield edit(whole + found)
    yield edit(held)


def scrub_text(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return _edited(chunks, b"\n\n", lambda records: _SECRET_LINE.sub(b"", records))


def scrub_xml(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return _edited(chunks, b"</Job>", lambda records: _SECRET_ELEMENT.sub(b"", records))


def _character(match: Match[bytes]) -> bytes:
    return bytes((byte - 64) % 256 for byte in match.group()[1::2])


def restore_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """OpenPBS on x86 prints each byte above 127 as `^` and that byte plus 64."""
    return _edited(chunks, b"\n    ", lambda text: _CARETS.sub(_character, text) if b"^" in text else text)
