# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that say which scheduler to ask, and how."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  scheduler:
    description:
      - The scheduler to ask. Use V(openpbs) for PBS Professional too.
      - V(auto) looks for its commands in O(bin_path), in E(PATH) and in the usual installation folders.
        If several schedulers are installed, it takes the one that is configured. It fails if more than one is.
    type: str
    default: auto
    choices: [auto, slurm, gridengine, torque, openpbs, htcondor]
  backend:
    description:
      - How to ask Slurm. V(auto) uses its commands (V(cli)) if they are installed, and otherwise V(pyslurm).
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
      - How many seconds all calls to the scheduler may take together. A command that still runs after that is killed,
        and only the sections that needed it are lost.
      - The first call tests whether the scheduler's controller answers. It gets at most 15 seconds.
    type: float
    default: 60
  replay:
    description:
      - Read a recording from this folder instead of asking a scheduler.
      - The folder may also hold output that you saved by hand. In that case, set O(scheduler) too.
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
    details: It never changes the cluster. In check mode O(record) writes nothing.
  idempotent:
    details: It only reads. With O(record), each run needs a folder of its own.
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
      - The sections to read. As in M(ansible.builtin.setup), give V(all), V(min) or the names of sections, and put V(!)
        before those that you want to leave out.
      - By default it reads V(scheduler), V(diag), V(config), V(queues), V(nodes), V(jobs), V(reservations),
        V(blocking_limits), V(node) and V(host).
      - V(all) adds V(usage), V(licenses), V(limits) and V(shares), which cost more calls.
      - V(min) reads V(scheduler), V(node) and V(host). It lists neither the jobs nor all nodes.
      - V([host, '!min', '!scheduler']) looks only at this host, and does not test whether the scheduler's controller
        answers.
      - The sections V(host), V(licenses), V(limits) and V(shares) were added in version 1.1.0, and V(blocking_limits)
        in version 1.2.0.
    type: list
    elements: str
  max_items:
    description:
      - The most rows to return in any list, or V(0) for all. A key beside each list has its full length.
      - It never changes the verdict.
    type: int
    default: 20
  node_name:
    description: This host's name in the scheduler. Set it if that is neither the host's short name nor its full name.
    type: str
"""
