#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: hpc_facts
short_description: Gather facts from an HPC scheduler
version_added: 1.0.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Sets C(ansible_facts.hpc) to a snapshot of the cluster, in the same shape for every scheduler.
  - A section that can't be read is null, with its cause under C(errors). A dead controller or a host without
    a scheduler does not fail the task, so the module can stand in C(facts_modules).
  - On a compute node that is not a controller O(gather_subset) defaults to V(min).
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.source.snapshot
options:
  hosts:
    description: Also look up the nodes of these hosts, in the same calls, and return them as RV(host_nodes).
    type: list
    elements: str
  mounts:
    description: Mount points to look at for the section C(host), at most 50. The check C(host_mounts) judges them.
    type: list
    elements: str
    version_added: 1.1.0
  fact_path:
    description: Ignored. Fact gathering hands it to every facts module.
    type: path
seealso:
  - module: hpc.scheduler.hpc_diag
"""

EXAMPLES = r"""
- name: Gather the scheduler's facts
  hpc.scheduler.hpc_facts:

- name: Show how many jobs are queued
  ansible.builtin.debug:
    var: ansible_facts.hpc.jobs.counts.queued

- name: Ask only about this host
  hpc.scheduler.hpc_facts:
    gather_subset: [min]
"""

RETURN = r"""
ansible_facts:
  description: Facts to add.
  returned: always
  type: complex
  contains:
    hpc:
      description:
        - The snapshot. It has the keys that M(hpc.scheduler.hpc_diag) returns, without
          C(health), C(msg) and C(verdict).
        - A section that was not asked for is null. Without a scheduler C(scheduler.type) is null.
      returned: always
      type: dict
host_nodes:
  description: For each of O(hosts), its record as M(hpc.scheduler.node_info) returns it, or null.
  returned: when O(hosts) is given
  type: dict
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.facts import SNAPSHOT_SPEC, gather_facts
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import string_list_option
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit


def main() -> None:
    own = {"hosts": string_list_option(), "mounts": string_list_option(), "fact_path": {"type": "path"}}
    run_and_exit(build_module({**SNAPSHOT_SPEC, **own}), gather_facts)


if __name__ == "__main__":
    main()
