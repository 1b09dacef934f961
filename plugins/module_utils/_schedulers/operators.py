"""Each scheduler's operator. They are not in the registry, because Ansible would pack them into every module."""

from typing import Callable, Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.operator import Operator, Order
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.actions import GridEngineOperator
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.actions import (
    OpenPbsOperator,
    TorqueOperator,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.actions import SlurmOperator
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source

OPERATORS: Dict[str, Callable[[Source, Order], Operator]] = {
    "slurm": SlurmOperator,
    "gridengine": GridEngineOperator,
    "torque": TorqueOperator,
    "openpbs": OpenPbsOperator,
}
