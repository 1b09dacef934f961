#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: node_info
short_description: List an HPC cluster's nodes, their history, or those with room for a job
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
  - hpc.scheduler.brief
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
  fields:
    description: The keys to return for each node. The default is all of them.
    type: list
    elements: str
    version_added: 1.2.0
  fits:
    description:
      - List only the nodes on which a job of this size could start now, in a queue that is open and allows its time.
      - A node that is reserved, now or before the job would end, does not count. Limits and waiting jobs are not
        considered, so a job may still have to wait.
    type: dict
    version_added: 1.2.0
    suboptions:
      cpus:
        description: The CPUs that the job needs on the node.
        type: int
        default: 1
      gpus:
        description: The GPUs that the job needs on the node.
        type: int
        default: 0
      gpu_type:
        description: The type of those GPUs, as the scheduler names it.
        type: str
      memory:
        description: The memory that the job needs on the node, with its unit, such as V(64G).
        type: str
      time:
        description: The job's time limit, with its unit, such as V(90m), V(4h) or V(2d).
        type: str
  history:
    description: Add RV(nodes[].history) for a window, which is the last 30 days by default. It needs accounting.
    type: bool
    default: false
    version_added: 1.2.0
  start_time:
    description: The start of that window, as M(hpc.scheduler.usage_info) takes it.
    type: str
    version_added: 1.2.0
  end_time:
    description: The end of that window. The default is now.
    type: str
    version_added: 1.2.0
  period:
    description: A calendar period as the window, such as V(last_month).
    type: str
    version_added: 1.2.0
  timezone:
    description: The time zone of O(period), and of times without an offset. The default is UTC.
    type: str
    version_added: 1.2.0
  accounting_paths:
    description: Further accounting files of Grid Engine, Torque or OpenPBS for the history, such as rotated logs.
    type: list
    elements: path
    version_added: 1.2.0
"""

EXAMPLES = r"""
- name: Show which nodes failed most often last month
  hpc.scheduler.node_info:
    history: true
    period: last_month
    brief: true

- name: Find the nodes where a job with two GPUs could start
  hpc.scheduler.node_info:
    fits: {cpus: 8, gpus: 2, memory: 64G, time: 4h}
    fields: [name]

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
start_at:
  description: The start of the history's window, in epoch seconds.
  returned: on request, with O(history=true)
  type: int
  version_added: 1.2.0
  sample: 1796326235
end_at:
  description: The end of the history's window, in epoch seconds.
  returned: on request, with O(history=true)
  type: int
  version_added: 1.2.0
  sample: 1798918236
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
    used_memory_bytes:
      description: The memory that jobs have been given, in bytes. On Grid Engine it is the memory in use.
      type: int
      version_added: 1.2.0
      sample: 104857600
    history:
      description: When the node was out of service, and the jobs that it lost.
      returned: on request, with O(history=true)
      type: dict
      version_added: 1.2.0
      contains:
        outages:
          description:
            - The outages that reach into the window, the oldest first. Each has C(start_at), C(end_at), C(state),
              C(reason) and C(by). One that still lasts has a null C(end_at).
            - It is null except through Slurm's commands, because nothing else tells them.
          type: list
          elements: dict
          sample: [{state: down, reason: PDU tripped, by: root, end_at: null}]
        out_s:
          description: The seconds of the window in which the node was out. It is null where C(outages) is.
          type: int
          sample: 0
        lost_jobs:
          description: The number of jobs that the node's failure ended or requeued. A job's own error does not count.
          type: int
          sample: 1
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

from ansible_collections.hpc.scheduler.plugins.module_utils._module.nodes import NODE_SPEC, node_info
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit


def main() -> None:
    run_and_exit(build_module(NODE_SPEC), node_info)


if __name__ == "__main__":
    main()
