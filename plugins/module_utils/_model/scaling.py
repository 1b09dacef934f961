# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The scaling rule, and the user's factors by host."""

import functools
from typing import Any, Dict, Mapping, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    given_numbers,
    host_names,
    hostlists,
    records,
)

CARRIED_OVER = ("cpu", "io", "iow", "vmem", "maxvmem", "mem")


def scale_usage(
    usage: Mapping[str, Any],
    scaling: Optional[Mapping[str, float]],
    previous: Optional[Mapping[str, Any]] = None,
    carry_over: Sequence[str] = (),
) -> Dict[str, Any]:
    """Multiply, then add the previous usage. Without a scaling list neither is done."""
    if scaling is None:
        return dict(usage)
    scaled = {
        name: value * scaling[name] if name in scaling and value is not None else value for name, value in usage.items()
    }
    for name in {*CARRIED_OVER, *carry_over}:
        if previous and previous.get(name) is not None and scaled.get(name, 0) is not None:
            scaled[name] = scaled.get(name, 0) + previous[name]
    return scaled


class HostFactors:
    """`scaling`: factors by hostlist."""

    def __init__(self, scaling: Mapping[str, Any]) -> None:
        self._factors: Dict[str, Dict[str, float]] = {}
        owners: Dict[str, str] = {}
        for key, values in scaling.items():
            hostlist = str(key)
            self._factors[hostlist] = given_numbers.read_numbers(values, f"`scaling` of {errors.excerpt(hostlist)}")
            for name in self._factors[hostlist]:
                if name not in records.USAGE_NAMES:
                    raise errors.unknown_name("usage value in `scaling`:", name, records.USAGE_NAMES)
            for host in hostlists.expand(hostlist):
                if owners.setdefault(host.lower(), hostlist) != hostlist:
                    raise errors.InputError(
                        f"{host} is in both {errors.excerpt(owners[host.lower()])} and {errors.excerpt(hostlist)} of "
                        "`scaling`. Give each host one set of factors."
                    )
        self._hostlists_of = functools.lru_cache(maxsize=None)(host_names.HostIndex(owners.items()).closest)
        self.unmatched = set(self._factors)

    def of(self, node: Optional[str]) -> Mapping[str, float]:
        for hostlist in reversed(self._hostlists_of(node or "")):
            self.unmatched.discard(hostlist)
            return self._factors[hostlist]
        return {}
