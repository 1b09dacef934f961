#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: queue_state
short_description: Close and open an HPC cluster's queues
version_added: 1.2.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - It changes only what you name, and running jobs go on. A name that matches no queue is an error before any change.
  - Give RV(changed_queues) to a later task to undo the change. A queue that was closed before then stays closed.
  - The module reads the queues again after the change, and fails if the scheduler does not show it.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.attributes
options:
  queues:
    description: The queues or partitions to change, given as names or globs. An empty list changes nothing.
    type: list
    elements: str
    required: true
  accepting:
    description: Whether the queues take new jobs. Grid Engine takes every job, so V(false) is an error there.
    type: bool
  scheduling:
    description: Whether the queues start the jobs that wait.
    type: bool
attributes:
  diff_mode:
    support: full
requirements:
  - Python 3.6 or later
  - The scheduler's commands
  - On Slurm, root or an administrator. On Grid Engine, a manager on an admin host. On PBS, a manager or an operator.
notes:
  - Slurm sets a partition back to the state in slurm.conf when it restarts or is reconfigured, unless that file has
    C(ReconfigFlags=KeepPartState). A M(hpc.scheduler.maintenance_window) lasts through both.
  - On Grid Engine, the instances that were disabled before a queue was closed stay disabled when it is opened, and so
    do those of drained nodes. The host group C(@hpc_disabled_in_QUEUE) remembers them meanwhile.
  - If you change both options at once, a queue may have had one of them so before. RV(changes) tells each by itself.
  - O(replay) works only in check mode. Every O(backend) other than V(cli) can only read, and is refused.
"""

EXAMPLES = r"""
- name: Let no more jobs start
  hpc.scheduler.queue_state:
    queues: "*"
    scheduling: false
  register: stopped

- name: Start the same queues again
  hpc.scheduler.queue_state:
    queues: "{{ stopped.changed_queues }}"
    scheduling: true
"""

RETURN = r"""
msg:
  description: What was done, in words.
  returned: success
  type: str
  sample: "Changed batch."
changed_queues:
  description: The queues that were changed, or that would be in check mode.
  returned: success
  type: list
  elements: str
  sample: [batch]
unchanged_queues:
  description: The queues that already were as the task wants them.
  returned: success
  type: list
  elements: str
  sample: []
failed_queues:
  description: The queues that were to change, and have not.
  returned: success
  type: list
  elements: str
  sample: []
changes:
  description: Each change, with the queue's C(name), the C(setting), and the values C(old) and C(new).
  returned: success
  type: list
  elements: dict
  sample: [{name: batch, setting: scheduling, old: true, new: false}]
commands:
  description: The commands that were run, or that would be in check mode.
  returned: success
  type: list
  elements: str
  sample: [scontrol update partitionname=batch state=down]
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.downtime import QUEUE_SPEC, queue_state
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_changing_module, run_and_exit


def main() -> None:
    module = build_changing_module(QUEUE_SPEC)
    run_and_exit(module, lambda source, params: queue_state(source, params, module.check_mode))


if __name__ == "__main__":
    main()
