# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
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
  action_group:
    description: Use C(group/hpc.scheduler.all) in C(module_defaults) to set options for every module.
    support: full
    membership: [hpc.scheduler.all]
"""
