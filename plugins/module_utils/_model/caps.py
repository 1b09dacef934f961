"""Keeps a snapshot's size independent of the cluster's. A `max_items` of 0 caps nothing."""

from typing import Iterable, List, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data

_HOSTLIST_CHARACTERS_PER_ITEM = 100

_Item = TypeVar("_Item")


def capped(items: Sequence[_Item], max_items: int) -> List[_Item]:
    return list(items[: max_items or None])


def capped_tables(section: Data, max_items: int) -> Data:
    """Cap each list, and put its full length beside it."""
    result = dict(section)
    for key, value in section.items():
        if isinstance(value, list):
            result[key] = capped(value, max_items)
            result.setdefault(f"{key}_count", len(value))
    return result


def capped_hostlist(names: Iterable[str], max_items: int) -> str:
    """Names that fold badly are cut to the first ones, so the result is always a valid hostlist."""
    kept = list(names)
    folded = hostlists.fold(kept)
    limit = max_items * _HOSTLIST_CHARACTERS_PER_ITEM
    while limit and len(folded) > limit and len(kept) > 1:
        kept = sorted(kept, key=hostlists.natural_key)[: max(1, int(0.9 * len(kept) * limit / len(folded)))]
        folded = hostlists.fold(kept)
    return folded
