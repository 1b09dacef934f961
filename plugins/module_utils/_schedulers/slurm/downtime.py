# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Partitions' states, and a maintenance reservation as the window."""

from typing import Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import downtime, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import plans as slurm_plans

_STATES = {(True, True): "up", (True, False): "down", (False, True): "drain", (False, False): "inactive"}
# Before 23.02 a reservation has no comment, so these flags together are what tells a window from other reservations.
_FLAGS = ("MAINT", "IGNORE_JOBS", "OVERLAP", "NO_HOLD_JOBS_AFTER_END")


class SlurmDowntime(downtime.Downtime):
    def switch(self, before: records.Queue, wanted: downtime.Switch) -> Sequence[plans.Step]:
        state = _STATES[bool(wanted.accepting), bool(wanted.scheduling)]
        return [plans.Step(("scontrol", "update", f"partitionname={wanted.name}", f"state={state}"))]

    def window(self, name: str) -> Optional[downtime.Window]:
        for each in (each for each in self.reader.reservations() if each.name == name):
            if not set(_FLAGS) <= set(each.flags):
                raise errors.InputError(f"Somebody else has made the reservation {name}. Choose another `name`.")
            is_for_all = "ALL_NODES" in each.flags
            return downtime.Window(
                name, each.starts_at or 0, each.ends_at or 0, each.nodes or (), each.users, is_for_all
            )
        return None

    def make(self, wanted: downtime.Window, existing: Optional[downtime.Window]) -> Sequence[plans.Step]:
        """Slurm refuses a start for a reservation that has begun, even the same one."""
        nodes = "ALL" if wanted.is_for_all else slurm_plans.hostlist(wanted.machines)
        words = [f"reservationname={wanted.name}"]
        words += [] if existing and existing.starts_at == wanted.starts_at else [f"starttime=uts{wanted.starts_at}"]
        words += [f"endtime=uts{wanted.ends_at}", f"users={','.join(wanted.users)}"]
        words += [] if existing and set(existing.machines) == set(wanted.machines) else [f"nodes={nodes}"]
        if existing:
            return [plans.Step(("scontrol", "update", *words))]
        return [plans.Step(("scontrol", "create", "reservation", *words, f"flags={','.join(_FLAGS).lower()}"))]

    def remove(self, existing: downtime.Window) -> Sequence[plans.Step]:
        return [plans.Step(("scontrol", "delete", f"reservationname={existing.name}"))]

    def is_inside(self, job: records.Job, window: downtime.Window) -> bool:
        return bool(job.details.reservation == window.name)
