# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Edits of a command's bytes, before they are recorded or decoded."""

import re
from typing import Iterator, Match

from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

# The arguments of qsub hold whatever was passed with -v.
_SECRET = (
    rb"(Variable_List|[Ss]ubmit_arg\w+|job_arguments|argument_list|executable"
    rb"|Mail_Users|Output_Path|Error_Path|init_work_dir|jobdir)"
)
_SECRET_LINE = re.compile(rb"(?m)^ *" + _SECRET + rb" = .*\n?(?:\t.*\n?)*")
_SECRET_ELEMENT = re.compile(rb"(?s)<" + _SECRET + rb">.*?(?:</\1>|\Z)")
_LOG_LINE = re.compile(rb"([0-9/]{10} [0-9:.]{8,15};(\w);[^;\n]*;).*|.+")
_CARETS = re.compile(rb"\^[\x02-\x34](?:\^[\xc0-\xff]){1,3}")


def scrub_text(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return replies.in_whole_records(chunks, b"\n\n", lambda records: _SECRET_LINE.sub(b"", records))


def scrub_xml(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return replies.in_whole_records(chunks, b"</Job>", lambda records: _SECRET_ELEMENT.sub(b"", records))


def scrub_log(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """OpenPBS logs what qalter changed, variables too, with their newlines. The lines stay, so that places do."""
    in_altered = False

    def line(match: Match[bytes]) -> bytes:
        nonlocal in_altered
        in_altered = match.group(2) == b"a" if match.group(1) else in_altered
        return (match.group(1) or b"") if in_altered else match.group()

    return replies.in_whole_records(chunks, b"\n", lambda lines: _LOG_LINE.sub(line, lines))


def _character(match: Match[bytes]) -> bytes:
    return bytes((byte - 64) % 256 for byte in match.group()[1::2])


def restore_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """OpenPBS on x86 prints each byte above 127 as `^` and that byte plus 64."""
    return replies.in_whole_records(
        chunks, b"\n    ", lambda text: _CARETS.sub(_character, text) if b"^" in text else text
    )
