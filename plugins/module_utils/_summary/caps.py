# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps a snapshot's size independent of the cluster's. A `max_items` of 0 caps nothing.

It is applied last, after the verdict, so that it can't change one.
"""

import contextlib
import itertools
from typing import Any, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, hostlists, records, snapshot

_HOSTLIST_CHARACTERS_PER_ITEM = 100
_NEVER_CAPPED = (
    "gathered",
    "controllers",
    "node",
    "config",
    "native",
    "settings",
    "host",
    "health",
    "verdict",
    "blocking_limits",
)
_WHOLE_LISTS = ("conditions", "drained_queues")  # advice is made from them


def capped_hostlist(hostlist: str, max_items: int) -> str:
    """Names that fold badly are cut to the first ones, so the result is always a valid hostlist."""
    limit = max_items * _HOSTLIST_CHARACTERS_PER_ITEM
    if not limit or len(hostlist) <= limit:
        return hostlist
    kept, folded = sorted(hostlists.expand(hostlist), key=hostlists.natural_key), hostlist
    while len(folded) > limit and len(kept) > 1:
        kept = kept[: max(1, int(0.9 * len(kept) * limit / len(folded)))]
        folded = hostlists.fold(kept)
    return folded


def _capped(key: str, value: Any, max_items: int) -> Any:
    if key == "hostlist" and isinstance(value, str):
        with contextlib.suppress(errors.InputError):  # a scheduler's own table may hold anything there
            return capped_hostlist(value, max_items)
    if key in _NEVER_CAPPED or (key in _WHOLE_LISTS and isinstance(value, list)):
        return value
    if isinstance(value, list):
        return [_capped("", item, max_items) for item in value[:max_items]]
    if isinstance(value, dict):
        # The keys of `queues` are names, which may spell anything.
        entries = itertools.islice(value.items(), max_items if key == "parts" else None)
        return {name: _capped("" if key == "queues" else name, item, max_items) for name, item in entries}
    return value


def capped_snapshot(facts: snapshot.Snapshot, max_items: int) -> snapshot.Snapshot:
    return cast(snapshot.Snapshot, _capped("", facts, max_items)) if max_items else facts


def with_table_lengths(section: records.Data) -> records.Data:
    """Each list's full length stands beside it."""
    lengths = {f"{key}_count": len(value) for key, value in section.items() if isinstance(value, list)}
    return {**lengths, **section}


def capped_tables(section: records.Data, rows: int) -> records.Data:
    return {key: value[:rows] if isinstance(value, list) else value for key, value in section.items()}
