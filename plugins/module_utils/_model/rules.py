# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The rules by which a scheduler shares a cluster out: limits, licences and fair share."""

from typing import NamedTuple, Optional


class Limit(NamedTuple):
    """Its figures are the scheduler's own, in `unit`."""

    scope: str  # what it is set on: cluster, queue, account, user, qos, quota, array, node or license
    name: Optional[str]
    setting: str
    resource: str
    unit: str  # a plural noun for people, such as CPUs
    maximum: float
    used: Optional[float] = None
    per: str = "total"  # or it holds for each user, account, group, project, job or node
    holder: Optional[str] = None  # the one of those whose use `used` counts
    account: Optional[str] = None  # where a user has limits in several
    stops_default_jobs: Optional[bool] = False  # it is 0, and a job that asks for nothing special falls under it
    fix: Optional[str] = None  # the command that removes or edits it, where it stops jobs


class License(NamedTuple):
    name: str
    total: Optional[float]
    used: Optional[float]
    free: Optional[float]
    reserved: Optional[float] = None


class Share(NamedTuple):
    """A place in the fair-share tree. The two shares run from 0 to 1, and refer to the same whole."""

    account: Optional[str]
    user: Optional[str]
    shares: Optional[float]
    target_share: Optional[float]
    used_share: Optional[float]
    factor: Optional[float] = None
    queue: Optional[str] = None


def figure(value: float) -> float:
    """A whole number without its decimal point."""
    return int(value) if value == int(value) else round(value, 6)


def amount(value: float, unit: str) -> str:
    return f"{figure(value)} {unit[:-1] if value == 1 and unit.endswith('s') and not unit.startswith('of ') else unit}"


def owner_of(scope: str, name: Optional[str]) -> str:
    """The limit's owner, such as `QOS short`."""
    return "The cluster" if scope == "cluster" else f"{'QOS' if scope == 'qos' else scope.capitalize()} {name}"
