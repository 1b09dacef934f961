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
  - A filter that is an empty list is an error, so that it never selects everything by accident.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.gridengine
  - hpc.scheduler.attributes
options:
  names:
    description: List only these nodes, given as names, globs or hostlists. A name that matches no node gives a warning.
    type: list
    elements: str
    aliases: [nodes]
  states:
    description: List only the nodes in these states.
    type: list
    elements: str
    choices: [idle, mixed, allocated, draining, drained, down, reserved, powered_down, unknown]
  queues:
    description: List only the nodes of these queues, given as names or globs. An unknown name is an error.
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
    name:
      description: The node's name in the scheduler.
      type: str
      sample: n5
    host:
      description: The name of the node's machine. It differs from C(name) only for an OpenPBS vnode.
      type: str
      version_added: 1.1.0
      sample: n5
    state:
      description: The node's state, which is one of the choices of O(states).
      type: str
      sample: drained
    native_state:
      description: The node's state as the scheduler spells it.
      type: str
      sample: IDLE+DRAIN
    flags:
      description: The flags that the scheduler adds to the node's state.
      type: list
      elements: str
      sample: [DRAIN]
    conditions:
      description:
        - What is true of the node, in words that hold on every scheduler. Its state follows from them.
        - The manual's page on facts explains each.
      type: list
      elements: str
      choices: [not_responding, failed, invalid, unregistered, drained, suspended, reserved, future, booting, asleep,
                may_sleep, sleep_pending, reboot_pending, resume_pending, old_reason, marked, stale_mark]
      version_added: 1.2.0
      sample: [drained]
    out_by:
      description: Who took the node out of service. It is null for a node that needs nobody.
      type: str
      choices: [admin, scheduler]
      version_added: 1.2.0
      sample: admin
    claim:
      description:
        - It is null unless one of this collection's roles has drained the node.
        - C(owner) is the role, C(work) names the maintenance, C(run) is set while a run holds the node, and
          C(failed_step) is the step or the check that failed.
      type: dict
      version_added: 1.2.0
      sample: null
    available:
      description: Whether the node is in service. That means idle, mixed or allocated, and not still powering up.
      type: bool
      sample: false
    admin_disabled:
      description: Whether an administrator has drained, offlined or disabled the node, even if it is also down.
      type: bool
      sample: true
    job_count:
      description: The number of jobs on the node, including suspended and exiting ones.
      type: int
      sample: 1
    queues:
      description: The queues that the node belongs to.
      type: list
      elements: str
      sample: [long]
    cpus:
      description: The C(total) number of the node's CPUs, and how many are C(used).
      type: dict
      sample: {total: 8, used: 0}
    gpus:
      description: The C(total) number of the node's GPUs and how many are C(used), with the same figures C(by_type).
      type: dict
      sample: {total: 3, used: 1, by_type: {a100: {total: 2, used: 1}, t4: {total: 1, used: 0}}}
    memory_bytes:
      description: The node's memory, in bytes.
      type: int
      sample: 16777216000
    load:
      description: The node's load average.
      type: float
      sample: 3.18
    features:
      description: The node's features, which Torque calls properties.
      type: list
      elements: str
      sample: [x86, ib]
    reason:
      description: Why the node is out of service.
      type: str
      sample: bad dimm
    reason_by:
      description: The user who set the reason.
      type: str
      sample: root
    reason_at:
      description: When the reason was set, in epoch seconds.
      type: int
      sample: 1798319157
    boot_at:
      description: When the node booted, in epoch seconds.
      type: int
      sample: 1798318742
    daemon_started_at:
      description: When the scheduler's daemon on the node started, in epoch seconds.
      type: int
      sample: 1798319156
    version:
      description: The version of the scheduler's daemon on the node.
      type: str
      sample: 24.11.5
    native:
      description: The node's details that only this scheduler has.
      type: dict
      sample:
        CPUEfctv: 8
        Sockets: 2
        CoresPerSocket: 4
        ThreadsPerCore: 1
        AllocMem: 0
        FreeMem: 22367
        TmpDisk: 0
        Weight: 1
        NodeAddr: n5
        NodeHostName: n5
        Arch: x86_64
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
