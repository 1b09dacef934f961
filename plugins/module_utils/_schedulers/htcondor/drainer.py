# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs drains and resumes on HTCondor."""

import time
from typing import Dict, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import drainer, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import (
    clients,
    reader as htcondor_reader,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.formats import marks
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_REPORT_S = 20
_NEEDS = (
    "HTCondor's own drain evicts jobs, so a safe one needs these lines in each node's configuration, the folder that "
    f"they name, and a restart: {'; '.join(marks.SETTINGS)}"
)


class HtcondorDrainer(drainer.Drainer):
    reader: htcondor_reader.HtcondorReader

    def undrainable(self, nodes: Sequence[records.Node]) -> Sequence[plans.Objection]:
        names = [node.name for node in nodes if self.reader.ignores_drains(node.name)]
        return [plans.Objection(names, _NEEDS)] if names else ()

    def unsafe_for_work(self, nodes: Sequence[records.Node]) -> Sequence[plans.Objection]:
        return self.undrainable(nodes)

    def _has_reported(self, expected: Dict[str, Optional[str]]) -> bool:
        call = clients.listing("marks.json", ("condor_status",), ("Machine", "Draining", marks.ATTRIBUTE))
        for ad in self.reader.client.ads(call):
            mark, name = ad.text(marks.ATTRIBUTE.lower()), ad.text("machine") or ""
            shown = f'{marks.ATTRIBUTE} = "{mark}"' if mark else "draining" if ad.get("draining") is True else None
            if expected.get(name, shown) != shown:
                return False
        return True

    def run(self, steps: Sequence[plans.Step]) -> None:
        """It waits until the nodes have told the collector, since that is where they are read back."""
        expected: Dict[str, Optional[str]] = {}
        for step in steps:
            try:
                self.reader.client.ask(replies.Call(step.argv[0], step.argv, limit_s=clients.DAEMON_S)).text()
            except errors.CommandFailed as error:
                if error.explained or "-set" not in step.argv:
                    raise
                raise errors.SchedulerError("permission", f"{error} This takes an administrator. {_NEEDS}") from error
            if step.argv[0] != "condor_reconfig":
                expected[step.argv[2]] = step.argv[-1] if "-set" in step.argv else None
        deadline = time.monotonic() + _REPORT_S
        while expected and not self._has_reported(expected) and time.monotonic() < deadline:
            time.sleep(1)
