# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Each scheduler's job history. They are not in the registry, because Ansible would pack them into every module."""

from typing import Any, Callable, Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import job_history as job_history_contract
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    job_history as gridengine_job_history,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import job_history as pbs_job_history
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import job_history as slurm_job_history

# Each is given its own scheduler's reader.
JOB_HISTORIES: Dict[str, Callable[[Any], job_history_contract.JobHistory]] = {
    "slurm": slurm_job_history.SlurmHistory,
    "gridengine": gridengine_job_history.GridEngineHistory,
    "torque": pbs_job_history.PbsHistory,
    "openpbs": pbs_job_history.PbsHistory,
}
