# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Each scheduler's job history. They are not in the registry, because Ansible would pack them into every module."""

from typing import Any, Callable, Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.job_history import JobHistory
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.job_history import GridEngineHistory
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.job_history import PbsHistory
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.job_history import SlurmHistory

# Each is given its own scheduler's reader.
JOB_HISTORIES: Dict[str, Callable[[Any], JobHistory]] = {
    "slurm": SlurmHistory,
    "gridengine": GridEngineHistory,
    "torque": PbsHistory,
    "openpbs": PbsHistory,
}
