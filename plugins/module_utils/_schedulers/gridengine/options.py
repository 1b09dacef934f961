# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Grid Engine's own module options, checked and turned into arguments."""

import re
from typing import Any, List, Mapping, Optional, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors

_NAME = r"[\w.][\w.@+$-]*"
# option: switch, the form of one value, what joins several, and an example
_SWITCHES = {
    "resources": ("-l", r"[\w.][\w.-]*(?:=[^\s,\x00-\x1f]+)?", ",", "arch=lx-amd64"),
    "parallel_environments": ("-pe", _NAME, ",", "mpi"),
    "queue_users": ("-U", rf"@?{_NAME}", ",", "alice"),
    "queue_states": ("-qs", r"[acdosuACDESP]+", "", "dE (from acdosuACDES)"),
    "native_states": ("-s", r"(?:h[uosdja]?|[prszfa])+", "", "p, r, s, z, h, hu, ho, hs, hd, hj, ha or a"),
    "show_resources": ("-F", _NAME, ",", "mem_free, or true for all"),
    "explain": ("-explain", r"[aAcE]+", "", "true, or letters from aAcE"),
    "expand": ("-g", r"arrays?|pe|parallel|[dt]+", "", "true, array or pe"),
}
QUEUE_FILTERS = ("resources", "parallel_environments", "queue_users", "queue_states")


def _values(option: str, given: Any) -> List[str]:
    if isinstance(given, Mapping):
        given = [f"{name}={value}" for name, value in given.items()]
    values = [part.strip() for item in (given if isinstance(given, list) else [given]) for part in str(item).split(",")]
    _switch, form, _glue, example = _SWITCHES[option]
    for value in values:
        if not re.fullmatch(form, value):
            raise errors.InputError(f"`{option}` holds {errors.excerpt(value)}. Give values such as {example}.")
    return values


def arguments(native: Mapping[str, Any], *options: str) -> List[str]:
    switches = []
    for option in options:
        if option in native:
            switch, _form, glue, _example = _SWITCHES[option]
            # Glued after a bare h, a or s would spell another state.
            values = sorted(_values(option, native[option]), key=lambda value: value.endswith("h"))
            switches += [switch, glue.join(values)]
    return switches


def chosen(native: Mapping[str, Any], option: str) -> Optional[List[str]]:
    """The values of an option that is also a boolean: None for all, and none where it is off."""
    given = native.get(option, False)
    word = str(given[0] if isinstance(given, list) and len(given) == 1 else given).lower()
    if word in ("true", "yes", "all", "*"):
        return None
    return [] if word in ("false", "no") else _values(option, given)


def expanded(native: Mapping[str, Any]) -> Set[str]:
    """The letters of `qstat -g`: d for arrays, t for parallel jobs."""
    values = chosen(native, "expand")
    return set("dt" if values is None else "".join({"a": "d", "p": "t"}.get(value[0], value) for value in values))
