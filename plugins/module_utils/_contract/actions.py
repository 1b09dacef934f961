# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a scheduler declares the parts that change a cluster. Modules that only read don't carry these."""

from typing import Callable, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import (
    downtime as downtime_contract,
    drainer,
    operator,
    readers,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources


class Actions(NamedTuple):
    operator: Callable[[sources.Source, operator.Order], operator.Operator]
    drainer: Callable[[readers.Reader], drainer.Drainer]
    downtime: Optional[Callable[[readers.Reader], downtime_contract.Downtime]] = None
