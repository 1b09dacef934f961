#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: _maintenance_host
short_description: Private to the role rolling_maintenance, for its work on each host
version_added: 1.2.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Do not use it in a playbook. It can change or go away in any release.
extends_documentation_fragment:
  - hpc.scheduler.attributes
options:
  addresses:
    description: The names and addresses of the machine that this host is meant to be.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.import_role:
    name: hpc.scheduler.rolling_maintenance
"""

import time

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.hpc.scheduler.plugins.module_utils._transport import this_host, this_machine


def main() -> None:
    module = AnsibleModule(
        {"addresses": {"type": "list", "elements": "str", "required": True}}, supports_check_mode=True
    )
    host = this_host.Host((), timeout_s=0)
    module.exit_json(
        changed=False,
        name=host.names()[0],
        is_the_machine=this_machine.answers_to(host, module.params["addresses"]),
        boot_id=this_machine.boot_id(host),
        planned_reboots=[each._asdict() for each in this_machine.planned_reboots(host)],
        now=int(time.time()),
    )


if __name__ == "__main__":
    main()
