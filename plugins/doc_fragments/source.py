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
      - V(rest) asks slurmrestd at O(rest_url), and needs no Slurm on the host that runs the task.
        It needs Slurm 23.11 or later, and V(auto) never picks it. It was added in version 1.1.0.
    type: str
    default: auto
    choices: [auto, cli, pyslurm, rest]
  rest_url:
    description:
      - The address of slurmrestd for O(backend=rest), such as V(https://head.example.org:6820).
      - If it is not set, E(SLURMRESTD_URL) is used. Redirects are not followed.
    type: str
    version_added: 1.1.0
  rest_token:
    description:
      - The token for slurmrestd, as C(scontrol token) prints it. If it is not set, E(SLURM_JWT) is used.
      - It never appears in a result, a message or a recording.
    type: str
    version_added: 1.1.0
  rest_user:
    description:
      - The user to ask as. The default is the token's own user. Only a token of root or SlurmUser may name another.
      - If it is not set, E(SLURMRESTD_USER) is used.
    type: str
    version_added: 1.1.0
  validate_certs:
    description:
      - Whether to check the certificate of O(rest_url). Without the check, another server could get the token.
      - If it is not set, E(SLURMRESTD_VALIDATE_CERTS) is used.
    type: bool
    default: true
    version_added: 1.1.0
  ca_path:
    description:
      - A PEM file with the certificate of the authority that signed the one of O(rest_url).
      - If it is not set, E(SLURMRESTD_CA_PATH) is used.
    type: path
    version_added: 1.1.0
  rest_max_jobs:
    description:
      - The most jobs that slurmrestd is asked to list. It needs about 170 MB of memory for each 1000.
        The tasks that wait in one array count as one job. V(0) means no limit.
      - Where there are more, they are only counted by state, and a warning says what was left out.
      - If it is not set, E(SLURMRESTD_MAX_JOBS) is used.
    type: int
    default: 2000
    version_added: 1.1.0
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

    ACTING = r"""
options:
  backend:
    description:
      - This module always uses the scheduler's commands. With V(rest) it fails before it does anything.
      - It takes this option and those for slurmrestd so that C(module_defaults) can set them for every module.
    type: str
    default: auto
    choices: [auto, cli, pyslurm, rest]
    version_added: 1.1.0
  rest_url: {description: It is not used. See O(backend)., type: str, version_added: 1.1.0}
  rest_token: {description: It is not used. See O(backend)., type: str, version_added: 1.1.0}
  rest_user: {description: It is not used. See O(backend)., type: str, version_added: 1.1.0}
  validate_certs: {description: It is not used. See O(backend)., type: bool, default: true, version_added: 1.1.0}
  ca_path: {description: It is not used. See O(backend)., type: path, version_added: 1.1.0}
  rest_max_jobs: {description: It is not used. See O(backend)., type: int, default: 2000, version_added: 1.1.0}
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
