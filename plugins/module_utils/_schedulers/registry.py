"""The schedulers that the collection knows."""

from typing import Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.entry import Scheduler
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.entry import GRIDENGINE
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.entry import OPENPBS, TORQUE
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.entry import SLURM

SCHEDULERS: Dict[str, Scheduler] = {scheduler.name: scheduler for scheduler in (SLURM, GRIDENGINE, TORQUE, OPENPBS)}
