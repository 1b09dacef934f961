# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The limits of Torque and OpenPBS, and the server's own consumable resources as licences."""

import collections
from typing import Callable, Dict, Iterator, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers, rule_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import limits

_HARDWARE = ("ncpus", "mem", "vmem", "nodect", "nodes", "procct", "ngpus", "walltime", "cput", "mpiprocs", "file")

_Use = Dict[Optional[str], float]  # by holder


def is_license(limit: rules.Limit) -> bool:
    return limit.setting == "resources_available" and not limit.name and limit.resource not in _HARDWARE


def _kind_of(limit: rules.Limit) -> rules.Limit:
    return limit._replace(holder=None, maximum=0, unit="")


class PbsRules(rule_reader.RuleReader):
    def __init__(
        self, reader: readers.Reader, dialect: interface.Dialect, queues: Callable[[], Dict[str, stanzas.Fields]]
    ) -> None:
        self._reader = reader
        self._dialect = dialect
        self._queues = queues

    @asking.asked_once
    def defined(self) -> List[rules.Limit]:
        places = [(None, self._dialect.server()), *self._queues().items()]
        return [limit for queue, fields in places for limit in limits.read_limits(queue, fields)]

    def licenses(self) -> List[rules.License]:
        return [
            rules.License(name=each.resource, total=each.maximum, used=each.used, free=each.maximum - (each.used or 0))
            for each in filter(is_license, limits.read_limits(None, self._dialect.server()))
        ]

    def _use(self, counted: List[rules.Limit]) -> Dict[rules.Limit, _Use]:
        """The server does not show it, so it is added up from the jobs."""
        if not counted or self._reader.identity().partial_view is not False:
            return {}
        use: Dict[rules.Limit, _Use] = {limit: collections.defaultdict(int) for limit in counted}
        by_queue = collections.defaultdict(list)
        for limit in counted:
            by_queue[limit.name].append(limit)
        states = (
            "running",
            "exiting",
            *(records.PENDING_STATES if any(map(limits.counts_waiting_jobs, counted)) else ()),
        )
        for job in self._reader.jobs(records.Query(detail=True, states=states)):
            for limit in (limit for place in (None, *job.queues) for limit in by_queue.get(place, ())):
                if limits.counts_against(job, limit):
                    use[limit][limits.holder_of(job, limit.per)] += (
                        limits.requested(job, limit.resource) or 0
                    ) * job.task_count
        return use

    def _blocking(self) -> List[rules.Limit]:
        defined = [limit for limit in self.defined() if not is_license(limit)]
        lets_some_run = {_kind_of(each) for each in defined if each.holder and each.maximum}
        places = (None, self._dialect.server().get("default_queue"))
        return [
            each
            for each in defined
            if limits.is_zero(each) and each.name in places and _kind_of(each) not in lets_some_run
        ]

    def blocking_limits(self) -> Iterator[rules.Limit]:
        return (each._replace(stops_default_jobs=True, fix=limits.fix_of(each)) for each in self._blocking())

    def limits(self) -> Iterator[rules.Limit]:
        defined = [limit for limit in self.defined() if not is_license(limit)]
        kinds = list({_kind_of(each): None for each in defined if each.used is None and each.per != "job"})
        use = self._reader.notes.optional("the jobs that count against limits", lambda: self._use(kinds)) or {}
        named = {(_kind_of(each), each.holder) for each in defined if each.holder}
        blocking = self._blocking()
        yield from self.blocking_limits()
        for limit in (each for each in defined if each not in blocking):
            kind = _kind_of(limit)
            if kind not in use:
                yield limit
            elif limit.holder or limit.per == "total":
                yield limit._replace(used=use[kind].get(limit.holder, 0))
            else:
                others = [(name, used) for name, used in use[kind].items() if name and (kind, name) not in named]
                yield from [limit._replace(holder=name, used=used) for name, used in others] or [limit]
