# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The schedulers that the collection knows."""

from typing import Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry as entry_contract
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import entry as gridengine_entry
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import entry as pbs_entry
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import entry as slurm_entry

SCHEDULERS: Dict[str, entry_contract.Scheduler] = {
    scheduler.name: scheduler
    for scheduler in (slurm_entry.SLURM, gridengine_entry.GRIDENGINE, pbs_entry.TORQUE, pbs_entry.OPENPBS)
}
