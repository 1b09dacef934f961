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
  - A filter that is an empty list is an error, so that it never selects everything by accident.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.gridengine
  - hpc.scheduler.gridengine.queues
  - hpc.scheduler.attributes
  - hpc.scheduler.brief
options:
  names:
    description: List only these queues, given as names or globs. An unknown name is an error.
    type: list
    elements: str
    aliases: [queues]
  nodes:
    description: List only the queues that have one of these nodes, given as names, globs or hostlists.
    type: list
    elements: str
  states:
    description: List only the queues that have a node in one of these states.
    type: list
    elements: str
    choices: [idle, mixed, allocated, draining, drained, down, reserved, powered_down, unknown]
  instances:
    description: Also return each queue's instances. An instance is one node within one queue.
    type: bool
    default: false
  fields:
    description: The keys to return for each queue. The default is all of them.
    type: list
    elements: str
    version_added: 1.2.0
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
    name:
      description: The name of the queue or partition.
      type: str
      sample: batch
    kind:
      description: What the queue is for. It is V(execution), V(routing) or V(reservation).
      type: str
      sample: execution
    accepting:
      description: Whether jobs can be submitted to the queue.
      type: bool
      sample: true
    scheduling:
      description: Whether the queue starts jobs.
      type: bool
      sample: true
    default:
      description: Whether jobs that name no queue go to this one.
      type: bool
      sample: true
    blocked_by:
      description:
        - Why the queue's nodes can start none of its jobs, although no node is at fault. It is null if they can.
        - It is V(no_nodes), V(future_nodes), V(unknown_nodes), V(reservation) or V(calendar).
      type: str
      version_added: 1.1.0
      sample: calendar
    refusal:
      description:
        - The setting with which the queue refuses or never starts an ordinary job, in words, or null.
        - Only the queues to which ordinary jobs go are examined, so a queue for admins or for one project has none.
      type: str
      version_added: 1.2.0
      sample: null
    hostlist:
      description: The names of the queue's nodes, as a hostlist.
      type: str
      sample: n[1-4]
    node_count:
      description: The number of the queue's nodes.
      type: int
      sample: 4
    nodes_by_state:
      description: The number of the queue's nodes in each state.
      type: dict
      version_added: 1.1.0
      sample:
        idle: 0
        mixed: 3
        allocated: 1
        draining: 0
        drained: 0
        down: 0
        reserved: 0
        powered_down: 0
        unknown: 0
    load:
      description: The load average of the queue's nodes for each CPU.
      type: float
      sample: 0.398
    slots:
      description: The queue's slots. On Slurm, Torque and OpenPBS a slot is a CPU.
      type: dict
      contains:
        total:
          description: The number of slots that the queue has.
          type: int
          sample: 32
        used:
          description: The number of slots that jobs hold.
          type: int
          sample: 15
        reserved:
          description: The number of slots that reservations hold.
          type: int
          sample: 8
        available:
          description: The number of slots that a job could get now.
          type: int
          sample: 17
        temp_disabled:
          description: The number of free slots that can't be used now, but will come back without anybody's help.
          type: int
          sample: 8
        manual_intervention:
          description: The number of slots that stay out of service until an administrator acts.
          type: int
          sample: 8
    gpus:
      description: The C(total) number of GPUs on the queue's nodes, and how many are C(used).
      type: dict
      sample: {total: 6, used: 1}
    jobs:
      description: The number of the queue's jobs in each state, and their C(total).
      type: dict
      sample:
        queued: 10
        held: 4
        waiting: 1
        transit: 0
        running: 5
        suspended: 0
        exiting: 0
        completed: 1
        crossrun: 0
        unknown: 0
        total: 21
    pending_reasons:
      description: Why the queue's jobs wait. Each C(reason) has the C(count) of its jobs and the id of an C(example).
      type: list
      elements: dict
      sample: [{reason: JobArrayTaskLimit, count: 4, example: '10_[2-5%1]'}]
    pending_reasons_count:
      description: The number of different reasons for which the queue's jobs wait.
      type: int
      sample: 12
    oldest_queued_s:
      description: The longest time that a queued job has waited since it became eligible, in seconds.
      type: int
      sample: 3
    oldest_eligible_s:
      description: The longest wait in seconds, without the jobs that wait for their reservation or can never run.
      type: int
      version_added: 1.1.0
      sample: 3
    oldest_runnable_s:
      description: The longest wait in seconds among the queued jobs that no limit holds back.
      type: int
      sample: 3
    oldest_fitting_s:
      description:
        - The longest wait in seconds among the jobs that no limit holds back and that would fit on the free nodes.
      type: int
      version_added: 1.1.0
      sample: null
    native:
      description: The queue's details that only this scheduler has.
      type: dict
      sample:
        state: UP
        max_time_s: 172800
        PartitionName: batch
        AllowGroups: ALL
        AllowAccounts: ALL
        AllowQos: ALL
        AllocNodes: ALL
        Default: true
        DefaultTime: NONE
    instances:
      description:
        - The queue's instances. An instance is one node within one queue.
        - Each has its C(state), C(slots) and C(load), and the ids of its C(jobs).
      returned: when O(instances=true)
      type: list
      elements: dict
      sample:
        - queue: batch
          node: n1
          state: mixed
          native_state: MIXED
          slots:
            total: 8
            used: 5
            reserved: 0
            available: 3
            temp_disabled: 0
            manual_intervention: 0
          load: 3.18
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import NODE_STATES
from ansible_collections.hpc.scheduler.plugins.module_utils._module.info import SHORTENING_SPEC, native_spec, queue_info
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import Spec, string_list_option
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit


def main() -> None:
    spec: Spec = {
        "names": string_list_option(aliases=["queues"]),
        "nodes": string_list_option(),
        "states": string_list_option(choices=list(NODE_STATES)),
        "instances": {"type": "bool", "default": False},
    }
    run_and_exit(build_module({**spec, **SHORTENING_SPEC, **native_spec("queues")}), queue_info)


if __name__ == "__main__":
    main()
