# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Licences, limits and fair share as users get them, the fullest first."""

from typing import Iterable, List, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import rules, snapshot


def _fullness(used: Optional[float], whole: Optional[float]) -> Tuple[float, float]:
    """A sort key. Many sites shut out former users with a limit of 0, so an unused one does not count as full."""
    if not used:
        return 0, 0
    return -(used / whole if whole else 1), -used


def license_records(licenses: Iterable[rules.License]) -> List[snapshot.LicenseFacts]:
    return [
        snapshot.LicenseFacts(name=each.name, total=each.total, used=each.used, free=each.free, reserved=each.reserved)
        for each in sorted(licenses, key=lambda each: (_fullness(each.used, each.total), each.name))
    ]


def _for_anyone(limit: rules.Limit) -> rules.Limit:
    return limit._replace(holder=None, account=None, used=None) if limit.holder else limit


def limit_records(limits: Iterable[rules.Limit]) -> List[snapshot.LimitFacts]:
    """What stops jobs leads, so that no cap can hide it. It has one row, however many users it has stopped."""
    rows = {each if each.stops_default_jobs is False else _for_anyone(each): None for each in limits}
    return [
        snapshot.LimitFacts(
            scope=each.scope,
            name=each.name,
            setting=each.setting,
            resource=each.resource,
            unit=each.unit,
            max=each.maximum,
            used=each.used,
            per=each.per,
            holder=each.holder,
            account=each.account,
            stops_default_jobs=each.stops_default_jobs,
            fix=each.fix,
        )
        for each in sorted(
            rows, key=lambda each: (each.stops_default_jobs is False, _fullness(each.used, each.maximum))
        )
    ]


def share_records(shares: Iterable[rules.Share]) -> List[snapshot.ShareFacts]:
    return [
        snapshot.ShareFacts(
            account=each.account,
            user=each.user,
            queue=each.queue,
            shares=each.shares,
            target_share=each.target_share,
            used_share=each.used_share,
            factor=each.factor,
        )
        for each in sorted(shares, key=lambda each: _fullness(each.used_share, each.target_share))
    ]
