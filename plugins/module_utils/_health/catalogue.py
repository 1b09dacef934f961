"""Which checks there are."""

from typing import Dict, Iterable, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import Check
from ansible_collections.hpc.scheduler.plugins.module_utils._health.cluster_checks import CLUSTER_CHECKS
from ansible_collections.hpc.scheduler.plugins.module_utils._health.job_checks import JOB_CHECKS
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS


def checks_for(scheduler: Optional[str]) -> List[Check]:
    own: Iterable[Check] = SCHEDULERS[scheduler].checks() if scheduler in SCHEDULERS and scheduler else ()
    return [*CLUSTER_CHECKS, *JOB_CHECKS, *own]


def every_check() -> Dict[str, Check]:
    """One policy may serve clusters of several kinds."""
    return {check.id: check for name in SCHEDULERS for check in checks_for(name)}
