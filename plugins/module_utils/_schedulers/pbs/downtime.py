# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Queues' states on Torque and OpenPBS, and OpenPBS's maintenance reservation as the window."""

import time
from typing import Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import downtime, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, windows

_LEAD_S = 5  # the server refuses a start that has passed


def _time(at: int) -> str:
    """The commands run in UTC."""
    return time.strftime("%Y%m%d%H%M.%S", time.gmtime(at))


class TorqueDowntime(downtime.Downtime):
    def switch(self, before: records.Queue, wanted: downtime.Switch) -> Sequence[plans.Step]:
        commands = ["qenable" if wanted.accepting else "qdisable"] * (wanted.accepting != before.accepting)
        commands += ["qstart" if wanted.scheduling else "qstop"] * (wanted.scheduling != before.scheduling)
        return [plans.Step((command, wanted.name)) for command in commands]

    def window(self, name: str) -> Optional[downtime.Window]:
        raise errors.Unsupported(
            "keep a window free, because Torque has no reservations. Make one in Maui or Moab, or use queue_state"
        )

    def make(self, wanted: downtime.Window, existing: Optional[downtime.Window]) -> Sequence[plans.Step]:
        """Only OpenPBS gets here. Its reservations can't get other hosts, so a new one replaces the old.

        Without force, the scheduler may refuse to move a reservation of all nodes.
        """
        lead_s = max(0, self.reader.source.now + _LEAD_S - wanted.starts_at)
        if not existing or existing.starts_at != wanted.starts_at:
            wanted = wanted._replace(starts_at=wanted.starts_at + lead_s, ends_at=wanted.ends_at + lead_s)
        if existing and {*existing.machines} == {*wanted.machines} and {*existing.users} >= {*wanted.users}:
            start = () if existing.starts_at == wanted.starts_at else ("-R", _time(wanted.starts_at))
            return [plans.Step(("pbs_ralter", "-Wforce", *start, "-E", _time(wanted.ends_at), existing.key))]
        if existing and existing.starts_at <= self.reader.source.now:
            raise errors.InputError("OpenPBS can't change the nodes or users of a window that has begun. Make another.")
        times = ("-R", _time(wanted.starts_at), "-E", _time(wanted.ends_at))
        argv = ("pbs_rsub", "-N", windows.PREFIX + wanted.name, *times, "-U", ",".join(wanted.users), "--hosts")
        return [plans.Step((*argv, *wanted.machines)), *(self.remove(existing) if existing else ())]

    def remove(self, existing: downtime.Window) -> Sequence[plans.Step]:
        return [plans.Step(("pbs_rdel", existing.key))]

    def is_inside(self, job: records.Job, window: downtime.Window) -> bool:
        return window.key.partition(".")[0] in job.queues  # a reservation is a queue


class OpenPbsDowntime(TorqueDowntime):
    def window(self, name: str) -> Optional[downtime.Window]:
        for each in self.reader.reservations():
            if each.maintenance and each.name == windows.PREFIX + name:
                machines = self.machines_of(each.nodes or ())
                return downtime.Window(
                    name, each.starts_at or 0, each.ends_at or 0, machines, each.users, key=each.key or ""
                )
        return None
