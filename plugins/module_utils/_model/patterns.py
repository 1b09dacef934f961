# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Exact names and globs, as options give them."""

import fnmatch
from typing import Callable, Iterable, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors

Matcher = Callable[[str], bool]


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")


def matcher(patterns: Sequence[str]) -> Matcher:
    """No patterns match everything. A pattern also matches itself, since a name may hold brackets."""
    exact = set(patterns)
    globs = [pattern for pattern in patterns if is_glob(pattern)]
    return lambda name: not exact or name in exact or any(fnmatch.fnmatchcase(name, glob) for glob in globs)


def require_queues(patterns: Sequence[str], known: Iterable[str]) -> None:
    """A mistyped queue must not pass for an empty one."""
    names = set(known)
    for pattern in patterns:
        if not is_glob(pattern) and pattern not in names:
            raise errors.unknown_name("queue", pattern, names)
