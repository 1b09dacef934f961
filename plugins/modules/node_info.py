#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: node_info
short_description: List an HPC cluster's nodes
version_added: 1.0.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Returns a record for each node that matches all filters. It fails if the nodes can't be read.
  - A filter that is an empty list is no filter.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.gridengine
options:
  names:
    description: Names, globs or hostlists. A name that matches no node gives a warning.
    type: list
    elements: str
    aliases: [nodes]
  states:
    description: Only nodes in these states.
    type: list
    elements: str
    choices: [idle, mixed, allocated, draining, drained, down, reserved, powered_down, unknown]
  queues:
    description: Only nodes of these queues. Names or globs; an unknown name is an error.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Find the nodes that are out of service
  hpc.scheduler.node_info:
    states: [draining, drained, down]
  register: out

- name: Show who took them out, and why
  ansible.builtin.debug:
    msg: "{{ item.name }}: {{ item.reason }} ({{ item.reason_by }})"
  loop: "{{ out.nodes }}"
  loop_control:
    label: "{{ item.name }}"
"""

RETURN = r"""
nodes:
  description: The nodes, sorted by name. What is not known is null.
  returned: success
  type: list
  elements: dict
  contains:
    name: {description: Its name in the scheduler., type: str}
    host: {description: "The name of its machine. That is its own name, unless it is an OpenPBS vnode.", type: str}
    state: {description: One of O(states)., type: str}
    native_state: {description: The state as the scheduler spells it., type: str}
    flags: {description: The scheduler's flags of that state., type: list, elements: str}
    available: {description: "Whether it is idle, mixed or allocated, and not still powering up.", type: bool}
    admin_disabled:
      description: Whether an admin drained, offlined or disabled it, even if it is down too.
      type: bool
    job_count: {description: "The jobs on it, suspended and exiting ones included.", type: int}
    queues: {description: The queues that it serves., type: list, elements: str}
    cpus: {description: C(total) and C(used)., type: dict}
    gpus: {description: "C(total), C(used) and the same C(by_type).", type: dict}
    memory_bytes: {description: Its memory., type: int}
    load: {description: Its load average., type: float}
    features: {description: Its features or properties., type: list, elements: str}
    reason: {description: Why it is out of service., type: str}
    reason_by: {description: Who gave the reason., type: str}
    reason_at: {description: When., type: int}
    boot_at: {description: When it booted., type: int}
    daemon_started_at: {description: When the scheduler's daemon on it started., type: int}
    version: {description: That daemon's version., type: str}
    native: {description: What only this scheduler has., type: dict}
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import NODE_STATES
from ansible_collections.hpc.scheduler.plugins.module_utils._module.info import native_spec, node_info
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import string_list_option
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit


def main() -> None:
    spec = {
        "names": string_list_option(aliases=["nodes"]),
        "states": string_list_option(choices=list(NODE_STATES)),
        "queues": string_list_option(),
    }
    run_and_exit(build_module({**spec, **native_spec("nodes")}), node_info)


if __name__ == "__main__":
    main()
