# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads what the commands print with `-json`, and the settings that condor_config_val prints.

A job's owner can set most attributes to anything. So each value is taken only through a method that checks its type.
"""

import json
import re
from typing import Any, Dict, Iterator, List, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_EXPRESSION = "/Expr("
_LARGEST = 10**15


class Ad(Dict[str, Any]):
    """Its keys are in lower case, since HTCondor ignores their case."""

    def text(self, name: str) -> Optional[str]:
        value = self.get(name)
        return value if isinstance(value, str) and value and not value.startswith(_EXPRESSION) else None

    def expression(self, name: str) -> str:
        """The attribute as it is written, without being evaluated."""
        value = self.get(name, "undefined")
        return value[len(_EXPRESSION) : -2] if str(value).startswith(_EXPRESSION) else json.dumps(value)

    def number(self, name: str) -> Optional[float]:
        value: Any = self.get(name)
        return value if type(value) in (int, float) and 0 <= value < _LARGEST else None

    def whole(self, name: str) -> Optional[int]:
        value = self.number(name)
        return None if value is None else int(value)

    def moment(self, name: str) -> Optional[int]:
        at = self.whole(name)
        return at if at and at < 2**33 else None


def _ad(pairs: List[Tuple[str, Any]]) -> Ad:
    return Ad({name.lower(): value for name, value in pairs})


_DECODE = json.JSONDecoder(object_pairs_hook=_ad, strict=False).decode


def _repaired(record: str) -> Ad:
    """Without the values that are no JSON, such as an infinite number. Only an ad's own attributes have this indent."""
    ad = Ad()
    for name, value in re.findall(r'(?m)^  "(\w+)": (.*?),?$', record):
        try:
            ad[name.lower()] = _DECODE(value)
        except (ValueError, RecursionError):
            continue
    return ad


def read_ads(reply: replies.Reply) -> Iterator[Ad]:
    """Where nothing matches, the commands print nothing at all."""
    records: List[str] = []
    count = 0
    for batch in reply.split("\n}\n"):
        for record in records:
            body = record.lstrip("[],\n")
            if not body.startswith("{"):
                raise errors.ParseError(
                    f"{reply.label} printed {errors.excerpt(body)}, which is no JSON. Run it by hand."
                )
            count += 1
            try:
                yield _DECODE(body + "}")
            except (ValueError, RecursionError):
                yield _repaired(body)
        records = batch
    if "".join(records[0].split()) not in (("]",) if count else ("", "[]")):
        raise reply.cut_off()


def read_settings(reply: replies.Reply) -> Dict[str, str]:
    return {name.upper(): value.strip() for name, value in re.findall(r"(?m)^([\w.]+) =(.*)", reply.text())}
