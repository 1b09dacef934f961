# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The user's policy, once it has been checked."""

from typing import FrozenSet, Mapping, NamedTuple, Optional, Pattern, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import patterns

Thresholds = Mapping[str, Optional[float]]


class Expectations(NamedTuple):
    """What the cluster must have. A field is None where nothing is expected."""

    node_count: Optional[int] = None
    node_names: Optional[Sequence[str]] = None  # names and hostlists
    cpus: Optional[int] = None
    gpus: Optional[int] = None
    queues: Optional[Sequence[str]] = None
    version: Optional[str] = None
    mounts: Sequence[str] = ()


class Waiver(NamedTuple):
    """Everything that it names must match."""

    check: Optional[str]
    nodes: Optional[patterns.Matcher]
    queues: Sequence[str]
    reason: Optional[Pattern[str]]
    expires_at: Optional[int]
    comment: Optional[str]
    subject: str  # what it names, for a message
    node_items: Sequence[str] = ()  # as written, where the cluster's own names must decide what they mean


class CustomCheck(NamedTuple):
    name: str
    expression: str
    severity: str
    message: str
    advice: str


class HostCommand(NamedTuple):
    name: str
    argv: Sequence[str]
    timeout_s: float
    severity: str


class Policy(NamedTuple):
    thresholds: Mapping[str, Thresholds] = {}
    skip: FrozenSet[str] = frozenset()
    expect: Expectations = Expectations()
    waivers: Sequence[Waiver] = ()
    custom: Sequence[CustomCheck] = ()
    host_commands: Sequence[HostCommand] = ()
    notes: Sequence[str] = ()  # what is allowed, but may not be what the user meant
