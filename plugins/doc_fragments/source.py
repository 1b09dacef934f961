# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that say which scheduler to ask, and how."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  scheduler:
    description:
      - The scheduler to ask. V(openpbs) also serves PBS Professional.
      - V(auto) looks in O(bin_path), E(PATH) and the usual install prefixes, and needs no login shell.
        Of several it takes the one that is configured, and fails if that leaves more than one.
    type: str
    default: auto
    choices: [auto, slurm, gridengine, torque, openpbs]
  backend:
    description:
      - How to ask Slurm. V(auto) is V(cli) where its commands exist, else V(pyslurm).
    type: str
    default: auto
    choices: [auto, cli, pyslurm]
  bin_path:
    description: Folders that are searched first for the scheduler's commands.
    type: list
    elements: path
  timeout:
    description:
      - Seconds for all calls together. Commands that still run then are killed, and only their sections are lost.
      - A probe of at most 15 seconds goes first, and alone decides whether the controller is reachable.
    type: float
    default: 60
  replay:
    description:
      - Read this folder instead of a scheduler. It is a recording, or a folder filled by hand,
        which also needs O(scheduler).
    type: path
notes:
  - The variables E(SLURM_CONF), E(SGE_ROOT), E(SGE_CELL) and E(PBS_CONF_FILE) select the cluster.
    Variables that would filter or reformat the scheduler's output are ignored.
"""

    MODULE = r"""
options:
  record:
    description:
      - Also save what the scheduler said into this new or empty folder on the managed host, for O(replay).
      - Only its owner can read it, and it holds no job's environment. The task then reports a change.
    type: path
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: It never changes the cluster. In check mode O(record) writes nothing.
  diff_mode:
    description: Returns details of what has changed in diff mode.
    support: none
  action_group:
    description: Use C(group/hpc.scheduler.all) in C(module_defaults) to set options for every module.
    support: full
    membership: [hpc.scheduler.all]
requirements:
  - Python 3.6 or later
"""

    SNAPSHOT = r"""
options:
  gather_subset:
    description:
      - The sections to read, as for M(ansible.builtin.setup). V(all), V(min), a section's name, or one of these after
        V(!).
      - The sections are V(scheduler), V(diag), V(config), V(queues), V(nodes), V(jobs), V(reservations), V(node),
        V(host) and V(usage).
      - V(min) is V(scheduler), V(node) and V(host). It lists neither jobs nor all nodes.
      - V([host, '!min', '!scheduler']) looks at this host alone, and does not test whether the controller answers.
      - The default is all but V(usage).
    type: list
    elements: str
  max_items:
    description: The most rows to return in any list. The full count stands beside each. V(0) means no cap.
    type: int
    default: 20
  node_name:
    description: This host's name in the scheduler, where that is neither its short nor its full host name.
    type: str
"""
