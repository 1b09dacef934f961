# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Grid Engine keeps no reason for a disabled queue instance, so node_state keeps a mark in the host's complex_values.

A mark reads `kernel+update/all.q/long.q`: the reason, and the queues whose instances were disabled for it.
"""

import re
from typing import Collection, NamedTuple, Optional, Sequence, Tuple
from urllib.parse import quote_plus, unquote_plus

from ansible_collections.hpc.scheduler.plugins.module_utils._model import secrets

COMPLEX = "hpc_drain"
HOLD_COMPLEX = "hpc_hold"
WINDOW_COMPLEX = "hpc_window"  # on a maintenance window's own queue, with its start and its end


class Mark(NamedTuple):
    reason: str
    queues: Sequence[str]

    def text(self) -> str:
        """A complex value can't hold a comma, a space or an equals sign. The slash keeps it from reading NONE."""
        return f"{quote_plus(self.reason)}/{'/'.join(map(quote_plus, sorted(self.queues)))}"

    def is_in_force(self, disabled: Collection[str], enabled: Collection[str]) -> bool:
        """`qmod -e` by hand leaves the mark behind."""
        return any(queue in disabled for queue in self.queues) if self.queues else not enabled


def read_window(value: str) -> Optional[Tuple[int, int]]:
    match = re.fullmatch(r"([0-9]{1,11})-([0-9]{1,11})", value)
    return (int(match.group(1)), int(match.group(2))) if match else None


def read_mark(value: Optional[str]) -> Optional[Mark]:
    if not value:
        return None
    reason, *queues = map(unquote_plus, value.split("/"))
    return Mark(secrets.masked_text(reason), [queue for queue in queues if queue])
