# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The limits of the schedds, and the negotiator's concurrency limits."""

from typing import Dict, Iterator, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, rule_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import clients, pool as htcondor_pool
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

# For each setting: what it counts, and for whom.
_OF_A_SCHEDD = {
    "MAX_JOBS_RUNNING": ("running jobs", "total"),
    "MAX_JOBS_SUBMITTED": ("jobs", "total"),
    "MAX_JOBS_PER_OWNER": ("jobs", "user"),
    "MAX_JOBS_PER_SUBMISSION": ("jobs", "job"),
}
_NO_LIMIT = 2**31 - 1


def _call(schedd: str) -> replies.Call:
    return clients.settings(replies.narrowed("limits.txt", [schedd]), "MAX_JOBS_", "-name", schedd, "-schedd")


class HtcondorRules(rule_reader.RuleReader):
    def __init__(self, pool: htcondor_pool.Pool) -> None:
        self._pool = pool

    @asking.asked_once
    def _of_schedds(self) -> Dict[str, Dict[str, str]]:
        return {
            each.name: self._pool.client.settings(_call(each.name)) for each in self._pool.schedds() if not each.error
        }

    def limits(self) -> Iterator[rules.Limit]:
        """Each schedd has users who can use no other, so a limit of 0 on any stops ordinary jobs."""
        for schedd in (each for each in self._pool.schedds() if not each.error):
            for setting, (unit, per) in _OF_A_SCHEDD.items():
                maximum, used = values.integer(self._of_schedds()[schedd.name].get(setting)), None
                if setting == "MAX_JOBS_RUNNING":  # that is often an expression, which only the ad has evaluated
                    maximum, used = schedd.ad.whole("maxjobsrunning"), schedd.ad.whole("shadowsrunning")
                if maximum is not None and 0 <= maximum < _NO_LIMIT:
                    yield rules.Limit(
                        "queue", schedd.name, setting, "jobs", unit, maximum, used, per, stops_default_jobs=not maximum
                    )

    @asking.asked_once
    def _concurrency_limits(self) -> Dict[str, str]:
        return self._pool.client.settings(clients.settings("concurrency.txt", "_LIMIT(_DEFAULT)?$", "-negotiator"))

    def concurrency_limit(self, name: str) -> Optional[float]:
        told = self._concurrency_limits()
        return values.number(told.get(f"{name.upper()}_LIMIT", told.get("CONCURRENCY_LIMIT_DEFAULT")))
