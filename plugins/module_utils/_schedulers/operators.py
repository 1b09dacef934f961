# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Each scheduler's operator and drainer. They are not in the registry, or Ansible would pack them into every module."""

from typing import Callable, Dict, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.operator import Drainer, Operator, Order
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.actions import (
    GridEngineDrainer,
    GridEngineOperator,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.actions import (
    OpenPbsDrainer,
    OpenPbsOperator,
    TorqueDrainer,
    TorqueOperator,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.actions import SlurmDrainer, SlurmOperator
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.sources import Source

OPERATORS: Dict[str, Callable[[Source, Order], Operator]] = {
    "slurm": SlurmOperator,
    "gridengine": GridEngineOperator,
    "torque": TorqueOperator,
    "openpbs": OpenPbsOperator,
}
DRAINERS: Dict[str, Callable[[Source, Sequence[str]], Drainer]] = {
    "slurm": SlurmDrainer,
    "gridengine": GridEngineDrainer,
    "torque": TorqueDrainer,
    "openpbs": OpenPbsDrainer,
}
