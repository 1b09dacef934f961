#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: _maintenance
short_description: Private to the role rolling_maintenance, for its work on the query host
version_added: 1.2.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Do not use it in a playbook. It can change or go away in any release.
extends_documentation_fragment:
  - hpc.scheduler.source
  - hpc.scheduler.attributes
options:
  ask:
    description: The kind of request.
    type: str
    required: true
    choices: [layout, poll, claimed, test]
  request:
    description: The request, as the action plugin of this name makes it.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.import_role:
    name: hpc.scheduler.rolling_maintenance
"""

from ansible_collections.hpc.scheduler.plugins.module_utils._module.maintenance import MAINTENANCE_SPEC, answer
from ansible_collections.hpc.scheduler.plugins.module_utils._module.runner import build_changing_module, run_and_exit


def main() -> None:
    module = build_changing_module(MAINTENANCE_SPEC)
    run_and_exit(module, lambda source, params: answer(source, params, module.check_mode))


if __name__ == "__main__":
    main()
