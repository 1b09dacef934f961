#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: cluster_groups
short_description: Group a play's hosts by HPC cluster, for this collection's roles
version_added: 1.1.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Hosts that have the same C(hpc_query_host) form a cluster. Its default is the play's first host.
  - It runs on the Ansible controller, and asks no scheduler. Give it C(run_once), and call it by its full name.
  - The roles call it for you. It also sees a play's own variables, which C(hostvars) lacks.
options:
  variables:
    description: The names of further variables to return for each host. One that is not defined is returned as null.
    type: list
    elements: str
    default: []
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Returns details of what has changed in diff mode.
    support: none
  facts:
    description: Returns C(ansible_facts), which Ansible adds to the host's facts.
    support: none
  idempotent:
    description: A second run with the same options changes nothing.
    support: full
"""

EXAMPLES = r"""
- name: Group the hosts by cluster # noqa: run-once[task]
  hpc.scheduler.cluster_groups:
  register: grouping
  run_once: true
"""

RETURN = r"""
clusters:
  description:
    - The members of each cluster, under the name of its first host.
    - A member has C(host), which is its name in the inventory, C(node), and each of O(variables).
  returned: always
  type: dict
  sample: {n1: [{host: n1, node: n1}]}
query_hosts:
  description: For each host of the play, the host on which its scheduler is asked.
  returned: always
  type: dict
  sample: {n1: head}
node_names:
  description: The scheduler's name for each host of the play. That is C(hpc_node_name), or else the host's own name.
  returned: always
  type: dict
  sample: {n1: n1}
"""
