# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Metrics for Prometheus. A name that ends in `_total` is that of a counter."""

from typing import Any, Iterator, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records

Samples = List[Tuple[Mapping[str, str], Any]]  # each with its labels
Metric = Tuple[str, str, Samples]  # its name, its meaning and its samples

MOST_ROWS = 50  # so that no user can make a label grow without end


def _divided(value: Any, divisor: int) -> Any:
    return value if value is None or divisor == 1 else value / divisor


def by_row(rows: Optional[Sequence[Any]], label: str, name: str, key: str, divisor: int = 1) -> Samples:
    """A sample of `key` for each of a table's first rows, labelled with the row's `name`."""
    return [({label: row[name]}, _divided(row.get(key), divisor)) for row in (rows or ())[:MOST_ROWS]]


def figures(table: Mapping[str, Tuple[str, str, int]], diag: records.Data) -> Iterator[Metric]:
    """For each key of `diag`, the table has the metric's name, its meaning, and what the value is divided by."""
    return (
        (name, meaning, [({}, _divided(diag.get(key), divisor))]) for key, (name, meaning, divisor) in table.items()
    )
