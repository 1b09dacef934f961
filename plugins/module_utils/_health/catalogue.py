# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which checks there are."""

from typing import Dict, Iterable, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import (
    Check,
    Evidence,
    Finding,
    NotApplicable,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._health.cluster_checks import CLUSTER_CHECKS
from ansible_collections.hpc.scheduler.plugins.module_utils._health.host_checks import HOST_CHECKS
from ansible_collections.hpc.scheduler.plugins.module_utils._health.job_checks import JOB_CHECKS
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS


def _left_to_role(evidence: Evidence) -> Iterable[Finding]:
    raise NotApplicable


# Their evidence is not in a snapshot. The role health_check has it, and judges them on Ansible's controller.
UNREACHABLE_HOST = Check("host_unreachable", (), _left_to_role)
CANARY = Check("canary", (), _left_to_role)


def checks_for(scheduler: Optional[str]) -> List[Check]:
    own: Iterable[Check] = SCHEDULERS[scheduler].checks() if scheduler in SCHEDULERS and scheduler else ()
    return [*CLUSTER_CHECKS, *JOB_CHECKS, *own, *HOST_CHECKS]


def every_check() -> Dict[str, Check]:
    """One policy may serve clusters of several kinds."""
    checks = [check for name in SCHEDULERS for check in checks_for(name)]
    return {check.id: check for check in (*checks, UNREACHABLE_HOST, CANARY)}
