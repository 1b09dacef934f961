# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A wait for the verdict."""

from typing import List

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.condition import Condition
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.gathering import Request
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import Session
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.snapshot import take_snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.subset import read_subset
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import fails, judge
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.policy import Policy


class HealthCondition(Condition):
    def __init__(self, worst_allowed: str, policy: Policy) -> None:
        if policy.custom:
            raise InputError("Custom checks run on the Ansible controller, so a wait can't use them. Remove `custom`.")
        self._fail_on = "warning" if worst_allowed == "ok" else "critical"
        self._policy = policy

    def unmet(self, session: Session) -> List[str]:
        facts = take_snapshot(session, Request(read_subset([]), mounts=self._policy.expect.mounts)).facts
        lasting = ("config", "auth") if session.backend == "rest" else ("config",)
        for section, error in facts["errors"].items():
            if error["kind"] == "permission" or (section == "scheduler" and error["kind"] in lasting):
                raise SchedulerError(error["kind"], error["message"])
        if facts["scheduler"]["partial_view"]:
            raise InputError(f"Health can't be known here: other users' jobs are hidden. {session.reader.more_rights}")
        health = judge(facts, self._policy)
        for note in health["notes"]:
            session.reader.notes.warn(note)
        failing = [finding for finding in health["findings"] if fails(finding["status"], self._fail_on)]
        found = [f"{finding['check']}: {finding['message']}" for finding in failing]
        return found or ["no check ran"] * fails(health["status"], self._fail_on)
