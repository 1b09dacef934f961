# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Slurm's associations and QOS as limits, whichever backend told them."""

import shlex
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import rows

Key = Tuple[str, str]  # a setting as sacctmgr spells it, and a resource
Figures = Mapping[Key, Tuple[float, Optional[float]]]  # the maximum and the use

_UNITS = {
    "jobs": "jobs",
    "time": "minutes",
    "cpu": "CPUs",
    "node": "nodes",
    "mem": "MB of memory",
    "gres/gpu": "GPUs",
    "billing": "billing units",
}
_NEEDED_BY_EVERY_JOB = ("jobs", "cpu", "node", "mem")
# The settings of a QOS that take the place of an association's, where they have other names.
_OVERRIDING = {
    "MaxJobs": ("MaxJobsPerUser", "MaxJobsPerAccount"),
    "MaxSubmitJobs": ("MaxSubmitJobsPerUser", "MaxSubmitJobsPerAccount"),
}


class Association(NamedTuple):
    account: str
    user: Optional[str]
    partition: Optional[str]
    parent: Optional[str]  # the account above an account
    limits: Figures  # with the `Max` limits that it inherits


class Qos(NamedTuple):
    name: str
    limits: Figures
    by_holder: Mapping[Tuple[str, str], Figures]  # by "user" or "account", and the name


class QosOptions(NamedTuple):
    goes_first: bool = False  # before the partition's QOS
    factor: float = 1  # it multiplies the TRES limits of the associations


def per_of(setting: str) -> str:
    if setting.startswith("Grp"):
        return "total"
    last = setting.rpartition("Per")[2]
    return last.lower() if last in ("User", "Account", "Node") else "user" if last.endswith("Jobs") else "job"


def _limit(scope: str, name: str, key: Key, figures: Tuple[float, Optional[float]]) -> rules.Limit:
    setting, resource = key
    unit = _UNITS.get(resource, f"of {resource}")
    if "Mins" in setting:
        unit = f"{'CPU' if resource == 'cpu' else resource} minutes"
    elif "Submit" in setting:
        unit = "submitted jobs"
    maximum, used = figures
    return rules.Limit(
        scope=scope,
        name=name,
        setting=setting,
        resource=resource,
        unit=unit,
        maximum=maximum,
        used=used,
        per=per_of(setting),
    )


def partition_limits(partition: rows.PartitionRow) -> Iterator[rules.Limit]:
    for setting, resource, per, maximum in (
        ("MaxTime", "time", "job", partition.max_time_s and partition.max_time_s // 60),
        ("MaxNodes", "node", "job", partition.max_nodes),
        ("MaxCPUsPerNode", "cpu", "node", partition.max_cpus_per_node),
    ):
        if maximum is not None:
            limit = _limit("queue", partition.name, (setting, resource), (maximum, None))
            yield judged(limit._replace(per=per), is_zero(limit) and partition.is_default)


def judged(limit: rules.Limit, stops_default_jobs: Optional[bool]) -> rules.Limit:
    if stops_default_jobs is False:
        return limit
    name = shlex.quote(limit.name or "")
    if limit.scope == "queue":
        fix = f"scontrol update partitionname={name} {limit.setting}=UNLIMITED"
    else:
        value = f"{limit.resource}=-1" if "TRES" in limit.setting else "-1"
        fix = f"sacctmgr modify {limit.scope} {name} set {limit.setting}={value}"
    return limit._replace(stops_default_jobs=stops_default_jobs, fix=fix)


def is_zero(limit: rules.Limit) -> bool:
    """Whether it is 0 or used up, and so stops any job that falls under it. A limit of no GPUs does not."""
    needed = limit.resource in (*_NEEDED_BY_EVERY_JOB, "billing") or limit.setting == "GrpWall"
    is_spent = limit.setting in ("GrpWall", "GrpTRESMins") and (limit.used or 0) >= limit.maximum
    return (limit.maximum == 0 or is_spent) and needed and not limit.setting.startswith("Min")


class LimitTree:
    def __init__(self, associations: List[Association], qos: List[Qos]) -> None:
        self.accounts = {each.account: each for each in associations if not each.user}
        self.users = {(each.account, each.user, each.partition): each for each in associations if each.user}
        self.qos = {each.name: each for each in qos}
        self._lineages: Dict[str, List[str]] = {}
        self._mostly_zero: Dict[Key, bool] = {}

    def lineage(self, account: str) -> List[str]:
        """The account and those above it, as far as they can be seen."""
        if account not in self._lineages:
            names: List[str] = []
            name: Optional[str] = account
            while name and name not in names:
                names.append(name)
                name = self.accounts[name].parent if name in self.accounts else None
            self._lineages[account] = names
        return self._lineages[account]

    def above(self, association: Association) -> List[Association]:
        names = self.lineage(association.account)[0 if association.user else 1 :]
        return [self.accounts[name] for name in names if name in self.accounts]

    def of_association(self, association: Association, key: Key) -> rules.Limit:
        """A `Max` limit belongs to the highest account from which its value has come down unchanged."""
        owner, (maximum, used) = association, association.limits[key]
        per = per_of(key[0])
        for account in self.above(association) if per != "total" else ():
            if account.limits.get(key, [None])[0] != maximum:
                break
            owner = account
        counted = per == "total" or (per == "user" and association.user)
        limit = _limit(
            "user" if owner.user else "account", owner.user or owner.account, key, (maximum, used if counted else None)
        )
        return limit._replace(
            holder=association.user if per == "user" else None,
            account=association.account if association.user and (owner.user or per == "user") else None,
        )

    def of_qos(self, qos: Qos, key: Key, holder: Optional[str] = None) -> rules.Limit:
        per = per_of(key[0])
        if per not in ("user", "account"):
            return _limit("qos", qos.name, key, qos.limits[key])
        figures = qos.by_holder.get((per, holder or ""), {}).get(key, (qos.limits[key][0], None))
        return _limit("qos", qos.name, key, figures)._replace(holder=holder)

    def limits(self) -> Iterator[rules.Limit]:
        for association in (*self.accounts.values(), *self.users.values()):
            for key in association.limits:
                limit = self.of_association(association, key)
                own = ("user", association.user) if association.user else ("account", association.account)
                if (limit.scope, limit.name) == own or limit.used:
                    yield limit
        for qos in self.qos.values():
            for key in (key for key in qos.limits if not key[0].startswith("Min")):
                holders = [name for (_per, name), figures in qos.by_holder.items() if figures.get(key, (0, 0))[1]]
                yield from [self.of_qos(qos, key, holder) for holder in holders] or [self.of_qos(qos, key)]

    def overrides(self, qos_names: List[str], limit: rules.Limit) -> bool:
        """Of a partition's QOS, a job's QOS and its associations, the first that has a limit decides it."""
        keys = [(setting, limit.resource) for setting in _OVERRIDING.get(limit.setting, [limit.setting])]
        return any(key in self.qos[name].limits for name in qos_names if name in self.qos for key in keys)

    def _inherited(self, association: Association, key: Key) -> Optional[float]:
        """24.11 hands a changed limit down only one level, and the rest of the way when the controller restarts."""
        return next(
            (each.limits[key][0] for each in (association, *self.above(association)) if key in each.limits), None
        )

    def most_users_inherit(self, limit: rules.Limit) -> bool:
        """A site may set 0 at the root, and give each account that may compute a value of its own."""
        key = (limit.setting, limit.resource)
        if key not in self._mostly_zero:
            zeros = [self._inherited(each, key) == 0 for each in self.users.values() if each.user != "root"]
            self._mostly_zero[key] = limit.per == "total" or 2 * sum(zeros) >= len(zeros)
        return self._mostly_zero[key]
