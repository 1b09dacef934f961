#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: host_info
short_description: Check a host's GPUs, fabric, mounts, kernel log and scheduler daemon
version_added: 1.2.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Looks at this host, and returns what it found with a verdict. It needs no configuration and no scheduler.
  - What is absent, or may not be read by this user, is skipped with its reason. The kernel's log usually needs root.
  - With O(replay), a folder may hold the output of C(nvidia-smi -q -x) as C(nvidia-smi.xml), and a kernel log as
    C(dmesg.txt).
  - The options for slurmrestd are accepted and ignored, so that C(module_defaults) can give them to every module.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.source.module
  - hpc.scheduler.policy
  - hpc.scheduler.attributes
options:
  node_name:
    description: This host's name in the scheduler. Set it if that is neither the host's short name nor its full name.
    type: str
  fail_on:
    description: Fail the task when the status is this or worse. V(critical) also fails on V(unknown).
    type: str
    default: never
    choices: [never, warning, unknown, critical]
  brief:
    description: Return only RV(msg), RV(verdict) and the C(status) of RV(health), so that the result fits on a screen.
    type: bool
    default: false
seealso:
  - module: hpc.scheduler.hpc_diag
"""

EXAMPLES = r"""
- name: Look at this host
  hpc.scheduler.host_info:
  register: own

- name: Show what would cure its faults
  ansible.builtin.debug:
    msg: "{{ own.health.findings | map(attribute='remedy') | unique }}"
"""

RETURN = r"""
msg:
  description: The verdict in one line.
  returned: always
  type: str
verdict:
  description: The verdict for people, as lines of text.
  returned: success
  type: list
  elements: str
health:
  description: The verdict of the C(host_*) checks, with the keys that M(hpc.scheduler.hpc_diag) documents.
  returned: success
  type: dict
host:
  description: What this host showed, with the keys that M(hpc.scheduler.hpc_diag) documents.
  returned: unless O(brief) is true
  type: dict
scheduler_found:
  description: Whether this host has the commands of a scheduler.
  returned: unless O(brief) is true
  type: bool
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.host import HOST_SPEC, look_at_host
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_module, run_and_exit


def main() -> None:
    run_and_exit(build_module(HOST_SPEC), look_at_host)


if __name__ == "__main__":
    main()
