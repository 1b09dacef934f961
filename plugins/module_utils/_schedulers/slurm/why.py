# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What Slurm's reasons for a waiting job mean, with the limit or the licence behind them."""

import contextlib
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, explainer
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    endings,
    errors,
    hostlists,
    job_ids,
    records,
    rules,
    waiting,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import reader as slurm_reader, why_ended
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, rows
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import limits

_LIMIT_REASON = re.compile(
    r"(?P<owner>QOS|Assoc)?(?P<bound>Grp|Max|Min)"
    r"(?P<what>Jobs|Wall|C[Pp][Uu]|Mem|Node|Energy|GRES|License|BB|Billing|Unknown)(?:ory|Duration)?"
    r"(?P<time>RunMin|Minutes)?(?:utes|s)?(?P<per>Per(?:Job|Node|User|Account))?(?:Limit|NotSatisfied)?$"
)
_RESOURCES = {"GRES": "gres/", "License": "license/", "BB": "bb/", "Unknown": "fs/|ic/|vmem|pages", "Wall": "time"}
_HOLDS = {
    "JobHeldUser": "It is held, and its owner can release it with `scontrol release {}`.",
    "JobHeldAdmin": "An administrator has held it, and can release it with `scontrol release {}`.",
}
_REQUEUED_AFTER = {"NODE_FAIL": "{} failed", "BOOT_FAIL": "{} failed to boot", "PREEMPTED": "it was preempted on {}"}
_NOT_PERMITTED = re.compile(
    r"Partition|(Account|QOS)NotAllowed|Job's (account|QOS) not permitted|uid [0-9]+ not in group"
)
_DEPENDENCY = re.compile(r":([0-9]+(?:_[0-9]+)?)[^,?(]*\((\w+)\)")


class _Kind(NamedTuple):
    """What a reason tells of a limit. It does not name its owner."""

    of_qos: bool
    setting: str
    resources: str  # a pattern


def _kind(reason: str) -> Optional[_Kind]:
    match = _LIMIT_REASON.match(reason)
    if not match:
        return None
    owner, bound, what, time, per = match.groups("")
    measure = what if what in ("Jobs", "Wall") else "TRES" + {"RunMin": "RunMins", "Minutes": "Mins", "": ""}[time]
    per = "PerJob" if bound == "Min" else "" if what == "Wall" else per
    return _Kind(
        of_qos=owner != "Assoc", setting=bound + measure + per, resources=_RESOURCES.get(what, what.lower() + "$")
    )


def _row(job: records.Job) -> rows.JobRow:
    return cast(rows.JobRow, job.details)


def _count(job: records.Job, resource: str) -> Optional[float]:
    if resource == "jobs":
        return 1
    resources = fields.tres(_row(job).tres)
    size = fields.size_bytes(resources.get(resource))
    if size is None:
        return 0 if resources else {"cpu": job.slots, "gres/gpu": job.gpus}.get(resource)
    is_size = resource == "mem" or resource.startswith("bb/")
    return rules.figure(size / 2**20 if is_size and not resources[resource].isdecimal() else size)


def _requested(job: records.Job, limit: rules.Limit) -> Optional[float]:
    minutes = None if job.time_limit_s is None else job.time_limit_s // 60
    count = 1 if limit.resource == "time" else _count(job, limit.resource)
    if count is None or (count and minutes is None and (limit.resource == "time" or "Mins" in limit.setting)):
        return None
    if limit.resource == "time" or "Mins" in limit.setting:
        return count * (minutes or 0)
    return rules.figure(count // (_count(job, "node") or 1)) if limit.per == "node" else count


def _binds(limit: rules.Limit, requested: Optional[float]) -> bool:
    if limit.setting.startswith("Min"):
        return (requested or 0) < limit.maximum
    return requested is None or (requested > 0 and (limit.used or 0) + requested > limit.maximum)


def _multiplied(limit: rules.Limit, factor: float) -> rules.Limit:
    return limit._replace(maximum=rules.figure(limit.maximum * factor))


def _is_final(job: records.Job, limit: rules.Limit, requested: Optional[float]) -> bool:
    """Whether the job can never get past this limit. Used time decays, and another partition or QOS may take it."""
    has_choices = len(job.queues) > 1 or "," in (job.qos or "")
    return waiting.exceeds(requested, limit) and not has_choices and limit.setting not in ("GrpTRESMins", "GrpWall")


def _licenses(job: records.Job) -> Dict[str, int]:
    """The licences that a job asks for, from `solver:2,viewer` or, on old versions, `solver*2`."""
    asked = re.findall(r"([^,|;:*]+)(?:[:*]([0-9]{1,9}))?", _row(job).licenses or "")
    return {name: int(count or 1) for name, count in asked}


class SlurmExplainer(explainer.Explainer):
    def __init__(self, reader: slurm_reader.SlurmReader) -> None:
        super().__init__(reader)
        self._backend = reader.backend
        self._rules = reader.rules()
        self._last_runs: Dict[str, rows.JobRow] = {}
        self._uses: Dict[Tuple[rules.Limit, Optional[str]], Optional[float]] = {}

    @asking.asked_once
    def _partitions(self) -> Dict[str, rows.PartitionRow]:
        return {each.name: each for each in self._backend.partitions()}

    def _partition_qos(self, job: records.Job) -> List[str]:
        partitions = (self._partitions().get(name) for name in job.queues)
        return [each.qos for each in partitions if each and each.qos]

    def needs_all_dependencies(self, job: records.Job) -> bool:
        return "?" not in (_row(job).dependency or "?")

    def obstacle(self, job: records.Job) -> waiting.Obstacle:
        obstacle = super().obstacle(job)
        return obstacle if obstacle.never else obstacle._replace(start_at=_row(job).started_at)

    def prepare(self, pending: List[records.Job]) -> None:
        numbers = sorted({job_ids.key_of(job.id).number for job in pending if job.was_requeued})
        with contextlib.suppress(errors.HpcError):  # without accounting, only the requeue itself is told
            runs = self._backend.database.numbered_runs(numbers[: interface.IDS_AT_ONCE]) if numbers else ()
            self._last_runs = {run.accounted_id: run for run in runs if run.nodes and run.ended_at}

    def endings(self, finished: Sequence[records.Job]) -> List[endings.Ending]:
        return why_ended.job_endings(self._backend.database, self.reader.notes, finished)

    def deferred(self, job: records.Job) -> waiting.Obstacle:
        if not job.was_requeued:
            return super().deferred(job)
        run = self._last_runs.get(job.id)
        cause = _REQUEUED_AFTER.get(run.state, "").format(hostlists.fold(run.nodes)[:60]) if run else ""
        when = wording.moment(_row(job).eligible_at or 0)
        return waiting.Obstacle(
            "begin_time", f"It was requeued{cause and ' after '}{cause}, and may start again at {when}."
        )

    def held(self, job: records.Job) -> waiting.Obstacle:
        reason, text = job.waits_for or "", _row(job).dependency or ""
        if not reason.startswith("Dependency"):
            job_id = re.sub(r"_\[.*", "", job.id)
            other = f"It is held ({job.reason or job.native_state}) until `scontrol release {job_id}` releases it."
            return waiting.Obstacle("hold", _HOLDS.get(reason, "").format(job_id) or other)
        if text.startswith("singleton") and not job.dependencies:
            alike = (job.user, job.name)
            twins = self.holders(alike, lambda other: (other.user, other.name) == alike)
            return waiting.Obstacle(
                "dependency", "It waits until its owner's earlier jobs of the same name have ended.", jobs=twins
            )
        failed = [job_id for job_id, state in _DEPENDENCY.findall(text) if state == "failed"]
        never = reason == "DependencyNeverSatisfied" or (bool(failed) and "?" not in text)
        return waiting.Obstacle("dependency", jobs=failed if never and failed else None, never=never)

    def _options(self, qos: str) -> limits.QosOptions:
        return self._rules.qos_options().get(qos, limits.QosOptions())

    def _candidates(self, job: records.Job, kind: _Kind) -> Iterator[rules.Limit]:
        """The limits of this kind that hold for the job, in the order in which Slurm tries them."""
        tree, of_partitions = self._rules.tree(), self._partition_qos(job)
        own_qos = [(name, self._options(name)) for name in fields.names(job.qos)]
        names = (*(name for name, options in own_qos if options.goes_first), *of_partitions, *fields.names(job.qos))
        qos = [tree.qos[name] for name in dict.fromkeys(names) if name in tree.qos]

        def keys(figures: limits.Figures) -> List[limits.Key]:
            return [key for key in figures if key[0] == kind.setting and re.match(kind.resources, key[1])]

        if kind.of_qos:
            holder = job.user if kind.setting.endswith("User") else job.account
            found_in_qos = [(key, tree.of_qos(each, key, holder)) for each in qos for key in keys(each.limits)]
            # The first QOS that has a limit decides it, unless the job may choose among several.
            deciding = dict(reversed(found_in_qos))
            has_choices = len(own_qos) > 1 or len(job.queues) > 1
            yield from (limit for key, limit in found_in_qos if has_choices or deciding[key] is limit)
            return
        factor = max((options.factor for _name, options in own_qos), default=1) if "Mins" not in kind.setting else 1
        places = [(job.account or "", job.user, partition) for partition in (*job.queues, None)]
        own = next((tree.users[place] for place in places if place in tree.users), None)
        for association in [own, *(tree.above(own) if kind.setting.startswith("Grp") else ())] if own else ():
            stated = (tree.of_association(association, key) for key in keys(association.limits))
            found = (_multiplied(limit, factor) if "TRES" in limit.setting else limit for limit in stated)
            yield from (limit for limit in found if not tree.overrides([each.name for each in qos], limit))

    def _counts_against(self, other: records.Job, limit: rules.Limit, account: Optional[str]) -> bool:
        if limit.resource != "time" and not _count(other, limit.resource):
            return False
        if limit.scope == "qos":
            holder = {"user": other.user, "account": other.account}.get(limit.per)
            return holder == limit.holder and limit.name in (other.qos, *self._partition_qos(other))
        if limit.scope == "account" and limit.per == "total":
            return limit.name in self._rules.tree().lineage(other.account or "")
        return (other.user, other.account) == (limit.holder or limit.name, account)

    def _with_use(self, limit: rules.Limit, account: Optional[str]) -> rules.Limit:
        """Where the backend does not tell it, the jobs on nodes do. They don't tell the time that has been used."""
        if self._rules.tells_use or limit.per in ("job", "node") or re.search("Mins|Wall", limit.setting):
            return limit
        if (limit, account) not in self._uses:
            jobs = [other for other in self.others.on_nodes if self._counts_against(other, limit, account)]
            nodes = {node for other in jobs for node in other.nodes}
            used = len(nodes) if limit.resource == "node" else sum(_count(job, limit.resource) or 0 for job in jobs)
            self._uses[limit, account] = None if self.reader.identity().partial_view else used
        return limit._replace(used=self._uses[limit, account])

    def _limit(self, job: records.Job, kind: _Kind) -> waiting.Obstacle:
        candidates = (self._with_use(limit, job.account) for limit in self._candidates(job, kind))
        found = [(limit, _requested(job, limit)) for limit in candidates]
        binding = [pair for pair in found if _binds(*pair)]
        untold = [pair for pair in found if pair[0].used is None and pair[0].per not in ("job", "node")]
        if untold and not binding and not self._rules.tells_use:
            limit, requested = untold[0] if len(untold) == 1 else (None, None)
            return waiting.Obstacle(
                "limit", limit=limit, requested=requested, unseen="slurmrestd does not tell how much is used."
            )
        hidden = not kind.of_qos and self._rules.hides_accounts(self._rules.tree())
        if not binding and (hidden or len(found) != 1):
            unseen = "No limit of that kind is reached now, so the reason may be out of date."
            return waiting.Obstacle(
                "limit", unseen="PrivateData hides the accounts' limits from this user." if hidden else unseen
            )
        limit, requested = (binding or found)[0]
        if limit.setting.startswith("Min"):
            words = f"QOS {limit.name} takes only jobs with at least {rules.amount(limit.maximum, limit.unit)}"
            return waiting.Obstacle(
                "limit",
                f"{words} ({limit.setting}), and this job asks for {requested}.",
                never=job.problem == "never_runnable",
            )
        doubt = None if binding else "These figures would let it start, so Slurm counts more, or has yet to look again."
        if hidden and limit.per != "total":
            doubt = "PrivateData hides whether that limit comes from an account."
        holders: List[str] = []
        if limit.per not in ("job", "node"):
            holders = self.holders((limit, job.account), lambda other: self._counts_against(other, limit, job.account))
        return waiting.Obstacle(
            "limit",
            limit=limit,
            requested=requested,
            jobs=holders,
            never=_is_final(job, limit, requested),
            unseen=doubt,
        )

    def _license(self, job: records.Job) -> waiting.Obstacle:
        known = {each.name: each for each in self._rules.licenses()}
        for name, count in _licenses(job).items():
            each = known.get(name)
            if each and count > (each.free or 0) - (each.reserved or 0):
                limit = rules.Limit(
                    scope="license",
                    name=name,
                    setting="Licenses",
                    resource=name,
                    unit="licences",
                    maximum=each.total or 0,
                    used=each.used,
                )
                holders = self.holders(("license", name), lambda other: limit.name in _licenses(other))  # noqa: B023
                notes = [f"Reservations keep {each.reserved}."] if each.reserved else []
                outside = (each.total or 0) - (each.used or 0) - (each.free or 0)
                notes += [f"{outside} more are in use outside this cluster."] if outside > 0 else []
                return waiting.Obstacle(
                    "license",
                    limit=limit,
                    requested=count,
                    jobs=holders,
                    never=count > limit.maximum and "|" not in str(_row(job).licenses),
                    unseen=" ".join(notes) or None,
                )
        if not _row(job).licenses:
            return waiting.Obstacle("license", unseen="Which licences it asks for can't be seen.")
        return waiting.Obstacle(
            "license", unseen="None of its licences is short now. They may be kept for a job ahead of it."
        )

    def _partition(self, job: records.Job, reason: str) -> waiting.Obstacle:
        partitions = [self._partitions()[name] for name in job.queues if name in self._partitions()]
        if reason in ("PartitionDown", "PartitionInactive"):
            closed = [f"{each.name} is {each.state}" for each in partitions if each.state in ("DOWN", "INACTIVE")]
            return waiting.Obstacle(
                "queue", f"Partition {wording.some_of(closed)}, so it starts no jobs." if closed else None
            )
        setting = {"PartitionTimeLimit": "MaxTime", "PartitionNodeLimit": "MaxNodes"}.get(reason)
        for limit in (limit for each in partitions for limit in limits.partition_limits(each)):
            if limit.setting == setting and _binds(limit, _requested(job, limit)):
                asked = _requested(job, limit)
                others = "Another of its partitions may take it." if len(job.queues) > 1 else None
                return waiting.Obstacle(
                    "limit", limit=limit, requested=asked, never=_is_final(job, limit, asked), unseen=others
                )
        for each in partitions if reason == "PartitionNodeLimit" else ():
            least, asked = each.min_nodes or 0, _count(job, "node")
            if asked and not least <= asked <= (each.node_count or 0):
                words = f"It asks for {wording.plural(int(asked), 'node')}, and partition {each.name} "
                return waiting.Obstacle(
                    "queue", words + (f"needs at least {least}." if asked < least else f"has {each.node_count}.")
                )
        return waiting.Obstacle("queue", f"Partition {', '.join(job.queues)} does not take it: {job.reason}.")

    def _cause(self, job: records.Job, reason: str) -> Tuple[str, Optional[_Kind]]:
        kind = _kind(reason)
        if kind or re.match(r"(QOS|Assoc)\w*(Limit|Threshold)|AccountingPolicy|MaxMemPerLimit|MaxPoweredUp", reason):
            return "limit", kind
        if _NOT_PERMITTED.match(reason):
            return "queue", None
        if "Reserved for maintenance" in (job.reason or "") or reason == "Reservation":
            return "reservation", None
        if reason.startswith(("ReqNodeNotAvail", "Nodes required for job", "NodeDown")):
            return "nodes", None
        return {"Licenses": "license", "Resources": "resources", "Priority": "priority"}.get(reason, "unknown"), None

    def queued(self, job: records.Job) -> waiting.Obstacle:
        reason = job.waits_for or "None"
        if reason == "JobArrayTaskLimit":
            most = job.array and job.array.max_running
            return self.array_limit(job, "ArrayTaskThrottle", most) if most else waiting.Obstacle("limit")
        if reason in ("BadConstraints", "Constraints"):
            return waiting.Obstacle("resources", f"No set of nodes has what it asks for ({reason}).", jobs=[])
        if reason == "None":
            return waiting.Obstacle(
                "unknown", "Slurm has given no reason yet. It gives one when it first tries the job."
            )
        cause, kind = self._cause(job, reason)
        try:
            if kind:
                return self._limit(job, kind)
            if cause in ("license", "queue"):
                return self._license(job) if cause == "license" else self._partition(job, reason)
        except errors.SchedulerError as error:
            return waiting.Obstacle(cause, unseen=f"The evidence could not be seen: {error}")
        request = _row(job).request
        hosts = fields.hosts(request and request.required_nodes)
        demand = job.demand or (records.Demand(cpus=job.slots or 1, nodes=len(hosts), hosts=hosts) if hosts else None)
        if demand and cause in ("resources", "nodes", "reservation"):
            excluded = self.reader.notes.optional("the nodes that jobs exclude", self._backend.excluded_nodes) or {}
            demand = demand._replace(excluded=demand.excluded or fields.hosts(excluded.get(_row(job).own_id)))
        own = _row(job).reservation
        if own and cause in ("reservation", "nodes") and not hosts:
            cause = "reservation"
        return waiting.Obstacle(cause, demand=demand, reservation=own if cause == "reservation" else None)
