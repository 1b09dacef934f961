# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the keys of the modules that return a verdict."""

from ansible_collections.hpc.scheduler.plugins.module_utils._health import verdict, verdict_text
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, snapshot as snapshot_model
from ansible_collections.hpc.scheduler.plugins.module_utils._module import options, policy as module_policy

VERDICT_SPEC: options.Spec = {
    "policy": module_policy.POLICY_OPTION,
    "fail_on": {"type": "str", "default": "never", "choices": list(verdict.FAIL_ON)},
    "brief": {"type": "bool", "default": False},
}
_BRIEF_LINES = 27  # with the other keys and what Ansible adds, 40


def verdict_keys(
    title: str, facts: snapshot_model.Snapshot, health: snapshot_model.Verdict, params: options.Params
) -> records.Data:
    """The keys with which a module returns its verdict."""
    return {
        "health": {"status": health["status"]} if params["brief"] else health,
        "msg": verdict.headline(title, health),
        "verdict": verdict_text.text_lines(title, facts, health, most=_BRIEF_LINES if params["brief"] else None),
        "failed": verdict.fails(health["status"], params["fail_on"]),
    }
