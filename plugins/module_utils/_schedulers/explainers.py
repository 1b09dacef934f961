# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Each scheduler's explainer. They are not in the registry, because Ansible would pack them into every module."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.explainer import Explainer
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import Reader


def explainer_for(scheduler: str, reader: Reader) -> Explainer:
    if scheduler == "slurm":
        from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.why import SlurmExplainer

        return SlurmExplainer(reader)
    if scheduler == "gridengine":
        from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.why import (
            GridEngineExplainer,
        )

        return GridEngineExplainer(reader)
    if scheduler in ("torque", "openpbs"):
        from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.why import PbsExplainer

        return PbsExplainer(reader)
    return Explainer(reader)
