# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whom a resource quota applies to. Access lists and host groups are not looked into, so the answer may be None."""

import fnmatch
from typing import Iterable, Mapping, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import host_names, rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import quotas

Subject = Mapping[str, Optional[str]]  # a job's user, project and so on, by the names of the filters

_PER = {"users": "user", "projects": "project", "hosts": "node"}


def _any(answers: Iterable[Optional[bool]]) -> Optional[bool]:
    found = set(answers)
    return True if True in found else None if None in found else False


def _names(kind: str, pattern: str, name: Optional[str]) -> Optional[bool]:
    if name is None:
        return False
    if pattern.startswith("@"):
        return None
    return host_names.fits(name, pattern) if kind == "hosts" else fnmatch.fnmatchcase(name, pattern)


def _fails(kind: str, listed: str, name: Optional[str]) -> Optional[bool]:
    patterns = listed.strip("{}").split(",")
    wanted = [_names(kind, each, name) for each in patterns if not each.startswith("!")]
    included = _any(wanted) if wanted else True
    return _any(
        [
            included if included is None else not included,
            *(_names(kind, each[1:], name) for each in patterns if each[:1] == "!"),
        ]
    )


def matches(filters: quotas.Filters, subject: Subject) -> Optional[bool]:
    failed = _any(_fails(kind, listed, subject.get(kind)) for kind, listed in filters.items())
    return None if failed is None else not failed


def applies(quota: quotas.Quota, subject: Subject) -> Optional[bool]:
    own = matches(quota.filters, subject)
    if quota.earlier is None:
        shadowed = False if quota.rule.endswith("/1") else None
    else:
        shadowed = _any(matches(filters, subject) for filters in quota.earlier)
    return False if own is False or shadowed else None if own is None or shadowed is None else True


def unit_of(resource: str) -> str:
    return "slots" if resource == "slots" else f"of {resource}"


def limit_of(quota: quotas.Quota, defined: Optional[quotas.Filters]) -> rules.Limit:
    """`defined` are the rule's own filters, where braces show that it counts for each on its own."""
    own = quota.filters
    single = [kind for kind in _PER if kind in own and not set(own[kind].strip("{}")) & set("*?@,!")]
    each = [kind for kind in _PER if (defined or {}).get(kind, "").startswith("{")] or single
    stops = quota.resource == "slots" and quota.maximum == 0 and quota.earlier == ()
    whom = (own if defined is None else defined).items()
    stops = stops and all(listed.strip("{}") == "*" and kind not in ("projects", "pes") for kind, listed in whom)
    return rules.Limit(
        scope="quota",
        name=quota.rule,
        setting="limit",
        resource=quota.resource,
        unit=unit_of(quota.resource),
        maximum=quota.maximum,
        used=quota.used,
        per=_PER[each[0]] if each else "total",
        holder=own[each[0]].strip("{}") if each and each[0] in single else None,
        stops_default_jobs=stops,
        fix=f"qconf -mrqs {quota.rule.partition('/')[0]}" if stops else None,
    )
