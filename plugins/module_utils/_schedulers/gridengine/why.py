# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Why a Grid Engine job waits. Most cells keep no scheduling messages, so quotas and consumables are worked out too."""

import contextlib
import fnmatch
import functools
import re
from typing import Callable, Collection, Dict, List, NamedTuple, Optional, Sequence, Tuple, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, explainer
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    endings,
    errors,
    host_names,
    hostlists,
    job_ids,
    records,
    rules,
    waiting,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    listings,
    rules as gridengine_rules,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import (
    job_details,
    qstat,
    quotas as quota_format,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import (
    endings as ending_mapping,
    job_fields,
    jobs,
    quotas,
)

_NAMED_RULE = re.compile(r'in rule "([^"]+)"')
_CAUSES = {
    **dict.fromkeys(("UserJobLimit", "ArrayTaskLimit", "ResourceQuota"), "limit"),
    **dict.fromkeys(("MissingEnvironment", "QueueAccess", "Calendar"), "queue"),
    "Reservation": "reservation",
    "GlobalResources": "license",
    "Resources": "resources",
}
_STATES = {
    **dict.fromkeys("aA", "overloaded"),
    **dict.fromkeys("sS", "suspended"),
    **dict.fromkeys("CD", "closed by its calendar"),
    "d": "disabled",
    "u": "not responding",
    "E": "in an error state",
}
_NO_MESSAGES = "The scheduler keeps no messages unless schedd_job_info is true. Its owner can run `qalter -w p {}`."

Instances = Sequence[qstat.QueueInstance]


class _Request(NamedTuple):
    """All that decides where a job may start. Jobs that are alike in this are judged once."""

    user: Optional[str]
    project: Optional[str]
    environment: Optional[str]
    slots: int
    queues: Tuple[str, ...]
    resources: Tuple[Tuple[str, str], ...]
    named_rules: Tuple[str, ...]  # by the scheduler's messages

    def subject(self, instance: qstat.QueueInstance) -> quotas.Subject:
        own = {"users": self.user, "projects": self.project, "pes": self.environment}
        return {**own, "queues": instance.queue, "hosts": instance.host}


def _request(job: records.Job) -> _Request:
    details: job_fields.JobDetails = job.details
    return _Request(
        user=job.user,
        project=details.project,
        environment=details.environment,
        slots=job.slots or 1,
        queues=tuple(filter(None, details.hard_queues)),
        resources=tuple(details.requests.items()),
        named_rules=tuple(_NAMED_RULE.findall("\n".join(details.messages))),
    )


def _may_name(pattern: Optional[str], name: str, fits: Callable[[str, str], bool]) -> bool:
    """A host group or an expression is not looked into, and so may name anything."""
    return not pattern or bool(set(pattern) & set("@!&|()")) or fits(name, pattern)


def _hosts(instances: Instances) -> List[str]:
    return list(dict.fromkeys(each.host for each in instances))


def _closed(request: _Request, instances: Instances) -> waiting.Obstacle:
    names = sorted({_STATES.get(letter, f"in state {letter}") for each in instances for letter in each.letters})
    states, queue_names = " or ".join(names), sorted({each.queue for each in instances})
    words = f"Queue {wording.some_of(queue_names)} is {states} on {hostlists.fold(_hosts(instances))[:80]}."
    asks_for_hosts = any("@" in each for each in request.queues) or "hostname" in dict(request.resources)
    if asks_for_hosts or any(set(each.letters) & set("uaA") for each in instances):
        return waiting.Obstacle("nodes", words, nodes=_hosts(instances))
    return waiting.Obstacle("queue", words, nodes=_hosts(instances))


class GridEngineExplainer(explainer.Explainer):
    _asked_for: Collection[str] = ()

    @property
    def _rules(self) -> gridengine_rules.GridEngineRules:
        return cast(gridengine_rules.GridEngineRules, self.reader.rules())

    def prepare(self, pending: List[records.Job]) -> None:
        self._asked_for = {name for job in pending for name, _value in _request(job).resources}
        self._proven = functools.lru_cache(maxsize=None)(self._prove)
        self._instances = functools.lru_cache(maxsize=None)(self._find_instances)

    @asking.asked_once
    def _resources(self) -> gridengine_rules.Resources:
        return self._rules.resources(self._asked_for)

    @asking.asked_once
    def _running(self) -> Dict[str, List[qstat.Row]]:
        return jobs.placed_rows(self._rules.listings.job_rows(listings.FOR_DETAIL))

    def _holding(self, key: object, counts: Callable[[qstat.Row], object]) -> List[str]:
        return self.holders(key, lambda other: any(map(counts, self._running().get(other.id, ()))))

    def _find_instances(self, wanted: Tuple[str, ...], queue: Optional[str], host: Optional[str]) -> Instances:
        """The queue instances that the job may use, and perhaps more."""
        places = [pattern.partition("@")[::2] for pattern in wanted] or [("", "")]
        return [
            each
            for each in self._rules.listings.instances()
            if each.total
            and _may_name(queue, each.queue, fnmatch.fnmatchcase)
            and _may_name(host, each.host, host_names.fits)
            and any(
                _may_name(own_queue, each.queue, fnmatch.fnmatchcase)
                and _may_name(own_host, each.host, host_names.fits)
                for own_queue, own_host in places
            )
        ]

    def _is_per_slot(self, request: _Request, resource: str) -> bool:
        if request.slots == 1:
            return False
        return resource in (self.reader.notes.optional("the consumables", self._rules.counted_per_slot) or ())

    def _needs(self, request: _Request, resource: str) -> float:
        if resource == "slots":
            return request.slots
        each = quota_format.quantity(dict(request.resources).get(resource)) or 0
        return each * request.slots if each and self._is_per_slot(request, resource) else each

    def _left(self, instance: qstat.QueueInstance, resource: str, levels: str) -> Optional[float]:
        """Of a consumable. Its dominance is a level, and then `c`, or `l` where a load sensor reports less."""
        dominance, value = self._resources().get(instance[:2], {}).get(resource, (None, ""))
        is_consumable = dominance and dominance[0] in levels and (dominance[1:] == "c" or dominance == "gl")
        return quota_format.quantity(value.partition("(")[0]) if is_consumable else None

    def _license(self, request: _Request, usable: Instances) -> Optional[waiting.Obstacle]:
        for name, _value in request.resources:
            free, needed = self._left(usable[0], name, "g"), self._needs(request, name)
            if free is not None and free < needed:
                holders = self._holding(("license", name), functools.partial(_asks_for, name))
                total = quota_format.quantity((self._rules.capacities() or {}).get(name))
                if total is None:
                    words = f"It asks for {needed} of the licence {name}, and {free} are free."
                    return waiting.Obstacle(
                        "license", words, jobs=holders, unseen="Only an admin host shows the total."
                    )
                limit = rules.Limit(
                    scope="license",
                    name=name,
                    setting="complex_values",
                    resource=name,
                    unit="licences",
                    maximum=total,
                    used=rules.figure(total - free),
                )
                return waiting.Obstacle("license", limit=limit, requested=needed, jobs=holders, never=needed > total)
        return None

    def _reached(self, request: _Request) -> List[quota_format.Quota]:
        """A parallel job may be spread so that a quota on a host or a queue gets only one of its slots."""
        used = self._rules.quotas_in_use()
        unused = [each for own in (self._rules.defined_quotas() or {}).values() for each in own]
        reached = []
        for quota in (*used, *unused):
            is_whole = all(quota.filters.get(kind, "*") == "*" for kind in ("queues", "hosts"))
            needed = self._needs(request if is_whole else request._replace(slots=1), quota.resource)
            if needed and (quota.used or 0) + needed > quota.maximum:
                reached.append(quota)
        return reached

    def _quota(self, request: _Request, usable: Instances) -> Optional[waiting.Obstacle]:
        """The scheduler also names rules for queues that the job did not ask for, so each is tried on its instances."""
        reached, first = self._reached(request), None
        for instance in usable:
            subject = request.subject(instance)
            answers = ((quota, quotas.applies(quota, subject)) for quota in reached)
            named = (
                each for each, applies in answers if applies or (applies is None and each.rule in request.named_rules)
            )
            quota = next(named, None)
            if quota is None:
                return None
            first = first or quota
        if first is None:
            return None
        holders = self._holding(first[:1] + tuple(first.filters.items()), functools.partial(_counts_against, first))
        limit = self._rules.limit_of(first)
        needed = self._needs(request, first.resource)
        holds_everywhere = all(first.filters.get(kind, "*") == "*" for kind in ("queues", "hosts"))
        never = holds_everywhere and waiting.exceeds(needed, limit)
        return waiting.Obstacle("limit", limit=limit, requested=needed, jobs=holders, never=never)

    def _room(self, request: _Request, usable: Instances) -> Optional[waiting.Obstacle]:
        def slots_on(instance: qstat.QueueInstance, resource: Optional[str] = None) -> float:
            free = max(0, instance.total - instance.used)
            left = self._left(instance, resource, "hq") if resource else None
            each = quota_format.quantity(dict(request.resources).get(resource or ""))
            if left is None or not each:
                return free
            return (
                min(free, max(0, left) // each) if self._is_per_slot(request, resource or "") else free * (left >= each)
            )

        places = {f"{each.queue}@{each.host}" for each in usable}
        free = int(sum(map(slots_on, usable)))
        if free < request.slots:
            words = (
                f"It asks for {wording.plural(request.slots, 'slot')}, and the queues that it can use have {free} of "
            )
            words += f"{sum(each.total for each in usable)} free."
            holders = self._holding(frozenset(places), lambda row: row.instance in places)
            return waiting.Obstacle("resources", words, nodes=_hosts(usable), jobs=holders)
        for name, value in request.resources:
            if sum(slots_on(each, name) for each in usable) < request.slots:
                most = max(usable, key=lambda each: self._left(each, name, "hq") or 0)
                words = f"It asks for {name}={value}, and the most that a host with a free slot has left is "
                words += f"{self._resources()[most[:2]][name][1]}, on {most.host}."
                hosts = set(_hosts(usable))
                holders = self._holding(
                    (name, frozenset(hosts)),
                    lambda row: _asks_for(name, row) and (row.instance or "").partition("@")[2] in hosts,  # noqa: B023
                )
                return waiting.Obstacle("resources", words, nodes=_hosts(usable), jobs=holders)
        return None

    def _user_limit(self, request: _Request) -> Optional[waiting.Obstacle]:
        limit = None
        with contextlib.suppress(errors.SchedulerError):  # only an admin host shows it
            limit = self._rules.job_limit("maxujobs", "jobs", "user")
        own = [job for job in self.others.on_nodes if job.user == request.user] if limit else []
        if not limit or len(own) < limit.maximum:
            return None
        limit = limit._replace(holder=request.user, used=len(own))
        return waiting.Obstacle("limit", limit=limit, requested=1, jobs=waiting.first_ids(own))

    def _prove(self, request: _Request) -> Optional[waiting.Obstacle]:
        asked = dict(request.resources)
        instances = self._instances(request.queues, asked.get("qname"), asked.get("hostname"))
        usable = [each for each in instances if not each.letters]
        if not instances:
            return waiting.Obstacle(
                "queue", "No queue instance with slots matches the queues and hosts that it asks for."
            )
        if not usable:
            return _closed(request, instances)
        with_room = [each for each in usable if each.used < each.total]
        found = self._user_limit(request) or self._license(request, usable)
        return found or self._quota(request, with_room) or self._room(request, usable)

    def held(self, job: records.Job) -> waiting.Obstacle:
        if job.problem == "in_error":
            words = f"It is in an error state until `qmod -cj {job_ids.key_of(job.id).number}` clears it: {job.reason}"
            return waiting.Obstacle("hold", words.rstrip(".") + ".")
        if job.dependencies:
            return super().held(job)
        return waiting.Obstacle("hold", f"It is held until `qrls {job_ids.key_of(job.id).number}` releases it.")

    def deferred(self, job: records.Job) -> waiting.Obstacle:
        return waiting.Obstacle("begin_time", start_at=job.details.begin_at)

    def endings(self, finished: Sequence[records.Job]) -> List[endings.Ending]:
        return [
            ending_mapping.ending_of(job.details) if isinstance(job.details, ending_mapping.Runs) else endings.Ending()
            for job in finished
        ]

    def queued(self, job: records.Job) -> waiting.Obstacle:
        number = job_ids.key_of(job.id).number
        most = job.array and job.array.max_running
        if most and len(self.others.tasks_on_nodes(job.id)) >= most:
            return self.array_limit(job, "-tc", most)
        if job.details.reservation:
            return waiting.Obstacle(
                "reservation", f"It is to run in advance reservation {job.details.reservation}.", jobs=[]
            )
        if job.waits_for == "TooFewSlots":
            words = f"It asks for {wording.plural(job.slots or 1, 'slot')}, which is more than its queues have."
            return waiting.Obstacle("resources", words, jobs=[], never=True)
        unseen = None
        try:
            proven = self._proven(_request(job))
            if proven:
                return proven
        except errors.SchedulerError as error:
            unseen = f"The quotas and consumables could not be seen: {error}"
        said = [each for each in job.details.messages if job_details.NOT_ASKED_FOR not in each]
        if not said:
            words = "No quota, consumable or queue state is seen in its way."
            return waiting.Obstacle("unknown", None if unseen else words, unseen=unseen or _NO_MESSAGES.format(number))
        words = f"The scheduler says: {'; '.join(said[:3])}{'; and more' if said[3:] else ''}."
        return waiting.Obstacle(_CAUSES.get(job.waits_for or "", "unknown"), words, jobs=[], unseen=unseen)


def _asks_for(resource: str, row: qstat.Row) -> bool:
    asked = (pair for tag in qstat.HARD_REQUESTS for pair in row.fields.get(tag, ()))
    return any(named.get("name") == resource and quota_format.quantity(value) for named, value in asked)


def _counts_against(quota: quota_format.Quota, row: qstat.Row) -> bool:
    queue, _at, host = (row.instance or "").partition("@")
    environment = next((named.get("name") for named, _slots in row.fields.get("granted_pe", ())), None)
    subject = {
        "users": row.user,
        "projects": row.fields.get("JB_project"),
        "pes": environment,
        "queues": queue,
        "hosts": host,
    }
    return bool(quotas.applies(quota, subject)) and (quota.resource == "slots" or _asks_for(quota.resource, row))
