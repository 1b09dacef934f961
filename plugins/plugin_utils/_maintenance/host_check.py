# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps that prove a host fit for jobs, for rolling maintenance and for the return to service."""

from collections.abc import Callable, Sequence
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed
from ansible_collections.hpc.scheduler.plugins.module_utils._module.policy import read_policy
from ansible_collections.hpc.scheduler.plugins.plugin_utils._merging import node_verdict

RunModule = Callable[..., Data]


def require_machine(probe: Data, machine: str, addresses: Sequence[str]) -> Data:
    """The answer of the module _maintenance_host, if it has come from that machine."""
    if probe.get("failed"):
        raise InputError(str(probe.get("msg")))
    if not probe["is_the_machine"]:
        raise InputError(
            f"Ansible reached the host {probe['name']}, but the scheduler has {machine} at "
            f"{listed(addresses)}. Correct ansible_host or hpc_node_name."
        )
    return probe


def diagnosis(run: RunModule, machine: str, policy: Any, source: Data) -> Data:
    return run(
        "hpc.scheduler.hpc_diag",
        gather_subset=["min"],
        node_name=machine,
        policy={
            "expect": {"mounts": list(read_policy(policy).expect.mounts)},
            "host_commands": (policy or {}).get("host_commands"),
        },
        **{name: value for name, value in source.items() if name != "backend"},
    )


def faults(run: RunModule, machine: str, policy: Any, source: Data) -> list[str]:
    result = diagnosis(run, machine, policy, source)
    findings = node_verdict(read_policy(policy), machine, result, result.get("node"))["findings"]
    return [f"{row['check']}: {row['message']}" for row in findings if row["status"] != "warning"]
