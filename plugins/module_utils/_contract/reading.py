# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a scheduler declares the parts that read a cluster. host_info does not carry these."""

from typing import Callable, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import accounting, entry, explainer, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources, this_host


class Parts(NamedTuple):
    """What answers the questions of one session."""

    reader: readers.Reader
    accounting: accounting.Accounting
    explainer: explainer.Explainer


class Reading(NamedTuple):
    """Both functions import late, so that a node compiles only its own scheduler's code."""

    parts: Callable[[sources.Source, str], Parts]  # given the backend's name
    connect: Optional[Callable[[entry.ApiOptions, this_host.Host], sources.Source]] = None  # for a backend of HTTP
