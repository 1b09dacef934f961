# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The one rule for host names: case does not count, and a short name matches the same name in any domain."""

import fnmatch
import re
from typing import Dict, Generic, Iterable, List, Optional, Sequence, Tuple, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, patterns

_Item = TypeVar("_Item")

MOST_GIVEN = 100000  # names in one option
_AMBIGUOUS = re.compile(r"[^\[\]]+(\[[0-9]+\][^\[\]]*)+")


def short_name(name: str) -> str:
    return name.partition(".")[0].lower()


def same_host(one: str, other: str) -> bool:
    if "." in one and "." in other:
        return one.lower() == other.lower()
    return short_name(one) == short_name(other)


def is_among(name: str, others: Iterable[str]) -> bool:
    return any(same_host(name, other) for other in others)


def fits(name: str, pattern: str) -> bool:
    """Whether a host has this name, or a full or short name that fits this glob."""
    if not patterns.is_glob(pattern) or _AMBIGUOUS.fullmatch(pattern):
        return same_host(name, pattern)
    return any(fnmatch.fnmatchcase(form, pattern.lower()) for form in (name.lower(), short_name(name)))


def spellings(names: Iterable[str]) -> List[str]:
    """What to ask a scheduler for. A name that could pass for an option or a list is no node's."""
    plain = [name for name in names if name[:1].isalnum() and not any(mark in name for mark in ", \t\n\0")]
    return list(dict.fromkeys(form for name in plain for form in (name, name.partition(".")[0], short_name(name))))


class HostIndex(Generic[_Item]):
    """`same_host` for many names at once."""

    def __init__(self, named: Iterable[Tuple[str, _Item]]) -> None:
        self._by_name: Dict[str, List[Tuple[str, _Item]]] = {}
        self._by_short_name: Dict[str, List[Tuple[str, _Item]]] = {}
        for entry in named:
            self._by_name.setdefault(entry[0].lower(), []).append(entry)
            self._by_short_name.setdefault(short_name(entry[0]), []).append(entry)

    def closest(self, name: str) -> List[_Item]:
        """The items of this host. Where some have exactly this name, only those."""
        alike = self._by_name.get(name.lower())
        if not alike:
            alike = (self._by_name if "." in name else self._by_short_name).get(short_name(name), [])
        return [item for own, item in alike if own == name] or [item for _own, item in alike]

    def find(self, names: Sequence[str]) -> Optional[_Item]:
        """The item of a host that has these names, the most exact first. An ambiguous short name finds none."""
        return next((found[0] for found in map(self.closest, names) if len(found) == 1), None)


def ambiguous_items(given: Sequence[str]) -> List[str]:
    """Items like `n3[1]`, which is a hostlist for n31, and can be a node's own name too."""
    return [item for item in hostlists.split(",".join(given)) if _AMBIGUOUS.fullmatch(item)]


def host_patterns(given: Sequence[str], known: Iterable[str] = ()) -> List[str]:
    """The names and globs in an option's hostlists. An item that is the exact name of a `known` node is that node."""
    text = ",".join(given)  # Ansible splits a string given for a list on commas, also inside brackets
    exact = {item.lower() for item in ambiguous_items(given)}
    exact = exact and exact.intersection(map(str.lower, known))
    if exact:
        items = hostlists.split(text)
        text = ",".join(item.replace("[", "[[").replace("]", "]]") if item.lower() in exact else item for item in items)
    return list(dict.fromkeys(hostlists.expand(text, MOST_GIVEN)))


def host_matcher(given: Sequence[str], known: Iterable[str] = ()) -> patterns.Matcher:
    """For names, globs and hostlists. None of them match every host.

    Without the `known` nodes, an item like `n3[1]` matches both of its meanings.
    """
    if not given:
        return patterns.matcher(())
    expanded = host_patterns(given, known)
    names = HostIndex((name, True) for name in (*given, *expanded))
    globs = [pattern for pattern in expanded if patterns.is_glob(pattern)]
    return lambda name: bool(names.closest(name)) or any(fits(name, pattern) for pattern in globs)
