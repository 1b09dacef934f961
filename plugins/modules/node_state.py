#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: node_state
short_description: Drain and resume an HPC cluster's nodes, without undoing anyone else's drain
version_added: 1.1.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - A drained node takes no new job, and its running jobs go on. Use M(hpc.scheduler.scheduler_wait) to wait for them.
  - The reason tells whose drain it is. A node that is drained or down for another reason is left as it is, and is
    listed in RV(left_alone). That does not fail the task, unless a part of that node still takes jobs.
  - It refuses a change that would end a job, such as the drain of a Slurm node that is booting for one. It changes
    the other nodes, and then fails with the cause.
  - It warns where the scheduler may lift the drain by itself, and where a resumed node does not respond.
  - A name that matches no node is an error before anything is changed.
  - The module reads the nodes again after the change, and fails if the scheduler does not show it.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.attributes
options:
  nodes:
    description:
      - The nodes to change. Give names, hostlists such as V(n[01-16]), or globs such as V(gpu*).
      - On OpenPBS, name the host. All of its vnodes are changed together.
    type: list
    elements: str
    required: true
  state:
    description: Whether to take the nodes out of service or to return them to it.
    type: str
    required: true
    choices: [drained, resumed]
  reason:
    description:
      - Why the nodes are drained. A resume touches only the nodes that have this reason.
      - The whole text must match, letter case included, so V(patch) does not own a node that has V(patch panel).
        What the scheduler itself appends or cuts off does not count.
      - It is required, except for a resume with O(force). It may have up to 1000 characters. Line breaks, control
        characters and runs of spaces become one space.
    type: str
  former_reasons:
    description:
      - Other reasons that are yours too. A drain replaces them with O(reason), while the node stays out of service.
        A resume also resumes the nodes that have them.
    type: list
    elements: str
  force:
    description:
      - Also change the nodes that are out for another reason. A drain then replaces their reason, and a resume
        returns them to service.
      - A forced drain is also made where it ends a job.
      - On Grid Engine a forced resume enables every queue instance of the host.
    type: bool
    default: false
attributes:
  check_mode:
    details: It tells which nodes would change. It does not test whether the user may change them.
  diff_mode:
    support: full
requirements:
  - Python 3.6 or later
  - The scheduler's commands
  - On Slurm, root or an administrator. On Grid Engine, a manager on an admin host. On PBS, a manager or an operator.
notes:
  - O(replay) works only in check mode. Every O(backend) other than V(cli) can only read, and is refused.
  - O(timeout) applies to each step, such as reading the nodes, changing them and reading them again.
  - A node that a run of the role C(hpc.scheduler.rolling_maintenance) holds is changed only with O(force).
  - Grid Engine keeps no reason. So the first drain adds the complex C(hpc_drain) to the cell, and a drained host has
    the reason and its disabled queues in that value. An instance that was already disabled stays disabled.
  - OpenPBS keeps the first 79 characters of a reason, and gets characters outside ASCII as backslash escapes.
seealso:
  - module: hpc.scheduler.node_info
  - module: hpc.scheduler.scheduler_wait
"""

EXAMPLES = r"""
- name: Drain two nodes
  hpc.scheduler.node_state:
    nodes: n[1-2]
    state: drained
    reason: disk swap
  register: drain

- name: Wait until the jobs on our nodes have ended
  hpc.scheduler.scheduler_wait:
    nodes: "{{ drain.changed_nodes + drain.unchanged_nodes }}"
    empty: true

- name: Change the reason, while the nodes stay out of service
  hpc.scheduler.node_state:
    nodes: n[1-2]
    state: drained
    reason: waiting for disks
    former_reasons: [disk swap]

- name: Resume every node that has our reason, and no other
  hpc.scheduler.node_state:
    nodes: "*"
    state: resumed
    reason: waiting for disks
"""

RETURN = r"""
msg:
  description: Which nodes were changed and left alone, and after a failure what to do.
  returned: always
  type: str
  sample: "Drained n[1,3]. Left alone: n2 (drained: bad dimm)."
changed_nodes:
  description:
    - The nodes that this task drained or resumed, as the scheduler spells them.
    - In check mode, these are the nodes that it would change.
  returned: unless the task failed before it tried a change
  type: list
  elements: str
  sample: [n1, n3]
unchanged_nodes:
  description: The nodes that needed no change. They were already drained with this reason, or were already in service.
  returned: unless the task failed before it tried a change
  type: list
  elements: str
  sample: [n4]
failed_nodes:
  description: The nodes that this task refused to change, or for which the scheduler does not show the change.
  returned: unless the task failed before it tried a change
  type: list
  elements: str
  sample: [n1]
left_alone:
  description: The nodes that were not touched, because they are out of service for another reason.
  returned: unless the task failed before it tried a change
  type: list
  elements: dict
  sample: [{name: n2, state: drained, reason: bad dimm}]
  contains:
    name: {description: The node's name in the scheduler., type: str, sample: n2}
    state:
      description: The node's state, in the words of M(hpc.scheduler.node_info).
      type: str
      sample: drained
    reason:
      description: Why the node is out of service. It is null if nobody gave a reason.
      type: str
      sample: bad dimm
commands:
  description: The scheduler's commands that the task ran. In check mode, these are the commands that it would run.
  returned: unless the task failed before it tried a change
  type: list
  elements: str
  version_added: 1.2.0
  sample: ["scontrol update nodename='n[1,3]' state=resume"]
kind:
  description: Why the scheduler could not be asked or refused the change, such as V(permission) or V(unreachable).
  returned: when one of the scheduler's commands failed
  type: str
  sample: permission
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.node_state import node_state
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import Spec, string_list_option
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_changing_module, run_and_exit


def main() -> None:
    spec: Spec = {
        "nodes": string_list_option(required=True),
        "state": {"type": "str", "required": True, "choices": ["drained", "resumed"]},
        "reason": {"type": "str"},
        "former_reasons": string_list_option(),
        "force": {"type": "bool", "default": False},
    }
    module = build_changing_module(spec)
    run_and_exit(module, lambda source, params: node_state(source, params, module.check_mode))


if __name__ == "__main__":
    main()
