# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The schedulers that the collection knows."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import entry as gridengine
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import entry as htcondor
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import entry as pbs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import entry as slurm

SCHEDULERS = entry.by_name(slurm.SLURM, gridengine.GRIDENGINE, pbs.TORQUE, pbs.OPENPBS, htcondor.HTCONDOR)
BACKENDS = {backend.name: backend for scheduler in SCHEDULERS.values() for backend in scheduler.backends}
