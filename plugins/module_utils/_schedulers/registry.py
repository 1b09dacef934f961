# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The schedulers that the collection knows."""

from typing import Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.entry import Scheduler
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.entry import GRIDENGINE
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.entry import OPENPBS, TORQUE
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.entry import SLURM

SCHEDULERS: Dict[str, Scheduler] = {scheduler.name: scheduler for scheduler in (SLURM, GRIDENGINE, TORQUE, OPENPBS)}
