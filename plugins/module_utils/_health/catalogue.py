# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which checks there are."""

from typing import Dict, Iterable, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check as check_contract
from ansible_collections.hpc.scheduler.plugins.module_utils._health import cluster_checks, host_checks, job_checks
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry


def _left_to_role(evidence: check_contract.Evidence) -> Iterable[check_contract.Finding]:
    raise check_contract.NotApplicable


# Their evidence is not in a snapshot. The role health_check has it, and judges them on Ansible's controller.
UNREACHABLE_HOST = check_contract.Check("host_unreachable", (), _left_to_role)
OUTLIER = check_contract.Check("host_outlier", (), _left_to_role)
CANARY = check_contract.Check("canary", (), _left_to_role)


def checks_for(scheduler: Optional[str]) -> List[check_contract.Check]:
    own = registry.SCHEDULERS[scheduler].checks if scheduler and scheduler in registry.SCHEDULERS else ()
    return [*cluster_checks.CLUSTER_CHECKS, *job_checks.JOB_CHECKS, *own, *host_checks.HOST_CHECKS]


def every_check() -> Dict[str, check_contract.Check]:
    """One policy may serve clusters of several kinds."""
    checks = [check for name in registry.SCHEDULERS for check in checks_for(name)]
    return {check.id: check for check in (*checks, UNREACHABLE_HOST, OUTLIER, CANARY)}
