#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: queue_info
short_description: List an HPC cluster's queues or partitions
version_added: 1.0.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Returns a record for each queue that matches all filters. It fails if the queues can't be read.
  - Filters choose queues and their instances. A queue's own figures always cover all of it.
  - A filter that is an empty list is no filter.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.gridengine
  - hpc.scheduler.gridengine.queues
options:
  names:
    description: Names or globs. An unknown name is an error.
    type: list
    elements: str
    aliases: [queues]
  nodes:
    description: Only queues with one of these nodes. Names, globs or hostlists.
    type: list
    elements: str
  states:
    description: Only queues with an instance in one of these states.
    type: list
    elements: str
    choices: [idle, mixed, allocated, draining, drained, down, reserved, powered_down, unknown]
  instances:
    description: Also return each queue's instances. An instance is one node within one queue.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: List the queues with their instances
  hpc.scheduler.queue_info:
    instances: true
  register: cluster

- name: Show the free slots of each queue
  ansible.builtin.debug:
    msg: "{{ dict(cluster.queues | map(attribute='name') | zip(cluster.queues | map(attribute='slots.available'))) }}"
"""

RETURN = r"""
queues:
  description: The queues, sorted by name. What is not known is null.
  returned: success
  type: list
  elements: dict
  contains:
    name: {description: Its name., type: str}
    kind: {description: "One of execution, routing and reservation.", type: str}
    accepting: {description: Whether jobs can be submitted to it., type: bool}
    scheduling: {description: Whether it starts jobs., type: bool}
    default: {description: Whether jobs that name no queue go here., type: bool}
    blocked_by:
      description:
        - Why its nodes can start none of its jobs although none of them is at fault, or null.
        - One of V(no_nodes), V(future_nodes), V(unknown_nodes), V(reservation) and V(calendar).
      type: str
    hostlist: {description: Its nodes., type: str}
    nodes_by_state: {description: The number of its nodes in each state., type: dict, version_added: 1.1.0}
    node_count: {description: Their number., type: int}
    load: {description: Their load average per CPU., type: float}
    slots:
      description: C(total), C(used), C(reserved), C(available), C(temp_disabled), C(manual_intervention).
      type: dict
    gpus: {description: C(total) and C(used) on its nodes., type: dict}
    jobs: {description: The number of its jobs in each state., type: dict}
    pending_reasons:
      description: Why its jobs wait, with reason, count and an example id.
      type: list
      elements: dict
    pending_reasons_count: {description: The number of reasons., type: int}
    oldest_queued_s: {description: The longest wait of a queued job since it became eligible., type: int}
    oldest_eligible_s:
      description: The longest wait among the queued jobs that are not deferred to a reservation and could ever run.
      type: int
    oldest_runnable_s: {description: The longest wait among the queued jobs that no limit holds back., type: int}
    oldest_fitting_s:
      description: The longest wait among the queued jobs that no limit holds back and that would fit on its free nodes.
      type: int
    native: {description: What only this scheduler has., type: dict}
    instances:
      description: Each with name, queue, node, state, native_state, slots, load, jobs (their ids) and native.
      returned: when O(instances=true)
      type: list
      elements: dict
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import NODE_STATES
from ansible_collections.hpc.scheduler.plugins.module_utils._module.info import native_spec, queue_info
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import Spec, string_list_option
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit


def main() -> None:
    spec: Spec = {
        "names": string_list_option(aliases=["queues"]),
        "nodes": string_list_option(),
        "states": string_list_option(choices=list(NODE_STATES)),
        "instances": {"type": "bool", "default": False},
    }
    run_and_exit(build_module({**spec, **native_spec("queues")}), queue_info)


if __name__ == "__main__":
    main()
