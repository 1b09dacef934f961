# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Each scheduler's operator and drainer. They are not in the registry, or Ansible would pack them into every module."""

from typing import Callable, Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import drainer, operator, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    actions as gridengine_actions,
    drainer as gridengine_drainer,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import (
    actions as pbs_actions,
    drainer as pbs_drainer,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import (
    actions as slurm_actions,
    drainer as slurm_drainer,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources

OPERATORS: Dict[str, Callable[[sources.Source, operator.Order], operator.Operator]] = {
    "slurm": slurm_actions.SlurmOperator,
    "gridengine": gridengine_actions.GridEngineOperator,
    "torque": pbs_actions.TorqueOperator,
    "openpbs": pbs_actions.OpenPbsOperator,
}
DRAINERS: Dict[str, Callable[[readers.Reader], drainer.Drainer]] = {
    "slurm": slurm_drainer.SlurmDrainer,
    "gridengine": gridengine_drainer.GridEngineDrainer,
    "torque": pbs_drainer.PbsDrainer,
    "openpbs": pbs_drainer.PbsDrainer,
}
