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
  - A section that can't be read is null, and C(errors) gives the cause.
  - The task does not fail when the scheduler is dead or the host has none, so you can list it in C(facts_modules).
  - On a compute node that is not the scheduler's controller, O(gather_subset) defaults to V(min).
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.source.snapshot
  - hpc.scheduler.attributes
options:
  hosts:
    description: Also look up the nodes of these hosts, in the same calls, and return them as RV(host_nodes).
    type: list
    elements: str
  mounts:
    description: Up to 50 mount points for the section C(host) to look at. The check C(host_mounts) judges them.
    type: list
    elements: str
    version_added: 1.1.0
  fact_path:
    description: This is ignored. Ansible passes it to every module in C(facts_modules).
    type: path
attributes:
  facts:
    support: full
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
  description: The facts that Ansible adds to the host.
  returned: always
  type: complex
  contains:
    hpc:
      description:
        - The snapshot of the cluster. It has the keys that M(hpc.scheduler.hpc_diag) documents, except C(health),
          C(msg) and C(verdict).
        - A section that was not asked for is null. On a host without a scheduler, C(scheduler.type) is null.
      returned: always
      type: dict
      sample: {schema: 1, scheduler: {type: slurm, version: 24.11.5, reachable: true}, nodes: {total: 8}}
host_nodes:
  description:
    - For each of O(hosts), the record that M(hpc.scheduler.node_info) documents. It is null for a host that is not a
      node.
  returned: when O(hosts) is given
  type: dict
  sample:
    n3:
      name: n3
      host: n3
      state: mixed
      native_state: MIXED
      flags: []
      available: true
      admin_disabled: false
      queues:
      - batch
      - long
      load: 3.18
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.facts import SNAPSHOT_SPEC, gather_facts
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import string_list_option
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit


def main() -> None:
    own = {"hosts": string_list_option(), "mounts": string_list_option(), "fact_path": {"type": "path"}}
    run_and_exit(build_module({**SNAPSHOT_SPEC, **own}), gather_facts)


if __name__ == "__main__":
    main()
