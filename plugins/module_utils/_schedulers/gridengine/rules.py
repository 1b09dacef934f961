# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Grid Engine's quotas and job limits, its global consumables as licences, and its share tree."""

import collections
from typing import Collection, Dict, Iterator, List, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, rule_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import clients, listings, qmaster
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat, quotas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import (
    quotas as quota_mapping,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_RULE_SETS = replies.Call("quota-sets.txt", ("qconf", "-srqs"))
_QUOTAS = replies.Call("quotas.xml", ("qquota", "-xml", "-u", "*"))
_SHARES = replies.Call("share-tree.txt", ("sge_share_mon", "-c", "1", "-n"))

Resources = Dict[Tuple[str, str], Dict[str, Tuple[Optional[str], str]]]  # by queue and host, as QueueInstance has them


class GridEngineRules(rule_reader.RuleReader):
    def __init__(self, commands: clients.Client, master: qmaster.Qmaster, own_listings: listings.Listings) -> None:
        self._client = commands
        self._qmaster = master
        self.listings = own_listings

    @asking.asked_once
    def capacities(self) -> Optional[Dict[str, str]]:
        """Those of the whole cell. None off an admin host, where qconf does not answer."""
        if self._qmaster.event_clients() is None:
            return None
        hosts = self._qmaster.exec_hosts(["global"], "global-host.txt")
        return hosts["global"].capacities if "global" in hosts else {}

    def resources(self, names: Optional[Collection[str]]) -> Resources:
        """What each queue instance has left of these, or of all."""
        rest = ("-f", *clients.NO_JOBS)
        chosen = [",".join(sorted(names))] if names else []
        call = self._client.qstat("all-resources.xml", "-F", *chosen, *rest, widest=("-F", *rest))
        return {each[:2]: each.resources for each in qstat.read_listing(self._client.ask(call)).instances}

    def licenses(self) -> List[rules.License]:
        totals = self.capacities()
        if totals == {}:
            return []
        left = {
            name: (dominance, quotas.quantity(value))
            for each in self.resources(totals).values()
            for name, (dominance, value) in each.items()
            if dominance == "gc" or (dominance == "gl" and name in (totals or ()))  # a load sensor may know of more use
        }
        found = []
        for name, (_dominance, free) in left.items():
            total = quotas.quantity((totals or {}).get(name))
            used = None if total is None or free is None else rules.figure(total - free)
            found.append(rules.License(name=name, total=total, used=used, free=free))
        return [each for each in found if each.name != "slots"]

    @asking.asked_once
    def defined_quotas(self) -> Optional[Dict[str, List[quotas.Quota]]]:
        """The quotas by rule. Only an admin host shows them, so elsewhere it is None."""
        if self._qmaster.event_clients() is None:
            return None
        try:
            return quotas.defined(self._client.ask(_RULE_SETS))
        except errors.CommandFailed as error:
            if "no resource quota set" not in error.complaint.lower():
                raise
            return {}

    @asking.asked_once
    def quotas_in_use(self) -> List[quotas.Quota]:
        defined = self.defined_quotas()
        if defined == {}:
            return []
        earlier = {rule: own[0].earlier for rule, own in (defined or {}).items() if own}
        return [each._replace(earlier=earlier.get(each.rule)) for each in quotas.in_use(self._client.ask(_QUOTAS))]

    def limit_of(self, quota: quotas.Quota) -> rules.Limit:
        own = (self.defined_quotas() or {}).get(quota.rule)
        return quota_mapping.limit_of(quota, own[0].filters if own else None)

    def job_limit(self, setting: str, unit: str, per: str) -> Optional[rules.Limit]:
        """In these settings 0 means no limit."""
        maximum = self._qmaster.config().get(setting)
        if not maximum or not isinstance(maximum, int):
            return None
        return rules.Limit(
            scope="cluster", name=None, setting=setting, resource="jobs", unit=unit, maximum=maximum, per=per
        )

    def _job_limits(self) -> Iterator[rules.Limit]:
        yield from filter(None, [self.job_limit("max_jobs", "submitted jobs", "total")])
        yield from filter(None, [self.job_limit("max_u_jobs", "submitted jobs", "user")])
        running = self.job_limit("maxujobs", "jobs", "user")
        if running:
            rows = self.listings.job_rows(listings.FOR_RUNNING)
            jobs = {(row.user, row.number, row.tasks) for row in rows if row.section == "running"}
            counts = collections.Counter(user for user, _number, _tasks in jobs)
            yield from [running._replace(holder=user, used=count) for user, count in counts.items()] or [running]

    def _global_slots(self) -> Iterator[rules.Limit]:
        slots = quotas.quantity((self.capacities() or {}).get("slots"))
        if slots is not None:
            yield rules.Limit(
                scope="cluster",
                name=None,
                setting="complex_values",
                resource="slots",
                unit="slots",
                maximum=slots,
                used=sum(each.used for each in self.listings.instances()),
                stops_default_jobs=slots == 0,
                fix=None if slots else "qconf -me global",
            )

    def blocking_limits(self) -> Iterator[rules.Limit]:
        """A quota of 0 is never in use, so qquota is not needed. Off an admin host, only waiting jobs show one."""
        defined = self.defined_quotas()
        if defined is None:
            raise errors.Unsupported("show its limits off an admin host")
        yield from (self.limit_of(each) for own in defined.values() for each in own if not each.maximum)
        yield from self._global_slots()

    def limits(self) -> Iterator[rules.Limit]:
        defined, used = self.defined_quotas(), self.quotas_in_use()
        if defined is None:
            raise errors.SchedulerError("permission", "qconf shows the limits only on an admin host. Ask on one.")
        seen = {(each.rule, each.resource) for each in used}
        unused = [each for own in defined.values() for each in own if (each.rule, each.resource) not in seen]
        yield from map(self.limit_of, (*used, *unused))
        yield from self._job_limits()
        yield from self._global_slots()

    def shares(self) -> List[rules.Share]:
        try:
            return quotas.shares(self._client.ask(_SHARES))
        except errors.CommandFailed as error:
            if "No share tree" not in error.complaint:
                raise
            return []

    @asking.asked_once
    def counted_per_slot(self) -> Collection[str]:
        """The consumables that a parallel job takes once for each of its slots."""
        lines = self._client.ask(replies.Call("complexes.txt", ("qconf", "-sc"))).lines()
        return {words[0] for words in map(str.split, lines) if words[5:6] == ["YES"]}
