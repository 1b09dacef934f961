"""The schedulers that the collection knows."""

from typing import Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.adapter import Scheduler
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.detect import GRIDENGINE
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.detect import OPENPBS, TORQUE
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.detect import SLURM

SCHEDULERS: Dict[str, Scheduler] = {scheduler.name: scheduler for scheduler in (SLURM, GRIDENGINE, TORQUE, OPENPBS)}
