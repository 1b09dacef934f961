# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The schedulers on which the collection can act."""

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import actions as gridengine
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import actions as htcondor
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import actions as pbs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import actions as slurm

ACTIONS = {**slurm.ACTIONS, **gridengine.ACTIONS, **pbs.ACTIONS, **htcondor.ACTIONS}
