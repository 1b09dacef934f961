# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The usage of an OpenPBS job that gave nodes back while it ran. Its E record shows only what it held at first."""

from typing import Dict, List, Mapping, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import resources

_ZONE_STEP_S = 900
_HELD = ("slot_seconds", "gpu_seconds")


class Phases:
    """A `u` record ends a phase, `c` begins the next, and `e` ends the last. Their times are on the server's clock."""

    def __init__(self) -> None:
        self._ended: List[Tuple[int, stanzas.Fields]] = []
        self._last: Optional[stanzas.Fields] = None

    def add(self, kind: str, clock: int, fields: stanzas.Fields) -> None:
        if kind == "u":
            self._ended.append((clock, fields))
        else:
            self._last = fields

    def _shares(
        self, run: records.Run, clock: int, first: Optional[stanzas.Fields]
    ) -> List[Tuple[float, stanzas.Fields]]:
        """Each phase's part of the run. There are none where the logs that were read lack the first or the last."""
        start, end = run.started_at, run.ended_at
        if not (start and end and self._ended and self._last):
            return []
        if first and resources.placement(first) != resources.placement(self._ended[0][1]):
            return []
        if end <= start:
            return [(1, self._ended[0][1])]
        zone_s = round((clock - end) / _ZONE_STEP_S) * _ZONE_STEP_S
        edges = [start, *sorted(min(max(at - zone_s, start), end) for at, _fields in self._ended), end]
        held = [*(fields for _at, fields in self._ended), self._last]
        return [((until - since) / (end - start), fields) for since, until, fields in zip(edges, edges[1:], held)]

    def applied(self, run: records.Run, clock: int, first: Optional[stanzas.Fields]) -> records.Run:
        """`clock` is the time of the run's own record, and `first` what it held at first, if that record tells it."""
        shares = self._shares(run, clock, first)
        hosts: Dict[str, float] = {}
        for share, fields in shares:
            for host, count in resources.host_placement(fields):
                hosts[host] = hosts.get(host, 0) + share * count
        means = (sum(hosts.values()), sum(share * (resources.gpus(fields) or 0) for share, fields in shares))

        def weighted(values: Mapping[str, float]) -> Dict[str, float]:
            kept = {name: value for name, value in values.items() if name not in _HELD or not value}
            if shares and "wallclock" in values:
                kept.update((name, mean * values["wallclock"]) for name, mean in zip(_HELD, means))
            return kept

        raw, scaled = weighted(run.raw), weighted(run.scaled)
        nodes = list(hosts.items()) or run.nodes
        return run._replace(nodes=nodes, raw=raw, scaled=scaled, cpu_use=resources.cpu_use(raw, scaled))
