# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A node's outages and the jobs that it lost."""

import collections
from typing import Dict, Iterable, List, Mapping, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings, records

_GAP_S = 5
_NEAR_S = 120  # a job ends, and its node's outage begins, within this time

ByNode = Mapping[str, Sequence[endings.Outage]]


def merged(parts: Iterable[endings.Outage]) -> Dict[str, List[endings.Outage]]:
    """By node, the oldest first. Parts that follow each other with one reason are one outage, of the first's author."""
    by_node: Dict[str, List[endings.Outage]] = {}
    for part in sorted(parts, key=lambda each: (each.start_at, each.end_at or float("inf"))):
        own = by_node.setdefault(part.node, [])
        last = own[-1] if own else None
        if last and last.reason == part.reason and part.start_at <= (last.end_at or part.start_at) + _GAP_S:
            own[-1] = last._replace(
                end_at=part.end_at and max(part.end_at, last.end_at or 0),
                state="down" if "down" in (last.state, part.state) else last.state,
            )
            continue
        if last and (last.end_at is None or last.end_at > part.start_at):
            own[-1] = last._replace(end_at=part.start_at)
        own.append(part)
    return by_node


def _at(outages: Sequence[endings.Outage], at: int) -> Optional[endings.Outage]:
    """A node that was drained may have gone down since, so the outage need not have begun then."""
    near = [each for each in outages if each.start_at <= at + _NEAR_S and at - _GAP_S <= (each.end_at or at)]
    return min(near, key=lambda each: (each.state != "down", abs(each.start_at - at)), default=None)


def behind_a_failure(nodes: Sequence[str], at: Optional[int], outages: ByNode) -> List[endings.Outage]:
    """The outages that explain why a job on these nodes was lost at that time."""
    found = [each for each in (_at(outages.get(name, ()), at or 0) for name in nodes) if each]
    return [each for each in found if each.state == "down"] or found


def lost_jobs(runs: Iterable[records.Run], window: records.Window, outages: ByNode) -> Tuple[Dict[str, int], int]:
    """The number of jobs that each node lost, and of those for which nothing tells the node."""
    lost: Dict[str, Set[Tuple[str, Optional[int]]]] = collections.defaultdict(set)
    unplaced = 0
    for run in (run for run in runs if window.start_at <= (run.ended_at or -1) < window.end_at):
        names = [name for name, _slots in run.nodes]
        if len(names) > 1:
            names = [each.node for each in behind_a_failure(names, run.ended_at, outages)]
        unplaced += not names
        for name in names:
            lost[name].add((run.job_id, run.submitted_at))
    return {name: len(jobs) for name, jobs in lost.items()}, unplaced


def history_record(
    outages: Optional[Sequence[endings.Outage]], lost: Optional[int], window: records.Window, now: int
) -> records.Data:
    """An outage keeps its own times, and `out_s` counts only what lies in the window."""
    if outages is None:
        return {"outages": None, "out_s": None, "lost_jobs": lost}
    end_at = min(window.end_at, now)
    own = [each for each in outages if each.start_at <= end_at and (each.end_at or end_at + 1) > window.start_at]
    return {
        "outages": [{key: getattr(each, key) for key in endings.Outage._fields[1:]} for each in own],
        "out_s": sum(max(0, min(each.end_at or now, end_at) - max(each.start_at, window.start_at)) for each in own),
        "lost_jobs": lost,
    }
