#!/usr/bin/python
# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: __cluster
short_description: Private to the roles facts and health_check
version_added: 1.2.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Do not use it in a playbook. It can change or go away in any release.
extends_documentation_fragment:
  - hpc.scheduler.attributes
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.import_role:
    name: hpc.scheduler.health_check
"""
