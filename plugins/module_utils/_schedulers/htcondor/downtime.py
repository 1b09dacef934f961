# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""HTCondor can neither close a schedd nor reserve a window, so each of these says what to do instead."""

from typing import Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import downtime, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records

_NO_WINDOW = "keep a window free, because it has no reservations. Drain the nodes with node_state"


class HtcondorDowntime(downtime.Downtime):
    def switch(self, before: records.Queue, wanted: downtime.Switch) -> Sequence[plans.Step]:
        raise errors.Unsupported("close a schedd, because lowering MAX_JOBS_RUNNING ends jobs. Drain the nodes instead")

    def window(self, name: str) -> Optional[downtime.Window]:
        raise errors.Unsupported(_NO_WINDOW)

    def make(self, wanted: downtime.Window, existing: Optional[downtime.Window]) -> Sequence[plans.Step]:
        raise errors.Unsupported(_NO_WINDOW)

    def remove(self, existing: downtime.Window) -> Sequence[plans.Step]:
        raise errors.Unsupported(_NO_WINDOW)

    def is_inside(self, job: records.Job, window: downtime.Window) -> bool:
        return False
