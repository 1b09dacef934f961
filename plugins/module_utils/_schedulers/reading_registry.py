# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The schedulers whose clusters the collection can read."""

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import reading as gridengine
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import reading as htcondor
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import reading as pbs
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import reading as slurm

READING = {**slurm.READING, **gridengine.READING, **pbs.READING, **htcondor.READING}
