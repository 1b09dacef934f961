# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Streams the elements of XML that users' text may have made ill-formed."""

import re
from typing import Any, Collection, Iterator, List, Sequence, Tuple
from xml.etree.ElementTree import Element, ParseError as XmlError, XMLPullParser

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

MAX_DEPTH = 64

_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DECLARATION = re.compile(r"<\?xml[^<>]*\?>")
_PREAMBLE_CHARACTERS = 64 * 1024


def _documents(reply: replies.Reply, roots: Sequence[str]) -> Iterator[str]:
    """From the first root element on, in pieces that end between tags. A banner or a prompt before it is dropped."""
    opening = re.compile(rf"<(?:{'|'.join(roots)})[\s>/]")
    pieces = reply.decoded()
    held = ""
    for piece in pieces:
        held += piece
        match = opening.search(held)
        if "<!DOCTYPE" in (held[: match.start()] if match else held):
            raise errors.ParseError(
                f"{reply.label} declares a DOCTYPE or entities, which no scheduler does. Remove them."
            )
        if match:
            held = held[match.start() :]
            break
        if len(held) > _PREAMBLE_CHARACTERS:
            break
    if not opening.match(held):
        if held.strip():
            raise errors.ParseError(
                f"{reply.label} is not XML with a <{roots[0]}> element. It begins {errors.excerpt(held)}."
            )
        return
    for piece in pieces:
        cut = max(held.rfind("<"), 0)
        if len(held) > replies.MAX_RECORD_BYTES:
            raise reply.too_large("One XML element", replies.MAX_RECORD_BYTES)
        yield held[:cut]
        held = held[cut:] + piece
    yield held


def elements(
    reply: replies.Reply, roots: Sequence[str], tags: Collection[str], may_be_empty: bool = False
) -> Iterator[Tuple[Element, Element]]:
    """Each finished element named in `tags`, with its parent, from which it is then dropped.

    Several documents may follow each other. Output that is cut off is an error.
    """
    parser: Any = XMLPullParser(("start", "end"))
    parser.feed("<all>")  # under a root of our own a document can't declare entities
    path: List[Element] = []
    seen = False
    unyielded = 0
    try:
        for piece in _documents(reply, roots):
            seen = True
            unyielded += len(piece)
            if unyielded > replies.MAX_RECORD_BYTES:
                raise reply.too_large("One XML element", replies.MAX_RECORD_BYTES)
            parser.feed(_ILLEGAL.sub("\ufffd", _DECLARATION.sub("", piece)))
            for event, element in parser.read_events():
                if event == "start":
                    path.append(element)
                    if len(path) > MAX_DEPTH:
                        raise errors.ParseError(f"{reply.label} nests XML deeper than the limit of {MAX_DEPTH} levels.")
                    continue
                path.pop()
                if element.tag in tags and path:
                    unyielded = 0
                    yield element, path[-1]
                    path[-1].remove(element)
        if len(path) > 1 or not (seen or may_be_empty):
            raise reply.cut_off()
        parser.feed("</all>")
        parser.close()
    except XmlError as error:
        raise errors.ParseError(
            f"{reply.label} is malformed or cut-off XML ({error}). Save all of it again."
        ) from error
