# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A wait for the verdict."""

from typing import List

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    condition,
    gathering,
    sessions,
    snapshot,
    subset,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._health import verdict
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, policy as policy_model


class HealthCondition(condition.Condition):
    def __init__(self, worst_allowed: str, policy: policy_model.Policy) -> None:
        if policy.custom:
            raise errors.InputError(
                "Custom checks run on the Ansible controller, so a wait can't use them. Remove `custom`."
            )
        self._fail_on = "warning" if worst_allowed == "ok" else "critical"
        self._policy = policy

    def unmet(self, session: sessions.Session) -> List[str]:
        facts = snapshot.take_snapshot(
            session, gathering.Request(subset.read_subset([]), mounts=self._policy.expect.mounts)
        ).facts
        lasting = ("config", "auth") if session.backend.speaks_http else ("config",)
        for section, error in facts["errors"].items():
            if error["kind"] == "permission" or (section == "scheduler" and error["kind"] in lasting):
                raise errors.SchedulerError(error["kind"], error["message"])
        if facts["scheduler"]["partial_view"]:
            raise errors.InputError(
                f"Health can't be known here: other users' jobs are hidden. {session.reader.more_rights}"
            )
        health = verdict.judge(facts, self._policy)
        for note in health["notes"]:
            session.reader.notes.warn(note)
        failing = [finding for finding in health["findings"] if verdict.fails(finding["status"], self._fail_on)]
        found = [f"{finding['check']}: {finding['message']}" for finding in failing]
        return found or ["no check ran"] * verdict.fails(health["status"], self._fail_on)
