# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Hostlists such as `rack[1-2]n[01-04],login`."""

import itertools
import re
from typing import Dict, Iterable, List, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors

MAX_NAMES = 1000000
MAX_CHARACTERS = 64 * MAX_NAMES

_BRACKETS = r"\[\[[^\[\]]*\]\]|\[[^\[\]]*\]"
_ITEM = re.compile(rf"(?:[^\[\],\s]|{_BRACKETS})+")
_BRACKET = re.compile(r"\[([^\]]*)\]")
_SPAN = re.compile(r"\s*([0-9]{1,18})(?:-([0-9]{1,18}))?\s*$")
_NUMBER = re.compile(r"([0-9]{1,18})")


def split(hostlist: str) -> List[str]:
    """The items of a hostlist, each still folded."""
    if not set(re.sub(_BRACKETS, "", hostlist)).isdisjoint("[]"):
        raise errors.InputError(
            f"The brackets of hostlist {errors.excerpt(hostlist)} don't pair up. Write it like n[01-04,07]."
        )
    return _ITEM.findall(hostlist.replace("\ufeff", ""))  # a list from a file may begin with a byte order mark


def _spans(bracket: str, item: str) -> List[Tuple[range, int]]:
    spans = []
    for text in bracket.split(","):
        match = _SPAN.match(text)
        numbers = range(int(match.group(1)), int(match.group(2) or match.group(1)) + 1) if match else None
        if not match or not numbers:
            raise errors.InputError(
                f"{errors.excerpt(text)} in hostlist {errors.excerpt(item)} is not a number or a rising range. "
                "Write it like n[01-04,07]."
            )
        spans.append((numbers, len(match.group(1))))
    return spans


def expand(hostlist: str, most: int = MAX_NAMES) -> List[str]:
    """Every name, in the order written. Doubled brackets stay in the names: `n[[0-1]]` is `n[0]` and `n[1]`."""
    if "[[" not in hostlist:
        return _expand(hostlist, most)
    marked = re.sub(r"\[(\[[^\[\]]*\])\]", "\0\\1\1", hostlist)
    return [name.replace("\0", "[").replace("\1", "]") for name in _expand(marked, most)]


def _expand(hostlist: str, most: int) -> List[str]:
    plans = []
    names = characters = 0
    for item in split(hostlist):
        pieces = _BRACKET.split(item)
        brackets = [_spans(bracket, item) for bracket in pieces[1::2]]
        count = 1
        for spans in brackets:
            count = min(count * sum(len(numbers) for numbers, _width in spans), most + 1)
        names += count
        characters += count * sum(map(len, pieces[::2]))
        if names > most or characters > MAX_CHARACTERS:
            raise errors.InputError(
                f"Hostlist {errors.excerpt(hostlist)} is past the limit of {most:,} names "
                f"or {MAX_CHARACTERS:,} characters. Check its ranges."
            )
        plans.append((pieces, brackets))
    expanded: List[str] = []
    for pieces, brackets in plans:
        columns = [[pieces[0]]]
        for spans, suffix in zip(brackets, pieces[2::2]):
            columns.append([str(n).zfill(width) + suffix for numbers, width in spans for n in numbers])
        expanded.extend(map("".join, itertools.product(*columns)))
    return expanded


def natural_key(name: str) -> Tuple[Tuple[object, ...], str]:
    """Sorts n2 before n10."""
    parts = _NUMBER.split(name)
    parts[1::2] = map(int, parts[1::2])
    return tuple(parts), name


def fold_numbers(numbers: Iterable[str]) -> str:
    """What stands between the brackets, like `01-04,07`."""
    runs: List[List[str]] = []
    for number in sorted(numbers, key=lambda digits: (len(digits), digits)):
        if runs and str(int(runs[-1][1]) + 1).zfill(len(runs[-1][0])) == number:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(first if first == last else f"{first}-{last}" for first, last in runs)


def fold(names: Iterable[str]) -> str:
    """Sorted, without repeats, and folded on each name's last number.

    A node's name can hold brackets itself. Those are doubled, as in `node[[0-1]]`.
    """
    families: Dict[Tuple[str, ...], List[str]] = {}
    for name in set(names):
        parts = _NUMBER.split(name)
        if len(parts) == 1:
            families[(name,)] = []
        else:
            families.setdefault(("".join(parts[:-2]), parts[-1]), []).append(parts[-2])
    items = []
    for family, numbers in families.items():
        folded = fold_numbers(numbers)
        if numbers and (len(numbers) > 1 or "[" in family[0]):
            folded = f"[{folded}]"
        items.append(folded.join(family))
    return ",".join(sorted(items, key=natural_key))
